from twoslice_experiments.config import check_config
from twoslice_experiments.jobs import log_to
from twoslice_experiments.structure.trials import run_trial

log_to(snakemake.log[0])
settings = check_config(snakemake.config).structure
runs = run_trial(snakemake.wildcards.network, int(snakemake.wildcards.seed), settings)
runs.to_csv(snakemake.output[0], index=False)
