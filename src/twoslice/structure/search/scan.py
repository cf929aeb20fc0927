"""Looking beyond the shortlists: each node's best parents among all but its descendants."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, parallel_map
from twoslice.structure.correlations import products_among
from twoslice.structure.families import Families
from twoslice.structure.mixed.selection import Selection, select_mixed
from twoslice.structure.pdag import NodeLists
from twoslice.structure.scores import TIE, Score
from twoslice.structure.search.problem import Problem
from twoslice.structure.stepwise import empty_stepwise, mark_allowed, select
from twoslice.structure.wide import visit_pools


def propose(
    problem: Problem, graph: Families, threads: int, scanned: csr_array | None = None
) -> Families:
    """For each node, parents that are no worse than its own. Together they may form cycles.

    From a graph without edges, these are the Markov blankets. A scan of a wide table is costly, so
    it passes over the nodes whose edges are as in `scanned`, the arcs at the last scan.
    """
    proposed, arcs = graph.copy(), graph.adjacency()
    children = (by_source := arcs.tocsc()).indptr, by_source.indices
    if problem.is_wide:
        nodes = np.arange(problem.past, problem.size)
        if scanned is not None:
            nodes = np.intersect1d(nodes, (arcs != scanned).nonzero())
        parents = graph.lists()
        visit = partial(
            _propose_in_pools, problem.standardised, problem.score, problem.required, proposed
        )
        visit_pools(problem.wide(), problem.forbidden, parents, children, nodes, visit, threads)
        return proposed

    def run(nodes: slice) -> None:
        mixed = problem.selection(problem.size)
        _propose(problem, mixed, children, proposed, nodes.start, nodes.stop)

    parallel_map(run, problem.pieces(), threads)
    return proposed


@kernel
def _propose(
    problem: Problem,
    mixed: Selection | None,
    children: NodeLists,
    proposed: Families,
    first: int,
    end: int,
) -> None:
    matrix, size = problem.matrix, len(problem.required)
    work = empty_stepwise(proposed.parents.shape[1], size)
    allowed, stack = np.empty(size, np.bool_), np.empty(size, np.int64)
    listed = np.empty(size, np.int32)
    for column in range(size):
        listed[column] = column
    for node in range(first, end):
        mark_allowed(problem.forbidden, children, node, allowed, stack)
        chosen, count, fixed = proposed.parents[node], proposed.counts[node], problem.required[node]
        if mixed is None:
            found = select(matrix, node, allowed, chosen, count, fixed, problem.score, work)
        else:
            found = select_mixed(node, listed, allowed, allowed, chosen, count, fixed, mixed)
        proposed.counts[node], proposed.scores[node] = found


@kernel
def _propose_in_pools(
    standardised: Floats, score: Score, required: Ints, proposed: Families, pools: NodeLists
) -> None:
    chosen = np.empty(proposed.parents.shape[1], np.int32)
    for index in range(len(pools[0]) - 1):
        pool = pools[1][pools[0][index] : pools[0][index + 1]]
        node, places = pool[0], np.arange(len(pool))
        for place in range(proposed.counts[node]):
            chosen[place] = place + 1
        block, work = products_among(standardised, pool), empty_stepwise(len(pool), len(pool))
        proposed.counts[node], proposed.scores[node] = select(
            block, places[0], places > 0, chosen, proposed.counts[node], required[node], score, work
        )
        for place in range(proposed.counts[node]):
            proposed.parents[node, place] = pool[chosen[place]]


def accept(graph: Families, proposed: Families) -> Bools:
    """Give nodes their proposed parents, the greatest gain first, unless that closes a cycle.

    Returns the nodes for which a change was proposed.
    """
    gains = graph.scores - proposed.scores
    gaining = np.flatnonzero(gains > TIE)
    _accept(graph, proposed, gaining[np.argsort(-gains[gaining], kind="stable")])
    return gains > TIE


@kernel
def _accept(graph: Families, proposed: Families, nodes: Ints) -> None:
    seen_for, stack = np.full(len(graph.counts), -1), np.empty(len(graph.counts), np.int64)
    for node in nodes:
        depth = _push_parents(proposed, node, node, seen_for, stack, 0)
        while depth and seen_for[node] != node:
            depth = _push_parents(graph, stack[depth - 1], node, seen_for, stack, depth - 1)
        if seen_for[node] != node:
            graph.counts[node], graph.scores[node] = proposed.counts[node], proposed.scores[node]
            for index in range(proposed.counts[node]):
                graph.parents[node, index] = proposed.parents[node, index]


@inner_kernel
def _push_parents(
    graph: Families, child: int, node: int, seen_for: Ints, stack: Ints, depth: int
) -> int:
    for parent in graph.parents[child, : graph.counts[child]]:
        if seen_for[parent] != node:
            seen_for[parent], stack[depth] = node, parent
            depth += 1
    return depth
