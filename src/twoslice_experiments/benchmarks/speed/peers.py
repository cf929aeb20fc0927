"""What each job is set beside. Each prepares itself, and returns only the work to time."""

import json
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoslice.api.fit import fit
from twoslice.api.forecast import forecast
from twoslice.compute import Floats
from twoslice_experiments.benchmarks.hmm import as_hmmlearn
from twoslice_experiments.benchmarks.speed.inputs import TABLE_FILE, Given
from twoslice_experiments.benchmarks.speed.measuring import Work, in_turns

NEAR = 0.01  # nats; hmmlearn's own default tolerance
MOST_ITERATIONS = 1000
IMPLEMENTATIONS = "log", "scaling"


class Rival(NamedTuple):
    name: str
    prepare: Callable[[Given], Work]


def readings(table: pd.DataFrame) -> Floats:
    """With codes for words, and the last reading for an empty cell."""
    table = table.drop(columns=["sequence", "time", "date"], errors="ignore")
    codes = {name: table[name].factorize()[0] for name in table.select_dtypes(exclude="number")}
    return np.ascontiguousarray(table.assign(**codes).ffill().bfill(), float)


def _quickest(works: list[Work]) -> Work:
    def seconds(work: Work) -> float:
        try:
            return in_turns(1, work)[0].seconds
        except ValueError:  # among many sensors, hmmlearn's scaled densities underflow
            return np.inf

    return min(works, key=seconds)


def _correlations(given: Given) -> Work:
    values = readings(given.table)
    return partial(np.corrcoef, np.hstack([values[:-1], values[1:]]), rowvar=False)


def _hmm_decoding(given: Given) -> Work:
    """Its path and its posteriors, each by the best of two implementations and two layouts."""
    model, table = given.arguments
    peers = [as_hmmlearn(model, kind) for kind in IMPLEMENTATIONS]
    ways = list(product(peers, (np.ascontiguousarray(table), np.asfortranarray(table))))
    path = _quickest([partial(peer.decode, values) for peer, values in ways])
    posteriors = _quickest([partial(peer.predict_proba, values) for peer, values in ways])
    return lambda: (path()[1], posteriors())


def _hmm_fitting(given: Given) -> Work:
    """From our start. It stops as soon as it is near our end, or at its own."""
    start, table = given.arguments
    values = np.ascontiguousarray(table)
    ours = as_hmmlearn(fit(start, table, threads=1).model).score(values)
    peer = as_hmmlearn(start, "scaling", MOST_ITERATIONS, NEAR / 100)
    history = np.array(peer.fit(values).monitor_.history)
    iterations = max(int(np.argmax(history >= min(ours, history[-1]) - NEAR)), 1)

    def work(kind: str, layout: Floats) -> Any:
        return as_hmmlearn(start, kind, iterations).fit(layout)

    ways = product(IMPLEMENTATIONS, (values, np.asfortranarray(values)))
    return _quickest([partial(work, *way) for way in ways])


def _autoregression(given: Given) -> Work:
    """Of one lag and no class. It finds the variances once, and the means from each origin."""
    from statsmodels.tsa.vector_ar import var_model

    _, table = given.arguments
    values, steps = readings(table), given.options["steps"]
    unit = np.eye(values.shape[1])
    weights = unit[None] / 2  # any numbers take as long
    sequences = table.sequence.nunique() if "sequence" in table else 1
    origins = values[: sequences + given.options.get("backtest", 0), None]
    return lambda: (
        var_model.forecast_cov(var_model.ma_rep(weights, steps), unit, steps),
        [var_model.forecast(last, weights, None, steps) for last in origins],
    )


def _samples(given: Given) -> Work:
    model, table = given.arguments
    found = forecast(model, table, threads=1, **given.options)
    return _normals(max(found.samples, 1) * len(found.steps) * len(model.observed))


def _draws(given: Given) -> Work:
    (model,) = given.arguments
    return _normals(given.options["length"] * len(model.variables))


def _normals(count: int) -> Work:
    return partial(np.random.default_rng(0).standard_normal, count)


def _chart(given: Given) -> Work:
    values = readings(given.table)
    whitening = np.eye(values.shape[1])
    return lambda: np.square(values @ whitening).sum(axis=1)


def _chart_by_row(given: Given) -> Work:
    values = readings(given.table)
    rows, whitening = pd.DataFrame(values).to_dict("records"), np.eye(values.shape[1])
    return lambda: [np.square(np.array([*row.values()]) @ whitening).sum() for row in rows]


def _writing_json(given: Given) -> Work:
    return partial(json.dumps, given.arguments[0].to_dict())


def _reading_json(given: Given) -> Work:
    return partial(json.loads, _writing_json(given)())


def _reading_csv(given: Given) -> Work:
    dates = given.arguments[0].select_dtypes("datetime").columns.tolist()
    return partial(pd.read_csv, TABLE_FILE, parse_dates=dates or None)


CORRELATIONS = Rival("numpy.corrcoef", _correlations)
HMM_DECODING, HMM_FITTING = Rival("hmmlearn", _hmm_decoding), Rival("hmmlearn", _hmm_fitting)
AUTOREGRESSION = Rival("statsmodels' VAR", _autoregression)
SAMPLES, DRAWS = Rival("Random numbers", _samples), Rival("Random numbers", _draws)
CHART, CHART_BY_ROW = Rival("Hotelling's T²", _chart), Rival("T², row by row", _chart_by_row)
WRITING_JSON, READING_JSON = Rival("json.dumps", _writing_json), Rival("json.loads", _reading_json)
READING_CSV = Rival("pandas.read_csv", _reading_csv)
