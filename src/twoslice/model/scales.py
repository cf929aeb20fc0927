"""The scale on which a reading is modelled, and the values that the reading can take."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from twoslice.compute import Floats
from twoslice.errors import InputError, nearest

FORMS = {
    "linear": (),
    "log": (),
    "power": ("exponent",),
    "share": ("low", "high"),
    "angle": ("period",),
}
EXPONENTS = (0.01, 4)  # in size. Others lose the digits, or overflow
ANYWHERE = (-math.inf, math.inf)
REACH = 10  # the factor by which a formula holds beyond the readings
GROWING_HALVES = 8  # of the training table, for which it holds beyond that if the readings grow
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(61)


class Components(NamedTuple):
    """A mixture of Gaussians for each of some variables, at one step."""

    weights: Floats  # (components,)
    means: Floats  # (components, variables)
    deviations: Floats


class Scale(NamedTuple):
    """log x, ±x to a power, the log odds of a share, or an angle within half a turn of `median`."""

    kind: str = "linear"
    numbers: tuple[float, ...] = ()  # as in FORMS
    knots: tuple[float, float] = ANYWHERE  # beyond these readings, it goes on as a straight line
    range: tuple[float, float] = ANYWHERE  # of what is simulated or predicted
    median: float | None = None
    whole: bool = False
    turns: bool = False  # whether an angle is followed through whole turns, from step to step

    def __str__(self) -> str:
        return ":".join([self.kind, *(repr(float(n)).removesuffix(".0") for n in self.numbers)])

    @property
    def bends(self) -> bool:
        return self.kind not in ("linear", "angle")

    def apply(self, readings: Floats) -> Floats:
        if not self.bends:
            return self.nearest(readings, self.median or 0)
        values, slopes = self._curve(inside := np.clip(readings, *self.knots))
        return values + slopes * (readings - inside)

    def invert(self, values: Floats) -> Floats:
        """The readings, before `confine`."""
        if not self.bends:
            return values
        inside = np.clip(values, *self._curve(np.array(self.knots))[0])
        if self.kind == "share":
            readings = self.numbers[0] + np.ptp(self.numbers) * expit(inside)
        else:
            readings = abs(inside) ** (1 / self.numbers[0]) if self.numbers else np.exp(inside)
        return readings + (values - inside) / self._curve(readings)[1]

    def log_slopes(self, readings: Floats) -> Floats:
        if not self.bends:
            return 0 * readings
        return np.log(self._curve(np.clip(readings, *self.knots))[1])

    def confine(self, readings: Floats) -> Floats:
        return np.clip(self.nearest(readings, sum(self.range) / 2), *self.range)

    def nearest(self, readings: Floats, to: Floats | float) -> Floats:
        """An angle's equal that lies within half a turn. Any other reading has none but itself."""
        if self.kind != "angle":
            return readings
        return readings - self.numbers[0] * np.floor((readings - to) / self.numbers[0] + 0.5)

    def unwrap(self, angles: Floats, before: Floats) -> Floats:
        """Each is put nearest to the last known one, also of those `before`."""
        known, start = ~np.isnan(angles), np.append(self.median or 0, before[~np.isnan(before)])[-1]
        unwrapped = angles.copy()
        unwrapped[known] = np.unwrap(np.append(start, angles[known]), period=self.numbers[0])[1:]
        return unwrapped

    def moments(self, weights: Floats, means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation of the reading, for Gaussian components along the last axis."""
        nodes, shares = (NODES, WEIGHTS / WEIGHTS.sum()) if deviations.any() else (0, np.ones(1))
        readings = self.invert(means[..., None] + deviations[..., None] * nodes)
        middle = self.invert(means[..., :1, None])  # so that a constant comes out exactly
        shift = (readings - middle) @ shares @ weights
        variance = (readings - middle - shift[..., None, None]) ** 2 @ shares @ weights
        return middle[..., 0, 0] + shift, np.sqrt(variance)

    def placed(self, readings: Floats) -> "Scale":
        """With the knots, the range and the median that these readings give it."""
        readings, (low, high) = readings[~np.isnan(readings)], domain(self)
        if self.kind == "angle":
            return self._placed_angle(
                readings, -high / 2 if readings.min() < -high / REACH else 0.0
            )
        if not self.bends:
            return self
        cells = np.sort(readings)
        if self.kind == "share":
            margins = np.fmax(
                [margin(cells - low), margin(high - cells[::-1])], 1e-12 * (high - low)
            )
            first, last = sorted([low + float(margins[0]), high - float(margins[1])])
        else:
            half = len(cells) // 2
            early, late = abs(readings[: half + 1]).mean(), abs(readings[half:]).mean()
            growth = np.clip(late / early.clip(1e-300), 1, REACH) ** GROWING_HALVES
            first, last = margin(cells), float(REACH * growth * cells[-1])
        median = float(cells[len(cells) // 2])
        return self._replace(knots=(first, last), range=(low, high), median=median).admitting(cells)

    def _placed_angle(self, angles: Floats, least: float) -> "Scale":
        """It is cut opposite its mean, unless it often passes there."""
        (period,) = self.numbers
        mean = np.angle(np.exp(2j * np.pi * angles / period).sum()) * period / (2 * np.pi)
        scale = self._replace(range=(least, least + period))
        steps = np.diff(scale.nearest(angles, mean))
        turns = bool(np.sum(steps**2) > 2 * np.sum(scale.nearest(steps, 0) ** 2))
        median = float(scale.confine(angles[0] if turns else mean))
        return scale._replace(
            median=median, whole=not (angles % 1).any() and not period % 2, turns=turns
        )

    def admitting(self, readings: Floats) -> "Scale":
        """Without any bound that these readings pass."""
        if self.kind == "angle":
            return self
        passed = (readings < self.range[0]).any(), (readings > self.range[1]).any()
        return self._replace(range=tuple(np.where(passed, ANYWHERE, self.range).tolist()))

    def entry(self) -> dict[str, Any]:
        """For the model file."""
        entry: dict[str, Any] = {"kind": str(self)}
        entry |= {"knots": list(map(float, self.knots))} if self.bends else {}
        for key, number in zip(
            ("least", "most", "median"), (*self.range, self.median), strict=True
        ):
            entry |= {key: float(number)} if number is not None and math.isfinite(number) else {}
        return entry | {key: True for key in ("whole", "turns") if getattr(self, key)}

    def _curve(self, readings: Floats) -> tuple[Floats, Floats]:
        """The values and the slopes, between the knots."""
        if self.kind == "share":
            above, below = readings - self.numbers[0], self.numbers[1] - readings
            return np.log(above / below), 1 / above + 1 / below
        if self.kind == "log":
            return np.log(readings), 1 / readings
        powers = readings ** (exponent := self.numbers[0])
        return np.sign(exponent) * powers, abs(exponent) * powers / readings


def parse_scale(text: object) -> Scale:
    """From a text such as `share:0:100`. The last numbers may be left out."""
    kind, *parts = str(text).split(":")
    if kind not in FORMS:
        raise InputError(f"{kind!r} is no kind of scale; {nearest(kind, FORMS)}")
    try:
        numbers = tuple(map(float, parts))
    except ValueError:
        numbers = (math.nan,)
    if len(numbers) > len(FORMS[kind]) or not np.isfinite(numbers).all():
        raise InputError(f"{text!r} must have the form {':'.join([kind, *FORMS[kind]])}")
    if kind == "power" and numbers in ((0,), (1,)):
        return Scale("linear" if numbers[0] else "log")
    if kind == "power" and numbers and not EXPONENTS[0] <= abs(numbers[0]) <= EXPONENTS[1]:
        raise InputError("an exponent must be 0, or have a size from {} to {}".format(*EXPONENTS))
    if kind == "angle" and numbers and numbers[0] <= 0:
        raise InputError("an angle's period must be above 0")
    if len(numbers) == 2 and numbers[0] >= numbers[1]:
        raise InputError("a share's low must be under its high")
    return Scale(kind, numbers)


def domain(scale: Scale) -> tuple[float, float]:
    """The readings that its formula is meant for."""
    if scale.kind in ("share", "angle"):
        return (0.0, *scale.numbers)[-2], scale.numbers[-1]
    return (0.0, math.inf) if scale.bends else ANYWHERE


def margin(distances: Floats) -> float:
    """A knot's from a bound, given the readings' in rising order.

    Readings that are at the bound get as many others for company.
    """
    inside = distances[distances > 0]
    if outside := len(distances) - len(inside):
        return float(inside[min(outside, len(inside) // 2)])
    return float(inside[0] / min(np.sqrt(inside[-1] / inside[0]), REACH))
