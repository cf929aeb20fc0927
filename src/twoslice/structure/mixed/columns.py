"""The cells of a table with categorical columns, which no matrix of correlations can sum up.

A *group* is the rows that agree in the states of a variable's categorical parents.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from twoslice.compute import Floats, Ints, inner_kernel, one_blas_thread

NO_COLUMN = -1  # a last column of one state, which as a parent changes nothing
BITS = 1024  # `marks` are padded to a multiple of this, so that their loops have no remainder
MOST_GROUPS = 4096  # each is a row of the model's conditional
ROWS_PER_GROUP = 3  # on average; with fewer, a regression could fit them by chance
MOST_INDICATED = 8  # states of a label; one with more is as quickly summed by itself
LANES = 8  # the tables that are read across are padded to a multiple of this


class Columns(NamedTuple):
    """The numbers are whole, with mean 0, so their sums by group do not depend on the order."""

    states: Ints  # (columns + 1,): 0 if numeric
    places: Ints  # (columns + 1,): each one's row in `numbers`, or in `labels` and `marks`
    lanes: Ints  # (columns + 1,): the first of each one's `indicators`, or -1 if it has none
    numbers: Ints  # (numeric columns, rows)
    variance: float  # of each: about the most at which they fit in 32 bits, and their sums in 64
    products: Ints  # (numeric columns, numeric columns): summed over the rows
    by_row: Ints  # (rows, lanes): the numbers again
    indicators: NDArray[np.uint8]  # (rows, lanes): of each state but a label's first
    labels: NDArray[np.uint8]  # (categorical columns + 1, rows)
    marks: NDArray[np.uint64]  # (the same, most states, words): a bit for each row in the state
    n_log_n: Floats  # (rows + 1,)

    def among(self, columns: Ints) -> "Columns":
        kept = np.append(columns, NO_COLUMN)
        return Columns._make([*(each[kept] for each in self[:3]), *self[3:]])


def make_columns(cells: Floats, states: Ints) -> Columns:
    """`cells` has shape (rows, columns)."""
    rows, variance = len(cells), 2.0**61 / len(cells)
    numbers = _whole_numbers(cells.compress(states == 0, axis=1), variance)
    with one_blas_thread():
        products = (numbers.T @ numbers).astype(np.int64)
    labels = np.zeros((np.count_nonzero(states) + 1, rows), np.uint8)
    labels[:-1] = cells.compress(states > 0, axis=1).astype(np.uint8).T
    states = np.append(states, 1)
    places = np.where(states, (states > 0).cumsum(), (states == 0).cumsum()) - 1
    marks = np.zeros((len(labels), states.max(), -(-rows // BITS) * BITS // 8), np.uint8)
    for state in range(states.max()):
        has_state = states[states > 0] > state
        marks[has_state, state, : -(-rows // 8)] = np.packbits(labels[has_state] == state, axis=1)
    widths = np.where(
        (states > 0) & (states <= MOST_INDICATED) & (len(products) > 0), states - 1, 0
    )
    firsts = widths.cumsum() - widths
    indicated = 1 + np.arange(widths.sum()) - firsts.repeat(widths)
    indicators = labels[places.repeat(widths)] == indicated.astype(np.uint8)[:, None]
    by_row, counts = _padded(numbers, np.int32), np.arange(rows + 1)
    return Columns(
        states,
        places,
        np.where(widths, firsts, -1),
        np.ascontiguousarray(by_row[:, : len(products)].T),
        variance,
        products,
        by_row,
        _padded(indicators.T, np.uint8),
        labels,
        marks.view(np.uint64),
        xlogy(counts, counts),
    )


def _whole_numbers(cells: Floats, variance: float) -> Floats:
    numbers = np.subtract(cells, cells[0], dtype=float)  # so that a constant becomes exactly 0
    numbers -= numbers.mean(axis=0)
    deviations = np.sqrt(np.einsum("ij,ij->j", numbers, numbers) / len(numbers) / variance)
    numbers /= np.where(deviations > 0, deviations, 1)
    return np.rint(numbers, out=numbers)


def _padded(table: NDArray[Any], dtype: type) -> NDArray[Any]:
    padded: NDArray[Any] = np.zeros((len(table), -(-table.shape[1] // LANES) * LANES), dtype)
    padded[:, : table.shape[1]] = table
    return padded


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
