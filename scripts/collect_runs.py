import pandas as pd

from twoslice_experiments.jobs import log_to, read_trials
from twoslice_experiments.provenance import PROVENANCE

log_to(snakemake.log[0])
runs, unwanted = read_trials(snakemake.input.trials), {*PROVENANCE, "digest"}
if snakemake.wildcards.topic == "speedup":
    from twoslice_experiments.speedup.summary import MACHINE, OWN_MACHINE, read_machine

    others = map(read_machine, snakemake.input.machines)
    runs, unwanted = pd.concat([runs.assign(machine=OWN_MACHINE), *others]), unwanted - {*MACHINE}
runs = runs.drop(columns=runs.columns.intersection(unwanted))
runs.to_csv(snakemake.output[0], index=False, float_format="%.6g")
