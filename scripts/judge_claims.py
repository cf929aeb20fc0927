import pandas as pd

from twoslice_experiments.decoding import claims as decoding
from twoslice_experiments.decoding import conjecture, time_claims
from twoslice_experiments.findings import findings_page
from twoslice_experiments.jobs import log_to
from twoslice_experiments.pages import save_page
from twoslice_experiments.structure import claims as structure

log_to(snakemake.log[0])
structure_runs = pd.read_csv(snakemake.input.structure)
decoding_runs = pd.read_csv(snakemake.input.decoding)
softening_runs = pd.read_csv(snakemake.input.softening)
bases_runs = pd.read_csv(snakemake.input.bases)
estimation_runs = pd.read_csv(snakemake.input.estimation)
page = findings_page(
    snakemake.config["name"],
    structure.claims(structure_runs, bases_runs, estimation_runs),
    structure.notes(structure_runs),
    [
        *decoding.claims(decoding_runs),
        *time_claims.claims(decoding_runs),
        conjecture.claim(softening_runs),
    ],
    [
        *decoding.notes(decoding_runs),
        *time_claims.notes(decoding_runs),
        *conjecture.notes(softening_runs),
    ],
)
save_page(page, **snakemake.output)
