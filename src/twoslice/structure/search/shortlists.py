"""The few columns among which each node chooses its parents while the order changes."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Bools, Floats, Ints, kernel, one_blas_thread, parallel_map, spans
from twoslice.structure.correlations import AnyCorrelations
from twoslice.structure.families import NODES_PER_PIECE, Families
from twoslice.structure.pdag import NodeLists, node_lists
from twoslice.structure.rules import Forbidden, Rules
from twoslice.structure.scores import Scorer
from twoslice.structure.stepwise import insert_ranked

WIDTH = 64  # so that a set of a node's candidates is the bits of one integer
# How a candidate can be related to a node, the closest first. Among those of one relation, the size
# of the correlation decides.
FAVOURED, NEIGHBOUR, PARENT_OF_NEIGHBOUR, TWO_AWAY, UNRELATED = range(5)
SURE_PARENTS = 24  # current parents that are sure of a place; more would crowd out better ones


class Shortlists(NamedTuple):
    """Each array but `blocks` has a row for each node."""

    columns: Ints  # (nodes, WIDTH): the node itself, its parents, then other candidates
    counts: Ints
    required: Ints  # how many of its first candidates are
    current: Ints  # the bits of its parents
    starts: Ints  # of its block
    blocks: Floats  # the correlations among each one's columns, flattened and end to end

    def of(self, nodes: Ints) -> "Shortlists":
        return Shortlists._make([*(array[nodes] for array in self[:-1]), self.blocks])

    def with_contacts(self, nodes: Ints) -> Bools:
        """Marks these nodes, the columns on their shortlists, and the nodes that list them."""
        marked = np.zeros(len(self.counts), dtype=bool)
        marked[nodes] = True
        marked[:] = marked[self.columns].any(axis=1)
        marked[self.columns[nodes]] = True
        return marked


class Contacts(NamedTuple):
    """A node's contacts are on its shortlist, or have it on theirs. A bit is 0 where not listed.

    A move in the order matters only when it passes a contact.
    """

    starts: Ints  # node i has the contacts `starts[i]:starts[i + 1]`
    others: Ints
    node_bits: Ints  # the other node, in the node's shortlist
    other_bits: Ints  # the node, in the other's


def make_shortlists(
    correlations: AnyCorrelations,
    past: int,
    rules: Rules,
    graph: Families,
    favoured: csr_array,
    threads: int,
) -> Shortlists:
    """Without blocks. A list's unused places repeat its node."""
    size, arcs = correlations.size, graph.adjacency()
    columns = np.arange(size, dtype=np.int32)[:, None].repeat(WIDTH, axis=1)
    counts, current, starts = np.zeros((3, size), np.int64)
    lists = Shortlists(columns, counts, rules.required_counts(size), current, starts, np.empty(0))
    related, forbidden = _related(arcs, favoured, past), rules.forbidden(size)

    def fill(span: slice) -> None:
        nodes, seen_by = np.arange(span.start, span.stop), np.full(size, -1)
        found = np.empty((len(nodes) * size, 3), np.int32)
        found = found[: _list_candidates(lists, nodes, related, forbidden, seen_by, found)]
        owners, candidates, relations = found.T
        ranks = 2.0 * (UNRELATED - relations) + abs(correlations.pairs(owners, candidates))
        _keep_closest(lists, nodes, graph, found, ranks, np.empty(WIDTH))

    parallel_map(fill, spans(past, size, NODES_PER_PIECE), threads)
    return lists


@one_blas_thread()
def with_blocks(
    lists: Shortlists, scorer: Scorer, correlations: AnyCorrelations, threads: int
) -> Shortlists:
    ends = np.append(0, np.square(lists.counts * scorer.score.terms).cumsum())
    blocks = np.empty(ends[-1])

    def fill(span: slice) -> None:
        columns, counts = lists.columns[span], lists.counts[span]
        scorer.fill_blocks(correlations, columns, counts, blocks[ends[span.start] :])

    parallel_map(fill, spans(0, len(lists.counts), NODES_PER_PIECE), threads)
    return lists._replace(starts=ends[:-1], blocks=blocks)


def _related(arcs: csr_array, favoured: csr_array, past: int) -> tuple[NodeLists, ...]:
    """For each relation, a list for each node. Those of the indirect ones are its neighbours'."""
    size, skeleton = arcs.shape[0], arcs + arcs.T
    # The children of a lagged column need have nothing to do with each other.
    of_later = np.maximum(skeleton.indptr, skeleton.indptr[past]), skeleton.indices
    everyone = np.arange(size if size <= WIDTH else 0)
    unrelated = np.arange(size + 1) * len(everyone), np.tile(everyone, size)
    lists = *map(node_lists, (favoured, skeleton, arcs)), of_later, unrelated
    return tuple((starts.astype(np.int32), ends.astype(np.int32)) for starts, ends in lists)


@kernel
def _list_candidates(
    lists: Shortlists,
    nodes: Ints,
    related: tuple[NodeLists, ...],
    forbidden: Forbidden,
    seen_by: Ints,
    found: Ints,
) -> int:
    """Begin each list with the node and its parents. Returns how many rows of `found` it fills.

    Each holds a node, a further candidate, and their relation.
    """
    (kinds, table), count = forbidden, 0
    for node in nodes:
        starts, columns = related[PARENT_OF_NEIGHBOUR]
        parents = columns[starts[node] : starts[node + 1]]
        seen_by[node], lists.counts[node] = node, 1
        for parent in parents[: max(SURE_PARENTS, lists.required[node])]:
            seen_by[parent], lists.columns[node, lists.counts[node]] = node, parent
            lists.counts[node] += 1
        starts, columns = related[NEIGHBOUR]
        itself, neighbours = lists.columns[node, :1], columns[starts[node] : starts[node + 1]]
        enough = count + WIDTH - lists.counts[node]
        for relation, (starts, columns) in enumerate(related):
            if count >= enough:
                break
            for via in neighbours if PARENT_OF_NEIGHBOUR <= relation <= TWO_AWAY else itself:
                for column in columns[starts[via] : starts[via + 1]]:
                    if seen_by[column] != node and not table[kinds[node], kinds[column]]:
                        found[count, 0], found[count, 1], found[count, 2] = node, column, relation
                        seen_by[column] = node
                        count += 1
    return count


@kernel
def _keep_closest(
    lists: Shortlists, nodes: Ints, graph: Families, found: Ints, ranks: Floats, kept_ranks: Floats
) -> None:
    """Fill up each list with its node's candidates of the highest ranks, and mark its parents."""
    row = 0
    for node in nodes:
        listed, start, count = lists.columns[node], lists.counts[node], 0
        while row < len(found) and found[row, 0] == node:
            if start + count < WIDTH:
                kept_ranks[count] = -1
                count += 1
            if ranks[row] > kept_ranks[count - 1]:
                insert_ranked(listed[start:], kept_ranks[:count], found[row, 1], ranks[row])
            row += 1
        lists.counts[node] += count
        for index in range(lists.counts[node]):
            for parent in graph.parents[node, : graph.counts[node]]:
                lists.current[node] |= (listed[index] == parent) << index


def find_contacts(listed: Ints, counts: Ints) -> Contacts:
    """From the shortlists, with -1 for a column that is no node here."""
    size, most = len(counts), 2 * int(counts.sum())
    starts, ends, entry_of = np.zeros((3, size + 2), np.int64)
    others, node_bits, other_bits, listers, bits = np.zeros((5, most), np.int64)
    _invert(listed, counts, ends, listers, bits)
    contacts = Contacts(starts[:-1], others, node_bits, other_bits)
    count = _join_contacts(listed, counts, (ends, listers), bits, entry_of - 1, contacts)
    return Contacts(starts[:-1], others[:count], node_bits[:count], other_bits[:count])


@kernel
def _invert(listed: Ints, counts: Ints, starts: Ints, listers: Ints, bits: Ints) -> None:
    """For each node, list those that list it, and its bit in each one's list: a counting sort."""
    for node in range(len(counts)):
        for column in listed[node, 1 : counts[node]]:
            starts[column + 2] += column >= 0
    for column in range(len(counts)):
        starts[column + 2] += starts[column + 1]
    for node in range(len(counts)):
        for index in range(1, counts[node]):
            after = listed[node, index] + 1
            if after:
                listers[starts[after]], bits[starts[after]] = node, np.int64(1) << index
                starts[after] += 1


@kernel
def _join_contacts(
    listed: Ints, counts: Ints, listers: NodeLists, bits: Ints, entry_of: Ints, contacts: Contacts
) -> int:
    """First those that list the node, and then the rest of its own list. Returns their total."""
    starts, others, node_bits, other_bits = contacts
    count = 0
    for node in range(len(counts)):
        for entry in range(listers[0][node], listers[0][node + 1]):
            others[count], other_bits[count] = listers[1][entry], bits[entry]
            entry_of[others[count]] = count
            count += 1
        for index in range(1, counts[node]):
            column = listed[node, index]
            if column >= 0:
                if entry_of[column] < starts[node]:
                    others[count], entry_of[column] = column, count
                    count += 1
                node_bits[entry_of[column]] = np.int64(1) << index
        starts[node + 1] = count
    return count
