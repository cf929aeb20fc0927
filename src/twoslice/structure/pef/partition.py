"""PEF's partition: modified hierarchical clustering (Algorithm 1 of the paper)."""

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Floats, Ints

# A cluster is big if it holds a twentieth of the nodes, so there are never more than twenty.
MAX_CLUSTERS = 20


def partition(matrix: Floats, max_clusters: int = MAX_CLUSTERS) -> list[Ints]:
    """Clusters of nodes, by average linkage on 1 - |correlation|."""
    # These are slow to import, and only this method needs them.
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    if len(matrix) == 1:
        return [np.array([0])]
    distance = 1 - abs(matrix)
    dendrogram = linkage(squareform(distance, checks=False), "average")
    big_counts = _big_cluster_counts(dendrogram)
    wanted = min(max_clusters, big_counts.max())  # Equation 5
    level = np.flatnonzero(big_counts == wanted)[-1]  # Equation 6
    clusters = sorted(_cut(dendrogram, level), key=lambda nodes: (-len(nodes), min(nodes)))
    return [np.sort(nodes) for nodes in _absorb_small(clusters, wanted, distance)]


def _big_cluster_counts(dendrogram: Floats) -> Ints:
    """The number of big clusters after 0, 1, 2, ... merges."""
    nodes = len(dendrogram) + 1
    sizes = np.concatenate([np.ones(nodes), dendrogram[:, 3]])
    big = (sizes * MAX_CLUSTERS >= nodes).astype(int)
    change = big[nodes:] - big[dendrogram[:, :2].astype(int)].sum(axis=1)
    return np.cumsum([big[:nodes].sum(), *change])


def _cut(dendrogram: Floats, merges: int) -> list[list[int]]:
    nodes = len(dendrogram) + 1
    clusters = {node: [node] for node in range(nodes)}
    for merge, (a, b) in enumerate(dendrogram[:merges, :2].astype(int)):
        clusters[nodes + merge] = clusters.pop(a) + clusters.pop(b)
    return list(clusters.values())


def _absorb_small(clusters: list[list[int]], big: int, distance: Floats) -> list[list[int]]:
    """Lines 5 to 8: merge the closest two clusters, never two of the first `big`."""
    sizes = np.array([len(nodes) for nodes in clusters])
    starts = np.cumsum([0, *sizes])
    averaging = csr_array((np.repeat(1 / sizes, sizes), np.concatenate(clusters), starts))
    between = averaging @ (averaging @ distance).T
    np.fill_diagonal(between, np.inf)
    # A merged cluster is no closer than its parts were, so few rows need a new search.
    closest = between.argmin(axis=1)
    small = np.arange(big, len(clusters))
    while len(small):
        chosen = small[between[small, closest[small]].argmin()]
        kept, gone = sorted((chosen, closest[chosen]))
        merged = np.average(between[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        between[kept] = between[:, kept] = merged
        between[gone] = between[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        clusters[kept] += clusters[gone]
        small = small[small != gone]
        stale = small[np.isin(closest[small], (kept, gone)) | (small == kept)]
        closest[stale] = between[stale].argmin(axis=1)
    return clusters[:big]
