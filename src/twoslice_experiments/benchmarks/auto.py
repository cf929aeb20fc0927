"""The checks and `auto`: on data that break the assumptions, and on data that do not."""

import warnings
from functools import partial
from time import process_time
from typing import Any
from unittest.mock import patch

import pandas as pd

from twoslice.api.learn import learn
from twoslice.errors import ResultWarning
from twoslice.learning.checks import Diagnosis, diagnose
from twoslice_experiments.benchmarks.isolation import isolated, peak_gib
from twoslice_experiments.benchmarks.violations import VIOLATIONS, f1_adjacent, generate_with
from twoslice_experiments.config import Robustness
from twoslice_experiments.structure.instances import Instance, generate
from twoslice_experiments.structure.learners import PAPER_SAMPLE, ours, score_edges, warm_up
from twoslice_experiments.timing import timed

AUTO = partial(ours, auto=True, stability=0)  # what `auto` chooses at the benchmark's full size


def run_violation(name: str, settings: Robustness) -> pd.DataFrame:
    """One seed, as each run takes minutes. Plain `learn` is slowest where all goes wrong."""
    return pd.DataFrame(
        {"condition": name, "seed": 0, "method": "learn --auto" if auto else "learn"}
        | isolated(_violated, name, auto, settings.variables, settings.steps)
        for auto in ([True] if name == "together" else [False, True])
    )


def run_clean(settings: Robustness) -> pd.DataFrame:
    warm_up(AUTO)
    return pd.DataFrame(
        {"condition": "clean", "network": network, "seed": seed}
        | _clean(generate(network, seed, settings.variables, *PAPER_SAMPLE), with_auto=not seed)
        for network in settings.networks
        for seed in range(settings.seeds)
    )


def _violated(name: str, auto: bool, *size: int) -> dict[str, Any]:
    values, true = generate_with(VIOLATIONS[name], 0, *size)
    AUTO(values[:100, :15])  # loads the kernels
    start, edges = process_time(), ours(values, auto=auto)
    seconds = process_time() - start
    scores = {"f1_adjacent": f1_adjacent(edges, true), "peak_gib": peak_gib()}
    return {"seconds": seconds, "status": "ok", **scores}


def _clean(instance: Instance, with_auto: bool) -> dict[str, Any]:
    row: dict[str, Any] = {"status": "ok"}

    def timed_checks(*arguments: Any) -> Diagnosis:
        diagnosis, row["check_seconds"] = timed(partial(diagnose, *arguments))
        return diagnosis

    with (
        patch("twoslice.learning.pipeline.diagnose", timed_checks),
        warnings.catch_warnings(record=True, action="always", category=ResultWarning) as caught,
    ):
        learned, row["seconds"] = timed(partial(learn, instance.values, threads=1))
    row |= {"warned": int(bool(caught)), **score_edges(learned.edges, instance)}
    if with_auto:
        edges, row["auto_seconds"] = timed(partial(AUTO, instance.values))
        size = instance.initial.size
        true = {(a % size, b % size, int(a < size)) for a, b in instance.transition.arcs()}
        row["auto_gain"] = f1_adjacent(edges, true) - row["f1_adjacent"]
        arrows = score_edges(edges[edges.lag <= 1], instance)["f1_arrowhead_class"]
        row["auto_arrow_gain"] = arrows - row["f1_arrowhead_class"]
    return row
