"""Carrying means and covariances through a step that has no readings.

Nothing corrects the earlier state, so unlike the filter, this never forms the joint covariance of
both states. It finds the new cells' covariances with the old ones, and from those, with each other.
"""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, squared, unsigned
from twoslice.inference.kalman import DETERMINED, NOT_IN_STATE
from twoslice.inference.moments import Mixture
from twoslice.model.lags import cell_at
from twoslice.model.network import Network

TILE = 32  # rows that are transposed together, so that each line of the cache is fetched once


class Step(NamedTuple):
    """The cells of the recent steps, and of the step that follows them."""

    base: int  # where that step begins
    values: Floats
    before: Ints  # the cells of the old state
    after: Ints  # those of the new: earlier ones, and then the step's own, parents first
    places: Ints  # of each earlier cell in `before`, and of each of the step's own in `after`


def propagate(
    network: Network, recent: Floats, prior: Mixture, sources: Ints, rows: Ints, after: Ints
) -> tuple[Floats, Floats]:
    """The means and covariances of the cells `after`, which are offsets from the step.

    Branch i extends the component `sources[i]`, by the rows `rows[i]` of the conditionals.
    """
    base, values = recent.size, np.append(recent, np.zeros(recent.shape[1]))
    before = base + prior.cells[prior.states.shape[1] :]
    places = np.full(len(values), NOT_IN_STATE)
    places[base + after] = np.arange(len(after))
    places[before] = np.arange(len(before))
    # These are made here because numpy asks for huge pages, and numba does not.
    shape = len(rows), len(after)
    means, covariances = np.empty(shape), np.empty((*shape, len(after)))
    crosses = np.empty((len(after), len(before))), np.empty((len(before), len(after)))
    step = Step(base, values, before, base + after, places)
    _propagate(network, step, prior, sources, rows, *crosses, means, covariances)
    return means, covariances


@kernel
def _propagate(
    network: Network,
    step: Step,
    prior: Mixture,
    sources: Ints,
    rows: Ints,
    new_by_old: Floats,
    old_by_new: Floats,
    means: Floats,
    covariances: Floats,
) -> None:
    for branch, source in enumerate(sources):
        own, old, new = rows[branch], prior.covariances[source], covariances[branch]
        for i, cell in enumerate(step.before):
            step.values[cell] = prior.means[source, i]
        for i, cell in enumerate(step.after):
            _add_up_parents(network, step, own, cell, old, new_by_old, new_by_old[i])
        _transpose(new_by_old, old_by_new)
        for i, cell in enumerate(step.after):
            _add_up_parents(network, step, own, cell, old_by_new, new, new[i, :i])
            means[branch, i], new[i, i] = _moments(network, step, own, i, old, new_by_old, new)
            step.values[cell] = means[branch, i]
            if not new[i, i]:  # what is left is rounding
                new[i, :i] = 0
            for j in range(i):
                new[j, i] = new[i, j]


@inner_kernel
def _add_up_parents(
    network: Network, step: Step, rows: Ints, cell: int, old: Floats, new: Floats, total: Floats
) -> None:
    """A cell's covariances with others, from those of the `old` state and of the `new`."""
    variable = cell - step.base
    if variable < 0:
        for j in range(len(total)):
            total[j] = old[unsigned(step.places[cell]), j]
        return
    for j in range(len(total)):
        total[j] = 0
    for position in range(network.continuous_counts[1, variable]):
        parent = cell_at(step.base, network.continuous_parents[1, variable, position], len(rows))
        if step.places[parent] > NOT_IN_STATE:
            weight = network.weights[rows[variable], position]
            terms = (old if parent < step.base else new)[step.places[parent]]
            for j in range(len(total)):
                total[j] += weight * terms[j]


@inner_kernel
def _moments(
    network: Network, step: Step, rows: Ints, i: int, old: Floats, new_by_old: Floats, new: Floats
) -> tuple[float, float]:
    """The mean and variance of entry i of the new state, once its covariances are known."""
    cell = step.after[i]
    variable = cell - step.base
    if variable < 0:
        return step.values[cell], old[step.places[cell], step.places[cell]]
    row = rows[variable]
    mean, explained, at_most = network.intercepts[row], 0.0, 0.0
    for position in range(network.continuous_counts[1, variable]):
        parent = cell_at(step.base, network.continuous_parents[1, variable, position], len(rows))
        j, weight, is_old = step.places[parent], network.weights[row, position], parent < step.base
        mean += weight * step.values[parent]
        if j > NOT_IN_STATE:
            explained += weight * (new_by_old[i, j] if is_old else new[i, j])
            at_most += weight * weight * (old[j, j] if is_old else new[j, j])
    if not network.deviations[row] and explained <= DETERMINED * at_most:  # as in the filter
        return mean, 0.0
    return mean, squared(network.deviations[row]) + max(explained, 0.0)


@inner_kernel
def _transpose(matrix: Floats, transposed: Floats) -> None:
    for first in range(0, len(matrix), TILE):
        for j in range(len(transposed)):
            for i in range(first, min(first + TILE, len(matrix))):
                transposed[j, unsigned(i)] = matrix[unsigned(i), j]
