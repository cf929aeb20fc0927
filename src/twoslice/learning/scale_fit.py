"""How well a regression on its own past fits a column, on each scale."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.design import Design
from twoslice.model.scales import Scale, margin

OUTSIDE = 0.02  # the share of the readings that may lie outside a scale, as spikes do
LEAST_VALUES = 6  # fewer are ranks or states
MOST_ROWS, LEAST_ROWS = 2000, 24
SEASONAL = 0.3  # an autocorrelation of the changes
LEVELS = 6  # that stand in for a hidden class
SPIKES = 1e-3  # their prior probability
CHANCE = 14  # a squared t value
LEAST_GAIN, LEAST_GAIN_BY_ROW = 5, 0.01  # nats
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly


class ScaleFit(NamedTuple):
    scale: Scale
    densities: Floats  # of each row's reading, as logarithms, with Gaussian noise or a spike
    is_usual: Bools  # and no spike
    means: Floats  # on the scale, as are the deviations
    deviations: Floats
    residuals: Floats  # in deviations
    partials: Floats  # the sizes of the partial correlations, first with any further regressors

    def free_densities(self, rows: Bools) -> Floats:
        """The readings' log densities, less a constant, if the noise may have any shape.

        They are from the spacings of the sorted residuals (Vasicek, JRSS B 38, 1976), which are
        measured in the readings' units, and so include the Jacobian.
        """
        order = np.flatnonzero(rows)[np.argsort(self.residuals[rows])]
        apart = round(len(order) ** (1 / 3))
        padded = np.pad(self.residuals[order], apart, "edge")
        ends = np.array([padded[: -2 * apart], padded[2 * apart :]])
        low, high = self.scale.invert(self.means[order] + self.deviations[order] * ends)
        return -np.log(np.maximum(high - low, np.spacing(abs(high))))


class OwnPast(NamedTuple):
    """A column's regression on its lags and on time. Each group has its own mean and variance."""

    rows: Ints
    cells: Floats  # (1 + lags, rows)
    times: Floats
    groups: Floats  # (groups, rows), of 0 and 1
    spikes: Floats  # the log density of each reading as a spike, which is the same on any scale

    @property
    def least_gain(self) -> float:
        """In nats a row."""
        return max(LEAST_GAIN / len(self.rows), LEAST_GAIN_BY_ROW)

    def fit(
        self, scale: Scale, further: Iterable[Floats] = (), fitted: Bools | bool = True
    ) -> ScaleFit:
        """By EM, to the `fitted` rows, and perhaps with `further` regressors."""
        values = scale.apply(self.cells)
        values = scale.nearest(values, values[1]) if scale.turns else values
        low, centre, high = np.quantile(values[0], [OUTSIDE, 0.5, 1 - OUTSIDE])
        target, *lags = values = (values - centre) / (width := high - low)
        regressors = np.vstack([*further, *lags, self.times, self.groups])
        log_slopes = scale.log_slopes(self.cells[0]) - np.log(width * np.sqrt(2 * np.pi))
        believed = is_central = 1.0 * (abs(values).max(axis=0) < 1.5)
        variances = np.ones(len(target))
        for rounds in (1, 1, 12):
            weights = believed * fitted * (0.01 + is_central)
            weighted = regressors * (weights / variances)
            slopes, t_squares = self._solve(weighted @ regressors.T, weighted @ target, rounds)
            squares = (errors := target - slopes @ regressors) ** 2
            pooled = weights @ squares / max(weights.sum(), 1) + 1e-14
            by_group = (self.groups @ (weights * squares) + pooled) / (self.groups @ weights + 1)
            variances = by_group @ self.groups
            regular = log_slopes - (squares / variances + np.log(variances)) / 2
            densities = np.logaddexp(regular, self.spikes)
            believed = np.exp(regular - densities)
        means, deviations = centre + width * (target - errors), np.sqrt(variances)
        partials = np.sqrt(t_squares / (t_squares + len(target)))
        fit = means, width * deviations, errors / deviations, partials
        return ScaleFit(scale, densities, believed > 0.5, *fit)

    def _solve(self, gram: Floats, products: Floats, rounds: int) -> tuple[Floats, Floats]:
        """The slopes, and their squared t values.

        Each round of an adaptive ridge drives those of chance nearer to 0, as they would blur the
        edge of noise that has one.
        """
        least, free = 1e-12 * (1 + gram.diagonal()), slice(-len(self.groups))
        ridge = np.zeros_like(least)
        for _ in range(rounds):
            slopes = (inverse := np.linalg.inv(gram + np.diag(ridge + least))) @ products
            ridge[free] = CHANCE / 4 / (slopes[free] ** 2 + 1e-20)
        return slopes, slopes**2 / inverse.diagonal()


def own_past(design: Design, variable: int) -> OwnPast | None:
    """None if the readings are too few, or nearly all alike."""
    column, rows = design.values[:, variable].copy(), design.rows
    distinct = np.unique(column[~np.isnan(column)])
    if len(distinct) < LEAST_VALUES or len(rows) < LEAST_ROWS or distinct[-1] <= 0:
        return None
    # Ties have no density, so each reading is spread over what it was rounded from.
    widths = np.where(column, np.diff(distinct).min(), margin(np.sort(column[column >= 0])))
    column += widths * (np.arange(len(column)) ** 2 * GOLDEN % 1 - 0.5)
    reach, classes = np.median(design.preceding[rows]), design.classes
    lags = np.array([0, 1, *(lag for lag in (2, *_season(column)) if lag <= reach)])
    rows = rows[design.preceding[rows] >= lags.max()]
    is_hidden = design.regimes is not None or np.mean(classes[rows] < 0) > 0.5
    is_known = ~np.isnan(column[rows - lags[:, None]]).any(axis=0)
    rows = spread_out(rows[is_known & (is_hidden | (classes[rows] >= 0))], MOST_ROWS)
    cells, classes = column[rows - lags[:, None]], classes[rows]
    if len(rows) < LEAST_ROWS or not (width := np.ptp(np.quantile(cells[0], [0.1, 0.9]))):
        return None
    if is_hidden:
        classes = cells[1:3].sum(axis=0).argsort().argsort() * LEVELS // len(rows)
    spikes = np.log(SPIKES / (width + abs(cells[0] - np.median(cells[0]))))
    times = (design.times[rows] - design.times[rows].mean()) / (np.ptp(design.times) + 1)
    return OwnPast(rows, cells, times, 1.0 * (np.unique(classes)[:, None] == classes), spikes)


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
