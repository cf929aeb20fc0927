import math

import numpy as np
import pytest
from causallearn.search.ConstraintBased.PC import pc
from naive.graphs import compelled, population_correlations, random_dag, sample
from support.helpers import correlations_of

from twoslice.structure.correlations import Correlations
from twoslice.structure.pc import find_skeleton, pc_stable, separation
from twoslice.structure.pdag import Pdag


@pytest.mark.parametrize("seed", range(120))
def test_skeleton_is_causal_learns(seed):
    rng = np.random.default_rng(seed)
    size, alpha = rng.integers(4, 11), rng.choice([0.01, 0.05, 0.2])
    data = sample(rng, size, random_dag(rng, size, rng.uniform(0.2, 0.6)), rng.integers(40, 600))
    theirs = pc(data, float(alpha), "fisherz", stable=True, show_progress=False).G.graph != 0
    assert np.array_equal(find_skeleton(correlations_of(data), alpha, math.inf).adjacent, theirs)


@pytest.mark.parametrize("past", [0, 3])
def test_an_oracle_gives_the_true_class(past):
    """With the population's correlations and countless rows, each test answers d-separation."""
    rng = np.random.default_rng(past)
    for _ in range(100):
        arcs = random_dag(rng, 7, 0.35, past)
        oracle = Correlations(population_correlations(rng, 7, arcs), 10**18)
        found = pc_stable(oracle, 0.01, past=past).pattern
        assert found.skeleton() == Pdag(7, arcs).skeleton()
        assert set(found.arcs()) == compelled(arcs, past)


def test_pairs_within_slice_t_are_never_tested_and_make_no_collider():
    # Nodes 0 and 1 are correlated, and both are parents of 2, which is the parent of 3.
    matrix = population_correlations(np.random.default_rng(0), 4, {(0, 1), (0, 2), (1, 2), (2, 3)})
    found = pc_stable(Correlations(matrix, 10**18), 0.01, past=2).pattern
    assert found == Pdag(4, [(0, 2), (1, 2), (2, 3)])


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(1)
    return correlations_of(sample(rng, 40, random_dag(rng, 40, 0.1), 200))


def test_neither_order_nor_threads_matter(noisy):
    order = np.random.default_rng(0).permutation(40)
    shuffled = pc_stable(noisy.among(order), 0.05, threads=3).pattern
    arcs, links = (order[np.array(edges)].tolist() for edges in (shuffled.arcs(), shuffled.links()))
    assert Pdag(40, arcs, links) == pc_stable(noisy, 0.05).pattern


def test_a_hubs_sets_are_shared_out_and_give_the_same_skeleton(monkeypatch):
    rng = np.random.default_rng(0)
    arcs = {(0, node) for node in range(1, 14)} | random_dag(rng, 14, 0.15, past=1)
    correlations = correlations_of(sample(rng, 14, arcs, 3000))
    whole = find_skeleton(correlations, 0.05, math.inf)
    monkeypatch.setattr(separation, "LEAST_HUB_TESTS", 50)
    assert len(list(separation._pieces(np.arange(1), np.array([13]), 5, threads=1))) > 100
    for ours, theirs in zip(find_skeleton(correlations, 0.05, math.inf, 0, 3), whole, strict=True):
        assert np.array_equal(ours, theirs)
    assert whole.sets.shape[1] > 5


def test_the_budget_keeps_the_last_finished_level(noisy):
    whole = find_skeleton(noisy, 0.05, math.inf)
    assert find_skeleton(noisy, 0.05, whole.tests).complete
    cut = find_skeleton(noisy, 0.05, 1000)
    assert not cut.complete
    assert cut.tests == 40 * 39 // 2
    assert cut.adjacent.sum() > whole.adjacent.sum()
    assert (cut.adjacent >= whole.adjacent).all()
