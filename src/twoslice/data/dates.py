"""Dates as people and spreadsheets write them, and the unit in which they are evenly spaced."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoslice.compute import Floats
from twoslice.data.zones import at_changes, zone_of
from twoslice.errors import InputError, option

ISO, ISO_DATE = "ISO8601", r"\d{4}-\d\d(-\d\d([T ].+)?)?"  # pandas' name, and the shape
QUARTER = r"\d{4}[ -]?Q[1-4]"
COMPACT = r"(18|19|20|21)\d\d(\d\d){1,5}"  # such as 202412 or 20241231
SERIAL = r"[1-7]\d{4}([.,]\d+)?"  # a spreadsheet's count of days, from 1927 to 2119
TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}

# A cell's format is its own punctuation, with strftime's letters in one of these orders.
_DAYS = "Ymd dmY mdY dmy mdy ymd dbY dby dBY bdY BdY Ybd mY Ym bY BY by"
_CLOCKS = "HM HMS HMSf IMp IMSp"
_FIELD = r"(?:\d+|[A-Za-z]{2,})"
_DAY = r"#(?P<mark>[-/.])#(?P=mark)#|#[-/]#|(# )?# \d{4}|# #, #".replace("#", _FIELD)
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
_SHAPE = rf"{_CLOCK}|({_DAY})((,? |T)({_CLOCK}|\d\d?(\.\d\d){{1,2}}))?"
_NEVER_WRITTEN = r"%[HI][^:.]|%[dmYyb]:|^%m\.%d"  # a time 10/30, a date 1:2:24, or 12.31.2024
_SELDOM_WRITTEN = ("%y/", "%y.", "%H.")  # so they are taken only if nothing else gives even steps


def is_date(cell: str) -> bool:
    written = re.fullmatch(f"{ISO_DATE}|{QUARTER}", cell) or formats_of(cell)
    return bool(written) and not is_time_of_day(cell)


def is_time_of_day(cell: str) -> bool:
    return bool(re.fullmatch(_CLOCK, cell))


def has_no_day(pattern: str) -> bool:
    return bool(re.fullmatch(r"(%[HIMSfp]|[^%])+", pattern)) and "%" in pattern


@lru_cache(maxsize=1024)
def formats_of(cell: str) -> tuple[str, ...]:
    """Every strftime pattern that reads it."""
    if not (re.fullmatch(_SHAPE, cell) and re.search(r"\d", cell)):
        return ()
    blanks, count = re.subn(_FIELD, "%{}", cell)
    orders = map("".join, product(["", *_DAYS.split()], ["", *_CLOCKS.split()]))
    patterns = (blanks.format(*order) for order in orders if len(order) == count)
    return tuple(p for p in patterns if not re.search(_NEVER_WRITTEN, p) and _parse_one(cell, p))


def parse_dates(cells: pd.Series, given: str | None = None) -> tuple[pd.Series, str]:
    """The dates, with NaT for a cell that does not fit, and their format."""
    first = cells.iloc[0]
    if given or re.fullmatch(COMPACT, first):
        pattern = given or "%Y%m%d%H%M%S"[: len(first) - 2]
        return _parse(cells, pattern), pattern
    if re.fullmatch(QUARTER, first):
        months = cells.str[-1].map({"1": "-01", "2": "-04", "3": "-07", "4": "-10"})
        return _parse(cells.str[:4] + months.astype(cells.dtype), ISO), ISO
    if is_time_of_day(first):  # in any mix, as seconds are often left out where they are zero
        return _parse("1970-01-01 " + cells, "mixed"), (*formats_of(first), "%H:%M")[0]
    patterns = () if re.fullmatch(ISO_DATE, first) else formats_of(first)
    readings = {pattern: _parse(cells, pattern) for pattern in patterns or [ISO]}
    most = max(map(pd.Series.count, readings.values()))
    fitting = [pattern for pattern, dates in readings.items() if dates.count() == most]
    if fitting[1:] and most == len(cells):
        shares = {pattern: _evenness(readings[pattern]) for pattern in fitting}
        even = [p for p in fitting if shares[p] >= 0.9] or fitting
        fitting = [pattern for pattern in even if not pattern.startswith(_SELDOM_WRITTEN)] or even
        if (differs := readings[fitting[0]] != readings[fitting[-1]]).any():
            raise InputError(
                f"{cells[differs].iloc[0]!r} may have the day or the month first; use "
                + " or ".join(option("time_format", pattern) for pattern in fitting)
            )
    return readings[fitting[0]], fitting[0]


def count_steps(dates: pd.Series) -> tuple[Floats, str]:
    """Dates as numbers, in the unit in which their steps are equal, and that unit."""
    distinct = dates.nunique()
    if dates.max().year - dates.min().year + 1 >= distinct / 262:  # at most one for each weekday
        # Local midnight can be either side of the month's end in UTC.
        for shifted in (dates, dates + np.timedelta64(2, "D")):
            months = (12 * shifted.dt.year + shifted.dt.month).to_numpy(float)
            if np.ptp(shifted.dt.day.to_numpy()) <= 3 and len(np.unique(months)) == distinct:
                return months, "months"
        steps = np.diff(np.unique(days := local_days(dates))).astype(int)
        is_daily = 0 < len(steps) == distinct - 1 and 2 * np.sum(steps == 1) >= len(steps)
        if is_daily and steps.max() > 1 and np.is_busday(days).all():
            counts = np.busday_count(days.min(), days)
            if counts.max() < steps.sum():  # there is a weekend to skip
                return counts.astype(float), "business days"
    ticks = dates.astype("int64").to_numpy()
    # Unsigned, as three centuries of nanoseconds overflow a signed integer.
    return (ticks - ticks.min()).view(np.uint64) / TICKS_PER_SECOND[dates.dt.unit], "seconds"


def local_days(dates: pd.Series) -> NDArray[Any]:
    """An hour is allowed for midnights that were written in summer time."""
    return (dates.dt.tz_localize(None).to_numpy() + np.timedelta64(1, "h")).astype("M8[D]")


def unix_seconds(dates: pd.Series) -> Floats:
    """In extended precision, which keeps nanoseconds. A date with no time zone is taken as UTC."""
    return dates.astype("int64").to_numpy().astype(np.longdouble) / TICKS_PER_SECOND[dates.dt.unit]


def _evenness(dates: pd.Series) -> float:
    """The share of steps that are the usual one, or if less, of all such steps that have a date."""
    if not len(steps := np.diff(np.unique(count_steps(dates)[0]))):
        return 0
    ratios = steps / np.median(steps)
    return float(min(np.mean(abs(ratios - 1) < 0.25), 1 / ratios.mean()))


def _parse(cells: pd.Series, pattern: str) -> pd.Series:
    try:
        dates = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f"{option('time_format', pattern)} cannot be used: {error}") from error
    has_offset = pattern == ISO and re.search(r":\d\d.*(Z|[+-]\d\d(:?\d\d)?)$", cells.iloc[-1])
    zone = None
    if has_offset or "%z" in pattern.lower():
        written = filter(None, (_parse_one(cell, pattern) for cell in at_changes(cells, dates)))
        last = getattr(_parse_one(cells.iloc[-1], pattern), "tzinfo", None)
        zone = zone_of([*written]) or last or "UTC"
    dates = dates.dt.tz_convert(zone)
    # pandas 2 parses to nanoseconds, which reach only from 1677 to 2262.
    if len(failed := cells[dates.isna()]) and _parse_one(failed.iloc[0], pattern):
        parsed = [_parse_one(cell, pattern) for cell in cells]
        dates = pd.Series(parsed, cells.index, dates.dt.as_unit("us").dtype)
    # Two digits are read as 1969 to 2068, which may split the series.
    if "%y" in pattern and len(years := np.unique(dates.dt.year.dropna())) > 1:
        breaks, around = np.diff(years), years[0] + 100 - years[-1]
        if breaks.max() > 2 * around:
            too_late = dates.dt.year > years[breaks.argmax()]
            return dates.mask(too_late, dates - pd.DateOffset(years=100))
        if around <= breaks.min() and dates.notna().all():
            raise InputError("the two-digit years may be in either century; write all four digits")
    return dates


def _parse_one(cell: str, pattern: str) -> datetime | None:
    with suppress(ValueError, TypeError):
        return datetime.fromisoformat(cell) if pattern == ISO else datetime.strptime(cell, pattern)
    return None
