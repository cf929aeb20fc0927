"""A scale's numbers for one column, and how well a regression on its own past then fits it."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.judge import later_steps
from twoslice.model.scales import Scale, domain

OUTSIDE = 0.02  # the share of the readings that may lie outside a scale, as spikes do
REACH = 10  # the factor by which a scale's formula holds beyond the readings, at most
TOPS = (1.0, 100.0)  # of a share
NEAR = 0.05  # a share of the rows
LEAST_VALUES = 6  # fewer are ranks or states
MOST_ROWS, LEAST_ROWS = 3000, 24
SEASONAL = 0.3  # an autocorrelation of the changes
LEVELS = 6  # that stand in for a hidden class
SPIKES = 1e-3  # their prior probability
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly


def placed(scale: Scale, design: Design, variable: int) -> Scale:
    """With the knots, the range and the median that these readings give it."""
    column = design.values[:, variable].copy()
    cells, (low, high) = np.sort(column[~np.isnan(column)]), domain(scale)
    if scale.kind == "angle":
        return _placed_angle(scale, design, column, -high / 2 if cells[0] < -high / REACH else 0.0)
    whole = bool(0 <= cells[0] < cells[-1] < 2**53 and (cells == np.rint(cells)).all())
    median = float(cells[len(cells) // 2]) if scale.bends else None
    scale = scale._replace(median=median, whole=whole)
    if scale.kind == "share":
        margins = np.fmax([_margin(cells - low), _margin(high - cells[::-1])], 1e-12 * (high - low))
        first, last = sorted([low + float(margins[0]), high - float(margins[1])])
        scale = scale._replace(knots=(first, last))
    elif scale.bends:
        scale = scale._replace(knots=(_margin(cells), REACH * float(cells[-1])))
    steps = column[design.rows] - column[design.rows - 1]
    noise = np.sqrt(np.nansum(steps**2) / max(2 * np.sum(~np.isnan(steps)), 1))

    def is_wall(distances: Floats) -> bool:
        """Whether the readings touch it, or often come within their noise of it."""
        return bool(np.sum(distances == 0) > 2 or np.sum(distances < noise) > 2 + NEAR * len(cells))

    if 0 <= cells[0] < cells[-1] and low <= 0:
        top = next((each for each in TOPS if each >= cells[-1]), np.inf)
        high = min(high, top) if cells[-1] > top / 2 and is_wall(top - cells) else high
        low = 0.0 if whole or high < np.inf or is_wall(cells) else low
    return scale._replace(range=(low, high)).admitting(cells)


def _margin(distances: Floats) -> float:
    """A knot's, from a bound. Readings that are at the bound get as many others for company."""
    inside = distances[distances > 0]
    if outside := len(distances) - len(inside):
        return float(inside[min(outside, len(inside) // 2)])
    return float(inside[0] / min(np.sqrt(inside[-1] / inside[0]), REACH))


def _placed_angle(scale: Scale, design: Design, column: Floats, low: float) -> Scale:
    """It is cut opposite its mean, unless it often passes there."""
    (period,) = scale.numbers

    def about(angles: Floats) -> Scale:
        mean = np.angle(np.nansum(np.exp(2j * np.pi * angles / period))) * period / (2 * np.pi)
        return scale._replace(median=float(scale.confine(mean)))

    whole = not (column % 1 > 0).any() and not period % 2
    scale = scale._replace(range=(low, low + period), whole=whole)
    values = about(column).apply(column)
    steps = values[design.rows] - values[design.rows - 1]
    if np.nansum(steps**2) > 2 * np.nansum(scale.nearest(steps, 0) ** 2):
        return about(column[design.earliest])._replace(turns=True)
    return about(column)


def estimated(scale: Scale, design: Design, variable: int) -> Scale:
    """With the numbers that were left out."""
    column = design.values[:, variable]
    least, most = float(np.nanmin(column)), float(np.nanmax(column))
    if scale.kind == "angle":
        span = most - min(least, 0)
        return Scale("angle", (next((n for n in (2 * np.pi, 360.0) if span < 1.001 * n), span),))
    if scale.kind == "share":
        low = scale.numbers[0] if scale.numbers else min(least, 0.0)
        return Scale("share", (low, next((top for top in TOPS if most <= top), most)))
    if most <= 0 or not (past := own_past(design, variable)):
        return Scale("power", (0.5,))
    powers = [Scale("power", (n / 4,)) for n in range(-4, 9) if n not in (0, 4)]
    trials = [past.fit(placed(each, design, variable)) for each in (Scale(), Scale("log"), *powers)]
    return Scale(*max(trials, key=lambda trial: trial.total).scale[:2])


class ScaleTrial(NamedTuple):
    scale: Scale
    densities: Floats  # of each row's reading, as logarithms
    residuals: Floats  # in deviations
    predictions: Floats  # on the scale
    believed: Floats  # each row's probability of being no spike

    @property
    def total(self) -> float:
        return float(self.densities.sum())


class OwnPast(NamedTuple):
    """A column's regression on its lags and on time. Each group has its own mean and variance."""

    cells: Floats  # (1 + lags, rows)
    times: Floats
    groups: Floats  # (groups, rows), of 0 and 1
    later: Bools
    spikes: Floats  # the log density of each reading as a spike, which is the same on any scale

    def fit(self, scale: Scale) -> ScaleTrial:
        """By EM on the earlier rows."""
        values = scale.apply(self.cells)
        values = scale.nearest(values, values[1]) if scale.turns else values
        low, centre, high = np.quantile(values[0], [OUTSIDE, 0.5, 1 - OUTSIDE])
        target, *lags = values = (values - centre) / (width := high - low)
        regressors = np.vstack([*lags, self.times, self.groups])
        log_slopes = scale.log_slopes(self.cells[0]) - np.log(width * np.sqrt(2 * np.pi))
        believed = is_usual = 1.0 * (abs(values).max(axis=0) < 1.5)
        variances = np.ones(len(target))
        for _ in range(3):
            weights = believed * ~self.later * (0.01 + is_usual)
            weighted = regressors * (weights / variances)
            gram = weighted @ regressors.T
            slopes = np.linalg.solve(gram + 1e-12 * np.diag(1 + gram.diagonal()), weighted @ target)
            squares = (errors := target - slopes @ regressors) ** 2
            pooled = weights @ squares / max(weights.sum(), 1) + 1e-14
            by_group = (self.groups @ (weights * squares) + pooled) / (self.groups @ weights + 1)
            variances = by_group @ self.groups
            regular = log_slopes - (squares / variances + np.log(variances)) / 2
            densities = np.logaddexp(regular, self.spikes)
            believed = np.exp(regular - densities)
        predictions = centre + width * (target - errors)
        return ScaleTrial(scale, densities, errors / np.sqrt(variances), predictions, believed)


def own_past(design: Design, variable: int) -> OwnPast | None:
    """None if the readings are too few, or nearly all alike."""
    column, rows = design.values[:, variable].copy(), design.rows
    distinct = np.unique(column[~np.isnan(column)])
    if len(distinct) < LEAST_VALUES or len(rows) < LEAST_ROWS or distinct[-1] <= 0:
        return None
    # Ties have no density, so each reading is spread over what it was rounded from.
    widths = np.where(column, np.diff(distinct).min(), _margin(np.sort(column[column >= 0])))
    column += widths * (np.arange(len(column)) ** 2 * GOLDEN % 1 - 0.5)
    reach, classes = np.median(design.preceding[rows]), design.classes
    lags = np.array([0, 1, *(lag for lag in (2, *_season(column)) if lag <= reach)])
    rows = rows[design.preceding[rows] >= lags.max()]
    is_hidden = design.regimes is not None or np.mean(classes[rows] < 0) > 0.5
    is_known = ~np.isnan(column[rows - lags[:, None]]).any(axis=0)
    rows = spread_out(rows[is_known & (is_hidden | (classes[rows] >= 0))], MOST_ROWS)
    if len(rows) < LEAST_ROWS:
        return None
    cells, classes = column[rows - lags[:, None]], classes[rows]
    if is_hidden:
        classes = cells[1:3].sum(axis=0).argsort().argsort() * LEVELS // len(rows)
    low, middle, high = np.quantile(cells[0], [0.1, 0.5, 0.9])
    if low == high:
        return None
    spikes = np.log(SPIKES / (high - low + abs(cells[0] - middle)))
    times = (design.times[rows] - design.times[rows].mean()) / (np.ptp(design.times) + 1)
    groups = 1.0 * (np.unique(classes)[:, None] == classes)
    return OwnPast(cells, times, groups, held_out(design, rows), spikes)


def _season(column: Floats) -> list[int]:
    """The lag at which its changes repeat best, and the next one; or none."""
    changes = np.nan_to_num(np.diff(column[: 4 * MOST_ROWS]))
    changes = np.clip(changes, *np.quantile(changes, [OUTSIDE, 1 - OUTSIDE])) - changes.mean()
    products = np.fft.irfft(abs(np.fft.rfft(changes, 2 << len(changes).bit_length())) ** 2)
    lag = 3 + int(products[3 : 4 + len(changes) // 4].argmax())
    return [lag, lag + 1] if products[lag] > SEASONAL * products[0] else []


def spread_out(rows: Ints, most: int) -> Ints:
    """Unevenly, so as not to keep step with a season."""
    if len(rows) <= most:
        return rows
    return rows[np.unique((np.arange(most) * GOLDEN % 1 * len(rows)).astype(int))]


def held_out(design: Design, rows: Ints) -> Bools:
    """The later steps; or, where the sequences are very short, the later sequences."""
    later = later_steps(design)[rows]
    return later if 0.2 < later.mean() < 0.6 else np.arange(len(rows)) > 2 * len(rows) / 3
