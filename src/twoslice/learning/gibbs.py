"""Redrawing empty cells, each given its Markov blanket: its own conditional, and its children's."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, parallel_map, spans
from twoslice.learning.design import Design
from twoslice.model.densities import log_density, residual_of, row_of
from twoslice.model.network import Network, edges_of

CELLS_PER_PIECE = 2**16  # empty or not, so that a piece fits in the cache
# A draw reaches one step further into a long hole, so the cells inside need more of them.
EXTRA_DRAWS = 8


class Holes(NamedTuple):
    """The cells to draw, in pieces of consecutive steps. Only neighbours share a conditional."""

    pieces: list[tuple[Ints, Ints]]  # all cells, and those inside long holes, as (step, variable)
    slices: Ints  # for each step, and some more: 1 if it is a transition, and otherwise 0


class Children(NamedTuple):
    starts: Ints  # variable v has the edges `starts[v]:starts[v + 1]`
    edges: Ints  # (edges, 4): the lag, the slice, the child, and the position among its parents


def find_holes(design: Design, empty: Bools) -> Holes:
    slices, pieces = np.zeros(len(empty) + design.depth, np.int64), []
    slices[design.rows] = 1
    inside = np.zeros_like(empty)
    # A sparse class is nearly all holes, and further draws of it cost more than they bring.
    inside[1:-1] = empty[:-2] & empty[1:-1] & empty[2:] & ~design.is_class
    length = max(CELLS_PER_PIECE // len(design.names), design.depth)
    for span in spans(0, len(design.present), length):
        steps = design.present[span]
        pieces.append((_cells(empty, steps), _cells(inside, steps)))
    return Holes(pieces, slices)


def draw_cells(
    network: Network, values: Floats, holes: Holes, rng: np.random.Generator, threads: int
) -> None:
    """One sweep, in place."""
    children = find_children(network)
    generators = rng.spawn(count := len(holes.pieces))

    def draw(piece: int) -> None:
        every, inside = holes.pieces[piece]
        cells = np.vstack([every, *[inside] * EXTRA_DRAWS])
        noise = generators[piece].standard_normal(len(cells))
        sweep(network, children, holes.slices, values, cells, noise)

    for first in (0, 1):  # so that no thread reads what another writes
        parallel_map(draw, range(first, count, 2), threads)


def find_children(network: Network) -> Children:
    slices, children, parents, lags, positions = edges_of(network)
    order = np.argsort(parents, kind="stable")
    starts = parents[order].searchsorted(np.arange(len(network.states) + 1))
    return Children(starts, np.column_stack([lags, slices, children, positions])[order])


def _cells(chosen: Bools, steps: Ints) -> Ints:
    """Variable by variable, so that the processor can foresee the length of each loop."""
    variables, places = chosen[steps].T.nonzero()
    return np.column_stack([steps[places], variables])


@kernel
def sweep(
    network: Network, children: Children, slices: Ints, values: Floats, cells: Ints, noise: Floats
) -> None:
    """`noise` has a standard normal draw for each cell."""
    flat, size = values.reshape(-1), values.shape[1]
    log_weights = np.empty(network.probabilities.shape[1])
    for index in range(len(cells)):
        step, variable = cells[index, 0], cells[index, 1]
        edges = children.edges[children.starts[variable] : children.starts[variable + 1]]
        cell, states = step * size + variable, network.states[variable]
        if not states:
            pull, precision = _gaussian_blanket(network, edges, slices, flat, step, variable)
            flat[cell] += pull / precision + noise[index] / math.sqrt(precision)
            continue
        for state in range(states):
            flat[cell] = state
            log_weights[state] = _log_blanket(network, edges, slices, flat, step, variable)
        flat[cell] = _draw_state(log_weights[:states], math.erfc(noise[index] / math.sqrt(2)) / 2)


@inner_kernel
def _gaussian_blanket(
    network: Network, edges: Ints, slices: Ints, flat: Floats, step: int, variable: int
) -> tuple[float, float]:
    """The slope of the log density at a number's present value, and minus its curvature."""
    size = len(network.states)
    row = row_of(network, slices[step], step * size, variable, flat)
    precision = 1 / (network.deviations[row] * network.deviations[row])
    pull = -precision * residual_of(network, slices[step], step * size, variable, row, flat)
    for edge in range(len(edges)):
        later, slice_index, child = step + edges[edge, 0], edges[edge, 1], edges[edge, 2]
        if slices[later] == slice_index:
            row = row_of(network, slice_index, later * size, child, flat)
            error = residual_of(network, slice_index, later * size, child, row, flat)
            weight = network.weights[row, edges[edge, 3]]
            scaled = weight / (network.deviations[row] * network.deviations[row])
            pull += scaled * error
            precision += scaled * weight
    return pull, precision


@inner_kernel
def _log_blanket(
    network: Network, edges: Ints, slices: Ints, flat: Floats, step: int, variable: int
) -> float:
    """The log probability of the cell, and of its children."""
    total = _log_probability(network, flat, step, variable, slices[step])
    for edge in range(len(edges)):
        later, slice_index, child = step + edges[edge, 0], edges[edge, 1], edges[edge, 2]
        if slices[later] == slice_index:
            total += _log_probability(network, flat, later, child, slice_index)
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
