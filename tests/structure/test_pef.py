from functools import partial

import naive.pef
import numpy as np
import pytest
from naive.graphs import is_acyclic, random_dag, sample
from support.helpers import correlations_of

from twoslice.structure.pc import pc_stable
from twoslice.structure.pdag import Pdag
from twoslice.structure.pef import estimate_subgraphs, pef
from twoslice.structure.pef.fusion import fuse, pairs_to_fuse
from twoslice.structure.pef.partition import partition
from twoslice.structure.rules import Graph

PC = partial(pc_stable, alpha=0.05)


@pytest.mark.parametrize(("size", "most"), [(12, 20), (30, 20), (45, 20), (45, 4), (62, 20)])
def test_partition_is_algorithm_1(size, most):
    rng = np.random.default_rng(size)
    data = sample(rng, size, random_dag(rng, size, 2 / size), 100)
    found = partition(correlations_of(data).matrix, most)
    assert set(map(frozenset, found)) == set(map(frozenset, naive.pef.partition(data, most)))


@pytest.mark.parametrize("past", [0, 7])
@pytest.mark.parametrize("seed", range(20))
def test_fusion_is_algorithms_2_and_3(seed, past):
    rng = np.random.default_rng(seed)
    size, rows = 16, [120, 400][seed % 2]  # either side of the choice between RIC and BIC
    data = sample(rng, size, random_dag(rng, size, 0.22), rows)
    correlations, cluster_of = correlations_of(data), rng.permutation(size) % 3
    clusters = [np.flatnonzero(cluster_of == label) for label in range(3)]
    subgraphs = estimate_subgraphs(correlations, clusters, PC, 1).pattern
    plain = {*subgraphs.arcs(), *subgraphs.links(), *(link[::-1] for link in subgraphs.links())}

    candidates = pairs_to_fuse(correlations, subgraphs, cluster_of, 0.01, past)
    expected = naive.pef.candidate_edges(data, plain, cluster_of, 0.01, past)
    assert list(map(tuple, candidates.tolist())) == expected
    arcs = set(fuse(correlations, subgraphs, candidates, 0.01, past).arcs())
    assert arcs == naive.pef.fuse(data, plain, expected, 0.01, past)
    assert is_acyclic(arcs)
    assert min(target for _, target in arcs) >= past


def test_any_callable_is_a_base_learner_and_threads_do_not_matter():
    rng = np.random.default_rng(0)
    correlations = correlations_of(sample(rng, 60, random_dag(rng, 60, 0.04), 500))
    sizes = []

    def no_edges(part, **_):
        sizes.append(part.size)
        return Graph(Pdag(part.size))

    fused, clusters = pef(correlations, no_edges, 0.001), partition(correlations.matrix)
    assert sizes == list(map(len, clusters))
    assert not any({a, b} <= set(cluster) for a, b in fused.dag.arcs() for cluster in clusters)
    assert pef(correlations, PC, 0.001, threads=3).dag == pef(correlations, PC, 0.001).dag
