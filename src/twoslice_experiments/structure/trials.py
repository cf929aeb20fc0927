"""Every method on one instance."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import comb

from twoslice.compute import Ints
from twoslice.structure.correlations import Correlations, correlate
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pc import Skeleton, find_skeleton, orient, pc_stable
from twoslice.structure.pdag import Pdag
from twoslice.structure.pef import estimate_subgraphs, fuse_subgraphs
from twoslice.structure.pef.partition import partition
from twoslice.structure.rules import Graph
from twoslice_experiments.config import Structure
from twoslice_experiments.structure.budgets import Budgets
from twoslice_experiments.structure.instances import (
    Instance,
    generate,
    transitions,
    warm_up_instance,
)
from twoslice_experiments.structure.metrics import F1, compare
from twoslice_experiments.structure.tetrad import orient_in_turn, sequential_tests
from twoslice_experiments.timing import timed


class MethodOutcome(NamedTuple):
    method: str
    graph: Pdag
    graph_class: Pdag
    seconds: float
    tests: int  # PC-Stable's alone
    status: str
    details: dict[str, Any]  # further columns
    without_time: Pdag | None = None  # pef's subgraphs, fused with no knowledge of time


class PlainPc:
    """PC-Stable with no knowledge of time, by TETRAD's rules or by the library's."""

    def __init__(self, alpha: float, max_tests: float, tetrad: bool = True) -> None:
        self.find = partial(find_skeleton, alpha=alpha, max_tests=max_tests, first_set=tetrad)
        self.orient = orient_in_turn if tetrad else orient
        self.skeletons: list[Skeleton] = []  # of its runs, whose tests are counted later, untimed

    def __call__(self, correlations: Correlations, threads: int = 1, **_: object) -> Graph:
        self.skeletons.append(skeleton := self.find(correlations, threads=threads))
        return Graph(self.orient(skeleton), skeleton.tests, skeleton.complete)


def run_trial(
    network: str, seed: int, settings: Structure, budgets: Budgets, threads: int
) -> pd.DataFrame:
    """A row for each method. Seconds are from the data to the transition graph."""
    warm_up(settings)
    instance = instance_for(network, seed, settings)
    past = instance.initial.size
    pairs = transitions(instance.values)
    correlations, shared_seconds = timed(lambda: correlate(pairs, threads))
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
            "threads": threads,
            "seconds": shared_seconds + outcome.seconds,
            "tests": outcome.tests,
            "max_tests": budgets.of(outcome.method),
            "status": outcome.status,
            **f1_without_time(outcome.without_time),
            "f1_arrowhead_ceiling": ceiling,
            "nodes": past,
            "initial_edges": len(instance.initial.arcs()),
            "transition_edges": len(instance.transition.arcs()),
            **outcome.details,
        }
        for outcome in _outcomes(correlations, past, settings, budgets, threads)
    )


def instance_for(network: str, seed: int, settings: Structure) -> Instance:
    sizes = settings.variables, settings.sequences, settings.steps
    return generate(network, seed, *sizes, settings.network_files.get(network))


def warm_up(settings: Structure) -> None:
    """Compile or load the kernels, so that no timing includes that."""
    values = warm_up_instance().values
    list(_outcomes(correlate(transitions(values)), values.shape[2], settings, Budgets(1e6, 1e6), 1))


def _outcomes(
    correlations: Correlations, past: int, settings: Structure, budgets: Budgets, threads: int
) -> Iterator[MethodOutcome]:
    tetrad_pc = partial(PlainPc, settings.alpha, budgets.paper)
    max_p_pc = partial(PlainPc, settings.alpha, budgets.others, tetrad=False)
    yield _baseline("pc-plain", tetrad_pc(), correlations, threads)

    # PEF's stages run apart here, as its variants share the first two.
    clusters, partitioning = timed(lambda: partition(correlations.matrix))

    def run_pef(method: str, base: PlainPc) -> tuple[MethodOutcome, Pdag]:
        parts, estimating = timed(lambda: estimate_subgraphs(correlations, clusters, base, threads))
        fused, fusing = timed(lambda: fuse(parts.pattern, past=past))
        cost = partitioning + estimating + fusing, parts.tests, _status(parts.complete)
        details = {"clusters": " ".join(str(len(nodes)) for nodes in clusters)}
        return MethodOutcome(
            method, fused, equivalence_class(fused, past), *cost, details
        ), parts.pattern

    fuse = partial(fuse_subgraphs, correlations, clusters, alpha=settings.fusion_alpha)
    pef, subgraphs = run_pef("pef", base := tetrad_pc())
    pef.details.update(_tests_of_pef(base.skeletons, clusters, past))
    yield pef._replace(without_time=fuse(subgraphs, past=0))
    yield pef._replace(
        method="pef-literal",
        graph=_with_past(pef.graph, subgraphs, past),
        graph_class=_with_past(pef.graph_class, subgraphs, past),
    )

    yield _baseline("pc-plain-max-p", max_p_pc(), correlations, threads)
    yield run_pef("pef-max-p", max_p_pc())[0]
    fair, seconds = timed(
        lambda: pc_stable(correlations, settings.alpha_with_time, budgets.others, past, threads)
    )
    yield MethodOutcome(
        "pc", fair.pattern, fair.pattern, seconds, fair.tests, _status(fair.complete), {}
    )


def _baseline(method: str, pc: PlainPc, correlations: Correlations, threads: int) -> MethodOutcome:
    """As in the paper, a run that does not finish has no graph, and scores zero."""
    skeleton, seconds = timed(lambda: pc.find(correlations, threads=threads))
    if not skeleton.complete:
        empty, left = Pdag(correlations.size), {"tests_left": most_tests_left(skeleton)}
        return MethodOutcome(method, empty, empty, seconds, skeleton.tests, "time-out", left)
    graph, orienting = timed(lambda: pc.orient(skeleton))
    details = {"sequential_tests": sequential_tests(skeleton)} if method == "pc-plain" else {}
    return MethodOutcome(method, graph, graph, seconds + orienting, skeleton.tests, "ok", details)


def _tests_of_pef(skeletons: list[Skeleton], clusters: list[Ints], past: int) -> dict[str, float]:
    """The clusters' tests, and one for each pair that the fusion screens.

    The fusion's later tests, a few for each edge, are not counted.
    """
    by_cluster = [sequential_tests(skeleton) for skeleton in skeletons]
    sizes = np.array([[len(nodes), (nodes < past).sum()] for nodes in clusters])
    between, within_past = comb(sizes.sum(axis=0), 2) - comb(sizes, 2).sum(axis=0)
    return {
        "sequential_tests": sum(by_cluster) + between - within_past,
        "sequential_tests_in_parallel": max(by_cluster) + between - within_past,
    }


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
