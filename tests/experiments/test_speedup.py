"""Bounds, other machines' files, and the figures that show them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.timings import linear, timings

from twoslice import InputError
from twoslice.inference.paper import importance
from twoslice_experiments import provenance
from twoslice_experiments.figures import save_figure
from twoslice_experiments.speedup import machine, schedule
from twoslice_experiments.speedup.figures import FIGURES
from twoslice_experiments.speedup.summary import find_machines, read_machine, summarise
from twoslice_experiments.speedup.tables import TABLES

ROOT = Path(__file__).parents[2]
WITHOUT_THE_WORKFLOW = """
import runpy, sys
sys.modules.update(dict.fromkeys(["snakemake", "grimp", "seaborn", "markdown_it", "causallearn"]))
sys.argv[0] = "scripts/measure_speedup.py"
runpy.run_path(sys.argv[0])
"""


@pytest.mark.parametrize(("threads", "expected"), [(1, 1 + 20 + 2), (2, 1 + 9 + 2), (9, 1 + 5 + 2)])
def test_each_piece_goes_to_the_first_free_thread(monkeypatch, threads, expected):
    """On two threads the pieces take 5, 4, 5 (1, and then two of 4 together), and 2."""
    now = []
    monkeypatch.setattr(schedule, "perf_counter", lambda: sum(now))

    def piece(seconds):
        now.append(seconds)
        if seconds == 1:
            importance.parallel_map(now.append, [4, 4], threads)

    def work(_):
        now.append(1)
        importance.parallel_map(piece, [5, 4, 1, 2], threads)
        importance.parallel_map(piece, [], threads)
        now.append(2)

    assert schedule.ideal_seconds(work, [threads], 2) == [expected]


def test_the_command_needs_no_workflow_and_keeps_an_earlier_file(tmp_path):
    file = tmp_path / "new" / "mine.csv"
    arguments = [file, "--configfile", "config/smoke.yaml", "--commit", "1234567"]
    command = [sys.executable, "-c", WITHOUT_THE_WORKFLOW, *arguments]
    subprocess.run(command, cwd=ROOT, check=True)
    runs, written = read_machine(str(file)), file.read_bytes()
    assert set(runs.method) == {"is", "vmp", "pc-plain", "pef", "estimation", "search"}
    assert sorted(set(runs.threads)) == machine.thread_counts()
    assert (set(runs.commit), set(runs.machine)) == ({"1234567"}, {"mine.csv"})
    assert "exists" in subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr
    assert file.read_bytes() == written


def test_logical_processors_are_timed_too(monkeypatch):
    for module in (provenance, machine):
        monkeypatch.setattr(module, "available_cores", lambda: 96)
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 48)
    assert machine.thread_counts() == [1, 2, 4, 8, 16, 32, 48, 64, 96]
    assert provenance.usable_threads([1, 32, 96, 128], granted=200) == [1, 32, 96]
    assert provenance.usable_threads([1, 8, 16, 32], granted=12) == [1, 8, 12]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda runs: runs.drop(columns="threads"), "lacks the columns threads"),
        (lambda runs: runs.assign(seconds="0,5"), "row 2 has a number that is not one"),
        (lambda runs: runs.assign(seconds=0), "row 2 has no positive time"),
        (lambda runs: runs.assign(commit=None), "row 2 has an empty cell"),
        (lambda runs: pd.concat([runs[:2], runs]), "row 4 repeats"),
        (lambda runs: runs[1:], "row 2 has no timing on one thread"),
        (lambda runs: pd.DataFrame(), "No columns"),
        (lambda runs: runs[:0], "has no timings"),
        (lambda runs: runs.assign(method="IS"), "row 2 is of no known kind or method"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(tmp_path, spoil, message):
    spoil(timings(linear)).to_csv(file := tmp_path / "mine.csv", index=False)
    with pytest.raises(InputError, match=f"mine.csv.*{message}"):
        read_machine(str(file))


def test_a_name_without_a_wildcard_must_exist(tmp_path):
    assert find_machines([f"{tmp_path}/*.csv"]) == []
    with pytest.raises(InputError, match="No such file"):
        find_machines([f"{tmp_path}/mine.csv"])


@pytest.fixture(scope="module")
def two_machines():
    bounds = timings(linear, (1, 2, 32), kind="bound", cores=2).query("method != 'vmp'")
    other = timings(lambda row: row.threads**-0.5, (1, 4, 16), "$big_$.csv")
    return pd.concat([timings(linear), bounds, other], ignore_index=True)


@pytest.mark.parametrize("name", FIGURES)
def test_the_widest_machine_has_the_markers_and_a_bound_has_none(two_machines, name, tmp_path):
    figure = FIGURES[name](two_machines)
    gains = figure.axes[-1]
    marked = [line for line in gains.lines if line.get_marker() not in ("None", "_")]
    dashed = [line for line in gains.lines if line.get_linestyle() == "--"]
    assert len(marked) == len(dashed) == len(gains.containers) >= 2
    for line, bound, bars in zip(marked, dashed, gains.containers, strict=True):
        np.testing.assert_allclose(line.get_xydata(), [[1, 1], [4, 2], [16, 4]])
        np.testing.assert_allclose(bound.get_ydata(), [1, 2, 32])
        assert bars.has_yerr
        assert bound.get_marker() == "None"
    save_figure(figure, tmp_path / "figure.png", pdf := tmp_path / "figure.pdf")
    assert b"/Type3" not in pdf.read_bytes()
    assert b"/FontFile2" in pdf.read_bytes()


def test_each_model_and_machine_has_its_rows(two_machines):
    runs = two_machines.assign(
        seconds=two_machines.seconds * (1 + (two_machines.case == "finances"))
    )
    season, finances = (
        TABLES[name](runs) for name in ("decoding_speed", "decoding_speed_finances")
    )
    np.testing.assert_allclose(finances.numbers.seconds, 2 * season.numbers.seconds)
    rows = {row[2]: row[4:] for row in season.rows if row[:2] == ["T = 200", "D = 4 IS"]}
    assert rows["Bound"] == ["2.0", "–", "–", "32.0"]
    assert rows["$big_$.csv"] == ["–", "2.00 (1.93 to 2.07)", "4.00 (3.86 to 4.15)", "–"]


def test_a_speed_up_is_of_one_machines_own_times(two_machines):
    slow = two_machines.seconds * np.where(two_machines.machine == "$big_$.csv", 10, 1)
    speed_ups = (
        summarise(runs).speed_up for runs in (two_machines, two_machines.assign(seconds=slow))
    )
    np.testing.assert_allclose(*speed_ups)
