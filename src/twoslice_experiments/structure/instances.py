"""The paper's problem instances (its Section 4.1): copies of a base network, wired together."""

from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice.structure.pdag import Pdag
from twoslice_experiments.structure.bases import base_network

WEIGHT_RANGE = (0.5, 1.0)


class Instance(NamedTuple):
    initial: Pdag  # n nodes
    transition: Pdag  # 2n nodes, slice t first
    values: Floats  # (sequences, steps, n)


def generate(
    network: str, seed: int, variables: int, sequences: int, steps: int, file: str | None = None
) -> Instance:
    """A linear Gaussian instance of at least `variables` variables, standardised and shuffled."""
    # The name is part of the seed because Cancer and Earthquake are the same graph.
    rng = generator(seed, network)
    initial, transition = wire(base_network(network, file), variables, rng)
    return Instance(initial, transition, _sample(initial, transition, sequences, steps, rng))


def warm_up_instance() -> Instance:
    """With 10 variables or fewer, PEF's clusters are single nodes and need no base learner."""
    return generate("survey", 0, variables=12, sequences=200, steps=3)


def wire(base: Pdag, variables: int, rng: np.random.Generator) -> tuple[Pdag, Pdag]:
    """The initial graph and the transition graph."""
    copies = _ceil_divide(variables, base.size)
    size = copies * base.size
    nodes = rng.permutation(size).reshape(copies, base.size).tolist()
    initial = _wired_copies(base, nodes, rng)
    within = _wired_copies(base, nodes, rng).arcs()
    across = rng.choice(size * size, _ceil_divide(len(within), 5), replace=False).tolist()
    transition = Pdag(
        2 * size,
        [(size + source, size + target) for source, target in within]
        + [(pair // size, size + pair % size) for pair in across],
    )
    return initial, transition


def transitions(values: Floats) -> Floats:
    """A row for each pair of consecutive steps, the earlier first."""
    return np.concatenate([values[:, :-1], values[:, 1:]], axis=2).reshape(-1, 2 * values.shape[2])


def _ceil_divide(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def _wired_copies(base: Pdag, nodes: list[list[int]], rng: np.random.Generator) -> Pdag:
    """A copy of the base on each row of `nodes`, and a tenth more arcs between the copies."""
    arcs = [(copy[source], copy[target]) for copy in nodes for source, target in base.arcs()]
    graph = Pdag(len(nodes) * base.size, arcs)
    missing = _ceil_divide(len(arcs), 10) if len(nodes) > 1 else 0
    while missing:
        copies = rng.choice(len(nodes), 2, replace=False)
        source, target = (nodes[copy][rng.integers(base.size)] for copy in copies)
        if not graph.adjacent(source, target) and not reaches(graph, target, source):
            graph.orient(source, target)
            missing -= 1
    return graph


def _sample(
    initial: Pdag, transition: Pdag, sequences: int, steps: int, rng: np.random.Generator
) -> Floats:
    size = initial.size
    values = rng.standard_normal((steps * size, sequences))
    for graph, starts in ((initial, [0]), (transition, range(0, (steps - 1) * size, size))):
        parents = {node: sorted(graph.parents[node]) for node in range(graph.size)}
        weights = {arc: rng.choice([-1, 1]) * rng.uniform(*WEIGHT_RANGE) for arc in graph.arcs()}
        order = list(TopologicalSorter(parents).static_order())
        for start in starts:
            for node in order:
                for parent in parents[node]:
                    values[start + node] += weights[parent, node] * values[start + parent]
    rows = values.T.reshape(sequences * steps, size)
    return ((rows - rows.mean(axis=0)) / rows.std(axis=0)).reshape(sequences, steps, size)


def reaches(graph: Pdag, source: int, target: int) -> bool:
    """Whether arcs lead from source to target."""
    seen, frontier = {source}, [source]
    while frontier:
        fresh = graph.children[frontier.pop()] - seen
        seen |= fresh
        frontier.extend(fresh)
    return target in seen


def parents_first(dag: Pdag) -> list[int]:
    """An order of the nodes, by depth-first search."""
    order: dict[int, None] = {}
    stack = list(reversed(range(dag.size)))
    while stack:
        if waiting := dag.parents[stack[-1]] - order.keys():
            stack.append(min(waiting))
        else:
            order.setdefault(stack.pop())
    return list(order)
