"""One level of PC-Stable's tests: every set of one size among each node's neighbours."""

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, squared, unsigned
from twoslice.stats.independence import DETERMINED


@kernel
def separate_nodes(
    matrix: Floats,
    nodes: Ints,
    starts: Ints,
    neighbours: Ints,
    weakest: Floats,
    sets: Ints,
    stop: Bools,
) -> None:
    """Run `_separate` on some nodes. Node i owns rows `starts[i]:starts[i + 1]` of the rest."""
    for node in nodes:
        own = slice(starts[node], starts[node + 1])
        if sets.shape[1] == 1:
            _separate_by_one(matrix, node, neighbours[own], weakest[own], sets[own].ravel())
        else:
            _separate(matrix, node, neighbours[own], weakest[own], sets[own], stop)


@kernel
def _separate_by_one(
    matrix: Floats, node: int, neighbours: Ints, weakest: Floats, best: Ints
) -> None:
    """`_separate` for the first level, where a node can have a thousand neighbours.

    One row at a time stays in the cache, and a better set is too common to be worth a branch.
    """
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
            weakest[j] = numerator / scale if better else weakest[j]
            best[j] = member if better else best[j]


@kernel
def _separate(
    matrix: Floats, node: int, neighbours: Ints, weakest: Floats, sets: Ints, stop: Bools
) -> None:
    """For each neighbour, find the set of other neighbours that best separates it from the node.

    `weakest` holds the squared partial correlations to beat, and is lowered whenever `sets`,
    of shape (neighbours, level), gets a better set.

    Sets are visited depth first. Layer d of each array is conditional on the first d members, so
    one more set costs one pass over the neighbours, and tests them all.
    """
    count, level = sets.shape
    covariance = np.empty((level, count, count))
    variance = np.ones((level, count))
    with_node = np.empty((level, count))
    node_variance = np.ones(level)
    _gather(matrix[node], neighbours, with_node[0])
    for i in range(count):
        _gather(matrix[neighbours[i]], neighbours, covariance[0, i])

    members = np.full(level, -1)
    depth = 0
    while depth >= 0 and not stop[0]:
        members[depth] += 1
        member = members[depth]
        if member > count - level + depth:
            depth -= 1
            continue
        if variance[depth, member] <= DETERMINED:
            continue
        precision = 1 / variance[depth, member]
        slope = with_node[depth, member] * precision
        unexplained = node_variance[depth] - slope * with_node[depth, member]
        if unexplained <= DETERMINED:
            continue

        if depth + 1 < level:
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
                weakest[j] = numerator / scale
                for position in range(level):
                    sets[j, position] = neighbours[members[position]]


@inner_kernel
def _gather(row: Floats, columns: Ints, out: Floats) -> None:
    for index in range(len(columns)):
        out[index] = row[unsigned(columns[index])]
