"""Backtests where a plan, or a point mass, leaves little doubt."""

import numpy as np
import pandas as pd
import pytest
from support.helpers import told

import twoslice

NOISE = {"intercept": 0, "variance": 0.01}


def test_a_backtest_corrects_a_planned_forecast_by_planned_errors():
    """The model's noise of y is a tenth of the real one, and u's own noise drowns both."""
    rows = {"u": [{"intercept": 0, "variance": 100}], "y": [NOISE | {"weights": {"u": 1}}]}
    model = {"format": 1, "continuous": ["u", "y"], "initial": rows, "transition": rows}
    noise = np.random.default_rng(0).standard_normal((2, 600))
    data = pd.DataFrame({"u": 10 * noise[0], "y": 10 * noise[0] + noise[1]})
    with told():
        plan = pd.DataFrame({"u": [0.0]})
        found = twoslice.forecast(twoslice.load_model(model), data, 1, plan=plan, backtest=500)
    assert found.steps.upper_y[0] == pytest.approx(1.96, abs=0.25)
    assert found.backtest.error.min() > 5


def test_an_interval_holds_a_point_mass():
    x = [
        {"given": {"s": "off"}, "intercept": 0, "variance": 0},
        {"given": {"s": "on"}, "intercept": 10, "variance": 1},
    ]
    rows = {"s": [{"probabilities": [0.99, 0.01]}], "x": x}
    model = {"format": 2, "discrete": {"s": ["off", "on"]}, "continuous": ["x"]}
    model = twoslice.load_model(model | {"initial": rows, "transition": rows})
    with told():
        steps = twoslice.forecast(model, pd.DataFrame({"x": [0.0, 0.0]}), 1).steps
    assert (steps.lower_x[0], steps.upper_x[0]) == (0, 0)


def test_a_plan_is_not_misread(tmp_path):
    rows = {"x": [NOISE]}
    model = twoslice.load_model(
        {"format": 1, "continuous": ["x"], "initial": rows, "transition": rows}
    )
    data = pd.DataFrame({"x": [0.0, 0.1, 0.0]}, pd.date_range("2025-02-01", periods=3))
    (tmp_path / "plan.csv").write_text("x\n4,5\n5,5\n6,0\n")
    with pytest.raises(twoslice.InputError, match=r"fewer names.*decimals with a point"):
        twoslice.forecast(model, data, 3, plan=tmp_path / "plan.csv")
    plan = pd.DataFrame({"x": [7.0]}, pd.to_datetime(["2025-02-06"]))
    assert twoslice.forecast(model, data, 3, plan=plan).steps.mean_x.tolist() == [0, 0, 7]
    with pytest.raises(twoslice.InputError, match=r"steps ahead, from 2025-02-04.* to 2025-02-05"):
        twoslice.forecast(model, data, 2, plan=plan)
