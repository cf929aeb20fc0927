"""Trends and seasons: functions of time that add to a network's continuous variables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats

SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
CALENDAR_UNITS = ("months", "business days")  # these differ in length
DATE_UNITS = (*CALENDAR_UNITS, *SECONDS)
UNITS = ("rows", "numbers", *DATE_UNITS)


class Timeline(NamedTuple):
    """A row lies (its time - origin) / step steps after the training table's first time."""

    unit: str = "rows"  # one of UNITS. Rows count from each sequence's first row
    origin: float = 0  # a date is in Unix seconds
    step: float = 1  # in the unit


class Wave(NamedTuple):
    """At time t, a variable gains cosine × cos(2πt / period) + sine × sin(2πt / period)."""

    period: float  # in steps
    cosine: Mapping[str, float]
    sine: Mapping[str, float]


class Baseline(NamedTuple):
    """The network describes each variable less its baseline."""

    timeline: Timeline
    trend: Mapping[str, float]  # the rise in each step
    waves: tuple[Wave, ...]

    def __bool__(self) -> bool:
        return bool(self.trend or self.waves)

    def at(self, times: Floats, names: Sequence[str]) -> Floats:
        """Shape (times, names), from times in steps. It is 0 for a name that has no baseline."""
        terms = [(times, self.trend)]
        for period, cosine, sine in self.waves:
            angles = 2 * np.pi * (times % period) / period
            terms += [(np.cos(angles), cosine), (np.sin(angles), sine)]
        values = np.zeros((len(times), len(names)))
        for shape, sizes in terms:
            values += np.outer(shape, [sizes.get(name, 0) for name in names])
        return values

    def swing(self, name: str) -> float:
        """The order of size of a variable's baseline."""
        parts = (self.trend, *(part for _, *both in self.waves for part in both))
        return sum(abs(part.get(name, 0)) for part in parts)
