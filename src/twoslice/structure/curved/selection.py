"""One column's regression on lines, curves and products, from the correlations of their terms.

A block has `TERMS` places for each candidate: its line, and then its bends. The target is candidate
0, and any products come last. Terms enter and leave by the sweep operator (Goodnight, 1979).
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, large_inner_kernel
from twoslice.structure.curved.terms import TERMS
from twoslice.structure.families import TIE
from twoslice.structure.scores import Score

MOST_PRODUCTS = 8  # of one variable
RIDGE = 1e-8  # so that a term which others determine can still be swept


class Sweeps(NamedTuple):
    """A workspace. After a selection, `matrix` begins with the slopes of the terms `in_use`."""

    matrix: Floats
    in_use: Bools  # by term
    improves: Bools  # by candidate: whether it would be worth taking, allowed or not
    members: Ints  # the terms of one move
    small: Floats


def empty_sweeps(candidates: int) -> Sweeps:
    size, most = candidates * TERMS + MOST_PRODUCTS, TERMS + MOST_PRODUCTS + 1
    marks = np.zeros(size, bool), np.zeros(candidates, bool)
    return Sweeps(np.empty(size * size), *marks, np.zeros(most, np.int64), np.empty((most, most)))


@kernel
def select_in_block(
    block: Floats, products: Ints, chosen: Ints, count: int, fixed: int, score: Score, work: Sweeps
) -> tuple[int, float]:
    allowed = np.ones((len(block) - len(products)) // TERMS, np.bool_)
    return select_terms(block, products.ravel(), allowed, chosen, count, fixed, score, work)


@large_inner_kernel
def select_terms(
    block: Floats,
    products: Ints,
    allowed: Bools,
    chosen: Ints,
    count: int,
    fixed: int,
    score: Score,
    work: Sweeps,
) -> tuple[int, float]:
    """As `stepwise.select`, by the best move until none helps. `products` has pairs, end to end."""
    size, width, total = len(block), len(allowed), score.penalty * count
    matrix = work.matrix[: size * size].reshape(size, size)
    for i in range(size):
        for j in range(size):
            matrix[i, j] = block[i, j]
        matrix[i, i], work.in_use[i] = 1 + RIDGE, False
    for candidate in chosen[:count]:
        _sweep(matrix, int(np.int64(candidate)) * TERMS, work.in_use)
    for _ in range(10 * size):
        best, least, left = -1, -TIE, max(matrix[0, 0], score.floor)
        for move in range(2, size - (TERMS - 2) * width):
            terms, cost, first, second = _gather(move, width, products, score, work)
            after = max(_variance_after(matrix, terms, work), score.floor)
            change, is_parent = (
                score.rows * math.log(after / left) + cost,
                work.in_use[first * TERMS],
            )
            if move < 2 * width:
                work.improves[first] = (change < -TIE) | (move % 2 == 1 and work.improves[first])
            added = int(not is_parent) + int(second != first and not work.in_use[second * TERMS])
            is_barred = is_parent and move == 2 * first and first <= fixed
            is_barred |= not (allowed[first] and allowed[second])
            if change < least and not (is_barred or (added and count + added > score.most_parents)):
                best, least = move, change
        if best < 0:
            break
        terms, cost, _, _ = _gather(best, width, products, score, work)
        for term in work.members[1:terms]:
            _sweep(matrix, term, work.in_use)
        total, count = total + cost, count - count
        for candidate in range(1, width):
            if work.in_use[candidate * TERMS]:
                chosen[count] = candidate
                count += 1
    return count, score.rows * math.log(max(matrix[0, 0], score.floor)) + total


@inner_kernel
def _gather(
    move: int, width: int, products: Ints, score: Score, work: Sweeps
) -> tuple[int, float, int, int]:
    """List a move's terms after the target. Returns their end, its cost, and its two candidates.

    Each candidate has a move that takes or drops it, and one for its curve. Each product has one.
    """
    members, in_use, end, cost = work.members, work.in_use, 1, 0.0
    first = second = move // 2
    if move >= 2 * width:
        first, second = products[2 * (move - 2 * width)], products[2 * (move - 2 * width) + 1]
    line, is_whole = first * TERMS, move < 2 * width and move % 2 == 0
    leaves = is_whole and in_use[line]
    for term in range(line, second * TERMS + 1, max(second - first, 1) * TERMS):
        if leaves or not in_use[term]:
            members[end], end, cost = term, end + 1, cost + score.penalty
    if move < 2 * width and (not is_whole or in_use[line + 1]):
        for term in range(line + 1, line + TERMS):
            members[end], end = term, end + 1
        cost += score.curve_penalty
    for product in range(len(products) // 2):
        term, is_in = (
            width * TERMS + product,
            first in (products[2 * product], products[2 * product + 1]),
        )
        if move == 2 * width + product or (leaves and is_in and in_use[term]):
            members[end], end, cost = term, end + 1, cost + score.penalty
    return end, -cost if in_use[members[1]] else cost, first, second


@inner_kernel
def _variance_after(matrix: Floats, end: int, work: Sweeps) -> float:
    """The target's, if the members were swept."""
    small = work.small
    for i in range(end):
        for j in range(i + 1):
            small[i, j] = matrix[work.members[i], work.members[j]]
    for pivot in range(end - 1, 0, -1):
        for i in range(pivot):
            factor = small[pivot, i] / small[pivot, pivot]
            for j in range(i + 1):
                small[i, j] -= factor * small[pivot, j]
    return small[0, 0]


@large_inner_kernel
def _sweep(matrix: Floats, term: int, in_use: Bools) -> None:
    pivot, pivots = matrix[term, term], matrix[term]
    for i, row in enumerate(matrix):
        if i != term:
            factor = row[term] / pivot
            for j in range(len(row)):
                row[j] -= factor * pivots[j]
    for i in range(len(matrix)):
        matrix[i, term] = pivots[i] = pivots[i] / abs(pivot)
    pivots[term], in_use[term] = -1 / pivot, not in_use[term]
