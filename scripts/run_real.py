from importlib import import_module
from pathlib import Path

from twoslice_experiments.jobs import log_to, save_trials

log_to(snakemake.log[0])
data, folder = snakemake.wildcards.data, Path(snakemake.input.folder)
run = import_module(f"twoslice_experiments.benchmarks.real.{snakemake.wildcards.group}").run
if snakemake.wildcards.group == "occupancy":
    runs = run(folder)
else:
    runs = run(data, snakemake.params.cases, folder, **snakemake.params.settings)
save_trials(runs.assign(data=data), snakemake.output[0])
