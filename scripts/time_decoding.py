from twoslice_experiments.decoding.trials import speed_trials
from twoslice_experiments.jobs import log_to
from twoslice_experiments.provenance import usable_threads

log_to(snakemake.log[0])
steps, params = int(snakemake.wildcards.steps), snakemake.params
threads = usable_threads(params.thread_counts, snakemake.threads)
runs = speed_trials(steps, params.repetitions, params.groups, params.samples, threads)
runs.assign(experiment="speed").to_csv(snakemake.output[0], index=False)
