"""PC-Stable by TETRAD's rules, one test and one arrow at a time."""

from itertools import combinations

import numpy as np
from scipy.stats import norm

from naive.graphs import is_acyclic, parents


def independent(data, a, b, given, alpha):
    precision = np.linalg.inv(np.corrcoef(data[:, [a, b, *given]], rowvar=False))
    partial = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    return 2 * norm.sf(abs(np.arctanh(partial)) * np.sqrt(len(data) - len(given) - 3)) > alpha


def separate(data, alpha):
    """Each separated pair's set, and the number of tests."""
    size, sets, tests = data.shape[1], {}, 0
    for level in range(size - 1):
        edges = [pair for pair in combinations(range(size), 2) if pair not in sets]
        for pair in edges:
            around = [
                [other for other in range(size) if tuple(sorted((end, other))) in edges]
                for end in pair[: 2 if level else 1]
            ]
            choices = (combinations([n for n in each if n not in pair], level) for each in around)
            for given in (given for side in choices for given in side):
                tests += 1
                if independent(data, *pair, given, alpha):
                    sets[pair] = given
                    break
    return sets, tests


def orient(size, sets):
    edges = [pair for pair in combinations(range(size), 2) if pair not in sets]
    adjacent, arcs = {*edges, *(edge[::-1] for edge in edges)}, set()
    for node in range(size):
        for a, b in combinations([other for other in range(size) if (other, node) in adjacent], 2):
            collider = {(a, node), (b, node)}
            if node not in sets.get((a, b), [node]) and is_acyclic(arcs | collider):
                arcs |= collider

    def linked(a, b):
        return (a, b) in adjacent and not {(a, b), (b, a)} & arcs

    def demanded(a, b):
        between = [other for other in parents(arcs, b) if linked(a, other)]
        return (
            any((other, b) not in adjacent for other in parents(arcs, a))
            or any((a, other) in arcs for other in parents(arcs, b))
            or any(pair not in adjacent for pair in combinations(between, 2))
        )

    for _ in edges:
        for arc in (arc for edge in edges for arc in (edge, edge[::-1])):
            if linked(*arc) and demanded(*arc) and is_acyclic(arcs | {arc}):
                arcs.add(arc)
    return arcs
