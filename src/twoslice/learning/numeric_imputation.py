"""Redrawing the empty cells of a numeric table, by Gibbs sampling."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, parallel_map, spans
from twoslice.learning.design import Design
from twoslice.learning.regressions import Regressions
from twoslice.model.gaussian import residual

CELLS_PER_PIECE = 2**16  # empty or not, so that a piece fits in the cache
# A draw reaches one step further into a long hole, so the cells inside need more of them.
EXTRA_DRAWS = 8


class Holes(NamedTuple):
    """The cells to draw, in pieces of consecutive steps. Only neighbours share a regression."""

    pieces: list[tuple[Ints, Ints]]  # all cells, and those inside long holes, as (step, variable)
    follows: Bools  # for each step, and some more: whether it is a row of the transitions
    labels: Ints  # for each step: its class, or one past the last if it has none


def find_holes(design: Design, empty: Bools) -> Holes:
    longest_lag, pieces = int(design.lags.max()), []
    follows = np.zeros(len(empty) + longest_lag, dtype=bool)
    follows[design.rows] = True
    inside = np.zeros_like(empty)
    inside[1:-1] = empty[:-2] & empty[1:-1] & empty[2:]
    length = max(CELLS_PER_PIECE // len(design.names), longest_lag)
    for span in spans(0, len(design.present), length):
        steps = design.present[span]
        pieces.append((_cells(empty, steps), _cells(inside, steps)))
    labels = np.where(design.classes < 0, len(design.states), design.classes)
    return Holes(pieces, follows, labels)


def _cells(chosen: Bools, steps: Ints) -> Ints:
    """Variable by variable, so that the processor can foresee the length of each loop."""
    variables, places = chosen[steps].T.nonzero()
    return np.column_stack([steps[places], variables])


class Equations(NamedTuple):
    """Both slices' regressions. The transition's *nodes* and edges follow the initial slice's."""

    starts: Ints  # (nodes + 1,): of each one's edges
    offsets: Ints  # (edges,)
    weights: Floats  # (classes, edges)
    intercepts: Floats  # (classes, nodes)
    precisions: Floats
    # A variable's edges to its children lie at `child_starts[variable]:child_starts[variable + 1]`.
    child_starts: Ints
    children: Ints  # (edges, 4): the edge, its lag, and its target's slice and variable


def draw_numbers(
    values: Floats,
    fits: tuple[Regressions, ...],
    holes: Holes,
    rng: np.random.Generator,
    threads: int,
) -> None:
    """One sweep, in place. `fits` is (initial, transition)."""
    equations, count = _equations(fits), len(holes.pieces)
    generators = rng.spawn(count)

    def draw(piece: int) -> None:
        every, inside = holes.pieces[piece]
        cells = np.vstack([every, *[inside] * EXTRA_DRAWS])
        noise = generators[piece].standard_normal(len(cells))
        _sweep(values, cells, noise, holes.follows, holes.labels, equations)

    for first in (0, 1):  # so that no thread reads what another writes
        parallel_map(draw, range(first, count, 2), threads)


def _equations(fits: tuple[Regressions, ...]) -> Equations:
    size, offsets = len(fits[0].scores), np.hstack([fit.offsets for fit in fits])
    counts = np.hstack([np.diff(fit.starts) for fit in fits])
    (shifts, sources), targets = np.divmod(offsets, size), np.arange(2 * size).repeat(counts)
    edges = np.argsort(sources, kind="stable")
    return Equations(
        np.append(0, counts.cumsum()),
        offsets,
        np.hstack([fit.weights for fit in fits]),
        np.hstack([fit.intercepts for fit in fits]),
        1 / np.hstack([fit.variances for fit in fits]),
        np.searchsorted(sources[edges], np.arange(size + 1)),
        np.column_stack([edges, -shifts[edges], *np.divmod(targets[edges], size)]),
    )


@kernel
def _sweep(
    values: Floats, cells: Ints, noise: Floats, follows: Bools, labels: Ints, equations: Equations
) -> None:
    """Draw each cell given its Markov blanket: its own regression, and those of its children."""
    flat, size = values.ravel(), values.shape[1]
    starts, children = equations.child_starts, equations.children
    for index in range(len(cells)):
        step, variable = cells[index, 0], cells[index, 1]
        error, precision = _error(equations, flat, step, variable, int(follows[step]), labels[step])
        pull = -error * precision
        for child in range(starts[variable], starts[variable + 1]):
            later, slice_index = step + children[child, 1], children[child, 2]
            if follows[later] == slice_index:
                label, target = labels[later], children[child, 3]
                error, certainty = _error(equations, flat, later, target, slice_index, label)
                weight = equations.weights[label, children[child, 0]]
                pull += weight * error * certainty
                precision += weight * weight * certainty
        flat[step * size + variable] += pull / precision + noise[index] / math.sqrt(precision)


@inner_kernel
def _error(
    equations: Equations, flat: Floats, step: int, variable: int, slice_index: int, label: int
) -> tuple[float, float]:
    """A cell's residual, and the precision of that."""
    size = len(equations.child_starts) - 1
    node = slice_index * size + variable
    first, end = equations.starts[node], equations.starts[node + 1]
    weights, offsets = equations.weights[label, first:end], equations.offsets[first:end]
    error = residual(
        flat, step * size, variable, equations.intercepts[label, node], weights, offsets
    )
    return error, equations.precisions[label, node]
