"""The check of a decoded sequence for single readings that no state of the model explains."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel
from twoslice.inference.moments import MEAN, VARIANCE
from twoslice.inference.posterior import Posterior
from twoslice.model.lags import cell_at
from twoslice.model.network import Network

FAR = 7.0  # standard deviations; a Gaussian passes it once in 4e11 draws


class Outliers(NamedTuple):
    """The furthest of a sequence's outliers, and their number."""

    distance: float
    step: int
    variable: int
    total: int


def find_outliers(network: Network, evidence: Floats, posterior: Posterior) -> Outliers | None:
    """A reading counts if it is FAR from its prediction under every state of its discrete parents.

    Those that an outlier has misled, as their parent, do not count.
    """
    ends = np.append(network.first_row.ravel()[1:], len(network.deviations)).reshape(2, -1)
    found = _scan(network, ends, evidence.ravel(), posterior.marginals, posterior.starts)
    return found if found.total else None


@kernel
def _scan(network: Network, ends: Ints, cells: Floats, marginals: Floats, starts: Ints) -> Outliers:
    """`ends` is where each variable's rows end, as `network.first_row` is where they begin."""
    is_outlier, last_rows = np.zeros(len(cells), np.bool_), network.first_row.copy()
    return _scan_steps(network, ends, cells, marginals, starts, is_outlier, last_rows)


@inner_kernel
def _scan_steps(
    network: Network,
    ends: Ints,
    cells: Floats,
    marginals: Floats,
    starts: Ints,
    is_outlier: Bools,
    last_rows: Ints,
) -> Outliers:
    size, furthest, place, total = len(network.states), 0.0, 0, 0
    for step in range(len(cells) // size):
        own, base = min(step, 1), step * size
        for variable in network.order[own]:
            if network.states[variable] or math.isnan(cells[base + variable]):
                continue
            offsets = network.continuous_parents[
                own, variable, : network.continuous_counts[own, variable]
            ]
            # States persist, so the row that explained the last reading nearly always serves.
            row = last_rows[own, variable]
            least = _distance(network, row, offsets, base, variable, cells, marginals, starts)
            if least <= FAR:
                continue
            for row in range(network.first_row[own, variable], ends[own, variable]):
                other = _distance(network, row, offsets, base, variable, cells, marginals, starts)
                if other < least:
                    least, last_rows[own, variable] = other, row
            if least > FAR and not _has_outlier(offsets, base, size, is_outlier):
                is_outlier[base + variable] = True
                total += 1
                if least > furthest:
                    furthest, place = least, base + variable
    return Outliers(furthest, place // size, place % size, total)


@inner_kernel
def _distance(
    network: Network,
    row: int,
    offsets: Ints,
    base: int,
    variable: int,
    cells: Floats,
    marginals: Floats,
    starts: Ints,
) -> float:
    """In standard deviations, or 0 if it cannot be told.

    A hidden parent is at its posterior mean. Its deviation is added to the noise's, which bounds
    the error's however they are correlated, so the distance is never overstated.
    """
    size, deviation = len(network.states), network.deviations[row]
    error = cells[base + variable] - network.intercepts[row]
    for position in range(len(offsets)):
        cell, weight = cell_at(base, offsets[position], size), network.weights[row, position]
        value = cells[cell]
        if math.isnan(value):
            step, parent = cell // size, cell % size
            if starts[parent] == starts[parent + 1]:  # it is hidden only in gaps
                return 0.0
            value = marginals[step, starts[parent] + MEAN]
            variance = marginals[step, starts[parent] + VARIANCE]
            deviation += abs(weight) * math.sqrt(max(variance, 0.0))
        error -= weight * value
    # A reading of variance 0 that disagrees is impossible, which the decoder reports itself.
    return abs(error) / deviation if network.deviations[row] else 0.0


@inner_kernel
def _has_outlier(offsets: Ints, base: int, size: int, is_outlier: Bools) -> bool:
    found = False
    for offset in offsets:
        found |= is_outlier[cell_at(base, offset, size)]
    return found
