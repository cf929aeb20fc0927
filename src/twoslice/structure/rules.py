"""What every learner takes and gives: the rules that a graph must obey, and the graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Ints
from twoslice.structure.equivalence import extend_to_dag
from twoslice.structure.pdag import Edge, Pdag, edges_among

Forbidden = tuple[Ints, Bools]  # for kernels: `Rules.kinds` for every column, and `Rules.table`


class Rules(NamedTuple):
    """The required arcs are acyclic, and none of them is forbidden.

    Columns that every rule treats alike are of one *kind*, which keeps the table small.
    """

    required: tuple[Edge, ...] = ()
    table: Bools | None = None  # if any arc is forbidden: which, as [target, source], by kind
    kinds: Ints | None = None  # by default, each column is its own

    def forbidden(self, size: int) -> Forbidden:
        if self.table is None:
            return np.zeros(size, np.int64), np.zeros((1, 1), dtype=bool)
        return np.arange(size) if self.kinds is None else self.kinds, self.table

    def forbids(self, targets: Ints | int, sources: Ints | int) -> Bools:
        """For each pair, as numpy broadcasts them."""
        if self.table is None:
            return np.zeros(np.broadcast(targets, sources).shape, dtype=bool)
        if self.kinds is None:
            return self.table[targets, sources]
        return self.table[self.kinds[targets], self.kinds[sources]]

    def forbidden_matrix(self, size: int) -> Bools:
        """[target, source]."""
        return self.forbids(np.arange(size)[:, None], np.arange(size))

    def without_sources(self, barred: Bools) -> "Rules":
        """These columns may be no parents either, and need not be."""
        kinds = self.forbidden(len(barred))[0]
        _, first, kinds = np.unique(2 * kinds + barred, return_index=True, return_inverse=True)
        required = tuple(arc for arc in self.required if not barred[arc[0]])
        return Rules(required, self.forbids(first[:, None], first) | barred[first], kinds)

    def required_counts(self, size: int) -> Ints:
        """How many parents each node must have."""
        return np.bincount([target for _, target in self.required], minlength=size)

    def required_matrix(self, size: int) -> Bools:
        """[target, source]."""
        matrix = np.zeros((size, size), dtype=bool)
        for source, target in self.required:
            matrix[target, source] = True
        return matrix

    def among(self, nodes: Ints) -> "Rules":
        required = tuple(edges_among(self.required, nodes))
        return Rules(required, self.table, nodes if self.kinds is None else self.kinds[nodes])

    def after(self, count: int) -> "Rules":
        """For a graph with so many more nodes in front."""
        required = tuple((a + count, b + count) for a, b in self.required)
        if self.table is None:
            return Rules(required)
        kinds = np.pad(self.forbidden(len(self.table))[0] + 1, (count, 0))
        return Rules(required, np.pad(self.table, (1, 0)), kinds)

    def directions(self, graph: Pdag) -> set[Edge]:
        """Those of the graph's edges that can point only one way."""
        if self.table is None:
            return set(self.required)
        pairs = (pair for a, b in graph.skeleton() for pair in ((a, b), (b, a)))
        return {*self.required, *((a, b) for a, b in pairs if self.forbids(a, b))}


NO_RULES = Rules()


@dataclass(frozen=True, eq=False)
class Graph:
    pattern: Pdag  # with a link wherever the data give no direction
    tests: int = 0  # that PC-Stable made
    complete: bool = True  # False if haste, or the budget of tests, cut the search short
    chosen_dag: Pdag | None = None  # if the learner picks one

    @cached_property
    def dag(self) -> Pdag:
        """The same edges, all directed."""
        return self.chosen_dag or extend_to_dag(self.pattern)
