"""Redrawing the empty cells of a table with categorical columns, by Gibbs sampling."""

import math

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel
from twoslice.learning.design import Design
from twoslice.model.conditionals import log_density, residual_of, row_of
from twoslice.model.model import Model
from twoslice.model.network import Network, compile_model

Children = tuple[Ints, Ints]  # where each variable's start, and each as lag × variables + child


def draw_cells(
    design: Design, model: Model, empty: Bools, sweeps: int, rng: np.random.Generator
) -> None:
    """Change these cells of the design's values, in place."""
    network, order = compile_model(model), [design.names.index(name) for name in model.variables]
    values, cells = design.values.take(order, axis=1), np.argwhere(empty[design.present][:, order])
    cells[:, 0] = design.present[cells[:, 0]]
    follows = np.zeros(len(values) + network.depth, dtype=bool)
    follows[design.rows] = True
    children = _children(model, network.depth)
    is_label = network.states[cells[:, 1]] > 0
    for _ in range(sweeps):
        noise = np.where(is_label, rng.random(len(cells)), rng.standard_normal(len(cells)))
        _sweep(network, values, cells, noise, follows, children)
    design.values[:, order] = values


def _children(model: Model, depth: int) -> tuple[Children, ...]:
    """For each slice."""
    number, found = {name: index for index, name in enumerate(model.variables)}, []
    for conditionals in model._slices:
        edges = [
            (number[parent.name], parent.lag * len(number) + number[name])
            for name, conditional in conditionals.items()
            for parent in conditional.parents
        ]
        ends, shape = np.reshape(edges, (-1, 2)).T, (len(number), (depth + 1) * len(number))
        matrix = csr_array((np.ones(len(edges)), tuple(ends.astype(int))), shape)
        found.append((matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)))
    return tuple(found)


@kernel
def _sweep(
    network: Network,
    values: Floats,
    cells: Ints,
    noise: Floats,
    follows: Bools,
    children: tuple[Children, ...],
) -> None:
    """Draw each cell given its Markov blanket. `follows[step]` picks the slice.

    `noise` is uniform for a label, and normal for a number.
    """
    flat, size = values.ravel(), values.shape[1]
    weights = np.empty(max(network.probabilities.shape[1], 3))
    for index in range(len(cells)):
        step, variable = cells[index, 0], cells[index, 1]
        cell, states = step * size + variable, network.states[variable]
        # A number's log density is a parabola, so three points give its peak and its width.
        centre, unit = 1.0, 1.0
        if not states:
            row = row_of(network, int(follows[step]), step * size, variable, flat)
            centre, unit = flat[cell], network.deviations[row]
        for point in range(states if states else 3):
            flat[cell] = centre + unit * (point - 1)
            weights[point] = _log_blanket(network, flat, step, variable, follows, children)
        if states:
            flat[cell] = _draw_state(weights[:states], noise[index])
        else:
            precision = max(2 * weights[1] - weights[0] - weights[2], 1.0)
            peak = (weights[2] - weights[0]) / (2 * precision)
            flat[cell] = centre + unit * (peak + noise[index] / math.sqrt(precision))


@inner_kernel
def _log_blanket(
    network: Network,
    flat: Floats,
    step: int,
    variable: int,
    follows: Bools,
    children: tuple[Children, ...],
) -> float:
    """The log probability of the cell, and of its children."""
    size = len(network.states)
    total = _log_probability(network, flat, step, variable, int(follows[step]))
    for slice_index, (starts, places) in enumerate(children):
        for place in places[starts[variable] : starts[variable + 1]]:
            later = step + place // size
            if follows[later] == slice_index:
                total += _log_probability(network, flat, later, place % size, slice_index)
    return total


@inner_kernel
def _log_probability(
    network: Network, flat: Floats, step: int, variable: int, slice_index: int
) -> float:
    base = step * len(network.states)
    row = row_of(network, slice_index, base, variable, flat)
    if network.states[variable]:
        return network.log_probabilities[row, int(flat[base + variable])]
    error = residual_of(network, slice_index, base, variable, row, flat)
    return log_density(network.log_peaks[row], network.deviations[row], error)


@inner_kernel
def _draw_state(log_weights: Floats, level: float) -> int:
    """It overwrites the weights."""
    greatest, total, state = -math.inf, 0.0, 0
    for weight in log_weights:
        greatest = max(greatest, weight)
    for index in range(len(log_weights)):
        total += math.exp(log_weights[index] - greatest)
        log_weights[index] = total
    while log_weights[state] < level * total:
        state += 1
    return state
