"""The kernels against their plain twins, and the rows against the decoder's."""

import numpy as np
import pandas as pd
import pytest
from naive.models import random_document, random_evidence
from naive.monitoring import blame, last_residuals
from support.helpers import array_of
from support.plants import CHAIN, EVERYTHING, EXAMPLES, monitored, normal, plant

import twoslice
from twoslice.compute import stop_flag
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.mixture.lattice import filter_while_possible
from twoslice.inference.posterior import before_first_step
from twoslice.learning.calibration import blame_of
from twoslice.model.network import compile_model
from twoslice.model.normal import Normal
from twoslice.monitoring.charts import chart
from twoslice.monitoring.residuals import standardise
from twoslice.monitoring.watch import new_watch

pytestmark = pytest.mark.filterwarnings("ignore:time skips")


@pytest.mark.parametrize("seed", range(12))
def test_residuals_equal_those_of_the_unrolled_joint(seed):
    rng = np.random.default_rng(seed)
    discrete, steps = [((), 7), ((2,), 4), ((2, 2), 3)][seed % 3]
    document = random_document(rng, discrete, 4, 0.4, lags=[(1,), (1, 3)][seed % 2])
    evidence = random_evidence(rng, document, steps, 0.6)
    evidence[-1] = evidence[-1] | {"c0": 0.5, "c1": -2.0}
    evidence[-1].pop("c2", None)
    model = twoslice.load_model(document)
    budget = make_budget(compile_model(model), 1000)._replace(tolerance=0.0)
    start = before_first_step()
    arguments = budget, budget.network, array_of(model, evidence), slice(0, steps), start
    arguments += (stop_flag(),)
    _, found = standardise(*arguments)
    for name, expected in last_residuals(document, evidence).items():
        index = model.variables.index(name)
        assert (found.residuals[-1, index], *found.charted[-1, :, index]) == pytest.approx(expected)
    assert np.isnan(found.residuals[-1, model.variables.index("c2")])
    for compiled, interpreted in zip(found, standardise.interpreted(*arguments)[1], strict=True):
        np.testing.assert_array_equal(compiled, interpreted)


def test_a_step_with_nothing_hidden_needs_no_filter():
    rng = np.random.default_rng(0)
    document = random_document(rng, (), 4, 0.4, lags=(1, 3))
    model, evidence = twoslice.load_model(document), random_evidence(rng, document, 6, 1.0)
    budget, values = make_budget(compile_model(model)), array_of(model, evidence)
    assert not np.isnan(values).any()
    start = before_first_step()
    arguments = budget, budget.network, values, slice(0, 6), start, stop_flag()
    _, found = standardise(*arguments)
    for name, expected in last_residuals(document, evidence).items():
        index = model.variables.index(name)
        assert (found.residuals[-1, index], *found.charted[-1, :, index]) == pytest.approx(expected)
    np.testing.assert_array_equal(
        found.log_likelihoods, filter_while_possible(budget, values, 0, None)[0].log_likelihoods
    )
    for compiled, interpreted in zip(found, standardise.interpreted(*arguments)[1], strict=True):
        np.testing.assert_array_equal(compiled, interpreted)


def test_charts_equal_their_definitions():
    values = np.random.default_rng(0).standard_normal(200)
    values[20], values[50:80], values[100:130] = -300, values[50:80] + 2, values[100:130] * 3
    values[160:185], values[[5, 60, 61, 170]] = 0.1, np.nan
    model = plant({"x": normal()})
    found = monitored(model, pd.DataFrame({"time": range(200), "x": values}))
    np.testing.assert_allclose(found.residuals.x[1:], values[1:])
    np.testing.assert_allclose(found.blame.x, blame(np.append(np.nan, values[1:]), values))
    whole = np.append(np.nan, values[1:160])
    at_learning = blame_of(whole[:, None], np.array([True]))[0][:, 0]
    np.testing.assert_allclose(at_learning, blame(whole, np.arange(160.0)), atol=1e-7)

    def charted(kernel):
        watch = new_watch(model, make_budget(compile_model(model)), Normal(), 4.0, True)
        both = values[:, None, None].repeat(2, axis=1)
        return kernel(
            watch.norms, watch.charts, 0, values.reshape(-1, 1), both, both[:, 0] < -np.inf
        )[0]

    np.testing.assert_array_equal(charted(chart), charted(chart.interpreted))


def with_holes(model, steps=120):
    """Two sequences, with empty cells and a gap."""
    data = twoslice.simulate(model, steps, 2, seed=1)
    names = list(model.observed)
    data[names] = data[names].mask(np.random.default_rng(0).random(data[names].shape) < 0.15)
    return data.drop(index=range(40, 46)).reset_index(drop=True)


@pytest.mark.parametrize("known_labels", [False, True])
def test_log_likelihoods_sum_to_the_log_evidence(known_labels):
    finances = twoslice.load_model(EXAMPLES / "finances.yaml")
    for model in [finances] + [CHAIN, EVERYTHING] * (not known_labels):
        data = with_holes(model)
        steps = monitored(model, data, 100, known_labels=known_labels).steps
        expected = twoslice.decode(model, data, known_labels=known_labels).sequences.log_evidence
        np.testing.assert_allclose(steps.groupby("sequence").log_likelihood.sum(), expected)


def test_the_residuals_leave_the_filter_as_it_was():
    """Before `x` is read, `gap` is vague. In the filter it never is, so `y` is not determined."""
    rows = {
        "level": normal(variance=1e10),
        "x": normal({"level": 1}),
        "gap": normal({"level": 1, "x": -1}, 1e-4),
        "z": normal({"gap": 1}, 1e-4),
        "y": normal({"gap": 1, "z": 0.1}, 0),
    }
    model = plant(rows, hidden=["level", "gap"], initial=rows)
    data = twoslice.simulate(model, 20)
    expected = twoslice.decode(model, data).sequences.log_evidence.item()
    assert monitored(model, data, 100).steps.log_likelihood.sum() == pytest.approx(expected)


def test_no_row_depends_on_a_later_one_or_on_the_threads():
    data = with_holes(EVERYTHING)
    whole, part = (
        monitored(EVERYTHING, data, threads=2),
        monitored(EVERYTHING, data[:70], threads=1),
    )
    assert whole.steps[:70].equals(part.steps)
    assert whole.residuals[:70].equals(part.residuals)
    assert list(whole.residuals) == ["sequence", "time", "count", "a", "b"]
    assert whole.residuals.isna().equals(data.isna())


def test_the_order_of_the_variables_does_not_count():
    document, data = EVERYTHING.to_dict(), with_holes(EVERYTHING)
    document["continuous"].reverse()
    first, second = monitored(EVERYTHING, data), monitored(twoslice.load_model(document), data)
    np.testing.assert_allclose(first.residuals, second.residuals[list(first.residuals)], atol=1e-9)
    np.testing.assert_allclose(first.steps.score, second.steps.score)
