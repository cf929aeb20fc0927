"""`fit` from poor starts: how near it comes to the true model, and its speed beside hmmlearn's."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.decode import decode
from twoslice.api.fit import fit
from twoslice.api.simulate import simulate
from twoslice.compute.draws import generator
from twoslice.errors import ResultWarning
from twoslice.model.conditional import Parameters
from twoslice.model.model import Model
from twoslice_experiments.benchmarks.beam import gaussian_hmm
from twoslice_experiments.config import Unlabelled
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.timing import timed

LENGTH = 100  # of each sequence
WIDENING = 8  # of a poor start's variances
HMM_SIZES = ((2, 1), (4, 3), (8, 10))  # states and sensors
HMM_TURNS = 5
NEAR = 0.01  # nats; hmmlearn's own default tolerance
MOST_ITERATIONS = 1000


def run(_: str, settings: Unlabelled) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        rows = [
            _recovery(name, settings.rows, seed)
            for name in ("season", "finances")
            for seed in range(settings.seeds)
        ]
        rows += [row for size in HMM_SIZES for row in _beside_hmmlearn(*size, settings.hmm_steps)]
    return pd.DataFrame(rows)


def poor_start(model: Model, rng: np.random.Generator) -> Model:
    """Flatter probabilities, wider variances, and regressions moved at random."""
    probabilities, intercept, weights, variance = model.parameters()
    flatter = np.sqrt(probabilities) * rng.uniform(0.5, 1, probabilities.shape)
    totals = flatter.sum(axis=1, keepdims=True)
    parameters = Parameters(
        flatter / np.where(totals, totals, 1),
        intercept + np.sqrt(variance) * rng.standard_normal(len(variance)),
        weights * rng.uniform(0.9, 1, weights.shape),
        variance * WIDENING,
    )
    return model.with_parameters(parameters)


def _recovery(name: str, steps: int, seed: int) -> dict[str, Any]:
    true = paper_model(name)
    start = poor_start(true, generator(seed, name))
    training, new = (simulate(true, LENGTH, steps // LENGTH, seed=2 * seed + i) for i in (0, 1))
    unlabelled = training.drop(columns=true.class_variable)
    fitted, seconds = timed(partial(fit, start, unlabelled, threads=1))
    decoded = [decode(model, new, threads=1) for model in (true, start, fitted.model)]
    best, first, last = (each.sequences.log_evidence.sum() / len(new) for each in decoded)
    return {
        "case": name,
        "steps": len(training),
        "seed": seed,
        "start_shortfall": best - first,
        "shortfall": best - last,
        "true_accuracy": decoded[0].accuracy,
        "start_accuracy": decoded[1].accuracy,
        "accuracy": decoded[2].accuracy,
        "seconds": seconds,
    }


def _beside_hmmlearn(states: int, sensors: int, steps: int) -> Iterator[dict[str, Any]]:
    """Both go from one start. hmmlearn stops as soon as it is near the lower of the two ends."""
    true, _ = gaussian_hmm(states, sensors)
    table = simulate(true, steps)[list(true.observed)]
    readings, start = np.ascontiguousarray(table), poor_start(true, generator(0, "hmm start"))
    run_fit = partial(fit, start, table, threads=1)
    ours = _as_hmmlearn(run_fit().model, "scaling", 0).score(readings)
    peer = _as_hmmlearn(start, "scaling", MOST_ITERATIONS, NEAR / 100)
    history = [*peer.fit(readings).monitor_.history]
    iterations = int(np.argmax(np.array(history) >= min(ours, history[-1]) - NEAR))
    for _ in range(HMM_TURNS):
        peers = (_as_hmmlearn(start, kind, max(iterations, 1)) for kind in ("log", "scaling"))
        yield {
            "case": "hmm",
            "states": states,
            "sensors": sensors,
            "steps": steps,
            "lead": ours - history[-1],
            "seconds": timed(run_fit)[1],
            "other_seconds": min(timed(partial(peer.fit, readings))[1] for peer in peers),
        }


def _as_hmmlearn(model: Model, kind: str, iterations: int, tolerance: float = -np.inf) -> Any:
    """It keeps the first step's probabilities, as `fit` does for a single sequence."""
    from hmmlearn.hmm import GaussianHMM

    document: Any = model.to_dict()
    chain, *readings = (document["transition"][name] for name in ("state", *model.observed))
    options = {"n_iter": iterations, "tol": tolerance, "params": "tmc", "init_params": ""}
    peer = GaussianHMM(len(chain), implementation=kind, covars_prior=0, **options)
    peer.startprob_ = np.array(document["initial"]["state"][0]["probabilities"])
    peer.transmat_ = np.array([row["probabilities"] for row in chain])
    peer.means_, peer.covars_ = (
        np.array([[row[part] for row in rows] for rows in readings]).T
        for part in ("intercept", "variance")
    )
    return peer
