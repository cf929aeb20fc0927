"""Scores over ordered pairs of different variables. A matrix has a row for each source."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from twoslice.compute import Bools, Floats

Links = NDArray[np.bool_]


def average_precision(scores: Floats, true: Floats) -> float:
    others = ~np.eye(len(true), dtype=bool)
    return ranking_precision(scores[others], true[others])


def ranking_precision(scores: Floats, true: Floats | Bools) -> float:
    """The average precision of any ranking. Tied scores count together."""
    ranked = pd.Series(true).groupby(-scores).agg(["sum", "count"])
    precision = ranked["sum"].cumsum() / ranked["count"].cumsum()
    return np.average(precision, weights=ranked["sum"])


def area_under_roc(scores: Floats, true: Bools) -> float:
    """The chance that a true case scores above a false one, with ties as halves."""
    count = true.sum()
    return float((rankdata(scores)[true].mean() - (count + 1) / 2) / (len(true) - count))


def score(scores: Floats, reported: Links, true: Floats) -> dict[str, float]:
    """`value` is the ranking's average precision. `f1` and `links` are of the reported pairs."""
    others = ~np.eye(len(true), dtype=bool)
    found, wanted = reported[others], true[others]
    return {
        "value": average_precision(scores, true),
        "f1": 2 * wanted[found].sum() / (found.sum() + wanted.sum()),
        "links": found.sum(),
        "true_links": wanted.sum(),
    }
