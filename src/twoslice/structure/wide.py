"""Scoring the families of a *wide* table, whose correlations would not fit in a matrix.

A node chooses within its *pool*: the node, its parents, and the few other columns that correlate
most with its residual. One product of matrices finds those for many nodes. A parent that has no
marginal correlation with the node thus shows once the others are known.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, one_blas_thread, parallel_map, spans
from twoslice.compute.memory import threads_within_memory
from twoslice.structure.correlations import WideCorrelations, products_among
from twoslice.structure.families import Families, Piece
from twoslice.structure.pdag import NodeLists, node_lists
from twoslice.structure.scores import Ranking, Score, Scorer
from twoslice.structure.stepwise import (
    Stepwise,
    empty_stepwise,
    insert_ranked,
    rank_columns,
    regress_on,
    select,
)

# A residual's correlation understates what a column adds if the parents explain much of it. So
# the pool reaches far down, to columns that correlate by mere chance.
KEPT = 32
UNUSED = -1
NODES, COLUMNS = 384, 2048  # of one product


@dataclass(frozen=True, eq=False)
class WideScorer(Scorer):
    table: WideCorrelations
    proposes_from_all = False

    def correlations(self, threads: int) -> WideCorrelations:
        return self.table

    def pools(self, piece: Piece, work: Stepwise) -> list[Ints]:
        standardised, nodes, further = self.table.standardised, piece.nodes, piece.further()
        residuals = standardised[nodes]
        _regress_out(standardised, self.score.floor, node_lists(piece.arcs), nodes, work, residuals)
        best = np.full((len(nodes), KEPT), UNUSED)
        sizes: Floats = np.zeros(best.shape, np.float32)
        for block in spans(0, self.size, COLUMNS):
            _keep_largest(residuals @ standardised[block].T, block.start, further, best, sizes)
        return [
            np.concatenate([[node], piece.parents(node), others[others != UNUSED]], dtype=np.int32)
            for node, others in zip(nodes, best, strict=True)
        ]

    def _reselect(self, graph: Families, required: Ints, piece: Piece) -> None:
        pools, work = self._lay_out(piece)
        _select_in_pools(self.table.standardised, self.score, pools, work, required, graph)

    def _rank(self, ranking: Ranking, piece: Piece) -> None:
        counts = np.diff(piece.arcs.indptr).astype(np.int64)
        _rank_in_pools(self.table.standardised, self.score, *self._lay_out(piece), counts, ranking)

    def _lay_out(self, piece: Piece) -> tuple[NodeLists, Stepwise]:
        """The pools end to end, and a workspace that is large enough for each."""
        longest = 1 + piece.most_parents() + KEPT
        pools = self.pools(piece, work := empty_stepwise(longest, longest))
        return (np.cumsum([0, *map(len, pools)]), np.concatenate(pools)), work

    @one_blas_thread()
    def _share_out(self, work: Callable[[slice], None], count: int, threads: int) -> None:
        threads = threads_within_memory(threads, 3 * NODES * self.size)
        parallel_map(work, spans(0, count, NODES), threads, "Screening")


@kernel
def _regress_out(
    standardised: Floats,
    floor: float,
    parents: NodeLists,
    nodes: Ints,
    work: Stepwise,
    cells: Floats,
) -> None:
    """Subtract from each node's row of `cells` what its parents predict."""
    starts, sources = parents
    for index, node in enumerate(nodes):
        count, residual = starts[node + 1] - starts[node], cells[index]
        family = np.full(count + 1, node, np.int32)
        for place in range(count):
            family[place] = sources[starts[node] + place]
        block = products_among(standardised, family)
        regress_on(block, count, count + 1, np.arange(count), floor, work)
        for place in range(count):
            slope, parent = work.slopes[place], standardised[family[place]]
            for row in range(len(residual)):
                residual[row] -= slope * parent[row]


@kernel
def _keep_largest(products: Floats, first: int, allowed: Bools, best: Ints, sizes: Floats) -> None:
    """Merge a block of columns, from `first` on, into each node's `best`, which stay sorted."""
    for node in range(len(products)):
        row, least = products[node], sizes[node, -1]
        for column in range(len(row)):
            size = abs(row[column])
            if size > least and allowed[node, first + column]:
                insert_ranked(best[node], sizes[node], first + column, size)
                least = sizes[node, -1]


@kernel
def _select_in_pools(
    standardised: Floats,
    score: Score,
    pools: NodeLists,
    work: Stepwise,
    required: Ints,
    graph: Families,
) -> None:
    for index in range(len(pools[0]) - 1):
        pool = pools[1][pools[0][index] : pools[0][index + 1]]
        node, places, block = pool[0], np.arange(len(pool)), products_among(standardised, pool)
        chosen = graph.parents[node]  # for now, as places in the pool
        for place in range(graph.counts[node]):
            chosen[place] = place + 1
        graph.counts[node], graph.scores[node] = select(
            block, places[0], places > 0, chosen, graph.counts[node], required[node], score, work
        )
        for place in range(graph.counts[node]):
            chosen[place] = pool[chosen[place]]


@kernel
def _rank_in_pools(
    standardised: Floats,
    score: Score,
    pools: NodeLists,
    work: Stepwise,
    parent_counts: Ints,
    ranking: Ranking,
) -> None:
    for index in range(len(pools[0]) - 1):
        pool = pools[1][pools[0][index] : pools[0][index + 1]]
        node, places, block = pool[0], np.arange(len(pool)), products_among(standardised, pool)
        given, further = places[1 : parent_counts[node] + 1], places > parent_counts[node]
        best, strengths = ranking.best[node], ranking.strengths[node]
        rank_columns(block, places[0], given, further, score.floor, work, best, strengths)
        for place in range(len(best)):
            best[place] = pool[best[place]]
