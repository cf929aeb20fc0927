"""A whole `learn --no-auto` at one size, on one thread: its time, peak memory and accuracy."""

from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Floats, spans
from twoslice_experiments.benchmarks.isolation import isolated, peak_gib
from twoslice_experiments.config import Scaling
from twoslice_experiments.structure.instances import generate, transitions
from twoslice_experiments.structure.learners import PAPER_SAMPLE, plain, score_edges, warm_up_large
from twoslice_experiments.timing import timed

BLOCK = 2000


def run(variables: str, settings: Scaling) -> pd.DataFrame:
    instance = generate(settings.network, 0, int(variables), *PAPER_SAMPLE)
    with TemporaryDirectory() as folder:
        np.save(file := Path(folder, "values.npy"), instance.values)
        result = isolated(_learn, file)
    if "edges" not in result:
        raise ChildProcessError(f"learn failed, or ran out of memory, at {variables} variables")
    scores = score_edges(result.pop("edges"), instance)
    _, reference = timed(partial(_correlate, transitions(instance.values)))
    row = {"network": settings.network, "variables": instance.initial.size, **result, **scores}
    return pd.DataFrame([row | {"correlation_seconds": reference}])


def _learn(file: Path) -> dict[str, Any]:
    values = np.load(file)
    warm_up_large(values)
    edges, seconds = timed(partial(plain, values))
    return {"seconds": seconds, "peak_gib": peak_gib(), "edges": edges}


def _correlate(pairs: Floats) -> None:
    """A floor for the time: numpy computes half the correlation matrix, and discards it."""
    pairs -= pairs.mean(axis=0)
    pairs /= np.linalg.norm(pairs, axis=0)
    for left, right in combinations_with_replacement(spans(0, pairs.shape[1], BLOCK), 2):
        np.matmul(pairs[:, left].T, pairs[:, right])
