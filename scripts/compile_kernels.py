from twoslice_experiments.config import check_config
from twoslice_experiments.decoding import scoring
from twoslice_experiments.decoding import trials as decoding
from twoslice_experiments.jobs import log_to
from twoslice_experiments.structure import learners
from twoslice_experiments.structure import trials as structure

log_to(snakemake.log[0])
season = decoding.paper_model("season")
match snakemake.wildcards.topic:
    case "structure":
        structure.warm_up(check_config(snakemake.config).structure)
    case "search":
        learners.warm_up(learners.plain)
        learners.warm_up(learners.ours)
    case "decoding":
        decoding.short_trials(decoding.Case("season", season, 3), 1, groups=[2], samples=10)
    case "beam":
        scoring.run_beam(decoding.Case("season", season, 30), repetitions=1, effort=1)
