"""The paper's graphs with categorical variables: all of them, or half."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.compute.draws import generator
from twoslice.structure.pdag import Pdag
from twoslice_experiments.structure.bases import base_network
from twoslice_experiments.structure.instances import WEIGHT_RANGE, Instance, parents_first, wire

CATEGORICAL_SHARE = {"categorical": 1.0, "mixed": 0.5}  # by the kind of table
LABELS = np.array(["a", "b", "c", "d"])
CONCENTRATION = 0.5  # of the Dirichlet that each row of probabilities is drawn from
NOISE_RANGE = (0.5, 1.5)  # of a regression's standard deviation


class MixedInstance(NamedTuple):
    coded: Instance  # a categorical variable's values are positions in LABELS
    states: Ints  # how many each variable has, or 0 if it is numeric
    order: list[int]  # of the variables within a step of the transition graph, parents first

    def table(self) -> pd.DataFrame:
        """As a user would have it, with words for states. Variable 0 is the column `x0`."""
        sequences, steps, size = self.coded.values.shape
        columns = self.coded.values.reshape(-1, size).T
        return pd.DataFrame(
            {"sequence": np.repeat(np.arange(sequences), steps)}
            | {
                f"x{variable}": LABELS[column.astype(int)] if self.states[variable] else column
                for variable, column in enumerate(columns)
            }
        )


def generate_mixed(
    network: str, kind: str, seed: int, variables: int, sequences: int, steps: int
) -> MixedInstance:
    """The graphs of `generate`, less any arc from a numeric variable to a categorical one.

    The categorical variables come first in the order, so the transition loses only lagged arcs.
    """
    rng = generator(seed, network)
    initial, transition = wire(base_network(network), variables, rng)
    size = initial.size
    order = [node - size for node in parents_first(transition) if node >= size]
    states = rng.integers(2, len(LABELS) + 1, size)
    states[order[round(CATEGORICAL_SHARE[kind] * size) :]] = 0
    initial, transition = _allowed(initial, states), _allowed(transition, states)

    values = np.zeros((steps * size, sequences))
    for graph, starts in ((initial, [0]), (transition, range(0, (steps - 1) * size, size))):
        nodes = [node for node in parents_first(graph) if node >= graph.size - size]
        counts = np.resize(states, graph.size)
        conditionals = [_conditional(node, graph.parents[node], counts, rng) for node in nodes]
        for start in starts:
            for node, draw in zip(nodes, conditionals, strict=True):
                values[start + node] = draw(values[start:])
    coded = Instance(initial, transition, values.T.reshape(sequences, steps, size))
    return MixedInstance(coded, states, order)


def _allowed(graph: Pdag, states: Ints) -> Pdag:
    counts = np.resize(states, graph.size)
    return Pdag(graph.size, [(a, b) for a, b in graph.arcs() if counts[a] or not counts[b]])


def _conditional(
    node: int, parents: set[int], states: Ints, rng: np.random.Generator
) -> Callable[[Floats], Floats]:
    """Draws the parameters, and gives a function that draws the node from (nodes, sequences)."""
    discrete = [parent for parent in sorted(parents) if states[parent]]
    numeric = sorted(parents.difference(discrete))
    strides, rows = np.cumprod([1, *states[discrete]])[:-1], int(np.prod(states[discrete]))

    def row_of(values: Floats) -> Ints:
        return np.dot(strides, values[discrete]).astype(np.int64)

    if states[node]:
        bounds = rng.dirichlet([CONCENTRATION] * states[node], rows).cumsum(axis=1)[:, :-1]
        return lambda values: np.sum(
            rng.random((values.shape[1], 1)) > bounds[row_of(values)], axis=1
        )

    shape = rows, len(numeric)
    # A row's weights sum to under 1 in size, so the process is stable however the rows alternate.
    weights = rng.choice([-1, 1], shape) * rng.uniform(*WEIGHT_RANGE, shape) / max(len(numeric), 1)
    intercepts, deviations = rng.standard_normal(rows), rng.uniform(*NOISE_RANGE, rows)

    def regress(values: Floats) -> Floats:
        row = row_of(values)
        means = intercepts[row] + np.sum(weights[row] * values[numeric].T, axis=1)
        return rng.normal(means, deviations[row])

    return regress
