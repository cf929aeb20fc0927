"""The sums of products of a numeric family's columns, in each group.

A symmetric matrix is kept as its lower triangle, row after row. Its rows are for the constant 1,
the variable, and its numeric parents. Its `width` is their number.

A few candidates are summed one by one, along the rows. Many are summed in one *scan*, across each
row. As the numbers are whole, both ways give the same sums, and the compiler may vectorise both.
"""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Ints, inner_kernel, large_inner_kernel, unsigned
from twoslice.structure.mixed.columns import Columns, add_digits, count_groups


class Grouped(NamedTuple):
    """A family's rows, sorted by group."""

    labels: Ints  # how many categorical parents the rows were last sorted by, and then which
    groups: Ints  # (rows,): each one's, as they lie in the table
    order: Ints  # (rows,)
    starts: Ints  # of each group in `order`, and then the end
    cells: Ints  # (width, rows), in that order
    sums: Ints  # a matrix for each group, end to end


def empty_grouped(rows: int, parents: int, width: int, groups: int) -> Grouped:
    cells = np.empty((width, rows), np.int32)
    cells[0] = 1
    return Grouped(
        np.full(parents + 1, -1),
        np.empty(rows, np.uint32),
        np.empty(rows, np.uint32),
        np.empty(groups + 2, np.int64),
        cells,
        np.empty(groups * width * (width + 1) // 2, np.int64),
    )


@inner_kernel
def triangle(width: int) -> int:
    return unsigned(width * (width + 1) // 2)


@inner_kernel
def look_up_sums(columns: Columns, places: Ints, sums: Ints) -> None:
    """For a single group, which needs no pass over the rows. `places` are in `numbers`."""
    sums[0] = columns.labels.shape[1]
    for i in range(len(places)):
        sums[triangle(i + 1)] = 0
        for j in range(i + 1):
            sums[triangle(i + 1) + j + 1] = columns.products[places[i], places[j]]


@large_inner_kernel
def sum_family(columns: Columns, parents: Ints, places: Ints, family: Grouped) -> None:
    """Of the `parents`, only the categorical count. The numbers are those at `places`."""
    groups, size, sums = count_groups(columns, parents), triangle(1 + len(places)), family.sums
    is_sorted, count = True, 0
    for parent in parents:
        if columns.states[parent]:
            count += 1
            is_sorted &= family.labels[count] == parent
            family.labels[count] = parent
    if not is_sorted or family.labels[0] != count:
        _sort_rows(columns, parents, groups, family)
    family.labels[0] = count
    for group in range(groups):
        sums[group * size] = family.starts[group + 1] - family.starts[group]
    for i, place in enumerate(places):
        sum_number(family, groups, i + 1, columns.numbers[place], sums[triangle(i + 1) :], size)


@inner_kernel
def _sort_rows(columns: Columns, parents: Ints, groups: int, family: Grouped) -> None:
    """A counting sort."""
    of_row, counts, ends = family.groups, family.starts[2:], family.starts[1:]
    for row in range(len(of_row)):
        of_row[row] = 0
    add_digits(columns, parents, 1, of_row)
    for group in range(groups + 2):
        family.starts[group] = 0
    for row in range(len(of_row)):
        counts[of_row[row]] += 1
    for group in range(groups):
        counts[group] += ends[group]
    for row in range(len(of_row)):
        place = ends[of_row[row]]
        family.order[unsigned(place)], ends[of_row[row]] = row, place + 1


@large_inner_kernel
def sum_number(
    family: Grouped, groups: int, width: int, numbers: Ints, sums: Ints, stride: int
) -> None:
    """The next row of each group's matrix, which goes to `sums[group * stride:]`."""
    order, added = family.order, family.cells[width]
    for place in range(len(order)):
        added[place] = numbers[order[place]]
    for group in range(groups):
        start, end = family.starts[group], family.starts[group + 1]
        for i in range(width + 1):
            first, second, total = added[start:end], family.cells[i, start:end], 0
            for place in range(len(first)):
                total += np.int64(first[place]) * second[place]
            sums[group * stride + i] = total


@inner_kernel
def scan_numbers(columns: Columns, family: Grouped, groups: int, width: int, sums: Ints) -> None:
    """As `sum_number` for all. `sums` gets the shape (groups, width + 1, lanes)."""
    lanes = columns.by_row.shape[1]
    for group in range(groups):
        start, end = family.starts[group], family.starts[group + 1]
        block = sums[group * (width + 1) * lanes :][: (width + 1) * lanes]
        _multiply(family.cells[:width], columns.by_row, family.order, start, end, block)
        squares = block[width * lanes :]
        for row in family.order[start:end]:
            numbers = columns.by_row[row]
            for lane in range(lanes):
                squares[lane] += np.int64(numbers[lane]) * numbers[lane]


@inner_kernel
def scan_labels(
    columns: Columns, family: Grouped, groups: int, width: int, products: Ints, sums: Ints
) -> None:
    """Each group's matrix within each indicator. `sums` gets the shape (groups, entries, lanes)."""
    for i in range(width):
        for j in range(i + 1):
            first, second, product = family.cells[i], family.cells[j], products[triangle(i) + j]
            for place in range(len(product)):
                product[place] = np.int64(first[place]) * second[place]
    size = triangle(width) * columns.indicators.shape[1]
    for group in range(groups):
        start, end = family.starts[group], family.starts[group + 1]
        block = sums[group * size :][:size]
        _multiply(products[: triangle(width)], columns.indicators, family.order, start, end, block)


@inner_kernel
def _multiply(weights: Ints, table: Ints, order: Ints, start: int, end: int, sums: Ints) -> None:
    """`weights[:, start:end] @ table[order[start:end]]`, by four rows to save stores."""
    lanes, last = table.shape[1], end - 1
    for entry in range(len(sums)):
        sums[entry] = 0
    for a in range(start, end, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        rows = table[order[a]], table[order[b]], table[order[c]], table[order[d]]
        for entry in range(len(weights)):
            each, totals = weights[entry], sums[entry * lanes :]
            first, second = np.int64(each[a]), np.int64(each[b] if b > a else 0)
            third, fourth = np.int64(each[c] if c > b else 0), np.int64(each[d] if d > c else 0)
            for lane in range(lanes):
                totals[lane] += (
                    first * rows[0][lane]
                    + second * rows[1][lane]
                    + third * rows[2][lane]
                    + fourth * rows[3][lane]
                )
