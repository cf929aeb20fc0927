"""causal-learn's PC, alone and within PEF: a base learner of ordinary speed, as the paper's was."""

from functools import partial
from typing import Any

import pandas as pd

from twoslice.structure.correlations import correlate
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pef import pef
from twoslice.structure.pef.base_learners import estimate_with
from twoslice.structure.rules import Graph
from twoslice_experiments.benchmarks.isolation import isolated, processor_limit
from twoslice_experiments.config import Structure
from twoslice_experiments.structure.instances import (
    Instance,
    generate,
    transitions,
    warm_up_instance,
)
from twoslice_experiments.structure.metrics import F1, compare
from twoslice_experiments.timing import timed


def run(network: str, seed: int, settings: Structure) -> pd.DataFrame:
    """Past a method's time-out, it is not run on larger instances."""
    rows, results = [], {method: {"status": "ok"} for method in ("alone", "pef")}
    for variables in sorted(settings.ordinary.variables):
        instance = generate(network, seed, variables, settings.sequences, settings.steps)
        for method, last in results.items():
            goes_on = last["status"] == "ok"
            results[method] = (
                isolated(_trial, method, instance, settings) if goes_on else {"status": "not run"}
            )
            case = {"network": network, "seed": seed, "variables": variables, "method": method}
            rows.append(case | results[method])
    return pd.DataFrame(rows).reindex(columns=[*case, "status", "seconds", *F1])


def _trial(method: str, instance: Instance, settings: Structure) -> dict[str, Any]:
    _learn(method, warm_up_instance(), settings)
    with processor_limit(settings.ordinary.seconds):
        found, seconds = timed(partial(_learn, method, instance, settings))
    graph, true = found.chosen_dag or found.pattern, instance.transition
    scores = compare(graph, found.pattern, true, equivalence_class(true, instance.initial.size))
    return {"status": "ok", "seconds": seconds, **scores}


def _learn(method: str, instance: Instance, settings: Structure) -> Graph:
    correlations = correlate(transitions(instance.values))
    base = partial(estimate_with, "causal-learn-pc", alpha=settings.alpha, seed=0)
    if method == "alone":
        return base(correlations)
    return pef(correlations, base, settings.fusion_alpha, instance.initial.size)
