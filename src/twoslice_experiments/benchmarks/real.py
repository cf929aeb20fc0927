"""Public data with known answers: DREAM4's networks, and an office's occupancy."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import multivariate_normal

from twoslice.api.decode import decode
from twoslice.api.learn import learn
from twoslice.compute import Floats
from twoslice.errors import ResultWarning
from twoslice.inference.chain import viterbi
from twoslice_experiments.config import RealData
from twoslice_experiments.timing import timed

POINTS = 21  # in each run of DREAM4
SENSORS = ["Temperature", "Humidity", "Light", "CO2"]
TEST_FILES = ("datatest.txt", "datatest2.txt")


def run(case: str, settings: RealData) -> pd.DataFrame:
    """`case` is `occupancy`, or a DREAM4 network such as `100_1`."""
    folder = Path(settings.folder or "")
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        if case == "occupancy":
            return pd.DataFrame(_occupancy(folder / case)).assign(data=case)
        rows = _dream4(folder / "dream4", case, settings.resamples)
        return pd.DataFrame(rows).assign(data="dream4")


def average_precision(scores: Floats, true: Floats) -> float:
    """Over ordered pairs of different genes. Tied scores count together."""
    others = ~np.eye(len(true), dtype=bool)
    ranked = pd.Series(true[others]).groupby(-scores[others]).agg(["sum", "count"])
    return (ranked["sum"] * ranked["sum"].cumsum() / ranked["count"].cumsum()).sum() / true.sum()


def _dream4(folder: Path, network: str, resamples: int) -> Iterator[dict[str, Any]]:
    file = folder / f"insilico_size{network}_timeseries.tsv"
    table = pd.read_csv(file, sep="\t").drop(columns="Time")
    runs, genes = table.to_numpy().reshape(-1, POINTS, table.shape[1]), list(table)

    def square(edges: pd.DataFrame) -> Floats:
        best = edges.pivot_table("score", "source", "target", aggfunc="max")
        return best.reindex(index=genes, columns=genes).fillna(0).to_numpy()

    gold = folder / f"DREAM4_GoldStandard_InSilico_Size{network}.tsv"
    true = square(pd.read_csv(gold, sep="\t", names=["source", "target", "score"]))
    learn(runs[:, :, :3], stability=1)  # loads the kernels
    methods: dict[str, Callable[[], Floats]] = {
        f"learn --stability {resamples}": lambda: square(
            learn(file, stability=resamples, threads=1).candidates
        ),
        "learn": lambda: square(learn(file, threads=1).candidates),
        "Lag-1 correlation given the own past": partial(_given_own_past, runs),
        "PCMCI (tigramite), lag 1": partial(_pcmci, runs, 1),
        "PCMCI (tigramite), lags 0 and 1": partial(_pcmci, runs, 0),
    }
    for method, rank in methods.items():
        scores, seconds = timed(rank)
        yield {
            "case": network,
            "method": method,
            "value": average_precision(scores, true),
            "seconds": seconds,
        }


def _given_own_past(runs: Floats) -> Floats:
    size = runs.shape[2]
    matrix = np.corrcoef(
        runs[:, :-1].reshape(-1, size), runs[:, 1:].reshape(-1, size), rowvar=False
    )
    across, past = matrix[:size, size:], matrix[:size, :size] - np.eye(size)
    own = across.diagonal()
    return abs(across - past * own) / np.sqrt((1 - past**2) * (1 - own**2))


def _pcmci(runs: Floats, least_lag: int) -> Floats:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    learner = PCMCI(DataFrame(runs, analysis_mode="multiple"), ParCorr())
    found = learner.run_pcmci(tau_min=least_lag, tau_max=1, pc_alpha=0.05)
    return abs(found["val_matrix"][:, :, least_lag:]).max(axis=2)


def _occupancy(folder: Path) -> Iterator[dict[str, Any]]:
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
    for own in (classes[1:] == 0, classes[1:] == 1):
        slopes = np.linalg.lstsq(inputs[own], outputs[own])[0]
        noise = multivariate_normal(cov=np.cov((outputs[own] - inputs[own] @ slopes).T))
        weights.append(noise.logpdf(test_outputs - test_inputs @ slopes))
    transitions = pd.crosstab(classes[:-1], classes[1:], normalize="index").to_numpy()
    path, _ = viterbi(np.column_stack(weights), np.ascontiguousarray(np.log(transitions)))
    return float(np.mean(path == test.Occupancy.to_numpy()[1:]))
