"""The series to forecast, each with its training rows and its horizon."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice_experiments.benchmarks.real.cases import read_case, read_fred_md
from twoslice_experiments.benchmarks.real.occupancy import SENSORS

TRAINING = 0.7  # the share of rows, where a series has no published split


class ForecastTask(NamedTuple):
    table: pd.DataFrame  # a row for every step, indexed by its time
    training: int  # so many rows, from the first
    steps: int
    period: int = 1  # of the season, which only the peers are told
    validation: int = 0  # rows after the training rows that a published split does not forecast
    scored: list[str] | None = None  # all columns by default

    @property
    def targets(self) -> pd.DataFrame:
        return self.table[self.scored or self.table.columns]

    @property
    def deviations(self) -> pd.Series:
        return self.targets[: self.training].std(ddof=0)

    @property
    def origins(self) -> Ints:
        """The first row of each forecast."""
        return np.arange(self.training + self.validation, len(self.table) - self.steps + 1)

    def standardised(self, values: Floats) -> Floats:
        """The last axis is that of the targets."""
        means = self.targets[: self.training].mean()
        return (values - means.to_numpy()) / self.deviations.to_numpy()


def read_task(name: str, folder: Path) -> ForecastTask:
    return TASKS[name](folder)


def _split(table: pd.DataFrame, steps: int, period: int = 1) -> ForecastTask:
    return ForecastTask(table, int(TRAINING * len(table)), steps, period)


def _ett(folder: Path) -> ForecastTask:
    """Twelve, four and four months of 30 days."""
    table = pd.read_csv(folder / "ETTh1.csv", index_col="date", parse_dates=True)
    return ForecastTask(table[:14400], 8640, 96, period=24, validation=2880)


def _exchange(folder: Path) -> ForecastTask:
    """The last fifth is forecast."""
    table = pd.read_csv(folder / "exchange_rate.csv", index_col="date", parse_dates=True)
    task = _split(table, 96)
    return task._replace(validation=len(table) - len(table) // 5 - task.training)


def _bikes(folder: Path) -> ForecastTask:
    hours, rentals = pd.read_csv(folder / "bikes.csv"), ["casual", "registered"]
    times = pd.to_datetime(hours.dteday) + pd.to_timedelta(hours.hr, "h")
    table = hours[[*rentals, "temp", "hum", "windspeed"]].set_axis(times).asfreq("h")
    return ForecastTask(table, len(table[:"2012-04"]), 24, period=24, scored=rentals)


def _economy(folder: Path) -> ForecastTask:
    """Series that begin late are learned from, but not scored, as the peers need full columns."""
    task = _split(read_fred_md(folder), 12)
    table = task.table.loc[:, task.table[: task.training].notna().any()]
    return task._replace(table=table, scored=list(table.dropna(axis=1)))


def _danube(folder: Path) -> ForecastTask:
    (flows,) = read_case("rivers", "danube", folder).runs
    return _split(flows, 10)


def _office(folder: Path) -> ForecastTask:
    table = pd.read_csv(folder / "datatest2.txt", parse_dates=["date"])
    return _split(table[SENSORS].set_axis(table.date.dt.round("min")), 10)


def _co2(_: Path) -> ForecastTask:
    from statsmodels.datasets import co2

    return _split(co2.load_pandas().data, 26, period=52)


def _elnino(_: Path) -> ForecastTask:
    from statsmodels.datasets import elnino

    temperatures = elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel()
    months = pd.date_range("1950-01", periods=len(temperatures), freq="MS")
    return _split(pd.DataFrame({"temperature": temperatures}, months), 12, period=12)


def _sunspots(_: Path) -> ForecastTask:
    from statsmodels.datasets import sunspots

    return _split(sunspots.load_pandas().data[["SUNACTIVITY"]], 5, period=11)


TASKS: dict[str, Callable[[Path], ForecastTask]] = {
    "ETTh1": _ett,
    "exchange_rate": _exchange,
    "bikes": _bikes,
    "economy": _economy,
    "danube": _danube,
    "office": _office,
    "co2": _co2,
    "elnino": _elnino,
    "sunspots": _sunspots,
}
