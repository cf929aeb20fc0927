import pandas as pd

from twoslice_experiments.jobs import log_to

log_to(snakemake.log[0])
runs = pd.concat(map(pd.read_csv, snakemake.input))
runs.to_csv(snakemake.output[0], index=False, float_format="%.6g")
