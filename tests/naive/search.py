"""The best DAG, by trying every order and every set of parents on the rows themselves."""

from functools import cache
from itertools import combinations, permutations

import numpy as np

from naive.regression import deviance


def family_score(data, node, parents, penalty):
    return deviance(data, node, parents) - deviance(data, node, []) + penalty * len(parents)


def best_for_residual(data, node, parents, allowed, count):
    """The allowed columns that correlate most with what the parents leave of the node."""
    inputs = np.column_stack([np.ones(len(data)), data[:, parents]])
    residual = data[:, node] - inputs @ np.linalg.lstsq(inputs, data[:, node])[0]
    return sorted(allowed, key=lambda other: -abs(np.corrcoef(residual, data[:, other])[0, 1]))[
        :count
    ]


def best_score(data, past, penalty):
    @cache
    def score(node, parents):
        return family_score(data, node, parents, penalty)

    @cache
    def best_among(node, allowed):
        subsets = (
            parents for size in range(len(allowed) + 1) for parents in combinations(allowed, size)
        )
        return min(score(node, parents) for parents in subsets)

    return min(
        sum(best_among(node, (*range(past), *sorted(order[:i]))) for i, node in enumerate(order))
        for order in permutations(range(past, data.shape[1]))
    )
