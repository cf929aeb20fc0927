"""The moments that inference hands on: a filtered mixture, and EM's sums.

Moments are matched without sums of squares, which would cancel.
"""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.model.network import Network, parameter_sizes

MEAN, VARIANCE = 0, 1  # a continuous variable's two entries among the marginals
ONE, CHILD, PARENTS = 0, 1, 2  # the columns of `products`: 1, the variable, its continuous parents


class Mixture(NamedTuple):
    """The filtered distribution of a step: all that the next step needs to know of the past."""

    log_weights: Floats  # (components,)
    states: Floats  # (components, the step's discrete variables and then older hidden ones)
    means: Floats  # (components, hidden continuous cells that later steps depend on)
    covariances: Floats
    cells: Ints  # the columns of `states` and then of `means`, as offsets from the next step


@kernel
def empty_mixture(components: int, discrete: int, cells: Ints) -> Mixture:
    dimension = len(cells) - discrete
    return Mixture(
        np.zeros(components),
        np.zeros((components, discrete)),
        np.zeros((components, dimension)),
        np.zeros((components, dimension, dimension)),
        cells,
    )


def before_first_step() -> Mixture:
    return empty_mixture(1, 0, np.empty(0, np.int64))


@inner_kernel
def blend(mean: Floats, spread: Floats, share: float, other: Floats, other_spread: Floats) -> None:
    """Update a mixture's mean and covariance for one more component, which has this share."""
    for i in range(len(mean)):
        between = (1 - share) * share * (other[i] - mean[i])
        for j in range(len(mean)):
            spread[i, j] += share * (other_spread[i, j] - spread[i, j])
            spread[i, j] += between * (other[j] - mean[j])
    for i in range(len(mean)):
        mean[i] += share * (other[i] - mean[i])


@inner_kernel
def blend_marginal(row: Floats, first: int, share: float, mean: float, variance: float) -> None:
    """The same for one variable, whose entries in a step's marginals begin at `first`."""
    shift = mean - row[first + MEAN]
    between = (1 - share) * shift * share * shift
    row[first + MEAN] = (1 - share) * row[first + MEAN] + share * mean
    row[first + VARIANCE] = (1 - share) * row[first + VARIANCE] + share * variance + between


class Expectations(NamedTuple):
    """What EM needs: the expected sums of each row of each conditional. A pass adds to them."""

    centres: Floats  # (variables,): subtracted from the values, or their squares would cancel
    counts: Floats  # (rows, most states): of a discrete variable's states
    products: Floats  # (rows, columns, columns): only the lower triangle


def new_expectations(network: Network, centres: Floats) -> Expectations:
    rows, states, weights = parameter_sizes(network)
    products = np.zeros((rows, PARENTS + weights, PARENTS + weights))
    return Expectations(centres, np.zeros((rows, states)), products)
