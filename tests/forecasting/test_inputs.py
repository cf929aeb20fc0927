"""Times, plans, refusals, the command and its picture."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.helpers import told
from typer.testing import CliRunner

from twoslice import InputError, effects, forecast, load_model, simulate
from twoslice.cli.app import app
from twoslice.cli.examples import EXAMPLES


def chain(weight=0.5, variance=1, names=("x", "y")):
    first, second = names
    rows = {
        name: [{"intercept": 0, "weights": {f"{first}[t-1]": weight}, "variance": variance}]
        for name in names
    }
    initial = {name: [{"intercept": 0, "variance": 1}] for name in (first, second)}
    names = {"observed": list(names), "continuous": list(names)}
    return load_model({"format": 2, **names, "initial": initial, "transition": rows})


MODEL, TABLE = chain(), pd.DataFrame({"x": [1.0, 2, 3], "y": 0.0})


def five(start, freq, **more):
    return pd.date_range(start, periods=5, freq=freq, **more)


@pytest.mark.parametrize(
    "times",
    [
        [10, 15, 20, 25, 30],
        [0.0, 0.1, 0.2, 0.3, 0.4],
        [1_700_000_000_000_000_001 + 10**9 * step for step in range(5)],
        [202410, 202411, 202412, 202501, 202502],
        ["2023Q2", "2023Q3", "2023Q4", "2024Q1", "2024Q2"],
        five("2024-02-26", "D"),
        five("2023-11-30", "ME"),
        five("2024-03-28", "D", tz="Europe/Berlin"),
        five("2024-03-30 23:00", "h", tz="Europe/Berlin"),
        five("2024-01-01", "MS", tz="Europe/Berlin"),
        five("2024-01-03", "B"),
        five("2024-01-29", "D").strftime("%d/%m/%Y"),
        five("2024-01-29", "D").strftime("%m/%d/%Y"),
        five("2024-10-01", "MS").strftime("%Y-%m"),
        five("2024-01-01 22:30", "30min").strftime("%Y-%m-%d %H:%M"),
        five("2024-01-01 22:30", "30min").strftime("%Y-%m-%dT%H:%M:%S+02:00"),
        five("2024-01-01 08:00", "30min").strftime("%H:%M"),
        pd.period_range("2023Q2", periods=5, freq="Q"),
        pd.to_timedelta(np.arange(5) * 90, unit="s"),
    ],
    ids=lambda times: str(times[1]),
)
@pytest.mark.parametrize("even", [False, True])
def test_times_continue_in_the_tables_own_kind(times, even):
    times = pd.Index(times, name="time")
    found = forecast(MODEL, TABLE.set_axis(times[:3]), 2, even=even).steps
    assert found.time.tolist() == times[3:].tolist()


def test_each_sequence_has_its_own_times_and_may_have_its_own_plan():
    table = pd.concat(
        [TABLE.assign(shop="a", time=[0, 1, 2]), TABLE.assign(shop="b", time=[5, 6, 7])]
    )
    plan = pd.DataFrame({"shop": ["b", "a", "b"], "x": [8, 20, None]})
    found = forecast(MODEL, table, 2, plan=plan, sequence="shop", threads=2).steps
    assert found[["sequence", "time", "ahead", "mean_x"]].to_numpy().tolist() == [
        ["a", 3, 1, 20],
        ["a", 4, 2, 10],
        ["b", 8, 1, 8],
        ["b", 9, 2, 4],
    ]
    assert found.equals(forecast(MODEL, table, 2, plan=plan, sequence="shop", threads=1).steps)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("x,y\n,\n8,\n,\n,\n,\n", None),
        ('x\n""\n8\n', None),
        ("x,y\n-,-\n8,-\n", "if it gives the units"),
        ("x\n\n8\n\n", "1 blank line"),
        ("# a remark\nahead;x\n2;8,0\n", None),
        ("time,x\n3,\n4,8\n", None),
        ("time,x\n4,8\n", None),
        ("time,x\n5,\n4,8\n", None),
    ],
)
def test_a_plans_rows_keep_their_steps(text, warning, tmp_path):
    (path := tmp_path / "plan.csv").write_text(text)
    with told() as messages:
        assert forecast(MODEL, TABLE, 3, plan=path).steps.mean_x.tolist() == [1.5, 8, 4]
    assert [warning in message for message in messages] == [True] * bool(warning)


def test_an_empty_row_of_a_sheet_is_a_step(tmp_path):
    pd.DataFrame({"x": [None, 8], "y": None}).to_excel(path := tmp_path / "plan.xlsx", index=False)
    with told():
        assert forecast(MODEL, TABLE, 3, plan=path).steps.mean_x.tolist() == [1.5, 8, 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plan": pd.DataFrame({"xx": [1]})}, "'xx' is no variable of the model; did you mean 'x'"),
        ({"plan": pd.DataFrame({"time": [3]})}, "names no variable of the model"),
        ({"plan": pd.DataFrame({"x": [1, 2, 3]})}, "longer than the forecast: it has 3 steps"),
        ({"plan": pd.DataFrame({"x": ["1", "much"]})}, "plan: column 'x', row 1"),
        ({"plan": pd.DataFrame({"x": [1, 2], "ahead": 1})}, "must name a new step"),
        ({"plan": pd.DataFrame({"x": [1], "sequence": 7})}, "no sequence is '7'"),
        ({"plan": {"x": [1]}}, "must be a DataFrame"),
        ({"steps": 0}, "steps= must be a whole number"),
        ({"steps": 10**9}, "at most 100,000"),
        ({"steps": 10**5, "backtest": 1000}, "the limit is 20,000,000"),
        ({"coverage": 95}, "between 0 and 1"),
        ({"known_labels": True}, "needs a model with a class"),
        ({"model": chain(1e30), "steps": 50}, "unstable: 'x' overflows"),
        ({"model": chain(-1e30), "steps": 50}, "unstable: 'x' overflows"),
        ({"model": chain(variance=0)}, "impossible evidence in row 1: 'x' cannot be 2.0"),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        forecast(**{"model": MODEL, "data": TABLE, "steps": 2} | options)


@pytest.mark.parametrize(("source", "message"), [("season", "discrete"), ("seson", "no such")])
def test_effects_need_a_continuous_source(source, message):
    with pytest.raises(InputError, match=message):
        effects(load_model(EXAMPLES / "season.yaml"), source, 3)


def test_the_command_writes_the_functions_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = chain(names=("$x^$", "y"))  # not valid as mathematics
    model.save("model.yaml")
    simulate(model, 80).to_csv("data.csv", index=False)
    Path("plan.csv").write_text("y\n3\n")
    command = "forecast model.yaml data.csv --steps 4 --plan plan.csv --backtest 40 --out out"
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    found = forecast(model, "data.csv", 4, plan="plan.csv", backtest=40)
    pd.testing.assert_frame_equal(pd.read_csv("out/steps.csv"), found.steps)
    pd.testing.assert_frame_equal(pd.read_csv("out/backtest.csv"), found.backtest)
    assert Path("out/steps.png").read_bytes().startswith(b"\x89PNG")
    assert [panel.get_title("left") for panel in found.plot().axes] == ["y", "$x^$"]
    refused = CliRunner().invoke(app, command.replace("40", "400"))
    assert (refused.exit_code, "--backtest 400 is too many" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("index", "step"), [([0], 1), ([2], 2), ([0, 2], 3), ([1, 3], 3), ([5], 3), ([40, 41], 2)]
)
def test_a_plans_index_may_hold_steps_or_row_numbers(index, step):
    plan = pd.DataFrame({"x": [None] * (len(index) - 1) + [8.0]}, index)
    table = pd.concat([TABLE[:1], TABLE], ignore_index=True) if 3 in index else TABLE
    with told() as messages:
        assert forecast(MODEL, table, 3, plan=plan).steps.mean_x[step - 1] == 8
    assert bool(messages) == (index in ([2], [0, 2], [1, 3]))


def test_a_plan_by_time_serves_sequences_that_end_apart():
    table = pd.concat(
        [TABLE.assign(shop="a", time=[0, 1, 2]), TABLE.assign(shop="b", time=[1, 2, 3])]
    )
    plan = pd.DataFrame({"time": [4, 3], "x": [8, 20]})
    assert forecast(MODEL, table, 2, plan=plan, sequence="shop").steps.mean_x.tolist() == [
        20,
        8,
        8,
        4,
    ]


def test_a_plan_is_placed_by_the_parts_of_its_time_and_in_the_tables_zone():
    plan = pd.DataFrame({"month": [1], "year": [2025], "x": [8]})
    table = TABLE.assign(year=2024, month=[9, 10, 11])
    assert forecast(MODEL, table, 2, plan=plan).steps.mean_x.tolist() == [1.5, 8]
    table = TABLE.assign(at=pd.date_range("2025-06-01", periods=3, freq="h", tz="Asia/Tokyo"))
    plan = pd.DataFrame({"at": ["2025-06-01 04:00"], "x": [8]})
    assert forecast(MODEL, table, 2, plan=plan).steps.mean_x.tolist() == [1.5, 8]
