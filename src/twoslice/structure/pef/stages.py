"""Partition, estimation and fusion (PEF) for two-slice networks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twoslice.compute import Ints, parallel_map
from twoslice.graph.pdag import Pdag
from twoslice.stats.correlation import Correlations
from twoslice.structure.pc.stable import Estimate
from twoslice.structure.pef.cross_edges import candidate_edges
from twoslice.structure.pef.fusion import fuse
from twoslice.structure.pef.partition import partition
from twoslice.structure.rules import NO_RULES, Rules

BaseLearner = Callable[..., Estimate]  # takes correlations, and `rules` if there are any


class Fused(NamedTuple):
    dag: Pdag
    subgraphs: Estimate  # all clusters' graphs as one, before the fusion
    clusters: list[Ints]


def pef(
    correlations: Correlations,
    base_learner: BaseLearner,
    alpha: float,
    past: int = 0,
    threads: int = 1,
    rules: Rules = NO_RULES,
) -> Fused:
    """As in the paper, only the fusion knows time. `alpha` is the level of its tests."""
    clusters = partition(correlations.matrix)
    subgraphs = estimate_subgraphs(correlations, clusters, base_learner, threads, rules)
    dag = fuse_subgraphs(correlations, clusters, subgraphs.graph, alpha, past, rules)
    return Fused(dag, subgraphs, clusters)


def estimate_subgraphs(
    correlations: Correlations,
    clusters: list[Ints],
    base_learner: BaseLearner,
    threads: int,
    rules: Rules = NO_RULES,
) -> Estimate:
    def estimate(nodes: Ints) -> Estimate:
        known = {} if rules is NO_RULES else {"rules": rules.among(nodes)}
        return base_learner(correlations.among(nodes), **known)

    parts = parallel_map(estimate, clusters, threads, "Clusters")
    graph = Pdag(correlations.size)
    for cluster, part in zip(clusters, parts, strict=True):
        nodes = cluster.tolist()
        for a, b in part.graph.links():
            graph.link(nodes[a], nodes[b])
        for source, target in part.graph.arcs():
            graph.orient(nodes[source], nodes[target])
    return Estimate(graph, sum(part.tests for part in parts), all(part.complete for part in parts))


def fuse_subgraphs(
    correlations: Correlations,
    clusters: list[Ints],
    subgraphs: Pdag,
    alpha: float,
    past: int,
    rules: Rules = NO_RULES,
) -> Pdag:
    cluster_of = np.empty(correlations.size, dtype=np.int64)
    for label, nodes in enumerate(clusters):
        cluster_of[nodes] = label
    candidates = candidate_edges(correlations, subgraphs, cluster_of, alpha, past, rules)
    return fuse(correlations, subgraphs, candidates, alpha, past, rules)
