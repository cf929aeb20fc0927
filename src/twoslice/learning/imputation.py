"""Filling empty cells, by stochastic structural EM: learn, redraw the cells, and repeat.

Pairwise correlations would be quicker, but their matrix is indefinite and the graph falls apart.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, progress_bar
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
REFITS = 3  # of the weights in a round, each with a sweep; they cost far less than a search
LEAST_FIRST_ROWS = 50  # with fewer, first rows are redrawn as if their cells were independent


class ImputationRound(NamedTuple):
    """How one round searches for the graphs."""

    learner: Learner
    rows: float = math.inf  # at most; the weights are fitted to all
    boost: float = 1  # of what a row is worth


def redraw(design: Design, learner: Learner, empty: Bools) -> None:
    """Change these cells of the design's values, in place."""
    if not (share := empty[design.present][:, ~design.is_class].mean()):
        return
    rng, rounds = generator(learner.seed, "redraw"), _rounds(design, learner, share)
    holes = find_holes(design, empty)
    first, later = design.first_steps().labelled(), design.labelled()
    has_first_graph = len(first.rows) >= LEAST_FIRST_ROWS
    first = first if has_first_graph else design.without_past().labelled()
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
