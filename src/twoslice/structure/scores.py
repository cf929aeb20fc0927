"""How a variable's set of parents is scored. `stepwise` and `search` minimise this."""

import math
from typing import NamedTuple

from scipy.special import betainc, betaincinv

from twoslice.structure.correlations import Correlations

MOST_PARENTS = 128
MOST_MIXED_PARENTS = 24  # in a table with categorical columns
MOST_REQUIRED = 48  # parents of one variable
ROWS_PER_PARENT = 5
CHANCE_PARENT = 0.05  # the most that a variable may risk of getting an unrelated parent
TIE = 1e-6  # scores closer than this are equal


class Score(NamedTuple):
    """A node scores rows × log(residual variance) + penalty × parents. Lower is better."""

    rows: int
    penalty: float
    most_parents: int
    floor: float  # a variance under this is rounding


def default_score(correlations: Correlations) -> Score:
    rows, columns = correlations.rows, correlations.size
    most = MOST_PARENTS if correlations.columns is None else MOST_MIXED_PARENTS
    most = min(most, columns, max(1, rows // ROWS_PER_PARENT))
    return Score(rows, default_penalty(rows, columns), most, correlations.floor)


def default_penalty(rows: int, columns: int) -> float:
    """The extended BIC's. Under about 40 rows it lets in too much, and an exact test is used."""
    exact = -rows * math.log(betaincinv(max(rows / 2 - 1, 0.5), 0.5, CHANCE_PARENT / columns))
    return max(math.log(rows) + 2 * math.log(columns), exact)


def chance(rows: int, penalty: float) -> float:
    """The probability that an unrelated column is worth the penalty."""
    return betainc(rows / 2 - 1, 0.5, math.exp(-penalty / rows))
