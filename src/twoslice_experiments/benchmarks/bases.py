"""One base learner, within PEF and alone."""

from functools import partial

import pandas as pd

from twoslice.learning.learner import DEFAULT_ALPHA, DEFAULT_MAX_TESTS
from twoslice.structure.correlations import correlate
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pc import pc_stable
from twoslice.structure.pdag import Pdag
from twoslice.structure.pef.base_learners import estimate_with
from twoslice_experiments.config import BaseLearners
from twoslice_experiments.structure.instances import Instance, generate, transitions
from twoslice_experiments.structure.learners import PAPER_SAMPLE, plain, run_learner, warm_up
from twoslice_experiments.structure.metrics import compare

# Alone, a base learner faces all columns at once. The slow ones get only this many networks.
NETWORKS_ALONE = {"causal-learn-pc": 1, "causal-learn-ges": 0, "pgmpy-hill-climbing": 0}
MEASURES = ("f1_adjacent", "f1_arrowhead_class")


def run(base_learner: str, settings: BaseLearners) -> pd.DataFrame:
    learner = partial(plain, method="pef", base_learner=base_learner)
    warm_up(learner)
    rows, alone = [], settings.networks[: NETWORKS_ALONE.get(base_learner)]
    for network in settings.networks:
        for seed in range(settings.seeds):
            instance = generate(network, seed, settings.variables, *PAPER_SAMPLE)
            rows.append(
                {"network": network, "seed": seed, "base_learner": base_learner}
                | {"variables": settings.variables}
                | run_learner(learner, instance)
                | (scores_alone(base_learner, instance) if network in alone else {})
            )
    return pd.DataFrame(rows)


def scores_alone(base_learner: str, instance: Instance) -> dict[str, float]:
    """On both slices with no knowledge of time, as the paper runs its baseline.

    `trimmed` is the same graph without its edges within slice t, which PEF's fusion drops too.
    """
    correlations, alpha = correlate(transitions(instance.values)), DEFAULT_ALPHA["pef"]
    if base_learner == "pc":
        found = pc_stable(correlations, alpha, DEFAULT_MAX_TESTS).pattern
    else:
        found = estimate_with(base_learner, correlations, alpha, seed=0).pattern
    past, true = instance.initial.size, instance.transition
    trimmed = Pdag(
        found.size,
        [edge for edge in found.arcs() if max(edge) >= past],
        [edge for edge in found.links() if max(edge) >= past],
    )
    true_class = equivalence_class(true, past)
    return {
        f"{measure}_{name}": compare(graph, graph, true, true_class)[measure]
        for name, graph in (("alone", found), ("trimmed", trimmed))
        for measure in MEASURES
    }
