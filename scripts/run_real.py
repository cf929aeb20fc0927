from importlib import import_module
from pathlib import Path

from twoslice_experiments.jobs import log_to

log_to(snakemake.log[0])
data, folder = snakemake.wildcards.data, Path(snakemake.input.folder)
run = import_module(f"twoslice_experiments.benchmarks.real.{snakemake.wildcards.group}").run
if snakemake.wildcards.group == "forecasts":
    runs = run(data, folder)
elif data in ("occupancy", "mocap6"):
    runs = run(folder)
elif snakemake.wildcards.group == "faults":
    runs = run(data, snakemake.params.cases, folder)
else:
    runs = run(data, snakemake.params.cases, folder, **snakemake.params.settings)
runs.assign(data=data).to_csv(snakemake.output[0], index=False)
