"""PEF with one base learner."""

from functools import partial

import pandas as pd

from twoslice_experiments.config import BaseLearners
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, ours, run_learner, warm_up


def run(base_learner: str, settings: BaseLearners) -> pd.DataFrame:
    learner = partial(ours, method="pef", base_learner=base_learner)
    warm_up(learner)
    return pd.DataFrame(
        {"network": network, "seed": seed, "base_learner": base_learner}
        | {"variables": settings.variables}
        | run_learner(learner, generate(network, seed, settings.variables, *PAPER_SAMPLE))
        for network in settings.networks
        for seed in range(settings.seeds)
    )
