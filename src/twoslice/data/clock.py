"""The time column: where each row lies in time, and how many steps it skips."""

import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_integer_dtype, is_timedelta64_dtype

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text, is_numeric
from twoslice.data.dates import (
    compact_dates,
    date_positions,
    is_date,
    is_time_of_day,
    parse_dates,
    unix_seconds,
)
from twoslice.data.table import Table
from twoslice.data.values import numbers
from twoslice.errors import InputError, at, option, warn

GAP = 1.5  # an interval over this many times the median is a gap
JITTER = 0.25  # an interval within this fraction of the median counts as regular
DAY = 86_400  # seconds
UNIX_SECONDS = (1e8, 5e9)  # from 1973 to 2128
TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "µs": 1e6, "ns": 1e9}


class Instants(NamedTuple):
    """Times in a form that is the same for every table, as trends and seasons need."""

    kind: str = "rows"  # or "numbers"; for dates, "seconds", "months" or "business days"
    values: Floats = np.empty(0)  # dates in Unix seconds, and durations in seconds; none for rows


class Clock(NamedTuple):
    positions: Floats  # each time as a number
    unit: str | None  # of the positions; None if they only count the rows
    labels: pd.Series  # each time as the outputs show it
    instants: Instants = Instants()


def read_clock(table: Table, columns: list[str]) -> Clock:
    """From one column, from a date and a time of day, or from the order of the rows."""
    if not columns:
        return Clock(rows := np.arange(len(table.frame), dtype=float), None, pd.Series(rows))
    if len(columns) == 2:
        return _date_and_time(table, *columns)
    cells = table.frame[column := columns[0]]
    if is_timedelta64_dtype(cells):
        seconds = cells.dt.total_seconds().to_numpy()
        return Clock(seconds, "seconds", cells, Instants("numbers", seconds))
    if isinstance(cells.dtype, pd.PeriodDtype):
        return _period_clock(cells)
    if is_numeric(cells.dtype):
        return _numeric_clock(table, column)
    first = as_text(cells.head(1)).iloc[0]
    if not (is_datetime64_any_dtype(cells) or is_date(first)):
        return _numeric_clock(table, column)
    dates = _dates(table, column)
    if table.calendar is not None and (days := table.calendar.get_indexer(dates)).min() >= 0:
        instants = Instants("business days", unix_seconds(dates.dt.tz_localize(None)))
        return Clock(days.astype(float), "business days", cells, instants)
    clock = _date_clock(dates, cells)
    if is_time_of_day(first):
        return clock._replace(instants=Instants("numbers", clock.instants.values % DAY))
    return clock


def exact_numbers(labels: pd.Series) -> Floats:
    """In extended precision, which keeps Unix nanoseconds."""
    return labels.to_numpy().astype(np.longdouble)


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
    return missing_steps(ratios)


def missing_steps(ratios: Floats) -> Ints:
    """How many rows are missing within intervals that are this many steps long."""
    # The cap keeps absurd gaps within integers; they are refused later.
    return np.where(ratios > GAP + 1e-9, np.rint(ratios.clip(2, 1e12)) - 1, 0).astype(np.int64)


def even_advice() -> str:
    return f"if each row is one step after the last whatever its time, use {option('even', True)}"


def _date_clock(dates: pd.Series, labels: pd.Series) -> Clock:
    positions, unit = date_positions(dates)
    return Clock(positions, unit, labels, Instants(unit, unix_seconds(dates)))


def _period_clock(cells: pd.Series) -> Clock:
    """A period's instant is its start."""
    ordinals = cells.astype("int64").to_numpy(float)
    instants = Instants("numbers", ordinals)
    # pandas 2 has no dates outside 1677 to 2262, and deprecates periods of business days.
    with suppress(pd.errors.OutOfBoundsDatetime), warnings.catch_warnings(action="ignore"):
        instants = _date_clock(cells.dt.to_timestamp(), cells).instants
        if cells.dtype.name == "period[B]":
            instants = instants._replace(kind="business days")
    return Clock(ordinals, cells.dtype.name, cells, instants)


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
            return _date_clock(dates, cells if is_numeric(cells.dtype) else labels)
    else:  # a float would round off Unix nanoseconds
        labels = pd.to_numeric(cells, errors="coerce").fillna(pd.Series(positions, cells.index))
        if is_integer_dtype(labels):
            positions = (labels - labels.min()).to_numpy(float)
    instants = Instants("numbers", exact_numbers(labels))
    return Clock(positions, unit, cells if is_numeric(cells.dtype) else labels, instants)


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
        clock = read_clock(table, [time])
        with suppress(InputError):  # the order of the rows does not need the date
            day = unix_seconds(_dates(table, date).dt.tz_localize(None).dt.normalize())
            return clock._replace(instants=Instants("seconds", day + clock.instants.values))
        return clock
    days = _dates(table, date).dt.tz_localize(None)
    if (days != days.dt.normalize()).any():  # the dates have their own times of day
        return read_clock(table, [date])
    since_midnight = table.frame[time]
    if not is_timedelta64_dtype(since_midnight):
        times = _dates(table, time)
        since_midnight = times - times.dt.normalize()
    dates = days + since_midnight.dt.as_unit("us")
    return _date_clock(dates, dates)
