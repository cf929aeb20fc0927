"""The season model with its discrete tables, or its sensors, made less or more extreme."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from twoslice.compute.draws import generator
from twoslice.inference.exact import log_joint
from twoslice.inference.methods import decode_sequence
from twoslice.inference.mixture.budget import make_budget
from twoslice.model.conditional import Categorical, Gaussian, Row
from twoslice.model.model import Model
from twoslice.model.network import class_count, compile_model
from twoslice_experiments.decoding.trials import EXACT, Case, paper_decoder, paper_model

ORIGINAL, UNIFORM, NOISY = "Unchanged", "Uniform tables", "Sensor variance × 16"
SQUARED, ROOTS = "Tables squared", "Square roots of the tables"


def tempered(model: Model, power: float) -> Model:
    """Each discrete table to this power, rescaled: 0 makes it uniform."""

    def change(_: str, row: Row) -> Row:
        if isinstance(row, Gaussian):
            return row
        weights = np.power(row.probabilities, power)
        return Categorical(tuple(weights / weights.sum()))

    return model.with_rows(change)


def noisier(model: Model, factor: float) -> Model:
    """With the variance of each observed variable multiplied."""

    def change(name: str, row: Row) -> Row:
        if name in model.observed and isinstance(row, Gaussian):
            return row._replace(variance=factor * row.variance)
        return row

    return model.with_rows(change)


VARIANTS: dict[str, Callable[[Model], Model]] = {
    ORIGINAL: lambda model: model,
    SQUARED: partial(tempered, power=2),
    ROOTS: partial(tempered, power=0.5),
    UNIFORM: partial(tempered, power=0),
    "Sensor variance × 4": partial(noisier, factor=4),
    NOISY: partial(noisier, factor=16),
}


def least_probability(model: Model) -> float:
    probabilities = compile_model(model).probabilities
    return float(probabilities[probabilities > 0].min())


def softening_trials(steps: int, repetitions: int, group: int, samples: int) -> pd.DataFrame:
    """The variants keep the model's name, which seeds their sequences, so that these are paired."""
    season = paper_model("season")
    return pd.DataFrame(
        {"variant": variant, "steps": steps, "group": min(group, steps), "samples": samples, **row}
        for variant, change in VARIANTS.items()
        for row in _trials(Case("season", change(season), steps), repetitions, group, samples)
    )


def _trials(case: Case, repetitions: int, group: int, samples: int) -> Iterator[dict[str, float]]:
    network, least = compile_model(case.model), least_probability(case.model)
    budget = make_budget(network)
    decoders = [EXACT, *(paper_decoder("grouped", each, group, samples) for each in ("is", "vmp"))]
    for repetition, (evidence, _) in enumerate(case.sequences(repetitions)):
        rng = generator(repetition, "softening")
        exact, sampled, vmp = (decode_sequence(each, budget, evidence, rng) for each in decoders)
        best = log_joint(network, evidence, exact.path)
        log_joints = {
            "is": log_joint(network, evidence, sampled.path),
            "vmp": log_joint(network, evidence, vmp.path),
            # The mean over all paths. A softer model has more near-ties, which flatter any method.
            "random": exact.log_evidence - case.steps * np.log(class_count(network)),
        }
        yield {
            "repetition": repetition,
            "least_probability": least,
            "effective_samples": sampled.effective_samples,
            **{f"likelihood_ratio_{key}": np.exp(each - best) for key, each in log_joints.items()},
        }
