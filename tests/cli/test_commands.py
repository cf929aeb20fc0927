import os
import subprocess
import sys
from inspect import signature
from pathlib import Path

import pandas as pd
import pytest
from support.helpers import chain_table
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app
from twoslice.cli.options import NOT_KEYWORDS
from twoslice_experiments.decoding.trials import paper_model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paper_model("season").save("season.yaml")
    chain_table().to_csv("chain.csv", index=False)


def run(command):
    return CliRunner().invoke(app, command, catch_exceptions=False)


@pytest.mark.parametrize("name", ["drawn.csv", "drawn.tsv", "drawn.parquet"])
def test_decode_reads_what_simulate_wrote(name):
    assert run(f"simulate season.yaml --length 4 --sequences 3 --out {name}").exit_code == 0
    result = run(f"decode season.yaml {name} --method exact --out out")
    assert (result.exit_code, result.stderr) == (0, "")
    model = paper_model("season")
    expected = twoslice.decode(model, twoslice.simulate(model, 4, 3), method="exact")
    pd.testing.assert_frame_equal(pd.read_csv("out/steps.csv"), expected.steps)
    pd.testing.assert_frame_equal(pd.read_csv("out/sequences.csv"), expected.sequences)


def test_learn_writes_what_the_call_returns():
    assert run("learn chain.csv --stability 3 --ignore d --out out").exit_code == 0
    expected = twoslice.learn(chain_table(), stability=3, ignore="d")
    pd.testing.assert_frame_equal(pd.read_csv("out/edges.csv"), expected.edges)
    candidates = pd.read_csv("out/candidates.csv", dtype=dict(expected.candidates.dtypes))
    pd.testing.assert_frame_equal(candidates, expected.candidates)
    for name in ("factors", "set_aside"):
        assert list(pd.read_csv(f"out/{name}.csv")) == list(getattr(expected, name))
    assert twoslice.load_model("out/model.yaml") == expected.model


def test_odd_names_stay_text_from_table_to_model_to_picture():
    names = {"a": "=A1", "b": "$\\frac{$", "c": "<b> é [m]", "d": "温度"}
    table = (
        chain_table()
        .rename(columns=names)
        .assign(state=lambda t: (t["温度"] > 0).map({True: "-x", False: "no"}))
    )
    table.to_csv("odd.csv", index=False)
    assert run("learn odd.csv --class state --out out").exit_code == 0
    assert ",'=A1," in Path("out/edges.csv").read_text()
    assert set(names.values()) < set(twoslice.load_model("out/model.yaml").variables)
    assert run("decode out/model.yaml odd.csv --out out").exit_code == 0
    assert set(pd.read_csv("out/steps.csv").state) == {"'-x", "no"}
    assert all(Path("out", name).read_bytes()[1:4] == b"PNG" for name in ("graph.png", "steps.png"))


def test_a_failed_run_leaves_earlier_outputs_whole(monkeypatch):
    run("learn chain.csv --out out")
    before = {file: file.read_bytes() for file in Path("out").iterdir()}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("twoslice.report.style.save_picture", interrupt)
    assert run("learn chain.csv --ignore a --out out").exit_code == 130
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == before


def test_other_processes_write_identical_files():
    for seed in "12":
        command = f"learn chain.csv --stability 4 --threads {seed} --out {seed}".split()
        program = [sys.executable, "-c", "from twoslice.cli.app import app; app()"]
        subprocess.run(program + command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    for name in ("edges.csv", "candidates.csv", "model.yaml", "graph.png"):
        assert Path("1", name).read_bytes() == Path("2", name).read_bytes()


def test_a_failed_sequence_gives_status_1_and_the_rest():
    Path("m.yaml").write_text(Path("season.yaml").read_text().replace("[0.9, 0.1]", "[1, 0]"))
    Path("d.csv").write_text("sequence,phenomenon\na,present\nb,absent\n")
    result = run("decode m.yaml d.csv --method exact --out out")
    assert result.exit_code == 1
    assert "sequence a: impossible evidence at step 0: 'phenomenon'" in result.stderr
    assert pd.read_csv("out/steps.csv").season.notna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn absent.csv --method pc --out out", "absent.csv: cannot be read"),
        ("learn chain.csv --method pc --fusion-alpha 0.1 --out out", "does not use"),
        ("learn chain.csv --method pc --out chain.csv", "it is a file, not a folder"),
        ("decode chain.csv season.yaml --method exact --out out", "chain.csv: not a model file"),
        (
            "decode season.yaml chain.csv --method exact --out out",
            "chain.csv: no column is evidence",
        ),
        ("simulate season.yaml --length 0 --out out/x.csv", "--length must be"),
        ("simulate season.yaml --length 3 --out season.yaml", "would be overwritten"),
    ],
)
def test_bad_input_gives_status_2_one_line_and_no_output(command, message):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    result = run(command)
    assert result.exit_code == 2
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_help_loads_no_numerical_library():
    check = "import sys, twoslice.cli.app; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_command_draws_what_is_chosen_and_a_slip_costs_no_work():
    run("simulate season.yaml --length 20 --sequences 2 --out two.csv")
    decoded = twoslice.decode(twoslice.load_model("season.yaml"), "two.csv")
    run("decode season.yaml two.csv --plot humidity --plot-sequence 1 --out chosen")
    assert (
        Path("chosen/steps.png").read_bytes() == decoded.plot("humidity", sequence=1)._repr_png_()
    )
    slip = run("decode season.yaml two.csv --plot humdity --out slip")
    assert (slip.exit_code, "did you mean 'humidity'" in slip.stderr) == (0, True)
    assert Path("slip/steps.png").read_bytes() == decoded.plot()._repr_png_()


def test_the_examples_never_replace_a_users_file():
    assert [run("examples new/folder").exit_code for _ in range(2)] == [0, 0]
    Path("new/folder/season.yaml").write_text("mine")
    refused = run("examples new/folder")
    assert (refused.exit_code, "season.yaml: differs" in refused.stderr) == (2, True)
    assert Path("new/folder/season.yaml").read_text() == "mine"


@pytest.mark.parametrize("name", ["learn", "fit", "decode", "forecast", "monitor"])
def test_each_option_is_a_keyword_of_the_python_function_with_its_default(name):
    (command,) = (c.callback for c in app.registered_commands if c.callback.__name__ == name)
    keywords = signature(getattr(twoslice, name)).parameters
    for key, parameter in signature(command).parameters.items():
        if key not in NOT_KEYWORDS:
            assert parameter.default in (None, keywords[key].default)
