"""A *group* is the rows that agree in the states of a variable's categorical parents."""

import numpy as np

from twoslice.compute import Ints, inner_kernel
from twoslice.structure.mixed.columns import Columns

MOST_GROUPS = 4096  # each is a row of the model's conditional
ROWS_PER_GROUP = 3  # on average; with fewer, a regression could fit them by chance


@inner_kernel
def count_groups(columns: Columns, parents: Ints) -> int:
    """Or some number above MOST_GROUPS."""
    groups = 1
    for parent in parents:
        groups = min(groups * max(columns.states[parent], 1), MOST_GROUPS + 1)
    return groups


@inner_kernel
def most_groups(columns: Columns) -> int:
    """Only required parents may make more."""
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
