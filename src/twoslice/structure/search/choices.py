"""A node's best parents among whichever of its shortlist precede it.

A set of candidates is an integer, with a bit for each entry of the shortlist. A *choice* is a set
of parents, the set of candidates that would each improve on them, and their score. It stays the
best while its parents precede the node and none of those candidates does, so a small cache of
choices saves nearly every regression.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import (
    Bools,
    Floats,
    Ints,
    inner_kernel,
    large_inner_kernel,
    squared,
    unsigned,
)
from twoslice.structure.curved.selection import Sweeps, empty_sweeps, select_terms
from twoslice.structure.families import Families
from twoslice.structure.mixed.selection import Selection, select_mixed
from twoslice.structure.scores import Score, Scorer
from twoslice.structure.search.shortlists import WIDTH, Shortlists
from twoslice.structure.stepwise import Stepwise, empty_stepwise, select

REMEMBERED = 64

Choice = tuple[int, int, float]


class ChoiceArrays(NamedTuple):
    """Many choices, as an array for each of their parts."""

    parents: Ints
    improving: Ints
    scores: Floats


class Known(NamedTuple):
    """Each node's known choices, best first."""

    choices: ChoiceArrays  # REMEMBERED places for each node
    counts: Ints


class ChoiceCache(NamedTuple):
    """The known choices, and all that it takes a thread to find another."""

    known: Known
    lists: Shortlists
    score: Score
    others: Bools  # (WIDTH,): all but the node itself
    allowed: Bools  # (WIDTH,): scratch, as are the rest
    chosen: Ints
    work: Stepwise
    sweeps: Sweeps | None  # for None, numba leaves out the branch that would use one
    mixed: Selection | None


def empty_choices(count: int) -> ChoiceArrays:
    return ChoiceArrays(np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count))


def nothing_known(size: int) -> Known:
    return Known(empty_choices(size * REMEMBERED), np.zeros(size, np.int64))


def make_cache(known: Known, lists: Shortlists, scorer: Scorer) -> ChoiceCache:
    scratch = np.zeros(WIDTH, bool), np.empty(WIDTH, np.int32), empty_stepwise(WIDTH, WIDTH)
    others, mixed = np.arange(WIDTH) > 0, scorer.selection(WIDTH)
    sweeps = empty_sweeps(WIDTH) if mixed is None else None
    return ChoiceCache(known, lists, scorer.score, others, *scratch, sweeps, mixed)


@inner_kernel
def get(choices: ChoiceArrays, index: int) -> Choice:
    return choices.parents[index], choices.improving[index], choices.scores[index]


@inner_kernel
def put(choices: ChoiceArrays, index: int, choice: Choice) -> None:
    choices.parents[index], choices.improving[index], choices.scores[index] = choice


@inner_kernel
def first_bits(count: int) -> int:
    """The set of a shortlist's first candidates. Bit 0 is the node itself."""
    return ((1 << min(count, WIDTH - 1)) - 1) << 1


@inner_kernel
def is_still_best(choice: Choice, available: int) -> bool:
    return not (choice[0] & ~available) | (choice[1] & available)


@inner_kernel
def choose(cache: ChoiceCache, node: int, available: int, former: int) -> Choice:
    """The best of the `available`. `former` holds the parents that the node had before it moved."""
    known, first = cache.known.choices, unsigned(node * REMEMBERED)
    start, to_beat = former & available, math.inf
    for index in range(first, first + cache.known.counts[node]):
        if not known.parents[index] & ~available:
            best = get(known, index)
            if is_still_best(best, available):
                return best
            start, to_beat = best[0], best[2]
            break
    return _find(cache, node, available, former & available, start, to_beat)


@large_inner_kernel
def _find(
    cache: ChoiceCache, node: int, available: int, former: int, start: int, to_beat: float
) -> Choice:
    """Improve on both sets of parents together or, if that does not beat it, on `start` alone."""
    for parents in (start | former, start):
        found = _improve(cache, node, available, parents)
        if found[2] < to_beat:
            break
    _remember(cache, node, found)
    return found


@inner_kernel
def anticipate(cache: ChoiceCache, graph: Families, node: int, current: int) -> None:
    """Remember the choices in which a parent gives way to its own parents.

    Those may help only together, so that adding them one by one would not find them.
    """
    columns = cache.lists.columns[node, : cache.lists.counts[node]]
    for index in range(1 + cache.lists.required[node], len(columns)):
        if current >> index & 1 and graph.counts[columns[index]] > 1:
            instead = current ^ int(np.int64(1) << index)
            for grandparent in graph.parents[columns[index], : graph.counts[columns[index]]]:
                for other in range(1, len(columns)):
                    instead |= (columns[other] == grandparent) << other
            _find(cache, node, instead, instead, instead, math.inf)


@inner_kernel
def _improve(cache: ChoiceCache, node: int, available: int, start: int) -> Choice:
    width, chosen = cache.lists.counts[node], cache.chosen
    count = width - width  # for a literal 0, numba would compile `select` again
    for index in range(width):
        cache.allowed[index] = available >> index & 1
        chosen[count] = index
        count += start >> index & 1
    count = min(count, max(cache.score.most_parents, cache.lists.required[node]))
    count, improving, value = _select(cache, cache.sweeps, cache.mixed, node, count)
    parents = 0
    for index in range(count):
        parents |= np.int64(1) << chosen[index]
    return parents, improving & ~available, value


@inner_kernel
def _select(
    cache: ChoiceCache, sweeps: Sweeps | None, mixed: Selection | None, node: int, count: int
) -> tuple[int, int, float]:
    """Improve on `cache.chosen[:count]`. Returns their new count, and the rest of a choice."""
    score, work, width, improving = cache.score, cache.work, cache.lists.counts[node], 0
    allowed, chosen, fixed = cache.allowed[:width], cache.chosen, cache.lists.required[node]
    if sweeps is not None:
        start, itself, size = cache.lists.starts[node], width - width, width * score.terms
        block = cache.lists.blocks[start : start + size * size].reshape(size, size)
        if score.terms > 1:
            count, value = select_terms(
                block, sweeps.members[:0], allowed, chosen, count, fixed, score, sweeps
            )
            for index in range(1, width):
                improving |= sweeps.improves[index] << index
            return count, improving, value
        count, value = select(block, itself, allowed, chosen, count, fixed, score, work)
        enough = work.variance[0] * -math.expm1(-score.penalty / score.rows)
        for index in range(1, width):
            variance = work.variance[index]
            helps = (squared(work.covariance[index]) > enough * variance) & (variance > score.floor)
            improving |= helps << index
    if mixed is not None:
        listed = cache.lists.columns[node, :width]
        count, value = select_mixed(
            int(np.int64(listed[0])), listed, cache.others, allowed, chosen, count, fixed, mixed
        )
        for index in range(1, width):
            improving |= mixed.improves[index] << index
    return count, improving, value


@inner_kernel
def _remember(cache: ChoiceCache, node: int, choice: Choice) -> None:
    (known, counts), first = cache.known, unsigned(node * REMEMBERED)
    index = first + counts[node] % REMEMBERED  # a full list starts afresh
    counts[node] = index - first + 1
    while index > first and known.scores[index - 1] >= choice[2]:
        put(known, index, get(known, index - 1))
        index -= 1
    put(known, index, choice)
