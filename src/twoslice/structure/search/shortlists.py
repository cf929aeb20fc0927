"""The few columns among which each node chooses its parents while the order changes."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Floats, Ints, kernel, parallel_map
from twoslice.graph.pdag import NodeLists
from twoslice.structure.search.families import Families
from twoslice.structure.search.problem import Problem, may_precede

WIDTH = 64  # so that a set of a node's candidates is the bits of one integer
# A candidate ranks by how it is related to the node, and then by the size of their correlation.
PROPOSED, NEIGHBOUR, PARENT_OF_NEIGHBOUR, TWO_AWAY = 8.0, 6.0, 4.0, 2.0
SURE_PARENTS = 24  # current parents that are sure of a place; more would crowd out better ones


class Shortlists(NamedTuple):
    columns: Ints  # (nodes, WIDTH): the node itself, its parents, then other candidates
    counts: Ints
    current: Ints  # (nodes,): the bits of its parents
    blocks: Floats  # (nodes, WIDTH, WIDTH): the correlations among these


class Contacts(NamedTuple):
    """A node's contacts are on its shortlist, or have it on theirs. A bit is 0 where not listed.

    A move in the order matters only when it passes a contact. Lagged columns never move.
    """

    starts: Ints  # node i has the contacts `starts[i]:starts[i + 1]`
    others: Ints
    own_bits: Ints  # the other node, in the node's shortlist
    their_bits: Ints  # the node, in the other's


def empty_shortlists(size: int) -> Shortlists:
    return Shortlists(
        np.zeros((size, WIDTH), np.int32),
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.empty((size, WIDTH, WIDTH)),
    )


def fill_shortlists(
    lists: Shortlists, problem: Problem, graph: Families, proposed: csr_array, threads: int
) -> Contacts:
    arcs = graph.adjacency()
    skeleton = arcs + arcs.T
    near = (skeleton.indptr, skeleton.indices), (proposed.indptr, proposed.indices)
    parallel_map(
        lambda nodes: _fill(lists, problem, graph, *near, nodes.start, nodes.stop),
        problem.pieces(),
        threads,
    )
    return _contacts(lists, problem.past)


@kernel
def _fill(
    lists: Shortlists,
    problem: Problem,
    graph: Families,
    skeleton: NodeLists,
    proposed: NodeLists,
    first: int,
    end: int,
) -> None:
    matrix, size = problem.matrix, len(problem.matrix)
    seen_by, found, ranks = np.full(size, -1), np.empty(size, np.int32), np.empty(size)
    everyone = np.arange(size)

    def offer(node: int, columns: Ints, rank: float, count: int) -> int:
        for column in columns:
            if seen_by[column] != node and may_precede(problem, column, node):
                seen_by[column], found[count] = node, column
                ranks[count] = -rank - abs(matrix[node, column])
                count += 1
        return count

    def row(sparse: NodeLists, node: int) -> Ints:
        return sparse[1][sparse[0][node] : sparse[0][node + 1]]

    for node in range(first, end):
        own = lists.columns[node]
        current = min(graph.counts[node], max(SURE_PARENTS, problem.required[node]))
        for index in range(1 + current):
            own[index] = graph.parents[node, index - 1] if index else node
            seen_by[own[index]] = node
        count = offer(node, row(proposed, node), PROPOSED, 0)
        count = offer(node, row(skeleton, node), NEIGHBOUR, count)
        for neighbour in row(skeleton, node):
            theirs = graph.parents[neighbour, : graph.counts[neighbour]]
            count = offer(node, theirs, PARENT_OF_NEIGHBOUR, count)
        for neighbour in row(skeleton, node):
            if neighbour >= problem.past:
                count = offer(node, row(skeleton, neighbour), TWO_AWAY, count)
        if size <= WIDTH:
            count = offer(node, everyone, 0.0, count)
        room = min(count, WIDTH - 1 - current)
        for index, best in enumerate(np.argsort(ranks[:count], kind="mergesort")[:room]):
            own[1 + current + index] = found[best]
        lists.counts[node] = width = 1 + current + room
        lists.current[node] = 0
        for i in range(width):
            for parent in graph.parents[node, : graph.counts[node]]:
                lists.current[node] |= (own[i] == parent) << i
            for j in range(i + 1):
                lists.blocks[node, i, j] = lists.blocks[node, j, i] = matrix[own[i], own[j]]


@kernel
def _contacts(lists: Shortlists, past: int) -> Contacts:
    size = len(lists.counts)
    # First by the listed node: who lists it, and where.
    ends = np.zeros(size + 1, np.int64)
    for node in range(past, size):
        for column in lists.columns[node, 1 : lists.counts[node]]:
            ends[column + 1] += 1
    for column in range(size):
        ends[column + 1] += ends[column]
    filled = ends.copy()
    listers, bits = np.empty(ends[-1], np.int64), np.empty(ends[-1], np.int64)
    for node in range(past, size):
        for index in range(1, lists.counts[node]):
            column = lists.columns[node, index]
            listers[filled[column]], bits[filled[column]] = node, np.int64(1) << index
            filled[column] += 1

    most = 2 * ends[-1]
    starts, others = np.zeros(size + 1, np.int64), np.empty(most, np.int64)
    own_bits, their_bits = np.zeros(most, np.int64), np.zeros(most, np.int64)
    entry_of, count = np.full(size, -1), 0
    for node in range(past, size):
        for entry in range(ends[node], ends[node + 1]):
            others[count], their_bits[count] = listers[entry], bits[entry]
            entry_of[listers[entry]] = count
            count += 1
        for index in range(1, lists.counts[node]):
            column = lists.columns[node, index]
            if column >= past:
                if entry_of[column] < starts[node]:
                    others[count], entry_of[column] = column, count
                    count += 1
                own_bits[entry_of[column]] = np.int64(1) << index
        starts[node + 1] = count
    return Contacts(starts, others[:count], own_bits[:count], their_bits[:count])
