"""Forecasts from every origin in a later stretch of a series, ours and the peers'."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from twoslice.api.forecast import forecast
from twoslice.api.learn import learn
from twoslice.compute import Floats, Ints
from twoslice.errors import ResultWarning
from twoslice.model.model import Model
from twoslice_experiments.benchmarks.real.forecasters import (
    FORECASTERS,
    SEASONAL,
    Forecasts,
    ahead_of,
)
from twoslice_experiments.benchmarks.real.ours import describe_choices
from twoslice_experiments.benchmarks.real.series import ForecastTask, read_task
from twoslice_experiments.timing import timed

OURS = "forecast"
HOURLY_COUNTS = "bikes"  # whose limits are also judged by the hour, and by their sign
# That takes whole forecasts, so fewer origins. These fall on each hour in turn.
EVERY = 25
HISTORY = 1344  # rows before each of them: eight weeks


def run(_: str, names: list[str], folder: Path) -> pd.DataFrame:
    """A row for each series, method and variable."""
    tables = []
    for name in names:
        task, by_hour = read_task(name, folder), name == HOURLY_COUNTS
        tables += [each.assign(case=name) for each in (ours(task, by_hour), *peers(task, by_hour))]
    return pd.concat(tables).rename_axis("variable").reset_index().assign(task="forecasts")


def ours(task: ForecastTask, by_hour: bool) -> pd.DataFrame:
    table, origins = task.table.rename_axis("time").reset_index(), task.origins
    backtest = {"backtest": len(origins), "backtest_from": table.time[origins[0]]}
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        learned, learning = timed(partial(learn, table[: task.training], threads=1))
        model = learned.model
        found, seconds = timed(partial(forecast, model, table, task.steps, threads=1, **backtest))
        limits = judge_limits(task, *_sampled(model, table, task)) if by_hour else {}
    means = found.backtest.groupby("variable")[["squared_error", "coverage"]].mean()
    scores = means.loc[task.targets.columns].assign(**limits)
    scores["squared_error"] /= task.deviations**2
    return scores.assign(method=OURS, setting=describe_choices(learned), seconds=learning + seconds)


def _sampled(model: Model, table: pd.DataFrame, task: ForecastTask) -> tuple[Ints, Floats, Floats]:
    """Some origins, and the standardised limits from them."""
    origins = task.origins[::EVERY]
    pasts = [table[:origin].tail(HISTORY) for origin in origins]
    steps = forecast(model, pasts, task.steps, threads=1).steps
    ends = [steps[[f"{end}_{name}" for name in task.targets]] for end in ("lower", "upper")]
    lower, upper = task.standardised(np.reshape(ends, (2, len(origins), task.steps, -1)))
    return origins, lower, upper


def peers(task: ForecastTask, by_hour: bool) -> Iterator[pd.DataFrame]:
    for name, method in FORECASTERS.items():
        if name == SEASONAL and task.period == 1:
            continue
        found, seconds = timed(partial(method, task))
        scores = score(task, found).assign(method=name, setting=found.setting, seconds=seconds)
        if by_hour and scores.coverage.notna().all():
            sampled = task.origins[::EVERY], found.lower[::EVERY], found.upper[::EVERY]
            scores = scores.assign(**judge_limits(task, *sampled))
        yield scores


def score(task: ForecastTask, found: Forecasts) -> pd.DataFrame:
    """By variable, with each step ahead weighed alike, as in a backtest."""
    actual = _actual(task, task.origins)
    cells = {
        "squared_error": np.square(found.mean - actual),
        "coverage": _held(actual, found.lower, found.upper),
    }
    means = {key: np.ma.masked_invalid(each).mean(0).mean(0) for key, each in cells.items()}
    return pd.DataFrame(means, task.targets.columns)


def judge_limits(
    task: ForecastTask, origins: Ints, lower: Floats, upper: Floats
) -> dict[str, Floats]:
    """By variable: the least coverage of any hour of the day, and the share of limits below 0."""
    held = _held(_actual(task, origins), lower, upper)
    hours = ahead_of(task.table.index.hour.to_numpy(), origins, task.steps)
    by_hour = pd.DataFrame(np.concatenate(held)).groupby(hours.ravel()).mean()
    negative = lower < task.standardised(np.zeros(lower.shape[-1]))
    return {"least_hour": by_hour.min().to_numpy(), "negative": negative.mean(axis=(0, 1))}


def _actual(task: ForecastTask, origins: Ints) -> Floats:
    return ahead_of(task.standardised(task.targets.to_numpy()), origins, task.steps)


def _held(actual: Floats, lower: Floats, upper: Floats) -> Floats:
    """NaN without a reading or an interval."""
    return np.where(np.isnan(actual + lower), np.nan, (lower <= actual) & (actual <= upper))
