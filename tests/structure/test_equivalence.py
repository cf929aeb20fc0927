import numpy as np
import pytest
from naive.graphs import colliders, compelled, is_acyclic, random_dag

from twoslice.structure.equivalence import complete_pattern, equivalence_class, extend_to_dag
from twoslice.structure.pdag import Pdag


@pytest.mark.parametrize("past", [0, 2])
def test_class_keeps_the_arcs_that_all_equivalent_dags_share(past):
    rng = np.random.default_rng(past)
    for _ in range(80):
        arcs = random_dag(rng, 6, 0.45, past)
        pattern = equivalence_class(Pdag(6, arcs), past)
        assert set(pattern.arcs()) == compelled(arcs, past)
        assert pattern.skeleton() == Pdag(6, arcs).skeleton()


def test_known_directions_orient_all_that_they_imply():
    rng = np.random.default_rng(3)
    cases = [({(0, 1), (0, 2), (0, 3), (2, 3), (3, 1)}, [(2, 3)])]  # needs Meek's fourth rule
    for _ in range(60):
        arcs = random_dag(rng, 5, 0.7)
        cases.append((arcs, [arc for arc in sorted(arcs) if rng.random() < 0.2]))
    for arcs, known in cases:
        assert set(equivalence_class(Pdag(5, arcs), 0, known).arcs()) == compelled(arcs, 0, known)


def test_extension_is_a_member_of_the_class():
    rng = np.random.default_rng(0)
    for _ in range(100):
        arcs = random_dag(rng, 9, 0.35)
        member = set(extend_to_dag(equivalence_class(Pdag(9, arcs))).arcs())
        assert is_acyclic(member)
        assert len(member) == len(arcs)
        assert colliders(member) == colliders(arcs)


def test_a_pattern_with_no_member_still_becomes_acyclic():
    square = Pdag(4, links=[(0, 1), (1, 2), (2, 3), (0, 3)])
    dag = extend_to_dag(square)
    assert dag.skeleton() == square.skeleton()
    assert not dag.links()
    assert is_acyclic(set(dag.arcs()))


def test_conflicting_colliders_leave_a_link():
    path = Pdag(4, links=[(0, 1), (1, 2), (2, 3)])
    pattern = complete_pattern(path, {(0, 1), (2, 1), (1, 2), (3, 2)}, past=0)
    assert pattern == Pdag(4, [(0, 1), (3, 2)], [(1, 2)])
