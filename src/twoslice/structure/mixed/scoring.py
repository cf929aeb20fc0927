"""The score of a family of either kind: its deviance, plus penalties. Lower is better.

A parent's first parameter costs the penalty, as in a numeric table, and any other log(rows).
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.structure.mixed.by_state import Summing, fit_by_state
from twoslice.structure.mixed.columns import NO_COLUMN, Columns, count_groups, most_groups
from twoslice.structure.mixed.counts import Counting, fit_counts
from twoslice.structure.scores import Score

DEVIANCE, PARAMETERS, SCORE = 0, 1, 2  # the entries of a *fit*
EXPLAINED, SURPRISE, SCORE_GAINED = 0, 1, 2  # and those of `weigh_columns`


class Fitter(NamedTuple):
    """A table, its score, and one thread's workspace."""

    columns: Columns
    score: Score
    counting: Counting
    summing: Summing


@kernel
def fit_with_each(fitter: Fitter, node: int, parents: Ints, candidates: Ints, fits: Floats) -> None:
    """Fill a row of `fits` for the parents with each candidate. All must pass `may_join`."""
    columns, score = fitter.columns, fitter.score
    if columns.states[node]:
        fit_counts(columns, node, parents, candidates, fitter.counting, fits)
    else:
        fit_by_state(columns, node, parents, candidates, score, fitter.summing, fits)
    for index, candidate in enumerate(candidates):
        count = len(parents) + (candidate != NO_COLUMN)
        fits[index, DEVIANCE] *= score.rows / columns.labels.shape[1]
        further = (fits[index, PARAMETERS] - count) * math.log(score.rows)
        fits[index, SCORE] = fits[index, DEVIANCE] + score.penalty * count + further


@inner_kernel
def may_join(columns: Columns, node: int, groups: int, candidate: int) -> bool:
    """Whether the node can have one more parent, beside those that make so many groups."""
    if not columns.states[candidate]:
        return not columns.states[node]
    return groups * columns.states[candidate] <= most_groups(columns)


@inner_kernel
def surprise(without: Floats, added: Floats) -> float:
    """From two fits, about the squared z-score of the parent that tells them apart.

    It is twice the exponent of Chernoff's bound on the chi-squared tail, which for one degree of
    freedom is close to the gain itself.
    """
    gain = without[DEVIANCE] - added[DEVIANCE]
    freedom = max(added[PARAMETERS] - without[PARAMETERS], 1.0)
    if freedom == 1:
        return max(gain, 0.0)
    return gain - freedom * (1 + math.log(gain / freedom)) if gain > freedom else 0.0


@kernel
def weigh_columns(fitter: Fitter, node: int, parents: Ints, others: Ints) -> Floats:
    """A row for each parent, and then for each other column, given the node's other parents.

    It holds the deviance that it explains beyond chance, its `surprise`, and the score it gains.
    All are 0 for a column that cannot join.
    """
    columns, count = fitter.columns, len(parents)
    groups, places = count_groups(columns, parents), np.empty(len(others), np.int64)
    pool, size = np.full(len(others) + 1, NO_COLUMN, np.int32), 0
    for place, column in enumerate(others):
        if may_join(columns, node, groups, column):
            pool[size], places[size] = column, count + place
            size += 1
    fits, less = np.empty((size + 1, 3)), np.empty((1, 3))
    weights, rest = np.zeros((count + len(others), 3)), np.empty(count, np.int32)
    for place in range(count):
        rest[place] = parents[place]
    fit_with_each(fitter, node, rest, pool[: size + 1], fits)
    for index in range(size):
        _compare(fits[size], fits[index], fitter.score.penalty, weights[places[index]])
    for place in range(count):
        rest[0], rest[place] = rest[place], rest[0]
        fit_with_each(fitter, node, rest[1:], pool[size : size + 1], less)
        _compare(less[0], fits[size], fitter.score.penalty, weights[place])
    return weights


@inner_kernel
def _compare(without: Floats, added: Floats, penalty: float, weights: Floats) -> None:
    by_chance = max(added[PARAMETERS] - without[PARAMETERS] - 1, 0.0)
    weights[SCORE_GAINED] = without[SCORE] - added[SCORE]
    # A parent can also gain by saving parameters, as the groups then share their weights.
    least = max(weights[SCORE_GAINED] + penalty, 0.0)
    weights[EXPLAINED] = max(without[DEVIANCE] - added[DEVIANCE] - by_chance, least)
    weights[SURPRISE] = max(surprise(without, added), least)


@kernel
def score_sets(fitter: Fitter, node: int, sets: Ints, required: int) -> Floats:
    """The node's score with each set of parents, given as bits; infinite if it is too large."""
    columns, scores, fits = fitter.columns, np.full(len(sets), math.inf), np.empty((1, 3))
    parents, nothing = np.empty(len(columns.states), np.int32), np.full(1, NO_COLUMN, np.int32)
    for index, bits in enumerate(sets):
        count, is_possible = 0, True
        for part in (bits & required, bits & ~required):
            for column in range(len(parents) - 1):
                if is_possible and part >> column & 1:
                    groups = count_groups(columns, parents[:count])
                    is_possible = part == bits & required or may_join(columns, node, groups, column)
                    parents[count] = column
                    count += 1
        if is_possible:
            fit_with_each(fitter, node, parents[:count], nothing, fits)
            scores[index] = fits[0, SCORE]
    return scores
