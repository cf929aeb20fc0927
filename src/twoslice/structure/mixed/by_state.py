"""How well a numeric variable's parents predict it, by a regression in each group.

The groups share their weights and variance, or each has its own: whichever the BIC prefers.
The matrices are laid out as in `moments`.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, large_inner_kernel, unsigned
from twoslice.structure.mixed.columns import Columns, count_groups
from twoslice.structure.mixed.moments import (
    Grouped,
    empty_grouped,
    look_up_sums,
    scan_labels,
    scan_numbers,
    sum_family,
    sum_number,
    triangle,
)
from twoslice.structure.scores import Score

# A few rows can be alike by chance, so it takes this many for a group's variance to fall by e.
FEW_ROWS = 4
# Costs, in those of one sum in one lane of a scan: to fetch a number, to sort by a label, for one
# sum along the rows, and for a scan to start one across them.
FETCH, SORT, ALONG, ACROSS = 8, 60, 2, 24
MOST_PRODUCTS = 36  # that a scan of labels keeps for each row: those of six numeric parents
MOST_SCANNED = 2**19  # sums


class Solving(NamedTuple):
    """All that it takes to go from sums to a fit."""

    rows: int
    variance: float  # of each column
    centred: Floats  # a matrix for each group
    within: Floats  # one matrix, as is the next
    scatter: Floats


class Summing(NamedTuple):
    """The workspace."""

    places: Ints  # of the variable and its numeric parents, in `numbers`
    parents: Ints  # with a candidate
    family: Grouped
    joined: Grouped  # the family with a candidate
    products: Ints  # (entries of a matrix, rows)
    with_numbers: Ints  # from a scan, as is the next
    with_labels: Ints
    solving: Solving


def empty_summing(columns: Columns, most_parents: int, groups: int, split: int) -> Summing:
    """The parents make at most so many `groups`, and so many are `split` by a candidate."""
    rows, width = columns.labels.shape[1], min(most_parents, len(columns.numbers)) + 3
    size = width * (width + 1) // 2
    return Summing(
        np.empty(width, np.int64),
        np.empty(most_parents + 1, np.int32),
        empty_grouped(rows, most_parents, width, groups),
        empty_grouped(rows, most_parents + 1, width, split),
        np.empty((min(size, MOST_PRODUCTS), rows), np.int64),
        np.empty(min(groups * width * columns.by_row.shape[1], MOST_SCANNED), np.int64),
        np.empty(min(groups * size * columns.indicators.shape[1], MOST_SCANNED), np.int64),
        Solving(rows, columns.variance, np.empty(split * size), *np.empty((2, size))),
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
    groups, width = count_groups(columns, parents), _list_family(columns, node, parents, work)
    family, joined, places = work.family, work.joined, work.places[: width - 1]
    numbers = labels = 0
    for candidate in candidates:
        numbers += groups > 1 and not columns.states[candidate]
        labels += _has_indicators(columns, candidate)
    size = triangle(width)
    scans_numbers = _pays(numbers, FETCH, columns.by_row, groups, width + 1, work.with_numbers)
    scans_labels = _pays(labels, SORT, columns.indicators, groups, size, work.with_labels)
    scans_labels &= size <= len(work.products)
    if groups > 1 or scans_labels:
        sum_family(columns, parents, places, family)
    if scans_numbers:
        scan_numbers(columns, family, groups, width, work.with_numbers)
    if scans_labels:
        scan_labels(columns, family, groups, width, work.products, work.with_labels)
    for index, candidate in enumerate(candidates):
        states, place, sums = columns.states[candidate], columns.places[candidate], joined.sums
        if groups == 1 and states <= 1:
            work.places[width - 1] = place
            look_up_sums(columns, work.places[: width - states], sums)
        elif states == 1:
            sums = family.sums
        elif not states:
            _widen_sums(columns, groups, width, place, scans_numbers, work)
        elif scans_labels and _has_indicators(columns, candidate):
            _split_sums(columns, groups * size, candidate, work)
        else:
            work.parents[len(parents)] = candidate
            sum_family(columns, work.parents[: len(parents) + 1], places, joined)
        fit = _best_fit(sums, groups * max(states, 1), width + (not states), score, work.solving)
        fits[index, 0], fits[index, 1] = fit


@kernel
def fit_errors(columns: Columns, node: int, parents: Ints, score: Score, work: Summing) -> Floats:
    """In each row: the variable's error, and its deviation, in those of the variable."""
    groups, width = count_groups(columns, parents), _list_family(columns, node, parents, work)
    family, solving, size, scatter = (
        work.family,
        work.solving,
        triangle(width),
        work.solving.scatter,
    )
    sum_family(columns, parents, work.places[: width - 1], family)
    is_separate = _best_fit(family.sums, groups, width, score, solving)[1] > groups + width - 3
    rows, floor = len(family.order), score.floor * columns.variance
    result, weights = np.empty((2, rows)), np.empty(width)
    for group in range(groups):
        start, end = family.starts[group], family.starts[group + 1]
        if is_separate:
            variance = _group_variance(solving, group, end - start, width, floor)
        else:
            variance = _shared_variance(solving, width, floor)
        weights[0], weights[1] = 0, columns.variance**-0.5
        for parent in range(2, width):  # back substitution
            last, weights[parent] = triangle(parent), 0
            for i in range(1, parent if scatter[last + parent] else 1):
                weights[parent] -= weights[i] * scatter[last + i] / scatter[last + parent]
        for i in range(1, width):
            weights[0] -= weights[i] * family.sums[group * size + triangle(i)] / max(end - start, 1)
        deviation = math.sqrt(variance / columns.variance)
        for place in range(start, end):
            error = 0.0
            for i in range(width):
                error += weights[i] * family.cells[i, unsigned(place)]
            row = family.order[place]
            result[0, row], result[1, row] = error, deviation
    return result


@inner_kernel
def _list_family(columns: Columns, node: int, parents: Ints, work: Summing) -> int:
    """Returns the width."""
    work.places[0], count = columns.places[node], 1
    for index, parent in enumerate(parents):
        work.parents[index], work.places[count] = parent, columns.places[parent]
        count += not columns.states[parent]
    return count + 1


@inner_kernel
def _has_indicators(columns: Columns, column: int) -> bool:
    return bool(columns.lanes[column] >= 0)


@inner_kernel
def _pays(candidates: int, setup: int, table: Ints, groups: int, sums: int, room: Ints) -> bool:
    """Whether to scan the table, where each candidate needs so many `sums` in each group."""
    lanes = table.shape[1]
    is_quicker = sums * (lanes + ACROSS) < candidates * (setup + sums * ALONG)
    return is_quicker and groups * sums * lanes <= len(room)


@inner_kernel
def _widen_sums(
    columns: Columns, groups: int, width: int, place: int, is_scanned: bool, work: Summing
) -> None:
    sums, size, wider = work.joined.sums, triangle(width), triangle(width + 1)
    for group in range(groups):
        for entry in range(size):
            sums[unsigned(group * wider + entry)] = work.family.sums[unsigned(group * size + entry)]
        for i in range(width + 1 if is_scanned else 0):
            scanned = (group * (width + 1) + i) * columns.by_row.shape[1] + place
            sums[unsigned(group * wider + size + i)] = work.with_numbers[unsigned(scanned)]
    if not is_scanned:
        sum_number(work.family, groups, width, columns.numbers[place], sums[size:], wider)


@inner_kernel
def _split_sums(columns: Columns, entries: int, candidate: int, work: Summing) -> None:
    """From a scan. The first state has what the others leave."""
    sums, lanes = work.joined.sums, columns.indicators.shape[1]
    for entry in range(entries):
        left, first = work.family.sums[entry], entry * lanes + columns.lanes[candidate] - 1
        for state in range(1, columns.states[candidate]):
            part = work.with_labels[unsigned(first + state)]
            sums[unsigned(state * entries + entry)], left = part, left - part
        sums[entry] = left


@large_inner_kernel
def _best_fit(
    sums: Ints, groups: int, width: int, score: Score, work: Solving
) -> tuple[float, float]:
    """The parameters are those beyond one mean and one variance."""
    rows, size, floor = work.rows, triangle(width), score.floor * work.variance
    for entry in range(size):
        work.within[entry] = 0
    for group in range(groups):
        _centre(sums, unsigned(group * size), width, work)
    usual = math.log(_shared_variance(work, width, floor) / work.variance)
    shared, separate = rows * usual, 0.0
    if groups == 1:
        return shared, width - 2.0
    for group in range(groups):
        count = sums[unsigned(group * size)]
        if count:
            its = math.log(_group_variance(work, group, count, width, floor) / work.variance)
            separate += count * max(its, usual - count / FEW_ROWS)
    few, many = groups + width - 3.0, groups * width - 2.0
    is_worth = (shared - separate) * score.rows / rows > (many - few) * math.log(score.rows)
    return (separate, many) if is_worth else (shared, few)


@inner_kernel
def _centre(sums: Ints, first: int, width: int, work: Solving) -> None:
    """Fill a group's part of `centred`, and add that to `within`."""
    for i in range(1, width):
        mean = sums[unsigned(first + triangle(i))] / max(sums[first], 1)
        for j in range(1, i + 1):
            entry, total = unsigned(triangle(i) + j), sums[unsigned(first + triangle(j))]
            centred = sums[unsigned(first + entry)] - mean * total
            work.centred[unsigned(first + entry)] = centred
            work.within[entry] += centred


@inner_kernel
def _shared_variance(work: Solving, width: int, floor: float) -> float:
    for entry in range(triangle(width)):
        work.scatter[entry] = work.within[entry]
    return _unexplained(work.scatter, width, work.rows, floor)


@inner_kernel
def _group_variance(work: Solving, group: int, count: int, width: int, floor: float) -> float:
    """A small group borrows rows from the others."""
    padded, first = max(count, 2 * width), group * triangle(width)
    borrowed = (padded - count) / work.rows
    for i in range(1, width):
        for entry in range(triangle(i) + 1, triangle(i + 1)):
            centred = work.centred[unsigned(first + entry)]
            work.scatter[unsigned(entry)] = centred + borrowed * work.within[unsigned(entry)]
    return _unexplained(work.scatter, width, padded, floor)


@inner_kernel
def _unexplained(scatter: Floats, width: int, rows: int, floor: float) -> float:
    """The variable's residual variance, by elimination. A redundant parent's pivot is left 0."""
    for parent in range(width - 1, 1, -1):
        last = triangle(parent)
        pivot = scatter[unsigned(last + parent)]
        if pivot <= floor * rows:
            scatter[last + parent] = 0
            continue
        for i in range(1, parent):
            slope = scatter[unsigned(last + i)] / pivot
            for j in range(1, i + 1):
                scatter[unsigned(triangle(i) + j)] -= slope * scatter[unsigned(last + j)]
    return max(float(scatter[2]) / rows, floor)
