from pathlib import Path

import yaml

from twoslice_experiments.jobs import log_to
from twoslice_experiments.provenance import provenance

log_to(snakemake.log[0])
# Where the data lie is no setting, and names the user's own folders.
del snakemake.config["benchmarks"]["real_data"]["folder"]
record = provenance(snakemake.config, snakemake.params.snakemake)
text = yaml.safe_dump(record, sort_keys=False, default_flow_style=None)
Path(snakemake.output[0]).write_text(text, "utf-8")
