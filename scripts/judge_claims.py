from twoslice_experiments.decoding import claims as decoding
from twoslice_experiments.decoding import conjecture
from twoslice_experiments.decoding import time_claims as decoding_times
from twoslice_experiments.findings import findings_page
from twoslice_experiments.jobs import log_to, read_trials
from twoslice_experiments.pages import save_page
from twoslice_experiments.structure import claims as structure
from twoslice_experiments.structure import time_claims as structure_times

log_to(snakemake.log[0])
runs = {topic: read_trials([file]) for topic, file in snakemake.input.items()}
page = findings_page(
    snakemake.config["name"],
    [
        *structure.claims(runs["structure"], runs["bases"]),
        *structure_times.claims(runs["structure"], runs["ordinary"], runs["speedup"]),
    ],
    structure.notes(runs["structure"]),
    [
        *decoding.claims(runs["decoding"]),
        *decoding_times.claims(runs["decoding"], runs["speedup"]),
        conjecture.claim(runs["softening"]),
    ],
    [
        *decoding.notes(runs["decoding"]),
        *decoding_times.notes(runs["speedup"]),
        *conjecture.notes(runs["softening"]),
    ],
)
save_page(page, **snakemake.output)
