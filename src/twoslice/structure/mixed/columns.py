"""The cells of a table with categorical columns, which no matrix of correlations can sum up.

A *group* is the rows that agree in the states of a variable's categorical parents.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from twoslice.compute import Floats, Ints, inner_kernel, one_blas_thread

NO_COLUMN = -1  # a last column of one state, which as a parent changes nothing
BITS = 1024  # `marks` are padded to a multiple of this, so that their loops have no remainder
MOST_GROUPS = 4096  # each is a row of the model's conditional
ROWS_PER_GROUP = 3  # on average; with fewer, a regression could fit them by chance


class Columns(NamedTuple):
    states: Ints  # (columns + 1,): 0 if numeric
    places: Ints  # (columns + 1,): each one's row in `numbers`, or in `labels` and `marks`
    numbers: Floats  # (numeric columns, rows), with mean 0 and variance 1
    products: Floats  # (numeric columns, numeric columns): summed over the rows
    labels: NDArray[np.uint8]  # (categorical columns + 1, rows)
    marks: NDArray[np.uint64]  # (the same, most states, words): a bit for each row in the state
    n_log_n: Floats  # (rows + 1,)


def make_columns(cells: Floats, states: Ints) -> Columns:
    """`cells` has shape (rows, columns)."""
    numbers = np.ascontiguousarray(cells.compress(states == 0, axis=1).T, float)
    labels = np.ascontiguousarray(cells.compress(states > 0, axis=1).astype(np.uint8).T)
    states, rows = np.append(states, 1), len(cells)
    places = np.where(states, (states > 0).cumsum(), (states == 0).cumsum()) - 1
    labels = np.pad(labels, [(0, 1), (0, 0)])
    marks = np.zeros((len(labels), states.max(), -(-rows // BITS) * BITS // 8), np.uint8)
    for state in range(states.max()):
        has_state = states[states > 0] > state
        marks[has_state, state, : -(-rows // 8)] = np.packbits(labels[has_state] == state, axis=1)
    numbers = numbers - numbers[:, :1]  # so that a constant becomes exactly 0
    numbers -= numbers.mean(axis=1, keepdims=True)
    numbers /= np.maximum(numbers.std(axis=1, keepdims=True), np.finfo(float).tiny)
    with one_blas_thread():
        products = numbers @ numbers.T
    counts = np.arange(rows + 1)
    return Columns(
        states, places, numbers, products, labels, marks.view(np.uint64), xlogy(counts, counts)
    )


@inner_kernel
def count_groups(columns: Columns, parents: Ints) -> int:
    groups = 1
    for parent in parents:
        groups *= max(columns.states[parent], 1)
    return groups


@inner_kernel
def most_groups(columns: Columns) -> int:
    """Only parents that the search did not choose may make more."""
    return min(max(columns.labels.shape[1] // ROWS_PER_GROUP, 1), MOST_GROUPS)


@inner_kernel
def add_digits(columns: Columns, parents: Ints, unit: int, numbers: Ints) -> None:
    """Add `unit` times its group to each row's number. The first parent is the lowest digit."""
    for parent in parents:
        if columns.states[parent]:
            labels = columns.labels[columns.places[parent]]
            for row in range(len(numbers)):
                numbers[row] += unit * np.int64(labels[row])
            unit *= columns.states[parent]
