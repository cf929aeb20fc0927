"""How well a numeric variable's parents predict it, by a regression in each group.

The groups share their weights and variance, or each has its own: whichever the BIC prefers.
A symmetric matrix is kept as its lower triangle, row after row. Its rows are for the constant 1,
the variable, and its numeric parents.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, unsigned
from twoslice.structure.mixed.columns import Columns, add_digits, count_groups
from twoslice.structure.scores import Score

# A few rows can be alike by chance, so it takes this many for a group's variance to fall by e.
FEW_ROWS = 4


class Summing(NamedTuple):
    """The workspace. Each array is flat, so that a small family touches little memory."""

    places: Ints  # of each row of a matrix but the first, in `numbers`
    groups: Ints  # (rows,)
    cells: Floats  # by row
    products: Floats  # a matrix for each row
    totals: Floats  # a matrix for each group
    sums: Floats  # the same, with a candidate
    within: Floats  # one matrix, as is the next
    scatter: Floats


def empty_summing(columns: Columns, most_parents: int, groups: int) -> Summing:
    rows, width = columns.labels.shape[1], min(most_parents, len(columns.numbers)) + 3
    size = width * (width + 1) // 2
    return Summing(
        np.empty(width, np.int64),
        np.empty(rows, np.int64),
        np.empty(rows * width),
        np.empty(rows * size),
        np.empty(groups * size),
        np.empty(groups * size),
        np.empty(size),
        np.empty(size),
    )


@inner_kernel
def fit_by_state(
    columns: Columns,
    node: int,
    parents: Ints,
    candidates: Ints,
    score: Score,
    work: Summing,
    fits: Floats,
) -> None:
    """For the parents with each candidate in turn: the deviance, and the free parameters."""
    groups, width, is_summed = count_groups(columns, parents), 2, False
    work.places[1] = columns.places[node]
    for parent in parents:
        work.places[width] = columns.places[parent]
        width += not columns.states[parent]
    for index, candidate in enumerate(candidates):
        states, place, sums = columns.states[candidate], columns.places[candidate], work.sums
        if groups == 1 and states <= 1:  # which needs no pass over the rows
            work.places[width] = place
            _look_up_sums(columns, width + (not states), work)
        else:
            if not is_summed:
                _sum_family(columns, parents, groups, width, work)
            is_summed = True
            if states > 1:
                _split_sums(work, groups, _triangle(width), columns.labels[place], states)
            elif states:
                sums = work.totals
            else:
                _widen_sums(work, groups, width, columns.numbers[place])
        fit = _best_fit(sums, groups * max(states, 1), width + (not states), score, work)
        fits[index, 0], fits[index, 1] = fit


@inner_kernel
def _triangle(width: int) -> int:
    return unsigned(width * (width + 1) // 2)


@inner_kernel
def _look_up_sums(columns: Columns, width: int, work: Summing) -> None:
    work.sums[0] = len(work.groups)
    for i in range(1, width):
        work.sums[_triangle(i)] = 0
        for j in range(1, i + 1):
            work.sums[_triangle(i) + j] = columns.products[work.places[i], work.places[j]]


@inner_kernel
def _sum_family(columns: Columns, parents: Ints, groups: int, width: int, work: Summing) -> None:
    """Fill the workspace from `groups` to `totals`."""
    rows, size = len(work.groups), _triangle(width)
    for row in range(rows):
        work.groups[row], work.cells[unsigned(row * width)] = 0, 1
    add_digits(columns, parents, 1, work.groups)
    for i in range(1, width):
        numbers = columns.numbers[work.places[i]]
        for row in range(rows):
            work.cells[unsigned(row * width + i)] = numbers[row]
    for entry in range(groups * size):
        work.totals[entry] = 0
    for row in range(rows):
        first, entry, total = row * width, row * size, work.groups[row] * size
        for i in range(first, first + width):
            for j in range(first, i + 1):
                product = work.cells[unsigned(i)] * work.cells[unsigned(j)]
                work.products[unsigned(entry)] = product
                work.totals[unsigned(total)] += product
                entry, total = entry + 1, total + 1


@inner_kernel
def _split_sums(work: Summing, groups: int, size: int, labels: Ints, states: int) -> None:
    sums, products = work.sums, work.products
    for entry in range(groups * states * size):
        sums[entry] = 0
    for row in range(len(labels)):
        first = (np.int64(labels[row]) * groups + work.groups[row]) * size
        for entry in range(size):
            sums[unsigned(first + entry)] += products[unsigned(row * size + entry)]


@inner_kernel
def _widen_sums(work: Summing, groups: int, width: int, numbers: Floats) -> None:
    sums, cells, size, wider = work.sums, work.cells, _triangle(width), _triangle(width + 1)
    for group in range(groups):
        for entry in range(wider):
            sums[group * wider + entry] = work.totals[group * size + entry] if entry < size else 0
    for row in range(len(numbers)):
        first, value = work.groups[row] * wider + size, numbers[row]
        for entry in range(width):
            sums[unsigned(first + entry)] += value * cells[unsigned(row * width + entry)]
        sums[unsigned(first + width)] += value * value


@inner_kernel
def _best_fit(
    sums: Floats, groups: int, width: int, score: Score, work: Summing
) -> tuple[float, float]:
    """The parameters are those beyond one mean and one variance."""
    rows, size, within, scatter = len(work.groups), _triangle(width), work.within, work.scatter
    for entry in range(size):
        within[entry] = 0
    for group in range(groups):
        _centre(sums[group * size :], width, scatter)
        for entry in range(size):
            within[entry] += scatter[entry]
    for entry in range(size):
        scatter[entry] = within[entry]
    usual = max(_unexplained(scatter, width, score.floor * rows) / rows, score.floor)
    shared, separate = rows * math.log(usual), 0.0
    if groups == 1:
        return shared, width - 2.0
    for group in range(groups):
        count = sums[group * size]
        padded = max(count, 2.0 * width)  # a small group borrows rows from the others
        _centre(sums[group * size :], width, scatter)
        for entry in range(size):
            scatter[entry] += (padded - count) / rows * within[entry]
        left = _unexplained(scatter, width, score.floor * padded) / padded
        separate += count * math.log(max(left, usual * math.exp(-count / FEW_ROWS), score.floor))
    few, many = groups + width - 3.0, groups * width - 2.0
    is_worth = (shared - separate) * score.rows / rows > (many - few) * math.log(score.rows)
    return (separate, many) if is_worth else (shared, few)


@inner_kernel
def _centre(sums: Floats, width: int, scatter: Floats) -> None:
    count = max(sums[0], 1.0)
    for i in range(width):
        mean = sums[_triangle(i)] / count
        for j in range(i + 1):
            scatter[_triangle(i) + j] = sums[_triangle(i) + j] - mean * sums[_triangle(j)]


@inner_kernel
def _unexplained(scatter: Floats, width: int, floor: float) -> float:
    """The variable's residual sum of squares, by elimination. It overwrites `scatter`."""
    for parent in range(width - 1, 1, -1):
        last = _triangle(parent)
        for i in range(1, parent if scatter[last + parent] > floor else 1):
            slope = scatter[last + i] / scatter[last + parent]
            for j in range(1, i + 1):
                scatter[_triangle(i) + j] -= slope * scatter[last + j]
    return scatter[2]
