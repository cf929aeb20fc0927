from twoslice_experiments.benchmarks import figures as benchmarks
from twoslice_experiments.decoding import figure as decoding
from twoslice_experiments.figures import save_figure
from twoslice_experiments.jobs import log_to, read_trials
from twoslice_experiments.speedup import figures as speedup
from twoslice_experiments.structure import figure as structure

log_to(snakemake.log[0])
figures = structure.FIGURES | decoding.FIGURES | speedup.FIGURES | benchmarks.FIGURES
plot = figures[snakemake.wildcards.name]
save_figure(plot(read_trials(snakemake.input)), **snakemake.output)
