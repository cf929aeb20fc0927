"""Where a table's rows lie in the time of a model's trends and seasons."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoslice.compute import Floats
from twoslice.data.calendar import LENGTHS, dates_after, units_since
from twoslice.data.cells import is_numeric
from twoslice.data.clock import Instants, read_clock, unix_unit
from twoslice.data.sequences import GAP, Sequences, lower_median, missing_steps
from twoslice.data.table import Table
from twoslice.errors import InputError, option, warn
from twoslice.model.baseline import CALENDAR_UNITS, DATE_UNITS, SECONDS, Timeline
from twoslice.model.baseline_file import written_origin

SNAP = 0.05  # a time this near a whole step is on it, as a day is after the clocks change
SHORTEST_STEP, SAME_STEP = 0.6, 0.1  # a table's usual step, in the model's: refused; not warned of
FARTHEST = 1e7  # steps from plain numbers, past which Unix times cannot be a later stretch of them
LAST_DATE = 253_402_300_799  # the end of the year 9999, in Unix seconds


def own_timeline(sequences: Sequences, instants: Instants | None = None) -> Timeline:
    """From the table's first time, in its step."""
    unit, values, *_ = instants or sequences.instants
    if unit == "rows":
        return Timeline()
    first = values.min()
    origin = float(first) if first % 1 else int(first)
    origin = round(origin, 6) if unit in DATE_UNITS else origin  # a file holds microseconds
    elapsed = units_since(unit, origin, values)
    if unit in CALENDAR_UNITS and (np.isnan(elapsed).any() or 0 in _intervals(elapsed, sequences)):
        unit = "seconds"  # as for business hours, or a week that works on Sundays
        elapsed = units_since(unit, origin, values)
    step = _usual_step(_intervals(elapsed, sequences), len(sequences.starts) - 1)
    if unit == "seconds":
        unit = next((name for name, length in SECONDS.items() if not step % length), unit)
        step /= SECONDS[unit]
    return Timeline(unit, origin, round(step) if unit in CALENDAR_UNITS else step)


def times_on(timeline: Timeline, sequences: Sequences) -> Floats:
    """Each row's time, in steps. A table with another kind of time or a shorter step is refused."""
    if timeline.unit == "rows":
        return _row_times(sequences)
    times = _times(timeline, sequences.instants, sequences.times)
    usual = lower_median(_intervals(times, sequences))
    if abs(usual - 1) > SAME_STEP and timeline != own_timeline(sequences):
        differs = f"{_counting(timeline)}, and the table's usual step is {usual:.3g} of those"
        if usual < SHORTEST_STEP:
            raise InputError(f"{differs}; resample it to the model's step")
        warn(differs + "; the steps between its rows are taken as unobserved" * bool(usual > GAP))
    return times


def time_on(timeline: Timeline, time: object, pattern: str | None) -> float:
    """The same for a single time, as a table's cell would hold it."""
    clock = read_clock(Table(pd.DataFrame({"time": [time]})), ["time"], pattern)
    return float(_times(timeline, clock.instants, clock.labels)[0])


def with_gaps_of(times: Floats, sequences: Sequences) -> Sequences:
    """Gaps by the model's step, as a short table's own says little. A holiday stays no gap."""
    if sequences.instants.kind == "business days" and sequences.instants.calendar:
        return sequences
    skipped = missing_steps(np.diff(times, prepend=times[0]))
    skipped[sequences.starts[:-1]] = 0
    return replace(sequences, skipped=skipped)


def time_column(timeline: Timeline, length: int) -> NDArray[Any]:
    """The times of the first steps, as a table holds them."""
    unit, origin, step = timeline
    if unit not in DATE_UNITS:
        whole = not (origin % 1 or step % 1) and abs(origin) + step * length < 2**63
        kind = int if whole else float
        return kind(origin) + kind(step) * np.arange(length)
    if origin + (length - 1) * step * LENGTHS[unit] > LAST_DATE:
        raise InputError(
            f"{_counting(timeline)}, so {length:,} steps would pass the year 9999; "
            f"lower {option('length')}"
        )
    return dates_after(unit, origin, step * np.arange(length, dtype=float))


def _row_times(sequences: Sequences) -> Floats:
    """A time column is taken only where it counts the rows too, as that of `simulate` does."""
    (kind, values, *_), firsts = sequences.instants, sequences.starts[:-1]
    if kind == "rows":
        steps = np.cumsum(sequences.skipped + 1.0)
        return steps - steps[firsts].repeat(np.diff(sequences.starts))
    if kind == "numbers" and not values[firsts].any() and not (values % 1).any():
        return values.astype(float)
    raise InputError(
        "the model's trends and seasons count each sequence's rows, and this table has times; "
        f"to count from its first row, use {option('even', True)}"
    )


def _times(timeline: Timeline, instants: Instants, labels: pd.Series) -> Floats:
    kind, values, *_ = instants
    if kind == "rows":
        raise InputError(
            f"{_counting(timeline)}, so every table needs such a time column; name it with "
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
            f"{_counting(timeline)}, and {labels.iloc[0]} is another kind of time; "
            "write the times as the model's are"
        )
    times = units_since(timeline.unit, timeline.origin, values) / timeline.step
    if np.isnan(times).any():
        day = labels.iloc[int(np.isnan(times).argmax())]
        raise InputError(f"{_counting(timeline)}, and {day} is on a weekend; leave out such rows")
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


def _counting(timeline: Timeline) -> str:
    unit = "" if timeline.unit == "numbers" else f" {timeline.unit}"
    step = f"{timeline.step:.12g}{unit.removesuffix('s') if timeline.step == 1 else unit}"
    return (
        f"the model's trends and seasons count from {written_origin(timeline)} in steps of {step}"
    )
