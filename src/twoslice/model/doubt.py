"""What a learned model knows of its own errors, for forecasts. docs/model.md has its entry."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Floats

HORIZONS = (1, 4, 16, 64)
COVERAGES = (0.5, 0.8, 0.95, 0.99)
ERRORS = 2  # standard errors, within which a ratio counts as 1
DIGITS = 4


@dataclass(frozen=True)
class WeightDoubt:
    """The posterior of a variable's transition, about the model's numbers."""

    parents: list[str]
    centres: list[float]  # the parents' means. There are none where a hidden level takes them up
    root: list[list[float]]  # a Cholesky factor: for the mean at the centres, then the weights

    def __post_init__(self) -> None:
        if [*map(len, self.root)] != [*range(1, len(self.parents) + 2)]:
            raise ValueError("the root must be a triangle, with a row more than there are parents")


@dataclass(frozen=True)
class Doubt:
    until: float  # the last training row's time, as `Sequences.positions` has it
    weights: dict[str, WeightDoubt] = field(default_factory=dict)
    # By variable, for `HORIZONS` × `COVERAGES`: held-out errors, over those that the model expects.
    stretches: dict[str, list[list[float]]] = field(default_factory=dict)
    # By variable: its mean move from step to step, the largest, and the calmest sequence's share.
    moves: dict[str, list[float]] = field(default_factory=dict)
    triggers: dict[str, str] = field(default_factory=dict)  # by label, a number that it follows
    unsettled: list[str] = field(default_factory=list)  # whose curves may point the wrong way

    def __post_init__(self) -> None:
        for rows in self.stretches.values():
            if len(rows) > 4 or any(len(row) != 4 or min(row) < 0 for row in rows):
                raise ValueError("a variable takes up to 4 rows of 4 stretches, none negative")
        if any(len(each) != 3 or min(each) <= 0 for each in self.moves.values()):
            raise ValueError("a variable's moves are three positive numbers")

    def stretch(self, names: Sequence[str], steps: int, coverage: float) -> Floats:
        """Shape (steps, names). Beyond those that were measured, the nearest holds."""
        factors, ahead = np.ones((steps, len(names))), np.log1p(np.arange(steps))
        for column, name in enumerate(names):
            if rows := self.stretches.get(name):
                at = [np.interp(half_width(coverage), half_width(COVERAGES), row) for row in rows]
                factors[:, column] = np.interp(ahead, np.log(HORIZONS[: len(rows)]), at)
        return factors


def half_width(coverage: float | Sequence[float]) -> Floats:
    """Of a Gaussian's interval, in standard deviations."""
    return -ndtri((1 - np.asarray(coverage)) / 2)


def relative_moves(totals: Floats, counts: Floats, usual: Floats) -> Floats:
    """The size of so many moves over the usual, as far as they show a difference."""
    return shrunk(totals / (counts * usual).clip(1e-200), 2 / np.maximum(counts, 1e-30))


def shrunk(ratios: Floats, variances: Floats) -> Floats:
    """Toward 1. The variances are of their logarithms."""
    logs = np.log(ratios.clip(0.01, 1e6))
    return np.exp(logs * (1 - ERRORS**2 * variances / (logs**2).clip(1e-9)).clip(0))


def rounded(numbers: Floats) -> Floats:
    """So that the file stays short."""
    powers = 10.0 ** (DIGITS - np.floor(np.log10(np.abs(numbers, dtype=float).clip(1e-300))))
    return np.round(numbers * powers) / powers
