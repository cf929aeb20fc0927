"""Forward-backward selection of one column's parents, among a list of candidates.

A pass over the rows for each candidate is costly. So after a pass over them all, selection goes on
among those that told something, and only then looks at all again.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, stop_flag
from twoslice.compute.draws import generator
from twoslice.structure.families import TIE
from twoslice.structure.mixed.columns import NO_COLUMN, count_groups
from twoslice.structure.mixed.scoring import (
    SCORE,
    Fitter,
    fit_with_each,
    may_join,
    surprise,
)

PROMISING = 7.0  # a `surprise`, which an unrelated column has less than one time in a hundred
MOST_CHANGES = 200  # each lowers the score, so only rounding could use up this many
NOBODY = -1
MOST_ENTRIES = 2**22  # of the memo
ENTRIES_PER_PAIR = 8  # of columns
NODE, PARENT, CANDIDATE = 0, 1, 2  # a column's roles in the memo's keys


class Memo(NamedTuple):
    """A hash table of the fits that a search has made, as its runs ask for the same ones.

    A key is the exclusive or of a random number for each member of the family (Zobrist, 1970).
    Threads share the table without a lock: an entry is stored with the exclusive or of its key and
    its fit, so that one half written matches no key (Hyatt and Mann, 2002).
    """

    keys: Ints  # (3, columns + 1): for each column in each role
    entries: Ints  # (a power of 2, 4): a fit's bits, and then their check


class Selection(NamedTuple):
    """The workspace. A candidate is a place in the list."""

    fitter: Fitter
    memo: Memo
    improves: Bools  # (candidates,): whether each would, beside the parents or in place of one
    pool: Ints  # the candidates that are looked at
    parents: Ints  # as columns, as is the next
    tried: Ints
    places: Ints  # of `tried`, in the pool
    missed: Ints  # those of `tried` that the memo lacks
    missed_places: Ints  # in `tried`
    fits: Floats
    missed_fits: Floats
    stop: Bools
    most_passes: int  # over all candidates


def empty_memo(columns: int) -> Memo:
    size = min(2 ** (ENTRIES_PER_PAIR * columns**2).bit_length(), MOST_ENTRIES)
    keys = generator(0, "memo").integers(2**63, size=(3, columns + 1))
    return Memo(keys, np.zeros((size, 4), np.int64))


def empty_selection(fitter: Fitter, memo: Memo, candidates: int) -> Selection:
    improves = np.zeros(candidates, bool)
    lists, fits = np.empty((6, candidates + 1), np.int32), np.empty((2, candidates + 1, 3))
    return Selection._make([fitter, memo, improves, *lists, *fits, stop_flag(), MOST_CHANGES])


@kernel
def select_mixed(
    node: int,
    listed: Ints,
    watched: Bools,
    allowed: Bools,
    chosen: Ints,
    count: int,
    fixed: int,
    work: Selection,
) -> tuple[int, float]:
    """As `select`, with `chosen` as places in `listed`. It sets `improves` for those `watched`."""
    count = _within_limits(node, listed, chosen, count, fixed, work)
    size, is_whole = count - count, False  # for a literal 0, numba would compile its callees again
    changes = passes = 0
    while True:
        size, value, added, dropped = _best_change(
            node, listed, allowed, chosen[:count], fixed, size, work
        )
        is_settled = added == NOBODY and dropped == NOBODY
        changes += not is_settled
        is_done = is_settled and (is_whole or passes == work.most_passes)
        if is_done or changes > MOST_CHANGES or work.stop[0]:
            return count, value
        if dropped != NOBODY:
            count -= 1
            chosen[dropped] = chosen[count]
        if added != NOBODY:
            chosen[count] = added
            count += 1
        is_whole = is_settled
        if is_whole:
            size, passes = 0, passes + 1
            for candidate in range(len(listed)):
                work.improves[candidate], work.pool[size] = False, candidate
                size += watched[candidate]


@inner_kernel
def _within_limits(
    node: int, listed: Ints, chosen: Ints, count: int, fixed: int, work: Selection
) -> int:
    """Keep those of the chosen that the node can have together. Returns their count."""
    columns, kept = work.fitter.columns, 0
    for place in range(count):
        column, groups = listed[chosen[place]], count_groups(columns, work.parents[:kept])
        has_room = kept < work.fitter.score.most_parents
        if place < fixed or (has_room and may_join(columns, node, groups, column)):
            chosen[kept], work.parents[kept] = chosen[place], column
            kept += 1
    return kept


@inner_kernel
def _best_change(
    node: int, listed: Ints, allowed: Bools, chosen: Ints, fixed: int, size: int, work: Selection
) -> tuple[int, float, int, int]:
    """Returns the pool's new size, the score, the candidate to add, and the place to drop.

    An addition that helps comes before any drop or swap.
    """
    count, fits = len(chosen), work.fits
    size = _without(work.pool[:size], chosen)
    value = best = math.inf
    added = dropped = NOBODY
    for turn in range(1 + count - fixed):
        place = fixed + turn - 1 if turn else NOBODY
        tried = _try_pool(node, listed, chosen, place, size, work)
        if not turn:
            value = best = fits[tried, SCORE]
        if fits[tried, SCORE] < best - TIE:
            best, added, dropped = fits[tried, SCORE], NOBODY, place
        for index in range(tried):
            candidate, score = work.pool[work.places[index]], fits[index, SCORE]
            work.improves[candidate] |= score < value - TIE
            if score < best - TIE and allowed[candidate]:
                best, added, dropped = score, candidate, place
            if not turn and score > value and surprise(fits[tried], fits[index]) < PROMISING:
                work.pool[work.places[index]] = NOBODY
        size = _without(work.pool[:size], chosen)
        if not turn and added != NOBODY:
            break
    return size, value, added, dropped


@inner_kernel
def _try_pool(node: int, listed: Ints, chosen: Ints, place: int, size: int, work: Selection) -> int:
    """Fit the chosen but for one place, with each of the pool that may join, and last with none."""
    columns, count, tried = work.fitter.columns, 0, 0
    for index, candidate in enumerate(chosen):
        work.parents[count] = listed[candidate]
        count += index != place
    groups = count_groups(columns, work.parents[:count])
    for index in range(size if count < work.fitter.score.most_parents else 0):
        work.tried[tried], work.places[tried] = listed[work.pool[index]], index
        tried += may_join(columns, node, groups, work.tried[tried])
    work.tried[tried] = NO_COLUMN
    _recall_or_fit(node, work.parents[:count], work.tried[: tried + 1], work)
    return tried


@inner_kernel
def _without(pool: Ints, chosen: Ints) -> int:
    """Close the gaps that the chosen and NOBODY leave. Returns the new size."""
    size = 0
    for candidate in pool:
        is_kept = candidate != NOBODY
        for other in chosen:
            is_kept &= other != candidate
        pool[size] = candidate
        size += is_kept
    return size


@inner_kernel
def _recall_or_fit(node: int, parents: Ints, candidates: Ints, work: Selection) -> None:
    """As `fit_with_each`. It sorts the parents, as their order would change the last bits."""
    memo = work.memo
    family, last, count = memo.keys[NODE, node], len(memo.entries) - 1, 0
    for place, parent in enumerate(parents):
        family ^= memo.keys[PARENT, parent]
        while place and parents[place - 1] > parent:
            parents[place] = parents[place - 1]
            place -= 1
        parents[place] = parent
    bits, new_bits = work.fits.view(np.int64), work.missed_fits.view(np.int64)
    for index, candidate in enumerate(candidates):
        key = family ^ memo.keys[CANDIDATE, candidate]
        entry = memo.entries[key & last]
        for part in range(3):
            bits[index, part] = entry[part]
            key ^= bits[index, part]
        work.missed[count], work.missed_places[count] = candidate, index
        count += key != entry[3]
    if count:
        fit_with_each(work.fitter, node, parents, work.missed[:count], work.missed_fits)
    for index in range(count):
        key = family ^ memo.keys[CANDIDATE, work.missed[index]]
        entry = memo.entries[key & last]
        for part in range(3):
            entry[part] = bits[work.missed_places[index], part] = new_bits[index, part]
            key ^= new_bits[index, part]
        entry[3] = key
