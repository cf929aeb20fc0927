"""Sampled forecasts, against exact ones."""

import numpy as np
import pandas as pd
import pytest
from naive import forecasting as naive
from naive.models import random_document, random_evidence
from support.categorical import categorical_document
from support.helpers import array_of, frame_of, told

from twoslice import effects, forecast, load_model, simulate
from twoslice.forecasting import origins, predictor, samples
from twoslice.model.network import compile_model
from twoslice.model.sampling import sample_forward

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")
MANY = load_model(categorical_document(30))
MIXED = load_model(categorical_document(14, 3, lags=(1, 2), with_class=True))


def assert_near(sampled, exact, count=None):
    """Within five standard errors, of which a quantile's are the greater."""
    assert sampled.samples
    assert not exact.samples
    found, expected, error = sampled.steps, exact.steps, 5 / np.sqrt(count or sampled.samples)
    for column in expected.columns[3:]:
        part, name = column.split("_", 1)
        scale = 0.5 if part == "p" else expected[f"sd_{name}"] * (1 if part == "mean" else 4)
        assert (abs(found[column] - expected[column]) <= error * scale + 1e-9).all(), column


@pytest.mark.parametrize("past", [1, 2, 6])
@pytest.mark.parametrize("plan", [[{}], [{"d0": "s1"}, {"c0": 4.0}, {"d1": "s0", "c2": -3.0}]])
def test_samples_agree_with_mixtures(past, plan, monkeypatch):
    rng = np.random.default_rng(past)
    document = random_document(rng, chain=False, lags=(1, 3), noiseless=["c1"], density=0.35)
    document["baseline"] = {"trend": {"c0": 0.5}, "waves": [{"period": 4, "sine": {"c2": 2}}]}
    evidence = [step | {"c1": None, "c2": 1.0} for step in random_evidence(rng, document, past)]
    table, plan = (
        frame_of(model := load_model(document), evidence),
        pd.DataFrame(plan).assign(c1=None),
    )
    exact = forecast(model, table, 5, plan=plan)
    monkeypatch.setattr(predictor, "needs_samples", lambda *_: True)
    assert_near(forecast(model, table, 5, plan=plan), exact)


def test_the_kernels_equal_their_twins():
    document = random_document(np.random.default_rng(0), (3, 2, 2), 1, chain=False, lags=(1, 2))
    network = compile_model(model := load_model(document))
    evidence = array_of(model, [{}, {"c0": 1.0}, {}, {"d1": "s1"}])
    key, numbers, whole, ring = np.uint64(1), np.arange(20), np.empty((16, 20)), np.empty((12, 20))
    weights = sample_forward(network, evidence, slice(0, 4), key, numbers, whole)
    by_step = [
        sample_forward(network, evidence, slice(step, step + 1), key, numbers, ring)
        for step in range(4)
    ]
    np.testing.assert_allclose(sum(by_step), weights)
    histories = [
        {(f"d{i}", step): f"s{sample[step, i]:.0f}" for step, i in np.ndindex(4, 3)}
        for sample in whole.T.reshape(20, 4, 4)
    ]
    expected = naive.mean_rows(document, 3, histories, {"d1": "s1"})
    found = samples._mean_rows(network, 3, evidence[3], ring)
    np.testing.assert_allclose(found, expected)
    assert (samples._mean_rows.interpreted(network, 3, evidence[3], ring) == found).all()


def test_many_chains_follow_their_own_matrices():
    document = categorical_document(100, parents=0)
    table = simulate(model := load_model(document), 5)
    found = forecast(model, table, 3)
    for name, states in model.discrete.items():
        matrix = [row["probabilities"] for row in document["transition"][name]]
        last = states.index(table[name].iloc[-1])
        expected = [np.linalg.matrix_power(matrix, ahead)[last] for ahead in (1, 2, 3)]
        chances = found.steps[[f"p_{name}_{state}" for state in states]].to_numpy()
        np.testing.assert_allclose(chances[0], expected[0])
        np.testing.assert_allclose(chances, expected, atol=0.025)


def test_only_the_seed_changes_the_samples():
    table = simulate(MIXED, 12, 3)
    one, two = (forecast(MIXED, table, 2, backtest=4, threads=threads) for threads in (1, 2))
    assert one.steps.equals(two.steps)
    assert one.backtest.equals(two.backtest)
    alone = forecast(MIXED, table[table.sequence == 2], 2).steps
    assert alone.mean_x0.tolist() == one.steps.mean_x0.tolist()[4:]
    assert not forecast(MIXED, table, 2, seed=1).steps.mean_x0.equals(one.steps.mean_x0)


def test_a_plan_changes_nothing_upstream():
    table, plan = simulate(MIXED, 8), pd.DataFrame({"x0": [0.1, 7.0]})
    free, planned = (forecast(MIXED, table, 2, plan=each).steps for each in (None, plan))
    assert planned.filter(like="p_").equals(free.filter(like="p_"))
    assert planned[["mean_x0", "sd_x0", "upper_x0"]].iloc[0].tolist() == [0.1, 0, 0.1]


def test_a_backtest_finds_the_intervals_right():
    found = forecast(MIXED, simulate(MIXED, 400), 1, backtest=150)
    assert 0.92 < found.backtest.coverage.mean() < 0.98


@pytest.mark.parametrize(("size", "steps", "count"), [(6, 20, 0), (11, 20, 10_000)])
def test_only_a_slow_mixture_is_sampled(size, steps, count):
    model = load_model(categorical_document(size, states=(2,)))
    assert forecast(model, simulate(model, 3), steps).samples == count


def test_long_lags_get_fewer_samples(monkeypatch):
    monkeypatch.setattr(samples, "MOST_VALUES", 3000 * 3 * len(MIXED.variables))
    assert forecast(MIXED, simulate(MIXED, 5), 1).samples == 3000


@pytest.mark.parametrize("lost", [[1], [20, 21], [38]])
def test_full_rows_after_a_gap_make_up_for_it(lost):
    table = simulate(MANY, 40)
    blank = table.copy()
    blank.iloc[lost, 2:] = None
    with told() as messages:
        found = forecast(MANY, blank, 2).steps
    assert not messages
    assert found.equals(forecast(MANY, table, 2).steps)
    assert found.equals(forecast(MANY, table.drop(index=lost), 2).steps)


def test_empty_rows_at_the_end_are_steps_ahead():
    blank = simulate(MANY, 12)
    blank.iloc[10:, 2:] = None
    found, longer = forecast(MANY, blank, 2).steps, forecast(MANY, blank[:10], 4).steps
    np.testing.assert_allclose(found.iloc[:, 3:], longer.iloc[2:, 3:], atol=0.03)


@pytest.mark.parametrize("rows", [slice(57, None), slice(None)])
def test_crowded_last_rows_are_weighed_by_their_readings(rows, monkeypatch):
    model = load_model(categorical_document(5, 1, states=(2,), with_class=True))
    table = simulate(model, 60)
    table.loc[rows, ["d1", "d2", "d3"]] = None
    exact = forecast(model, table, 2)
    for name, value in {"FEW_PAIRS": 8, "CROWDED": 0, "AFFORDABLE": 1}.items():
        monkeypatch.setattr(origins, name, value)
    assert_near(forecast(model, table, 2), exact, count=2000)


def test_what_is_left_out_is_told():
    table = simulate(MIXED, 60)
    with told() as messages:
        found = forecast(MIXED, table.drop(index=[30, 31]), 1, backtest=50).steps
    assert sum("leaves out what the rows before" in message for message in messages) == 1
    np.testing.assert_allclose(found.p_k_on, forecast(MIXED, table, 1).steps.p_k_on, atol=0.02)
    table = simulate(MANY, 10)
    table.iloc[8, 2:] = table.iloc[9, 2:20] = None
    with told() as messages:
        forecast(MANY, table, 1)
    assert ["only part of what the readings say" in message for message in messages] == [True]


def test_the_initial_slice_rules_out_nothing_after_a_gap():
    document = categorical_document(30)
    for (row,) in document["initial"].values():
        row["probabilities"] = np.eye(len(row["probabilities"]))[0]
    table = simulate(model := load_model(document), 20)
    assert forecast(model, table.drop(index=10), 1).steps.equals(forecast(model, table, 1).steps)


def test_effects_are_sampled_where_they_must_be(monkeypatch):
    model = load_model(categorical_document(2, 2))
    exact = effects(model, "x0", 3)
    monkeypatch.setattr(predictor, "needs_samples", lambda *_: True)
    with told() as messages:
        sampled = effects(model, "x0", 3)
    assert any("10,000 sampled paths" in message for message in messages)
    pd.testing.assert_frame_equal(sampled, exact, atol=0.01)
