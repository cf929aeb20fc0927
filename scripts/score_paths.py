import pandas as pd

from twoslice_experiments.decoding.scoring import add_beam_and_score
from twoslice_experiments.decoding.trials import Case, paper_model
from twoslice_experiments.jobs import log_to

log_to(snakemake.log[0])
name, runs = snakemake.wildcards.model, pd.concat(map(pd.read_csv, snakemake.input.runs))
case = Case(name, paper_model(name, snakemake.input.model), int(runs.steps.max()))
add_beam_and_score(case, runs).to_csv(snakemake.output[0], index=False)
