"""The default of `learn` beside `--no-curves`, on chaos whose links are products."""

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.learn import learn
from twoslice.errors import ResultWarning
from twoslice_experiments.benchmarks.real.cases import LinkedRuns, read_case
from twoslice_experiments.benchmarks.real.ours import describe_choices
from twoslice_experiments.benchmarks.real.scoring import area_under_roc, score
from twoslice_experiments.timing import timed

METHODS: dict[str, dict[str, Any]] = {"learn": {}, "learn --no-curves": {"curves": False}}


def run(benchmark: str, names: Sequence[str], folder: Path) -> pd.DataFrame:
    cases = [read_case(benchmark, name, folder) for name in names]
    trial(cases[0])  # loads the kernels
    return pd.DataFrame(
        {"part": benchmark, "case": case.name, "method": method} | trial(case, **options)
        for case in cases
        for method, options in METHODS.items()
    )


def trial(case: LinkedRuns, **options: Any) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        learned, seconds = timed(partial(learn, case.runs, threads=1, **options))
    ranks, true = case.square(learned.candidates), case.square(case.links)
    edges = case.square(learned.edges[learned.edges.graph == "transition"]) > 0
    others = ~np.eye(len(true), dtype=bool)
    return score(ranks, edges, true) | {
        "area": area_under_roc(ranks[others], true[others] > 0),
        "seconds": seconds,
        "status": "ok",
        "chosen": describe_choices(learned),
    }
