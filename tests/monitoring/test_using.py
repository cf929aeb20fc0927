"""The online classes, the command, the picture, and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support.plants import CHAIN, EVERYTHING, EXAMPLES, monitored, normal, plant
from typer.testing import CliRunner

import twoslice
from twoslice import InputError, ResultWarning
from twoslice.cli.app import app
from twoslice.data.cells import TEXT

pytestmark = pytest.mark.filterwarnings("ignore:time skips", "ignore:the blame on")
SEASON = twoslice.load_model(EXAMPLES / "season.yaml")


def with_faults(model, steps):
    data = twoslice.simulate(model, steps, seed=1)
    data.loc[[0, 7, 8], model.observed[-1]] = np.nan
    if model is EVERYTHING:
        data.loc[40:, "count"] = 3.0 + np.arange(steps - 40)
        data.loc[45:, "a"] = 20.0
        data = data.drop(index=range(20, 24))
    return data


@pytest.mark.parametrize("model", [EVERYTHING, SEASON], ids=["everything", "season"])
def test_online_rows_equal_the_batchs_even_if_saved_at_every_step(model):
    data = with_faults(model, 60)
    online = twoslice.OnlineMonitor(model, normal=twoslice.simulate(model, 200, seed=99))
    decoder, rows = twoslice.OnlineDecoder(model), []
    for row in data.to_dict("records"):
        online = pickle.loads(pickle.dumps(online))
        rows.append(online.step(row))
        if row["time"] < 40:
            assert pickle.loads(pickle.dumps(decoder)).step(row) == decoder.step(row)
    batch = monitored(model, data, 200)
    # pandas 2 makes a column of objects from plain strings.
    streamed = pd.DataFrame(rows).astype({"suspect": TEXT})
    pd.testing.assert_frame_equal(streamed, batch.steps, check_exact=True)
    assert online.limit == batch.limit


@pytest.mark.parametrize("model", [EVERYTHING, SEASON], ids=["everything", "season"])
def test_an_online_monitor_needs_constant_memory(model):
    online, sizes = twoslice.OnlineMonitor(model, normal=twoslice.simulate(model, 200)), []
    for row in with_faults(model, 600).to_dict("records"):
        online.step(row)
        sizes.append(len(pickle.dumps(online)))
    # A mixture's components come and go, and a count of steps takes a byte more as it grows.
    assert min(sizes[-100:]) <= min(sizes[15:115]) + 8
    assert max(sizes) < 1.2 * min(sizes[15:])


def test_an_online_error_leaves_the_monitor_as_it_was():
    online = twoslice.OnlineMonitor(CHAIN, normal=twoslice.simulate(CHAIN, 200))
    online.step({"room": 1.0})
    saved = pickle.dumps(online)
    for readings, message in [
        ({"rom": 1}, "did you mean 'room'"),
        ({"room": "hot"}, "'hot'"),
        ({"room": 1e200}, "too far out"),
        ([1.0], "mapping"),
    ]:
        with pytest.raises(InputError, match=f"step 1.*{message}"):
            online.step(readings)
    assert online.step({"room": 3.0}) == pickle.loads(saved).step({"room": 3.0})


def test_online_blame_that_rests_on_a_link_is_warned_of_once():
    model = plant({"x": normal(), "y": normal({"x": 1})})
    online = twoslice.OnlineMonitor(model, normal=twoslice.simulate(model, 200))
    with pytest.warns(ResultWarning, match="'x -> y'") as told:
        rows = [online.step({"x": step / 10, "y": 30.0 + step}) for step in range(4)]
    assert ([row["alarm"] for row in rows], len(told)) == ([False, True, True, True], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_alarms": 1}, "between 0 and 1"),
        ({"false_alarms": 1e-9}, "simulated rows"),
        ({"known_labels": True}, "needs a model with a class"),
        ({"normal": pd.DataFrame({"other": [1.0, 2.0]})}, "normal: no column is evidence"),
        ({"normal": twoslice.simulate(CHAIN, 1, 5)}, "normal: too few rows"),
        ({"normal": "absent.csv"}, "absent.csv"),
        (
            {
                "data": twoslice.simulate(CHAIN, 3).assign(room=[0, 1e200, 1]),
                "normal": twoslice.simulate(CHAIN, 100),
            },
            "row 1 is too far out",
        ),
        ({"model": plant({"room": normal({"room[t-1]": 2})})}, "unstable"),
    ],
)
def test_bad_input_is_a_clear_error(options, message):
    with pytest.raises(InputError, match=message):
        twoslice.monitor(**{"model": CHAIN, "data": twoslice.simulate(CHAIN, 5)} | options)


def test_the_command_writes_the_functions_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = twoslice.simulate(CHAIN, 50)
    data.loc[30, "room"] += 20
    CHAIN.save("model.yaml")
    data.to_csv("data.csv", index=False)
    twoslice.simulate(CHAIN, 3000, seed=99).to_csv("normal.csv", index=False)
    result = CliRunner().invoke(app, "monitor model.yaml data.csv --normal normal.csv --out out")
    assert result.exit_code == 0, result.stderr
    assert "most likely 'room'" in result.stdout
    expected = monitored(CHAIN, data)
    for name in ("steps", "residuals", "alarms"):
        written = pd.read_csv(f"out/{name}.csv")
        pd.testing.assert_frame_equal(written, getattr(expected, name), check_dtype=False)
    assert (tmp_path / "out/steps.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_in_the_picture_and_in_html():
    name = r"$\bad$ <b>"
    model = plant({"calm": normal(), name: normal()})
    data = twoslice.simulate(model, 20)
    data.loc[10, name] = 50
    found = monitored(model, data)
    figure = found.plot()
    figure.draw_without_rendering()
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == [name, "calm"]
    assert "&lt;b&gt;" in found._repr_html_()
    with pytest.raises(InputError, match="did you mean 'calm'"):
        found.plot("calms")
