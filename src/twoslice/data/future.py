"""The times of the steps after each sequence, written as the table writes its own."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_timedelta64_dtype

from twoslice.compute import Floats, Ints
from twoslice.data.calendar import MEAN_MONTH, dates_after
from twoslice.data.cells import as_text, is_numeric
from twoslice.data.clock import DAY, read_clock
from twoslice.data.dates import FORMATS, QUARTER, is_time_of_day
from twoslice.data.sequences import Sequences
from twoslice.data.table import Table
from twoslice.data.timeline import LAST_DATE, own_timeline
from twoslice.errors import InputError, option
from twoslice.model.baseline import DATE_UNITS, SECONDS, Timeline

LENGTHS = SECONDS | {"months": MEAN_MONTH, "business days": DAY * 7 / 5}
ISO_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f")
ISO_FORMATS = ("%Y-%m", *(f"%Y-%m-%d{mark}{clock}" for mark in " T" for clock in ISO_CLOCKS))
SAMPLE = 400  # times that a format must read rightly, which tell the day from the month


def future_times(sequences: Sequences, steps: int, timeline: Timeline | None) -> pd.Series:
    """`steps` for each sequence, in the step of a model's `timeline`, or else of the table."""
    labels, lasts, ahead = sequences.times, sequences.starts[1:] - 1, np.arange(1, steps + 1)
    if sequences.instants.kind == "rows":  # equally spaced rows may still have times
        try:
            instants = read_clock(Table(labels.to_frame("time")), ["time"]).instants
        except InputError:  # tables with no kind of time in common
            return pd.Series((np.diff(sequences.starts)[:, None] - 1 + ahead).ravel())
        sequences = replace(sequences, instants=instants)
    unit, _, step = timeline if timeline and timeline.unit != "rows" else own_timeline(sequences)
    ends, values = labels.iloc[lasts].reset_index(drop=True), sequences.instants.values
    repeated, counts = ends.repeat(steps).reset_index(drop=True), np.tile(ahead, len(ends))
    if isinstance(labels.dtype, pd.PeriodDtype):
        ordinals = labels.astype("int64").diff()[~np.isnan(sequences.intervals)]
        return repeated + counts * (int(ordinals.quantile(0.5, "lower")) if len(ordinals) else 1)
    if is_timedelta64_dtype(labels):
        return repeated + pd.to_timedelta(counts * step, unit="s")
    if unit not in DATE_UNITS and not is_time_of_day(ends[0]):
        return _numbers(pd.to_numeric(repeated), counts, step)

    unit, zone = unit if unit in DATE_UNITS else "seconds", _zone(ends)
    if values[lasts].max() + steps * step * LENGTHS[unit] > LAST_DATE:
        raise InputError(f"{steps:,} steps would pass the year 9999; lower {option('steps')}")
    # Days and months follow the local calendar, even where the clocks change.
    local = zone is not None and LENGTHS[unit] >= DAY
    origins = values[lasts].astype(float)
    if local:
        walls = _dates(values[lasts]).dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
        origins = (walls - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    elapsed = step * np.arange(steps + 1.0)
    dates = pd.Series(np.concatenate([dates_after(unit, at, elapsed)[1:] for at in origins]))
    if zone is not None:
        summer = np.ones(len(dates), dtype=bool)
        dates = dates.dt.tz_localize(zone if local else "UTC", summer, "shift_forward")
        dates = dates.dt.tz_convert(zone)
    if is_datetime64_any_dtype(labels):
        return dates.astype(labels.dtype)
    return _written(dates, labels.tail(SAMPLE), values[-SAMPLE:])


def _numbers(lasts: pd.Series, counts: Ints, step: float) -> pd.Series:
    if lasts.dtype.kind in "iu" and not step % 1:
        return lasts.astype("int64") + counts * int(step)
    return (lasts + counts * step).map(lambda time: float(f"{time:.15g}"))  # 0.2 + 0.1 is 0.3


def _dates(seconds: Floats) -> pd.Series:
    return pd.Series(np.rint(seconds * 1e6).astype(np.int64).astype("M8[us]"))


def _zone(labels: pd.Series) -> object:
    if is_datetime64_any_dtype(labels):
        return labels.dt.tz
    last = str(labels.iloc[-1])
    return pd.Timestamp(last).tz if re.search(r":\d\d.*(Z|[+-]\d\d(:?\d\d)?)$", last) else None


def _written(dates: pd.Series, labels: pd.Series, seconds: Floats) -> pd.Series:
    """In a format that gives back the known times from their labels, or else in ISO 8601."""
    text, known = as_text(labels).reset_index(drop=True), _dates(seconds)
    last = text.iloc[-1]
    if re.fullmatch(QUARTER, last):
        return dates.dt.year.astype("str") + last[4:-1] + dates.dt.quarter.astype("str")
    if last.isdigit():
        compact = dates.dt.strftime("%Y%m%d%H%M%S"[: len(last) - 2])
        return compact.astype("int64") if is_numeric(labels.dtype) else compact
    for pattern in (*FORMATS, *ISO_FORMATS):
        with suppress(ValueError):
            read = pd.to_datetime(text, format=pattern)
            if is_time_of_day(last):
                read = pd.Timestamp(0) + (read - read.dt.normalize())
            if (read == known).all():
                return dates.dt.strftime(pattern)
    if is_time_of_day(last):
        return dates.dt.time.astype("str")
    return dates.map(lambda date: date.isoformat("T" if "T" in last else " ")).astype("str")
