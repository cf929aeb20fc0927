"""`learn` on series with known links."""

import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from twoslice.api.learn import Learned, learn
from twoslice.errors import ResultWarning
from twoslice_experiments.benchmarks.real.cases import LinkedRuns, read_case
from twoslice_experiments.benchmarks.real.scoring import score
from twoslice_experiments.timing import timed

CHOICES = ("lags", "factors", "trend", "period", "levels", "drift", "curves", "stability")


def run(benchmark: str, names: Sequence[str], folder: Path, resamples: int) -> pd.DataFrame:
    cases = [read_case(benchmark, name, folder) for name in names]
    methods: dict[str, dict[str, Any]] = {"learn": {}, "learn --no-auto": {"auto": False}}
    if benchmark == "dream4":
        methods[f"learn --no-auto --stability {resamples}"] = {
            "auto": False,
            "stability": resamples,
        }
    trial(cases[0])  # loads the kernels, and which ones depends on the data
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
    chosen = describe_choices(learned) if learned.options["auto"] else ""
    return scores | {"seconds": seconds, "status": "ok", "chosen": chosen}


def describe_choices(learned: Learned) -> str:
    """Its options, how many columns have each kind of scale, and how many cells are set aside."""
    chosen = {key: learned.options[key] for key in CHOICES}
    parts = [key if value is True else f"{key} {value}" for key, value in chosen.items() if value]
    scales = learned.options.get("scale", {"*": "linear"})
    kinds = Counter(
        scales.get(name, scales["*"]).partition(":")[0] for name in learned.model.observed
    )
    del kinds["linear"]
    parts += [f"{kind} scale for {count}" for kind, count in sorted(kinds.items())]
    if count := len(learned.set_aside):
        parts.append(f"{count} cells set aside")
    return ", ".join(parts)
