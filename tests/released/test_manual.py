"""A program that follows the manual of release 0.2.0 keeps working."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pandas as pd
import pytest
import yaml
from typer.main import get_command
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)+)", (HERE / "manual.md").read_text(), re.M))
INTERFACE = yaml.safe_load((HERE / "interface.yaml").read_text())

pytestmark = pytest.mark.filterwarnings("ignore")  # a new warning breaks no program


def run(command, status=0):
    result = CliRunner().invoke(app, command.removeprefix("twoslice "), catch_exceptions=False)
    assert result.exit_code == status, result.stderr


@pytest.fixture
def _examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("examples examples")
    run("simulate examples/season.yaml --length 12 --out season.csv")


@pytest.mark.usefixtures("_examples")
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page):
    names, blocks = {}, re.findall(r"```(\w+)\n(.*?)```", PAGES[page], re.S)
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, names)
        elif language == "yaml":
            Path("model.yaml").write_text(text)
            twoslice.load_model("model.yaml")
        else:
            for command in text.splitlines():
                run(command)


@pytest.mark.parametrize("name", INTERFACE["functions"])
def test_a_function_takes_its_arguments(name):
    signature, known = inspect.signature(attrgetter(name)(twoslice)), INTERFACE["functions"][name]
    positional = ["self"] * ("." in name) + known["positional"]
    bound = signature.bind(*positional, **dict.fromkeys(known["keywords"]))
    assert list(bound.arguments)[: len(positional)] == positional


def test_the_commands_have_their_flags():
    commands = get_command(app).commands
    for name, flags in INTERFACE["flags"].items():
        found = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert set(flags) <= found, name


@pytest.mark.usefixtures("_examples")
@pytest.mark.parametrize("command", INTERFACE["outputs"], ids=lambda command: command.split()[0])
def test_a_command_writes_its_files_and_columns(command):
    run(f"{command} --out out")
    for name, columns in INTERFACE["outputs"][command].items():
        assert Path("out", name).stat().st_size > 0
        if columns:
            assert set(columns) <= set(pd.read_csv(f"out/{name}")), name


@pytest.mark.usefixtures("_examples")
@pytest.mark.parametrize(
    "command",
    [
        "learn examples/macrodata.csv --method search",
        "learn examples/macrodata.csv --method pc",
        "learn examples/macrodata.csv --method pef --base-learner pc",
        "learn examples/macrodata.csv --method pef --base-learner search",
        "learn examples/macrodata.csv --method pef --base-learner causal-learn-pc",
        "learn examples/macrodata.csv --method pef --base-learner causal-learn-ges",
        "learn examples/macrodata.csv --method pef --base-learner pgmpy-hill-climbing",
        "decode examples/season.yaml season.csv --method beam --online",
        "decode examples/season.yaml season.csv --method grouped --belief is",
        "decode examples/season.yaml season.csv --method iterative --belief vmp",
    ],
)
def test_a_method_keeps_its_name(command):
    run(f"{command} --out out")


@pytest.mark.usefixtures("_examples")
def test_the_results_have_their_attributes():
    model, table = twoslice.load_model("examples/season.yaml"), "season.csv"
    results = {
        "Learned": twoslice.learn("examples/macrodata.csv"),
        "Fitted": twoslice.fit(model, table),
        "Decoded": twoslice.decode(model, table),
        "Forecast": twoslice.forecast(model, table, 1),
        "Monitored": twoslice.monitor(model, table, normal=table),
        "OnlineMonitor": twoslice.OnlineMonitor(model, normal=table),
    }
    for kind, attributes in INTERFACE["attributes"].items():
        assert isinstance(results[kind], getattr(twoslice, kind))
        assert set(attributes) <= set(dir(results[kind])), kind


@pytest.mark.usefixtures("_examples")
def test_failures_are_told_as_documented():
    with pytest.raises(twoslice.InputError):
        twoslice.load_model("absent.yaml")
    with pytest.warns(twoslice.ResultWarning):
        twoslice.learn("examples/macrodata.csv", method="pc", max_tests=1)
    run("learn absent.csv --out out", status=2)
    shutil.copy(HERE / "stored/format-1/pump.yaml", ".")
    Path("some.csv").write_text("sequence,lamp\na,off\na,on\nb,broken\nb,on\n")
    run("decode pump.yaml some.csv --out out", status=1)
    assert (pd.read_csv("out/sequences.csv").status == "ok").tolist() == [True, False]


def test_the_workflow_takes_its_config_and_plans_its_outputs(tmp_path):
    """Beside links to the clone, so that it shares no results or state with other tests."""
    known = INTERFACE["workflow"]
    assert [file for file in known["files"] if not (ROOT / file).is_file()] == []
    shutil.copytree(HERE / "workflow", tmp_path, dirs_exist_ok=True)
    shutil.copy(HERE / "stored/format-1/pump.yaml", tmp_path)
    for name in ("Snakefile", "config", "envs", "profiles", "scripts", "src", "workflow"):
        (tmp_path / name).symlink_to(ROOT / name)
    for file in pd.read_csv(ROOT / "config/sources.csv").file:
        (tmp_path / "data" / file).parent.mkdir(parents=True, exist_ok=True)
    flags = "--dry-run --cores 1 --configfile mine.yaml --resources real_cores=1 mem_mb=8000"
    plan = subprocess.check_output(
        [sys.executable, "-m", "snakemake", *known["targets"], *flags.split()],
        cwd=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / ".cache")},
        text=True,
    )
    tables = [f"tables/{name}.{kind}" for name in known["tables"] for kind in ("csv", "md", "tex")]
    assert [file for file in known["outputs"] + tables if f"results/mine/{file}" not in plan] == []
    assert [name for name in ("plant", "lasso", "pump") if name not in plan] == []
