import numpy as np
import pandas as pd
import pytest
from support.helpers import told

from twoslice import InputError, forecast, load_model, simulate
from twoslice.cli.examples import EXAMPLES


def autoregression(weight, variance, intercept=0):
    row = {"intercept": intercept, "weights": {"x[t-1]": weight}, "variance": variance}
    slices = {"initial": {"x": [{"intercept": 0, "variance": 1}]}, "transition": {"x": [row]}}
    return load_model({"format": 2, "observed": ["x"], "continuous": ["x"], **slices})


def test_the_errors_are_those_of_forecasts_from_the_rows_before_each_origin():
    model = load_model(EXAMPLES / "season.yaml")
    table, name = simulate(model, 8, 2, seed=3), "temperature_sensor"
    table.loc[[3, 12], name] = np.nan
    with told():
        found = forecast(model, table, 2, backtest=12).backtest.query("variable == @name")
    trials = []
    for _, rows in table.groupby("sequence"):
        for end in range(1, 7):
            ahead, actual = (
                forecast(model, rows[:end], 2).steps,
                rows[name].to_numpy()[end : end + 2],
            )
            held = (ahead[f"lower_{name}"] <= actual) & (actual <= ahead[f"upper_{name}"])
            last, error = rows[name][:end].dropna().iloc[-1], abs(ahead[f"mean_{name}"] - actual)
            trials.append([error, abs(last - actual), held.where(error.notna())])
    expected = np.nanmean(np.array(trials, float), axis=0).T
    np.testing.assert_allclose(found[["error", "persistence_error", "coverage"]], expected)


def test_each_horizon_gets_its_own_correction():
    """The model has too little noise, and forgets too fast."""
    table = simulate(autoregression(0.9, 4), 4000, seed=1)
    with told() as messages:
        found = forecast(autoregression(0.6, 1), table, 5, backtest=600)
    ahead = np.arange(1, 6)
    variances = 4 / (1 - 0.81) * (1 - 0.81**ahead + (0.9**ahead - 0.6**ahead) ** 2)
    widths = found.steps.upper_x - found.steps.lower_x
    np.testing.assert_allclose(widths, 2 * 1.96 * np.sqrt(variances), rtol=0.12)
    assert found.backtest.coverage.max() < 0.7
    assert ["persistence" in message for message in messages] == [True]


def test_a_true_model_is_left_much_as_it_is():
    table = simulate(model := autoregression(0.3, 1), 2000, seed=2)
    found = forecast(model, table, 3, backtest=300, coverage=0.8)
    np.testing.assert_allclose(found.backtest.coverage, 0.8, atol=0.06)
    plain = forecast(model, table, 3, coverage=0.8).steps
    pd.testing.assert_frame_equal(found.steps[["mean_x", "sd_x"]], plain[["mean_x", "sd_x"]])
    np.testing.assert_allclose(found.steps.upper_x, plain.upper_x, atol=0.2)


def test_few_origins_never_narrow_an_interval():
    table, model = simulate(autoregression(0, 1), 200), autoregression(0, 100)
    with told() as messages:
        few = forecast(model, table, 4, backtest=18).steps
    assert ["at least 19 origins" in message for message in messages] == [True]
    np.testing.assert_allclose(few.upper_x, 19.6, atol=0.01)
    assert forecast(model, table, 4, backtest=19).steps.upper_x.between(1.3, 3.5).all()


def test_origins_that_share_their_errors_narrow_only_the_first_steps():
    """The 40 origins are consecutive, so only 19 or more lie 2 steps apart."""
    table, model = simulate(autoregression(1, 1), 50), autoregression(1, 100)
    own, found = (forecast(model, table, 10, backtest=count).steps for count in (0, 40))
    ratios = (found.upper_x - found.lower_x) / (own.upper_x - own.lower_x)
    assert ratios[:2].max() < 0.2
    np.testing.assert_allclose(ratios[2:], 1)


def test_a_tie_with_persistence_is_no_defeat():
    table = simulate(autoregression(1, 1), 500)
    for drift, warns in ((-0.1, False), (1, True)):
        with told() as messages:
            errors = forecast(autoregression(1, 1, drift), table, 1, backtest=400).backtest
        assert errors.error[0] > errors.persistence_error[0]
        assert bool(messages) == warns


def test_a_counter_is_always_right():
    table = pd.DataFrame({"x": 0.1 * np.arange(60)})
    found = forecast(autoregression(1, 0, 0.1), table, 3, backtest=30)
    assert found.backtest[["error", "coverage"]].to_numpy().tolist() == [[0, 1]] * 3
    np.testing.assert_allclose(found.steps[["lower_x", "upper_x"]].T, [[6, 6.1, 6.2]] * 2)


def test_too_many_origins_are_refused():
    with pytest.raises(InputError, match="room for 7 origins"):
        forecast(autoregression(0.5, 1), pd.DataFrame({"x": np.zeros(10)}), 3, backtest=8)


def test_a_mixtures_interval_keeps_its_skew():
    """A tenth of the readings jump to 20. The model has too little noise."""

    def jumping(variance):
        rows = [
            {"given": {"jump": state}, "intercept": mean, "variance": variance}
            for state, mean in (("no", 0), ("yes", 20))
        ]
        both = {"jump": [{"probabilities": [0.9, 0.1]}], "x": rows}
        names = {"observed": ["x"], "discrete": {"jump": ["no", "yes"]}, "continuous": ["x"]}
        return load_model({"format": 1, **names, "initial": both, "transition": both})

    found = forecast(jumping(1), simulate(jumping(2), 400), 1, backtest=300).steps
    assert -4 < found.lower_x[0] < -2
    assert found.upper_x[0] > 21
