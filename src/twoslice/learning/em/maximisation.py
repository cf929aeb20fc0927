"""The M-step: each row's free numbers, from its expected sums.

No step lowers the expected log-likelihood. A regression is solved for the change in its weights,
so a ridge only shortens the step; and a floor stops a variance from falling, but never lifts one.
"""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.inference.expectations import INPUTS, ONE, OWN, Expectations
from twoslice.learning.em.coordinates import Coordinates
from twoslice.model.parameters import Parameters

RIDGE = 1e-11
RESOLUTION = 1e-10  # the share of a variable's mean square that its sums can still tell from 0
LEAST_COUNT = 1e-6  # a row with fewer expected steps is left as it is
LEAST_PROBABILITY = 1e-12  # so that what the table never shows does not become impossible
LEAST_FREEDOM = 2  # steps beyond the regression's free numbers, for a variance to fall


class Maximum(NamedTuple):
    numbers: Parameters
    information: Parameters  # about each coordinate, if the hidden values were known
    least_variances: Floats
    wanted_variances: Floats  # what the steps ask for, whatever is fixed or floored


def maximise(coordinates: Coordinates, numbers: Parameters, sums: Expectations) -> Maximum:
    free, lower = coordinates.free, np.tril(sums.products, -1)
    products, counts = sums.products + lower.mT, sums.products[:, ONE, ONE]
    intercept, weights = _regress(coordinates, numbers, products)
    residual = _residual(coordinates, intercept, weights)
    squares = np.einsum("ri,rij,rj->r", residual, products, residual)
    wanted = np.where(
        counts > LEAST_COUNT, squares / np.maximum(counts, LEAST_COUNT), numbers.variance
    )
    least = np.minimum(_floors(coordinates, products, wanted), numbers.variance)
    variance = np.where(free.variance, np.maximum(wanted, least), numbers.variance)

    totals = sums.counts.sum(axis=1, keepdims=True)
    shares = sums.counts / np.maximum(totals, LEAST_COUNT)
    shares = np.maximum(shares, np.minimum(numbers.probabilities, LEAST_PROBABILITY))
    probabilities = np.where(totals > LEAST_COUNT, shares, numbers.probabilities)
    precision = 1 / np.where(variance, variance, 1)
    spreads = products.diagonal(axis1=1, axis2=2)[:, INPUTS:].clip(min=0)
    information = Parameters(
        4 * totals * free.probabilities,
        counts * precision,
        spreads * precision[:, None],
        counts / 2,
    )
    wanted = np.where(counts > 0.5, wanted, variance)
    return Maximum(
        Parameters(probabilities, intercept, weights, variance), information, least, wanted
    )


def _residual(coordinates: Coordinates, intercept: Floats, weights: Floats) -> Floats:
    """Each row's residual, as a combination of the columns of its products."""
    return np.column_stack(
        [-intercept - coordinates.shifts(weights), np.ones(len(weights)), -weights]
    )


def _regress(
    coordinates: Coordinates, numbers: Parameters, products: Floats
) -> tuple[Floats, Floats]:
    free, centres = coordinates.free, coordinates.centres[coordinates.inputs]
    counts, columns = products[:, ONE, ONE], products.shape[1]
    moves = np.column_stack([free.intercept, np.zeros_like(free.intercept), free.weights])
    # Column i is what coefficient i multiplies. Beside a fixed intercept, that is not centred.
    regressors = np.tile(np.eye(columns), (len(counts), 1, 1))
    regressors[:, ONE, INPUTS:] = centres * ~free.intercept[:, None]
    regressors *= (moves & (counts > LEAST_COUNT)[:, None])[:, None, :]
    with_columns = regressors.mT @ products
    among, diagonal = with_columns @ regressors, np.arange(columns)
    ridge = RIDGE * among[:, diagonal, diagonal]
    # A constant input is left with only rounding, which must not get a weight to match.
    ridge[:, INPUTS:] += counts[:, None] * (RESOLUTION * centres) ** 2
    among[:, diagonal, diagonal] += np.where(ridge > 0, ridge, 1)
    residual = _residual(coordinates, numbers.intercept, numbers.weights)
    change = np.linalg.solve(among, with_columns @ residual[..., None])[..., 0]
    shift = change[:, ONE] - np.einsum("ij,ij->i", change[:, INPUTS:], centres)
    return numbers.intercept + shift * free.intercept, numbers.weights + change[:, INPUTS:]


def _floors(coordinates: Coordinates, products: Floats, wanted: Floats) -> Floats:
    """A row of n steps may have down to 1 / n of the variable's usual deviation."""
    free, variables, counts = coordinates.free, coordinates.variables, products[:, ONE, ONE]

    def averaged(totals: Floats, counts: Floats) -> Floats:
        whole = np.maximum(np.bincount(variables, counts), LEAST_COUNT)
        return (np.bincount(variables, totals) / whole)[variables]

    size = (
        averaged(products[:, OWN, OWN], counts)
        + RESOLUTION**1.5 * coordinates.centres[variables] ** 2
    )
    rounding = RESOLUTION * np.where(size > 0, size, 1)
    noisy = counts * (coordinates.given.variance > 0)
    usual = np.exp(averaged(noisy * np.log(np.maximum(wanted, rounding)), noisy))
    freedom = counts - free.intercept - free.weights.sum(axis=1)
    floors = np.maximum(usual / np.maximum(freedom, 1) ** 2, rounding)
    is_exact = usual < 2 * rounding  # a constant, or a function of its parents
    return np.where((freedom < LEAST_FREEDOM) | is_exact, np.inf, floors)
