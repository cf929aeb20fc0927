from pathlib import Path

from twoslice_experiments.benchmarks.speed.cases import run
from twoslice_experiments.config import check_config
from twoslice_experiments.jobs import log_to, save_trials

log_to(snakemake.log[0])
settings, data = check_config(snakemake.config).benchmarks, Path(snakemake.params.data)
save_trials(run(snakemake.wildcards.case, settings, data, snakemake.threads), snakemake.output[0])
