"""Our learners of categorical and mixed tables, each timed from the table of words on."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from twoslice.api.learn import learn
from twoslice.data.sequences import read_sequences
from twoslice.errors import ResultWarning
from twoslice.learning.design import Design
from twoslice.learning.graphs import learn_graph
from twoslice.learning.knowledge import Knowledge
from twoslice.learning.learner import Learner
from twoslice.learning.preparation import prepare
from twoslice.learning.reading import make_design
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Rules
from twoslice.structure.search import select_parents
from twoslice_experiments.benchmarks.categorical_peers import Prepare
from twoslice_experiments.structure.mixed import MixedInstance


def whole_learn(table: pd.DataFrame, instance: MixedInstance) -> list[Edge]:
    edges = learn(table, auto=False, threads=1).edges.query("graph == 'transition'")
    size = len(instance.states)
    return [
        (int(source[1:]) + size * (1 - lag), int(target[1:]) + size)
        for source, target, lag in zip(edges.source, edges.target, edges.lag, strict=True)
    ]


def transition_search(table: pd.DataFrame, instance: MixedInstance) -> list[Edge]:
    """The transition graph alone, which is all that the peers find."""
    design = make_design(read_sequences(table))
    learner = Learner("search")
    design, _ = prepare(design, learner)
    found = learn_graph(design, learner)[1].dag
    return _renumbered(found, _nodes(design, instance))


def given_true_order(table: pd.DataFrame, instance: MixedInstance) -> list[Edge]:
    """Each node selects among its true predecessors, starting from its true parents."""
    design = make_design(read_sequences(table))
    scorer, nodes = design.mixed_scorer, _nodes(design, instance)
    size, columns = len(instance.states), {node: column for column, node in enumerate(nodes)}
    places = np.concatenate([np.arange(size), size + np.argsort(instance.order)])[nodes]
    forbidden = Knowledge().rules(design).forbidden_matrix(design.size) | (places > places[:, None])
    # A variable that never left one state has no column.
    arcs = (arc for arc in instance.coded.transition.arcs() if {*arc} <= columns.keys())
    true = Pdag(design.size, [(columns[source], columns[target]) for source, target in arcs])
    return _renumbered(select_parents(scorer, design.past, Rules((), forbidden), start=true), nodes)


def _nodes(design: Design, instance: MixedInstance) -> list[int]:
    """The instance's node for each column of the design, whose variables are sorted by name."""
    variables = np.array([int(name[1:]) for name in design.names])[design.variables]
    return (variables + len(instance.states) * (1 - design.lags)).tolist()


def _renumbered(graph: Pdag, numbers: list[int]) -> list[Edge]:
    return [(numbers[source], numbers[target]) for source, target in graph.arcs()]


def _from_table(method: Callable[[pd.DataFrame, MixedInstance], list[Edge]]) -> Prepare:
    def prepared(instance: MixedInstance) -> Callable[[], list[Edge]]:
        table = instance.table()

        def call() -> list[Edge]:
            with warnings.catch_warnings(action="ignore", category=ResultWarning):
                return method(table, instance)

        return call

    return prepared


OURS = {
    "search": _from_table(transition_search),
    "learn": _from_table(whole_learn),
    "true-order": _from_table(given_true_order),
}
