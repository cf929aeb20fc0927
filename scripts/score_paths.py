from twoslice_experiments.decoding.scoring import add_beam_and_score
from twoslice_experiments.decoding.trials import Case, paper_model
from twoslice_experiments.jobs import log_to, read_trials, save_trials

log_to(snakemake.log[0])
name, runs = snakemake.wildcards.model, read_trials(snakemake.input.runs)
case = Case(name, paper_model(name, snakemake.input.model), int(runs.steps.max()))
save_trials(add_beam_and_score(case, runs), snakemake.output[0])
