"""Viterbi and forward-backward, by listing every path."""

from itertools import product

import numpy as np


def passes(weights, transitions, ages, tables):
    """The best path, its weight, the total weight, the marginals and the expected changes."""
    steps, classes = weights.shape
    later = np.flatnonzero(ages)
    marginals, changes, chances = np.zeros_like(weights), np.zeros_like(transitions), {}
    for path in map(np.array, product(range(classes), repeat=steps)):
        cells, moves = (np.arange(steps), path), (tables[later] + path[later - 1], path[later])
        chances[tuple(path)] = chance = weights[cells].prod() * transitions[moves].prod()
        marginals[cells] += chance
        np.add.at(changes, moves, chance)
    best, total = max(chances, key=chances.get), sum(chances.values())
    return best, chances[best], total, marginals / total, changes / total
