"""What EM needs of a posterior: the expected statistics of each row of each conditional."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.model.network import Network

ONE, OWN, INPUTS = 0, 1, 2  # the columns of `products`: 1, the variable, its continuous parents


class Expectations(NamedTuple):
    """Sums over the steps. A pass over a sequence adds to them, in place."""

    centres: Floats  # (variables,): subtracted from the values, or their squares would cancel
    counts: Floats  # (rows, most states): of a discrete variable's states
    products: Floats  # (rows, columns, columns): only the lower triangle


UNWANTED = Expectations(np.empty(0), np.empty((0, 0)), np.empty((0, 0, 0)))


def new_expectations(network: Network, centres: Floats) -> Expectations:
    rows, columns = len(network.weights), INPUTS + network.weights.shape[1]
    products = np.zeros((rows, columns, columns))
    return Expectations(centres, np.zeros_like(network.probabilities), products)
