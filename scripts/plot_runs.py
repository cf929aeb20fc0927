import pandas as pd

from twoslice_experiments.benchmarks import figures as benchmarks
from twoslice_experiments.decoding import figure as decoding
from twoslice_experiments.figures import save_figure
from twoslice_experiments.jobs import log_to
from twoslice_experiments.structure import figure as structure

log_to(snakemake.log[0])
plot = (structure.FIGURES | decoding.FIGURES | benchmarks.FIGURES)[snakemake.wildcards.name]
save_figure(plot(pd.read_csv(snakemake.input[0])), **snakemake.output)
