"""From a table's times to steps on a `Timeline`, and back. Trends and seasons count those steps."""

import math
import re
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_datetime64_any_dtype, is_timedelta64_dtype
from pandas.tseries.offsets import CustomBusinessDay

from twoslice.compute import Floats
from twoslice.data.cells import is_numeric
from twoslice.data.clock import BUSINESS, DAY, Instants, read_clock, unix_unit
from twoslice.data.dates import ISO, QUARTER, formats_of, has_no_day
from twoslice.data.sequences import GAP, Sequences, lower_median, missing_steps
from twoslice.data.table import Table
from twoslice.data.zones import has_rules, offset_at, offsets_differ, zone_name
from twoslice.errors import InputError, option, warn
from twoslice.model.baseline import (
    CALENDAR_UNITS,
    DATE_UNITS,
    SECONDS,
    WEEKDAYS,
    WORKING_WEEKS,
    Timeline,
    written_origin,
)

LENGTHS = SECONDS | {"months": 365.2425 * DAY / 12}  # mean seconds
LENGTHS |= {unit: DAY * 7 / len(days) for unit, days in WORKING_WEEKS.items()}
SNAP = 0.05  # a time this near a whole step is on it, as a day is after the clocks change
SHORTEST_STEP = 0.6  # a table whose usual step is a smaller share of the model's is refused
SAME_STEP = 0.1  # steps that differ by less than this share count as equal
FARTHEST = 1e7  # steps from plain numbers, past which Unix times cannot be a later stretch of them
LAST_DATE = 253_402_300_799  # the end of the year 9999, in Unix seconds


def infer_timeline(sequences: Sequences, instants: Instants | None = None) -> Timeline:
    """The timeline that starts at the table's first time, and has the table's usual step."""
    unit, values, _, zone, calendar = instants = instants or sequences.instants
    if unit == "seconds" and isinstance(calendar, CustomBusinessDay) and not zone:
        unit = " ".join(compress(WEEKDAYS, calendar.weekmask))
    if unit == "rows":
        return Timeline()
    elapsed = _units_since(unit, origin := _origin(unit, values), values)
    if unit in CALENDAR_UNITS and (np.isnan(elapsed).any() or 0 in _intervals(elapsed, sequences)):
        unit = "seconds"  # as for business hours, or a week that works on Sundays
        elapsed = _units_since(unit, origin, values)
    step = _usual_step(_intervals(elapsed, sequences), len(sequences.starts) - 1)
    if unit == "seconds":
        unit = next((name for name, length in SECONDS.items() if not step % length), unit)
        step /= SECONDS[unit]
    if name := zone_name(zone) if SECONDS.get(unit, DAY) < DAY else "":
        origin = _origin(unit, instants.absolute(name))  # business hours are in local time
    return Timeline(unit, origin, round(step) if unit in CALENDAR_UNITS else step, name)


def times_on(timeline: Timeline, sequences: Sequences, may_count_on: bool = False) -> Floats:
    """Each row's time, in steps. A table with another kind of time or a shorter step is refused."""
    if timeline.unit == "rows":
        return _row_times(sequences, may_count_on)
    times = _times(timeline, sequences.instants, sequences.times)
    usual = lower_median(_intervals(times, sequences))
    if abs(usual - 1) > SAME_STEP and timeline != infer_timeline(sequences):
        differs = f"{_describe(timeline)}, and the table's usual step is {usual:.3g} of those"
        if usual < SHORTEST_STEP:
            raise InputError(f"{differs}; resample it to the model's step")
        if usual > GAP:
            differs += "; the steps between its rows are taken as unobserved"
        warn(differs)
    return times


def refuse_other_offset(timeline: Timeline, instants: Instants) -> None:
    """A model that has seen only one offset cannot know what its seasons do at another."""
    if not (timeline.zone and zone_name(instants.zone)) or has_rules(timeline.zone):
        return
    others = instants.values[offsets_differ(instants.values, instants.zone, timeline.zone)]
    if len(others):
        given, known = (offset_at(others[0], zone) for zone in (instants.zone, timeline.zone))
        raise InputError(
            f"some times have the offset {given}, and the model's {known}; if the clocks have "
            "changed, learn again with some days on each side of the change; until then, give the "
            "times in UTC if no season follows the clocks, or with no offset if all do"
        )


def time_on(timeline: Timeline, time: object, pattern: str | None, has_season: bool) -> float:
    """As `times_on`, for a single time as a table's cell would hold it."""
    clock = read_clock(Table(pd.DataFrame({"time": [time]})), ["time"], pattern)
    steps = float(_times(timeline, clock.instants, clock.labels)[0])
    if has_season:
        refuse_other_offset(timeline, clock.instants)
    return steps


def is_row_number(time: Any) -> bool:
    """Whether it may count on from the first training row."""
    return isinstance(time, Real) and 0 <= float(time) <= FARTHEST and not time % 1


def with_gaps_of(times: Floats, sequences: Sequences) -> Sequences:
    """Find gaps by the model's step, as a short table says little of it. A holiday is no gap."""
    if sequences.instants.kind == "business days" and sequences.instants.calendar:
        return sequences
    skipped = missing_steps(np.diff(times, prepend=times[0]))
    skipped[sequences.starts[:-1]] = 0
    return replace(sequences, skipped=skipped)


def time_column(timeline: Timeline, length: int) -> pd.Index:
    """The times of the first steps, as a table holds them."""
    unit, origin, step, zone = timeline
    if unit not in DATE_UNITS:
        whole = not (origin % 1 or step % 1) and abs(origin) + step * length < 2**63
        kind = int if whole else float
        return pd.Index(kind(origin) + kind(step) * np.arange(length))
    if origin + (length - 1) * step * LENGTHS[unit] > LAST_DATE:
        raise InputError(
            f"{_describe(timeline)}, so {length:,} steps would pass the year 9999; "
            f"lower {option('length')}"
        )
    dates = pd.DatetimeIndex(_dates_after(unit, origin, step * np.arange(length, dtype=float)))
    return dates.tz_localize("UTC").tz_convert(zone) if zone else dates


def future_times(sequences: Sequences, steps: int, timeline: Timeline | None) -> pd.Series:
    """`steps` for each sequence, in the step of a model's `timeline`, or else of the table."""
    labels, lasts, ahead = sequences.times, sequences.starts[1:] - 1, np.arange(1, steps + 1)
    kind, values, pattern, zone, calendar = sequences.clock
    if kind == "rows":
        return pd.Series((np.diff(sequences.starts)[:, None] - 1 + ahead).ravel())
    usual = infer_timeline(sequences, sequences.clock)
    unit, _, step, _ = timeline if timeline and timeline.unit != "rows" else usual
    ends = labels.iloc[lasts].repeat(steps).reset_index(drop=True)
    counts = np.tile(ahead, len(lasts))
    if isinstance(labels.dtype, pd.PeriodDtype):
        ordinals = labels.astype("int64").to_numpy()
        return ends + counts * int(lower_median(_intervals(ordinals, sequences)))
    if is_timedelta64_dtype(labels):
        return ends + pd.to_timedelta(counts * step, unit="s")
    if unit == "numbers" and not has_no_day(pattern):
        if (ends := pd.to_numeric(ends)).dtype.kind in "iu" and not step % 1:
            return ends.astype("int64") + counts * int(step)
        return (ends + counts * step).map(lambda time: float(f"{time:.15g}"))  # 0.2 + 0.1 is 0.3

    # The model may know of changes of the clocks that a table with one offset, or none, cannot.
    if timeline and timeline.zone and not has_rules(zone) and _ends_in(timeline, sequences.clock):
        zone = timeline.zone
        values = values if kind == "business days" else sequences.clock.absolute(zone)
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
        ranges = [_dates_after(unit, at.timestamp(), elapsed)[1:] for at in origins]
    dates = pd.Series(np.concatenate(ranges))
    if zone is not None:
        summer = np.ones(len(dates), dtype=bool)
        dates = dates.dt.tz_localize(local, summer, "shift_forward").dt.tz_convert(zone)
    return _written(dates if sequences.clock.zone else dates.dt.tz_localize(None), ends, pattern)


def _origin(unit: str, values: Floats) -> float:
    first = values.min()
    origin = float(first) if first % 1 else int(first)
    return round(origin, 6) if unit in DATE_UNITS else origin  # a file holds microseconds


def _ends_in(timeline: Timeline, instants: Instants) -> bool:
    """Whether the last time has the offset of the timeline's zone. One with no zone is taken to."""
    last = instants.values.max(keepdims=True)
    return not (instants.zone and offsets_differ(last, instants.zone, timeline.zone).any())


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


def _row_times(sequences: Sequences, may_count_on: bool) -> Floats:
    """A time column is taken only where it counts the rows too, as that of `simulate` does."""
    (kind, values, *_), firsts = sequences.instants, sequences.starts[:-1]
    if kind == "rows":
        steps = np.cumsum(sequences.skipped + 1.0)
        return steps - steps[firsts].repeat(np.diff(sequences.starts))
    if kind == "numbers" and not (values % 1).any():
        counts_on = is_row_number(values[0]) and (_intervals(values, sequences) == 1).all()
        if (may_count_on and counts_on) or not values[firsts].any():
            return values.astype(float)
    raise InputError(
        "the model's trends and seasons count each sequence's rows, and this table has times; "
        f"to count its rows instead, use {option('even', True)}"
    )


def _times(timeline: Timeline, instants: Instants, labels: pd.Series) -> Floats:
    kind, values = instants.kind, instants.absolute(timeline.zone)
    if kind == "rows":
        raise InputError(
            f"{_describe(timeline)}, so every table needs such a time column; name it with "
            f"{option('time')}, and leave out {option('even', True)}"
        )
    if timeline.unit == "numbers" and kind != "numbers" and is_numeric(labels.dtype):
        kind, values = "numbers", labels.to_numpy(np.longdouble)  # 200001 only looks like a date
    if kind == "numbers":
        fits = timeline.unit == "numbers" and _same_scale(timeline, float(values.min()))
    else:
        fits = timeline.unit in DATE_UNITS
    if not fits:
        raise InputError(
            f"{_describe(timeline)}, and {labels.iloc[0]} is another kind of time; "
            "write the times as the model's are"
        )
    times = _units_since(timeline.unit, timeline.origin, values) / timeline.step
    if np.isnan(times).any():
        day = labels.iloc[int(np.isnan(times).argmax())]
        raise InputError(
            f"{_describe(timeline)}, and {day} is on a weekend or a day off; leave out such rows"
        )
    return np.where(abs(times - np.rint(times)) <= SNAP, np.rint(times), times)


def _same_scale(timeline: Timeline, first: float) -> bool:
    """Whether both are plain numbers, or both Unix times in one unit."""
    if unix_unit(np.array([float(timeline.origin)])):
        return 1 / 50 <= first / timeline.origin <= 50
    near = abs(first - timeline.origin) <= FARTHEST * timeline.step
    return near or not unix_unit(np.array([first]))


def _intervals(times: Floats, sequences: Sequences) -> Floats:
    return np.diff(times)[~np.isnan(sequences.intervals[1:])]


def _usual_step(intervals: Floats, sequences: int) -> float:
    """The whole number that most intervals are, or their mean in as few digits as jitter allows.

    An error in the step grows along the table. Jitter cancels in the mean, but not in the median.
    """
    median = lower_median(intervals := intervals[intervals > 0])
    if not len(intervals) or (not median % 1 and np.mean(intervals == median) > 0.5):
        return median
    regular = intervals[abs(intervals / median - 1) <= GAP - 1]
    stretches = sequences + len(intervals) - len(regular)
    mean = float(regular.mean())
    error = np.ptp(regular) * math.sqrt(min(stretches, len(regular))) / len(regular) + 1e-15 * mean
    rounded = (float(f"{mean:.{digits}e}") for digits in range(17))
    return next(step for step in rounded if abs(step - mean) <= error)


def _units_since(unit: str, origin: float, seconds: Floats) -> Floats:
    """From Unix seconds or plain numbers. A date that is no business day is NaN of them."""
    elapsed = (seconds - np.longdouble(origin)).astype(float)
    if unit == "months":
        months = (_day(seconds).astype("M8[M]") - _day(origin).astype("M8[M]")).astype(float)
        # A plain date names its month. Local midnight can be either side of a month's end in UTC.
        plain = (seconds % DAY == 0) & (origin % DAY == 0)
        return np.where(plain, months, np.rint(elapsed / LENGTHS[unit]))
    if week := " ".join(WORKING_WEEKS.get(unit, ())):
        days = _day(origin) + np.rint(elapsed / DAY).astype("m8[D]")
        return np.where(np.is_busday(days, week), np.busday_count(_day(origin), days, week), np.nan)
    return elapsed / SECONDS.get(unit, 1)


def _dates_after(unit: str, origin: float, counts: Floats) -> NDArray[Any]:
    """The inverse of `_units_since`, as datetime64."""
    day, time = _day(origin), np.timedelta64(round(origin % DAY * 1e6), "us")
    whole = counts.astype(np.int64)
    if unit == "months":
        month = day.astype("M8[M]")
        ends = (month + (whole + 1).astype("m8[M]")).astype("M8[D]") - np.timedelta64(1, "D")
        same_day = (month + whole.astype("m8[M]")).astype("M8[D]") + (day - month)
        return (ends if day == ends[0] else np.minimum(same_day, ends)) + time
    if week := " ".join(WORKING_WEEKS.get(unit, ())):
        return np.busday_offset(day, whole, "forward", week) + time
    return day + time + np.rint(counts * SECONDS[unit] * 1e6).astype("m8[us]")


def _day(seconds: Floats | float) -> NDArray[Any]:
    return np.asarray(seconds // DAY).astype(np.int64).astype("M8[D]")


def _describe(timeline: Timeline) -> str:
    unit = "" if timeline.unit == "numbers" else f" {timeline.unit}"
    step = f"{timeline.step:.12g}{unit.removesuffix('s') if timeline.step == 1 else unit}"
    return (
        f"the model's trends and seasons count from {written_origin(timeline)} in steps of {step}"
    )
