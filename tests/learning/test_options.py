"""The options for real data: their models, their combinations and their refusals."""

import shlex

import numpy as np
import pandas as pd
import pytest
from support import series
from support.helpers import chain_table, told
from support.series import learn, links, table, unrelated
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app

ALL = {"lags": 2, "factors": 1, "trend": True, "period": 7, "levels": True}
TRUE = {("x0", "x1", 2), ("x2", "x3", 0)}
DATA = series.everything(np.random.default_rng(0))


@pytest.fixture(scope="module")
def learned():
    return learn(DATA, **ALL)[0]


def rules(*rows):
    return pd.DataFrame(rows, columns=["rule", "source", "target", "lag"])


def test_the_options_combine(learned):
    assert links(learned) >= TRUE
    assert len({link[:2] for link in links(learned)}) <= len(TRUE) + 1
    assert set(learned.candidates.source) == set(learned.model.observed) == set(DATA.columns[:8])
    assert list(learned.factors) == ["factor", "target", "lag", "weight"]
    assert (learned.factors.query("lag == 0").weight > 0.4).tolist() == [True] * 8


def test_the_model_takes_the_raw_table(learned, tmp_path):
    """It fills in later cells of a new sequence, at their trend, season and level."""
    learned.model.save(tmp_path / "model.yaml")
    model = twoslice.load_model(tmp_path / "model.yaml")
    assert model == learned.model
    stretch = DATA[(DATA.sequence == 2) & (DATA.time >= 101)].assign(sequence="new")
    hidden = stretch.time >= 170
    steps = twoslice.decode(model, stretch.assign(x5=stretch.x5.mask(hidden))).steps[
        hidden.to_numpy()
    ]
    errors = steps.mean_x5.to_numpy() - stretch.x5[hidden]
    assert np.sqrt(np.mean(errors**2)) < 1.4
    assert np.std(errors / steps.sd_x5.to_numpy()) == pytest.approx(1, abs=0.3)


def test_a_simulated_table_is_like_the_data(learned):
    drawn = twoslice.simulate(learned.model, 200, 12)
    by_time = (each.groupby("time").x4.mean() for each in (drawn, DATA))
    assert np.corrcoef(*by_time)[0, 1] > 0.8
    levels = (
        each.groupby("sequence").mean().std().iloc[:-1].mean()
        for each in (drawn[DATA.columns], DATA)
    )
    assert np.divide(*levels) == pytest.approx(1, abs=0.35)


def test_units_order_and_threads_change_nothing():
    options = ALL | {"stability": 2}
    expected = learn(DATA, threads=1, **options)[0]
    shuffled = learn(DATA.sample(frac=1, random_state=0).iloc[:, ::-1], threads=3, **options)[0]
    pd.testing.assert_frame_equal(shuffled.edges, expected.edges)
    pd.testing.assert_frame_equal(shuffled.factors, expected.factors)
    scaled = learn(DATA.eval("x0 = x0 * 1e6\nx3 = x3 / 1000 + 500"), **options)[0]
    unitless = ["source", "target", "lag", "oriented", "strength", "agreement"]
    pd.testing.assert_frame_equal(scaled.edges[unitless], expected.edges[unitless], rtol=1e-4)


def test_the_options_and_their_flags_repeat_a_run(tmp_path):
    data = series.season(np.random.default_rng(0)).rename(columns={"x0": "set point"})
    data.to_csv(file := tmp_path / "data.csv", index=False)
    first = learn(file, stability=3, driver="set point", seed=2)[0]
    pd.testing.assert_frame_equal(learn(file, **first.options)[0].edges, first.edges)
    flags = shlex.split(first.summary.splitlines()[0].removeprefix("Chosen: "))
    result = CliRunner().invoke(app, ["learn", str(file), "--out", str(tmp_path), *flags])
    assert result.exit_code == 0, result.output
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "edges.csv"), first.edges)
    assert (tmp_path / "factors.csv").read_text().strip() == "factor,target,lag,weight"


def test_empty_cells_and_a_class_combine_with_the_options():
    rng = np.random.default_rng(1)
    state = np.arange(len(DATA)) // 35 % 2
    data = DATA.assign(x6=DATA.x6 + 3 * state)
    data.iloc[:, :8] = data.iloc[:, :8].mask(rng.random((len(data), 8)) < 0.05)
    data["state"] = np.array(["off", "on"])[state]
    learned, _ = learn(data, class_column="state", **ALL)
    assert ("state", "x6", 0) in links(learned)
    with told():
        assert twoslice.decode(learned.model, data[data.sequence == 0]).accuracy > 0.9
    assert links(learn(data, ignore=["state", "x6"], **ALL)[0]) >= TRUE


def test_no_lag_crosses_a_gap_or_a_sequence():
    data = table(unrelated(np.random.default_rng(0), 2, 200), 2).assign(time=range(200)).drop(50)
    assert learn(data, lags=[2, 5])[0].transitions == (50 - 5) + (49 - 5) + (100 - 5)
    assert set(learn(data, lags="2,5")[0].candidates.lag) == {0, 2, 5}


@pytest.mark.parametrize("options", [{"auto": False}, ALL, {"stability": 2}], ids=str)
def test_without_lags_every_edge_is_within_the_step(options):
    learned, _ = learn(
        DATA.mask(DATA.index.to_numpy()[:, None] % 97 == np.r_[:8, -1, -1]), **options | {"lags": 0}
    )
    assert ("x2", "x3") in {tuple(sorted(link[:2])) for link in links(learned)}
    assert set(learned.candidates.lag) == set(learned.edges.lag) == {0}
    assert "--lags 0" in learned.summary
    assert twoslice.load_model(learned.model.to_dict()) == learned.model


def test_without_lags_a_first_step_is_like_any_other():
    cause, noise = np.random.default_rng(0).standard_normal((2, 1000))
    model = learn(pd.DataFrame({"c": cause, "d": cause + 0.3 * noise}), lags=0)[0].model
    steps = twoslice.decode(model, pd.DataFrame({"c": [2.0, 2.0], "d": np.nan})).steps
    assert steps.mean_d.tolist() == pytest.approx([2, 2], abs=0.05)


def test_knowledge_holds_at_any_lag():
    data = series.delayed(np.random.default_rng(0))
    for lag in (3, "*"):
        assert not links(learn(data, lags=3, knowledge=rules(("forbid", "x0", "*", lag)))[0])
    required = rules(("require", "x1", "x0", 7))
    assert links(learn(data, knowledge=required)[0]) == {
        ("x0", "x1", 3),
        ("x1", "x0", 7),
    }


def test_a_driver_has_only_its_own_past_and_a_counter_none():
    rng = np.random.default_rng(0)
    values = unrelated(rng, 3, memory=0.6)
    values[1:, 0] += values[:-1, 1]
    data = table(values).assign(wear=np.arange(600) / 10)
    learned, _ = learn(data.eval("x2 = x2 + wear / 5"), driver=["x0", "wear"])
    assert ("wear", "x2", 0) in links(learned)
    assert set(learned.edges.query("target in ('x0', 'wear')").source) == {"x0"}
    assert np.diff(twoslice.simulate(learned.model, 5).wear) == pytest.approx(0.1)


def test_the_least_strength_holds_in_both_graphs():
    plain, strict = (learn(chain_table(), min_strength=s)[0].edges for s in (0, 0.6))
    assert plain.strength.min() < 0.6 <= strict.strength.min()
    assert (set(plain.graph), set(strict.graph)) == ({"initial", "transition"}, {"transition"})
    required = rules(("require", "d", "a", 1))
    assert ("d", "a", 1) in links(learn(chain_table(), min_strength=0.9, knowledge=required)[0])


def test_strongest_links_leave_out_the_own_past():
    values = unrelated(np.random.default_rng(0), 2, memory=0.9)
    values[1:, 1] += 0.3 * np.diff(values[:, 0])
    listed = learn(values)[0].summary.split("Strongest links")[1]
    assert "x0[t-1] -> x0" not in listed
    assert "x1[t-1] -> x1" not in listed


def test_made_up_names_avoid_the_columns():
    data = DATA.rename(columns={"x0": "factor_1", "x1": "level_x2"})
    learned, _ = learn(data, **ALL)
    assert set(learned.factors.factor) == {"factor_1_"}
    assert len(set(learned.model.variables)) == 8 + 1 + 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": -1}, "lags= must be a whole number from 0 up"),
        ({"lags": [0, 1]}, "lags= must be"),
        ({"lags": "1;2"}, "lags= must be"),
        ({"lags": 2.5}, "lags= must be"),
        ({"lags": 10**12}, "passes the longest lag, 1,000"),
        ({"lags": 49}, "49 lags, and the limit is 48"),
        ({"lags": [1, 200]}, "stretches of 201 steps for lags="),
        ({"factors": 21}, "limit of 20"),
        ({"factors": 4}, "takes 9 or more readings"),
        ({"period": 1}, "from 2 up"),
        ({"period": float("nan")}, "from 2 up"),
        ({"period": 201}, "the 200 steps that the table spans"),
        ({"period": range(2, 11)}, "the limit is 8"),
        ({"trend": "yes"}, "True or False"),
        ({"min_strength": 1}, "from 0 to under 1"),
        ({"driver": "x9"}, "driver='x9' is not a column"),
        ({"method": "pc", "lags": 2}, "method='pc' does not use lags="),
        ({"method": "pef", "auto": True}, "method='pef' does not use auto="),
        ({"driver": "count", "trend": True}, "driver='count' counts the steps.*trend=True"),
        ({"class_column": "site", "levels": True}, "class_column='site' never.*levels=True"),
        ({"levels": True, "ignore": ["sequence", "time"]}, "levels=True takes two or more"),
        ({"knowledge": rules(("require", "x0", "x1", 3)), "lags": 1}, r"requires.*lags=\[1, 3\]"),
        ({"knowledge": rules(("require", "x0", "x1", 1)), "driver": "x1"}, "into driver='x1'"),
    ],
)
def test_a_refusal_names_its_cause(options, message):
    extra = {"count": DATA.time, "site": DATA.sequence % 2}
    data = DATA.assign(
        **{key: value for key, value in extra.items() if key in map(str, options.values())}
    )
    with pytest.raises(twoslice.InputError, match=message):
        learn(data, **options)


def test_a_name_that_could_be_a_lag_is_refused_only_with_that_lag():
    data = chain_table().rename(columns={"d": "a[t-2]"})
    model = learn(data, lags=[1, 3], trend=True)[0].model
    assert twoslice.load_model(model.to_dict()) == model
    with pytest.raises(twoslice.InputError, match="could also be a lag of 'a'"):
        learn(data, lags=2)
