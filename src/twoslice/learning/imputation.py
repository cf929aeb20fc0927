"""Filling empty cells, by stochastic structural EM: learn, redraw the cells, and repeat.

Pairwise correlations would be quicker, but their matrix is indefinite and the graph falls apart.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, progress_bar
from twoslice.compute.draws import generator
from twoslice.learning.bridges import bridged
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.mixed_imputation import draw_cells
from twoslice.learning.numeric_imputation import draw_numbers, find_holes
from twoslice.learning.regressions import Regressions
from twoslice.learning.statistics import gather
from twoslice.structure.pdag import Pdag
from twoslice.structure.search import search

OFTEN_EMPTY = 0.4  # of a number's cells
DRAFT_ROWS = (500, 1500)  # of the first rounds
SHARE_PER_SEARCH = 0.125  # of the cells; the more are empty, the slower EM is
REFITS = 3  # of the weights in a round, each with a sweep; they cost far less than a search
SWEEPS = 8  # in a round of a mixed table
LEAST_FIRST_ROWS = 50  # with fewer, first rows are redrawn as if their cells were independent


class Round(NamedTuple):
    """How one round searches for the graphs."""

    learner: Learner
    rows: float = math.inf  # at most; the weights are fitted to all
    boost: float = 1  # of what a row is worth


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
    is_sparse = design.is_numeric & (empty[steps].mean(axis=0) > OFTEN_EMPTY)
    for variable in np.flatnonzero(is_sparse).tolist():
        known = np.where(empty[steps, variable], np.nan, values[steps, variable])
        if (filled := bridged(known, design.sequences[steps], labels, rng)) is not None:
            values[steps, variable] = filled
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
    if not empty.any():
        return
    rng, rounds = generator(learner.seed, "redraw"), _rounds(design, learner, empty)
    holes = None if design.categories else find_holes(design, empty)
    with progress_bar("Filling empty cells", len(rounds), "round") as bar:
        for own in rounds:
            first, later = (_graph(each, own, rng) for each in (design.first_steps(), design))
            if holes is None:
                draw_cells(design, gather(*later).maximise(gather(*first)), empty, SWEEPS, rng)
            else:
                for _ in range(REFITS):
                    fits = _fit(*first, learner), _fit(*later, learner)
                    draw_numbers(design.values, fits, holes, rng, learner.threads)
            bar.update()


def _rounds(design: Design, learner: Learner, empty: Bools) -> list[Round]:
    """Drafts on more and more rows, and then whole searches.

    Badly filled cells act as noise in the parents, which makes the best graph dense and slow to
    find. A few rows show the strong edges, and those remove most of that noise.
    """
    share, draft = empty[design.present].mean(), learner.drafting(design.past_lags)
    # Cells drawn without an edge hide it. So one round gives each edge the evidence that it has in
    # the rows where both ends are known, and the next drops those that came in by chance.
    lenient = Round(draft, boost=1 / (1 - share) ** 2)
    whole = [Round(learner)] * math.ceil(share / SHARE_PER_SEARCH)
    return [*(Round(draft, rows) for rows in DRAFT_ROWS), lenient, *whole]


def _graph(design: Design, own: Round, rng: np.random.Generator) -> tuple[Design, Pdag]:
    """Of one slice, with the rows to fit it to."""
    fitted = Design.labelled if design.categories else replace
    if not design.past and len(fitted(design).rows) < LEAST_FIRST_ROWS:
        return fitted(design.at_lags(0)), Pdag(design.size)
    design, learner = fitted(design), own.learner
    sample = design.take(rng.permutation(len(design.rows)) < own.rows)
    sample = replace(sample, efficiency=sample.efficiency * own.boost)
    scorer, rules = sample.scorer(learner.threads), learner.knowledge.rules(design)
    options = learner.seed, learner.threads, learner.draft
    return design, search(scorer, design.past, rules, *options)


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
