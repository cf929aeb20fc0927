"""PEF's three stages in turn (Section 3 of the paper)."""

from collections.abc import Callable

import numpy as np

from twoslice.compute import Ints, parallel_map
from twoslice.structure.correlations import Correlations
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pdag import Pdag, renumbered
from twoslice.structure.pef.fusion import fuse, pairs_to_fuse
from twoslice.structure.pef.partition import partition
from twoslice.structure.rules import NO_RULES, Graph, Rules

BaseLearner = Callable[..., Graph]  # takes correlations, `threads` and `rules`


def pef(
    correlations: Correlations,
    base_learner: BaseLearner,
    alpha: float,
    past: int = 0,
    threads: int = 1,
    rules: Rules = NO_RULES,
) -> Graph:
    """As in the paper, only the fusion knows time. `alpha` is the level of its tests."""
    clusters = partition(correlations.matrix)
    subgraphs = estimate_subgraphs(correlations, clusters, base_learner, threads, rules)
    dag = fuse_subgraphs(correlations, clusters, subgraphs.pattern, alpha, past, rules)
    pattern = equivalence_class(dag, past, rules.directions(dag))
    return Graph(pattern, subgraphs.tests, subgraphs.complete, dag)


def estimate_subgraphs(
    correlations: Correlations,
    clusters: list[Ints],
    base_learner: BaseLearner,
    threads: int,
    rules: Rules = NO_RULES,
) -> Graph:
    """All clusters' graphs as one. Threads beyond one for each cluster work within them."""
    within = max(1, threads // len(clusters))

    def estimate(nodes: Ints) -> Graph:
        return base_learner(correlations.among(nodes), threads=within, rules=rules.among(nodes))

    parts = parallel_map(estimate, clusters, threads, "Clusters")
    arcs, links = [], []
    for nodes, part in zip(clusters, parts, strict=True):
        arcs += renumbered(part.pattern.arcs(), nodes)
        links += renumbered(part.pattern.links(), nodes)
    graph = Pdag(correlations.size, arcs, links)
    return Graph(graph, sum(part.tests for part in parts), all(part.complete for part in parts))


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
    candidates = pairs_to_fuse(correlations, subgraphs, cluster_of, alpha, past, rules)
    return fuse(correlations, subgraphs, candidates, alpha, past, rules)
