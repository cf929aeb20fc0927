"""One column's regression on others, from correlations: choosing and ranking its predictors."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, large_inner_kernel, squared
from twoslice.structure.families import TIE
from twoslice.structure.scores import Score


class Stepwise(NamedTuple):
    """The workspace of a regression that grows by one predictor at a time."""

    factor: Floats  # (predictors, columns): rows of the Cholesky factor
    inverse: Floats  # (predictors, predictors): the inverse of its square part
    slopes: Floats  # (predictors,)
    precisions: Floats  # (predictors,): the diagonal of the predictors' inverse correlations
    variance: Floats  # (columns,): what the predictors leave of each column
    covariance: Floats  # (columns,): and of its covariance with the target
    gains: Floats  # (columns,): scratch
    gain_bits: Ints  # the same memory


def empty_stepwise(most: int, columns: int) -> Stepwise:
    """For at most so many predictors."""
    factor, inverse = np.empty((most + 1, columns)), np.empty((most + 1, most + 1))
    slopes, precisions = np.empty((2, most + 1))
    variance, covariance, gains = np.empty((3, columns))
    bits = gains.view(np.int64)
    return Stepwise(factor, inverse, slopes, precisions, variance, covariance, gains, bits)


@inner_kernel
def insert_ranked(best: Ints, sizes: Floats, column: int, size: float) -> None:
    """Put a column among the best, which are sorted by falling size, in place of the last."""
    place = len(sizes) - 1
    while place and sizes[place - 1] < size:
        sizes[place], best[place] = sizes[place - 1], best[place - 1]
        place -= 1
    sizes[place], best[place] = size, column


@inner_kernel
def select(
    matrix: Floats,
    target: int,
    allowed: Bools,
    chosen: Ints,
    count: int,
    fixed: int,
    score: Score,
    work: Stepwise,
) -> tuple[int, float]:
    """Drop, add and swap predictors until none of these helps. Returns their count and score.

    It starts from `chosen[:count]`, and keeps the first `fixed`. `work` is left as the result.
    """
    worth = math.exp(-score.penalty / score.rows)  # what a predictor may leave of the variance
    regress_on(matrix, target, len(allowed), chosen[:count], score.floor, work)
    # Each change lowers the score, so only rounding could use up this many.
    for _ in range(10 * score.most_parents):
        left = max(work.variance[target], score.floor)
        weakest, loss = _weakest(work, fixed, count)
        if left < (work.variance[target] + loss) * worth:
            best, gain = _strongest(work, allowed, score.floor)
            if not gain or left == score.floor:
                break
            if count < score.most_parents and max(left - gain, score.floor) < left * worth:
                _include(matrix, len(allowed), count, best, score.floor, work)
                chosen[count] = best
                count += 1
                continue
            weakest, loss = _weakest_beside(work, fixed, count, best)
            if loss > gain - left * TIE / score.rows:
                break
            chosen[weakest] = best
        else:
            count -= 1
            chosen[weakest] = chosen[count]
        regress_on(matrix, target, len(allowed), chosen[:count], score.floor, work)
    left = max(work.variance[target], score.floor)
    return count, score.rows * math.log(left) + score.penalty * count


@inner_kernel
def regress_on(
    matrix: Floats, target: int, columns: int, predictors: Ints, floor: float, work: Stepwise
) -> None:
    """Start `work` afresh, on the matrix's first `columns`."""
    for column in range(columns):
        work.variance[column] = 1
        work.covariance[column] = matrix[target, column]
    for count in range(len(predictors)):
        _include(matrix, columns, count, int(np.int64(predictors[count])), floor, work)


@large_inner_kernel
def _include(
    matrix: Floats, columns: int, count: int, new: int, floor: float, work: Stepwise
) -> None:
    """A predictor that the others determine gets a slope of zero."""
    scale = 1 / math.sqrt(work.variance[new]) if work.variance[new] > floor else 0.0
    shared = work.covariance[new] * scale
    _extend_inverse(work, count, new, scale)
    work.slopes[count] = work.precisions[count] = 0
    for index in range(count + 1):
        work.slopes[index] += work.inverse[count, index] * shared
        work.precisions[index] += squared(work.inverse[count, index])

    row, variance, covariance = work.factor[count], work.variance, work.covariance
    for column in range(columns):
        row[column] = matrix[new, column]
    for index in range(count):
        earlier, weight = work.factor[index], work.factor[index, new]
        for column in range(columns):
            row[column] -= weight * earlier[column]
    for column in range(columns):
        row[column] *= scale
        variance[column] -= row[column] * row[column]
        covariance[column] -= row[column] * shared


@inner_kernel
def _extend_inverse(work: Stepwise, count: int, new: int, scale: float) -> None:
    for index in range(count):
        total = 0.0
        for later in range(index, count):
            total += work.factor[later, new] * work.inverse[later, index]
        work.inverse[count, index] = -total * scale
    work.inverse[count, count] = scale


@inner_kernel
def _strongest(work: Stepwise, allowed: Bools, floor: float) -> tuple[int, float]:
    """The column that would explain most of the target's variance, and how much."""
    variance, covariance, gains = work.variance, work.covariance, work.gains
    for column in range(len(allowed)):
        usable = allowed[column] & (variance[column] > floor)
        gains[column] = squared(covariance[column]) / variance[column] if usable else 0.0
    # Positive floats sort as their bits do, and only a maximum of integers vectorises.
    bits, top = work.gain_bits, 0
    for column in range(len(allowed)):
        top = max(top, bits[column])
    best = 0
    while bits[best] != top:
        best += 1
    return best, gains[best]


@inner_kernel
def _weakest(work: Stepwise, fixed: int, count: int) -> tuple[int, float]:
    """The place of the predictor whose loss would add least variance, and how much."""
    weakest, least = -1, math.inf
    for index in range(fixed, count):
        loss = squared(work.slopes[index]) / max(work.precisions[index], 1.0)
        if loss < least:
            weakest, least = index, loss
    return weakest, least


@inner_kernel
def _weakest_beside(work: Stepwise, fixed: int, count: int, new: int) -> tuple[int, float]:
    """The predictor that would be missed least once `new` is one too, and by how much."""
    scale = 1 / math.sqrt(work.variance[new])
    _extend_inverse(work, count, new, scale)
    weakest, least = -1, math.inf
    for index in range(fixed, count):
        entry = work.inverse[count, index]
        slope = work.slopes[index] + entry * work.covariance[new] * scale
        loss = squared(slope) / (work.precisions[index] + squared(entry))
        if loss < least:
            weakest, least = index, loss
    return weakest, least


@inner_kernel
def rank_columns(
    matrix: Floats,
    target: int,
    given: Ints,
    allowed: Bools,
    floor: float,
    work: Stepwise,
    best: Ints,
    strengths: Floats,
) -> None:
    """Fill the last two with the allowed columns of the strongest partial correlations."""
    regress_on(matrix, target, len(allowed), given, floor, work)
    left = max(work.variance[target], floor)
    for column in range(len(allowed)):
        square = squared(work.covariance[column]) / (left * max(work.variance[column], floor))
        if square > strengths[-1] and allowed[column]:
            insert_ranked(best, strengths, column, square)
    for place in range(len(strengths)):
        if strengths[place] > 0:
            strengths[place] = math.sqrt(strengths[place])
