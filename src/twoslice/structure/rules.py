"""What every learner takes and gives: the rules that a graph must obey, and the graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Ints
from twoslice.graph.equivalence import extend_to_dag
from twoslice.graph.pdag import Edge, Pdag


class Rules(NamedTuple):
    """The required arcs are acyclic, and none of them is forbidden."""

    required: tuple[Edge, ...] = ()
    forbidden: Bools = np.zeros((0, 0), dtype=bool)  # [target, source]; empty if nothing is

    def forbidden_matrix(self, size: int) -> Bools:
        return self.forbidden if len(self.forbidden) else np.zeros((size, size), dtype=bool)

    def required_matrix(self, size: int) -> Bools:
        """Also [target, source]."""
        matrix = np.zeros((size, size), dtype=bool)
        for source, target in self.required:
            matrix[target, source] = True
        return matrix

    def among(self, nodes: Ints) -> "Rules":
        place = {node: index for index, node in enumerate(nodes.tolist())}
        required = tuple(
            (place[a], place[b]) for a, b in self.required if a in place and b in place
        )
        kept = self.forbidden[np.ix_(nodes, nodes)] if len(self.forbidden) else self.forbidden
        return Rules(required, kept)

    def after(self, count: int) -> "Rules":
        """For a graph with so many more nodes in front."""
        required = tuple((a + count, b + count) for a, b in self.required)
        return Rules(required, np.pad(self.forbidden, (count * bool(len(self.forbidden)), 0)))

    def directions(self, graph: Pdag) -> set[Edge]:
        """Those of the graph's edges that can point only one way."""
        if not len(self.forbidden):
            return set(self.required)
        pairs = (pair for a, b in graph.skeleton() for pair in ((a, b), (b, a)))
        return {*self.required, *((a, b) for a, b in pairs if self.forbidden[a, b])}


NO_RULES = Rules()


@dataclass(frozen=True, eq=False)
class Graph:
    pattern: Pdag  # with a link wherever the data give no direction
    tests: int = 0  # that PC-Stable made
    complete: bool = True  # False if the budget of tests cut the search short
    chosen_dag: Pdag | None = None  # if the learner picks one

    @cached_property
    def dag(self) -> Pdag:
        """The same edges, all directed."""
        return self.chosen_dag or extend_to_dag(self.pattern)
