"""The time columns: where each row lies in time."""

import re
import warnings
from calendar import month_abbr
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_integer_dtype, is_timedelta64_dtype
from pandas.tseries.frequencies import to_offset
from pandas.tseries.offsets import BusinessDay, BusinessHour, CustomBusinessDay

from twoslice.compute import Floats
from twoslice.data.cells import as_text, is_numeric, is_word
from twoslice.data.dates import (
    COMPACT,
    ISO,
    SERIAL,
    TICKS_PER_SECOND,
    count_steps,
    has_no_day,
    is_date,
    is_time_of_day,
    local_days,
    parse_dates,
    unix_seconds,
)
from twoslice.data.table import PLAIN, Table
from twoslice.data.values import numbers
from twoslice.errors import InputError, at, option
from twoslice.model.baseline import SECONDS

DAY = SECONDS["days"]
PARTS = ("year", "month", "day", "hour", "minute", "second")
# A part's least and highest value, and numpy's unit for it.
RANGES = {"quarter": (1, 4, "3M"), "month": (1, 12, "M"), "day": (1, 31, "D")}
RANGES |= {"hour": (0, 24, "h"), "minute": (0, 59, "m"), "second": (0, 60, "s")}
MONTH_NAMES = {name.lower(): str(number) for number, name in enumerate(month_abbr) if name}
MONTHLY = ("MS", "ME", "BMS", "BME", "SMS", "SME")  # pandas' names, the plainest first
BUSINESS = (BusinessDay, BusinessHour)
UNIX_SECONDS = (1e8, 5e9)  # from 1973 to 2128
SERIAL_EPOCH = np.datetime64("1899-12-30", "us")


class Instants(NamedTuple):
    """Times in a form that is the same for every table, and how this table writes them."""

    kind: str = "rows"  # or "numbers"; for dates, "seconds", "months" or "business days"
    values: Floats = np.empty(0)  # dates in Unix seconds, and durations in seconds; none for rows
    pattern: str = ISO  # as for strftime
    zone: Any = None  # values are in UTC, but business days in local time
    calendar: pd.DateOffset | None = None

    def absolute(self, zone: Any) -> Floats:
        """The values, with any that are in local time taken as of this zone."""
        if not zone or self.kind == "numbers" or (self.zone and self.kind != "business days"):
            return self.values
        local = pd.Series(np.rint(self.values * 1e6).astype(np.int64).astype("M8[us]"))
        return unix_seconds(local.dt.tz_localize(zone, local.notna().to_numpy(), "shift_forward"))


class Clock(NamedTuple):
    """A table's times: as positions to order its rows by, as labels, and as instants."""

    positions: Floats  # each time as a number
    unit: str | None  # of the positions; None if they only count the rows
    labels: pd.Series  # each time as the outputs show it
    instants: Instants = Instants()


def read_clock(table: Table, columns: list[str], pattern: str | None = None) -> Clock:
    """From one column, from the parts of a time, or from the order of the rows."""
    if not columns:
        return Clock(rows := np.arange(len(table.frame), dtype=float), None, pd.Series(rows))
    table = replace(table, frame=table.frame[columns], layout=PLAIN)  # 0 is a time, if a code too
    if columns[1:]:
        return _clock_of_parts(table, columns, pattern)
    cells, first = table.frame[columns[0]], table.first_cells[columns[0]]
    if is_timedelta64_dtype(cells):
        seconds = cells.dt.total_seconds().to_numpy()
        return Clock(seconds, "seconds", cells, Instants("numbers", seconds))
    if isinstance(cells.dtype, pd.PeriodDtype):
        return _period_clock(cells)
    if not (pattern or is_date(first) or is_time_of_day(first) or is_word(first)):
        return _numeric_clock(table, columns[0])
    dates, pattern = _dates(table, columns, pattern)
    clock = _date_clock(dates, cells, pattern, table.calendar)
    if has_no_day(pattern):
        return clock._replace(instants=Instants("numbers", clock.instants.values % DAY, pattern))
    return clock


def unix_unit(times: Floats) -> str | None:
    """The unit in which all of these are plausible Unix times, if there is one."""
    earliest, latest = UNIX_SECONDS
    for unit, ticks in TICKS_PER_SECOND.items():
        if earliest * ticks <= times.min() and times.max() <= latest * ticks:
            return unit
    return None


def _date_clock(
    dates: pd.Series, labels: pd.Series, pattern: str = ISO, given: pd.DatetimeIndex | None = None
) -> Clock:
    positions, unit = count_steps(dates)
    kind, seconds, offset = unit, unix_seconds(dates), None
    calendar = _find_calendar(dates, unit) if given is None else given
    if calendar is not None and (places := calendar.get_indexer(dates)).min() >= 0:
        offset = calendar.freq
        kind = "business days" if calendar is given and isinstance(offset, BUSINESS) else kind
        if unit != "months":
            positions, unit = places.astype(float), calendar.freqstr
        offset *= int(np.diff(np.unique(places)).min()) if np.ptp(places) else 1
    if kind == "business days":
        seconds = unix_seconds(dates.dt.tz_localize(None))
        if offset is None:
            seconds = local_days(dates).astype(np.longdouble) * DAY + seconds[-1] % DAY
    return Clock(positions, unit, labels, Instants(kind, seconds, pattern, dates.dt.tz, offset))


def _find_calendar(dates: pd.Series, unit: str) -> pd.DatetimeIndex | None:
    """Such as each month's last business day, or Monday to Saturday, if all dates lie on it."""
    distinct = pd.DatetimeIndex(dates.unique()).sort_values()
    shortest = distinct.diff().min() / pd.Timedelta(days=1) if len(distinct) > 2 else 0
    offsets = list(map(to_offset, MONTHLY)) if shortest > 12 else []
    if unit == "seconds" and 0.9 < shortest < 5 and len(distinct) > 20:
        weekdays = np.isin(range(7), distinct.day_of_week)
        offsets = [] if weekdays.all() else [CustomBusinessDay(weekmask=weekdays.tolist())]
    for offset in offsets:
        if all(map(offset.is_on_offset, distinct)):
            return pd.date_range(distinct[0], distinct[-1], freq=offset, unit=distinct.unit)
    return None


def _period_clock(cells: pd.Series) -> Clock:
    """A period's instant is its start."""
    ordinals = cells.astype("int64").to_numpy(float)
    instants = Instants("numbers", ordinals)
    # pandas 2 has no dates outside 1677 to 2262, and deprecates periods of business days.
    with suppress(pd.errors.OutOfBoundsDatetime), warnings.catch_warnings(action="ignore"):
        instants = _date_clock(cells.dt.to_timestamp(), cells).instants
        if cells.dtype.name == "period[B]":
            instants = instants._replace(kind="business days", calendar=BusinessDay())
    return Clock(ordinals, cells.dtype.name, cells, instants)


def _numeric_clock(table: Table, column: str) -> Clock:
    cells = table.frame[column]
    advice = f"times are numbers or dates, and {option('time')} names another column"
    positions = numbers(table, [column], advice)[:, 0]
    unit = f"Unix {unix}" if (unix := unix_unit(positions)) else "numbers"
    labels = pd.Series(positions, cells.index, name=column)
    if abs(positions).max() >= 2**53:  # a float would round off Unix nanoseconds
        if is_integer_dtype(exact := pd.to_numeric(cells, errors="coerce")):
            labels, positions = exact, (exact - exact.min()).to_numpy(float)
    elif not (positions % 1).any():
        labels = labels.astype(int)
        if re.fullmatch(COMPACT, str(labels.iloc[0])):
            with suppress(InputError):
                dates, pattern = _dates(Table(labels.to_frame()), [column])
                return _date_clock(dates, labels, pattern)
    is_typed = table.delimiter is None and is_numeric(cells.dtype)
    instants = Instants("numbers", labels.to_numpy().astype(np.longdouble))
    return Clock(positions, unit, cells if is_typed else labels, instants)


def _dates(table: Table, columns: list[str], pattern: str | None = None) -> tuple[pd.Series, str]:
    """Several columns are joined by spaces."""
    if is_datetime64_any_dtype(cells := table.frame[columns[0]]) and not columns[1:]:
        return cells, ISO
    # A number has lost the zeros that a format such as %H%M needs.
    texts = [as_text(table.frame[name]) for name in columns]
    text, *rest = (t.str.zfill(t.str.len().max()) if t.str.isdigit().all() else t for t in texts)
    text = text.str.cat(rest, sep=" ") if rest else text
    with at(f"column {columns[0]!r}"):
        dates, found = parse_dates(text, pattern)
    if (failed := dates.isna().to_numpy()).any():
        row, like = int(failed.argmax()), pattern or text.iloc[0]
        cause = (
            f"like {like!r}" if pattern or row else f"that is known; use {option('time_format')}"
        )
        raise table.fault(columns[0], row, f"{text.iloc[row]!r} is not a date {cause}")
    return dates, found


def _clock_of_parts(table: Table, columns: list[str], pattern: str | None) -> Clock:
    """A date or a year, and then smaller parts. Each is what its name says, or else the next."""
    first = table.first_cells[columns[0]]
    is_serial = re.fullmatch(SERIAL, first)
    has_day = is_date(first) or bool(is_serial or re.fullmatch(COMPACT, first))
    if pattern and (is_serial or not has_day or re.search("%[HI]", pattern)):  # of all the columns
        return _date_clock(dates := _dates(table, columns, pattern)[0].rename(None), dates)
    try:
        if is_serial:
            start, pattern = _serial_days(table, columns[0]), ISO
        else:
            start, pattern = _dates(table, columns[:1], pattern if has_day else "%Y")
    except InputError:
        if not has_day or table.count(columns[:1]) > 1:
            raise
        return read_clock(table, columns[1:])  # the order of one day's rows needs no date
    if (start != start.dt.normalize()).any():  # it has the times of day already
        return _date_clock(start, start)
    times = start.dt.tz_localize(None).to_numpy().astype("M8[D]" if has_day else "M8[Y]")
    example = f"{pattern.replace(ISO, '%Y-%m-%d')} %H%M" if has_day else "%Y %j"
    for name, part in zip(columns[1:], PARTS[3 if has_day else 1 :], strict=False):
        part = name.lower() if name.lower() in RANGES else part
        text, (least, most, unit) = as_text(table.frame[name]), RANGES[part]
        if text.str.contains(r":|\..*\.").all():  # a time of day, perhaps as 18.00.00
            clock = read_clock(table, [name], None if ":" in text.iloc[0] else "%H.%M.%S")
            times = times + np.rint(clock.instants.values % DAY * 1e6).astype(int).astype("m8[us]")
            continue
        spelt = {cell: MONTH_NAMES.get(cell[:3].lower(), cell.lstrip("QM")) for cell in set(text)}
        counts = pd.to_numeric(text.map(spelt), errors="coerce").to_numpy(float)
        wrong = ~np.isin(counts, range(least, most + 1)) | (has_day and "M" in unit)
        later = times if wrong.any() else times + (counts - least).astype(int).astype(f"m8[{unit}]")
        if (wrong := wrong | ((later.astype("M8[M]") > times) & (part == "day"))).any():
            advice = f"give the parts from the largest down, or {option('time_format', example)}"
            row = int(wrong.argmax())
            raise table.fault(name, row, f"{text.iloc[row]!r} is no {part} here; {advice}")
        times = later
    return _date_clock(dates := pd.Series(times.astype("M8[us]")), dates)


def _serial_days(table: Table, column: str) -> pd.Series:
    """Any share of a day is dropped, as it is saved with too few digits to be the time."""
    text = as_text(table.frame[column])
    if not (fits := text.str.fullmatch(SERIAL).to_numpy(bool)).all():
        row = int(fits.argmin())
        raise table.fault(column, row, f"{text.iloc[row]!r} is not a date like {text.iloc[0]!r}")
    return pd.Series(SERIAL_EPOCH + text.str[:5].to_numpy(int).astype("m8[D]"))
