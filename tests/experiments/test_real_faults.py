"""Faults in public data: the labels, the scores and the tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from twoslice_experiments.benchmarks.real import fault_tables, faults
from twoslice_experiments.benchmarks.real.cases import files
from twoslice_experiments.benchmarks.real.fetching import fetch
from twoslice_experiments.benchmarks.real.plants import PLANTS, FaultyRun, LabelledIncident, Plant

SOURCES = Path(__file__).parents[2] / "config/sources.csv"


def shifted():
    """The third of four readings is far too high in rows 100 to 149."""
    training, test = np.random.default_rng(0).normal(size=(2, 300, 4)) * [50, 1, 0.1, 1]
    faulty = np.isin(np.arange(300), range(100, 150))
    test[faulty, 2] += 0.6
    run = FaultyRun("shift", test, faulty, (LabelledIncident(100, 149, {2}),))
    return Plant(training, [run], start=300)


@pytest.mark.parametrize(
    ("name", "shape", "incident"),
    [
        ("omi-2", (8640, 19), (486, 498, {0, 3, 4})),
        ("machine-2-1", (23693, 38), (6506, 6527, {22, 24, 31, 34, 35})),
    ],
)
def test_an_incident_covers_its_labelled_rows(public_data, tmp_path, name, shape, incident):
    fetch(files("servers", [name]), SOURCES, tmp_path, str(public_data), None)
    (plant,) = PLANTS["servers"]([name], tmp_path)
    (run,), (first, last, _) = plant.runs, incident
    assert (plant.training.shape, run.incidents[0]) == (shape, incident)
    assert np.flatnonzero(run.faulty[: last + 2]).tolist() == [*range(first, last + 1)]


def test_each_row_and_each_incident_counts_by_itself():
    faulty, scores = np.array([0, 1, 1, 0, 0, 1]) > 0, np.array([0, 5, 1, 4, 0, 3])
    incidents = LabelledIncident(1, 2, {0, 2}), LabelledIncident(5, 5, {1})
    run = FaultyRun("run", np.empty((6, 3)), faulty, incidents)
    found = faults.judge(faults.Detection("", "", run, scores, scores > 3.5, lambda *_: 2))
    expected = {"missed": 2 / 3, "false_alarms": 1 / 3, "precision": (1 + 2 / 3 + 3 / 4) / 3}
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert (found["named"], found["incidents"], found["early_alarms"]) == (0.5, 2, 0)


@pytest.mark.filterwarnings("ignore::twoslice.errors.ResultWarning")
@pytest.mark.parametrize("detector", [faults.ours, faults.distances])
def test_a_plain_shift_is_found_and_named(detector):
    found = faults.judge(next(detector(shifted())))
    assert found["missed"] < 0.1
    assert found["area"] > 0.95
    assert found["named"] == 1


def test_servers_have_a_mean_and_a_best_setting_for_each_data_set():
    rows = [
        ("omi-1", "monitor", "defaults", 0.5, 1, 1),
        ("omi-2", "monitor", "defaults", 0.5, 0, 3),
        ("machine-1", "monitor", "defaults", 0.5, 1, 2),
        *((case, "peer", "a", 0.6, 0, 1) for case in ("omi-1", "omi-2", "machine-1")),
        *((case, "peer", "b", 0.1, 0, 1) for case in ("omi-1", "omi-2")),
        ("machine-1", "peer", "b", 0.9, 0, 1),
    ]
    columns = ["case", "method", "setting", "precision", "named", "incidents"]
    runs = pd.DataFrame(rows, columns=columns).assign(data="servers", early_alarms=0)
    table = fault_tables.servers(runs).numbers
    assert table.head(4).fillna("").to_numpy().tolist() == [
        ["ASD, mean", "monitor", 0.5, 0.25, "", "defaults"],
        ["ASD, mean", "peer", 0.6, 0, "precision", "a"],
        ["SMD, mean", "monitor", 0.5, 1, "", "defaults"],
        ["SMD, mean", "peer", 0.9, 0, "precision", "b"],
    ]
