"""A local linear trend with a vague start, against the same filter in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from support.helpers import model_of, told

import twoslice
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.mixture.lattice import smooth
from twoslice.model.network import compile_model

LEVEL_NOISE, SLOPE_NOISE = 1e-4, 1e-6


def trend(prior, sensor):
    def normal(variance, **weights):
        named = {key.replace("_before", "[t-1]"): value for key, value in weights.items()}
        return [{"intercept": 0.0, "variance": variance, "weights": named}]

    reading = {"y": normal(sensor, level=1.0)}
    return model_of(
        {"format": 1, "observed": ["y"], "continuous": ["level", "slope", "y"]}
        | {"initial": {"level": normal(prior), "slope": normal(prior)} | reading}
        | {
            "transition": {
                "level": normal(LEVEL_NOISE, level_before=1.0, slope_before=1.0),
                "slope": normal(SLOPE_NOISE, slope_before=1.0),
            }
            | reading
        }
    )


def true_log_evidence(readings, prior, sensor):
    fractions = np.vectorize(Fraction, otypes=[object])
    move, noise = np.array([[1, 1], [0, 1]], object), fractions(np.diag([LEVEL_NOISE, SLOPE_NOISE]))
    mean, covariance, total = fractions([0.0, 0.0]), fractions(prior * np.eye(2)), 0.0
    for reading in readings:
        error, variance = Fraction(reading) - mean[0], covariance[0, 0] + Fraction(sensor)
        total -= 0.5 * (math.log(2 * math.pi * variance) + error**2 / variance)
        gain = covariance[0] / variance
        mean = move @ (mean + gain * error)
        covariance = move @ (covariance - np.outer(gain, covariance[0])) @ move.T + noise
    return total


def readings_of(sensor):
    return twoslice.simulate(trend(1.0, sensor), 50).y.tolist()


@pytest.mark.parametrize("method", ["beam", "exact"])
@pytest.mark.parametrize(
    ("prior", "sensor", "exact"),
    [
        (1e4, 1e-6, True),
        (1e7, 1.0, True),
        (1e10, 1.0, True),
        (1e9, 1e-6, False),
        (1e12, 1e-6, False),
    ],
)
def test_the_evidence_is_right_or_not_called_exact(method, prior, sensor, exact):
    readings = readings_of(sensor)
    with told() as messages:
        found = twoslice.decode(trend(prior, sensor), pd.DataFrame({"y": readings}), method=method)
    assert found.sequences.exact.item() == exact
    assert ["rounding may have spoilt" in message for message in messages] == [True] * (not exact)
    if exact:
        truth = true_log_evidence(readings, prior, sensor)
        assert found.sequences.log_evidence.item() == pytest.approx(truth, abs=1e-4)


def test_the_online_decoder_warns_once_even_after_a_refused_step():
    decoder = twoslice.OnlineDecoder(trend(1e12, 1e-6))
    with told() as messages:
        for reading in readings_of(1e-6):
            with pytest.raises(twoslice.InputError):
                decoder.step({"y": 1e200})
            decoder.step({"y": reading})
    assert ["rounding may have spoilt" in message for message in messages] == [True]


def test_the_filter_changes_only_the_budget_that_watches_it():
    model, evidence = trend(1e12, 1e-6), np.full((50, 3), np.nan)
    evidence[:, 2] = readings_of(1e-6)
    budget = make_budget(compile_model(model))
    smooth(watching := budget.watching_precision(), evidence, np.ones(50, bool))
    assert watching.lost_precision
    assert not budget.lost_precision
    np.testing.assert_equal(watching.network, compile_model(model))
