"""Decoding whether an office is occupied, beside plain classifiers."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import multivariate_normal

from twoslice.api.decode import decode
from twoslice.api.learn import learn
from twoslice.compute import Floats
from twoslice.errors import ResultWarning
from twoslice.inference.chain.passes import viterbi

SENSORS = ["Temperature", "Humidity", "Light", "CO2"]
TEST_FILES = ("datatest.txt", "datatest2.txt")


def run(folder: Path) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return pd.DataFrame(_accuracies(folder))


def _accuracies(folder: Path) -> Iterator[dict[str, Any]]:
    training = folder / "datatraining.txt"
    for method, ignore in {"learn --class": [], "learn --class, without Light": ["Light"]}.items():
        learned = learn(training, class_column="Occupancy", ignore=ignore, threads=1)
        yield {"case": "held-out", "method": method, "value": learned.accuracy}
        for name in TEST_FILES:
            yield {
                "case": name,
                "method": method,
                "value": decode(learned.model, folder / name).accuracy,
            }
    for lags, method in enumerate(
        ("Gaussian HMM, four sensors", "The same, given their last values")
    ):
        for name in TEST_FILES:
            value = _hmm_accuracy(pd.read_csv(training), pd.read_csv(folder / name), lags)
            yield {"case": name, "method": method, "value": value}
    known = pd.read_csv(training)
    threshold = best_threshold(known.Light, known.Occupancy)
    for name in TEST_FILES:
        test = pd.read_csv(folder / name)
        value = np.mean((test.Light > threshold) == test.Occupancy)
        yield {"case": name, "method": "One threshold on Light", "value": value}


def best_threshold(readings: pd.Series, classes: pd.Series) -> float:
    """With class 1 above it, it makes the fewest errors. It lies midway between two readings."""
    errors = (2 * classes - 1).groupby(readings).sum().cumsum()  # less a constant
    best = errors.iloc[:-1].argmin()
    return float(errors.index[best] + errors.index[best + 1]) / 2


def _hmm_accuracy(training: pd.DataFrame, test: pd.DataFrame, lags: int) -> float:
    """Each class has a full covariance, about a mean or about a regression on the last step."""

    def design(table: pd.DataFrame) -> tuple[Floats, Floats]:
        readings = table[SENSORS].to_numpy()
        return np.hstack([np.ones((len(table) - 1, 1)), *[readings[:-1]] * lags]), readings[1:]

    (inputs, outputs), (test_inputs, test_outputs) = design(training), design(test)
    classes, weights = training.Occupancy.to_numpy(), []
    for in_class in (classes[1:] == 0, classes[1:] == 1):
        slopes = np.linalg.lstsq(inputs[in_class], outputs[in_class])[0]
        noise = multivariate_normal(cov=np.cov((outputs[in_class] - inputs[in_class] @ slopes).T))
        weights.append(noise.logpdf(test_outputs - test_inputs @ slopes))
    transitions = pd.crosstab(classes[:-1], classes[1:], normalize="index").to_numpy()
    table = np.column_stack(weights)
    path, _ = viterbi(table, np.ascontiguousarray(np.log(transitions)), np.arange(len(table)), None)
    return float(np.mean(path == test.Occupancy.to_numpy()[1:]))
