import pandas as pd

from twoslice_experiments.benchmarks import tables as benchmarks
from twoslice_experiments.decoding import tables as decoding
from twoslice_experiments.jobs import log_to
from twoslice_experiments.structure import tables as structure

log_to(snakemake.log[0])
tabulate = (structure.TABLES | decoding.TABLES | benchmarks.TABLES)[snakemake.wildcards.name]
tabulate(pd.read_csv(snakemake.input[0])).save(**snakemake.output)
