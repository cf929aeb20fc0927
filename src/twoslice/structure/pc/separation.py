"""One level of PC-Stable's tests: every set of one size among each node's neighbours."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import (
    Bools,
    Floats,
    Ints,
    inner_kernel,
    kernel,
    parallel_map,
    squared,
    stop_flag,
    unsigned,
)
from twoslice.structure.independence import DETERMINED

PIECES_PER_THREAD, LEAST_PIECE_TESTS = 16, 500_000
# A hub's sets are cut into pieces too, in a way that does not depend on the threads.
LEAST_HUB_TESTS, HUB_PIECES = 5_000_000, 2000


class Level(NamedTuple):
    matrix: Floats  # of correlations
    starts: Ints  # node i has `neighbours[starts[i]:starts[i + 1]]`
    neighbours: Ints
    size: int  # of each set
    critical: float  # the partial correlation under which a set separates
    first_set: bool  # whether a pair keeps the first such set, or the one of highest p-value


def count_tests(degree: int, size: int) -> int:
    return math.comb(degree, size) * (degree - size)


def separate_pairs(
    matrix: Floats,
    adjacent: Bools,
    nodes: Ints,
    size: int,
    critical: float,
    first_set: bool,
    threads: int,
) -> tuple[Ints, Ints, Ints]:
    """The pairs that `size` neighbours of one of the `nodes` separate, each with its set."""
    owners, neighbours = np.divmod(np.flatnonzero(adjacent), len(adjacent))
    starts = np.searchsorted(owners, np.arange(len(adjacent) + 1))
    level = Level(matrix, starts, neighbours, size, critical, first_set)

    def run(piece: tuple[Ints, Ints]) -> tuple[Ints, Floats, Ints]:
        return _separate_nodes(level, *piece, stop_flag())

    found = parallel_map(run, _pieces(nodes, np.diff(starts), size, threads), threads)
    ends, weakest, sets = map(np.concatenate, zip(*found, strict=True))
    # Both ends of an edge may have found a set. A tie goes to the lower node, then the earlier set.
    order = np.lexsort([ends, weakest])
    low, high = np.sort([owners[ends[order]], neighbours[ends[order]]], axis=0)
    _, best = np.unique(low * len(adjacent) + high, return_index=True)
    return low[best], high[best], sets[order[best]]


def _pieces(nodes: Ints, degrees: Ints, size: int, threads: int) -> Iterator[tuple[Ints, Ints]]:
    """Some nodes, and the places among their neighbours with which each of the sets begins."""
    nodes = nodes[np.argsort(-degrees[nodes])]
    tests = [count_tests(degree, size) for degree in degrees[nodes].tolist()]
    most = max(LEAST_HUB_TESTS, sum(tests) // HUB_PIECES)
    hubs = sum(count > most for count in tests)
    for hub in nodes[:hubs]:
        for prefix in _prefixes(int(degrees[hub]), size, most):
            yield np.array([hub]), np.array(prefix, np.int64)
    stride = min(
        len(nodes) - hubs, max(1, min(threads * PIECES_PER_THREAD, sum(tests) // LEAST_PIECE_TESTS))
    )
    for first in range(hubs, hubs + stride):
        yield nodes[first::stride].copy(), np.empty(0, np.int64)


def _prefixes(
    degree: int, size: int, most: int, prefix: tuple[int, ...] = ()
) -> Iterator[tuple[int, ...]]:
    """Beginnings of sets, in order, of which none leads to more than `most` tests."""
    start, lacking = prefix[-1] + 1 if prefix else 0, size - len(prefix)
    if lacking == 1 or math.comb(degree - start, lacking) * (degree - size) <= most:
        yield prefix
        return
    for member in range(start, degree - lacking + 1):
        yield from _prefixes(degree, size, most, (*prefix, member))


@kernel
def _separate_nodes(
    level: Level, nodes: Ints, prefix: Ints, stop: Bools
) -> tuple[Ints, Floats, Ints]:
    """The places in `level.neighbours` that a set separates, with their `weakest` and `sets`."""
    count = np.sum(level.starts[nodes + 1] - level.starts[nodes])
    ends, weakest = np.empty(count, np.int64), np.full(count, squared(level.critical))
    sets = np.full((count, level.size), -1, np.int32)
    done = 0
    for node in nodes:
        start, end = level.starts[node], level.starts[node + 1]
        rows, neighbours = slice(done, done + end - start), level.neighbours[start:end]
        ends[rows] = np.arange(start, end)
        if level.size == 1:
            _separate_by_one(level, node, neighbours, weakest[rows], sets[rows].ravel())
        else:
            _separate(level, node, neighbours, prefix, weakest[rows], sets[rows], stop)
        done += end - start
    found = np.flatnonzero(sets[:, 0] >= 0)
    return ends[found], weakest[found], sets[found]


@kernel
def _separate_by_one(
    level: Level, node: int, neighbours: Ints, weakest: Floats, best: Ints
) -> None:
    """`_separate` for the first level, where a node can have a thousand neighbours.

    One row at a time stays in the cache, and a better set is too common to be worth a branch.
    """
    matrix, to_beat = level.matrix, 0.0 if level.first_set else 1.0
    with_node, shared = np.empty(len(neighbours)), np.empty(len(neighbours))
    _gather(matrix[node], neighbours, with_node)
    for index, member in enumerate(neighbours):
        slope = with_node[index]
        unexplained = 1 - slope * slope
        if unexplained <= DETERMINED:
            continue
        _gather(matrix[member], neighbours, shared)
        for j in range(len(neighbours)):
            scale = (1 - shared[j] * shared[j] - DETERMINED) * unexplained
            numerator = squared(with_node[j] - shared[j] * slope)
            better = numerator < weakest[j] * scale
            weakest[j] = to_beat * numerator / scale if better else weakest[j]
            best[j] = member if better else best[j]


@kernel
def _separate(
    level: Level,
    node: int,
    neighbours: Ints,
    prefix: Ints,
    weakest: Floats,
    sets: Ints,
    stop: Bools,
) -> None:
    """For each neighbour, find the set of other neighbours that best separates it from the node.

    `weakest` holds the squared partial correlations to beat, and is lowered whenever `sets`,
    of shape (neighbours, size), gets a better set. Under `first_set` it falls to 0, which no
    later set beats.

    Sets are visited depth first. Layer d of each array is conditional on the first d members, so
    one more set costs one pass over the neighbours, and tests them all.
    """
    count, size = sets.shape
    matrix, to_beat = level.matrix, 0.0 if level.first_set else 1.0
    covariance = np.empty((size, count, count))
    variance = np.ones((size, count))
    with_node = np.empty((size, count))
    node_variance = np.ones(size)
    _gather(matrix[node], neighbours, with_node[0])
    for i in range(count):
        _gather(matrix[neighbours[i]], neighbours, covariance[0, i])

    members = np.full(size, -1)
    depth = 0
    while depth >= 0 and not stop[0]:
        members[depth] += 1
        member = members[depth]
        if member > count - size + depth:
            depth -= 1
            continue
        if depth < len(prefix) and member != prefix[depth]:
            continue
        if variance[depth, member] <= DETERMINED:
            continue
        precision = 1 / variance[depth, member]
        slope = with_node[depth, member] * precision
        unexplained = node_variance[depth] - slope * with_node[depth, member]
        if unexplained <= DETERMINED:
            continue

        if depth + 1 < size:
            node_variance[depth + 1] = unexplained
            for j in range(count):
                shared = covariance[depth, member, j]
                variance[depth + 1, j] = variance[depth, j] - shared * shared * precision
                with_node[depth + 1, j] = with_node[depth, j] - shared * slope
            for i in range(member + 1, count):
                share = covariance[depth, member, i] * precision
                for j in range(count):
                    covariance[depth + 1, i, j] = (
                        covariance[depth, i, j] - share * covariance[depth, member, j]
                    )
            depth += 1
            members[depth] = member
            continue

        # A better set is rare, so a first pass without branches only asks whether there is one.
        # The set's own members have no variance left, and never pass.
        better = False
        for j in range(count):
            shared = covariance[depth, member, j]
            scale = (variance[depth, j] - shared * shared * precision - DETERMINED) * unexplained
            better |= squared(with_node[depth, j] - shared * slope) < weakest[j] * scale
        if not better:
            continue
        for j in range(count):
            shared = covariance[depth, member, j]
            scale = (variance[depth, j] - shared * shared * precision - DETERMINED) * unexplained
            numerator = squared(with_node[depth, j] - shared * slope)
            if numerator < weakest[j] * scale:
                weakest[j] = to_beat * numerator / scale
                for position in range(size):
                    sets[j, position] = neighbours[members[position]]


@inner_kernel
def _gather(row: Floats, columns: Ints, out: Floats) -> None:
    for index in range(len(columns)):
        out[index] = row[unsigned(columns[index])]
