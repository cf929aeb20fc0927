from twoslice_experiments.decoding.trials import Case, paper_model, short_trials
from twoslice_experiments.jobs import log_to, save_trials

log_to(snakemake.log[0])
name, params = snakemake.wildcards.model, snakemake.params
case = Case(name, paper_model(name, snakemake.input.model), params.steps)
runs = short_trials(case, params.repetitions, params.groups, params.samples)
save_trials(runs.assign(experiment="short"), snakemake.output[0])
