"""Faults in a chemical plant, a pump and servers, beside the usual control charts."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from twoslice.api.learn import learn
from twoslice.api.monitor import Monitored, monitor
from twoslice.compute import Bools, Floats
from twoslice.errors import ResultWarning
from twoslice_experiments.benchmarks.real.plants import PLANTS, FaultyRun, Plant
from twoslice_experiments.benchmarks.real.scoring import area_under_roc, ranking_precision

FALSE_ALARMS = 0.01
SMOOTHING = 0.1  # the newest row's weight in an exponential average
EXPLAINED = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)  # the share of variance that PCA keeps
RIDGES = (0.001, 0.01, 0.1)  # added to the correlations' diagonal


class Detection(NamedTuple):
    """What one method makes of one run."""

    method: str
    setting: str
    run: FaultyRun
    scores: Floats
    alarms: Bools
    suspect: Callable[[int, int], int] | None = None  # the column, from a first and a last row


def run(data: str, cases: list[str], folder: Path) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return pd.DataFrame(
            judge(detection)
            for plant in PLANTS[data](cases, folder)
            for detector in (ours, charts, distances)
            for detection in detector(plant)
        )


def judge(found: Detection) -> dict[str, Any]:
    """Each row counts by itself: an alarm does not stand for the rest of its incident."""
    name, _, faulty, incidents = found.run
    row = {
        "case": name,
        "method": found.method,
        "setting": found.setting,
        "missed": np.mean(~found.alarms[faulty]),
        "false_alarms": np.mean(found.alarms[~faulty]),
        "early_alarms": np.mean(found.alarms[: faulty.argmax()]),
        "area": area_under_roc(found.scores, faulty),
        "precision": ranking_precision(found.scores, faulty),
    }
    if incidents and found.suspect:
        named = [found.suspect(first, last) in causes for first, last, causes in incidents]
        row |= {"named": np.mean(named), "incidents": len(incidents)}
    return row


def ours(plant: Plant) -> Iterator[Detection]:
    """`monitor` has the rows that the peers have."""
    model = learn(_with_times(plant.training), threads=1).model
    normals = {"monitor": None}
    if plant.normal is not None:
        normals = {"monitor": _with_times(plant.normal), "monitor, without --normal": None}
    for method, normal in normals.items():
        for each in plant.runs:
            table = _with_times(each.readings, plant.start)
            found = monitor(model, table, normal=normal, threads=1)
            scores, alarms = found.steps.score.fillna(0), found.steps.alarm
            suspect = partial(_first_cause, found, plant.start)
            yield Detection(method, "defaults", each, scores.to_numpy(), alarms.to_numpy(), suspect)


def _first_cause(found: Monitored, start: int, first: int, last: int) -> int:
    return int(found.causes(start + first, start + last).variable.iloc[0].removeprefix("x"))


def _with_times(readings: Floats, start: int = 0) -> pd.DataFrame:
    """They place a trend or a season, if the model has one."""
    return pd.DataFrame(readings).add_prefix("x").assign(time=start + np.arange(len(readings)))


def charts(plant: Plant) -> Iterator[Detection]:
    """Each with the last row beside the present one too, as dynamic PCA has it."""
    for lags in (0, 1):
        tables = _standardised(plant, lags)
        variances, squares = _along_principal_axes(tables)
        for method, setting, weights in _statistics(np.maximum(variances, 1e-12)):
            for smoothing in (SMOOTHING, 1):
                described = f"{setting}, lags {lags}, smoothing {smoothing}"
                statistics = [each @ weights for each in squares]
                yield from _detections(method, described, plant, statistics, smoothing)


def _statistics(variances: Floats) -> Iterator[tuple[str, str, Floats]]:
    """Each is a weighted sum of squares along the principal axes."""
    yield "Hotelling's T²", "all components", 1 / variances
    for share in EXPLAINED:
        kept = variances.cumsum() - variances < share * variances.sum()
        yield "Hotelling's T²", f"{share:.0%} of variance", kept / variances
        yield "PCA's Q", f"{share:.0%} of variance", 1.0 - kept


def distances(plant: Plant) -> Iterator[Detection]:
    """The suspect is the column with the largest sum of squared z-scores."""
    tables = _standardised(plant, lags=0)
    variances, squares = _along_principal_axes(tables)
    for ridge in RIDGES:
        statistics = [np.sqrt(each @ (1 / (variances + ridge))) for each in squares]
        found = _detections("Smoothed Mahalanobis", f"ridge {ridge}", plant, statistics, SMOOTHING)
        for detection, z_scores in zip(found, tables[2:], strict=True):
            yield detection._replace(suspect=partial(_furthest, z_scores))


def _furthest(z_scores: Floats, first: int, last: int) -> int:
    return int(np.square(z_scores[first : last + 1]).sum(axis=0).argmax())


def _standardised(plant: Plant, lags: int) -> list[Floats]:
    """The training rows, the rows that set the limit, and each run."""
    normal = plant.training if plant.normal is None else plant.normal
    tables = [plant.training, normal, *(each.readings for each in plant.runs)]
    if lags:
        tables = [np.hstack([rows, np.vstack([rows[:1], rows[:-1]])]) for rows in tables]
    scales = np.where(np.ptp(tables[0], axis=0) > 0, tables[0].std(axis=0), 1)
    return [(rows - tables[0].mean(axis=0)) / scales for rows in tables]


def _along_principal_axes(tables: list[Floats]) -> tuple[Floats, list[Floats]]:
    """The first table's variances, largest first, and every table's squared coordinates."""
    variances, axes = np.linalg.eigh(np.cov(tables[0].T))
    return variances[::-1], [np.square(rows @ axes[:, ::-1]) for rows in tables]


def _detections(
    method: str, setting: str, plant: Plant, statistics: list[Floats], smoothing: float
) -> Iterator[Detection]:
    usual = statistics[0].mean()
    normal, *runs = (
        usual + lfilter([smoothing], [1, smoothing - 1], each - usual) for each in statistics[1:]
    )
    limit = np.quantile(normal, 1 - FALSE_ALARMS, method="inverted_cdf")
    for each, scores in zip(plant.runs, runs, strict=True):
        yield Detection(method, setting, each, scores, scores > limit)
