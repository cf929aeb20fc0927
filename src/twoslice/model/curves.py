"""The terms of a mean that are no lines: a curve of one parent, or the product of two curves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.errors import InputError

# A standard deviation under which any value has a density of 1, and so tells nothing.
VAGUE_DEVIATION = 1e100


class Parent(NamedTuple):
    name: str
    lag: int

    def __str__(self) -> str:
        return f"{self.name}[t-{self.lag}]" if self.lag else self.name


@dataclass
class PolylineEntry:
    """As a model file has it."""

    at: list[float]
    values: list[float]
    less: str | None = None


class Polyline(NamedTuple):
    """Straight from point to point, and flat beyond the ends."""

    parent: Parent
    at: tuple[float, ...]
    values: tuple[float, ...]
    less: Parent | None = None  # whose value is first taken from the parent's

    @staticmethod
    def through(parent: Parent, at: Floats, values: Floats) -> "Polyline":
        return Polyline(parent, tuple(at.tolist()), tuple(values.tolist()))

    def __call__(self, cells: Floats) -> Floats:
        return np.interp(cells, self.at, self.values)


Curve = tuple[Polyline, ...]  # one, or the two of a product


def parents_of(curve: Curve) -> list[Parent]:
    return [parent for line in curve for parent in (line.parent, line.less) if parent]


def read_curve(entry: dict[str, PolylineEntry], read_parent: Callable[[str], Parent]) -> Curve:
    if len(entry) not in (1, 2):
        raise InputError(f"a curve takes one parent, or two for a product, not {len(entry)}")
    for key, line in entry.items():
        if not 1 < len(line.at) == len(line.values) or (np.diff(line.at) <= 0).any():
            raise InputError(f"{key}: at takes two or more rising numbers, and values as many")
    return tuple(
        Polyline(read_parent(key), (*e.at,), (*e.values,), read_parent(e.less) if e.less else None)
        for key, e in entry.items()
    )


def curve_entry(curve: Curve, size: float) -> dict[str, Any]:
    """The inverse of `read_curve`, for so many times the curve."""
    return {
        str(line.parent): {"at": [*line.at], "values": [factor * each for each in line.values]}
        | ({"less": str(line.less)} if line.less else {})
        for line, factor in zip(curve, (size, 1), strict=False)
    }
