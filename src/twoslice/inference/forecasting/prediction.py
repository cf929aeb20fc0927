"""What a forecast starts from, and what it gives."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from twoslice.compute import Floats
from twoslice.inference.mixture.lattice import filter_steps
from twoslice.inference.mixture.plan import Plan
from twoslice.inference.moments import Mixture

BISECTIONS = 44


class Origin(NamedTuple):
    """All that the steps ahead need to know of the past."""

    recent: Floats  # the evidence of as many steps as the longest lag, or of all steps
    filtered: Mixture
    log_evidence: float


class Prediction(NamedTuple):
    """Each has a row for each step ahead. All but the last have the continuous variables."""

    mean: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    median: Floats
    probabilities: Floats  # the states of one discrete variable after another

    def shifted(self, by: Floats) -> "Prediction":
        places = ("mean", "lower", "upper", "median")
        return self._replace(**{place: getattr(self, place) + by for place in places})


def origins_at(plan: Plan, evidence: Floats, ends: Iterable[int]) -> Iterator[Origin]:
    """The origin after each of these rising numbers of steps, from one pass of the filter."""
    done, filtered, total, depth = 0, None, 0.0, plan.network.depth
    for end in ends:
        if end > done:
            past = min(done, depth)
            found = filter_steps(plan, evidence[done - past : end], filtered, past)
            done, filtered, total = end, found.filtered, total + found.log_evidence
        assert filtered is not None
        yield Origin(evidence[max(end - depth, 0) : end], filtered, total)


def summarise(weights: Floats, means: Floats, variances: Floats, coverage: float) -> list[Floats]:
    """The continuous parts of a `Prediction`, for Gaussian mixtures, one in each column."""
    shifts = means - means[0]  # so that a constant comes out exactly
    shift, deviations = weights @ shifts, np.sqrt(variances)
    deviation = np.sqrt(weights @ (variances + (shifts - shift) ** 2))
    tail = (1 - coverage) / 2
    levels = np.array([tail, tail, 0.5])[:, None]
    # The upper end is the lower end of the mirror image, where a small tail keeps its digits.
    centres = np.stack([means, -means, means])
    own = centres + ndtri(levels)[:, None] * deviations
    low, high = own.min(axis=1), own.max(axis=1)  # a quantile lies among its components' own
    for _ in range(BISECTIONS if (high > low).any() else 0):
        middle = (low + high) / 2
        scores = (middle[:, None] - centres) / np.maximum(deviations, 1e-150)
        below = weights @ ndtr(scores) < levels
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return [means[0] + shift, deviation, low[0], -low[1], low[2].clip(low[0], -low[1])]
