"""The numbers, against statsmodels, enumeration and simulation."""

import numpy as np
import pandas as pd
import pytest
from naive import forecasting as naive
from naive.models import random_document, random_evidence
from support.helpers import frame_of, told

from twoslice import effects, forecast, load_model, simulate
from twoslice.forecasting import mixtures, origins

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")
NAMES = ["a", "b", "c"]


def linear_model(transition, observed=None, start=1.0, **more):
    """From each variable's intercept, weights and variance."""
    return load_model(
        {
            "format": 2,
            "observed": observed or list(transition),
            "continuous": list(transition),
            "initial": {name: [{"intercept": 0, "variance": start}] for name in transition},
            "transition": {
                name: [
                    {"intercept": float(intercept), "weights": weights, "variance": float(noise)}
                ]
                for name, (intercept, weights, noise) in transition.items()
            },
        }
        | more
    )


def switching_model(weights=(0.6, 0.6), stay=(0.97, 0.8)):
    chain = [[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]]
    rows = zip(("calm", "wild"), (0, 4), weights, (1, 9), chain, strict=True)
    transition = {"mode": [], "x": []}
    for state, intercept, weight, variance, chances in rows:
        transition["mode"].append({"given": {"mode[t-1]": state}, "probabilities": chances})
        line = {"intercept": intercept, "weights": {"x[t-1]": weight}, "variance": variance}
        transition["x"].append({"given": {"mode": state}} | line)
    initial = {"mode": [{"probabilities": [0.9, 0.1]}], "x": [{"intercept": 0, "variance": 1}]}
    names = {"observed": ["x"], "discrete": {"mode": ["calm", "wild"]}, "continuous": ["x"]}
    return load_model(
        {"format": 1, "class": "mode", **names, "initial": initial, "transition": transition}
    )


def part(found, prefix, names=NAMES):
    return found.steps[[f"{prefix}_{name}" for name in names]].to_numpy()


@pytest.fixture(scope="module")
def var():
    """statsmodels' VAR(2), and the same with its correlated noise as edges within the step."""
    api = pytest.importorskip("statsmodels.tsa.api")
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3))).cumsum(axis=0)
    fitted = api.VAR(values).fit(2)
    root = np.linalg.cholesky(fitted.sigma_u)
    unmixing = np.linalg.inv(root / root.diagonal())
    transition = {}
    for i, name in enumerate(NAMES):
        weights = {NAMES[j]: float(-unmixing[i, j]) for j in range(i)}
        for lag, matrix in enumerate(unmixing @ fitted.coefs, 1):
            weights |= {f"{other}[t-{lag}]": float(matrix[i, j]) for j, other in enumerate(NAMES)}
        transition[name] = (unmixing[i] @ fitted.intercept, weights, root[i, i] ** 2)
    return fitted, linear_model(transition), values


def test_a_var_equals_statsmodels(var):
    fitted, model, values = var
    found = forecast(model, pd.DataFrame(values, columns=NAMES), 12, coverage=0.9)
    expected = fitted.forecast_interval(values, 12, alpha=0.1)
    for prefix, numbers in zip(("mean", "lower", "upper"), expected, strict=True):
        np.testing.assert_allclose(part(found, prefix), numbers, atol=1e-9)


def test_effects_equal_statsmodels_impulse_responses(var):
    fitted, model, _ = var
    expected = fitted.orth_ma_rep(8)
    for i, source in enumerate(NAMES):
        found = effects(model, source, 8).pivot(index="ahead", columns="target", values="effect")
        np.testing.assert_allclose(found, expected[:, :, i] / expected[0, i, i], atol=1e-10)


def test_a_local_linear_trend_equals_statsmodels():
    api = pytest.importorskip("statsmodels.tsa.api")
    transition = {
        "level": (0, {"level[t-1]": 1, "slope[t-1]": 1}, 0.3),
        "slope": (0, {"slope[t-1]": 1}, 0.02),
        "y": (0, {"level": 1}, 1.5),
    }
    document = linear_model(transition, ["y"], start=50.0).to_dict()
    document["initial"]["y"] = document["transition"]["y"]
    table = simulate(model := load_model(document), 60)
    table.loc[[20, 58], "y"] = np.nan
    peer = api.UnobservedComponents(table.y.to_numpy(), "local linear trend")
    peer.ssm.initialize_known(np.zeros(2), 50 * np.eye(2))
    expected = peer.filter([1.5, 0.3, 0.02]).get_forecast(10)
    found = forecast(model, table, 10).steps
    np.testing.assert_allclose(found.mean_y, expected.predicted_mean, atol=1e-7)
    np.testing.assert_allclose(found[["lower_y", "upper_y"]], expected.conf_int(), atol=1e-7)


@pytest.mark.parametrize("past", [1, 3])
@pytest.mark.parametrize(
    ("discrete", "plan"),
    [
        ((), [{}] * 5),
        ((), [{"c0": 2.0}, {"c0": -1.0}, {"c0": 0.5}, {"c0": 3.0}]),
        ((), [{}, {"c1": 5.0}, {"c0": 1.0, "c2": -2.0}, {}]),
        ((), [{"c0": 1.0}] * 10 + [{}] * 2),  # by the covariance
        ((2,), [{}, {"c1": 5.0}, {}]),
        ((2,), [{"d0": "s1"}, {}, {"c0": 1.0}]),
        ((2, 2), [{}, {"d1": "s0"}]),
    ],
)
def test_any_model_and_plan_equal_enumeration(discrete, plan, past):
    rng = np.random.default_rng([past, len(plan), len(discrete)])
    lags = (1, 2) if discrete else (1, 3)
    document = random_document(rng, discrete, chain=False, lags=lags, noiseless=["c1"], density=0.4)
    evidence = random_evidence(rng, document, past)
    evidence = [{name: step[name] for name in step if name != "c1"} for step in evidence]
    model = load_model(document)
    settings = pd.DataFrame(plan, columns=model.variables)
    found = forecast(model, frame_of(model, evidence), len(plan), plan=settings, coverage=0.8).steps
    expected = naive.forecast(document, evidence, plan, 0.8)
    assert set(found) == {"sequence", "time", "ahead", *expected}
    for column, values in expected.items():
        merged = discrete and column.startswith(("lower", "upper"))
        tolerance = 0.05 * np.array(expected[f"sd_{column[-2:]}"]) if merged else 0
        assert (abs(found[column] - values) <= 1e-6 + tolerance).all(), column


@pytest.mark.parametrize("discrete", [(), (2,)])
def test_propagation_gives_the_same_bits_interpreted(discrete, monkeypatch):
    rng = np.random.default_rng(0)
    document = random_document(rng, discrete, 4, lags=(1, 2), noiseless=["c1"], density=0.4)
    model, plan = load_model(document), pd.DataFrame({"c0": [1.0] * 10})
    table = pd.DataFrame({"c0": [0.5, np.nan, 1.0], "c3": [np.nan, 2.0, -1.0]})
    with told():
        compiled = forecast(model, table, 12, plan=plan).steps
        monkeypatch.setattr(mixtures, "_propagate", mixtures._propagate.interpreted)
        interpreted = forecast(model, table, 12, plan=plan).steps
    pd.testing.assert_frame_equal(compiled, interpreted, check_exact=True)


def test_independent_hidden_variables_are_filtered_apart_to_the_same_end(monkeypatch):
    transition = {"x0": (0, {"x0[t-1]": 0.5}, 1)}
    for i in range(1, 7):
        transition[f"h{i}"] = (0, {f"h{i}[t-{1 + i % 2}]": 1}, 0.1 * (i % 3))
        transition[f"x{i}"] = (i, {f"x{i - 1}": 0.4, "x0[t-3]": 0.2, f"h{i}": 1}, 1)
    readings = [name for name in transition if name[0] == "x"]
    table = simulate(model := linear_model(transition, readings), 12)[readings]
    table.loc[[4, 11], "x2"] = np.nan  # which joins h2 and h3
    parts, part_of = [], origins.subnetwork
    monkeypatch.setattr(origins, "subnetwork", lambda *both: parts.append(both) or part_of(*both))
    with told():
        whole = forecast(model, table, 4, backtest=3)
        monkeypatch.setattr(origins, "PART", 1)
        apart = forecast(model, table, 4, backtest=3)
    assert len(parts) == 5
    pd.testing.assert_frame_equal(apart.steps, whole.steps, rtol=1e-10)
    pd.testing.assert_frame_equal(apart.backtest, whole.backtest, rtol=1e-10)


@pytest.mark.parametrize("seen", ["s0", None])
def test_a_discrete_variable_without_children_follows_its_lagged_parents(seen):
    document = random_document(np.random.default_rng(1), (2, 2), 1, density=0, lags=(2,))
    document["transition"]["d1"] = [
        {"given": {"d0[t-2]": state}, "probabilities": [chance, 1 - chance]}
        for state, chance in (("s0", 0.9), ("s1", 0.3))
    ]
    table = pd.DataFrame({"d0": [seen], "c0": [0.5]})
    found = forecast(load_model(document), table, 3, known_labels=True).steps
    evidence = [{"c0": 0.5} | ({"d0": seen} if seen else {})]
    expected = naive.forecast(document, evidence, [{}] * 3, 0.95)
    np.testing.assert_allclose(found.p_d1_s0, expected["p_d1_s0"])


def test_a_plan_agrees_with_simulation_of_the_cut_model():
    transition = {
        "a": (1, {"a[t-1]": 0.7}, 1),
        "b": (0, {"a": 0.9, "b[t-1]": 0.3}, 0.5),
        "c": (0, {"b[t-1]": 0.8, "a[t-2]": -0.4}, 1),
    }
    start = pd.DataFrame({name: [0.0] for name in NAMES})
    plan = pd.DataFrame({"b": [10.0] * 6})
    with told() as messages:
        found = forecast(linear_model(transition), start, 6, plan=plan)
    cut = linear_model(transition | {"b": (10, {}, 0)}, start=0.0)
    drawn = simulate(cut, 7, 20_000).query("time > 0").groupby("time")[NAMES]
    np.testing.assert_allclose(part(found, "mean"), drawn.mean(), atol=0.04)
    np.testing.assert_allclose(part(found, "upper"), drawn.quantile(0.975), atol=0.08)
    free = forecast(linear_model(transition), start, 6)
    np.testing.assert_array_equal(found.steps.mean_a, free.steps.mean_a)  # upstream
    assert ["direction of 'a -> b'" in message for message in messages] == [True]


def test_switching_intervals_cover_with_equal_tails():
    model, count, steps = switching_model(), 100, 5
    past = simulate(model, 12, count, seed=1)
    found = forecast(model, past, steps).steps
    # Many futures of each sequence, from its true last state.
    rng, last = np.random.default_rng(2), past[past.time == 11]
    x, wild = np.tile(last.x, (200, 1)), np.tile(last["mode"] == "wild", (200, 1))
    for _, ahead in found.groupby("ahead"):
        wild = rng.random(x.shape) < np.where(wild, 0.8, 0.03)
        x = 0.6 * x + np.where(wild, rng.normal(4, 3, x.shape), rng.normal(size=x.shape))
        below, above = (x < ahead.lower_x.to_numpy()).mean(), (x > ahead.upper_x.to_numpy()).mean()
        assert 0.015 < below < 0.035
        assert 0.015 < above < 0.035


def test_effects_average_over_the_usual_states():
    found = effects(switching_model(weights=(0.9, -0.5), stay=(0.9, 0.7)), "x", 5).effect
    step = np.array([[0.9, 0.1], [0.3, 0.7]]) * [0.9, -0.5]
    expected = [([0.75, 0.25] @ np.linalg.matrix_power(step, k)).sum() for k in range(6)]
    np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_allclose(effects(switching_model(), "x", 5).effect, 0.6 ** np.arange(6))


def test_a_baseline_continues_after_a_gap_and_a_set_value_includes_it():
    baseline = {"timeline": {"unit": "days", "origin": "2024-01-01"}, "trend": {"a": 2.0}}
    model = linear_model(
        {"a": (0, {"a[t-1]": 0.5}, 1), "b": (0, {"a[t-1]": 1}, 1)}, baseline=baseline
    )
    days = ["2024-01-07", "2024-01-08", "2024-01-09", "2024-01-11"]
    table = pd.DataFrame({"time": days, "a": [12, 14, 16, 24], "b": 0})
    found = forecast(model, table, 3, plan=pd.DataFrame({"a": [None, 30.1]})).steps
    assert found.time.tolist() == ["2024-01-12", "2024-01-13", "2024-01-14"]
    np.testing.assert_allclose(found.mean_a, [22 + 2, 30.1, 26 + 3.05])
    np.testing.assert_allclose(found.mean_b, [4, 2, 6.1])
    assert found.loc[1, ["lower_a", "upper_a", "sd_a"]].tolist() == [30.1, 30.1, 0]


def test_many_variables_equal_the_dense_recursion():
    size, rng = 150, np.random.default_rng(0)
    matrix = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.03) / 4
    transition = {
        f"x{i}": (0, {f"x{j}[t-1]": float(row[j]) for j in np.flatnonzero(row)}, 1)
        for i, row in enumerate(matrix)
    }
    values = np.vstack([np.zeros(size), np.full(size, np.nan)])
    found, covariance = forecast(linear_model(transition), [values], 4), np.eye(size)
    for deviations in part(found, "sd", transition):
        covariance = matrix @ covariance @ matrix.T + np.eye(size)
        np.testing.assert_allclose(deviations**2, covariance.diagonal())


@pytest.mark.parametrize("variances", [(1, 9), (0, 1), (0, 0)])
def test_a_first_steps_interval_is_the_mixtures_exactly(variances):
    document = switching_model(stay=(0.9, 0.8)).to_dict() | {"format": 2}
    for row, variance in zip(document["transition"]["x"], variances, strict=True):
        row["variance"] = variance
    found = forecast(load_model(document), pd.DataFrame({"x": [1.0]}), 1).steps
    for column, values in naive.forecast(document, [{"x": 1.0}], [{}], 0.95).items():
        np.testing.assert_allclose(found[column], values, atol=1e-8)
