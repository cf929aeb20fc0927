"""Scoring the families of a table with categorical columns, from its cells.

A categorical variable's family is fitted by `counts`, and a numeric one's by regressions
`by_state`, from `moments`. `scoring` makes a score of either, and `selection` minimises it.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.structure.correlations import AnyCorrelations, Correlations, correlate
from twoslice.structure.families import Families, Piece
from twoslice.structure.independence import DETERMINED
from twoslice.structure.mixed.by_state import empty_summing, fit_errors
from twoslice.structure.mixed.columns import MOST_GROUPS, NO_COLUMN, Columns, make_columns
from twoslice.structure.mixed.counts import empty_counting
from twoslice.structure.mixed.scoring import SCORE, Fitter, compare_fits, fit_families
from twoslice.structure.mixed.selection import (
    Memo,
    Selection,
    empty_memo,
    empty_selection,
    select_mixed,
)
from twoslice.structure.scores import MOST_MIXED_PARENTS, Ranking, Scorer, score_for

TIE_ROWS = 1024  # about the most that `correlations` reads
NOTHING = np.array([NO_COLUMN], np.int32)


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
    is_rough: bool = False  # whether a number looks at all columns only once

    def rough(self) -> Self:
        rough = replace(self, is_rough=True)
        vars(rough)["_memo"] = self._memo
        return rough

    def numbers(self, columns: Ints) -> Floats:
        """The cells of these numeric columns, a row for each, with mean 0 and variance 1."""
        return self.columns.numbers[self.columns.places[columns]] / self.columns.variance**0.5

    def among(self, columns: Ints) -> "MixedScorer":
        """For these columns in this order, with the same score."""
        return MixedScorer(len(columns), self.score, self.columns.among(columns))

    def errors(self, node: int, parents: Collection[int]) -> Floats:
        """Two rows: a numeric node's errors and their deviations, at a variance of 1."""
        given, work = np.array([*parents], np.int32), self.fitter(parents).summing
        return fit_errors(self.columns, node, given, self.score, work)

    def fit_family(self, node: int, parents: Collection[int]) -> FamilyFit:
        return FamilyFit(*self.fit_with_each(node, parents, [NO_COLUMN])[0])

    def fit_with_each(self, node: int, parents: Collection[int], others: Collection[int]) -> Floats:
        """The fit with each of the others as one more parent, or NaN if it cannot be one."""
        given, tried = np.array([[*parents]], np.int32), np.array(others, np.int32)
        return fit_families(self.fitter(parents), node, given, len(parents), tried)[0]

    def weigh_columns(
        self, node: int, parents: Collection[int], others: Collection[int] = ()
    ) -> ColumnWeights:
        """Each of the parents, and then each of the others."""
        fits, count = self.fit_with_each(node, parents, [*others, NO_COLUMN]), len(parents)
        rests = np.where(np.eye(count), NO_COLUMN, np.array([*parents])).astype(np.int32)
        less = fit_families(self.fitter(parents), node, rests, count, NOTHING)[:, 0]
        whole, weights = fits[-1:], np.zeros((3, count + len(others)))
        withouts = np.vstack([less, whole.repeat(len(others), axis=0)])
        withs = np.vstack([whole.repeat(count, axis=0), fits[:-1]])
        compare_fits(withouts, withs, self.score.penalty, weights)
        return ColumnWeights(*weights)

    def correlations(self, threads: int) -> Correlations:
        """With labels taken for numbers, which is good enough to break the search's ties."""
        columns, is_numeric = self.columns, self.columns.states[:-1] == 0
        places, some = columns.places[:-1], slice(None, None, 1 + len(columns.n_log_n) // TIE_ROWS)
        cells = np.empty((self.size, len(columns.labels[0, some])))
        cells[is_numeric] = columns.numbers[places[is_numeric], some]
        cells[~is_numeric] = columns.labels[places[~is_numeric], some]
        return Correlations(correlate(cells.T.copy(), threads).matrix, self.score.rows)

    def fill_blocks(
        self, among: AnyCorrelations, columns: Ints, counts: Ints, blocks: Floats
    ) -> None:
        """Its selection reads none."""

    def score_sets(self, members: Bools, wanted: Bools, required: Bools) -> Floats:
        fitter, scores = self.fitter(), np.full(wanted.shape, np.inf)
        for node in np.flatnonzero(wanted.any(axis=0)).tolist():
            sets, order = wanted[:, node], np.argsort(~required[node], kind="stable")
            families = np.where(members[sets][:, order], order, NO_COLUMN).astype(np.int32, "C")
            fits = fit_families(fitter, node, families, int(required[node].sum()), NOTHING)
            scores[sets, node] = np.nan_to_num(fits[:, 0, SCORE], nan=np.inf)
        return scores

    @property
    def rows_read(self) -> int:
        return self.score.rows

    def selection(self, candidates: int) -> Selection:
        return empty_selection(self.fitter(), self._memo, candidates)

    def _reselect(self, graph: Families, required: Ints, piece: Piece) -> None:
        work, listed = self.selection(self.size), np.arange(self.size, dtype=np.int32)
        hasty = work._replace(most_passes=1) if self.is_rough else work
        for node, allowed in zip(piece.nodes.tolist(), piece.allowed, strict=True):
            its_work = work if self.columns.states[node] else hasty  # a label's passes are cheap
            start = graph.parents[node], graph.counts[node], required[node]
            found = select_mixed(node, listed, allowed, allowed, *start, its_work)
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
        columns, most_parents = self.columns, self.score.most_parents
        groups = split = MOST_GROUPS
        if parents is not None:  # they may pass the search's limits, as a class can join them later
            most_parents = len(parents) + 1
            groups = math.prod(int(columns.states[parent]) or 1 for parent in parents)
            split = max(groups, min(groups * columns.marks.shape[1], MOST_GROUPS))
        summing = empty_summing(columns, most_parents, groups, split)
        return Fitter(columns, self.score, empty_counting(columns, split), summing)
