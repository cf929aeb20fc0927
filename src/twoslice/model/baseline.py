"""Trends and seasons: functions of time that add to continuous variables, and their file entry."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import combinations, groupby
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoslice.compute import Floats
from twoslice.errors import InputError
from twoslice.model.conditional import check_known

SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# By unit, the days that it counts. Any but the usual five are named by those, as in "Mon Thu".
WORKING_WEEKS = {" ".join(days): days for n in range(2, 7) for days in combinations(WEEKDAYS, n)}
WORKING_WEEKS["business days"] = WEEKDAYS[:5]
CALENDAR_UNITS = ("months", *WORKING_WEEKS)  # these differ in length
DATE_UNITS = (*CALENDAR_UNITS, *SECONDS)
UNITS = ("rows", "numbers", *DATE_UNITS)


class Timeline(NamedTuple):
    """A row lies (its time - origin) / step steps after the training table's first time."""

    unit: str = "rows"  # one of UNITS. For rows, see model/placing.py
    origin: float = 0  # a date is in Unix seconds
    step: float = 1  # in the unit
    zone: str = ""  # such as Europe/Berlin or UTC+05:30, where the unit is one of SECONDS

    def local(self, times: Floats) -> Floats:
        """The same times by the zone's clocks, which gain or lose an hour as they change."""
        length = self.step * SECONDS[self.unit]
        seconds = np.floor(self.origin + np.append(0, times) * length)
        dates = pd.to_datetime(seconds, unit="s", errors="coerce")
        offsets = dates.tz_localize(UTC).tz_convert(self.zone).tz_localize(None) - dates
        return times + np.nan_to_num((offsets[1:] - offsets[0]).total_seconds() / length)


class Wave(NamedTuple):
    """At time t, a variable gains cosine × cos(2πt / period) + sine × sin(2πt / period)."""

    period: float  # in steps
    cosine: Mapping[str, float]
    sine: Mapping[str, float]
    local: bool = False  # whether t is by `Timeline.local`


class Baseline(NamedTuple):
    """The network describes each variable less its baseline."""

    timeline: Timeline
    trend: Mapping[str, float]  # the rise in each step
    waves: tuple[Wave, ...]
    training_rows: int = 0  # in the longest sequence, where the timeline counts rows
    # Variables that always read 0, so that a curve can know the season.
    inputs: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.trend or self.waves or self.inputs)

    def at(self, times: Floats, names: Sequence[str]) -> Floats:
        """Shape (times, names), from times in steps. It is 0 for a name that has no baseline."""
        values = np.zeros((len(times), len(names)))
        # A matrix product would round a row alone differently from one among others.
        for shape, sizes in zip(self.terms(times).T, self._sizes(), strict=True):
            if sizes:
                values += shape[:, None] * [sizes.get(name, 0.0) for name in names]
        return values

    def terms(self, times: Floats) -> Floats:
        """Shape (times, terms), in the order of `sizes_of`."""
        blocks = [
            waves_at(self.timeline.local(times) if local else times, [w.period for w in waves])
            for local, waves in groupby(self.waves, lambda wave: wave.local)
        ]
        return np.column_stack([times * bool(self.trend), *blocks])

    def with_input(self, name: str, sizes: Iterable[float]) -> "Baseline":
        """The sizes are as from `sizes_of`."""
        trend, *parts = (
            {**known, name: float(size)} if size else known
            for known, size in zip(self._sizes(), sizes, strict=True)
        )
        waves = (
            wave._replace(cosine=cosine, sine=sine)
            for wave, cosine, sine in zip(self.waves, parts[::2], parts[1::2], strict=True)
        )
        return self._replace(trend=trend, waves=tuple(waves), inputs=(*self.inputs, name))

    def sizes_of(self, name: str) -> list[float]:
        return [sizes.get(name, 0) for sizes in self._sizes()]

    def swing(self, name: str) -> float:
        """The order of size of a variable's baseline."""
        return sum(map(abs, self.sizes_of(name)))

    def _sizes(self) -> list[Mapping[str, float]]:
        """Of the trend, and then of each column of `waves_at`."""
        return [self.trend, *(sizes for wave in self.waves for sizes in (wave.cosine, wave.sine))]


def waves_at(times: Floats, periods: Sequence[float]) -> Floats:
    """Shape (times, 2 × periods): a cosine and a sine for each."""
    lengths = np.array(periods, float)

    def turns(part: Floats) -> NDArray[np.complex128]:
        places, distinct = pd.factorize(part, use_na_sentinel=False)
        return np.exp(2j * np.pi * (distinct[:, None] % lengths / lengths)).take(places, axis=0)

    # Both parts of a time take few values, and a product is quicker than a cosine.
    waves = turns(blocks := np.floor(times / 64) * 64)
    waves *= turns(times - blocks)
    return waves.view(float)


EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def baseline_entry(baseline: Baseline) -> dict[str, Any]:
    def plain(sizes: Mapping[str, float]) -> dict[str, float]:
        return {name: float(size) for name, size in sizes.items()}

    unit, _, step, zone = baseline.timeline
    rest = {"origin": written_origin(baseline.timeline), "step": _tidy(step)}
    rest |= {"zone": zone} if zone else {}
    waves = [
        {"period": _tidy(period), "cosine": plain(cosine), "sine": plain(sine)}
        | ({"local": True} if local else {})
        for period, cosine, sine, local in baseline.waves
    ]
    timeline = {"unit": unit} | ({} if unit == "rows" else rest)
    entry: dict[str, Any] = {"timeline": timeline, "trend": plain(baseline.trend), "waves": waves}
    entry |= {"training_rows": baseline.training_rows, "inputs": [*baseline.inputs]}
    return {key: value for key, value in entry.items() if value}


def written_origin(timeline: Timeline) -> str | float:
    if timeline.unit not in DATE_UNITS:
        return _tidy(timeline.origin)
    moment = EPOCH + timedelta(seconds=timeline.origin)
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


def read_timeline(unit: str, origin: str, step: float, zone: str) -> Timeline:
    check_known([unit], UNITS, "unit")
    if unit in CALENDAR_UNITS and step % 1:
        raise InputError(f"the step must be a whole number of {unit}, not {step}")
    timeline = Timeline(unit, _date(origin) if unit in DATE_UNITS else _number(origin), step)
    if unit == "rows" and timeline != Timeline():
        raise InputError("rows take no origin or step; give a unit, such as numbers or days")
    if zone and unit not in SECONDS:
        raise InputError(f"a zone goes with a unit such as hours, not with {unit}")
    try:
        is_offset = re.fullmatch(r"UTC[+-]([01]\d|2[0-3]):[0-5]\d", zone)
        return timeline._replace(zone=zone if is_offset or not zone else ZoneInfo(zone).key)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"the zone must be one such as Europe/Berlin or UTC+05:30, not {zone!r}"
        ) from None


def _date(text: str) -> float:
    for whole in (text, f"{text}-01"):
        with suppress(ValueError):
            moment = datetime.fromisoformat(whole)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise InputError(f"the origin must be a date such as 2024-01-31 08:00, not {text!r}")


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(text) if text.isdecimal() else number  # Unix nanoseconds need every digit
    raise InputError(f"the origin must be a number, not {text!r}")


def _tidy(number: float) -> float:
    return float(number) if number % 1 else int(number)
