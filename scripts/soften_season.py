from twoslice_experiments.decoding.softening import softening_trials
from twoslice_experiments.jobs import log_to, save_trials

log_to(snakemake.log[0])
params = snakemake.params
runs = softening_trials(params.steps, params.repetitions, params.group, params.samples)
save_trials(runs, snakemake.output[0])
