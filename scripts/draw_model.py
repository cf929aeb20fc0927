from twoslice_experiments.decoding.drawing import draw_model
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.figures import save_figure
from twoslice_experiments.jobs import log_to

log_to(snakemake.log[0])
name = snakemake.wildcards.model
save_figure(
    draw_model(paper_model(name, snakemake.input.model), f"The {name} model"), **snakemake.output
)
