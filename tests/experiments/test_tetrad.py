import math

import naive.tetrad
import numpy as np
import pytest
from naive.graphs import compelled, population_correlations, random_dag, sample
from support.helpers import correlations_of

from twoslice.structure.correlations import Correlations
from twoslice.structure.pc import NOT_SEPARATED, find_skeleton, separation
from twoslice_experiments.structure.tetrad import orient_in_turn, sequential_tests
from twoslice_experiments.structure.trials import PlainPc, _tests_of_pef


@pytest.mark.parametrize("seed", range(30))
def test_sets_arrows_and_tests_are_the_plain_twins(seed, monkeypatch):
    monkeypatch.setattr(separation, "LEAST_HUB_TESTS", [10, 10**6][seed % 2])
    rng = np.random.default_rng(seed)
    size = int(rng.integers(6, 13))
    data = sample(rng, size, random_dag(rng, size, 0.35), 300)
    sets, tests = naive.tetrad.separate(data, 0.1)
    skeleton = find_skeleton(correlations_of(data), 0.1, math.inf, threads=2, first_set=True)
    pairs = np.argwhere(np.triu(skeleton.separator != NOT_SEPARATED)).tolist()
    found = {(a, b): skeleton.sets[skeleton.separator[a, b]] for a, b in pairs}
    assert {pair: tuple(given[given >= 0]) for pair, given in found.items()} == sets
    assert sequential_tests(skeleton) == tests
    assert set(orient_in_turn(skeleton).arcs()) == naive.tetrad.orient(size, sets)


def test_an_oracle_gives_the_true_class():
    rng = np.random.default_rng(0)
    for _ in range(100):
        arcs = random_dag(rng, 7, 0.35)
        oracle = Correlations(population_correlations(rng, 7, arcs), 10**18)
        assert set(PlainPc(0.01, math.inf)(oracle).pattern.arcs()) == compelled(arcs)


def test_of_two_colliders_in_conflict_the_first_stands():
    """1 and 2 share a hidden cause, so each looks like the other's child."""
    matrix = population_correlations(np.random.default_rng(0), 5, {(0, 1), (4, 1), (4, 2), (3, 2)})
    oracle = Correlations(matrix, 10**18).among(np.arange(4))
    assert PlainPc(0.01, math.inf)(oracle).pattern.arcs() == [(0, 1), (2, 1)]
    assert PlainPc(0.01, math.inf, tetrad=False)(oracle).pattern.arcs() == [(0, 1), (3, 2)]


def test_pefs_count_has_each_clusters_tests_and_the_pairs_that_the_fusion_screens():
    """Nodes 0 to 2 are the past. Of the 6 pairs between the clusters, 2 lie within it."""
    clusters, pc = [np.array([0, 1, 3]), np.array([2, 4])], PlainPc(0.01, math.inf)
    for nodes in clusters:
        pc(Correlations(np.eye(len(nodes)), 100))
    assert list(_tests_of_pef(pc.skeletons, clusters, 3).values()) == [3 + 1 + 4, 3 + 4]
