"""Filling empty cells, by stochastic structural EM: learn, redraw the cells, and repeat.

Pairwise correlations would be quicker, but their matrix is indefinite and the graph falls apart.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints, kernel, progress_bar
from twoslice.data.design import Design
from twoslice.estimate.mixed_imputation import draw_cells
from twoslice.estimate.regressions import Regressions, fitted_residual
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag
from twoslice.stats.draws import generator
from twoslice.structure.methods import Learner
from twoslice.structure.search import search

ROUNDS = 6
SWEEPS = 8  # of Gibbs sampling, in each round
LEAST_FIRST_ROWS = 50  # with fewer, first rows are redrawn as if their cells were independent


def fill_at_random(design: Design, empty: Bools, seed: int) -> Design:
    """A copy in which each empty cell has another value of its variable, or 0.

    That is of its own class where possible, as the rounds are slow to undo a long, shifted hole.
    """
    values, steps, rng = design.values.copy(), design.present, generator(seed, "fill")
    labels = design.classes[steps]
    for column, holes in zip(values.T, empty[steps].T, strict=True):
        for label in np.unique(labels[holes]):
            own = labels == label
            known = column[steps[~holes & own if (~holes & own).any() else ~holes]]
            column[steps[holes & own]] = rng.choice(known, np.sum(holes & own)) if len(known) else 0
    for variable in np.flatnonzero(~design.is_numeric & empty.any(axis=0)).tolist():
        values[steps, variable] = _in_spells(design, variable, values[steps, variable], rng)
    return replace(design, values=values)


def _in_spells(design: Design, variable: int, filled: Floats, rng: np.random.Generator) -> Floats:
    """A drawn label repeats its neighbour as often as the known ones do.

    Gibbs sampling changes one cell at a time, and would be slow to join them up.
    """
    known, sequences = design.values[design.present, variable], design.sequences[design.present]
    seen = np.flatnonzero(~np.isnan(known))
    pairs = np.diff(sequences[seen]) == 0
    by_chance = np.sum((np.bincount(known[seen].astype(int)) / len(seen)) ** 2)
    changes = np.count_nonzero(np.diff(known[seen])[pairs]) / max(np.diff(seen)[pairs].sum(), 1)
    repeats = np.isnan(known) & (rng.random(len(known)) * (1 - by_chance) > changes)
    by_sequence = pd.Series(np.where(repeats, np.nan, filled)).groupby(sequences)
    first = pd.Series(filled).groupby(sequences).transform("first")
    return by_sequence.ffill().fillna(by_sequence.bfill()).fillna(first).to_numpy()


def redraw(design: Design, learner: Learner, empty: Bools) -> None:
    """Change these cells of the design's values, in place."""
    rng = generator(learner.seed, "redraw")
    with progress_bar("Filling empty cells", ROUNDS, "round") as bar:
        for _ in range(ROUNDS):
            first, later = (_graph(own, learner) for own in (design.first_steps(), design))
            if design.categories:
                draw_cells(design, gather(*later).maximise(gather(*first)), empty, SWEEPS, rng)
            else:
                _draw_numbers(design, (_fit(*first, learner), _fit(*later, learner)), empty, rng)
            bar.update()


def _draw_numbers(
    design: Design, fits: tuple[Regressions, ...], empty: Bools, rng: np.random.Generator
) -> None:
    cells = np.argwhere(empty[design.present])
    cells[:, 0] = design.present[cells[:, 0]]
    labels = np.where(design.classes < 0, len(design.states), design.classes)
    lags = np.unique(design.lags)
    follows = np.zeros(len(empty) + lags[-1], dtype=bool)
    follows[design.rows] = True
    children = tuple(_children(fit, lags[-1]) for fit in fits)
    for _ in range(SWEEPS):
        noise = rng.standard_normal(len(cells))
        _sweep(design.values, cells, noise, follows, lags, labels, fits, children)


def _graph(design: Design, learner: Learner) -> tuple[Design, Pdag]:
    """Of one slice, with the rows to fit it to."""
    fitted = Design.labelled if design.categories else replace
    if not design.past and len(fitted(design).rows) < LEAST_FIRST_ROWS:
        return fitted(design.at_lags(0)), Pdag(design.size)
    design = fitted(design)  # a new one either way, as a design remembers its `columns`
    correlations, rules = design.correlations(learner.threads), learner.knowledge.rules(design)
    options = learner.seed, learner.threads, learner.draft
    return design, search(correlations, design.past, rules, *options)


def _fit(design: Design, dag: Pdag, learner: Learner) -> Regressions:
    """With one more class, which is fitted to all rows and serves those without a label."""
    known, threads = learner.knowledge, learner.threads
    own = pooled = gather(design.without_class(), dag, threads=threads).regressions
    if design.class_column is not None and len(design.labelled().rows):
        own = gather(design.labelled(), dag, known.class_edges(design), threads).regressions

    def stacked(by_class: Floats, overall: Floats) -> Floats:
        return np.vstack([np.resize(by_class, (len(design.states), overall.shape[1])), overall])

    return own._replace(
        weights=stacked(own.weights, pooled.weights),
        intercepts=stacked(own.intercepts, pooled.intercepts),
        variances=stacked(own.variances, pooled.variances),
    )


def _children(fit: Regressions, longest_lag: int) -> tuple[Ints, Ints, Ints]:
    """Where each offset's edges start, the edges sorted by offset, and every edge's target."""
    edges = np.argsort(fit.offsets, kind="stable")
    offsets = np.arange(-longest_lag * len(fit.scores), len(fit.scores) + 1)
    return np.searchsorted(fit.offsets[edges], offsets), edges, fit.targets


@kernel
def _sweep(
    values: Floats,
    cells: Ints,
    noise: Floats,
    follows: Bools,
    lags: Ints,
    labels: Ints,
    fits: tuple[Regressions, ...],
    children: tuple[tuple[Ints, Ints, Ints], ...],
) -> None:
    """Draw each cell given its Markov blanket: its own regression, and those of its children.

    `fits` and `children` are (initial, transition), and `follows[step]` picks one of the two.
    """
    flat, size = values.ravel(), values.shape[1]
    for index in range(len(cells)):
        step, variable = cells[index, 0], cells[index, 1]
        fit = fits[int(follows[step])]
        precision = 1 / fit.variances[labels[step], variable]
        pull = -fitted_residual(fit, flat, step, variable, labels[step]) * precision
        for lag in lags:
            later, place = step + lag, (lags[-1] - lag) * size + variable
            if lag and not follows[later]:
                continue
            fit, label = fits[int(follows[later])], labels[later]
            starts, edges, targets = children[int(follows[later])]
            for edge in edges[starts[place] : starts[place + 1]]:
                weight, certainty = (
                    fit.weights[label, edge],
                    1 / fit.variances[label, targets[edge]],
                )
                pull += weight * fitted_residual(fit, flat, later, targets[edge], label) * certainty
                precision += weight * weight * certainty
        flat[step * size + variable] += pull / precision + noise[index] / math.sqrt(precision)
