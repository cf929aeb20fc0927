"""Control charts of each variable's residuals. Its blame is the highest, in standard deviations.

docs/monitoring.md has the formulas, and the reasons for the constants.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel

SMOOTHING = 0.1  # the newest residual's weight in the moving averages
WINDOW = 2 / SMOOTHING - 1  # a plain mean of this many has the same variance
OUTLIER = 4.0  # a residual beyond this enters them by its logarithm, so a spike is soon forgotten


class Norms(NamedTuple):
    """What is usual for each variable."""

    first_step: Ints  # the first at which it is scored
    continuous: Bools
    repeats: Floats  # the longest run of repeated readings; infinite if no run is too long


class Charts(NamedTuple):
    means: Floats  # (2, variables): moving averages of both kinds of residual
    squares: Floats
    last: Floats  # (variables,): the latest reading
    repeats: Floats  # how many times in a row it has been repeated
    most_repeats: Floats


def new_charts(size: int) -> Charts:
    nothing = np.full(size, np.nan)
    return Charts(np.zeros((2, size)), np.ones((2, size)), nothing, np.zeros(size), np.zeros(size))


@kernel
def chart(norms: Norms, charts: Charts, first: int, readings: Floats, residuals: Floats) -> Floats:
    """Update the charts from the step `first` on. Returns the blame, shape (steps, variables)."""
    blame = np.empty(readings.shape)
    _fill(norms, charts, first, readings, residuals, blame)
    return blame


@inner_kernel
def _fill(
    norms: Norms, charts: Charts, first: int, readings: Floats, residuals: Floats, blame: Floats
) -> None:
    means, squares = charts.means, charts.squares
    for step in range(len(readings)):
        for variable in range(readings.shape[1]):
            highest = _frozen(norms, charts, variable, readings[step, variable])
            for kind in range(2):
                residual = residuals[step, kind, variable]
                mean, square = 0.0, 1.0  # with no residual, the averages fade to what is expected
                if first + step >= norms.first_step[variable] and not math.isnan(residual):
                    highest = max(highest, abs(residual))
                    if not math.isinf(residual):
                        tamed = _tamed(residual)
                        mean, square = tamed if norms.continuous[variable] else 0.0, tamed * tamed
                means[kind, variable] += SMOOTHING * (mean - means[kind, variable])
                squares[kind, variable] += SMOOTHING * (square - squares[kind, variable])
            mean, square = means[0, variable], squares[0, variable]
            highest = max(highest, _shift(mean, square))
            if means[1, variable] != mean or squares[1, variable] != square:  # or it is the same
                highest = max(highest, _shift(means[1, variable], squares[1, variable]))
            blame[step, variable] = highest


@inner_kernel
def _tamed(residual: float) -> float:
    if abs(residual) <= OUTLIER:
        return residual
    return math.copysign(OUTLIER * (1 + math.log(abs(residual) / OUTLIER)), residual)


@inner_kernel
def _shift(mean: float, square: float) -> float:
    """The root of twice the log-likelihood ratio, for any mean and a variance of at least 1."""
    variance = max(square - mean * mean, 1.0)
    return math.sqrt(WINDOW * (mean * mean + max(variance - 1 - math.log(variance), 0.0)))


@inner_kernel
def _frozen(norms: Norms, charts: Charts, variable: int, reading: float) -> float:
    """By how many of its longest usual runs the reading's present run is too long."""
    if math.isnan(reading):
        return 0.0
    repeats = charts.repeats[variable] + 1 if reading == charts.last[variable] else 0.0
    charts.last[variable], charts.repeats[variable] = reading, repeats
    charts.most_repeats[variable] = max(charts.most_repeats[variable], repeats)
    usual = norms.repeats[variable]
    return (repeats - usual) / (1 + usual) if repeats > usual else 0.0
