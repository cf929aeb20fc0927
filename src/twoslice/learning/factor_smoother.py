"""The posterior of the factors at all steps, from one banded system of equations."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.linalg.lapack import dtbtrs

from twoslice.compute import Floats, Ints


class Potential(NamedTuple):
    """At each of some steps, the density gains exp(pull·w - w·precision·w / 2).

    There, w holds the factors at each of the lags in turn.
    """

    steps: Ints
    lags: list[int]
    precision: Floats  # (lags × factors, lags × factors)
    pulls: Floats  # (steps, lags × factors)


def smooth_factors(potentials: list[Potential], noise: Floats) -> tuple[Floats, Floats, float]:
    """The posterior mean; draws about it; and -2 log of the potentials' integral, less a constant.

    `noise` is standard normal, and has the draws' shape: (steps, factors, draws).
    """
    steps, count, _ = noise.shape
    width = count * (1 + max(lag for each in potentials for lag in each.lags))
    band, pull = np.zeros((steps, count, width)), np.zeros((steps, count))
    for each in potentials:
        places = (np.arange(count) - count * np.array(each.lags)[:, None]).ravel()
        below, above = np.nonzero(places[:, None] >= places)
        own = np.zeros(
            (len(places), width)
        )  # each entry's column of the precision, from the diagonal
        own[above, places[below] - places[above]] = each.precision[below, above]
        for index, lag in enumerate(each.lags):
            entries = slice(index * count, (index + 1) * count)
            band[each.steps - lag] += own[entries]
            pull[each.steps - lag] += each.pulls[:, entries]
    root = cholesky_banded(band.reshape(-1, width).T, True, lower=True, check_finite=False)
    mean = cho_solve_banded((root, True), pull.ravel(), check_finite=False)
    draws, _ = dtbtrs(root, noise.reshape(steps * count, -1), uplo="L", trans="T")
    deviance = 2 * np.log(root[0]).sum() - pull.ravel() @ mean
    return mean.reshape(steps, count), draws.reshape(noise.shape), float(deviance)
