"""Models of many categorical readings, through every command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.categorical import categorical_document
from typer.testing import CliRunner

import twoslice
from twoslice import InputError, decode, fit, forecast, load_model, monitor, simulate
from twoslice.cli.app import app

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")
DOCUMENT = categorical_document(30)
MODEL = load_model(DOCUMENT)


def test_the_commands_keep_the_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = load_model(categorical_document(12, 2, (2, 5), parents=1, with_class=True))
    model.save("model.yaml")
    assert load_model("model.yaml") == model
    name = next(name for name, states in model.discrete.items() if "=x" in states)
    Path("plan.csv").write_text(f"{name}\n1\n=x\nnone\n")
    said = ""
    for command in (
        "simulate model.yaml --length 60 --out data.csv",
        "decode model.yaml data.csv --out decoded",
        "forecast model.yaml data.csv --steps 3 --plan plan.csv --out ahead",
        "monitor model.yaml data.csv --normal data.csv --out watched",
        "fit model.yaml data.csv --out fitted",
    ):
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        said += result.stdout
    assert "10,000 samples from --seed 0" in said
    expected = decode(model, simulate(model, 60)).sequences.log_evidence
    np.testing.assert_allclose(pd.read_csv("decoded/sequences.csv").log_evidence, expected)
    planned = pd.read_csv("ahead/steps.csv")[[f"p_{name}_{state}" for state in ("1", "=x", "none")]]
    np.testing.assert_array_equal(planned, np.eye(3))
    assert load_model("fitted/model.yaml").discrete == model.discrete


def test_a_broken_categorical_mechanism_is_blamed():
    rows = DOCUMENT["transition"]["d7"]
    turned = [row | {"probabilities": row["probabilities"][::-1]} for row in rows]
    broken = load_model(DOCUMENT | {"transition": DOCUMENT["transition"] | {"d7": turned}})
    normal, table = simulate(MODEL, 1000, seed=1), simulate(broken, 100)
    found = monitor(MODEL, table, normal=normal)
    assert found.alarms.suspect_1[found.alarms.peak.idxmax()] == "d7"
    online = twoslice.OnlineMonitor(MODEL, normal=normal)
    scores = [online.step(row)["score"] for row in table.to_dict("records")]
    assert scores == found.steps.score.tolist()
    with pytest.raises(InputError, match="start afresh after a gap"):
        online.step({})


@pytest.mark.parametrize("function", [decode, monitor, fit])
def test_too_many_hidden_cells_are_refused_with_advice_that_works(function):
    table = simulate(MODEL, 40)
    with pytest.raises(InputError, match=r"at the gap before row 20, .*split the sequence"):
        function(MODEL, holed := table.drop(index=20))
    function(MODEL, holed.assign(sequence=1 * (holed.time > 20)))
    table.iloc[9, 2:] = None
    with pytest.raises(InputError, match=r"at row 9, .*fill in cells"):
        function(MODEL, table)


def test_mean_field_takes_a_gap():
    table = simulate(MODEL, 40).drop(index=20)
    with pytest.raises(InputError, match="method='grouped', belief='vmp'"):
        decode(MODEL, table)
    assert decode(MODEL, table, method="grouped", belief="vmp").sequences.status.item() == "ok"


def test_a_wide_model_may_hide_fewer_cells():
    model = load_model(categorical_document(200, states=(2,), parents=0))
    table = simulate(model, 4)
    table.iloc[1, 2:23] = None
    with pytest.raises(InputError, match=r"2,097,152 pairs .* is 1,342,177"):
        decode(model, table)
    assert forecast(model, table, 1).samples
