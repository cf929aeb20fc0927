"""Which nodes' moves in the order affect each other, and which can be made at the same time."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twoslice.compute import Ints, kernel

GROUP = 32  # nodes at most, that lie together and move in turn
FREE = -1


class Contacts(NamedTuple):
    """A node's contacts are on its shortlist, or have it on theirs. A bit is 0 where not listed.

    A move in the order matters only when it passes a contact.
    """

    starts: Ints  # node i has the contacts `starts[i]:starts[i + 1]`
    others: Ints
    own_bits: Ints  # the other node, in the node's shortlist
    their_bits: Ints  # the node, in the other's


class Stage(NamedTuple):
    """Groups of nodes. No node is a member or a contact of two, so their moves are independent."""

    nodes: Ints
    starts: Ints  # of each group, and then the end

    def shares(self, count: int) -> list[Ints]:
        """At most so many lists of whole groups, of about the same length."""
        ends = self.starts[self.starts.searchsorted(np.linspace(0, len(self.nodes), count + 1))]
        return [self.nodes[start:end] for start, end in pairwise(np.unique(ends))]


def schedule(contacts: Contacts, nodes: Ints) -> list[Stage]:
    """Stages that move each of the nodes once."""
    stages: list[Stage] = []
    while len(nodes):
        stage = Stage(*_independent_groups(contacts, nodes))
        if len(stage.starts) <= 3:  # the rest lie round a hub or two
            return [*stages, Stage(nodes, np.array([0, len(nodes)]))]
        stages.append(stage)
        nodes = nodes[~np.isin(nodes, stage.nodes)]
    return stages


@kernel
def _independent_groups(contacts: Contacts, nodes: Ints) -> tuple[Ints, Ints]:
    """Greedily: a group spreads over contacts, to nodes that touch nothing that another claims."""
    size = len(contacts.starts) - 1
    claims, is_waiting = np.full(size, FREE), np.zeros(size, np.bool_)
    for node in nodes:
        is_waiting[node] = True
    taken, starts = np.empty(len(nodes), np.int64), np.zeros(len(nodes) + 1, np.int64)
    queue, group, count = np.empty(size + 1, np.int64), 0, 0
    for seed in nodes:
        queue[0], head, tail = seed, 0, 1
        while head < tail and count - starts[group] < GROUP:
            node, head = queue[head], head + 1
            own = contacts.others[contacts.starts[node] : contacts.starts[node + 1]]
            may_join = is_waiting[node] and claims[node] in (FREE, group)
            for other in own:
                may_join = may_join and claims[other] in (FREE, group)
            is_waiting[node] = False
            if may_join:
                taken[count], claims[node], count = node, group, count + 1
                for other in own:
                    if claims[other] == FREE:
                        claims[other], queue[tail], tail = group, other, tail + 1
        if count > starts[group]:
            group += 1
            starts[group] = count
    return taken[:count], starts[: group + 1]


@kernel
def find_contacts(listed: Ints, counts: Ints) -> Contacts:
    """From the shortlists, with -1 for a column that is no node here."""
    size = len(counts)
    # First by the listed node: who lists it, and where.
    ends = np.zeros(size + 1, np.int64)
    for node in range(size):
        for column in listed[node, 1 : counts[node]]:
            ends[column + 1] += column >= 0
    for column in range(size):
        ends[column + 1] += ends[column]
    filled = ends.copy()
    listers, bits = np.empty(ends[-1], np.int64), np.empty(ends[-1], np.int64)
    for node in range(size):
        for index in range(1, counts[node]):
            column = listed[node, index]
            if column >= 0:
                listers[filled[column]], bits[filled[column]] = node, np.int64(1) << index
                filled[column] += 1

    most = 2 * ends[-1]
    starts, others = np.zeros(size + 1, np.int64), np.empty(most, np.int64)
    own_bits, their_bits = np.zeros(most, np.int64), np.zeros(most, np.int64)
    entry_of, count = np.full(size, -1), 0
    for node in range(size):
        for entry in range(ends[node], ends[node + 1]):
            others[count], their_bits[count] = listers[entry], bits[entry]
            entry_of[listers[entry]] = count
            count += 1
        for index in range(1, counts[node]):
            column = listed[node, index]
            if column >= 0:
                if entry_of[column] < starts[node]:
                    others[count], entry_of[column] = column, count
                    count += 1
                own_bits[entry_of[column]] = np.int64(1) << index
        starts[node + 1] = count
    return Contacts(starts, others[:count], own_bits[:count], their_bits[:count])
