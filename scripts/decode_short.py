from twoslice_experiments.decoding.trials import Case, paper_model, short_trials
from twoslice_experiments.jobs import log_to

log_to(snakemake.log[0])
name, params = snakemake.wildcards.model, snakemake.params
case = Case(name, paper_model(name, snakemake.input.model), params.steps)
runs = short_trials(case, params.repetitions, params.groups, params.samples)
runs.assign(experiment="short").to_csv(snakemake.output[0], index=False)
