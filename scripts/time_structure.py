from twoslice_experiments.config import check_config
from twoslice_experiments.jobs import log_to, save_trials
from twoslice_experiments.provenance import usable_threads
from twoslice_experiments.speedup.trials import time_structure

log_to(snakemake.log[0])
settings = check_config(snakemake.config).structure
threads = usable_threads(settings.speed.threads, snakemake.threads)
runs = time_structure(snakemake.wildcards.network, settings, threads, bounds=settings.speed.threads)
save_trials(runs, snakemake.output[0])
