"""`search` under one hard condition, beside what its score finds when told the true order."""

import numpy as np
import pandas as pd

from twoslice.structure.correlations import correlate
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.rules import Rules
from twoslice.structure.search import select_parents
from twoslice_experiments.benchmarks.auto import run_clean, run_violation
from twoslice_experiments.benchmarks.violations import VIOLATIONS
from twoslice_experiments.config import Robustness
from twoslice_experiments.structure.conditions import generate_under
from twoslice_experiments.structure.instances import Instance, parents_first, transitions
from twoslice_experiments.structure.learners import ours, run_learner, warm_up
from twoslice_experiments.structure.metrics import compare


def run(condition: str, settings: Robustness) -> pd.DataFrame:
    """The condition may also be a violation of the assumptions, or `clean`."""
    if condition in VIOLATIONS:
        return run_violation(condition, settings)
    if condition == "clean":
        return run_clean(settings)
    warm_up(ours)
    instances = (
        generate_under(condition, seed, settings.variables) for seed in range(settings.seeds)
    )
    return pd.DataFrame(
        {"condition": condition, "seed": seed, **run_learner(ours, instance)}
        | {"f1_adjacent_true_order": _given_true_order(instance)}
        for seed, instance in enumerate(instances)
    )


def _given_true_order(instance: Instance) -> float:
    """Each node selects among its true predecessors, starting from its true parents."""
    true, scorer = instance.transition, numeric_scorer(correlate(transitions(instance.values)))
    places = np.argsort(parents_first(true))
    rules = Rules((), places > places[:, None])
    found = select_parents(scorer, instance.initial.size, rules, start=true)
    return compare(found, found, true, true)["f1_adjacent"]
