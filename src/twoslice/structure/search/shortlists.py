"""The few columns among which each node chooses its parents while the order changes."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import (
    Bools,
    Floats,
    Ints,
    kernel,
    one_blas_thread,
    parallel_map,
    spans,
)
from twoslice.structure.correlations import product, products_among
from twoslice.structure.families import Families
from twoslice.structure.pdag import NodeLists
from twoslice.structure.search.problem import Problem
from twoslice.structure.stepwise import NODES_PER_PIECE

WIDTH = 64  # so that a set of a node's candidates is the bits of one integer
# A candidate ranks by how it is related to the node, and then by the size of their correlation.
PROPOSED, NEIGHBOUR, PARENT_OF_NEIGHBOUR, TWO_AWAY = 8.0, 6.0, 4.0, 2.0
SURE_PARENTS = 24  # current parents that are sure of a place; more would crowd out better ones


class Shortlists(NamedTuple):
    """Each array but `blocks` has a row for each node."""

    columns: Ints  # (nodes, WIDTH): the node itself, its parents, then other candidates
    counts: Ints
    required: Ints  # how many of its first candidates are
    current: Ints  # the bits of its parents
    starts: Ints  # of its block
    blocks: Floats  # the correlations among each one's columns, flattened and end to end

    def of(self, nodes: Ints) -> "Shortlists":
        return Shortlists._make([*(own[nodes] for own in self[:-1]), self.blocks])

    def with_contacts(self, nodes: Ints) -> Bools:
        """Marks these nodes, the columns on their shortlists, and the nodes that list them."""
        marked = np.zeros(len(self.counts), dtype=bool)
        marked[nodes] = True
        marked[:] = marked[self.columns].any(axis=1)
        marked[self.columns[nodes]] = True
        return marked


def make_shortlists(
    problem: Problem, graph: Families, proposed: csr_array, threads: int
) -> Shortlists:
    """Without blocks. A list's unused places repeat its node."""
    columns = np.arange(problem.size, dtype=np.int32)[:, None].repeat(WIDTH, axis=1)
    counts, current, starts = np.zeros((3, problem.size), np.int64)
    lists = Shortlists(columns, counts, problem.required, current, starts, np.empty(0))
    arcs = graph.adjacency()
    skeleton = arcs + arcs.T
    near = (skeleton.indptr, skeleton.indices), (proposed.indptr, proposed.indices)
    parallel_map(
        lambda nodes: _fill(lists, problem, graph, *near, nodes.start, nodes.stop),
        problem.pieces(),
        threads,
    )
    return lists


@one_blas_thread()
def with_blocks(lists: Shortlists, problem: Problem, nodes: Ints, threads: int) -> Shortlists:
    """Only these nodes get one."""
    sizes = np.zeros_like(lists.counts)
    sizes[nodes] = lists.counts[nodes] ** 2
    lists = lists._replace(starts=sizes.cumsum() - sizes, blocks=np.empty(sizes.sum()))
    fill = partial(_look_up, problem.matrix, lists)
    if problem.is_wide:
        fill = partial(_multiply, problem.standardised, lists)
    parallel_map(fill, [nodes[span] for span in spans(0, len(nodes), NODES_PER_PIECE)], threads)
    return lists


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
    matrix, standardised = problem.matrix, problem.standardised
    (kinds, forbidden), size = problem.forbidden, len(lists.counts)
    seen_by, found, ranks = np.full(size, -1), np.empty(size, np.int32), np.empty(size)
    everyone = np.arange(min(size, WIDTH))

    def offer(node: int, columns: Ints, rank: float, count: int) -> int:
        for column in columns:
            is_forbidden = len(forbidden) > 0 and forbidden[kinds[node], kinds[column]]
            if seen_by[column] != node and not is_forbidden:
                seen_by[column], found[count] = node, column
                shared = (
                    matrix[node, column] if len(matrix) else product(standardised, node, column)
                )
                ranks[count] = -rank - abs(shared)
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
        for i in range(width):
            for parent in graph.parents[node, : graph.counts[node]]:
                lists.current[node] |= (own[i] == parent) << i


@kernel
def _look_up(matrix: Floats, lists: Shortlists, nodes: Ints) -> None:
    for node in nodes:
        own, width = lists.columns[node], lists.counts[node]
        block = lists.blocks[lists.starts[node] :]
        for i in range(width):
            for j in range(i + 1):
                block[i * width + j] = block[j * width + i] = matrix[own[i], own[j]]


@kernel
def _multiply(standardised: Floats, lists: Shortlists, nodes: Ints) -> None:
    for node in nodes:
        products = products_among(standardised, lists.columns[node, : lists.counts[node]])
        for place, value in enumerate(products.ravel()):
            lists.blocks[lists.starts[node] + place] = value
