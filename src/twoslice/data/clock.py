"""The time column: where each row lies in time, and how many steps it skips."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_integer_dtype, is_timedelta64_dtype

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text, is_numeric
from twoslice.data.dates import compact_dates, date_positions, is_date, parse_dates
from twoslice.data.table import Table
from twoslice.data.values import numbers
from twoslice.errors import at, option, warn

GAP = 1.5  # an interval over this many times the median is a gap
JITTER = 0.25  # an interval within this fraction of the median counts as regular
UNIX_SECONDS = (1e8, 5e9)  # from 1973 to 2128
TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "µs": 1e6, "ns": 1e9}


class Clock(NamedTuple):
    positions: Floats  # each time as a number
    unit: str | None  # of the positions; None if they only count the rows
    labels: pd.Series  # each time as the outputs show it


def read_clock(table: Table, columns: list[str]) -> Clock:
    """From one column, from a date and a time of day, or from the order of the rows."""
    if not columns:
        return Clock(rows := np.arange(len(table.frame), dtype=float), None, pd.Series(rows))
    if len(columns) == 2:
        return _date_and_time(table, *columns)
    cells = table.frame[column := columns[0]]
    if is_timedelta64_dtype(cells):
        return Clock(cells.dt.total_seconds().to_numpy(), "seconds", cells)
    if isinstance(cells.dtype, pd.PeriodDtype):
        return Clock(cells.astype("int64").to_numpy(float), cells.dtype.name, cells)
    if is_numeric(cells.dtype) or not (
        is_datetime64_any_dtype(cells) or is_date(as_text(cells.head(1)).iloc[0])
    ):
        return _numeric_clock(table, column)
    dates = _dates(table, column)
    if table.calendar is not None and (days := table.calendar.get_indexer(dates)).min() >= 0:
        return Clock(days.astype(float), "business days", cells)
    return Clock(*date_positions(dates), cells)


def unix_unit(times: Floats) -> str | None:
    """The unit in which all of these are plausible Unix times, if there is one."""
    earliest, latest = UNIX_SECONDS
    for unit, ticks in TICKS_PER_SECOND.items():
        if earliest * ticks <= times.min() and times.max() <= latest * ticks:
            return unit
    return None


def intervals_within(positions: Floats, sequences: Ints) -> Floats:
    """The time since the row above, or NaN where that belongs to another sequence."""
    return np.where(np.diff(sequences, prepend=-1) == 0, np.diff(positions, prepend=np.nan), np.nan)


def skipped_steps(intervals: Floats) -> Ints:
    """For each interval between two rows of a sequence, how many rows are missing within it."""
    if not len(intervals):
        return np.zeros(0, dtype=np.int64)
    usual = np.quantile(intervals, 0.5, method="lower")
    ratios = intervals / usual
    if np.mean(abs(ratios - 1) <= JITTER) < 0.5:
        warn(
            "most time steps are uneven, and the model takes them as equal; "
            f"consider resampling, or {even_advice()}"
        )
    # The cap keeps absurd gaps within integers; they are refused later.
    return np.where(ratios > GAP + 1e-9, np.rint(ratios.clip(2, 1e12)) - 1, 0).astype(np.int64)


def even_advice() -> str:
    return f"if each row is one step after the last whatever its time, use {option('even', True)}"


def _numeric_clock(table: Table, column: str) -> Clock:
    cells = table.frame[column]
    advice = f"times are numbers or dates, and {option('time')} names another column"
    positions = numbers(table, [column], advice)[:, 0]
    unit = f"Unix {unix}" if (unix := unix_unit(positions)) else "numbers"
    if (positions % 1).any() or abs(positions).max() >= 2.0**63:
        labels = pd.Series(positions, cells.index, name=column)
    elif abs(positions).max() < 2**53:
        labels = pd.Series(positions.astype(int), cells.index, name=column)
        if (dates := compact_dates(labels.to_numpy())) is not None:
            positions, unit = date_positions(dates)
    else:  # a float would round off Unix nanoseconds
        labels = pd.to_numeric(cells, errors="coerce").fillna(pd.Series(positions, cells.index))
        if is_integer_dtype(labels):
            positions = (labels - labels.min()).to_numpy(float)
    return Clock(positions, unit, cells if is_numeric(cells.dtype) else labels)


def _dates(table: Table, column: str) -> pd.Series:
    if is_datetime64_any_dtype(cells := table.frame[column]):
        return cells
    with at(f"column {column!r}"):
        dates = parse_dates(text := as_text(cells))
    if dates.isna().any():
        row = dates.isna().argmax()
        raise table.fault(column, row, f"{text.iloc[row]!r} is not a date like {text.iloc[0]!r}")
    return dates


def _date_and_time(table: Table, date: str, time: str) -> Clock:
    if table.frame[date].nunique() == 1:
        return read_clock(table, [time])
    days = _dates(table, date).dt.tz_localize(None)
    if (days != days.dt.normalize()).any():  # the dates have their own times of day
        return read_clock(table, [date])
    since_midnight = table.frame[time]
    if not is_timedelta64_dtype(since_midnight):
        times = _dates(table, time)
        since_midnight = times - times.dt.normalize()
    dates = days + since_midnight.dt.as_unit("us")
    return Clock(*date_positions(dates), dates)
