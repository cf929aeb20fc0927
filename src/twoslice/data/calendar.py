"""Counting months and business days, from dates in Unix seconds, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twoslice.compute import Floats, Ints
from twoslice.data.clock import DAY
from twoslice.model.baseline import SECONDS

MEAN_MONTH = 365.2425 * DAY / 12

Dates = NDArray[Any]  # of datetime64


def units_since(unit: str, origin: float, seconds: Floats) -> Floats:
    """A date that is no business day is NaN of them."""
    elapsed = (seconds - np.longdouble(origin)).astype(float)
    if unit == "months":
        months = (_day(seconds).astype("M8[M]") - _day(origin).astype("M8[M]")).astype(float)
        # A plain date names its month. Local midnight can be either side of a month's end in UTC.
        plain = (seconds % DAY == 0) & (origin % DAY == 0)
        return np.where(plain, months, np.rint(elapsed / MEAN_MONTH))
    if unit == "business days":
        days = _day(origin) + np.rint(elapsed / DAY).astype("m8[D]")
        return np.where(np.is_busday(days), np.busday_count(_day(origin), days), np.nan)
    return elapsed / SECONDS[unit]


def dates_after(unit: str, origin: float, counts: Floats) -> Dates:
    """The inverse of `units_since`."""
    day, time = _day(origin), np.timedelta64(round(origin % DAY * 1e6), "us")
    whole: Ints = counts.astype(np.int64)
    if unit == "months":
        month = day.astype("M8[M]")
        ends = (month + (whole + 1).astype("m8[M]")).astype("M8[D]") - np.timedelta64(1, "D")
        same_day = (month + whole.astype("m8[M]")).astype("M8[D]") + (day - month)
        return (ends if day == ends[0] else np.minimum(same_day, ends)) + time
    if unit == "business days":
        return np.busday_offset(day, whole, roll="forward") + time
    return day + time + np.rint(counts * SECONDS[unit] * 1e6).astype("m8[us]")


def _day(seconds: Floats | float) -> Dates:
    return np.asarray(seconds // DAY).astype(np.int64).astype("M8[D]")
