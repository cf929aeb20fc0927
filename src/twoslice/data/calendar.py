"""Calendars whose steps differ in length: months, business days, and pandas' others."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.frequencies import to_offset
from pandas.tseries.offsets import CustomBusinessDay

from twoslice.compute import Floats
from twoslice.model.baseline import SECONDS

DAY = SECONDS["days"]
LENGTHS = SECONDS | {"months": 365.2425 * DAY / 12, "business days": DAY * 7 / 5}  # mean seconds
MONTHLY = ("MS", "ME", "BMS", "BME", "SMS", "SME")  # pandas' names, the plainest first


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
    return (ticks - ticks.min()).view(np.uint64) / _ticks_per_second(dates), "seconds"


def evenness(dates: pd.Series) -> float:
    """The share of steps that are the usual one, or if less, of all such steps that have a date."""
    if not len(steps := np.diff(np.unique(count_steps(dates)[0]))):
        return 0
    ratios = steps / np.median(steps)
    return float(min(np.mean(abs(ratios - 1) < 0.25), 1 / ratios.mean()))


def find_calendar(dates: pd.Series, unit: str) -> pd.DatetimeIndex | None:
    """Such as each month's last business day, or Monday to Saturday, if all dates lie on it."""
    distinct = pd.DatetimeIndex(dates.unique()).sort_values()
    shortest = distinct.diff().min() / pd.Timedelta(days=1) if len(distinct) > 2 else 0
    offsets = list(map(to_offset, MONTHLY)) if shortest > 12 else []
    if unit == "seconds" and 0.9 < shortest < 5 and len(distinct) > 20:
        weekdays = np.isin(range(7), distinct.day_of_week)
        offsets = [CustomBusinessDay(weekmask=weekdays.tolist())] * (not weekdays.all())
    for offset in offsets:
        if all(map(offset.is_on_offset, distinct)):
            return pd.date_range(distinct[0], distinct[-1], freq=offset, unit=distinct.unit)
    return None


def local_days(dates: pd.Series) -> NDArray[Any]:
    """An hour is allowed for midnights that were written in summer time."""
    return (dates.dt.tz_localize(None).to_numpy() + np.timedelta64(1, "h")).astype("M8[D]")


def unix_seconds(dates: pd.Series) -> Floats:
    """In extended precision, which keeps nanoseconds. A date with no time zone is taken as UTC."""
    return dates.astype("int64").to_numpy().astype(np.longdouble) / _ticks_per_second(dates)


def units_since(unit: str, origin: float, seconds: Floats) -> Floats:
    """From Unix seconds or plain numbers. A date that is no business day is NaN of them."""
    elapsed = (seconds - np.longdouble(origin)).astype(float)
    if unit == "months":
        months = (_day(seconds).astype("M8[M]") - _day(origin).astype("M8[M]")).astype(float)
        # A plain date names its month. Local midnight can be either side of a month's end in UTC.
        plain = (seconds % DAY == 0) & (origin % DAY == 0)
        return np.where(plain, months, np.rint(elapsed / LENGTHS[unit]))
    if unit == "business days":
        days = _day(origin) + np.rint(elapsed / DAY).astype("m8[D]")
        return np.where(np.is_busday(days), np.busday_count(_day(origin), days), np.nan)
    return elapsed / SECONDS.get(unit, 1)


def dates_after(unit: str, origin: float, counts: Floats) -> NDArray[Any]:
    """The inverse of `units_since`, as datetime64."""
    day, time = _day(origin), np.timedelta64(round(origin % DAY * 1e6), "us")
    whole = counts.astype(np.int64)
    if unit == "months":
        month = day.astype("M8[M]")
        ends = (month + (whole + 1).astype("m8[M]")).astype("M8[D]") - np.timedelta64(1, "D")
        same_day = (month + whole.astype("m8[M]")).astype("M8[D]") + (day - month)
        return (ends if day == ends[0] else np.minimum(same_day, ends)) + time
    if unit == "business days":
        return np.busday_offset(day, whole, roll="forward") + time
    return day + time + np.rint(counts * SECONDS[unit] * 1e6).astype("m8[us]")


def _day(seconds: Floats | float) -> NDArray[Any]:
    return np.asarray(seconds // DAY).astype(np.int64).astype("M8[D]")


def _ticks_per_second(dates: pd.Series) -> float:
    return float(np.timedelta64(1, "s") / np.timedelta64(1, dates.dt.unit))
