"""Dates and clock times, as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.errors import InputError

_DAYS = (
    *(f"{day}{year}" for day in ("%d/%m/", "%m/%d/", "%d.%m.", "%d-%b-") for year in ("%Y", "%y")),
    *("%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%m/%Y", "%b-%y"),
    *(day.format(month) for day in ("%d {} %Y", "{} %d, %Y", "{} %Y") for month in ("%b", "%B")),
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
FORMATS = (*_DAYS, *_CLOCKS, *(f"{day} {clock}" for day in _DAYS for clock in _CLOCKS))
_ISO = r"\d{4}-\d\d(-\d\d([T ].+)?)?"
_COMPACT = r"(18|19|20|21)\d\d(\d\d){1,5}"
QUARTER = r"\d{4}-?Q[1-4]"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( [AaPp][Mm])?"
_DISTANT_YEAR = r"(?:^|[^\d.:]|\d\.\d\d?\.)(?:0\d|1[0-6]|2[2-9])\d\d(?:\D|$)"


def is_date(cell: object) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, date | pd.Period)
    return bool(re.fullmatch(f"{_ISO}|{QUARTER}", cell) or _formats_of(cell))


def is_time_of_day(cell: object) -> bool:
    if isinstance(cell, timedelta):
        return timedelta(0) <= cell < timedelta(days=1)
    return bool(re.fullmatch(_CLOCK, cell)) if isinstance(cell, str) else isinstance(cell, time)


def parse_dates(cells: pd.Series) -> pd.Series:
    """Parse every cell in the format of the first. A cell that does not fit becomes NaT."""
    if cells.str.fullmatch(QUARTER).all():
        months = {"1": "-01", "2": "-04", "3": "-07", "4": "-10"}
        cells = cells.str[:4] + cells.str[-1].map(months).astype(cells.dtype)
    first = cells.iloc[0]
    if is_time_of_day(first):
        return _parse_times_of_day(cells)
    patterns = () if re.fullmatch(_ISO, first) else _formats_of(first)
    parsed = [_parse(cells, pattern) for pattern in patterns or ["ISO8601"]]
    best = max(parsed, key=pd.Series.count)
    for other in parsed:
        if other.notna().all() and (other != best).any():
            raise InputError(
                f"{cells[other != best].iloc[0]!r} may have the day or the month first; "
                "write dates as 2024-01-31"
            )
    return _in_one_century(best) if patterns and "%y" in patterns[0] else best


def compact_dates(numbers: Ints) -> pd.Series | None:
    """Numbers such as 202412 or 20241231 as dates, if all are, so that a year's end is no gap."""
    if not re.fullmatch(_COMPACT, first := str(numbers[0])):
        return None
    pattern = "%Y%m%d%H%M%S"[: len(first) - 2]
    dates = pd.to_datetime(pd.Series(numbers).astype(str), format=pattern, errors="coerce")
    return dates if dates.notna().all() else None


def date_positions(dates: pd.Series) -> tuple[Floats, str]:
    """Dates as numbers, and their unit: months for monthly data, so that all steps are equal."""
    # Local midnight can be either side of the month's end in UTC.
    for shifted in (dates, dates + np.timedelta64(2, "D")):
        months = (12 * shifted.dt.year + shifted.dt.month).to_numpy(float)
        days = shifted.dt.day
        if days.max() - days.min() <= 3 and len(np.unique(months)) == dates.nunique():
            return months, "months"
    ticks = dates.astype("int64").to_numpy()
    # Unsigned, as three centuries of nanoseconds overflow a signed integer.
    elapsed = (ticks - ticks.min()).view(np.uint64)
    return elapsed / (np.timedelta64(1, "s") / np.timedelta64(1, dates.dt.unit)), "seconds"


def unix_seconds(dates: pd.Series) -> Floats:
    """In extended precision, which keeps nanoseconds. A date with no time zone is taken as UTC."""
    ticks = dates.astype("int64").to_numpy().astype(np.longdouble)
    return ticks / (np.timedelta64(1, "s") / np.timedelta64(1, dates.dt.unit))


def _parse(cells: pd.Series, pattern: str) -> pd.Series:
    dates = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
    failed = cells[dates.isna()]
    # pandas 2 parses to nanoseconds, which reach only from 1677 to 2262.
    if len(distant := failed[failed.str.contains(_DISTANT_YEAR)]):
        dates = dates.dt.as_unit("us").copy()  # pandas 2 would warn of writing to a view
        parsed = [_parse_one(cell, pattern) for cell in distant]
        dates[distant.index] = pd.array(parsed, dates.dtype)
    return dates


def _parse_one(cell: str, pattern: str) -> pd.Timestamp | None:
    with suppress(ValueError):
        found = pd.Timestamp(cell if pattern == "ISO8601" else datetime.strptime(cell, pattern))
        return found.tz_convert("UTC") if found.tz else found.tz_localize("UTC")
    return None


def _parse_times_of_day(cells: pd.Series) -> pd.Series:
    """In any mix of formats, as seconds and their fractions are often left out where zero."""
    times = pd.Series(pd.NaT, cells.index, "datetime64[ns, UTC]")
    for pattern in _CLOCKS:
        unread = cells[times.isna()]
        times[unread.index] = pd.to_datetime(unread, format=pattern, errors="coerce", utc=True)
    return times


def _in_one_century(dates: pd.Series) -> pd.Series:
    """Two-digit years are read as 1969 to 2068, which splits a series that began before 1969."""
    years = np.unique(dates.dt.year.dropna())
    if len(years) < 2:
        return dates
    breaks, around = np.diff(years), years[0] + 100 - years[-1]
    if breaks.max() > 2 * around:
        too_late = dates.dt.year > years[breaks.argmax()]
        return dates.mask(too_late, dates - pd.DateOffset(years=100))
    if around <= breaks.min():
        raise InputError("the two-digit years may be in either century; write all four digits")
    return dates


@lru_cache(maxsize=1024)
def _formats_of(cell: str) -> tuple[str, ...]:
    """Trying them all takes milliseconds, so plain numbers and labels are ruled out first."""
    if not re.search(r"\d[/:-]|\d\.\d+\.|\d.*[A-Za-z]{3}|[A-Za-z]{3}.*\d", cell):
        return ()
    if not _words_in(cell) <= _words_of_dates():
        return ()
    fitting = []
    for pattern in FORMATS:
        with suppress(ValueError):
            datetime.strptime(cell, pattern)
            fitting.append(pattern)
    return tuple(fitting)


@cache
def _words_of_dates() -> set[str]:
    return _words_in(" ".join(f"{datetime(2000, m, 1, m):%b %B %p}" for m in range(1, 13)))


def _words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower()))
