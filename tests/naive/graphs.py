"""Graphs as sets of (source, target) pairs."""

from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

import numpy as np


def random_dag(rng, size, density, past=0):
    """The first `past` nodes have no parents."""
    order = [*range(past), *(past + rng.permutation(size - past)).tolist()]
    return {(a, b) for a, b in combinations(order, 2) if b >= past and rng.random() < density}


def random_weights(rng, size, arcs):
    weights = np.zeros((size, size))
    for arc in sorted(arcs):
        weights[arc] = rng.choice([-1, 1]) * rng.uniform(0.4, 1)
    return weights


def sample(rng, size, arcs, rows):
    mixing = np.linalg.inv(np.eye(size) - random_weights(rng, size, arcs))
    return rng.standard_normal((rows, size)) @ mixing


def population_correlations(rng, size, arcs):
    mixing = np.linalg.inv(np.eye(size) - random_weights(rng, size, arcs))
    covariance = mixing.T @ mixing
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def parents(arcs, node):
    return {source for source, target in arcs if target == node}


def is_acyclic(arcs):
    try:
        TopologicalSorter({target: parents(arcs, target) for _, target in arcs}).prepare()
    except CycleError:
        return False
    return True


def colliders(arcs):
    return {
        (a, node, b)
        for _, node in arcs
        for a, b in combinations(sorted(parents(arcs, node)), 2)
        if (a, b) not in arcs and (b, a) not in arcs
    }


def compelled(arcs, past=0, known=()):
    """The arcs common to all DAGs with the same skeleton and colliders, by trying them all."""
    choices = [[(a, b)] if a < past or (a, b) in known else [(a, b), (b, a)] for a, b in arcs]
    wanted = colliders(arcs)
    same = (dag for dag in map(set, product(*choices)) if colliders(dag) == wanted)
    return set.intersection(*filter(is_acyclic, same))
