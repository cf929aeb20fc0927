"""Choosing parents in a table with categorical columns: what `stepwise` does for numbers.

A categorical variable's family is fitted by `counts`, and a numeric one's by regressions
`by_state`. `scoring` makes a score of either, and `selection` minimises it, through a `memo`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, parallel_map
from twoslice.structure.correlations import (
    Correlations,
    correlate,
)
from twoslice.structure.independence import DETERMINED
from twoslice.structure.mixed.columns import NO_COLUMN, Columns, make_columns
from twoslice.structure.mixed.scoring import Fitter, fit_with_each, make_fitter, weigh_columns
from twoslice.structure.pdag import NodeLists, Pdag
from twoslice.structure.rules import Forbidden, Rules
from twoslice.structure.scores import (
    MOST_MIXED_PARENTS,
    Scorer,
    WeighedEdges,
    listed_edges,
    score_for,
)
from twoslice.structure.stepwise import (
    mark_allowed,
)


class FamilyFit(NamedTuple):
    deviance: float
    parameters: float
    score: float


class ColumnWeights(NamedTuple):
    """What each column tells of a node, given its other parents. All 0 if it cannot be a parent."""

    explained: Floats  # the deviance that it explains beyond chance
    surprise: Floats  # about its squared z-score
    score_gained: Floats


def mixed_scorer(cells: Floats, state_counts: Ints, rows: int) -> "MixedScorer":
    """`cells` has shape (rows, columns), and counts as so many `rows`.

    A numeric column has 0 states. The cells of any other are positions among its states.
    """
    score = score_for(rows, len(state_counts), MOST_MIXED_PARENTS, DETERMINED)
    return MixedScorer(len(state_counts), score, make_columns(cells, state_counts))


@dataclass(frozen=True, eq=False)
class MixedScorer(Scorer):
    columns: Columns

    def numbers(self, columns: Ints) -> Floats:
        """The cells of these numeric columns, a row for each, with mean 0 and variance 1."""
        return self.columns.numbers[self.columns.places[columns]]

    def fit_family(self, node: int, parents: Collection[int]) -> FamilyFit:
        fits, given = np.empty((1, 3)), np.array([*parents], np.int32)
        fit_with_each(self._fitter(len(given)), node, given, np.full(1, NO_COLUMN, np.int32), fits)
        return FamilyFit(*fits[0])

    def weigh_columns(
        self, node: int, parents: Collection[int], others: Collection[int] = ()
    ) -> ColumnWeights:
        """Each of the parents, and then each of the others."""
        given, tried = np.array(parents, np.int64), np.array(others, np.int64)
        return ColumnWeights(*weigh_columns(self._fitter(len(given) + 1), node, given, tried).T)

    def correlations(self, threads: int) -> Correlations:
        """With labels taken for numbers, which is good enough to break the search's ties."""
        columns, is_numeric = self.columns, self.columns.states[:-1] == 0
        cells = np.empty((columns.labels.shape[1], self.size))
        cells[:, is_numeric], cells[:, ~is_numeric] = columns.numbers.T, columns.labels[:-1].T
        return Correlations(correlate(cells, threads).matrix, self.score.rows)

    def weigh_edges(
        self, dag: Pdag, past: int, rules: Rules, kept: Floats, count: int, threads: int
    ) -> WeighedEdges:
        parents = dag.adjacency()
        children, forbidden = parents.tocsc(), rules.forbidden(self.size)
        lists = (parents.indptr, parents.indices), (children.indptr, children.indices)
        best, found = np.zeros((self.size, count), np.int64), np.full((self.size, count), -1.0)
        kept = kept.copy()

        def weigh(node: int) -> None:
            edges = slice(*parents.indptr[node : node + 2])
            given = parents.indices[edges]
            others = np.setdiff1d(np.flatnonzero(_allowed(forbidden, lists[1], node)), given)
            surprises = self.weigh_columns(node, given, others).surprise
            strengths = np.sqrt(-np.expm1(-surprises / self.score.rows))
            kept[edges], strengths = strengths[: len(given)], strengths[len(given) :]
            order = np.argsort(-strengths, kind="stable")[:count]
            best[node, : len(order)], found[node, : len(order)] = others[order], strengths[order]

        parallel_map(weigh, range(past, self.size), threads)
        return listed_edges(dag, best, found, kept)

    def _fitter(self, most_parents: int) -> Fitter:
        """A new workspace for each call, so that threads can share the scorer."""
        return make_fitter(self.columns, self.score, most_parents)


@kernel
def _allowed(forbidden: Forbidden, children: NodeLists, node: int) -> Bools:
    allowed = np.empty(len(forbidden[0]), np.bool_)
    mark_allowed(forbidden, children, node, allowed, np.empty(len(allowed), np.int64))
    return allowed
