"""`search` under one hard condition, beside what its score finds when told the true order."""

import numpy as np
import pandas as pd

from twoslice.stats.correlation import measure
from twoslice.stats.selection import MOST_PARENTS, default_score
from twoslice.structure.rules import Rules
from twoslice.structure.search.families import families_of, topological_places
from twoslice.structure.search.problem import pose
from twoslice.structure.search.scan import scan
from twoslice_experiments.config import Robustness
from twoslice_experiments.structure.conditions import generate_under
from twoslice_experiments.structure.instances import Instance
from twoslice_experiments.structure.learners import ours, run_learner, warm_up
from twoslice_experiments.structure.metrics import compare


def run(condition: str, settings: Robustness) -> pd.DataFrame:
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
    """F1 when each node picks parents among those before it in the true topological order."""
    true, (sequences, steps, size) = instance.transition, instance.values.shape
    later = np.arange(sequences * steps).reshape(sequences, steps)[:, 1:].ravel()
    correlations = measure(instance.values.reshape(-1, size), [later - 1, later]).correlations
    graph = families_of(true.size, true.arcs(), MOST_PARENTS)
    places = topological_places(graph, np.arange(true.size))
    rules = Rules((), places > places[:, None])
    found = scan(pose(correlations, size, rules, default_score(correlations)), graph, 1).dag()
    return compare(found, found, true, true)["f1_adjacent"]
