"""Weighted Gaussians, and the moments of several together."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, inner_kernel, kernel


class Mixture(NamedTuple):
    """What the next step needs to know of the past."""

    log_weights: Floats  # (components,)
    states: Floats  # (components, discrete variables)
    means: Floats  # (components, hidden continuous variables with memory)
    covariances: Floats


@kernel
def empty_mixture(components: int, discrete: int, dimension: int) -> Mixture:
    return Mixture(
        np.zeros(components),
        np.zeros((components, discrete)),
        np.zeros((components, dimension)),
        np.zeros((components, dimension, dimension)),
    )


@inner_kernel
def blend(mean: Floats, spread: Floats, share: float, other: Floats, other_spread: Floats) -> None:
    """Give another part a share of a mixture's moments, with no sums of squares to cancel."""
    for i in range(len(mean)):
        between = (1 - share) * share * (other[i] - mean[i])
        for j in range(len(mean)):
            spread[i, j] += share * (other_spread[i, j] - spread[i, j])
            spread[i, j] += between * (other[j] - mean[j])
    for i in range(len(mean)):
        mean[i] += share * (other[i] - mean[i])


@inner_kernel
def log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low > high - 40 else high
