# Snakemake reads this on every run. With it, a killed run can simply be started again.
rerun-incomplete: true
nolock: true # its lock would outlive a killed run; setup.smk takes one that does not
# Snakemake's usual rate, over 10 s in place of 1 s. Its scheduler wakes once a period for each job
# that has ended: after 150 jobs that takes 1.5% of a core from the timed jobs, in place of 11%.
# A run also waits for one period before it exits.
max-jobs-per-timespan: 1000/10s
report-stylesheet: workflow/report/report.css
