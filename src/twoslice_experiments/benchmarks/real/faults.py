"""Faults in the Tennessee Eastman plant and SKAB's pump, beside PCA and Hotelling's T²."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import rankdata

from twoslice.api.learn import learn
from twoslice.api.monitor import monitor
from twoslice.compute import Bools, Floats
from twoslice.errors import ResultWarning
from twoslice.monitoring.charts import SMOOTHING

FALSE_ALARMS = 0.01
FAULT_BEGINS = 160  # in Tennessee Eastman's test runs
SKAB_TRAINING = 400
EXPLAINED = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)  # the share of variance that PCA keeps


class FaultyRun(NamedTuple):
    name: str
    readings: Floats
    faulty: Bools


class Plant(NamedTuple):
    training: Floats
    normal: Floats  # sets the limit
    runs: list[FaultyRun]
    start: int = 0  # the time of each run's first row


def run(data: str, cases: list[str], folder: Path) -> pd.DataFrame:
    plants = _skab(cases, folder) if data == "skab" else [_tennessee_eastman(cases, folder)]
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return pd.DataFrame(row for plant in plants for row in _results(plant))


def _tennessee_eastman(faults: list[str], folder: Path) -> Plant:
    tests = {fault: np.loadtxt(folder / f"d{fault}_te.dat") for fault in faults}
    runs = [FaultyRun(*test, np.arange(len(test[1])) >= FAULT_BEGINS) for test in tests.items()]
    return Plant(np.loadtxt(folder / "d00.dat").T, np.loadtxt(folder / "d00_te.dat"), runs)


def _skab(numbers: list[str], folder: Path) -> Iterator[Plant]:
    """There is no second normal stretch, so the training rows set the limit too."""
    for number in numbers:
        table = pd.read_csv(folder / f"{number}.csv", sep=";", index_col="datetime")
        readings = table.drop(columns=["anomaly", "changepoint"]).to_numpy()
        training, test = np.split(readings, [SKAB_TRAINING])
        faulty = table.anomaly.to_numpy()[SKAB_TRAINING:] == 1
        yield Plant(training, training, [FaultyRun(number, test, faulty)], SKAB_TRAINING)


def _results(plant: Plant) -> Iterator[dict[str, Any]]:
    for method, setting, limit, by_run in (*_ours(plant), *_peers(plant)):
        for (name, _, faulty), scores in zip(plant.runs, by_run, strict=True):
            yield {
                "case": name,
                "method": method,
                "setting": setting,
                "missed": np.mean(scores[faulty] <= limit),
                "false_alarms": np.mean(scores[: faulty.argmax()] > limit),
                "area": area_under_roc(scores, faulty),
            }


def _ours(plant: Plant) -> Iterator[tuple[str, str, float, list[Floats]]]:
    model = learn(_with_times(plant.training), threads=1).model
    normal, runs = (
        _with_times(plant.normal),
        [_with_times(each.readings, plant.start) for each in plant.runs],
    )
    found = monitor(model, runs, normal=normal, false_alarms=FALSE_ALARMS, threads=1)
    ends = np.cumsum(list(map(len, runs)))
    yield "monitor", "defaults", found.limit, np.split(found.steps.score.to_numpy(), ends[:-1])


def _with_times(readings: Floats, start: int = 0) -> pd.DataFrame:
    """They place a trend or a season, if the model has one."""
    return pd.DataFrame(readings).add_prefix("x").assign(time=start + np.arange(len(readings)))


def _peers(plant: Plant) -> Iterator[tuple[str, str, float, list[Floats]]]:
    """Each with the last row beside the present one too, as dynamic PCA has it."""
    for lags in (0, 1):
        tables = [plant.training, plant.normal, *(each.readings for each in plant.runs)]
        if lags:
            tables = [np.hstack([rows, np.vstack([rows[:1], rows[:-1]])]) for rows in tables]
        for method, setting, weights, axes in _statistics(tables[0]):
            centre = tables[0].mean(axis=0)
            training, *others = (np.square((rows - centre) @ axes) @ weights for rows in tables)
            for smoothing in (SMOOTHING, 1):
                normal, *runs = (_smoothed(each, training.mean(), smoothing) for each in others)
                limit = np.quantile(normal, 1 - FALSE_ALARMS, method="inverted_cdf")
                yield method, f"{setting}lags {lags}, smoothing {smoothing}", limit, runs


def _statistics(training: Floats) -> Iterator[tuple[str, str, Floats, Floats]]:
    """Each is a weighted sum of squares along the principal axes of the correlations."""
    scales = np.where(np.ptp(training, axis=0) > 0, training.std(axis=0), 1)
    variances, axes = np.linalg.eigh(np.cov((training / scales).T))
    variances, axes = np.maximum(variances[::-1], 1e-12), axes[:, ::-1] / scales[:, None]
    yield "Hotelling's T²", "all components, ", 1 / variances, axes
    for share in EXPLAINED:
        kept = variances.cumsum() - variances < share * variances.sum()
        yield "Hotelling's T²", f"{share:.0%} of variance, ", kept / variances, axes
        yield "PCA's Q", f"{share:.0%} of variance, ", 1.0 - kept, axes


def _smoothed(values: Floats, start: float, weight: float) -> Floats:
    return start + lfilter([weight], [1, weight - 1], values - start)


def area_under_roc(scores: Floats, faulty: Bools) -> float:
    """The chance that a faulty row scores above a normal one, with ties as halves."""
    count = faulty.sum()
    return float((rankdata(scores)[faulty].mean() - (count + 1) / 2) / (len(faulty) - count))
