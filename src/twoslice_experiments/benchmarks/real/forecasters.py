"""Other ways to forecast. Each fits the training rows once, and sees no row after an origin."""

import warnings
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from scipy.stats import norm

from twoslice.compute import Floats, Ints
from twoslice_experiments.benchmarks.real.series import ForecastTask

Z = norm.ppf(0.975)
WINDOWS = (2, 6, 12, 24, 48, 96, 192, 336, 720)
PENALTIES = (1e-4, 1e-3, 1e-2, 0.1, 1, 10)  # for each row
LEVELS: dict[str, Callable[[Floats], Floats]] = {
    "no level": lambda pasts: np.zeros_like(pasts[..., :1]),
    "less the last value": lambda pasts: pasts[..., -1:],
    "less the window's mean": lambda pasts: pasts.mean(axis=-1, keepdims=True),
}
FITTED = 0.8  # of the training rows; the rest choose the ridge's setting
MOST_LAG = 12  # of an autoregression, or two seasons if that is more


class Forecasts(NamedTuple):
    """Of the standardised targets, with the shape (origins, steps, variables)."""

    mean: Floats
    lower: Floats
    upper: Floats
    setting: str = ""


def ahead_of(values: Floats, origins: Ints, steps: int) -> Floats:
    return values[origins[:, None] + np.arange(steps)]


def persistence(task: ForecastTask) -> Forecasts:
    return seasonal_naive(task._replace(period=1))


def seasonal_naive(task: ForecastTask) -> Forecasts:
    last_season = ahead_of(_filled(task), task.origins - task.period, task.period)
    return _with_deviation(last_season[:, np.arange(task.steps) % task.period], np.nan)


class RidgeSetting(NamedTuple):
    window: int
    level: str
    shared: bool  # one set of weights for all columns
    penalty: float


def direct_ridge(task: ForecastTask) -> Forecasts:
    """Weights for each step ahead, on a column's own past. Intervals come from held-out errors."""
    values, cut = _filled(task), int(FITTED * task.training)
    held_out = np.arange(cut, task.training - task.steps + 1)
    actual, errors = ahead_of(values, held_out, task.steps), {}
    for window, level in product((each for each in WINDOWS if each <= cut // 3), LEVELS):
        predict = _ridge(values, cut, held_out, task.steps, window, level)
        for shared, penalty in product((True, False), PENALTIES):
            squares = np.square(predict(shared, penalty) - actual)
            errors[RidgeSetting(window, level, shared, penalty)] = squares.mean(axis=0)
    best = min(errors, key=lambda setting: errors[setting].mean())
    predict = _ridge(values, task.training, task.origins, task.steps, best.window, best.level)
    weights = "shared weights" if best.shared else "weights by column"
    setting = f"window {best.window}, {best.level}, {weights}, penalty {best.penalty:g}"
    return _with_deviation(predict(best.shared, best.penalty), np.sqrt(errors[best]), setting)


def _ridge(
    values: Floats, fitted: int, origins: Ints, steps: int, window: int, level: str
) -> Callable[[bool, float], Floats]:
    """The forecasts at any penalty, from sums over the first `fitted` rows."""

    def inputs(pasts: Floats) -> Floats:
        return np.concatenate([pasts - LEVELS[level](pasts), np.ones_like(pasts[..., :1])], -1)

    sums = []
    for column in values[:fitted].T:
        pasts, futures = np.hsplit(sliding_window_view(column, window + steps), [window])
        design = inputs(pasts)
        products = np.hstack([design.T @ design, design.T @ (futures - LEVELS[level](pasts))])
        sums.append(products / len(design))
    latest = sliding_window_view(values.T, window, axis=1)[:, origins - window]
    latest_inputs, latest_levels = inputs(latest), LEVELS[level](latest)

    def predict(shared: bool, penalty: float) -> Floats:
        pooled = np.mean(sums, axis=0, keepdims=True) if shared else np.stack(sums)
        gram, moments = np.split(pooled, [window + 1], axis=2)
        weights = np.linalg.solve(gram + penalty * np.eye(window + 1), moments)
        return np.moveaxis(latest_inputs @ weights + latest_levels, 0, -1)

    return predict


def autoregression(task: ForecastTask) -> Forecasts:
    """Of each column, with its order by AIC, iterated."""
    return _by_column(_autoregression, task)


def _autoregression(values: Floats, task: ForecastTask) -> tuple[Floats, Floats]:
    from statsmodels.tsa.ar_model import ar_select_order

    chosen = ar_select_order(values[: task.training], max(MOST_LAG, 2 * task.period), ic="aic")
    fit = chosen.model.fit()
    intercept, weights = fit.params[0], fit.params[1:]
    paths = ahead_of(values, task.origins - len(weights), len(weights))
    for step in range(task.steps):
        paths = np.column_stack([paths, intercept + paths[:, step:] @ weights[::-1]])
    responses = lfilter([1], [1, *-weights], np.eye(1, task.steps)[0])
    return paths[:, len(weights) :], np.sqrt(fit.sigma2 * np.cumsum(responses**2))


def ets(task: ForecastTask) -> Forecasts:
    """Of each column, with additive errors, and the trend and season that AIC chooses."""
    with warnings.catch_warnings(action="ignore"):  # of forms that do not converge
        return _by_column(_ets, task)


def _ets(values: Floats, task: ForecastTask) -> tuple[Floats, Floats]:
    fit = fit_ets(values, task.training, task.period)
    ahead, last = np.arange(1, task.steps + 1), task.origins - 1
    states = fit.states
    mean = np.repeat(states.level.to_numpy()[last, None], task.steps, axis=1)
    responses = np.full(task.steps, fit.smoothing_level)  # to one error, so many steps later
    if fit.model.has_trend:
        damped = np.cumsum((fit.damping_trend if fit.model.damped_trend else 1.0) ** ahead)
        mean += states.trend.to_numpy()[last, None] * damped
        responses += fit.smoothing_trend * damped
    if fit.model.has_seasonal:
        season = ahead_of(states.seasonal.to_numpy(), task.origins - task.period, task.period)
        mean += season[:, (ahead - 1) % task.period]
        responses += fit.smoothing_seasonal * (ahead % task.period == 0)
    variance = np.mean(fit.resid[: task.training] ** 2)
    return mean, np.sqrt(variance * np.cumsum([1, *responses[:-1] ** 2]))


def fit_ets(values: Floats, training: int, period: int) -> Any:
    """statsmodels' results over all rows, with the numbers that fit the training rows."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel
    from statsmodels.tsa.seasonal import seasonal_decompose

    level, season = values[0], {}
    if period > 1:
        # statsmodels would start from the first five cycles alone, which forecasts far worse.
        usual = seasonal_decompose(values[:training], period=period).seasonal[:period]
        season = {"seasonal": "add", "seasonal_periods": period, "initial_seasonal": usual}
        level -= usual[0]
    start = {"initialization_method": "known", "initial_level": level}
    linear = {"trend": "add", "initial_trend": 0}
    trends, seasons = (
        [{}, linear, linear | {"damped_trend": True}],
        [{}, season][: 1 + bool(season)],
    )
    forms = [start | trend | season for trend, season in product(trends, seasons)]
    fits = [ETSModel(values[:training], **form).fit(disp=False) for form in forms]
    best = np.argmin([fit.aic for fit in fits])
    return ETSModel(pd.Series(values), **forms[best]).smooth(fits[best].params)


def _by_column(
    method: Callable[[Floats, ForecastTask], tuple[Floats, Floats]], task: ForecastTask
) -> Forecasts:
    means, deviations = zip(*(method(column, task) for column in _filled(task).T), strict=True)
    return _with_deviation(np.stack(means, axis=-1), np.stack(deviations, axis=-1))


def _filled(task: ForecastTask) -> Floats:
    return task.standardised(task.targets.ffill().to_numpy())


def _with_deviation(mean: Floats, deviation: Floats | float, setting: str = "") -> Forecasts:
    return Forecasts(mean, mean - Z * deviation, mean + Z * deviation, setting)


RIDGE, AUTOREGRESSION, SEASONAL = "Direct ridge", "Autoregression", "Seasonal naive"
FORECASTERS = {
    RIDGE: direct_ridge,
    AUTOREGRESSION: autoregression,
    "ETS, statsmodels": ets,
    SEASONAL: seasonal_naive,
    "Persistence": persistence,
}
