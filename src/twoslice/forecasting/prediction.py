"""What a forecast gives, and how a mixture or samples are summed up as that."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from twoslice.compute import Floats

NEWTON_STEPS, BISECTIONS = 12, 40
PRECISION = 1e-11  # of a quantile, as a share of the range of its components' own


class Prediction(NamedTuple):
    """Each array has a row for each step ahead. The first five have the continuous variables."""

    mean: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    median: Floats
    probabilities: Floats  # the states of one discrete variable after another
    samples: int = 0  # how many it rests on, if it was sampled
    effective_samples: float = np.inf  # the fewest that carried the weight of a step of the past

    def shifted(self, by: Floats) -> "Prediction":
        places = ("mean", "lower", "upper", "median")
        return self._replace(**{place: getattr(self, place) + by for place in places})


def summarise(weights: Floats, means: Floats, variances: Floats, coverage: float) -> list[Floats]:
    """The continuous parts of a `Prediction`, for Gaussian mixtures, one in each column."""
    shifts = means - means[0]  # so that a constant comes out exactly
    shift, deviations = weights @ shifts, np.sqrt(variances)
    deviation = np.sqrt(weights @ (variances + (shifts - shift) ** 2))
    tail = (1 - coverage) / 2
    # The upper end is the lower end of the mirror image, where a small tail keeps its digits.
    levels, centres = np.array([[tail], [tail], [0.5]]), np.stack([means, -means, means])
    lower, mirrored, median = _quantiles(weights, centres, deviations, levels)
    return [means[0] + shift, deviation, lower, -mirrored, median.clip(lower, -mirrored)]


def summarise_samples(values: Floats, coverage: float) -> list[Floats]:
    """As `summarise`, from shape (variables, samples)."""
    shifts = np.sort(values, axis=1)
    tail = int((1 - coverage) / 2 * values.shape[1])
    lower, upper, median = shifts[:, [tail, -1 - tail, values.shape[1] // 2]].T
    shifts -= median[:, None]  # so that a constant comes out exactly
    return [median + shifts.mean(axis=1), shifts.std(axis=1), lower, upper, median]


def _quantiles(weights: Floats, centres: Floats, deviations: Floats, levels: Floats) -> Floats:
    """Newton's method within a bracket, and bisection where that fails, as at a point mass."""
    each = centres + ndtri(levels)[:, None] * deviations
    low, high = each.min(axis=1), each.max(axis=1)  # a quantile lies among its components' own
    guess, tolerance = (weights @ each).clip(low, high), PRECISION * (high - low)
    scales = np.maximum(deviations, 1e-150)
    peaks = (deviations > 0) / (scales * np.sqrt(2 * np.pi))
    for iteration in range(NEWTON_STEPS + BISECTIONS):
        scores = ((guess[:, None] - centres) / scales).clip(-40, 40)
        excess = weights @ ndtr(scores) - levels
        low, high = np.where(excess < 0, guess, low), np.where(excess < 0, high, guess)
        step = excess / np.maximum(weights @ (peaks * np.exp(-0.5 * scores**2)), 1e-300)
        inside = (low < guess - step) & (guess - step < high) & (iteration < NEWTON_STEPS)
        settled = (abs(step) <= tolerance) | (high - low <= tolerance)
        if settled.all():
            break
        guess = np.where(settled, guess, np.where(inside, guess - step, (low + high) / 2))
    # Bisection only nears a point mass, and an interval must hold it.
    is_point = (deviations == 0) & (abs(centres - guess[:, None]) <= 2 * tolerance[:, None])
    return np.where(is_point.any(axis=1), np.where(is_point, centres, -np.inf).max(axis=1), guess)
