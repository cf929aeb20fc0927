"""Scoring the families of a table with categorical columns, from its cells.

A categorical variable's family is fitted by `counts`, and a numeric one's by regressions
`by_state`. `scoring` makes a score of either, and `selection` minimises it.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.structure.correlations import Correlations, correlate
from twoslice.structure.families import Families, Piece
from twoslice.structure.independence import DETERMINED
from twoslice.structure.mixed.by_state import empty_summing
from twoslice.structure.mixed.columns import MOST_GROUPS, NO_COLUMN, Columns, make_columns
from twoslice.structure.mixed.counts import empty_counting
from twoslice.structure.mixed.scoring import Fitter, fit_with_each, score_sets, weigh_columns
from twoslice.structure.mixed.selection import (
    Memo,
    Selection,
    empty_memo,
    empty_selection,
    select_mixed,
)
from twoslice.structure.scores import MOST_MIXED_PARENTS, Ranking, Scorer, score_for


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
        fit_with_each(self.fitter(parents), node, given, np.full(1, NO_COLUMN, np.int32), fits)
        return FamilyFit(*fits[0])

    def weigh_columns(
        self, node: int, parents: Collection[int], others: Collection[int] = ()
    ) -> ColumnWeights:
        """Each of the parents, and then each of the others."""
        given, tried = np.array(parents, np.int64), np.array(others, np.int64)
        return ColumnWeights(*weigh_columns(self.fitter(parents), node, given, tried).T)

    def correlations(self, threads: int) -> Correlations:
        """With labels taken for numbers, which is good enough to break the search's ties."""
        columns, is_numeric = self.columns, self.columns.states[:-1] == 0
        cells = np.empty((columns.labels.shape[1], self.size))
        cells[:, is_numeric], cells[:, ~is_numeric] = columns.numbers.T, columns.labels[:-1].T
        return Correlations(correlate(cells, threads).matrix, self.score.rows)

    def score_sets(self, members: Bools, wanted: Bools, required: Bools) -> Floats:
        fitter, scores = self.fitter(), np.full(wanted.shape, np.inf)
        for node in np.flatnonzero(wanted.any(axis=0)).tolist():
            sets = np.flatnonzero(wanted[:, node])
            fixed = required[node] @ 2 ** np.arange(self.size)
            scores[sets, node] = score_sets(fitter, node, sets, fixed)
        return scores

    @property
    def rows_read(self) -> int:
        return self.score.rows

    def selection(self, candidates: int) -> Selection:
        return empty_selection(self.fitter(), self._memo, candidates)

    def _reselect(self, graph: Families, required: Ints, piece: Piece) -> None:
        work, listed = self.selection(self.size), np.arange(self.size, dtype=np.int32)
        for node, allowed in zip(piece.nodes.tolist(), piece.allowed, strict=True):
            start = graph.parents[node], graph.counts[node], required[node]
            found = select_mixed(node, listed, allowed, allowed, *start, work)
            graph.counts[node], graph.scores[node] = found

    def _rank(self, ranking: Ranking, piece: Piece) -> None:
        """It weighs the kept edges too, so that all are on one scale."""
        for node, further in zip(piece.nodes.tolist(), piece.further(), strict=True):
            given, others = piece.parents(node), np.flatnonzero(further)
            surprises = self.weigh_columns(node, given, others).surprise
            strengths = np.sqrt(-np.expm1(-surprises / self.score.rows))
            kept, rejected = np.split(strengths, [len(given)])
            ranking.kept[slice(*piece.arcs.indptr[node : node + 2])] = kept
            order = np.argsort(-rejected, kind="stable")[: ranking.best.shape[1]]
            ranking.best[node, : len(order)] = others[order]
            ranking.strengths[node, : len(order)] = rejected[order]

    @cached_property
    def _memo(self) -> Memo:
        """Each search works on a copy of the scorer, so this goes when the search ends."""
        return empty_memo(self.size)

    def fitter(self, parents: Collection[int] | None = None) -> Fitter:
        """A new workspace for each call, so that threads can share the scorer.

        It holds these parents and one more, or else any family that the search may choose.
        """
        columns, most_parents, groups = self.columns, self.score.most_parents, MOST_GROUPS
        if parents is not None:  # they may pass the search's limits, as a class can join them later
            most_parents = len(parents) + 1
            groups = max(groups, math.prod(columns.states[parent] or 1 for parent in parents))
        summing = empty_summing(columns, most_parents, groups)
        return Fitter(columns, self.score, empty_counting(columns, groups), summing)
