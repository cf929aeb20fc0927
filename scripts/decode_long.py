from twoslice_experiments.decoding.trials import Case, paper_decoder, paper_model, run_trials
from twoslice_experiments.jobs import log_to, save_trials

log_to(snakemake.log[0])
case, params = snakemake.wildcards, snakemake.params
decoder = paper_decoder(case.method, case.belief, int(case.group), params.samples)
model = paper_model(case.model, snakemake.input.model)
runs = run_trials(Case(case.model, model, int(case.steps)), params.repetitions, [decoder])
save_trials(runs.assign(experiment="long"), snakemake.output[0])
