"""`learn --regimes auto` on simulated regimes that share their means, and on a single one."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.decode import decode
from twoslice.api.learn import learn
from twoslice.api.simulate import simulate
from twoslice.compute.draws import generator
from twoslice.errors import ResultWarning
from twoslice.model.file import load_model
from twoslice.model.model import Model
from twoslice_experiments.benchmarks.monitoring import random_plant
from twoslice_experiments.benchmarks.unlabelled import beside_last, hmmlearn_starts, share_right
from twoslice_experiments.config import Unlabelled
from twoslice_experiments.timing import timed

REGIMES, DURATION, CHANGED = 3, 100, 1 / 3
THREADS, PEER_STARTS = 2, 3
MOST_FULL = 100  # variables for hmmlearn's full covariances, which then take seconds an iteration


def run(_: str, settings: Unlabelled) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        small = simulate(switching_plant(15, 2, 0), 300)
        learn(small, auto=False, ignore="mode", regimes=2)  # loads the kernels
        return pd.DataFrame(_trials(settings))


def switching_plant(size: int, regimes: int, seed: int) -> Model:
    """Each regime has its own sign and size for the same third of the weights."""
    rng, states = generator(seed, "switching plant"), [f"m{each}" for each in range(regimes)]
    plant = random_plant(size, rng)
    links = np.flatnonzero(plant.weights)
    changed = rng.choice(links, round(CHANGED * len(links)), replace=False)
    by_state: dict[str, Any] = {}
    for state in states:
        weights = plant.weights.copy()
        weights.flat[changed] = rng.uniform(0.3, 0.8, len(changed))
        weights.flat[changed] *= rng.choice([-1, 1], len(changed))
        by_state[state] = plant._replace(weights=weights).model().to_dict()["transition"]
    leaving = (1 - np.eye(regimes)) / (DURATION * max(regimes - 1, 1))
    chain = (leaving + np.diag(1 - leaving.sum(axis=1))).tolist()
    document: Any = plant.model().to_dict() | {"class": "mode", "discrete": {"mode": states}}
    document["initial"]["mode"] = [{"probabilities": [1 / regimes] * regimes}]
    document["transition"] = {
        name: [
            conditionals[name][0] | {"given": {"mode": state}}
            for state, conditionals in by_state.items()
        ]
        for name in plant.names
    }
    document["transition"]["mode"] = [
        {"given": {"mode[t-1]": state}, "probabilities": row}
        for state, row in zip(states, chain, strict=True)
    ]
    return load_model(document)


def _trials(settings: Unlabelled) -> Iterator[dict[str, Any]]:
    for size in settings.variables:
        for seed in range(settings.seeds):
            yield _trial(size, REGIMES, settings.rows, seed)
    for seed in range(settings.single_seeds):
        yield _trial(min(settings.variables), 1, settings.rows, seed)


def _trial(size: int, regimes: int, rows: int, seed: int) -> dict[str, Any]:
    model = switching_plant(size, regimes, seed)
    table = simulate(model, rows, seed=seed)
    readings, true = table[list(model.observed)], table["mode"]
    learned, seconds = timed(partial(learn, readings, auto=False, regimes="auto", threads=THREADS))
    result = {
        "variables": size,
        "regimes": regimes,
        "seed": seed,
        "found": learned.options["regimes"],
        "f1_adjacent": _f1_adjacent(learned.edges, model),
        "seconds": seconds,
    }
    if regimes == 1:
        return result
    values, covariance = readings.to_numpy(), "diag"
    if size <= MOST_FULL:
        values, covariance = beside_last(values, [rows]), "full"
    starts = hmmlearn_starts(values, [rows], regimes, covariance, PEER_STARTS)
    return result | {
        "accuracy": share_right(decode(learned.model, readings).steps.regime, true),
        "true_accuracy": decode(model, table).accuracy,
        "hmmlearn_accuracy": max(share_right(states, true) for _, states in starts),
        "plain_f1_adjacent": _f1_adjacent(learn(readings, auto=False).edges, model),
    }


def _f1_adjacent(edges: pd.DataFrame, model: Model) -> float:
    """Of the transition edges among the readings."""
    among_readings = edges[(edges.graph == "transition") & edges.source.isin(model.observed)]
    sources = among_readings.source + np.where(among_readings.lag, "[t-1]", "")
    found = set(map(frozenset, zip(sources, among_readings.target, strict=True)))
    transition: Any = model.to_dict()["transition"]
    true = {
        frozenset((parent, name))
        for name in model.observed
        for parent in transition[name][0]["weights"]
    }
    return 200 * len(found & true) / (len(found) + len(true))
