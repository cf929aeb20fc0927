"""A wide table's stand-in for whole rows of its correlation matrix.

A node's *pool* is the node, its parents, and the few other columns that correlate most with its
residual. One product of matrices finds those for many nodes. A parent that has no marginal
correlation with the node thus shows once the others are known.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, one_blas_thread, parallel_map, spans
from twoslice.compute.memory import threads_within_memory
from twoslice.structure.correlations import (
    WideCorrelations,
    products_among,
)
from twoslice.structure.pdag import NodeLists, Pdag
from twoslice.structure.rules import Forbidden, Rules
from twoslice.structure.scores import (
    Scorer,
    WeighedEdges,
    listed_edges,
)
from twoslice.structure.stepwise import (
    empty_stepwise,
    insert_ranked,
    mark_allowed,
    rank_columns,
    regress_on,
)

# A residual's correlation understates what a column adds if the parents explain much of it. So
# the pool reaches far down, to columns that correlate by mere chance.
KEPT = 32
UNUSED = -1
NODES, COLUMNS = 384, 2048  # of one product


@dataclass(frozen=True, eq=False)
class WideScorer(Scorer):
    table: WideCorrelations

    def correlations(self, threads: int) -> WideCorrelations:
        return self.table

    def weigh_edges(
        self, dag: Pdag, past: int, rules: Rules, kept: Floats, count: int, threads: int
    ) -> WeighedEdges:
        parents = dag.adjacency()
        children, forbidden = parents.tocsc(), rules.forbidden(self.size)
        lists = (parents.indptr, parents.indices), (children.indptr, children.indices)
        best, found = np.zeros((self.size, count), np.int64), np.full((self.size, count), -1.0)
        known = self.table.standardised, self.score.floor, parents.indptr
        rank = partial(_best_in_pools, *known, best, found)
        visit_pools(self.table, forbidden, *lists, np.arange(past, self.size), rank, threads)
        return listed_edges(dag, best, found, kept)


@one_blas_thread()
def visit_pools(
    correlations: WideCorrelations,
    forbidden: Forbidden,
    parents: NodeLists,
    children: NodeLists,
    nodes: Ints,
    visit: Callable[[NodeLists], None],
    threads: int,
) -> None:
    """Call `visit` on the nodes' pools, some at a time. No pool has a descendant of its node."""
    standardised = correlations.standardised

    def screen(span: slice) -> None:
        own = nodes[span]
        residuals = _residuals(standardised, correlations.floor, parents, own)
        allowed = _allowed(forbidden, parents, children, own)
        best = np.full((len(own), KEPT), UNUSED)
        sizes: Floats = np.zeros(best.shape, np.float32)
        for block in spans(0, len(standardised), COLUMNS):
            _keep_largest(residuals @ standardised[block].T, block.start, allowed, best, sizes)
        visit(_pools(parents, own, best))

    threads = threads_within_memory(threads, 2 * NODES * len(standardised))
    parallel_map(screen, spans(0, len(nodes), NODES), threads, "Screening")


@kernel
def _residuals(standardised: Floats, floor: float, parents: NodeLists, nodes: Ints) -> Floats:
    starts, sources = parents
    residuals: Floats = np.empty((len(nodes), standardised.shape[1]), np.float32)
    for index, node in enumerate(nodes):
        count, residual = starts[node + 1] - starts[node], residuals[index]
        family, work = np.full(count + 1, node, np.int32), empty_stepwise(count, count + 1)
        for place in range(count):
            family[place] = sources[starts[node] + place]
        block = products_among(standardised, family)
        regress_on(block, count, count + 1, np.arange(count), floor, work)
        for row in range(len(residual)):
            residual[row] = standardised[node, row]
        for place in range(count):
            slope, parent = work.slopes[place], standardised[family[place]]
            for row in range(len(residual)):
                residual[row] -= slope * parent[row]
    return residuals


@kernel
def _allowed(forbidden: Forbidden, parents: NodeLists, children: NodeLists, nodes: Ints) -> Bools:
    """Shape (nodes, columns): those that could be a further parent."""
    (starts, sources), size = parents, len(forbidden[0])
    allowed, stack = np.empty((len(nodes), size), np.bool_), np.empty(size, np.int64)
    for index, node in enumerate(nodes):
        mark_allowed(forbidden, children, node, allowed[index], stack)
        for parent in sources[starts[node] : starts[node + 1]]:
            allowed[index, parent] = False
    return allowed


@kernel
def _keep_largest(products: Floats, first: int, allowed: Bools, best: Ints, sizes: Floats) -> None:
    """Merge a block of columns, from `first` on, into each node's `best`, which stay sorted."""
    for node in range(len(products)):
        own, least = products[node], sizes[node, -1]
        for column in range(len(own)):
            size = abs(own[column])
            if size > least and allowed[node, first + column]:
                insert_ranked(best[node], sizes[node], first + column, size)
                least = sizes[node, -1]


def _pools(parents: NodeLists, nodes: Ints, best: Ints) -> NodeLists:
    starts, sources = parents
    pools = [
        np.concatenate([[node], sources[starts[node] : starts[node + 1]], own[own != UNUSED]])
        for node, own in zip(nodes, best, strict=True)
    ]
    return np.cumsum([0, *map(len, pools)]), np.concatenate(pools, dtype=np.int32)


@kernel
def _best_in_pools(
    standardised: Floats,
    floor: float,
    starts: Ints,
    best: Ints,
    strengths: Floats,
    pools: NodeLists,
) -> None:
    """As `_best_rejected`. `starts` are those of the lists of parents."""
    for index in range(len(pools[0]) - 1):
        pool = pools[1][pools[0][index] : pools[0][index + 1]]
        node, places = pool[0], np.arange(len(pool))
        count = starts[node + 1] - starts[node]
        work, block = empty_stepwise(count, len(pool)), products_among(standardised, pool)
        regress_on(block, places[0], len(pool), places[1 : count + 1], floor, work)
        rank_columns(work, places[0], floor, places > count, best[node], strengths[node])
        for place in range(best.shape[1]):
            best[node, place] = pool[best[node, place]]
