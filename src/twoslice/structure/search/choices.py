"""A node's best parents among whichever of its shortlist precede it.

Sets are bits of the shortlist. A *choice* is a set of parents, the set of candidates that would
each improve it, and its score. It stands for as long as its parents precede the node and none of
those candidates does, so a few remembered choices answer nearly every question.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, squared
from twoslice.stats.selection import Regression, Score, new_regression, select
from twoslice.structure.search.families import Families
from twoslice.structure.search.problem import Problem
from twoslice.structure.search.shortlists import WIDTH, Shortlists

REMEMBERED = 64

Choice = tuple[int, int, float]


class Memory(NamedTuple):
    """Each node's known choices, best first, and all that it takes to find another."""

    parents: Ints  # (nodes, REMEMBERED)
    wanted: Ints
    scores: Floats
    counts: Ints
    lists: Shortlists
    required: Ints
    score: Score
    allowed: Bools  # (WIDTH,): scratch, as are the next two
    chosen: Ints
    work: Regression


@kernel
def empty_memory(problem: Problem, lists: Shortlists) -> Memory:
    shape = (len(lists.counts), REMEMBERED)
    return Memory(
        np.empty(shape, np.int64),
        np.empty(shape, np.int64),
        np.empty(shape),
        np.zeros(shape[0], np.int64),
        lists,
        problem.required,
        problem.score,
        np.zeros(WIDTH, np.bool_),
        np.empty(WIDTH, np.int32),
        new_regression(WIDTH, WIDTH),
    )


@inner_kernel
def first_bits(count: int) -> int:
    """The set of a shortlist's first candidates. Bit 0 is the node itself."""
    return ((1 << min(count, WIDTH - 1)) - 1) << 1


@inner_kernel
def stands(choice: Choice, available: int) -> bool:
    return not (choice[0] & ~available) | (choice[1] & available)


@inner_kernel
def choose(memory: Memory, node: int, available: int, former: int) -> Choice:
    """`former` holds the parents that the node had when other candidates preceded it."""
    known = memory.parents[node]
    for index in range(memory.counts[node]):
        if not known[index] & ~available:
            best = known[index], memory.wanted[node, index], memory.scores[node, index]
            if stands(best, available):
                return best
            found = _improve(memory, node, available, best[0] | former & available)
            if found[2] >= best[2]:
                found = _improve(memory, node, available, best[0])
            break
    else:
        found = _improve(memory, node, available, former & available)
    _remember(memory, node, found)
    return found


@inner_kernel
def anticipate(memory: Memory, graph: Families, node: int, held: int) -> None:
    """Remember the choices in which a parent gives way to its own parents.

    Those may help only together, so that adding them one by one would not find them.
    """
    columns = memory.lists.columns[node, : memory.lists.counts[node]]
    for index in range(1 + memory.required[node], len(columns)):
        if held >> index & 1 and graph.counts[columns[index]] > 1:
            instead = held ^ int(np.int64(1) << index)
            for grandparent in graph.parents[columns[index], : graph.counts[columns[index]]]:
                for other in range(1, len(columns)):
                    instead |= (columns[other] == grandparent) << other
            _remember(memory, node, _improve(memory, node, instead, instead))


@inner_kernel
def _improve(memory: Memory, node: int, available: int, start: int) -> Choice:
    score, work, width = memory.score, memory.work, memory.lists.counts[node]
    allowed, chosen, fixed = memory.allowed[:width], memory.chosen, memory.required[node]
    itself = count = width - width  # a literal 0 would compile `select` a second time
    for index in range(width):
        allowed[index] = available >> index & 1
        chosen[count] = index
        count += start >> index & 1
    count = min(count, max(score.most_parents, fixed))
    block = memory.lists.blocks[node]
    count, value = select(block, itself, allowed, chosen, count, fixed, score, work)

    parents = wanted = 0
    for index in range(count):
        parents |= np.int64(1) << chosen[index]
    enough = work.variance[0] * -math.expm1(-score.penalty / score.rows)
    for index in range(1, width):
        variance = work.variance[index]
        helps = (squared(work.covariance[index]) > enough * variance) & (variance > score.floor)
        wanted |= helps << index
    return parents, wanted & ~available, value


@inner_kernel
def _remember(memory: Memory, node: int, choice: Choice) -> None:
    parents, wanted, scores = memory.parents[node], memory.wanted[node], memory.scores[node]
    if memory.counts[node] == REMEMBERED:
        memory.counts[node] = 0
    index = memory.counts[node]
    memory.counts[node] += 1
    while index and scores[index - 1] >= choice[2]:
        parents[index], wanted[index] = parents[index - 1], wanted[index - 1]
        scores[index] = scores[index - 1]
        index -= 1
    parents[index], wanted[index], scores[index] = choice
