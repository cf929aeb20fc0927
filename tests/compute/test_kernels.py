"""Kernels run compiled or as plain Python, from a cache that never goes stale."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba.core.codegen import JITCodeLibrary
from support.categorical import categorical_document
from support.curves import plant, plant_table
from support.helpers import chain_table, interpret_kernels, model_of, told
from support.plants import EVERYTHING
from support.series import common_cause

import twoslice
from twoslice.compute.jobs import MOST_SECONDS_INTERPRETED
from twoslice.compute.kernels import Kernel, inner_kernel, large_inner_kernel
from twoslice_experiments.benchmarks.hmm import gaussian_hmm
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.structure.instances import generate

ROOT = Path(__file__).parent.parent.parent
SEASON = paper_model("season")
NILE = ROOT / "tests/inference/reference/nile/model.yaml"
ANNOUNCEMENT = "twoslice is compiling, which takes up to a minute. It happens once"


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


def with_factor():
    result = twoslice.learn(common_cause(np.random.default_rng(0))[:80], factors=1)
    assert len(result.factors)
    return result.edges, result.candidates, result.factors


def mixed(of_each_kind):
    model = model_of(categorical_document(of_each_kind, of_each_kind, seed=2))
    table = twoslice.simulate(model, 120)
    table.loc[5, "d0"] = table.loc[9, "x1"] = np.nan
    edges, candidates = learned(table, categorical=list(model.discrete))
    assert {name[0] for name in edges.target} == {"d", "x"}
    return edges, candidates


def monitored(model, steps):
    table = twoslice.simulate(model, steps, seed=1)
    table.loc[[0, 7], model.observed[-1]] = np.nan
    table.loc[9, model.observed[-1]] += 500
    normal = twoslice.simulate(model, 30)
    result = twoslice.monitor(model, table, normal=normal, false_alarms=0.2)
    assert len(result.alarms)
    return result.steps, result.residuals, result.alarms


JOBS = {
    "simulate": lambda: [twoslice.simulate(SEASON, 40, 3)],
    "lattice": lambda: decoded(SEASON, 12),
    "online": lambda: decoded(paper_model("finances"), 6, online=True),
    "chain": lambda: decoded(gaussian_hmm(3, 2)[0], 50, holes=[0, 7]),
    "exact": lambda: decoded(SEASON, 3, method="exact"),
    "is": lambda: decoded(SEASON, 5, method="grouped", samples=300),
    "vmp": lambda: decoded(SEASON, 5, method="grouped", belief="vmp"),
    "search": lambda: learned(ROOT / "src/twoslice/examples/macrodata.csv"),
    "pef": lambda: learned(generate("asia", 0, 16, 100, 3).values, method="pef"),
    "pc": lambda: learned(generate("asia", 0, 16, 100, 3).values, method="pc"),
    "class": lambda: learned(with_class_and_holes(), class_column="state", stability=2),
    "regimes": lambda: learned(chain_table(1, 30).drop(columns=["c", "d"]), regimes=2),
    "fit by chain": lambda: fitted(gaussian_hmm(2, 1)[0], 30),
    "fit by lattice": lambda: fitted(twoslice.load_model(NILE), 20),
    "factors": with_factor,
    "mixed search, exhaustive": lambda: mixed(2),
    "mixed search, annealed": lambda: mixed(4),
    "curves": lambda: learned(plant_table(100), curves=True, auto=False, lags=2),
    "empty parents of curves": lambda: decoded(plant(), 8, holes=[3]),
    "monitor": lambda: monitored(EVERYTHING, 20),
    "monitor a mixture": lambda: monitored(SEASON, 12),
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


# The jobs' clock counts the lines that their threads run, so a busy machine cannot hurry it. The
# rate is half of that which a server's core reaches on the README's `learn`.
ON_A_SLOW_MACHINE = """
import atexit, threading
from twoslice.cli.app import app
from twoslice.compute import jobs, kernels
lines = 0
def count(*_):
    global lines
    lines += 1
    return count
threading.settrace(count)
jobs.process_time = kernels.process_time = lambda: lines / 3.5e6
atexit.register(lambda: print(jobs._seconds_interpreted))
"""


def test_the_readmes_commands_compile_nothing(tmp_path):
    seconds = []
    for line in (ROOT / "README.md").read_text("utf-8").splitlines():
        if re.match(r"twoslice (examples|learn|forecast|monitor|decode|fit|simulate) ", line):
            code = f"{ON_A_SLOW_MACHINE}app({shlex.split(line, comments=True)[1:]})"
            printed, messages = python(code, tmp_path, NUMBA_CACHE_DIR="cache")
            assert "compiling" not in messages
            seconds.append(float(printed.split()[-1]))
    assert 0 < max(seconds) < MOST_SECONDS_INTERPRETED
    assert not list(tmp_path.glob("cache/**/*.nbi"))


DEPENDENT = """
import numpy as np
from twoslice.structure.independence import dependent
matrix = np.array([[1, 0.3], [0.3, 1]])
print(dependent(matrix, 100, 1.96, 0, 1, np.empty(0, np.int64)))
"""


def test_a_slow_job_starts_again_compiled_and_says_so_once(tmp_path):
    code = (
        "import numpy as np, twoslice.compute.jobs as jobs\n"
        "from twoslice.structure.correlations import correlate\n"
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
        "import gc, twoslice, twoslice.inference.paper.grouped\n"
        "from twoslice.compute.kernels import Kernel, fingerprint\n"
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
        (
            "structure/correlations.py",
            "MOST_IN_DOUBLE = 12_000",
            "MOST_IN_DOUBLE = 12_000; squared = kernel(lambda x: 4 * x * x)",
        ),
    ],
    ids=["in another file", "in the same file"],
)
def test_an_upgrade_that_changes_a_callee_gives_the_new_result(tmp_path, file, old, new):
    code = (
        "import numpy as np; from twoslice.structure.correlations import correlate\n"
        "print(correlate(np.array([[0.0], [2.0]])).deviations[0])"
    )
    install(tmp_path)
    assert python(code, tmp_path, PYTHONPATH=".")[0] == "1.0"
    assert list(tmp_path.glob("twoslice/structure/__pycache__/*.nbi"))
    assert python(code, tmp_path, PYTHONPATH=".") == ("1.0", "")
    install(tmp_path)
    changed = tmp_path / "twoslice" / file
    changed.write_text(changed.read_text("utf-8").replace(old, new), "utf-8")
    assert python(code, tmp_path, PYTHONPATH=".")[0] == "2.0"


def test_it_runs_where_no_folder_can_hold_the_cache(tmp_path):
    install(tmp_path)
    # Files in the folders' place, since root could write whatever the permissions.
    for path in ("twoslice/structure/__pycache__", "home"):
        (tmp_path / path).touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    result, messages = python(DEPENDENT, tmp_path, PYTHONPATH=".", **nowhere)
    assert result == "True"
    assert "It happens in every run, until NUMBA_CACHE_DIR" in messages


@inner_kernel
def doubled(value):
    return 2 * value


@large_inner_kernel
def tripled(value):
    return 3 * value


@inner_kernel
def through_a_large_one(value):
    return tripled(value)


def test_an_inner_kernel_is_assembled_only_within_its_caller(monkeypatch):
    """This leans on numba's private methods. Were they renamed, compiling would be slower."""
    assembled, assemble = [], JITCodeLibrary._finalize_specific
    monkeypatch.setattr(
        JITCodeLibrary, "_finalize_specific", lambda it: (assembled.append(it.name), assemble(it))
    )

    def caller(value):
        return doubled(value) + 1

    assert Kernel(caller)(3) == 7
    assert any("caller" in name for name in assembled)
    assert not any("doubled" in name for name in assembled)


def test_a_large_inner_kernel_is_not_inlined_with_its_caller():
    def caller(value):
        return through_a_large_one(value) + 1

    assert Kernel(caller)(3) == 10
    for callee, is_inlined in ((through_a_large_one, True), (tripled, False)):
        (compiled,) = callee.linked.overloads.values()
        function = compiled.library.get_function(compiled.fndesc.mangled_name)
        assert (b"alwaysinline" in b" ".join(function.attributes)) == is_inlined
