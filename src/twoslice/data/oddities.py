"""Valid values that are probably not what the user means."""

from operator import call

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints, parallel_map
from twoslice.data.clock import unix_unit
from twoslice.data.design import Design
from twoslice.errors import listing, option, warn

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
            f"such as {found[0][1]:g} in the first; empty those that are faults, or take logarithms"
        )
    suspects = np.flatnonzero((sample[1:] == sample[:-1]).mean(axis=0) >= 0.2)
    if stuck := [names[index] for index in suspects if _sticks(values[:, index])]:
        warn(
            f"one value lasts for over a quarter of the rows in {listing(stuck)}; "
            "if a sensor was stuck, empty those cells"
        )
    _warn_of_counters(design)


def _warn_of_counters(design: Design) -> None:
    values, names, as_time = design.values, design.names, f"give it as {option('time')}"
    stamps = [i for i, name in enumerate(names) if name.lower() == "timestamp"]
    for index in (i for i in stamps if unix_unit(np.array(pd.Series(values[:, i]).quantile()))):
        warn(f"{names[index]!r} holds Unix times, yet is a variable; if it is the time, {as_time}")
    for index in _skipping_counters(values, design.rows):
        warn(f"{names[index]!r} counts up with some skips; if it is the time, {as_time}")
    for index in _falling_counters(values, design.rows):
        warn(
            f"{names[index]!r} counts down; if it is the time, every lagged edge is reversed, "
            f"so sort the rows oldest first and {as_time}"
        )
    if not design.sequences.any():
        for index in _restarting_counters(values):
            warn(
                f"{names[index]!r} counts up and starts again; "
                f"if it is the time within each of several sequences, {as_time}"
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


def _skipping_counters(values: Floats, later: Ints) -> list[int]:
    def counts(rises: Floats) -> bool:
        return rises.min() > 0 and 0.5 < np.isclose(rises, rises.min(), atol=0).mean() < 1

    suspects = np.flatnonzero((values[later[:SAMPLE]] > values[later[:SAMPLE] - 1]).all(axis=0))
    return [i for i in suspects.tolist() if counts(values[later, i] - values[later - 1, i])]


def _falling_counters(values: Floats, later: Ints) -> list[int]:
    def counts(column: Floats) -> bool:
        falls = column[later - 1] - column[later]
        even = np.mean((falls > 0) & np.isclose(falls, np.median(falls), atol=0))
        return bool(even > 0.6 or (falls.min() > 0 and (even > 0.5 or unix_unit(column[later]))))

    suspects = np.flatnonzero((values[later[:SAMPLE]] < values[later[:SAMPLE] - 1]).mean(0) > 0.6)
    return [index for index in suspects.tolist() if counts(values[:, index])]


def _restarting_counters(values: Floats) -> list[int]:
    def counts(column: Floats) -> bool:
        steps = np.diff(column)
        restarts = column[1:] == column[0]
        return restarts.any() and bool((restarts | np.isclose(steps, steps[0], atol=0)).all())

    first, second = np.diff(values[:3], axis=0)
    suspects = np.flatnonzero((first > 0) & np.isclose(first, second, atol=0))
    return [index for index in suspects.tolist() if counts(values[:, index])]
