"""Scales in a model: their file, and the table's units in every command."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.drawn import quietly

import twoslice
from twoslice.model.scales import Scale

KNOTTED = {"kind": "log", "knots": [0.5, 1000], "least": 0, "median": 4}


def chain(scale, intercept=0.5, memory=0.6, variance=0.25, **more):
    """x follows its own past, on the scale; y is linear, and follows x."""
    x = {"intercept": intercept, "variance": variance}
    y = {"intercept": 0, "variance": 1}
    return twoslice.load_model(
        {"format": 3, "continuous": ["x", "y"], "observed": ["x", "y"], "scales": {"x": scale}}
        | {"initial": {"x": [x], "y": [y]}}
        | {
            "transition": {
                "x": [x | {"weights": {"x[t-1]": memory}}],
                "y": [y | {"weights": {"x": 2}}],
            }
        }
        | more
    )


def table(*readings):
    return pd.DataFrame({"x": readings, "y": 0.0})


def ahead(model, data, steps=1, **options):
    return quietly(twoslice.forecast, model, data, steps, **options).steps


@pytest.mark.parametrize(
    "kind", [("log", ()), ("power", (0.5,)), ("power", (-1.0,)), ("share", (0.0, 10.0))]
)
def test_a_scale_rises_smoothly_through_its_knots_and_is_undone(kind):
    scale, readings = Scale(*kind, knots=(1, 9)), np.linspace(-5, 15, 20_001)
    values = scale.apply(readings)
    np.testing.assert_allclose(scale.invert(values), readings, atol=1e-9)
    slopes = np.exp(scale.log_slopes(readings))
    np.testing.assert_allclose(np.gradient(values, readings), slopes, rtol=1e-3)


def test_a_forecast_on_a_logarithm_is_lognormal():
    step = ahead(chain("log"), table(3, 8)).iloc[0]
    truth = stats.lognorm(0.5, scale=np.exp(0.5 + 0.6 * np.log(8)))
    expected = [truth.mean(), truth.std(), *truth.interval(0.95)]
    assert [step.mean_x, step.sd_x, step.lower_x, step.upper_x] == pytest.approx(expected)


def test_the_mean_of_a_mixture_is_taken_over_its_components():
    rows = [{"given": {"s": s}, "intercept": mean, "variance": 0.04} for s, mean in ("a0", "b4")]
    part = {"s": [{"probabilities": [0.5, 0.5]}], "x": rows}
    document = {"format": 3, "discrete": {"s": ["a", "b"]}, "continuous": ["x"]}
    model = twoslice.load_model(
        document | {"scales": {"x": "log"}, "initial": part, "transition": part}
    )
    mean = ahead(model, pd.DataFrame({"x": [1.0]})).mean_x.item()
    assert mean == pytest.approx((1 + np.exp(4)) / 2 * np.exp(0.02))


def test_the_evidence_is_a_density_of_the_readings():
    data = pd.DataFrame({"x": [3.0, 8.0]})
    centres = np.exp([0.5, 0.5 + 0.6 * np.log(3)])
    expected = stats.lognorm(0.5, scale=centres).logpdf(data.x).sum()
    found = quietly(twoslice.decode, chain("log"), data).sequences.log_evidence.item()
    assert found == pytest.approx(expected)


def test_a_planned_value_comes_back_exactly_even_outside_the_range():
    steps = ahead(chain(KNOTTED), table(3, 8), 3, plan=pd.DataFrame({"x": [0.1 + 0.2, -7.3]}))
    for part in ("mean", "lower", "upper"):
        assert steps[f"{part}_x"][:2].tolist() == [0.1 + 0.2, -7.3]
    assert steps.sd_x[:2].tolist() == [0, 0]
    assert steps.mean_x[2] < 0


def test_a_range_holds_until_the_readings_pass_it():
    model = chain({"least": 0}, intercept=0)
    assert ahead(model, table(1, 0.1)).lower_x.item() == 0
    assert ahead(model, table(1, -5)).mean_x.item() == pytest.approx(-3)
    online = twoslice.OnlineDecoder(model)
    assert [online.step({"x": x}) for x in (-5.0, None)][1]["mean_x"] == pytest.approx(-3)


def test_the_mean_of_a_long_random_walk_stays_near_the_knots():
    steps = ahead(chain(KNOTTED, intercept=0, memory=1), table(3, 8), 1000)
    assert steps.mean_x.max() < 10 * KNOTTED["knots"][1]


def test_an_angles_limits_and_errors_go_round():
    model = chain("angle:360", intercept=0, variance=100)
    step = ahead(model, table(10, 350)).iloc[0]
    assert [step.mean_x, step.lower_x, step.upper_x] == pytest.approx([354, 334.4, 13.6], abs=0.01)
    data = twoslice.simulate(model, 400)
    found = quietly(twoslice.forecast, model, data, 1, backtest=300)
    errors = found.backtest.set_index("variable").loc["x"]
    assert errors.error == pytest.approx(8, rel=0.15)
    assert errors.coverage == pytest.approx(0.95, abs=0.04)
    wide = ahead(chain("angle:360", variance=1e4), table(10, 350)).iloc[0]
    assert (wide.lower_x, wide.upper_x) == (0, 360)


def test_an_angle_that_turns_is_followed_in_a_table_a_stream_and_a_plan():
    model = chain({"kind": "angle:360", "turns": True}, intercept=50, memory=1, variance=4)
    data = pd.DataFrame({"x": 50.0 * np.arange(1, 21) % 360})
    data.loc[7, "x"] = np.nan
    assert ahead(model, data).mean_y.item() == pytest.approx(2 * 1050)
    assert ahead(model, data, plan=pd.DataFrame({"x": [330.0]})).mean_y.item() == pytest.approx(
        2100
    )
    online = twoslice.OnlineDecoder(model)
    assert [online.step(row) for row in data.to_dict("records")][-1]["mean_y"] == pytest.approx(
        2000
    )


def test_a_backtest_stretches_on_the_scale():
    data = twoslice.simulate(chain("log", variance=1), 600)
    step = ahead(chain("log", variance=0.1), data, backtest=500).iloc[0]
    assert np.log(step.upper_x / step.lower_x) == pytest.approx(3.92, rel=0.15)


def test_effects_are_the_difference_of_two_plans():
    model, data = chain(KNOTTED), table(3, 8)
    low, high = (ahead(model, data, 3, plan=pd.DataFrame({"x": [x]})) for x in (8.0, 9.0))
    found = quietly(twoslice.effects, model, "x", 2, data=data).effect
    assert found.tolist() == pytest.approx(
        [*(high.mean_x - low.mean_x), *(high.mean_y - low.mean_y)]
    )
    assert quietly(twoslice.effects, model, "x", 0).effect[1] == pytest.approx(2 * np.log(5 / 4))
    with pytest.raises(twoslice.InputError, match="no median of 'x'; give data="):
        twoslice.effects(chain("log"), "x", 1)


def test_a_variables_codes_are_empty_cells_in_it_alone():
    model = chain("linear", codes={"x": [-999.9]})
    data = pd.DataFrame({"x": np.float32([1, -999.9]).astype(float), "y": [-999.9, 0]})
    steps = quietly(twoslice.decode, model, data).steps
    assert (steps.sd_x > 0).tolist() == [False, True]
    assert "sd_y" not in steps
    with pytest.warns(twoslice.ResultWarning, match="'x' are taken as empty.*-999.9"):
        assert twoslice.OnlineDecoder(model).step({"x": -999.9, "y": 0.0})["sd_x"] > 0


@pytest.mark.parametrize(
    "scale",
    [
        "log",
        "share:0:100",
        "power:-0.5",
        KNOTTED,
        {"kind": "log", "knots": [1, 2]},
        {"kind": "angle:360", "least": -180, "turns": True},
        {"least": 0, "whole": True},
    ],
)
def test_a_scale_is_read_back_unchanged(scale, tmp_path):
    (model := chain(scale, codes={"y": [-1]})).save(tmp_path / "model.yaml")
    assert (
        twoslice.load_model(tmp_path / "model.yaml") == model != chain("linear", codes={"y": [-1]})
    )


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        ("logs", "did you mean 'log'"),
        ("power", "needs its numbers: exponent"),
        ("share:0:all", "must have the form share:low:high"),
        ("share:1:0", "low must be under its high"),
        ("angle:0", "period must be above 0"),
        ({"kind": "log", "knots": [0, 1]}, "strictly between 0 and inf"),
        ({"kind": "log", "turns": True}, "only an angle turns"),
        ({"kind": "log", "knot": [1, 2]}, "unknown key; did you mean 'knots'"),
        ({"least": 2, "most": 1}, "least must be under most"),
    ],
)
def test_a_faulty_scale_is_refused(scale, message):
    with pytest.raises(twoslice.InputError, match=f"scales.* x.*{message}"):
        chain(scale)


def test_pgmpy_is_refused_a_scale():
    with pytest.raises(twoslice.InputError, match=r"scales of 'x'.*auto=False"):
        twoslice.to_pgmpy(chain("log"), 2)
