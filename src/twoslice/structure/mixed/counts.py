"""How well a categorical variable's parents predict it, from counts.

A *cell* is a group with one state of the variable. Few cells are counted 64 rows at a time, as the
bits that two sets of rows share; many are counted row by row.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twoslice.compute import Floats, Ints, inner_kernel, unsigned
from twoslice.structure.mixed.columns import Columns, add_digits, count_groups

MOST_MARKED = 256  # pairs of sets; past this, counting row by row is quicker
_ODD, _PAIRS, _NIBBLES, _BYTES = (np.uint64((2**64 - 1) // n) for n in (3, 5, 17, 255))

Marks = NDArray[np.uint64]


class Counting(NamedTuple):
    """The workspace."""

    cells: Ints  # (rows,)
    marks: Marks  # (MOST_MARKED, words): each cell's rows
    totals: Ints  # (MOST_MARKED,): and their number
    counts: Ints  # by a candidate's state, and then by cell


def empty_counting(columns: Columns, groups: int) -> Counting:
    return Counting(
        np.empty(columns.labels.shape[1], np.int32),
        np.empty((MOST_MARKED, columns.marks.shape[2]), np.uint64),
        np.empty(MOST_MARKED, np.int64),
        np.empty(groups * columns.marks.shape[1], np.int64),
    )


@inner_kernel
def fit_counts(
    columns: Columns, node: int, parents: Ints, candidates: Ints, work: Counting, fits: Floats
) -> None:
    """For the parents with each candidate in turn: the deviance, and the free parameters."""
    states, groups = columns.states[node], count_groups(columns, parents)
    cells, is_marked, is_numbered = groups * states, False, False
    even = 2 * len(work.cells) * math.log(states)  # less this, no deviance is positive
    for index, candidate in enumerate(candidates):
        its_states = columns.states[candidate]
        counts = work.counts[: cells * its_states]
        if cells * max(its_states - 1, 1) <= MOST_MARKED:
            if not is_marked:
                _mark_cells(columns, node, parents, work)
            is_marked = True
            _count_marked(work, cells, columns.marks[columns.places[candidate]], counts)
        else:
            if not is_numbered:
                _number_cells(columns, node, parents, work.cells)
            is_numbered = True
            _count_rows(work.cells, cells, columns.labels[columns.places[candidate]], counts)
        fits[index, 0] = _deviance(counts, states, columns.n_log_n) - even
        fits[index, 1] = groups * its_states * (states - 1)


@inner_kernel
def _mark_cells(columns: Columns, node: int, parents: Ints, work: Counting) -> None:
    cells, marks = columns.states[node], work.marks
    for cell in range(cells):
        in_state = columns.marks[columns.places[node], cell]
        for word in range(len(in_state)):
            marks[cell, word] = in_state[word]
    for parent in parents:
        for state in range(columns.states[parent] - 1, -1, -1):  # state 0 overwrites its source
            in_state = columns.marks[columns.places[parent], state]
            for cell in range(cells):
                whole, part = marks[cell], marks[state * cells + cell]
                for word in range(len(in_state)):
                    part[word] = whole[word] & in_state[word]
        cells *= columns.states[parent]
    for cell in range(cells):
        work.totals[cell] = _shared_bits(marks[cell], marks[cell])


@inner_kernel
def _count_marked(work: Counting, cells: int, marks: Marks, counts: Ints) -> None:
    last = len(counts) // cells - 1
    for cell in range(cells):
        left = work.totals[cell]
        for state in range(last):
            shared = _shared_bits(work.marks[cell], marks[state]) if left else 0
            counts[unsigned(state * cells + cell)] = shared
            left -= shared
        counts[unsigned(last * cells + cell)] = left


@inner_kernel
def _shared_bits(first: Marks, second: Marks) -> int:
    total = np.int64(0)
    for word in range(len(first)):
        # The compiler knows these lines as the processor's instruction for counting bits.
        bits = first[word] & second[word]
        bits -= (bits >> np.uint64(1)) & _ODD
        bits = (bits & _PAIRS) + ((bits >> np.uint64(2)) & _PAIRS)
        bits = (bits + (bits >> np.uint64(4))) & _NIBBLES
        total += np.int64((bits * _BYTES) >> np.uint64(56))
    return int(total)


@inner_kernel
def _number_cells(columns: Columns, node: int, parents: Ints, cells: Ints) -> None:
    labels = columns.labels[columns.places[node]]
    for row in range(len(cells)):
        cells[row] = labels[row]
    add_digits(columns, parents, columns.states[node], cells)


@inner_kernel
def _count_rows(of_row: Ints, cells: int, labels: NDArray[np.uint8], counts: Ints) -> None:
    for place in range(len(counts)):
        counts[place] = 0
    for row in range(len(of_row)):
        counts[unsigned(np.int64(labels[row]) * cells + of_row[row])] += 1


@inner_kernel
def _deviance(counts: Ints, states: int, n_log_n: Floats) -> float:
    log_likelihood = 0.0
    for first in range(0, len(counts), states):
        rows, by_cell = 0, 0.0
        for count in counts[first : first + states]:
            rows += count
            by_cell += n_log_n[unsigned(count)]
        log_likelihood += by_cell - n_log_n[unsigned(rows)]
    return -2 * log_likelihood
