"""A scored DAG as arrays, and the changes that keep it acyclic."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.structure.pdag import Edge, NodeLists, Pdag, node_lists
from twoslice.structure.rules import Forbidden

TIE = 1e-6  # scores closer than this are equal
UNSCORED = 1e6  # worse than any real score
NODES_PER_PIECE = 32  # that a thread takes at a time


class Families(NamedTuple):
    """Each node's parents, the required ones first, and its score. Lagged columns have none."""

    parents: Ints  # (nodes, most parents)
    counts: Ints
    scores: Floats

    def copy(self) -> "Families":
        return Families(self.parents.copy(), self.counts.copy(), self.scores.copy())

    def arcs(self) -> tuple[Ints, Ints]:
        """Sources and targets, by target."""
        targets = np.arange(len(self.counts)).repeat(self.counts)
        firsts = self.counts.cumsum() - self.counts
        return self.parents[targets, np.arange(len(targets)) - firsts[targets]], targets

    def adjacency(self) -> csr_array:
        """Row i marks the parents of node i, in their order here."""
        size, sources = len(self.counts), self.arcs()[0]
        starts = np.append(0, self.counts.cumsum()).astype(np.int32)
        return csr_array((np.ones(len(sources)), sources, starts), shape=(size, size))

    def dag(self) -> Pdag:
        sources, targets = self.arcs()
        return Pdag(len(self.counts), zip(sources.tolist(), targets.tolist(), strict=True))


class Piece(NamedTuple):
    """Some nodes of a DAG, with the parents that they could have."""

    nodes: Ints
    allowed: Bools  # (nodes, columns): neither the node, nor its descendant, nor forbidden
    arcs: csr_array  # of the whole DAG, as from `adjacency`

    def parents(self, node: int) -> Ints:
        return self.arcs.indices[self.arcs.indptr[node] : self.arcs.indptr[node + 1]]

    def most_parents(self) -> int:
        return int((self.arcs.indptr[self.nodes + 1] - self.arcs.indptr[self.nodes]).max())

    def further(self) -> Bools:
        """Those allowed that are no parents yet."""
        further = self.allowed.copy()
        further[self.arcs[self.nodes].nonzero()] = False
        return further


def families_of(size: int, arcs: Iterable[Edge], most_parents: int) -> Families:
    """Parents come in the order of the arcs."""
    graph = Families(
        np.zeros((size, most_parents), np.int32), np.zeros(size, np.int64), np.full(size, UNSCORED)
    )
    for source, target in arcs:
        graph.parents[target, graph.counts[target]] = source
        graph.counts[target] += 1
    return graph


def piece_of(arcs: csr_array, by_source: csc_array, forbidden: Forbidden, nodes: Ints) -> Piece:
    size, (kinds, table) = arcs.shape[0], forbidden
    allowed = np.ones((len(nodes), size), bool)
    _bar_descendants(node_lists(by_source), nodes, allowed, np.empty(size, np.int64))
    if (rows := table[kinds[nodes]]).any():
        allowed &= ~rows.take(kinds, axis=1)
    return Piece(nodes, allowed, arcs)


@kernel
def _bar_descendants(children: NodeLists, nodes: Ints, allowed: Bools, stack: Ints) -> None:
    starts, targets = children
    for index, node in enumerate(nodes):
        allowed[index, node], stack[0], depth = False, node, 1
        while depth:
            depth -= 1
            parent = stack[depth]
            for child in targets[starts[parent] : starts[parent + 1]]:
                if allowed[index, child]:
                    allowed[index, child], stack[depth] = False, child
                    depth += 1


def adopt_better(current: Families, offered: Families) -> Bools:
    """Copy into `current` the parts in which `offered` scores better. Both must be acyclic.

    A part is a strongly connected component of the two graphs together. Any cycle would lie within
    one part, and so within one graph. Returns the nodes of the parts that differed.
    """
    if abs(current.scores - offered.scores).sum() <= TIE:  # as in most late runs
        return np.zeros(len(current.scores), dtype=bool)
    _, part = connected_components(current.adjacency() + offered.adjacency(), connection="strong")
    gain = np.bincount(part, current.scores - offered.scores)[part]
    better = gain > TIE
    for array, replacement in zip(current, offered, strict=True):
        array[better] = replacement[better]
    return abs(gain) > TIE


def accept(graph: Families, proposed: Families) -> Bools:
    """Give nodes their proposed parents, the greatest gain first, unless that closes a cycle.

    Returns the nodes for which a change was proposed.
    """
    gains = graph.scores - proposed.scores
    gaining = np.flatnonzero(gains > TIE)
    nodes = gaining[np.argsort(-gains[gaining], kind="stable")]
    _accept(graph, proposed, nodes, *np.full((2, len(gains)), -1))
    return gains > TIE


@kernel
def _accept(graph: Families, proposed: Families, nodes: Ints, seen_for: Ints, stack: Ints) -> None:
    """A cycle would make the node an ancestor of itself."""
    for node in nodes:
        parents, depth = proposed.parents[node, : proposed.counts[node]], 0
        while True:
            for parent in parents:
                if seen_for[parent] != node:
                    seen_for[parent], stack[depth] = node, parent
                    depth += 1
            if not depth or seen_for[node] == node:
                break
            depth -= 1
            parents = graph.parents[stack[depth], : graph.counts[stack[depth]]]
        if seen_for[node] != node:
            graph.counts[node], graph.scores[node] = proposed.counts[node], proposed.scores[node]
            for index in range(proposed.counts[node]):
                graph.parents[node, index] = proposed.parents[node, index]


def topological_places(graph: Families, preferred: Ints) -> Floats:
    """Each node's place in an order that has parents first, and is close to `preferred`."""
    places = np.full(len(preferred), -1.0)
    _place_parents_first(graph, preferred, places, *np.zeros((2, len(preferred)), np.int64))
    return places


@kernel
def _place_parents_first(
    graph: Families, preferred: Ints, places: Floats, parents_visited: Ints, stack: Ints
) -> None:
    placed = 0
    for root in preferred:
        stack[0], depth = root, 0
        while depth >= 0:
            node = stack[depth]
            if parents_visited[node] < graph.counts[node]:
                depth += 1
                stack[depth] = graph.parents[node, parents_visited[node]]
                parents_visited[node] += 1
                continue
            if places[node] < 0:
                places[node] = placed
                placed += 1
            depth -= 1
