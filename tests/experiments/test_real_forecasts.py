"""Forecasts of public data: the splits, the peers, the scores and the table."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.ar_model import ar_select_order
from support.helpers import told

import twoslice
from twoslice_experiments.benchmarks.real import forecasters, forecasts, tables
from twoslice_experiments.benchmarks.real.series import ForecastTask, read_task


def seasonal(rows=200):
    """A season that changes, on a level with a wandering slope."""
    noise = np.random.default_rng(0).normal(size=(3, rows))
    season = noise[0].reshape(-1, 4).cumsum(axis=0) + np.array([0, 9, 3, -12])
    values = season.ravel() + 0.2 * noise[1].cumsum().cumsum() + noise[2]
    table = pd.DataFrame({"x": values}, pd.date_range("2020", periods=rows, freq="6h"))
    return ForecastTask(table, 150, 9, period=4)


@pytest.mark.parametrize(
    ("folder", "name", "training", "first", "last", "scored"),
    [
        ("forecasting", "ETTh1", 8640, 11520, 14304, 7),
        ("forecasting", "exchange_rate", 5311, 6071, 7492, 8),
        ("forecasting", "bikes", 486 * 24, 486 * 24, 730 * 24, 2),
        ("fred-md", "economy", 502, 502, 706, 103),
    ],
)
def test_the_public_series_have_their_splits(
    public_data, folder, name, training, first, last, scored
):
    task = read_task(name, public_data / folder)
    found = task.training, task.origins[0], task.origins[-1], task.targets.shape[1]
    assert found == (training, first, last, scored)


@pytest.mark.parametrize("name", forecasters.FORECASTERS)
def test_no_peer_sees_past_its_origin(name):
    task = seasonal()
    changed = task._replace(table=task.table.add(100.0 * (np.arange(200) >= 160), axis=0))
    found, other = (np.stack(forecasters.FORECASTERS[name](each)[:3]) for each in (task, changed))
    np.testing.assert_allclose(found[:, :11], other[:, :11])
    assert abs(found[0, 14] - other[0, 14]).max() > 0.1


def test_the_peers_continue_an_exact_season():
    task = seasonal()
    task = task._replace(table=task.table.assign(x=[0.0, 9, 3, -12] * 50))
    for method in (forecasters.seasonal_naive, forecasters.direct_ridge):
        assert forecasts.score(task, method(task)).squared_error.x < 1e-6


def fitted_ets(values, task):
    fit = forecasters.fit_ets(values, task.training, task.period)
    assert fit.model.has_trend
    assert fit.smoothing_seasonal > 0.05
    return fit


def fitted_autoregression(values, task):
    return ar_select_order(values[: task.training], 12, ic="aic").model.fit().apply(values)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("method", "fitted"),
    [(forecasters.ets, fitted_ets), (forecasters.autoregression, fitted_autoregression)],
)
def test_forecasts_from_many_origins_are_those_of_statsmodels(method, fitted):
    task, origin = seasonal(), 170
    values = task.standardised(task.table.to_numpy())[:origin, 0]
    expected = fitted(values, task).get_prediction(origin, origin + task.steps - 1)
    mean, _, upper = (each[origin - task.training, :, 0] for each in method(task)[:3])
    assert mean == pytest.approx(np.asarray(expected.predicted_mean))
    # statsmodels takes the noise from all rows so far.
    widths, deviations = upper - mean, np.sqrt(np.asarray(expected.var_pred_mean))
    assert widths / widths[0] == pytest.approx(deviations / deviations[0])


def test_the_worst_hour_and_negative_limits_are_found():
    task = seasonal()
    task = task._replace(table=task.table.assign(x=[5.0, 9, 3, 12] * 50))
    lower, upper = task.standardised(np.ones((2, 4, 9, 1)) * [[[[-1]]], [[[10]]]])
    lower[0] = task.standardised(np.ones(1))
    found = forecasts.judge_limits(task, task.origins[:4], lower, upper)
    assert (found["least_hour"], found["negative"]) == (0, 0.75)


def test_the_table_has_ratios_of_means_and_medians_of_ratios():
    errors = {"forecast": [1, 2, 30], "Direct ridge": [2, 2, 18], "Autoregression": [2, 8, 10]}
    runs = pd.DataFrame(errors).melt(var_name="method", value_name="squared_error")
    runs = runs.assign(variable=[*"abc"] * 3, case="ETTh1", task="forecasts")
    table = tables.forecasts(runs).numbers.set_index("method")
    assert list(table.loc["forecast", ["to_ridge", "to_autoregression"]]) == [1.5, 0.5]
    assert table.squared_error["FITS, as others published it"] == 0.372


def test_our_backtest_is_scored_as_the_peers_are(monkeypatch):
    monkeypatch.setattr(forecasts, "EVERY", 1)
    task = seasonal()
    task.table.iloc[[160, 175]] = np.nan
    table = task.table.rename_axis("time").reset_index()
    with told():
        model = twoslice.learn(table[: task.training]).model
        steps = twoslice.forecast(model, [table[:end] for end in task.origins], task.steps).steps
    parts = steps[["mean_x", "lower_x", "upper_x"]].to_numpy().T.reshape(3, -1, task.steps, 1)
    expected = forecasts.score(task, forecasters.Forecasts(*task.standardised(parts)))
    expected = expected.assign(
        **forecasts.judge_limits(task, task.origins, *task.standardised(parts[1:]))
    )
    found = forecasts.ours(task, by_hour=True)[expected.columns]
    assert found.to_numpy() == pytest.approx(expected.to_numpy())
