"""The default of `learn` and `--no-auto`, where the assumptions hold and where they do not."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twoslice.structure.correlations import correlate
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.rules import Rules
from twoslice.structure.search import select_parents
from twoslice_experiments.benchmarks.adapters import robust_pcmci_plus
from twoslice_experiments.benchmarks.auto import METHODS, side_by_side
from twoslice_experiments.benchmarks.isolation import isolated, peak_gib, processor_limit
from twoslice_experiments.benchmarks.violations import (
    DISTORTIONS,
    VIOLATIONS,
    Violation,
    f1_adjacent,
    f1_arrowhead,
    generate_with,
)
from twoslice_experiments.config import Robustness
from twoslice_experiments.structure.conditions import generate_under
from twoslice_experiments.structure.instances import Instance, generate, parents_first, transitions
from twoslice_experiments.structure.learners import PAPER_SAMPLE, LearnFunction, ours
from twoslice_experiments.structure.metrics import compare
from twoslice_experiments.timing import timed

PEER = "PCMCI+, RobustParCorr"
LEARNERS: dict[str, LearnFunction] = {
    **{method: partial(ours, auto=auto) for method, auto in METHODS.items()},
    PEER: robust_pcmci_plus,
}
# Which kernels the default loads depends on the data, so each job warms up on a few of its own.
WARM_UP_VARIABLES = 12
Rows = Iterator[dict[str, Any]]


def run(condition: str, settings: Robustness) -> pd.DataFrame:
    """The condition may also be a distortion, a violation, or `clean` for the paper's networks."""
    if condition in DISTORTIONS:
        rows = _distorted(DISTORTIONS[condition], settings)
    elif condition in VIOLATIONS:
        rows = _violated(condition, settings)
    else:
        rows = _clean(settings) if condition == "clean" else _hard(condition, settings)
    return pd.DataFrame({"condition": condition} | row for row in rows)


def _clean(settings: Robustness) -> Rows:
    ours(generate("survey", 0, WARM_UP_VARIABLES, *PAPER_SAMPLE).values)
    for network in settings.networks:
        for seed in range(settings.seeds):
            instance = generate(network, seed, settings.variables, *PAPER_SAMPLE)
            case = {"network": network, "variables": instance.initial.size, "seed": seed}
            yield from (case | row for row in side_by_side(instance, seed))


def _hard(condition: str, settings: Robustness) -> Rows:
    ours(generate_under(condition, 0, WARM_UP_VARIABLES).values)
    for seed in range(settings.seeds):
        instance = generate_under(condition, seed, settings.variables)
        case = {"variables": settings.variables, "seed": seed}
        bound = {"f1_adjacent_true_order": _given_true_order(instance)}
        yield from (case | row | bound for row in side_by_side(instance, seed))


def _given_true_order(instance: Instance) -> float:
    """Each node selects among its true predecessors, starting from its true parents."""
    true, scorer = instance.transition, numeric_scorer(correlate(transitions(instance.values)))
    places = np.argsort(parents_first(true))
    rules = Rules((), places > places[:, None])
    found = select_parents(scorer, instance.initial.size, rules, start=true)
    return compare(found, found, true, true)["f1_adjacent"]


def _distorted(violation: Violation, settings: Robustness) -> Rows:
    """The peer is slow, so it has one seed."""
    size = settings.distortions.variables, settings.distortions.steps
    _warm_up("learn", violation, size[1])
    for seed in range(settings.distortions.seeds):
        yield from (_trial(method, violation, seed, *size) for method in METHODS)
    yield _isolated_trial(PEER, violation, *size, settings.seconds)


def _violated(name: str, settings: Robustness) -> Rows:
    """One seed, as a run takes up to minutes. `--no-auto` is slowest where all goes wrong."""
    for method in ["learn"] if name == "together" else METHODS:
        size = settings.variables, settings.steps
        yield _isolated_trial(method, VIOLATIONS[name], *size, settings.seconds)


def _isolated_trial(
    method: str, violation: Violation, variables: int, steps: int, limit: float
) -> dict[str, Any]:
    row = isolated(_limited_trial, method, violation, variables, steps, limit)
    row |= {"seconds": limit} if row["status"] == "time-out" else {}
    return {"variables": variables, "steps": steps, "seed": 0, "method": method} | row


def _limited_trial(
    method: str, violation: Violation, variables: int, steps: int, limit: float
) -> dict[str, Any]:
    _warm_up(method, violation, steps)
    with processor_limit(limit):
        return _trial(method, violation, 0, variables, steps) | {"peak_gib": peak_gib()}


def _warm_up(method: str, violation: Violation, steps: int) -> None:
    variables = 2 if method == PEER else WARM_UP_VARIABLES
    _trial(method, violation, 0, variables, steps)


def _trial(
    method: str, violation: Violation, seed: int, variables: int, steps: int
) -> dict[str, Any]:
    values, true = generate_with(violation, seed, variables, steps)
    edges, seconds = timed(partial(LEARNERS[method], values))
    return {
        "variables": variables,
        "steps": steps,
        "seed": seed,
        "method": method,
        "status": "ok",
        "seconds": seconds,
        "f1_adjacent": f1_adjacent(edges, true),
        "f1_arrowhead": f1_arrowhead(edges, true),
    }
