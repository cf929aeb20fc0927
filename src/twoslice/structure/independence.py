"""Partial correlation, and Fisher's z test of whether it is zero."""

import math
from statistics import NormalDist

import numpy as np

from twoslice.compute import Floats, Ints, kernel

# A standardised variable with less variance left than this is a function of those given.
DETERMINED = 1e-10


def critical_z(alpha: float) -> float:
    return -NormalDist().inv_cdf(alpha / 2)


@kernel
def critical_correlation(z: float, rows: int, given: int) -> float:
    """The size of partial correlation above which the two-sided test rejects independence."""
    freedom = rows - given - 3
    return math.tanh(z / math.sqrt(freedom)) if freedom > 0 else 1.0


@kernel
def partial_correlation(matrix: Floats, a: int, b: int, given: Ints) -> float:
    """The correlation of a and b given others; 0 if those determine either of them."""
    count = len(given)
    columns = np.append(given, np.array([a, b]))
    left = np.empty((count + 2, count + 2))
    for i in range(count + 2):
        for j in range(i, count + 2):
            left[i, j] = matrix[columns[i], columns[j]]
    for pivot in range(count):
        if left[pivot, pivot] > DETERMINED:
            for i in range(pivot + 1, count + 2):
                slope = left[pivot, i] / left[pivot, pivot]
                for j in range(i, count + 2):
                    left[i, j] -= slope * left[pivot, j]
    if min(left[-2, -2], left[-1, -1]) <= DETERMINED:
        return 0.0
    return max(-1.0, min(1.0, left[-2, -1] / math.sqrt(left[-2, -2] * left[-1, -1])))


@kernel
def dependent(matrix: Floats, rows: int, z: float, a: int, b: int, given: Ints) -> bool:
    critical = critical_correlation(z, rows, len(given))
    return critical < 1 and abs(partial_correlation(matrix, a, b, given)) > critical
