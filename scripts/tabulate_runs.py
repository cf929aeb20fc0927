from importlib import import_module
from pathlib import Path

from twoslice_experiments.jobs import log_to, read_trials

# By the topic of the runs. The others are benchmarks.
PACKAGES = {
    "structure": "structure",
    "ordinary": "structure",
    "decoding": "decoding",
    "softening": "decoding",
    "speedup": "speedup",
    "real": "benchmarks.real",
    **dict.fromkeys(["speed", "hidden", "parallelism"], "benchmarks.speed"),
}

log_to(snakemake.log[0])
name = snakemake.wildcards.name
package = PACKAGES.get(Path(snakemake.input[0]).name.split("_")[0], "benchmarks")
tabulate = import_module(f"twoslice_experiments.{package}.tables").TABLES[name]
tabulate(read_trials(snakemake.input)).save(**snakemake.output)
