"""A whole `decode` by beam on one thread, beside the paper's sampler, hmmlearn, and itself."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import yaml

from twoslice.api.decode import decode
from twoslice.api.simulate import simulate
from twoslice.compute.draws import generator
from twoslice.inference.methods import decode_sequence
from twoslice.inference.mixture.budget import make_budget
from twoslice.model.file import parse_model
from twoslice.model.model import Model
from twoslice.model.network import compile_model
from twoslice_experiments.benchmarks.isolation import isolated, peak_gib
from twoslice_experiments.config import BeamSpeed
from twoslice_experiments.decoding.trials import Case, paper_decoder, paper_model
from twoslice_experiments.timing import timed

STEPS, GROUP = 200, 4
STATES, SENSORS = 4, 3


def run(case: str, settings: BeamSpeed) -> pd.DataFrame:
    if case == "hmm":
        rows = _beside_hmmlearn(settings)
    elif case == "length":
        rows = (isolated(_long_season, steps) for steps in (settings.steps // 10, settings.steps))
    else:
        rows = _beside_sampling(case, settings)
    return pd.DataFrame(rows).assign(case=case)


def _beside_sampling(name: str, settings: BeamSpeed) -> Iterator[dict[str, Any]]:
    model, rng = paper_model(name), generator(0, name)
    decoder = paper_decoder("grouped", "is", GROUP, settings.samples)
    sampler = partial(decode_sequence, decoder, make_budget(compile_model(model)))
    sequences = Case(name, model, STEPS).sequences(settings.repetitions + 1)
    for index, (evidence, _) in enumerate(sequences):
        table = pd.DataFrame(evidence, columns=model.variables)[list(model.observed)]
        _, seconds = timed(partial(decode, model, table, threads=1))
        _, theirs = timed(partial(sampler, evidence, rng))
        if index:  # the first loads the kernels
            draws = GROUP * STEPS * settings.samples
            yield {
                "steps": STEPS,
                "seconds": seconds,
                "other_seconds": theirs,
                "sample_steps": draws,
            }


def _beside_hmmlearn(settings: BeamSpeed) -> Iterator[dict[str, Any]]:
    """Each of hmmlearn's times is the least over its two implementations and two array layouts."""
    from hmmlearn.hmm import GaussianHMM

    model, parameters = gaussian_hmm(STATES, SENSORS)
    table = simulate(model, settings.steps)[list(model.observed)]
    layouts = np.ascontiguousarray(table), np.asfortranarray(table)
    decode(model, table)  # loads the kernels
    for _ in range(min(settings.repetitions, 5)):
        decoded, seconds = timed(partial(decode, model, table, threads=1))
        paths, posteriors = [], []
        for implementation, readings in product(("log", "scaling"), layouts):
            peer = GaussianHMM(STATES, implementation=implementation)
            peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = parameters
            (_, path), first = timed(partial(peer.decode, readings))
            chances, second = timed(partial(peer.predict_proba, readings))
            paths.append(first)
            posteriors.append(second)
        yield {
            "steps": settings.steps,
            "seconds": seconds,
            "other_seconds": min(paths) + min(posteriors),
            "differing_steps": np.count_nonzero(decoded.steps.state.astype(int) != path),
            "largest_difference": abs(decoded.steps.filter(like="p_") - chances).max().max(),
            "other_path_seconds": min(paths),
        }


def gaussian_hmm(states: int, sensors: int) -> tuple[Model, tuple[Any, ...]]:
    """A model, and the same as first probabilities, transitions, means and variances."""
    rng = generator(0, "hmm")
    first = rng.dirichlet(np.ones(states))
    transitions = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
    means, variances = rng.normal(size=(states, sensors)), rng.uniform(0.5, 1.5, (states, sensors))
    labels, names = list(map(str, range(states))), [f"x{sensor}" for sensor in range(sensors)]
    readings = {
        name: [
            {"given": {"state": label}, "intercept": mean, "variance": variance}
            for label, mean, variance in zip(labels, *moments, strict=True)
        ]
        for name, *moments in zip(names, means.T.tolist(), variances.T.tolist(), strict=True)
    }
    chain = [
        {"given": {"state[t-1]": label}, "probabilities": row}
        for label, row in zip(labels, transitions.tolist(), strict=True)
    ]
    document = {"format": 1, "class": "state", "observed": names, "continuous": names} | {
        "discrete": {"state": labels},
        "initial": {"state": [{"probabilities": first.tolist()}], **readings},
        "transition": {"state": chain, **readings},
    }
    return parse_model(yaml.safe_dump(document)), (first, transitions, means, variances)


def _long_season(steps: int) -> dict[str, Any]:
    model = paper_model("season")
    table = simulate(model, steps)
    decode(model, table.head(2000))
    _, seconds = timed(partial(decode, model, table, threads=1))
    return {"steps": steps, "seconds": seconds, "peak_gib": peak_gib()}
