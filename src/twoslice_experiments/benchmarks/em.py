"""`fit` from poor starts: how near it comes to the true model."""

import warnings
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
from twoslice_experiments.config import Unlabelled
from twoslice_experiments.decoding.trials import paper_model
from twoslice_experiments.timing import timed

LENGTH = 100  # of each sequence
WIDENING = 8  # of a poor start's variances


def run(_: str, settings: Unlabelled) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        rows = [
            _recovery(name, settings.rows, seed)
            for name in ("season", "finances")
            for seed in range(settings.seeds)
        ]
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
