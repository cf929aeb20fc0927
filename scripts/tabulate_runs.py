from importlib import import_module

import pandas as pd

from twoslice_experiments.jobs import log_to

PACKAGES = {"structure": "structure", "decoding": "decoding", "real": "benchmarks.real"}

log_to(snakemake.log[0])
name = snakemake.wildcards.name
package = PACKAGES.get(name.split("_")[0], "benchmarks")
tabulate = import_module(f"twoslice_experiments.{package}.tables").TABLES[name]
tabulate(pd.read_csv(snakemake.input[0])).save(**snakemake.output)
