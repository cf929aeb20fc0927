"""The speed benchmark times what it says. No test here judges a time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba.core.compiler_lock import global_compiler_lock

from twoslice import InputError
from twoslice_experiments.benchmarks.speed import cases, measuring, sizes, tables
from twoslice_experiments.benchmarks.speed.jobs import JOBS
from twoslice_experiments.speedup.machine import read_configs

CONFIGS = Path(__file__).parents[2] / "config"
PAPER = read_configs([CONFIGS / "paper.yaml"]).benchmarks
SMOKE = read_configs([CONFIGS / "paper.yaml", CONFIGS / "smoke.yaml"]).benchmarks


def test_the_full_config_has_every_job_and_every_public_file():
    assert PAPER.speed.jobs == list(JOBS)
    assert set(PAPER.speed.first_calls) < set(JOBS)
    names = set(cases.case_names(PAPER, PAPER.public_cases))
    assert {f"job.{name}" for name in JOBS} | {"real.lorenz96", "real.servers.omi-1"} < names
    without_data = set(cases.case_names(PAPER, {}))
    assert {"job.learn", "panel"} < without_data
    assert [name for name in without_data if name.startswith("real") or "ETTh1" in name] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in JOBS if "." not in name])
def test_a_job_and_its_rival_run_on_an_input_of_the_asked_size(name):
    job = JOBS[name]
    given = job.given(200, 5)
    with sizes._among_files(given, with_table=True):
        row = sizes._function(job, given, turns=1) | sizes._shape(given)
    assert row["beside"] == job.rival.name
    assert row["rows"] == (200 if job.powers[0] else None)
    assert row["variables"] - (name == "learn-class") == 5 or not job.powers[1]


def test_an_unknown_job_is_refused():
    with pytest.raises(InputError, match="did you mean 'forecast'"):
        cases.run("job.forcast", SMOKE, Path(), threads=1)


def test_work_that_loads_a_kernel_is_timed_again(monkeypatch):
    def work():
        if not calls:
            with global_compiler_lock:
                pass
        calls.append(None)
        return len(calls)

    calls = []
    monkeypatch.setattr(measuring, "MOST_WAITED", 0)
    assert [measuring.in_turns(1, work)[0].result for _ in range(2)] == [2, 3]


def test_memory_is_what_the_work_adds():
    large, small = measuring.in_turns(1, lambda: np.ones(2**24).sum(), lambda: np.ones(2**10).sum())
    assert small.mib < 16 < 112 < large.mib < 144


def test_a_folder_shows_its_worst_file_and_counts_them_all():
    runs = pd.DataFrame(
        {"job": [*"abc"], "seconds": [8, 3, 1], "plain_seconds": [4, 1, 1], "other_seconds": 4}
    )
    (row,) = tables.real(runs.assign(part="real", folder="f")).numbers.itertuples()
    assert (row.job, row.ratio_plain, row.files, row.longest_seconds) == ("b", 3, 3, 8)
    assert (row.quicker, row.ratio_worst) == (2, 2)


def test_growth_is_over_the_large_input():
    runs = pd.DataFrame(
        {"size": ["large", "small", "rows"], "seconds": [2, 1, 30], "mib": [5, 0, 40]}
    ).assign(part="job", job="j", work_growth=[None, None, 10], other_seconds=1)
    (row,) = tables.growth(runs).numbers.itertuples()
    assert (row.work_growth, row.ratio_time, row.ratio_memory) == (10, 15, 8)
