from pathlib import Path

import yaml

from twoslice_experiments.jobs import log_to, read_trials
from twoslice_experiments.provenance import origins

log_to(snakemake.log[0])
record = {"runs": origins(read_trials(snakemake.input)), "config": snakemake.params.settings}
text = yaml.safe_dump(record, sort_keys=False, default_flow_style=None, width=100)
Path(snakemake.output[0]).write_text(text, "utf-8")
