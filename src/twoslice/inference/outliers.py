"""The check of a decoded sequence for single readings that no state of the model explains."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel
from twoslice.inference.posterior import MEAN, VARIANCE, Posterior
from twoslice.model.densities import cell_at, row_span, term_of
from twoslice.model.network import Network

FAR = 7.0  # standard deviations; a Gaussian passes it once in 4e11 draws


class Outliers(NamedTuple):
    """The furthest of a sequence's outliers, and their number."""

    distance: float
    step: int
    variable: int
    total: int


class _Decoded(NamedTuple):
    cells: Floats  # the evidence, flat
    marginals: Floats  # this and the next are as in `Posterior`
    starts: Ints


def find_outliers(network: Network, evidence: Floats, posterior: Posterior) -> Outliers | None:
    """A reading counts if it is FAR from its prediction under every state of its discrete parents.

    Those that an outlier has misled, as their parent, do not count.
    """
    found = _scan(network, evidence.ravel(), posterior.marginals, posterior.starts)
    return found if found.total else None


@kernel
def _scan(network: Network, cells: Floats, marginals: Floats, starts: Ints) -> Outliers:
    is_outlier, last_rows = np.zeros(len(cells), np.bool_), network.first_row.copy()
    return _scan_steps(network, _Decoded(cells, marginals, starts), is_outlier, last_rows)


@inner_kernel
def _scan_steps(
    network: Network, decoded: _Decoded, is_outlier: Bools, last_rows: Ints
) -> Outliers:
    size, furthest, place, total = len(network.states), 0.0, 0, 0
    for step in range(len(decoded.cells) // size):
        slice_index, base = min(step, 1), step * size
        for variable in network.order[slice_index]:
            if network.states[variable] or math.isnan(decoded.cells[base + variable]):
                continue
            count = network.continuous_counts[slice_index, variable]
            offsets = network.continuous_parents[slice_index, variable, :count]
            # States persist, so the row that explained the last reading nearly always serves.
            row = last_rows[slice_index, variable]
            least = _distance(network, row, offsets, base, variable, decoded)
            if least <= FAR:
                continue
            rows = row_span(network, slice_index, variable)
            for row in range(rows.start, rows.stop):
                other = _distance(network, row, offsets, base, variable, decoded)
                if other < least:
                    least, last_rows[slice_index, variable] = other, row
            is_misled = False
            for offset in offsets:
                is_misled |= is_outlier[cell_at(base, offset, size)]
            if least > FAR and not is_misled:
                is_outlier[base + variable] = True
                total += 1
                if least > furthest:
                    furthest, place = least, base + variable
    return Outliers(furthest, place // size, place % size, total)


@inner_kernel
def _distance(
    network: Network, row: int, offsets: Ints, base: int, variable: int, decoded: _Decoded
) -> float:
    """In standard deviations, or 0 if it cannot be told.

    A hidden parent is at its posterior mean. Its deviation is added to the noise's, which bounds
    the error's however they are correlated, so the distance is never overstated.
    """
    (cells, marginals, starts), size = decoded, len(network.states)
    deviation = network.deviations[row]
    error = cells[base + variable] - network.intercepts[row]
    for position in range(len(offsets)):
        cell = cell_at(base, offsets[position], size)
        value = cells[cell]
        if math.isnan(value):
            step, parent = cell // size, cell % size
            if starts[parent] == starts[parent + 1]:  # it is hidden only in gaps
                return 0.0
            value = marginals[step, starts[parent] + MEAN]
            variance = marginals[step, starts[parent] + VARIANCE]
            deviation += abs(network.weights[row, position]) * math.sqrt(max(variance, 0.0))
        error -= term_of(network, row, position, value)
    # A reading of variance 0 that disagrees is impossible, which the decoder reports itself.
    return abs(error) / deviation if network.deviations[row] else 0.0
