"""The times of the steps after each sequence, written as the table writes its own."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_timedelta64_dtype

from twoslice.data.calendar import LENGTHS, dates_after
from twoslice.data.cells import is_numeric
from twoslice.data.clock import BUSINESS
from twoslice.data.dates import ISO, QUARTER, formats_of, has_no_day
from twoslice.data.sequences import Sequences, lower_median
from twoslice.data.timeline import LAST_DATE, SAME_STEP, own_timeline
from twoslice.errors import InputError, option
from twoslice.model.baseline import SECONDS, Timeline


def future_times(sequences: Sequences, steps: int, timeline: Timeline | None) -> pd.Series:
    """`steps` for each sequence, in the step of a model's `timeline`, or else of the table."""
    labels, lasts, ahead = sequences.times, sequences.starts[1:] - 1, np.arange(1, steps + 1)
    kind, values, pattern, zone, calendar = sequences.clock
    if kind == "rows":
        return pd.Series((np.diff(sequences.starts)[:, None] - 1 + ahead).ravel())
    usual = own_timeline(sequences, sequences.clock)
    unit, _, step = timeline if timeline and timeline.unit != "rows" else usual
    ends = labels.iloc[lasts].repeat(steps).reset_index(drop=True)
    counts = np.tile(ahead, len(lasts))
    if isinstance(labels.dtype, pd.PeriodDtype):
        ordinals = labels.astype("int64").diff()[~np.isnan(sequences.intervals)]
        return ends + counts * int(lower_median(ordinals))
    if is_timedelta64_dtype(labels):
        return ends + pd.to_timedelta(counts * step, unit="s")
    if unit == "numbers" and not has_no_day(pattern):
        if (ends := pd.to_numeric(ends)).dtype.kind in "iu" and not step % 1:
            return ends.astype("int64") + counts * int(step)
        return (ends + counts * step).map(lambda time: float(f"{time:.15g}"))  # 0.2 + 0.1 is 0.3

    length = step * LENGTHS[unit := unit.replace("numbers", "seconds")]
    if values[lasts].max() + steps * length > LAST_DATE:
        raise InputError(f"{steps:,} steps would pass the year 9999; lower {option('steps')}")
    # Days and months follow the local calendar, even where the clocks change.
    local = zone if kind == "business days" or LENGTHS[unit] >= LENGTHS["days"] else zone and "UTC"
    origins = pd.DatetimeIndex(np.rint(values[lasts] * 1e6).astype(np.int64).astype("M8[us]"))
    if kind != "business days":
        origins = origins.tz_localize("UTC").tz_convert(local).tz_localize(None)
    # A model's seasons may go on through the days and hours that a calendar skips.
    goes_on = timeline and timeline.unit in SECONDS and isinstance(calendar, BUSINESS)
    has_same_step = abs(usual.step * LENGTHS.get(usual.unit, 1) / length - 1) <= SAME_STEP
    if calendar and has_same_step and not goes_on:
        ranges = [pd.date_range(at, periods=steps + 1, freq=calendar)[1:] for at in origins]
    else:
        elapsed = step * np.arange(steps + 1.0)
        ranges = [dates_after(unit, at.timestamp(), elapsed)[1:] for at in origins]
    dates = pd.Series(np.concatenate(ranges))
    if zone is not None:
        summer = np.ones(len(dates), dtype=bool)
        dates = dates.dt.tz_localize(local, summer, "shift_forward").dt.tz_convert(zone)
    return _written(dates, ends, pattern)


def _written(dates: pd.Series, labels: pd.Series, pattern: str) -> pd.Series:
    if is_datetime64_any_dtype(labels):
        return dates.astype(labels.dtype)
    last = str(labels.iloc[-1]).strip()
    if re.fullmatch(QUARTER, last):
        return dates.dt.year.astype("str") + last[4:-1] + dates.dt.quarter.astype("str")
    if pattern == ISO and not formats_of(last):
        return dates.map(lambda date: date.isoformat("T" if "T" in last else " ")).astype("str")
    text = dates.dt.strftime(formats_of(last)[0] if pattern == ISO else pattern)
    return text.astype("int64") if is_numeric(labels.dtype) else text
