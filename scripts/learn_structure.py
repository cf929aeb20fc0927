from twoslice_experiments.config import check_config
from twoslice_experiments.jobs import log_to, save_trials
from twoslice_experiments.provenance import usable_threads
from twoslice_experiments.structure.budgets import Budgets
from twoslice_experiments.structure.trials import run_trial

log_to(snakemake.log[0])
settings, case = check_config(snakemake.config).structure, snakemake.wildcards
budgets = Budgets(float(case.paper), float(case.others))
(threads,) = usable_threads([settings.threads], snakemake.threads)
runs = run_trial(case.network, int(case.seed), settings, budgets, threads)
save_trials(runs.assign(digest=snakemake.params.digest), snakemake.output[0])
