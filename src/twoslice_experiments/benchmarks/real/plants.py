"""Normal running to learn from, and runs with labelled faults."""

import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats

FAULT_BEGINS = 160  # in Tennessee Eastman's test runs
SKAB_TRAINING = 400


class LabelledIncident(NamedTuple):
    first: int
    last: int  # included
    causes: set[int]  # columns, from 0


class FaultyRun(NamedTuple):
    name: str
    readings: Floats
    faulty: Bools
    incidents: tuple[LabelledIncident, ...] = ()


class Plant(NamedTuple):
    training: Floats
    runs: list[FaultyRun]
    start: int = 0  # the time of each run's first row
    normal: Floats | None = None  # a second healthy stretch


def _tennessee_eastman(faults: list[str], folder: Path) -> Iterator[Plant]:
    tests = {fault: np.loadtxt(folder / f"d{fault}_te.dat") for fault in faults}
    runs = [FaultyRun(*test, np.arange(len(test[1])) >= FAULT_BEGINS) for test in tests.items()]
    yield Plant(np.loadtxt(folder / "d00.dat").T, runs, normal=np.loadtxt(folder / "d00_te.dat"))


def _skab(numbers: list[str], folder: Path) -> Iterator[Plant]:
    for number in numbers:
        table = pd.read_csv(folder / f"{number}.csv", sep=";", index_col="datetime")
        readings = table.drop(columns=["anomaly", "changepoint"]).to_numpy()
        training, test = np.split(readings, [SKAB_TRAINING])
        faulty = table.anomaly.to_numpy()[SKAB_TRAINING:] == 1
        yield Plant(training, [FaultyRun(number, test, faulty)], SKAB_TRAINING)


def _servers(machines: list[str], folder: Path) -> Iterator[Plant]:
    """A pickle can run code, so `folder` must come from `fetch`, which checks each one."""
    for name in machines:
        training, test, labels = (
            np.asarray(pickle.loads((folder / f"{name}_{part}.pkl").read_bytes()), float)
            for part in ("train", "test", "test_label")
        )
        faulty, lines = labels == 1, (folder / f"{name}.txt").read_text("utf-8").split()
        incidents = tuple(read_incident(line, faulty) for line in lines)
        yield Plant(training, [FaultyRun(name, test, faulty, incidents)], len(training))


def read_incident(line: str, faulty: Bools) -> LabelledIncident:
    """From `first-last:metric,metric`. ASD's last row is faulty, and SMD's is the one after."""
    rows, metrics = line.split(":")
    first, last = map(int, rows.split("-"))
    causes = {int(metric) - 1 for metric in metrics.split(",")}
    return LabelledIncident(first, last if faulty[last] else last - 1, causes)


PLANTS: dict[str, Callable[[list[str], Path], Iterator[Plant]]] = {
    "tennessee-eastman": _tennessee_eastman,
    "skab": _skab,
    "servers": _servers,
}
