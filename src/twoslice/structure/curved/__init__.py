"""Scoring families whose parents may act through curves, and through products in pairs.

As in a wide table, a node chooses within a pool: its parents, and the columns whose terms correlate
most with its residual. The order is annealed without products, which each scan then adds.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, one_blas_thread, parallel_map, spans
from twoslice.structure.correlations import AnyCorrelations, Correlations
from twoslice.structure.curved.selection import (
    MOST_PRODUCTS,
    RIDGE,
    empty_sweeps,
    select_in_block,
)
from twoslice.structure.curved.terms import (
    TERMS,
    Shape,
    Treatment,
    orthonormal_bends,
    product_gains,
    standardised,
)
from twoslice.structure.families import Families, Piece
from twoslice.structure.scores import MOST_MIXED_PARENTS, Ranking, Scorer, score_for

SCREENED, PARTNERS = 6, 24  # further columns in a pool, and for products
PROMISING = 0.7  # of its penalty: a product's rough gain, for it to be tried
NODES, CELLS = 128, 200_000  # that are screened together, and given their terms together
MOST_IN_MATRIX, KEPT_PRODUCTS = 2000, 256  # terms


class Regression(NamedTuple):
    parents: list[int]
    shapes: list[Shape]
    score: float
    residuals: Floats


@one_blas_thread()
def curved_scorer(
    size: int,
    cells: Callable[[Ints], tuple[Floats, Floats]],
    treat: Treatment,
    rows: int,
    threads: int,
) -> "CurvedScorer":
    """`cells` gives columns as lines and as readings, which count as so many `rows`."""
    length = cells(np.arange(1))[0].size
    terms: Floats = np.empty((size, TERMS, length), np.float32)
    readings: Floats = np.empty((size, length), np.float32)

    def fill(span: slice) -> None:
        lines, raw = map(standardised, cells(np.arange(span.start, span.stop)))
        terms[span, 0], terms[span, 1:] = lines, orthonormal_bends(raw, treat, lines)
        readings[span] = raw

    parallel_map(fill, spans(0, size, 1 + CELLS // length), threads)

    @lru_cache(KEPT_PRODUCTS)
    def product(pair: Shape) -> Floats:
        return standardised(treat(readings[[*pair]].prod(axis=0, keepdims=True, dtype=float)))[0]

    @lru_cache(KEPT_PRODUCTS * MOST_MIXED_PARENTS)
    def across(pair: Shape, column: int) -> Floats:
        return terms[column].astype(float) @ product(pair)

    lines, matrix = terms[:, 0].astype(float), None
    if size * TERMS <= MOST_IN_MATRIX:
        matrix = (flat := terms.reshape(-1, length).astype(float)) @ flat.T
    score = score_for(rows, size, MOST_MIXED_PARENTS, 10 * RIDGE)
    # Fewer than 1 in 500 lines gain so much by chance.
    score = score._replace(terms=TERMS, curve_penalty=3 * (TERMS - 1) + math.log(rows))
    return CurvedScorer(size, score, terms, readings, product, across, lines @ lines.T, matrix)


@dataclass(frozen=True, eq=False)
class CurvedScorer(Scorer):
    terms: Floats  # (columns, TERMS, rows), orthonormal within a column
    readings: Floats  # (columns, rows), standardised
    product: Callable[[Shape], Floats]  # of two readings, as a term
    across: Callable[[Shape, int], Floats]  # its correlations with a column's terms
    among_lines: Floats
    among_terms: Floats | None  # if they are few
    proposes_from_all, shortlisted = False, 10

    def correlations(self, threads: int) -> Correlations:
        return Correlations(self.among_lines, self.score.rows)

    def fill_blocks(self, _: AnyCorrelations, columns: Ints, counts: Ints, blocks: Floats) -> None:
        for listed, count in zip(columns, counts, strict=True):
            block = self._block(listed[:count]).ravel()
            blocks[: len(block)], blocks = block, blocks[len(block) :]

    def regress(
        self,
        node: int,
        parents: Sequence[int],
        fixed: int,
        others: Sequence[int] = (),
        partners: Sequence[int] = (),
    ) -> Regression:
        """It keeps the first `fixed` parents, may add `others`, and `partners` in a product."""
        pool, products = [node, *parents, *others], list[Shape]()
        factors = np.array([*dict.fromkeys([*pool[1:], *partners])], np.int64)
        chosen, count = np.arange(1, len(factors) + 1, dtype=np.int32), len(parents)
        work, readings = empty_sweeps(len(factors) + 1), self.readings[factors]
        block, is_new = self._block(pool), np.ones((len(factors),) * 2, bool)
        while True:
            whole = self._with_products(block, pool, products) if products else block
            pairs = np.array([sorted(map(pool.index, pair)) for pair in products], np.int64)
            count, score = select_in_block(
                whole, pairs.reshape(-1, 2), chosen, count, fixed, self.score, work
            )
            in_use, slopes = work.in_use[: len(whole)], work.matrix[: len(whole)].astype(np.float32)
            places, terms = np.divmod(used := np.flatnonzero(in_use[: len(block)]), TERMS)
            residuals = (
                self.terms[node, 0] - slopes[used] @ self.terms[np.take(pool, places), terms]
            )
            for at, pair in enumerate(products, len(block)):
                residuals -= slopes[at] * self.product(pair) if in_use[at] else 0
            if len(products) == MOST_PRODUCTS:
                break
            gains = product_gains(readings, residuals) * is_new * (self.score.rows / len(residuals))
            if gains.max(initial=0) < PROMISING * self.score.penalty:
                break
            is_new[best := divmod(int(gains.argmax()), len(factors))] = False
            products.append(tuple(sorted(factors[[*best]].tolist())))
            if further := [column for column in products[-1] if column not in pool]:
                block = self._block(pool := pool + further)
        shapes: list[Shape] = [(each,) for at, each in enumerate(pool) if in_use[at * TERMS + 1]]
        shapes += [pair for at, pair in enumerate(products, TERMS * len(pool)) if in_use[at]]
        return Regression([pool[at] for at in chosen[:count]], shapes, score, residuals)

    def _with_products(self, block: Floats, pool: list[int], products: list[Shape]) -> Floats:
        whole, end = np.empty((len(block) + len(products),) * 2), len(block)
        whole[:end, :end] = block
        for at, pair in enumerate(products, end):
            among = [self.product(pair) @ self.product(other) for other in products]
            whole[at] = whole[:, at] = np.concatenate(
                [*(self.across(pair, c) for c in pool), among]
            )
        return whole

    def _block(self, columns: Sequence[int] | Ints) -> Floats:
        if self.among_terms is None:
            cells = self.terms[columns].reshape(TERMS * len(columns), -1).astype(float)
            return cells @ cells.T
        terms = (np.array(columns)[:, None] * TERMS + np.arange(TERMS)).ravel()
        return self.among_terms.take(terms[:, None] * len(self.among_terms) + terms)

    def _screen(self, piece: Piece) -> tuple[Floats, Floats]:
        """Roughly, each column's share in explaining each node's residual; and the residuals."""
        families = [piece.parents(node).tolist() for node in piece.nodes]
        fits = map(self.regress, piece.nodes, families, map(len, families))
        residuals = standardised(np.array([fit.residuals for fit in fits]))
        squares = np.square(self.terms.reshape(-1, residuals.shape[1]) @ residuals.T)
        squares = squares.reshape(self.size, TERMS, -1)
        lines, bends = squares[:, 0].T, squares[:, 1:].sum(axis=1).T
        for row, parents in zip(lines, families, strict=True):  # by what the parents leave of each
            across = self.among_lines[parents]
            slopes = np.linalg.inv(across[:, parents] + RIDGE * np.eye(len(parents))) @ across
            row /= np.maximum(1 - (slopes * across).sum(axis=0), 1e-5)
        shares = lines + (bends - self.score.curve_penalty / self.score.rows).clip(0)
        return np.where(piece.further(), shares.clip(max=1), -1), residuals

    def _reselect(self, graph: Families, required: Ints, piece: Piece) -> None:
        shares, residuals = self._screen(piece)
        # A factor of a product may show only in the size of the residual.
        sways = abs(standardised(abs(residuals)) @ abs(self.readings).T)
        for node, *ranks in zip(piece.nodes, shares, np.where(shares < 0, -1, sways), strict=True):
            others, partners = map(_best, ranks, (SCREENED, PARTNERS))
            parents = graph.parents[node, : graph.counts[node]].tolist()
            found, _, score, _ = self.regress(node, parents, required[node], others, partners)
            graph.parents[node, : len(found)] = found
            graph.counts[node], graph.scores[node] = len(found), score

    def _rank(self, ranking: Ranking, piece: Piece) -> None:
        for node, shares, residuals in zip(piece.nodes, *self._screen(piece), strict=True):
            if ranking.best.shape[1] == self.size:  # a column may tell only in a product
                gains = product_gains(self.readings, residuals)
                gains = (gains + gains.T)[:, piece.parents(node)].max(axis=1, initial=0)
                shares += (shares >= 0) * (gains - self.score.penalty / 2).clip(0) / len(residuals)
            best = _best(shares, ranking.best.shape[1])
            ranking.best[node, : len(best)] = best
            ranking.strengths[node, : len(best)] = np.sqrt(shares[best])

    @one_blas_thread()
    def _share_out(self, work: Callable[[slice], None], count: int, threads: int) -> None:
        parallel_map(work, spans(0, count, NODES), threads)


def _best(ranks: Floats, count: int) -> list[int]:
    """The highest first, and none that is negative."""
    best = np.argpartition(-ranks, min(count, len(ranks)) - 1)[:count]
    return [column for column in best[np.argsort(-ranks[best])].tolist() if ranks[column] >= 0]
