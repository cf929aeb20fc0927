from pathlib import Path

from twoslice_experiments.benchmarks.real.fetching import fetch
from twoslice_experiments.jobs import log_to

log_to(snakemake.log[0])
fetch(sources=Path(snakemake.input[0]), out=Path(snakemake.output[0]), **snakemake.params)
