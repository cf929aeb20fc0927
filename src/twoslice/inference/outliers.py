"""The check of a decoded sequence for single readings that no state of the model explains."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.inference.posterior import MEAN, VARIANCE, Posterior
from twoslice.model.densities import bend_of, cell_at, recent_sums, row_span, term_of
from twoslice.model.model import Model
from twoslice.model.network import Network

FAR = 7.0  # standard deviations; a Gaussian passes it once in 4e11 draws
SPIKE = 5.0  # and this once in 2e6
BLOCK = 256  # steps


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
    if not (distances := _distances(network, evidence, posterior, FAR)).size:
        return None
    step, variable = divmod(int(distances.argmax()), evidence.shape[1])
    total = int(np.sum(distances > 0))
    return Outliers(distances[step, variable], step, variable, total) if total else None


def without_spikes(model: Model, network: Network, cells: Floats, seen: Posterior | None) -> Floats:
    """For a learned class: the last reading stands in for an outlier that the next goes back from.

    Online, no posterior has been `seen`, and a step is judged by the `2 * depth` before it.
    """
    name = model.class_variable
    if not (model.doubt and name and (distances := _distances(network, cells, seen, SPIKE)).any()):
        return cells
    (before, after), misleads = np.full((2, *cells.shape), np.nan), np.zeros((len(cells), 1), bool)
    before[1:] = cells[:-1]
    if seen:
        after[:-1] = cells[1:]
        misleads[::-1, 0] = recent_sums(np.sum(distances[::-1] < 0, axis=1), network.depth + 1)
    # A reading that the class does not change sways it only through children that do not follow.
    sways = misleads | [(name, 0) in model.conditional(each).parents for each in model.variables]
    is_spike = (distances > 0) & sways & ~(abs(after - before) > abs(cells - before) / 2)
    nearest = np.where(np.isnan(before), after, before)
    return np.where(is_spike & ~np.isnan(nearest), nearest, cells) if is_spike.any() else cells


def _distances(network: Network, values: Floats, posterior: Posterior | None, far: float) -> Floats:
    """Of each reading that is `far` from its prediction under every state of its discrete parents.

    It is negative where such a parent has misled the reading, and 0 in all other cells.
    With no such reading, the result has no steps.
    """
    unseen = np.empty((0, 0)), np.zeros(values.shape[1] + 1, np.int64)
    hidden = (posterior.marginals, posterior.starts) if posterior else unseen
    decoded = _Decoded(values.ravel(), *hidden)
    if not _scan(network, decoded, far, np.empty(0)):
        return values[:0]
    _scan(network, decoded, far, (distances := np.zeros(values.shape)).ravel())
    return distances


@kernel
def _scan(network: Network, decoded: _Decoded, far: float, distances: Floats) -> bool:
    """Returns whether any reading is far. With no `distances` to fill, it stops at the first."""
    size, steps, found = len(network.states), len(decoded.cells) // len(network.states), False
    for start in range(1 - BLOCK, steps, BLOCK):  # the first block is the first step alone
        block = slice(max(start, 0), min(start + BLOCK, steps))
        for variable in range(size):
            if not network.states[variable]:
                found |= _scan_block(network, decoded, variable, block, far, distances)
        if found and not len(distances):
            break
    _mark_misled(network, distances)
    return found


@inner_kernel
def _scan_block(
    network: Network, decoded: _Decoded, variable: int, block: slice, far: float, distances: Floats
) -> bool:
    size, slice_index, found = len(network.states), min(block.start, 1), False
    rows = row_span(network, slice_index, variable)
    count, nearest = network.continuous_counts[slice_index, variable], unsigned(rows.start)
    offsets = network.continuous_parents[slice_index, variable, :count]
    for step in range(block.start, block.stop):
        # States persist, so the row that explained the last reading nearly always serves.
        base, variable = unsigned(step * size), unsigned(variable)
        error = decoded.cells[base + variable] - network.intercepts[nearest]
        if math.isnan(error) or (not count and abs(error) <= far * network.deviations[nearest]):
            continue
        least = _distance(network, nearest, offsets, base, variable, decoded)
        for row in range(rows.start, rows.stop if least > far else 0):
            other = _distance(network, row, offsets, base, variable, decoded)
            if other < least:
                least, nearest = other, unsigned(row)
        found |= least > far
        if least > far and len(distances):
            distances[base + variable] = least
    return found


@inner_kernel
def _mark_misled(network: Network, distances: Floats) -> None:
    size = len(network.states)
    for cell in range(len(distances)):
        if distances[cell]:
            step, variable = divmod(cell, size)
            for position in range(network.continuous_counts[min(step, 1), variable]):
                offset = network.continuous_parents[min(step, 1), variable, position]
                if distances[cell_at(step * size, offset, size)]:
                    distances[cell] = -abs(distances[cell])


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
    error -= bend_of(network, min(base, 1), base, variable, row, cells)
    if math.isnan(error):  # a curve's parent is hidden
        return 0.0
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
