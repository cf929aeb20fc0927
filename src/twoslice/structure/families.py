"""A scored DAG as arrays, and how two of them combine into a better one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.structure.pdag import Edge, NodeLists, Pdag
from twoslice.structure.scores import TIE

UNSCORED = 1e6


class Families(NamedTuple):
    """Each node's parents, the required ones first, and its score. Lagged columns have none."""

    parents: Ints  # (nodes, most parents)
    counts: Ints
    scores: Floats

    def of(self, node: int) -> Ints:
        return self.parents[node, : self.counts[node]]

    def copy(self) -> "Families":
        return Families(self.parents.copy(), self.counts.copy(), self.scores.copy())

    def lists(self) -> NodeLists:
        """Each node's parents, in their order here."""
        starts = np.append(0, self.counts.cumsum()).astype(np.int32)
        nodes = np.arange(len(self.counts)).repeat(self.counts)
        return starts, self.parents[nodes, np.arange(len(nodes)) - starts[nodes]]

    def adjacency(self) -> csr_array:
        """Row i marks the parents of node i."""
        starts, sources = self.lists()
        return csr_array((np.ones(len(sources)), sources, starts), shape=(len(self.counts),) * 2)

    def dag(self) -> Pdag:
        targets, sources = self.adjacency().nonzero()
        return Pdag(len(self.counts), zip(sources.tolist(), targets.tolist(), strict=True))


def families_of(size: int, arcs: Iterable[Edge], most_parents: int) -> Families:
    """Parents come in the order of the arcs. Any real score beats these placeholders."""
    graph = Families(
        np.zeros((size, most_parents), np.int32), np.zeros(size, np.int64), np.full(size, UNSCORED)
    )
    for source, target in arcs:
        graph.parents[target, graph.counts[target]] = source
        graph.counts[target] += 1
    return graph


def adopt_better(current: Families, offered: Families) -> Bools:
    """Copy into `current` the parts in which `offered` scores better. Both must be acyclic.

    A part is a strongly connected component of the two graphs together. Any cycle would lie within
    one part, and so within one graph. Returns the nodes of the parts that differed.
    """
    _, part = connected_components(current.adjacency() + offered.adjacency(), connection="strong")
    gain = np.bincount(part, current.scores - offered.scores)[part]
    better = gain > TIE
    for own, other in zip(current, offered, strict=True):
        own[better] = other[better]
    return abs(gain) > TIE


@kernel
def topological_places(graph: Families, preferred: Ints) -> Floats:
    """Each node's place in an order that has parents first, and is close to `preferred`."""
    places = np.full(len(preferred), -1.0)
    visited = np.zeros(len(preferred), np.int64)  # how many of its parents
    stack = np.empty(len(preferred), np.int64)
    placed = 0
    for root in preferred:
        stack[0], depth = root, 0
        while depth >= 0:
            node = stack[depth]
            if visited[node] < graph.counts[node]:
                depth += 1
                stack[depth] = graph.parents[node, visited[node]]
                visited[node] += 1
                continue
            if places[node] < 0:
                places[node] = placed
                placed += 1
            depth -= 1
    return places
