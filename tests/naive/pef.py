"""The first paper's Algorithms 1 to 3, line by line. A link is an arc in both directions."""

from itertools import combinations

import numpy as np

from naive.graphs import is_acyclic, parents
from naive.regression import deviance, independent, log_p_value, residual


def partition(data, most):
    distance = 1 - abs(np.corrcoef(data.T))

    def merged(clusters, pairs):
        i, j = min(pairs, key=lambda p: distance[np.ix_(clusters[p[0]], clusters[p[1]])].mean())
        return [cluster + clusters[j] * (k == i) for k, cluster in enumerate(clusters) if k != j]

    levels = [[[node] for node in range(len(distance))]]
    while len(levels[-1]) > 1:
        levels.append(merged(levels[-1], combinations(range(len(levels[-1])), 2)))
    big = [sum(len(cluster) >= len(distance) / 20 for cluster in level) for level in levels]
    p = min(most, max(big))
    clusters = levels[max(i for i, count in enumerate(big) if count == p)]
    clusters.sort(key=lambda cluster: (-len(cluster), min(cluster)))
    while len(clusters) > p:
        pairs = [(i, j) for i, j in combinations(range(len(clusters)), 2) if j >= p]
        clusters = merged(clusters, pairs)
    return clusters


def candidate_edges(data, graph, cluster_of, alpha, past):
    residuals = [residual(data, node, parents(graph, node)) for node in range(data.shape[1])]
    p_values = {
        (i, j): log_p_value(np.corrcoef(residuals[i], residuals[j])[0, 1], len(data), 0)
        for i, j in combinations(range(data.shape[1]), 2)
        if cluster_of[i] != cluster_of[j] and j >= past
    }
    between = []
    for i, j in sorted((p for p in p_values if p_values[p] < np.log(alpha)), key=p_values.get):
        partners = {node for pair in between if {i, j} & set(pair) for node in pair} - {i, j}
        if not independent(data, i, j, parents(graph, i) | parents(graph, j) | partners, alpha):
            between.append((i, j))
    return between + sorted({tuple(sorted(arc)) for arc in graph if max(arc) >= past})


def fuse(data, graph, candidates, alpha, past):
    rows, size = data.shape
    penalty = 2 * np.log(size) if size > np.sqrt(rows) else np.log(rows)
    graph, candidates, seen = set(graph), list(candidates), []

    def ric(arcs):
        return sum(deviance(data, node, parents(arcs, node)) for node in (i, j)) + penalty * len(
            arcs
        )

    def acyclic(arcs):
        return is_acyclic({(a, b) for a, b in arcs if (b, a) not in arcs and min(a, b) >= past})

    while graph not in seen:
        seen.append(set(graph))
        for i, j in list(candidates):
            was_backward = (j, i) in graph and (i, j) not in graph
            graph -= {(i, j), (j, i)}
            if independent(data, i, j, parents(graph, i) | parents(graph, j), alpha):
                candidates.remove((i, j))
                continue
            arcs = [(i, j)] if i < past else [(j, i), (i, j)] if was_backward else [(i, j), (j, i)]
            if max(ric(graph | {arc}) for arc in arcs) < ric(graph):
                allowed = {arc: ric(graph | {arc}) for arc in arcs if acyclic(graph | {arc})}
                graph.add(next(a for a in allowed if allowed[a] < min(allowed.values()) + 1e-6))
    return {arc for arc in graph if max(arc) >= past}
