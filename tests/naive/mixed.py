"""Scores of families with categorical members, from a table with a column for each node."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, permutations

import numpy as np


def family_score(table, states, node, parents, penalty):
    """`states` is 0 for a numeric column."""
    given, inputs = [p for p in parents if states[p]], [p for p in parents if not states[p]]
    keys, groups = [tuple(row) for row in table[:, given]], math.prod(states[p] for p in given)
    if states[node]:
        deviance = _count_deviance(keys, table[:, node]) - 2 * len(table) * math.log(states[node])
        fits = [(deviance, groups * (states[node] - 1))]
    else:
        shared, separate = _regression_deviances(keys, table[:, inputs], table[:, node])
        fits = [(shared, groups - 1 + len(inputs)), (separate, groups * (len(inputs) + 2) - 2)]
    best = min(deviance + (count - len(parents)) * math.log(len(table)) for deviance, count in fits)
    return best + penalty * len(parents)


def _count_deviance(keys, labels):
    groups, cells = Counter(keys), Counter(zip(keys, labels, strict=True))
    return -2 * sum(count * math.log(count / groups[key]) for (key, _), count in cells.items())


def _regression_deviances(keys, inputs, output):
    cells = np.column_stack([inputs, output / output.std()])
    groups = [cells[[key == group for key in keys]] for group in set(keys)]
    groups = [group - group.mean(axis=0) for group in groups]
    pooled, deviance = np.vstack(groups), 0.0
    usual = _unexplained(pooled) / len(cells)
    for group in groups:
        rows = max(len(group), 2 * (cells.shape[1] + 1))
        borrowed = pooled * math.sqrt((rows - len(group)) / len(cells))
        variance = _unexplained(np.vstack([group, borrowed])) / rows
        deviance += len(group) * math.log(max(variance, usual * math.exp(-len(group) / 4)))
    return len(cells) * math.log(usual), deviance


def _unexplained(cells):
    slopes = np.linalg.lstsq(cells[:, :-1], cells[:, -1])[0]
    return np.sum((cells[:, -1] - cells[:, :-1] @ slopes) ** 2)


def best_score(table, states, past, penalty):
    """Over every order, and every set of parents that it allows."""
    score = cache(lambda node, parents: family_score(table, states, node, parents, penalty))

    def best(node, before):
        allowed = sorted(other for other in before if states[other] or not states[node])
        sizes = range(len(allowed) + 1)
        return min(
            score(node, parents) for size in sizes for parents in combinations(allowed, size)
        )

    return min(
        sum(best(node, [*range(past), *order[:place]]) for place, node in enumerate(order))
        for order in permutations(range(past, len(states)))
    )
