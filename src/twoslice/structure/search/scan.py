"""Looking beyond the shortlists: each node's best parents among all but its descendants."""

import numpy as np

from twoslice.compute import Bools, Ints, inner_kernel, kernel, parallel_map
from twoslice.graph.pdag import NodeLists
from twoslice.structure.mixed.selection import Selection, select_mixed
from twoslice.structure.scores import TIE
from twoslice.structure.search.families import Families
from twoslice.structure.search.problem import Problem
from twoslice.structure.stepwise import empty_stepwise, mark_allowed, select


def propose(problem: Problem, graph: Families, threads: int) -> Families:
    """For each node, parents that are no worse than its own. Together they may form cycles.

    From a graph without edges, these are the Markov blankets.
    """
    proposed, children = graph.copy(), graph.adjacency().tocsc()

    def run(nodes: slice) -> None:
        lists, mixed = (children.indptr, children.indices), problem.selection(len(problem.matrix))
        _propose(problem, mixed, lists, proposed, nodes.start, nodes.stop)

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
    size = len(problem.matrix)
    work = empty_stepwise(proposed.parents.shape[1], size)
    allowed, stack = np.empty(size, np.bool_), np.empty(size, np.int64)
    listed = np.empty(size, np.int32)
    for column in range(size):
        listed[column] = column
    for node in range(first, end):
        mark_allowed(problem.forbidden, children, node, allowed, stack)
        chosen, count, fixed = proposed.parents[node], proposed.counts[node], problem.required[node]
        if mixed is None:
            found = select(problem.matrix, node, allowed, chosen, count, fixed, problem.score, work)
        else:
            found = select_mixed(node, listed, allowed, allowed, chosen, count, fixed, mixed)
        proposed.counts[node], proposed.scores[node] = found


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
