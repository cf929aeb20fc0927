"""The score of a family of either kind: its deviance, plus penalties. Lower is better.

A parent's first parameter costs the penalty, as in a numeric table, and any other log(rows).
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, large_inner_kernel
from twoslice.structure.mixed.by_state import Summing, fit_by_state
from twoslice.structure.mixed.columns import NO_COLUMN, Columns, count_groups, most_groups
from twoslice.structure.mixed.counts import Counting, fit_counts
from twoslice.structure.scores import Score

DEVIANCE, PARAMETERS, SCORE = 0, 1, 2  # the entries of a *fit*


class Fitter(NamedTuple):
    """A table, its score, and one thread's workspace."""

    columns: Columns
    score: Score
    counting: Counting
    summing: Summing


@large_inner_kernel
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
    return candidate == NO_COLUMN or groups * columns.states[candidate] <= most_groups(columns)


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
def fit_families(fitter: Fitter, node: int, families: Ints, fixed: int, candidates: Ints) -> Floats:
    """`fit_with_each` for each row of parents, in which NO_COLUMN is passed over.

    A fit is NaN if a column after the first `fixed` may not join. As each kernel that Python calls
    is compiled with all that it calls, this one serves every need but selection.
    """
    columns, size = fitter.columns, len(candidates)
    fits, found = np.full((len(families), size, 3), math.nan), np.empty((size, 3))
    parents, tried = np.empty(families.shape[1], np.int32), np.empty((2, size), np.int32)
    for family in range(len(families)):
        count, joining, is_possible = 0, 0, True
        for place in range(len(parents)):
            column, groups = families[family, place], count_groups(columns, parents[:count])
            is_possible &= place < fixed or may_join(columns, node, groups, column)
            parents[count] = column
            count += column != NO_COLUMN
        groups = count_groups(columns, parents[:count])
        for place in range(size if is_possible else 0):
            tried[0, joining], tried[1, joining] = candidates[place], place
            joining += may_join(columns, node, groups, candidates[place])
        if joining:  # or else the parents may not fit in the workspace
            fit_with_each(fitter, node, parents[:count], tried[0][:joining], found)
        for index in range(joining):
            for part in range(3):
                fits[family, tried[1, index], part] = found[index, part]
    return fits


@kernel
def compare_fits(withouts: Floats, withs: Floats, penalty: float, weights: Floats) -> None:
    """For pairs of fits: the deviance explained beyond chance, `surprise`, and the score gained."""
    for index in range(len(withs)):
        without, added = withouts[index], withs[index]
        gained = without[SCORE] - added[SCORE]
        if math.isnan(gained):
            continue
        by_chance = max(added[PARAMETERS] - without[PARAMETERS] - 1, 0.0)
        # A parent can also gain by saving parameters, as the groups then share their weights.
        least = max(gained + penalty, 0.0)
        weights[0, index] = max(without[DEVIANCE] - added[DEVIANCE] - by_chance, least)
        weights[1, index], weights[2, index] = max(surprise(without, added), least), gained
