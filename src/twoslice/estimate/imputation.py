"""Filling empty cells, by stochastic structural EM: learn, redraw the cells, and repeat.

Pairwise correlations would be quicker, but their matrix is indefinite and the graph falls apart.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, progress_bar
from twoslice.data.transitions import Transitions
from twoslice.estimate.regressions import Lines, fit
from twoslice.estimate.slices import INITIAL, TRANSITION, Task
from twoslice.graph.pdag import Pdag
from twoslice.stats.draws import generator
from twoslice.structure.search.rounds import search

ROUNDS = 6
SWEEPS = 8  # of Gibbs sampling, in each round
LEAST_FIRST_ROWS = 50  # with fewer, first rows are redrawn as if their cells were independent


class Regressions(NamedTuple):
    """As in `Lines`."""

    starts: Ints
    sources: Ints
    weights: Floats
    intercepts: Floats
    variances: Floats


def fill_at_random(steps: Transitions, seed: int) -> Bools:
    """Start each empty cell at another value of its column, or 0. Returns which were empty."""
    empty, rng = np.zeros(steps.values.shape, dtype=bool), generator(seed, "fill")
    empty[steps.present] = np.isnan(steps.values[steps.present])
    for column, holes in zip(steps.values.T, empty.T, strict=True):
        known = column[~np.isnan(column)]
        column[holes] = rng.choice(known, holes.sum()) if len(known) else 0
    return empty


def redraw(task: Task, steps: Transitions, empty: Bools) -> None:
    """Change the empty cells of the task's readings, in place."""
    readings, rng = task.readings, generator(task.learner.seed, "redraw")
    # A row with no label follows one more class, which is all rows together.
    pooled = readings._replace(classes=np.zeros_like(readings.classes), class_count=1)
    regimes = np.where(readings.classes < 0, readings.class_count, readings.classes)
    follows = np.zeros(len(empty) + 1, dtype=bool)
    follows[steps.later] = True
    cells = np.argwhere(empty)

    def lines_for(rows: Ints, slices: int) -> Regressions:
        dag = Pdag(len(task.names))
        if len(rows) < LEAST_FIRST_ROWS and slices == INITIAL:
            rows = steps.present
        else:
            correlations, past = task.measure(rows, slices).correlations, (slices - 1) * dag.size
            dag = search(
                correlations, past, task.rules(slices), task.learner.seed, task.threads
            ).dag()
        everyone = fit(pooled, dag, rows, threads=task.threads)
        labelled = steps.labelled(rows)
        alone = readings.class_count == 1 or not len(labelled)
        own: Lines = (
            everyone if alone else fit(readings, dag, labelled, task.changes(), task.threads)
        )

        def stacked(mine: Floats, theirs: Floats) -> Floats:
            return np.vstack([np.resize(mine, (readings.class_count, mine.shape[1])), theirs])

        return Regressions(
            own.starts,
            own.sources,
            stacked(own.weights, everyone.weights),
            stacked(own.intercepts, everyone.intercepts),
            stacked(own.variances, everyone.variances),
        )

    with progress_bar("Filling empty cells", ROUNDS, "round") as bar:
        for _ in range(ROUNDS):
            lines = lines_for(steps.first, INITIAL), lines_for(steps.later, TRANSITION)
            children = tuple(_children(starts, sources) for starts, sources, *_ in lines)
            for _ in range(SWEEPS):
                noise = rng.standard_normal(len(cells))
                _sweep(readings.values, cells, noise, follows, regimes, lines, children)
            bar.update()


def _children(starts: Ints, sources: Ints) -> tuple[Ints, Ints, Ints]:
    """The edges that leave each column of two slices, and their targets."""
    size = len(starts) - 1
    edges = np.argsort(sources, kind="stable")
    targets = np.repeat(np.arange(size), np.diff(starts))
    return np.searchsorted(sources[edges], np.arange(-size, size + 1)), edges, targets[edges]


@kernel
def _sweep(
    values: Floats,
    cells: Ints,
    noise: Floats,
    follows: Bools,
    regimes: Ints,
    lines: tuple[Regressions, ...],
    children: tuple[tuple[Ints, Ints, Ints], ...],
) -> None:
    """Draw each cell given all others: its own regression and its children's pull on it."""
    flat, size = values.ravel(), values.shape[1]

    def miss(row: int, variable: int) -> tuple[float, float]:
        starts, sources, weights, intercepts, variances = lines[int(follows[row])]
        expected = intercepts[regimes[row], variable]
        for edge in range(starts[variable], starts[variable + 1]):
            expected += weights[regimes[row], edge] * flat[row * size + sources[edge]]
        return flat[row * size + variable] - expected, 1 / variances[regimes[row], variable]

    for index in range(len(cells)):
        row, variable = cells[index, 0], cells[index, 1]
        error, precision = miss(row, variable)
        pull = -error * precision
        for lag in range(1 + follows[row + 1]):
            part, column = int(follows[row + lag]), variable + (1 - lag) * size
            starts, edges, targets = children[part]
            for entry in range(starts[column], starts[column + 1]):
                weight = lines[part].weights[regimes[row + lag], edges[entry]]
                error, certainty = miss(row + lag, targets[entry])
                pull += weight * error * certainty
                precision += weight * weight * certainty
        flat[row * size + variable] += pull / precision + noise[index] / math.sqrt(precision)
