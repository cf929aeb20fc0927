from twoslice_experiments.config import Length, check_config
from twoslice_experiments.jobs import log_to, save_trials
from twoslice_experiments.provenance import usable_threads
from twoslice_experiments.speedup.trials import time_decoding

log_to(snakemake.log[0])
speed = check_config(snakemake.config).decoding.speed
length = Length(steps=int(snakemake.wildcards.steps), samples=snakemake.params.samples)
threads = usable_threads(speed.threads, snakemake.threads)
save_trials(time_decoding(length, speed, threads, bounds=speed.threads), snakemake.output[0])
