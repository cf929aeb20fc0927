"""PC-Stable by the rules of TETRAD, which the paper ran. docs/reproducing.md cites the source.

They depend on the order of the columns, and direct edges far worse than the library's own rules.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.special import comb

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.structure.equivalence import meek_demands
from twoslice.structure.pc import NOT_SEPARATED, Skeleton, collides
from twoslice.structure.pdag import NodeLists, Pdag
from twoslice.structure.pef.fusion import is_ancestor


def orient_in_turn(skeleton: Skeleton) -> Pdag:
    """Colliders node by node, then Meek's rules. No arrow is turned round, or closes a cycle."""
    incoming, sparse = skeleton.adjacent.copy(), csr_array(skeleton.adjacent)
    nearby = sparse.indptr, sparse.indices
    _direct_colliders(incoming, nearby, skeleton.separator, skeleton.sets)
    links = skeleton.links()
    arcs = [arc for link in links for arc in (link, link[::-1]) if not incoming[arc]]
    graph = Pdag(len(incoming), arcs, links)
    changed = True
    while changed:
        changed = False
        for link in graph.links():
            for arc in (link, link[::-1]):
                if meek_demands(graph, *arc) and not is_ancestor(incoming, nearby, *arc[::-1]):
                    graph.orient(*arc)
                    incoming[arc], changed = False, True
                    break
    return graph


@kernel
def _direct_colliders(incoming: Bools, nearby: NodeLists, separator: Ints, sets: Ints) -> None:
    """Row i of `incoming` marks the parents of node i, and the nodes linked to it."""
    starts, neighbours = nearby
    for node in range(len(incoming)):
        # Arcs into the node give it no new descendants, so the order of its pairs does not matter.
        around = neighbours[starts[node] : starts[node + 1]]
        allowed = [end for end in around if not is_ancestor(incoming, nearby, node, end)]
        for a in allowed:
            for b in allowed:
                if collides(separator, sets, a, node, b):
                    incoming[a, node] = False
                    break


def sequential_tests(skeleton: Skeleton) -> float:
    """How many tests a learner makes that leaves a pair at its first separating set.

    Ours tries every set of a level at once, which is quicker here, and so counts more.
    """
    size, separated = len(skeleton.adjacent), skeleton.separator != NOT_SEPARATED
    fell_at = np.where(separated, (skeleton.sets >= 0).sum(axis=1)[skeleton.separator], size)
    np.fill_diagonal(fell_at, 0)
    tests = float(math.comb(size, 2))
    for level in range(1, skeleton.sets.shape[1] + 1):
        adjacent = fell_at >= level
        places = adjacent.cumsum(axis=1) - 1  # among a node's neighbours
        all_sets = comb(places[:, -1], level)  # that one end of an edge can try
        tests += all_sets @ (fell_at > level).sum(axis=1)
        low, high = np.nonzero(np.triu(fell_at == level))
        sets = skeleton.sets[skeleton.separator[low, high], :level]
        by_low = adjacent[low[:, None], sets].all(axis=1)
        finder, other = np.where(by_low, [low, high], [high, low])
        members = places[finder[:, None], sets] - (sets > other[:, None])
        tests += all_sets[low[~by_low]].sum() + _rank(members, places[finder, -1]).sum()
    return tests


def _rank(members: Ints, choices: Ints) -> Floats:
    """From 1, the place of each row among the sets of its size, in lexicographic order."""
    size = members.shape[1]
    later = comb(choices[:, None] - 1 - members, np.arange(size, 0, -1)).sum(axis=1)
    return comb(choices, size) - later
