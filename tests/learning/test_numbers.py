"""The new estimates, against plain twins and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from naive.factors import dense_posterior
from support import series
from support.series import learn, unrelated

import twoslice
from twoslice.data.sequences import read_sequences
from twoslice.learning.dynamics import respond
from twoslice.learning.factors import Potential, smooth_factors
from twoslice.learning.families import fit_dag
from twoslice.learning.fitting import fit_choices
from twoslice.learning.learner import Learner
from twoslice.learning.levels import slopes_on
from twoslice.learning.noise import robust_scores
from twoslice.learning.options import Choices
from twoslice.learning.reading import make_design
from twoslice.model.baseline import waves_at
from twoslice.structure.pdag import Pdag


@pytest.fixture
def ols():
    return pytest.importorskip("statsmodels.regression.linear_model").OLS


@pytest.mark.parametrize(("count", "lags"), [(1, [0, 1]), (2, [0, 1, 3]), (3, [0, 1, 2])])
def test_the_banded_smoother_is_the_dense_one(count, lags):
    rng, steps = np.random.default_rng(0), 12
    rows = np.array([3, 4, 5, 9, 10, 11])  # two stretches

    def potential(at, lags):
        root = rng.standard_normal((len(lags) * count,) * 2)
        pulls = rng.standard_normal((len(at), len(root)))
        return Potential(at, lags, root @ root.T + np.eye(len(root)), pulls)

    potentials = [potential(rows, lags), potential(np.setdiff1d(range(steps), rows), [0])]
    mean, covariance, deviance = dense_posterior(potentials, steps, count)
    found = smooth_factors(potentials, np.eye(steps * count).reshape(steps, count, -1))
    draws = found[1].reshape(steps * count, -1)
    np.testing.assert_allclose(found[0].ravel(), mean)
    np.testing.assert_allclose(draws @ draws.T, covariance, atol=1e-12)
    assert found[2] == pytest.approx(deviance)


def test_innovations_weights_and_errors_are_those_of_least_squares(ols):
    data = series.delayed(np.random.default_rng(0))
    fit, _ = fit_choices(make_design(read_sequences(data)), Choices((3,)), Learner("search"), set())
    found = fit_dag(fit.design, fit.graph.dag)
    expected = ols(data.x1[3:].to_numpy(), np.column_stack([data.x0[:-3], np.ones(597)])).fit()
    assert (*found.edges.weights, *found.edges.errors) == pytest.approx(
        (expected.params[0], expected.bse[0])
    )
    standardised = np.append(np.zeros(3), expected.resid / np.sqrt(expected.scale))
    np.testing.assert_allclose(found.innovations()[:, 1], standardised, atol=1e-6)


def test_the_response_to_shocks_solves_the_fitted_equations():
    rng = np.random.default_rng(0)
    design = make_design(read_sequences(rng.standard_normal((50, 3)).cumsum(0))).at_lags([1, 3])
    # x2 -> x1 -> x0 within the step, against the order of their numbers.
    fit = fit_dag(design, Pdag(9, [(8, 7), (7, 6), (3, 8), (0, 7), (4, 7)]))
    weights = np.zeros((4, 3, 3))
    for source, target, weight in zip(*fit.edges[:3], strict=True):
        weights[design.lags[source], target, design.variables[source]] = weight
    shocks, preceding = rng.standard_normal((12, 3, 2)), np.r_[:7, :5]
    values = respond(fit, shocks.copy(), preceding)
    for step, depth in enumerate(preceding):
        effects = sum(weights[lag] @ values[step - lag] for lag in range(min(depth, 3) + 1))
        np.testing.assert_allclose(values[step], shocks[step] + effects)


@pytest.mark.parametrize("levels", [False, True])
def test_slopes_beside_empty_cells_are_those_of_the_known_rows(levels):
    rng = np.random.default_rng(0)
    values, terms = rng.standard_normal((3, 40, 4)), rng.standard_normal((120, 2))
    values[..., 1:][rng.random((3, 40, 3)) < [0.05, 0.5, 0.85]] = values[1, :, 2] = np.nan
    design = make_design(read_sequences(values))
    inputs = np.hstack([terms, pd.get_dummies(design.sequences * levels)])
    for column, found in zip(design.values.T, slopes_on(design, terms, levels).T, strict=True):
        is_known = ~np.isnan(column)
        np.testing.assert_allclose(
            found, np.linalg.lstsq(inputs[is_known], column[is_known])[0][:2]
        )


def test_waves_are_cosines_and_sines_at_any_times():
    times, periods = np.r_[-70.25, -1, 0:200, 1e6 + 0.5], [24, 365.25, 2]
    angles = 2 * np.pi * times[:, None] / periods
    expected = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(times), -1)
    np.testing.assert_allclose(waves_at(times, periods), expected, atol=1e-9)


def test_robust_scores_are_hc3(ols):
    cells = np.random.default_rng(0).standard_t(3, (1, 4, 50))
    expected = ols(cells[0, 0], cells[0, 1:].T).fit(cov_type="HC3").tvalues ** 2
    np.testing.assert_allclose(robust_scores(cells)[0], expected, rtol=1e-6)


def test_intervals_from_the_errors_cover_the_true_weights():
    rng, weight, covered = np.random.default_rng(0), 0.5, []
    for _ in range(5):
        values = unrelated(rng, 60, 400, memory=weight)
        values[2:, 30:] = rng.standard_normal((398, 30)) + weight * values[:-2, :30]
        edges = learn(values, lags=2)[0].edges.query("strength > 0.3")
        covered += list(abs(edges.weight - weight) < 1.96 * edges.error)
    assert len(covered) > 290
    assert 0.92 <= np.mean(covered) <= 0.98


def test_the_trend_and_season_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    values = unrelated(rng, 1) + series.TIMES / 50 + rng.standard_normal(4)[series.TIMES % 4]
    values[rng.random(values.shape) < 0.1] = np.nan
    known, times = ~np.isnan(values[:, 0]), series.TIMES[:, 0]
    terms = np.column_stack([times, np.eye(4)[times % 4]])
    expected = terms @ np.linalg.lstsq(terms[known], values[known, 0])[0]
    found = learn(values, trend=True, period=4)[0].model._baseline.at(times * 1.0, ["x0"])[:, 0]
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-9)


def test_the_factor_model_is_as_likely_as_statsmodels():
    factor_model = pytest.importorskip("statsmodels.tsa.statespace.dynamic_factor").DynamicFactor
    rng = np.random.default_rng(0)
    values = unrelated(rng, 5, memory=0) + unrelated(rng, 1, memory=0.7)
    best = factor_model(values - values.mean(axis=0), 1, 1).fit(disp=False).llf
    ours = twoslice.decode(learn(values, factors=1)[0].model, values).sequences.log_evidence[0]
    assert ours == pytest.approx(best, abs=8)
