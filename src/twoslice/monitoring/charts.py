"""Control charts of each variable's residuals. Its blame is the highest, in standard deviations.

docs/monitoring.md has the formulas, and the reasons for the constants. Each part has its own loop
over the variables, so that those without a logarithm vectorise.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, squared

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
    blame, size = np.empty(readings.shape), readings.shape[1]
    tamed, logs = np.empty(size), np.empty(size)
    for step in range(len(readings)):
        _frozen(norms, charts, readings[step], blame[step])
        for kind in range(2):
            _spikes(norms, first + step, residuals[step, kind], tamed, blame[step])
            _average(norms.continuous, tamed, charts.means[kind], charts.squares[kind])
        _shifts(charts.means[0], charts.squares[0], logs, blame[step])
        if _kinds_differ(charts):
            _shifts(charts.means[1], charts.squares[1], logs, blame[step])
    return blame


@inner_kernel
def _frozen(norms: Norms, charts: Charts, readings: Floats, blame: Floats) -> None:
    """By how many of its longest usual runs each reading's present run is too long."""
    for variable, reading in enumerate(readings):
        blame[variable] = 0
        if reading == charts.last[variable]:
            repeats, usual = charts.repeats[variable] + 1, norms.repeats[variable]
            charts.repeats[variable] = repeats
            charts.most_repeats[variable] = max(charts.most_repeats[variable], repeats)
            blame[variable] = (repeats - usual) / (1 + usual) if repeats > usual else 0.0
        elif not math.isnan(reading):
            charts.last[variable], charts.repeats[variable] = reading, 0


@inner_kernel
def _spikes(norms: Norms, step: int, residuals: Floats, tamed: Floats, blame: Floats) -> None:
    """`tamed` gets each residual as it enters the averages, or NaN if it does not."""
    for variable in range(len(residuals)):
        residual = residuals[variable] if step >= norms.first_step[variable] else math.nan
        blame[variable] = abs(residual) if abs(residual) > blame[variable] else blame[variable]
        tamed[variable] = residual
    for variable in range(len(residuals)):
        if abs(tamed[variable]) > OUTLIER:
            tamed[variable] = _tamed(tamed[variable])


@inner_kernel
def _tamed(outlier: float) -> float:
    # With log in place of log1p, the compiler would take it for every cell, to spare the test.
    length = OUTLIER * (1 + math.log1p(abs(outlier) / OUTLIER - 1))
    return math.nan if math.isinf(length) else math.copysign(length, outlier)


@inner_kernel
def _average(continuous: Bools, tamed: Floats, means: Floats, squares: Floats) -> None:
    """With no residual, the averages fade to what is expected."""
    for variable in range(len(tamed)):
        residual = tamed[variable]
        mean = residual if continuous[variable] & (not math.isnan(residual)) else 0.0
        square = 1.0 if math.isnan(residual) else residual * residual
        means[variable] += SMOOTHING * (mean - means[variable])
        squares[variable] += SMOOTHING * (square - squares[variable])


@inner_kernel
def _shifts(means: Floats, squares: Floats, logs: Floats, blame: Floats) -> None:
    """The root of twice the log-likelihood ratio, for any mean and a variance of at least 1."""
    # The logarithm of exactly 1 would take a branch that is hard to predict.
    for variable in range(len(means)):
        logs[variable] = math.log(max(squares[variable] - squared(means[variable]), 0.5))
    for variable in range(len(means)):
        shift = squared(means[variable])
        variance = squares[variable] - shift
        noise = max(variance - 1 - logs[variable], 0.0) if variance > 1 else 0.0
        blame[variable] = max(blame[variable], math.sqrt(WINDOW * (shift + noise)))


@inner_kernel
def _kinds_differ(charts: Charts) -> bool:
    differing = 0
    for variable in range(charts.means.shape[1]):
        differing += charts.means[0, variable] != charts.means[1, variable]
        differing += charts.squares[0, variable] != charts.squares[1, variable]
    return differing > 0
