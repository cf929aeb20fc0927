"""PC-Stable (Colombo and Maathuis, 2014) with Fisher's z test, to any depth."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Bools, Ints, kernel
from twoslice.structure.correlations import Correlations
from twoslice.structure.equivalence import arcs_on_cycles, complete_pattern
from twoslice.structure.independence import critical_correlation, critical_z
from twoslice.structure.pc.separation import count_tests, separate_pairs
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import NO_RULES, Graph, Rules

NOT_SEPARATED = -1


class Skeleton(NamedTuple):
    """The undirected graph, and the set of nodes that separated each pair without an edge."""

    adjacent: Bools  # (nodes, nodes)
    separator: Ints  # (nodes, nodes): a row of `sets`; NOT_SEPARATED if adjacent or never tested
    sets: Ints  # (sets, largest size), padded with -1; the first is empty
    tests: int
    complete: bool

    def links(self) -> tuple[Edge, ...]:
        return tuple((a, b) for a, b in np.argwhere(np.triu(self.adjacent)).tolist())


def pc_stable(
    correlations: Correlations,
    alpha: float,
    max_tests: float = math.inf,
    past: int = 0,
    threads: int = 1,
    rules: Rules = NO_RULES,
) -> Graph:
    """The estimated equivalence class.

    Level k tests each edge given every set of k neighbours.
    A level that would pass `max_tests` is not begun, and the last finished level is oriented.
    """
    skeleton = find_skeleton(correlations, alpha, max_tests, past, threads, rules)
    if rules.table is not None:
        skeleton = _separate_forbidden(skeleton, correlations, alpha, max_tests, past, threads)
    return Graph(orient(skeleton, past, rules), skeleton.tests, skeleton.complete)


def orient(skeleton: Skeleton, past: int = 0, rules: Rules = NO_RULES) -> Pdag:
    linked = Pdag(len(skeleton.adjacent), links=skeleton.links())
    colliding = {(a, b) for a, b in np.argwhere(_colliding(*skeleton[:3])).tolist()}
    pattern = complete_pattern(linked, colliding, past, rules.directions(linked))
    # Forbidden directions alone can force a cycle.
    for arc in set(arcs_on_cycles(pattern)).difference(rules.required):
        pattern.remove(*arc)
    return pattern


def find_skeleton(
    correlations: Correlations,
    alpha: float,
    max_tests: float,
    past: int = 0,
    threads: int = 1,
    rules: Rules = NO_RULES,
    first_set: bool = False,
) -> Skeleton:
    """A pair keeps its separating set of highest p-value, or else the first that is tried."""
    z = critical_z(alpha)
    tested = ~np.eye(correlations.size, dtype=bool)
    tested[:past, :past] = False
    forbidden, required = rules.forbidden_matrix(len(tested)), rules.required_matrix(len(tested))
    required |= required.T
    tested &= ~(forbidden & forbidden.T | required)
    adjacent = tested & (abs(correlations.matrix) > critical_correlation(z, correlations.rows, 0))
    separator = np.where(tested & ~adjacent, np.int32(0), np.int32(NOT_SEPARATED))
    adjacent |= required
    sets = np.empty((1, 0), np.int32)
    tests = int(tested.sum()) // 2

    for level in count(1):
        degrees = adjacent.sum(axis=1)
        # A later node's parents separate it from the past, so slice t needs no tests of its own.
        nodes = past + np.flatnonzero(degrees[past:] > level)
        critical = critical_correlation(z, correlations.rows, level)
        needed = sum(count_tests(degree, level) for degree in degrees[nodes].tolist())
        complete = not needed or critical == 1
        if complete or tests + needed > max_tests:
            break
        tests += needed
        a, b, found = separate_pairs(
            correlations.matrix, adjacent, nodes, level, critical, first_set, threads
        )
        a, b, found = (each[~required[a, b]] for each in (a, b, found))
        adjacent[a, b] = adjacent[b, a] = False
        separator[a, b] = separator[b, a] = len(sets) + np.arange(len(found))
        sets = np.vstack([_padded(sets, level), found])
    return Skeleton(adjacent, separator, sets, tests, complete)


def _separate_forbidden(
    skeleton: Skeleton,
    correlations: Correlations,
    alpha: float,
    max_tests: float,
    past: int,
    threads: int,
) -> Skeleton:
    """A forbidden pair needs a separating set too, to tell if a common neighbour is a collider."""
    later = csr_array(skeleton.adjacent[past:])
    untested = (later.T @ later).toarray() & (skeleton.separator == NOT_SEPARATED)
    rules = Rules(skeleton.links(), ~(untested | skeleton.adjacent))
    more = find_skeleton(correlations, alpha, max_tests - skeleton.tests, past, threads, rules)
    width = max(skeleton.sets.shape[1], more.sets.shape[1])
    sets = [_padded(each.sets, width) for each in (skeleton, more)]
    found = more.separator != NOT_SEPARATED
    return Skeleton(
        skeleton.adjacent,
        np.where(found, len(skeleton.sets) + more.separator, skeleton.separator),
        np.vstack(sets),
        skeleton.tests + more.tests,
        skeleton.complete and more.complete,
    )


def _padded(sets: Ints, width: int) -> Ints:
    return np.pad(sets, [(0, 0), (0, width - sets.shape[1])], constant_values=-1)


@kernel
def collides(separator: Ints, sets: Ints, a: int, node: int, b: int) -> bool:
    """Whether a set without the node separated its neighbours a and b."""
    return separator[a, b] != NOT_SEPARATED and node not in sets[separator[a, b]]


@kernel
def _colliding(adjacent: Bools, separator: Ints, sets: Ints) -> Bools:
    """Marks each arc from a row's node into a collider."""
    arcs = np.zeros_like(adjacent)
    for node, row in enumerate(adjacent):
        neighbours = np.flatnonzero(row)
        for a in neighbours:
            for b in neighbours:
                if collides(separator, sets, int(a), node, int(b)):
                    arcs[a, node] = True
                    break
    return arcs
