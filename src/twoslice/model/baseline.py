"""Trends and seasons: functions of time that add to a network's continuous variables."""

from collections.abc import Mapping
from typing import NamedTuple


class Timeline(NamedTuple):
    """A row lies (its time - origin) / step steps after the training table's first time."""

    unit: str = "rows"  # which count from each sequence's first row
    origin: float = 0
    step: float = 1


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
