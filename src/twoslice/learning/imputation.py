"""Filling empty cells, by stochastic structural EM: draw them roughly, learn, redraw, and repeat.

Pairwise correlations would be quicker, but their matrix is indefinite and the graph falls apart.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints, progress_bar
from twoslice.compute.draws import generator
from twoslice.learning.design import Design
from twoslice.learning.gibbs import draw_cells, find_holes
from twoslice.learning.graphs import learn_graph
from twoslice.learning.learner import Learner
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.search import search

DRAFT_ROWS = (500, 1500)  # of the first rounds
SHARE_PER_SEARCH = 0.125  # of the cells; the more are empty, the slower EM is
FEW = 0.01  # of the cells; so few hide no edge, and one draft fills them
REFITS = 3  # of the weights in a round, each with a sweep; they cost far less than a search
LEAST_FIRST_ROWS = 50  # with fewer, first rows are redrawn as if their cells were independent
OFTEN_EMPTY = 0.4  # of a number's cells
MEMORIES = 1 - np.geomspace(1, 1e-5, 120)  # the autocorrelations that are tried
LEAST_GAIN = 5.0  # in log-likelihood, over no memory


class ImputationRound(NamedTuple):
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
            wanted, alike = holes & (labels == label), ~holes & (labels == label)
            known = column[steps[alike if alike.any() else ~holes]]
            column[steps[wanted]] = rng.choice(known, wanted.sum()) if len(known) else 0
    for variable in np.flatnonzero(~design.is_numeric & empty.any(axis=0)).tolist():
        values[steps, variable] = _in_spells(design, variable, values[steps, variable], rng)
    is_sparse = design.is_numeric & (empty[steps].mean(axis=0) > OFTEN_EMPTY)
    for variable in np.flatnonzero(is_sparse).tolist():
        known = np.where(empty[steps, variable], np.nan, values[steps, variable])
        if (filled := _bridged(known, design.sequences[steps], labels, rng)) is not None:
            values[steps, variable] = filled
    return replace(design, values=values)


def redraw(design: Design, learner: Learner, empty: Bools) -> None:
    """Change these cells of the design's values, in place."""
    if not (share := empty[design.present][:, ~design.is_class].mean()):
        return
    rng, rounds = generator(learner.seed, "redraw"), _rounds(design, learner, share)
    holes = find_holes(design, empty)
    # A drawn class counts as a label here, or sparse labels would leave few rows to learn from.
    later = replace(design, empty=np.isnan(design.values))
    first = design.first_steps().labelled()
    has_first_graph = len(first.rows) >= LEAST_FIRST_ROWS
    first = first if has_first_graph else later.without_past()
    with progress_bar("Filling empty cells", len(rounds), "round") as bar:
        for this in rounds:
            first_dag = _search(first, this, rng) if has_first_graph else Pdag(first.size)
            later_dag = _search(later, this, rng)
            for _ in range(REFITS):
                network = learner.fit(later, later_dag).network(learner.fit(first, first_dag))
                draw_cells(network, design.values, holes, rng, learner.threads)
            bar.update()


def _rounds(design: Design, learner: Learner, share: float) -> list[ImputationRound]:
    """Drafts on more and more rows, and then whole searches. `share` of the cells are empty.

    Badly filled cells act as noise in the parents, which makes the best graph dense and slow to
    find. A few rows show the strong edges, and those remove most of that noise.
    """
    learner = learner._replace(method="search")
    draft = learner.drafting(design.past_lags)
    if learner.auto and share <= FEW:
        return [ImputationRound(draft, DRAFT_ROWS[-1])]
    # Cells drawn without an edge hide it. So one round gives each edge the evidence that it has in
    # the rows where both ends are known, and the next drops those that came in by chance.
    lenient = ImputationRound(draft, boost=1 / (1 - share) ** 2)
    whole = [ImputationRound(learner)] * math.ceil(share / SHARE_PER_SEARCH)
    return [*(ImputationRound(draft, rows) for rows in DRAFT_ROWS), lenient, *whole]


def _search(design: Design, this: ImputationRound, rng: np.random.Generator) -> Pdag:
    learner, sample = this.learner, design.take(rng.permutation(len(design.rows)) < this.rows)
    sample = replace(sample, efficiency=sample.efficiency * this.boost)
    if design.categories:
        return learn_graph(sample, learner)[1].dag
    scorer = numeric_scorer(sample.correlations(learner.threads))
    rules = learner.knowledge.rules(design)
    return search(scorer, design.past, rules, learner.seed, learner.threads, learner.draft)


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


def _bridged(
    known: Floats, sequences: Ints, labels: Ints, rng: np.random.Generator
) -> Floats | None:
    """A draw of the NaN cells from a first-order autoregression about each class's mean.

    Independent draws would hide that memory, and with few known neighbours EM is very slow to find
    it. The result is None if the known cells show no memory.
    """
    seen = np.flatnonzero(~np.isnan(known))
    if len(seen) < 2:
        return None
    means = pd.Series(known).groupby(labels).transform("mean").fillna(known[seen].mean()).to_numpy()
    scale = (known - means)[seen].std()
    if not 0 < scale < np.inf:
        return None
    z_scores = (known - means) / scale
    if not (memory := _memory(z_scores, seen, sequences)):
        return None
    from scipy.signal import lfilter  # slow to import, and rarely needed

    noise = rng.standard_normal(len(known))
    noise[1:] *= np.sqrt(1 - memory**2)
    free = lfilter([1], [1, -memory], noise)

    # The free draw is moved to pass through the known cell on either side.
    steps = np.flatnonzero(np.isnan(known))
    places = seen.searchsorted(steps) + np.array([[-1], [0]])
    ends = seen.take(places, mode="clip")
    is_end = (places >= 0) & (places < len(seen)) & (sequences[ends] == sequences[steps])
    shared = is_end * memory ** abs(ends - steps)
    weights = shared * (1 - shared[::-1] ** 2) / (1 - shared.prod(axis=0) ** 2)
    drawn = free[steps] + (weights * (z_scores - free)[ends]).sum(axis=0)
    filled = known.copy()
    filled[steps] = means[steps] + scale * drawn
    return filled


def _memory(z_scores: Floats, seen: Ints, sequences: Ints) -> float:
    """The likeliest autocorrelation. It is taken for positive, as even spacing hides the sign."""
    pairs = np.diff(sequences[seen]) == 0
    earlier, later = z_scores[seen[:-1][pairs]], z_scores[seen[1:][pairs]]
    distances, groups, counts = np.unique(
        np.diff(seen)[pairs], return_inverse=True, return_counts=True
    )
    before, both, after = (
        np.bincount(groups, products) for products in (earlier**2, earlier * later, later**2)
    )
    shared = MEMORIES[:, None] ** distances
    misses = (after - 2 * shared * both + shared**2 * before) / (1 - shared**2)
    losses = (counts * np.log1p(-(shared**2)) + misses).sum(axis=1) / 2
    return float(MEMORIES[losses.argmin()]) if losses[0] - losses.min() > LEAST_GAIN else 0.0
