"""Kernels run compiled or as plain Python, from a cache that never goes stale."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import chain_table, interpret_kernels, told

import twoslice
from twoslice_experiments.benchmarks.beam import gaussian_hmm
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.structure.instances import generate

ROOT = Path(__file__).parent.parent.parent
SEASON = paper_model("season")
NILE = ROOT / "tests/inference/reference/nile/model.yaml"
ANNOUNCEMENT = "twoslice is compiling, which takes about a minute. It happens once"


def decoded(model, steps, holes=(), **options):
    table = twoslice.simulate(model, steps, 2)
    for row in holes:
        table.loc[row, model.observed[0]] = np.nan
    result = twoslice.decode(model, table, **options)
    return result.steps, result.sequences


def learned(table, **options):
    result = twoslice.learn(table, **options)
    return result.edges, result.candidates


def fitted(model, steps):
    return [twoslice.fit(model, twoslice.simulate(model, steps)[list(model.observed)]).history]


def with_class_and_holes():
    table = chain_table(40)
    return table.assign(state=np.where(table.d > 0, "on", "off"), a=table.a.mask(table.d > 1.5))


JOBS = {
    "simulate": lambda: [twoslice.simulate(SEASON, 40, 3)],
    "lattice": lambda: decoded(SEASON, 12),
    "online": lambda: decoded(paper_model("finances"), 6, online=True),
    "chain": lambda: decoded(gaussian_hmm(3, 2)[0], 50, holes=[0, 7]),
    "exact": lambda: decoded(SEASON, 3, method="exact"),
    "is": lambda: decoded(SEASON, 5, method="grouped", samples=300),
    "vmp": lambda: decoded(SEASON, 5, method="grouped", belief="vmp"),
    "search": lambda: learned(ROOT / "examples/macrodata.csv"),
    "pef": lambda: learned(generate("asia", 0, 16, 100, 3).values, method="pef"),
    "pc": lambda: learned(generate("asia", 0, 16, 100, 3).values, method="pc"),
    "class": lambda: learned(with_class_and_holes(), class_column="state", stability=2),
    "regimes": lambda: learned(chain_table(1, 30).drop(columns=["c", "d"]), regimes=2),
    "fit by chain": lambda: fitted(gaussian_hmm(2, 1)[0], 30),
    "fit by lattice": lambda: fitted(twoslice.load_model(NILE), 20),
}


@pytest.mark.parametrize("job", JOBS)
def test_plain_python_and_machine_code_give_the_same_bits(job, monkeypatch):
    with told():
        compiled = JOBS[job]()
        interpret_kernels(monkeypatch)
        interpreted = JOBS[job]()
    for one, other in zip(compiled, interpreted, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def python(code, folder, **variables):
    ours = ("TWOSLICE_COMPILE", "NUMBA_CACHE_DIR")
    environment = {key: value for key, value in os.environ.items() if key not in ours} | variables
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def test_the_readmes_commands_compile_nothing(tmp_path):
    for folder in ("examples", "src"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    lines = (ROOT / "README.md").read_text("utf-8").splitlines()
    commands = [line.split()[1:] for line in lines if line.startswith("twoslice ")]
    assert len(commands) == 3
    for command in commands:
        # On a busy machine, processor time runs up faster than the work.
        code = "import twoslice.compute.jobs as jobs; jobs.MOST_SECONDS_INTERPRETED *= 3\n"
        code += f"from twoslice.cli.app import app; app({command})"
        assert "compiling" not in python(code, tmp_path, NUMBA_CACHE_DIR="cache")[1]
    assert not list(tmp_path.glob("cache/**/*.nbi"))


DEPENDENT = """
import numpy as np
from twoslice.stats.independence import dependent
matrix = np.array([[1, 0.3], [0.3, 1]])
print(dependent(matrix, 100, 1.96, 0, 1, np.empty(0, np.int64)))
"""


def test_a_slow_job_starts_again_compiled_and_says_so_once(tmp_path):
    code = (
        "import numpy as np, twoslice.compute.jobs as jobs\n"
        "from twoslice.stats.correlation import correlate\n"
        "jobs.MOST_SECONDS_INTERPRETED = 0.1\n"
        "values = np.arange(4e6).reshape(-1, 2) * [1, -1]\n"
        "print(jobs.run_job(lambda: correlate(values)).matrix[0, 1].round(9))"
    )
    first, second = (python(code, tmp_path, NUMBA_CACHE_DIR="cache") for _ in range(2))
    assert (first[0], first[1].count(ANNOUNCEMENT)) == ("-1.0", 1)
    assert second == ("-1.0", "")


def test_a_job_runs_with_numbas_compiler_switched_off(tmp_path):
    code = "import twoslice, numpy as np; print(twoslice.learn(np.eye(60)[:, :2] + 1).transitions)"
    assert python(code, tmp_path, NUMBA_DISABLE_JIT="1")[0] == "59"


def test_every_process_looks_for_a_kernel_under_the_same_name(tmp_path):
    code = (
        "import gc, twoslice, twoslice.inference.paper.iterative\n"
        "from twoslice.compute.fingerprint import fingerprint\n"
        "from twoslice.compute.kernels import Kernel\n"
        "[getattr(twoslice, name) for name in twoslice.__all__]\n"
        "print(*sorted(fingerprint(each) for each in gc.get_objects() if type(each) is Kernel))"
    )
    first, second = (python(code, tmp_path, PYTHONHASHSEED=seed)[0].split() for seed in "12")
    assert len(first) > 80
    assert first == second


def install(site):
    """As pip does: it replaces the files that it knows, and leaves numba's cache."""
    shutil.copytree(
        ROOT / "src/twoslice",
        site / "twoslice",
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("__pycache__"),
    )


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("compute/kernels.py", "return value * value", "return 4 * value * value"),
        ("stats/correlation.py", "TILE = 32", "TILE = 32; squared = kernel(lambda x: 4 * x * x)"),
    ],
    ids=["in another file", "in the same file"],
)
def test_an_upgrade_that_changes_a_callee_gives_the_new_result(tmp_path, file, old, new):
    code = (
        "import numpy as np; from twoslice.stats.correlation import correlate\n"
        "print(correlate(np.array([[0.0], [2.0]])).deviations[0])"
    )
    install(tmp_path)
    assert python(code, tmp_path, PYTHONPATH=".")[0] == "1.0"
    assert list(tmp_path.glob("twoslice/stats/__pycache__/*.nbi"))
    assert python(code, tmp_path, PYTHONPATH=".") == ("1.0", "")
    install(tmp_path)
    changed = tmp_path / "twoslice" / file
    changed.write_text(changed.read_text("utf-8").replace(old, new), "utf-8")
    assert python(code, tmp_path, PYTHONPATH=".")[0] == "2.0"


def test_it_runs_where_no_folder_can_hold_the_cache(tmp_path):
    install(tmp_path)
    # Files in the folders' place, since root could write whatever the permissions.
    for path in ("twoslice/stats/__pycache__", "home"):
        (tmp_path / path).touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    result, messages = python(DEPENDENT, tmp_path, PYTHONPATH=".", **nowhere)
    assert result == "True"
    assert "It happens in every run, until NUMBA_CACHE_DIR" in messages
