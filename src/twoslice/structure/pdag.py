"""A partially directed graph on the nodes 0, 1, 2, ..."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csc_array, csr_array

from twoslice.compute import Ints
from twoslice.compute.memory import rare_collection

Edge = tuple[int, int]
NodeLists = tuple[Ints, Ints]  # for kernels: where each node's list starts, and all end to end


def renumbered(edges: Iterable[Edge], nodes: Ints) -> list[Edge]:
    """From a graph on some of the nodes, which it numbers 0, 1, 2, ..."""
    numbers = nodes.tolist()
    return [(numbers[a], numbers[b]) for a, b in edges]


def edges_among(edges: Iterable[Edge], nodes: Ints) -> list[Edge]:
    """Those between these nodes, which are numbered afresh. `renumbered` undoes that."""
    place = {node: index for index, node in enumerate(nodes.tolist())}
    return [(place[a], place[b]) for a, b in edges if a in place and b in place]


class Pdag:
    """An *arc* is a directed edge, source first. A *link* is undirected, lower node first."""

    @rare_collection()
    def __init__(self, size: int, arcs: Iterable[Edge] = (), links: Iterable[Edge] = ()) -> None:
        self.size = size
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.children: list[set[int]] = [set() for _ in range(size)]
        self.linked: list[set[int]] = [set() for _ in range(size)]
        for a, b in links:
            self.linked[a].add(b)
            self.linked[b].add(a)
        for source, target in arcs:
            self.linked[source].discard(target)
            self.linked[target].discard(source)
            self.children[source].add(target)
            self.parents[target].add(source)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Pdag):
            return NotImplemented
        return self.parents == other.parents and self.linked == other.linked

    def __repr__(self) -> str:
        return f"Pdag({self.size}, arcs={self.arcs()}, links={self.links()})"

    def arcs(self) -> list[Edge]:
        return [(a, b) for a, ends in enumerate(self.children) if ends for b in sorted(ends)]

    def links(self) -> list[Edge]:
        return [(a, b) for a, ends in enumerate(self.linked) if ends for b in sorted(ends) if a < b]

    def skeleton(self) -> list[Edge]:
        """Every edge as a link."""
        neighbours = map(set.union, self.parents, self.children, self.linked)
        return [(a, b) for a, ends in enumerate(neighbours) for b in sorted(ends) if a < b]

    def adjacency(self) -> csr_array:
        """Row i marks the parents of node i."""
        starts = np.cumsum([0, *map(len, self.parents)], dtype=np.int32)
        sources = np.array([node for ends in self.parents for node in sorted(ends)], np.int32)
        return csr_array((np.ones(len(sources)), sources, starts), shape=(self.size, self.size))

    def among(self, nodes: Ints) -> "Pdag":
        """The arcs between these nodes, which are numbered afresh."""
        return Pdag(len(nodes), edges_among(self.arcs(), nodes))

    def adjacent(self, a: int, b: int) -> bool:
        return b in self.parents[a] or b in self.children[a] or b in self.linked[a]

    def remove(self, a: int, b: int) -> None:
        for ends in (self.parents, self.children, self.linked):
            ends[a].discard(b)
            ends[b].discard(a)

    def replace_parents(self, node: int, parents: set[int]) -> None:
        for parent in self.parents[node] - parents:
            self.remove(parent, node)
        for parent in parents:
            self.orient(parent, node)

    def link(self, a: int, b: int) -> None:
        self.remove(a, b)
        self.linked[a].add(b)
        self.linked[b].add(a)

    def orient(self, source: int, target: int) -> None:
        self.remove(source, target)
        self.children[source].add(target)
        self.parents[target].add(source)


def node_lists(arcs: csr_array | csc_array) -> NodeLists:
    return arcs.indptr, arcs.indices
