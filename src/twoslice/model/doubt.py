"""What a learned model knows of its own errors, for forecasts. docs/model.md has its entry."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Floats

HORIZONS = (1, 4, 16, 64)
COVERAGES = (0.5, 0.8, 0.95, 0.99)


@dataclass(frozen=True)
class WeightDoubt:
    """The posterior of a variable's transition, about the model's numbers."""

    parents: list[str]
    centres: list[float]  # the parents' means. There are none where a hidden level takes them up
    root: list[
        list[float]
    ]  # lower triangular, of the covariance: of the mean, and then the weights


@dataclass(frozen=True)
class Doubt:
    until: float  # the last training row's time, as `Sequences.positions` has it
    weights: dict[str, WeightDoubt] = field(default_factory=dict)
    # By variable, for `HORIZONS` × `COVERAGES`: held-out errors, over those that the model expects.
    stretches: dict[str, list[list[float]]] = field(default_factory=dict)
    triggers: dict[str, str] = field(default_factory=dict)  # by label, a number that it follows

    def __post_init__(self) -> None:
        for name, (parents, _, root) in ((k, vars(v).values()) for k, v in self.weights.items()):
            if [*map(len, root)] != [*range(1, len(parents) + 2)]:
                raise ValueError(
                    f"the root of {name!r} must be a triangle, with a row more than parents"
                )
        for name, rows in self.stretches.items():
            if len(rows) > len(HORIZONS) or any(
                len(r) != len(COVERAGES) or min(r) < 0 for r in rows
            ):
                raise ValueError(
                    f"{name!r} takes up to 4 rows of 4 stretches, which are not negative"
                )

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
