"""The second paper's conjecture on the season model, judged by changing that model.

It says that extreme probabilities put importance sampling (IS) behind variational message
passing (VMP).
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from twoslice_experiments.decoding.softening import (
    NOISY,
    ORIGINAL,
    ROOTS,
    SQUARED,
    UNIFORM,
    least_probability,
)
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.findings import Difference, JudgedClaim, Verdict, all_positive, paired

RATIO = "the likelihood ratio of IS"


def claim(runs: pd.DataFrame) -> JudgedClaim:
    """No variant makes the tables less extreme and leaves the sequences alike, so none decides."""
    season, finances = (least_probability(paper_model(name)) for name in ("season", "finances"))
    ratios = runs.groupby("variant").likelihood_ratio_is.mean()
    changes = (
        f"{ratios[variant]:.2f} with {variant.lower()} ({_gains(runs, variant)[RATIO]})"
        for variant in (SQUARED, ROOTS, UNIFORM)
    )
    return JudgedClaim(
        "IS suffers on season because of its extreme probabilities (a conjecture).",
        f"The least probability in a discrete table is {season:g} on season, and {finances:g} on "
        f"finances. On season at T = {runs.steps.max()} and D = {runs.group.max()}, {RATIO} is "
        f"{ratios[ORIGINAL]:.2f}. It is {', '.join(changes)}. Squaring makes the tables more "
        "extreme, and the others less. But each variant also changes how often the phenomenon "
        "occurs, and the test does not separate the two effects.",
        Verdict.INCONCLUSIVE,
    )


def notes(runs: pd.DataFrame) -> Iterator[str]:
    gains = _gains(runs, NOISY)
    yield (
        "A rival explanation is that season's sensors are too precise for IS. By the same test "
        f"({NOISY.lower()}): {_listed(gains)}. That all three rise: "
        f"{all_positive(gains.values())}. The conjecture may mean such narrow densities too."
    )
    chance = runs.groupby("variant").likelihood_ratio_random.mean()
    yield (
        "Each variant draws its own sequences, so its tables also set how often the phenomenon "
        "occurs, and how hard the MAP is. A random path has a likelihood ratio of "
        f"{chance[ORIGINAL]:.3f} on season, {chance[UNIFORM]:.3f} with uniform tables, and "
        f"{chance[NOISY]:.3f} with the noisier sensors."
    )


def _gains(runs: pd.DataFrame, variant: str) -> dict[str, Difference]:
    """Several measures, as one can mislead: IS's lead also grows if VMP just gets worse."""
    runs = runs.set_index(["variant", "repetition"])
    measures = {
        RATIO: runs.likelihood_ratio_is,
        "its lead over VMP": runs.likelihood_ratio_is - runs.likelihood_ratio_vmp,
        "log2 of its effective sample size": np.log2(runs.effective_samples),
    }
    return {name: paired(each[variant] - each[ORIGINAL]) for name, each in measures.items()}


def _listed(gains: dict[str, Difference]) -> str:
    return ", ".join(f"{name} {gain}" for name, gain in gains.items())
