"""One slice's graph and regressions, learned from some rows."""

from typing import NamedTuple

import numpy as np

from twoslice.api.knowledge import Knowledge
from twoslice.compute import Bools, Floats, Ints
from twoslice.estimate.regressions import Lines, Readings
from twoslice.graph.pdag import Pdag
from twoslice.stats.correlation import Moments, measure
from twoslice.structure.methods import Graph, Learner
from twoslice.structure.rules import Rules

INITIAL, TRANSITION = 1, 2  # how many slices the graph spans


class Task(NamedTuple):
    """What learning any slice needs. It covers only the variables that may have edges."""

    names: list[str]
    readings: Readings
    learner: Learner
    knowledge: Knowledge
    threads: int
    filled: Bools | None = None  # (rows, variables): the cells that were empty, if any

    def rules(self, slices: int) -> Rules:
        return self.knowledge.rules(self.names, slices)

    def changes(self) -> Floats:
        """As `fit` takes them."""
        return np.array(
            [self.knowledge.class_changes.get(name, np.nan) for name in self.names], float
        )

    def measure(self, rows: Ints, slices: int) -> Moments:
        return measure(self.readings.values, [rows - 1, rows][-slices:], self.threads)


class Slice(NamedTuple):
    graph: Graph
    lines: Lines


def only_required(task: Task, slices: int) -> Graph:
    dag = Pdag(slices * len(task.names), task.rules(slices).required)
    return Graph(dag, dag)
