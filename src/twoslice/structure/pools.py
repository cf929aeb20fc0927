"""A wide table's stand-in for whole rows of its correlation matrix.

A node's *pool* is the node, its parents, and the few other columns that correlate most with its
residual. One product of matrices finds those for many nodes. A parent that has no marginal
correlation with the node thus shows once the others are known.
"""

from collections.abc import Callable

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, one_blas_thread, parallel_map, spans
from twoslice.compute.memory import threads_within_memory
from twoslice.structure.correlations import Correlations
from twoslice.structure.mixed.columns import NO_COLUMN
from twoslice.structure.pdag import NodeLists
from twoslice.structure.products import products_among
from twoslice.structure.rules import Forbidden
from twoslice.structure.stepwise import empty_stepwise, insert_ranked, mark_allowed, regress_on

# A residual's correlation understates what a column adds if the parents explain much of it. So
# the pool reaches far down, to columns that correlate by mere chance.
KEPT = 32
NODES, COLUMNS = 384, 2048  # of one product


@one_blas_thread()
def visit_pools(
    correlations: Correlations,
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
        best = np.full((len(own), KEPT), NO_COLUMN)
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
        np.concatenate([[node], sources[starts[node] : starts[node + 1]], own[own != NO_COLUMN]])
        for node, own in zip(nodes, best, strict=True)
    ]
    return np.cumsum([0, *map(len, pools)]), np.concatenate(pools, dtype=np.int32)
