"""Valid values that are probably not what the user means."""

from operator import call

import numpy as np
import pandas as pd

from twoslice.compute import Floats, parallel_map
from twoslice.errors import listing, option, warn
from twoslice.learning.design import Design

SAMPLE = 64  # rows, which pick the columns worth reading whole
FAR = 20  # times the range of a column's middle 80%
LONG_STRETCH = 100  # rows, and a quarter of all
MANY_VALUES = 20  # a column with fewer may be a switch, which can well stay put


def warn_of_oddities(design: Design, threads: int) -> None:
    values, names = design.values, design.names
    if not names:
        return
    sample = values[:: max(len(values) // SAMPLE, 1)]
    extremes = [lambda: np.fmin.reduce(values), lambda: np.fmax.reduce(values)]
    least, most = parallel_map(call, extremes, threads)
    suspects = np.flatnonzero(~np.isnan(_far_values(sample, least, most)))
    far = _far_values(values[:, suspects], least[suspects], most[suspects])
    if found := [(names[i], v) for i, v in zip(suspects, far, strict=True) if not np.isnan(v)]:
        warn(
            f"a few extreme values may decide the edges of {listing(name for name, _ in found)}, "
            f"such as {found[0][1]:g} in the first; empty any faults, or declare such a code "
            f"with {option('missing')}, or take logarithms"
        )
    suspects = np.flatnonzero((sample[1:] == sample[:-1]).mean(axis=0) >= 0.2)
    if stuck := [names[index] for index in suspects if _sticks(values[:, index])]:
        warn(
            f"one value lasts for over a quarter of the rows in {listing(stuck)}; "
            "if a sensor was stuck, empty those cells"
        )


def _far_values(rows: Floats, least: Floats, most: Floats) -> Floats:
    """Each column's extreme that lies far from these rows, or NaN."""
    low, high = pd.DataFrame(rows, copy=False).quantile([0.1, 0.9]).to_numpy()
    with np.errstate(over="ignore", invalid="ignore"):
        reach = np.where(high > low, FAR * (high - low), np.inf)
        return np.select([low - least > reach, most - high > reach], [least, most], np.nan)


def _sticks(column: Floats) -> bool:
    lengths = np.diff(np.flatnonzero(np.r_[True, column[1:] != column[:-1], True]))
    long = lengths.max() > max(LONG_STRETCH, len(column) // 4)
    return long and len(np.unique(column)) > MANY_VALUES
