"""Forecasting a later stretch of a series, beside persistence and a vector autoregression."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.forecast import forecast
from twoslice.api.learn import learn
from twoslice.compute import Floats
from twoslice.errors import ResultWarning
from twoslice.model.model import Model
from twoslice_experiments.benchmarks.real.cases import read_case
from twoslice_experiments.benchmarks.real.occupancy import SENSORS

STEPS, MOST_LAG = 10, 10
ORIGINS, BACKTEST = 300, 500  # in the later stretch; in a backtest
RENEWAL = 30  # origins between backtests
HISTORY = 2000  # the most rows before an origin that a forecast is given


def run(benchmark: str, folder: Path) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return pd.DataFrame(_scores(*_split(benchmark, folder))).assign(task="forecasts")


def _split(benchmark: str, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to learn and to backtest on, and a later stretch. Times place a trend or season."""
    if benchmark == "occupancy":
        files = (folder / name for name in ("datatraining.txt", "datatest2.txt"))
        tables = (pd.read_csv(file, parse_dates=["date"]) for file in files)
        earlier, later = (each[SENSORS].set_axis(each.date.dt.round("min")) for each in tables)
    else:
        (flows,) = read_case(benchmark, "danube", folder).runs
        earlier, later = flows[: len(flows) * 2 // 3], flows[len(flows) * 2 // 3 :]
    return earlier.rename_axis("time"), later.rename_axis("time")


def _scores(earlier: pd.DataFrame, later: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """A row for each method and variable. Each forecast has only the rows before its origin."""
    from statsmodels.tsa.api import VAR

    ends, values = np.linspace(MOST_LAG, len(later) - STEPS, ORIGINS).astype(int), later.to_numpy()
    actual = np.stack([values[end : end + STEPS] for end in ends])
    peer = VAR(earlier.to_numpy()).fit(MOST_LAG, ic="aic")
    intervals = [peer.forecast_interval(values[:end], STEPS) for end in ends]

    default = learn(earlier.reset_index(), threads=1).model
    # Its intervals are symmetric, so one factor carries a backtest to other origins.
    plain = learn(earlier.reset_index(), auto=False, lags=peer.k_ar, threads=1).model
    pasts = [later[:end].tail(HISTORY) for end in ends]
    mean, lower, upper = _ours(plain, pasts)
    # Each backtest serves the origins up to the next, and has only the rows before all of them.
    stretches = [_stretch(plain, [earlier, later[:end]]) for end in ends[::RENEWAL]]
    once = (upper - lower) / 2 * _stretch(plain, [earlier])
    renewed = (upper - lower) / 2 * np.repeat(stretches, RENEWAL, axis=0)
    found = {
        "Persistence": [values[ends - 1, None]],
        f"VAR({peer.k_ar}), statsmodels": list(np.stack(intervals, axis=1)),
        "forecast, after learn": list(_ours(default, pasts)),
        f"forecast, after learn --no-auto --lags {peer.k_ar}": [mean, lower, upper],
        "The same, with one backtest": [mean, mean - once, mean + once],
        "The same, with the backtest renewed": [mean, mean - renewed, mean + renewed],
    }
    for method, (mean, *interval) in found.items():
        errors = abs(mean - actual).mean(axis=0)
        scores = {"error_first": errors[0], "error_last": errors[-1]}
        if interval:
            lower, upper = interval
            scores["coverage"] = ((lower <= actual) & (actual <= upper)).mean(axis=(0, 1))
            scores["width"] = (upper - lower).mean(axis=(0, 1))
        for i, name in enumerate(later):
            yield {"case": name, "method": method} | {
                key: by_method[i] for key, by_method in scores.items()
            }


def _stretch(model: Model, pasts: list[pd.DataFrame]) -> Floats:
    """The factor by which a backtest widens the interval, for each step and variable."""
    uncorrected, corrected = (_ours(model, pasts, count)[:, -1] for count in (None, BACKTEST))
    return (corrected[2] - corrected[1]) / (uncorrected[2] - uncorrected[1])


def _ours(model: Model, pasts: list[pd.DataFrame], backtest: int | None = None) -> Floats:
    """Shape (3, sequences, steps, variables): the means, the lower ends and the upper ends."""
    tables = [past.reset_index() for past in pasts]
    steps = forecast(model, tables, STEPS, backtest=backtest, threads=1).steps
    parts = [steps[[f"{part}_{name}" for name in pasts[0]]] for part in ("mean", "lower", "upper")]
    return np.stack(parts).reshape(3, len(pasts), STEPS, -1)
