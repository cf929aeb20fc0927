"""Every method on one instance."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import comb

from twoslice.graph.equivalence import equivalence_class
from twoslice.graph.pdag import Pdag
from twoslice.stats.correlation import Correlations, correlate
from twoslice.structure.pc.stable import Skeleton, find_skeleton, orient, pc_stable
from twoslice.structure.pef.partition import partition
from twoslice.structure.pef.stages import estimate_subgraphs, fuse_subgraphs
from twoslice_experiments.config import Structure
from twoslice_experiments.structure.instances import Instance, generate, transitions
from twoslice_experiments.structure.metrics import compare
from twoslice_experiments.timing import timed

F1 = ("f1_adjacent", "f1_arrowhead")


class Outcome(NamedTuple):
    method: str
    graph: Pdag
    graph_class: Pdag
    seconds: float
    tests: int  # PC-Stable's alone
    status: str
    without_time: Pdag | None = None  # pef's subgraphs, fused with no knowledge of time
    tests_left: float = np.nan  # at most, after a time-out


def run_trial(network: str, seed: int, settings: Structure) -> pd.DataFrame:
    """A row for each method. Seconds are of one thread, from the data to the transition graph."""
    warm_up(settings)
    instance = instance_for(network, seed, settings)
    past = instance.initial.size
    pairs = transitions(instance.values)
    correlations, shared_seconds = timed(lambda: correlate(pairs))
    true_class = equivalence_class(instance.transition, past)
    score = partial(compare, true=instance.transition, true_class=true_class)
    ceiling = score(true_class, true_class)["f1_arrowhead"]

    def f1_without_time(graph: Pdag | None) -> dict[str, float]:
        scores = score(graph, graph) if graph else {}
        return {f"{key}_without_time": scores.get(key, np.nan) for key in F1}

    return pd.DataFrame(
        {
            "network": network,
            "seed": seed,
            "method": outcome.method,
            **score(outcome.graph, outcome.graph_class),
            "seconds": shared_seconds + outcome.seconds,
            "tests": outcome.tests,
            "status": outcome.status,
            **f1_without_time(outcome.without_time),
            "f1_arrowhead_ceiling": ceiling,
            "nodes": past,
            "initial_edges": len(instance.initial.arcs()),
            "transition_edges": len(instance.transition.arcs()),
            "tests_left": outcome.tests_left,
        }
        for outcome in _outcomes(correlations, past, settings)
    )


def instance_for(network: str, seed: int, settings: Structure) -> Instance:
    sizes = settings.variables, settings.sequences, settings.steps
    return generate(network, seed, *sizes, settings.network_files.get(network))


def warm_up(settings: Structure) -> None:
    """Compile or load the kernels, so that no timing includes that."""
    values = generate("asia", 0, variables=40, sequences=200, steps=2).values
    _outcomes(correlate(transitions(values)), 40, settings)


def _outcomes(correlations: Correlations, past: int, settings: Structure) -> list[Outcome]:
    plain_pc = partial(pc_stable, alpha=settings.alpha, max_tests=settings.max_tests)
    plain = _baseline(correlations, settings)
    # PEF's stages run apart here, as its variants share the first two.
    clusters, partitioning = timed(lambda: partition(correlations.matrix))
    parts, estimating = timed(lambda: estimate_subgraphs(correlations, clusters, plain_pc, 1))
    fuse = partial(fuse_subgraphs, correlations, clusters, parts.pattern, settings.fusion_alpha)
    fused, fusing = timed(lambda: fuse(past))
    fair, fair_seconds = timed(
        lambda: pc_stable(correlations, settings.alpha_with_time, settings.max_tests, past)
    )

    fused_class = equivalence_class(fused, past)
    literal, literal_class = (
        _with_past(each, parts.pattern, past) for each in (fused, fused_class)
    )
    pef_cost = (partitioning + estimating + fusing, parts.tests, _status(parts.complete))
    return [
        plain,
        Outcome("pef", fused, fused_class, *pef_cost, without_time=fuse(past=0)),
        Outcome("pef-literal", literal, literal_class, *pef_cost),
        Outcome("pc", fair.pattern, fair.pattern, fair_seconds, fair.tests, _status(fair.complete)),
    ]


def _baseline(correlations: Correlations, settings: Structure) -> Outcome:
    """As in the paper, a run that does not finish has no graph, and scores zero."""
    skeleton, seconds = timed(
        lambda: find_skeleton(correlations, settings.alpha, settings.max_tests)
    )
    if not skeleton.complete:
        empty, left = Pdag(correlations.size), most_tests_left(skeleton)
        return Outcome("pc-plain", empty, empty, seconds, skeleton.tests, "time-out", None, left)
    graph, orienting = timed(lambda: orient(skeleton))
    return Outcome("pc-plain", graph, graph, seconds + orienting, skeleton.tests, "ok")


def most_tests_left(skeleton: Skeleton) -> float:
    """What the levels after the last finished one would take, if they removed no edge."""
    degrees = skeleton.adjacent.sum(axis=1)
    levels = np.arange(skeleton.sets.shape[1] + 1, degrees.max())[:, None]
    return float((comb(degrees, levels) * (degrees - levels)).sum())


def _status(complete: bool) -> str:
    return "ok" if complete else "cut short"


def _with_past(graph: Pdag, subgraphs: Pdag, past: int) -> Pdag:
    """Put back what the estimation step found within slice t."""
    return Pdag(
        graph.size,
        graph.arcs() + [edge for edge in subgraphs.arcs() if max(edge) < past],
        graph.links() + [edge for edge in subgraphs.links() if max(edge) < past],
    )
