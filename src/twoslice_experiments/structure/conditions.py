"""Instances less friendly than the paper's: random graphs, each with one thing made hard."""

from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice.structure.pdag import Pdag
from twoslice_experiments.structure.instances import WEIGHT_RANGE, Instance

BURN_IN = 100
OWN_PAST_RANGE = (0.3, 0.8)


class Condition(NamedTuple):
    description: str
    degree: int = 2  # a node's mean number of neighbours within its time step
    hubs: bool = False
    least_weight: float = WEIGHT_RANGE[0]
    own_past: bool = False
    skewed: bool = False
    rescaled: bool = False
    sequences: int = 1000
    steps: int = 6


CONDITIONS = {
    "plain": Condition("Mean degree 2"),
    **{f"degree{k}": Condition(f"Mean degree {k}", degree=k) for k in (3, 4, 5, 6)},
    "hubs": Condition("Hubs, mean degree 4", degree=4, hubs=True),
    "weak": Condition("Weights from 0.1", least_weight=0.1),
    "ownpast": Condition("Every variable on its own past", own_past=True),
    "skewed": Condition("Skewed noise", skewed=True),
    "rescaled": Condition("Rescaled as drawn, mean degree 4", degree=4, rescaled=True),
    "few": Condition("300 transitions", sequences=60),
    # Rescaling keeps a long run from exploding.
    "long": Condition("One long sequence", own_past=True, rescaled=True, sequences=1, steps=5001),
}


def generate_under(name: str, seed: int, variables: int) -> Instance:
    """An instance under one condition. The first step has only the edges within a step."""
    condition, rng = CONDITIONS[name], generator(seed, name)
    nodes = rng.permutation(variables)
    draw = _preferential_arcs if condition.hubs else _uniform_arcs
    within = [(int(nodes[a]), int(nodes[b])) for a, b in draw(variables, condition.degree, rng)]
    across = rng.choice(variables**2, len(within) // 5, replace=False).tolist()
    arcs = [(variables + source, variables + target) for source, target in within]
    arcs += [(pair // variables, variables + pair % variables) for pair in across]
    weights = {arc: rng.choice([-1, 1]) * rng.uniform(condition.least_weight, 1) for arc in arcs}
    for node in range(variables * condition.own_past):
        weights[node, variables + node] = rng.uniform(*OWN_PAST_RANGE)
    transition = Pdag(2 * variables, weights)
    return Instance(
        Pdag(variables, within), transition, _sample(transition, weights, condition, rng)
    )


def _uniform_arcs(size: int, degree: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    sources, targets = np.triu_indices(size, 1)
    chosen = rng.choice(len(sources), size * degree // 2, replace=False)
    return list(zip(sources[chosen], targets[chosen], strict=True))


def _preferential_arcs(size: int, degree: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Barabási and Albert's graph: each node takes its parents in proportion to their degrees."""
    degrees, arcs = np.ones(size), []
    for node in range(degree // 2, size):
        chances = degrees[:node] / degrees[:node].sum()
        parents = rng.choice(node, degree // 2, replace=False, p=chances)
        degrees[[*parents, node]] += 1
        arcs += [(parent, node) for parent in parents]
    return arcs


def _sample(
    graph: Pdag,
    weights: dict[tuple[int, int], float],
    condition: Condition,
    rng: np.random.Generator,
) -> Floats:
    size = graph.size // 2
    order = list(TopologicalSorter(dict(enumerate(graph.parents))).static_order())
    slopes = np.zeros((graph.size, graph.size))
    for (source, target), weight in weights.items():
        slopes[target, source] = weight
    # Each node as a sum of the earlier slice and of the noises, which are taken as independent.
    mixing = np.eye(graph.size)
    for node in (node for node in order if node >= size):
        parents = sorted(graph.parents[node])
        mixing[node] += slopes[node, parents] @ mixing[parents]
        if condition.rescaled:
            mixing[node] /= np.linalg.norm(mixing[node])
    skipped = BURN_IN * (condition.sequences == 1)
    shape = (skipped + condition.steps, condition.sequences, size)
    noise = rng.exponential(size=shape) - 1 if condition.skewed else rng.standard_normal(shape)
    values = (noise.reshape(-1, size) @ mixing[size:, size:].T).reshape(shape)
    for step in range(1, len(values)):
        values[step] += values[step - 1] @ mixing[size:, :size].T
    return np.ascontiguousarray(values[skipped:].swapaxes(0, 1))
