"""`learn` on series with known links."""

import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from twoslice.api.learn import learn
from twoslice.errors import ResultWarning
from twoslice_experiments.benchmarks.real.cases import LinkedRuns, read_case
from twoslice_experiments.benchmarks.real.scoring import score
from twoslice_experiments.timing import timed

CHOICES = ("lags", "factors", "trend", "period", "levels", "stability")


def run(benchmark: str, names: Sequence[str], folder: Path, resamples: int) -> pd.DataFrame:
    cases = [read_case(benchmark, name, folder) for name in names]
    methods: dict[str, dict[str, Any]] = {"learn --auto": {"auto": True}, "learn": {}}
    if benchmark == "dream4":
        methods[f"learn --stability {resamples}"] = {"stability": resamples}
    trial(cases[0], auto=True)  # loads the kernels, and which ones depends on the data
    return pd.DataFrame(
        {"case": case.name, "method": method} | trial(case, **options)
        for case in cases
        for method, options in methods.items()
    )


def trial(case: LinkedRuns, **options: Any) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        learned, seconds = timed(partial(learn, case.runs, threads=1, **options))
    edges = case.square(learned.edges[learned.edges.graph == "transition"]) > 0
    scores = score(case.square(learned.candidates), edges, case.square(case.links))
    chosen = {key: learned.options[key] for key in CHOICES} if options.get("auto") else {}
    text = ", ".join(
        key if value is True else f"{key} {value}" for key, value in chosen.items() if value
    )
    return scores | {"seconds": seconds, "status": "ok", "chosen": text}
