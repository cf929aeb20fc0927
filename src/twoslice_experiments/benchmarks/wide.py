"""A whole `learn --no-auto` of a table too wide for a matrix of all pairs, and its model's file."""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.learn import learn
from twoslice.errors import ResultWarning
from twoslice.model.file import load_model
from twoslice_experiments.benchmarks.isolation import isolated, peak_gib
from twoslice_experiments.config import Wide
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, score_edges, warm_up_large
from twoslice_experiments.timing import timed


def run(variables: str, settings: Wide) -> pd.DataFrame:
    steps = PAPER_SAMPLE[1]
    sequences = -(-settings.transitions // (steps - 1))
    instance = generate(settings.network, 0, int(variables), sequences, steps)
    with TemporaryDirectory() as folder:
        np.save(file := Path(folder, "values.npy"), instance.values)
        instance = instance._replace(values=np.empty(0))  # the trial needs the memory
        result = isolated(_learn, file, settings.threads)
    if "edges" not in result:
        raise ChildProcessError(f"learn failed, or ran out of memory, at {variables} variables")
    scores = score_edges(result.pop("edges"), instance)
    row = {"network": settings.network, "variables": instance.initial.size}
    row |= {"transitions": sequences * (steps - 1), "threads": settings.threads}
    return pd.DataFrame([row | result | scores])


def _learn(file: Path, threads: int) -> dict[str, Any]:
    values = np.load(file)
    warm_up_large(values)
    start = process_time()
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        learned, seconds = timed(partial(learn, values, auto=False, threads=threads))
    result = {"seconds": seconds, "processor_seconds": process_time() - start}
    result["peak_gib"] = peak_gib()
    del values
    result["save_seconds"] = timed(partial(learned.model.save, file.with_suffix(".yaml")))[1]
    result["load_seconds"] = timed(partial(load_model, file.with_suffix(".yaml")))[1]
    return result | {"edges": learned.edges}
