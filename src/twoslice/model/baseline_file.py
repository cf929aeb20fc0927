"""A baseline as a model file holds it."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from twoslice.errors import InputError
from twoslice.model.baseline import CALENDAR_UNITS, DATE_UNITS, UNITS, Baseline, Timeline
from twoslice.model.conditional import check_known

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def baseline_entry(baseline: Baseline) -> dict[str, Any]:
    def plain(sizes: Mapping[str, float]) -> dict[str, float]:
        return {name: float(size) for name, size in sizes.items()}

    unit, _, step = baseline.timeline
    rest = {"origin": written_origin(baseline.timeline), "step": _tidy(step)}
    waves = [
        {"period": _tidy(period), "cosine": plain(cosine), "sine": plain(sine)}
        for period, cosine, sine in baseline.waves
    ]
    timeline = {"unit": unit} | ({} if unit == "rows" else rest)
    entry = {"timeline": timeline, "trend": plain(baseline.trend), "waves": waves}
    return {key: value for key, value in entry.items() if value}


def written_origin(timeline: Timeline) -> str | float:
    if timeline.unit not in DATE_UNITS:
        return _tidy(timeline.origin)
    moment = EPOCH + timedelta(seconds=timeline.origin)
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


def read_timeline(unit: str, origin: str, step: float) -> Timeline:
    check_known([unit], UNITS, "unit")
    if unit in CALENDAR_UNITS and step % 1:
        raise InputError(f"the step must be a whole number of {unit}, not {step}")
    timeline = Timeline(unit, _date(origin) if unit in DATE_UNITS else _number(origin), step)
    if unit == "rows" and timeline != Timeline():
        raise InputError("rows take no origin or step; give a unit, such as numbers or days")
    return timeline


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
