from twoslice_experiments.decoding.softening import softening_trials
from twoslice_experiments.jobs import log_to

log_to(snakemake.log[0])
params = snakemake.params
runs = softening_trials(params.steps, params.repetitions, params.group, params.samples)
runs.to_csv(snakemake.output[0], index=False, float_format="%.6g")
