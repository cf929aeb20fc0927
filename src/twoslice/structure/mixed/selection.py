"""Forward-backward selection of one column's parents, among a list of candidates.

A pass over the rows for each candidate is costly. So after a pass over them all, selection goes on
among those that told something, and only then looks at all again.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, stop_flag
from twoslice.structure.mixed.columns import NO_COLUMN, Columns, count_groups
from twoslice.structure.mixed.memo import Memo, Unknown, empty_unknown, recall_or_fit
from twoslice.structure.mixed.scoring import SCORE, Fitter, make_fitter, may_join, surprise
from twoslice.structure.scores import TIE, Score

PROMISING = 7.0  # a `surprise`, which an unrelated column has less than one time in a hundred
MOST_CHANGES = 200  # each lowers the score, so only rounding could use up this many
NOBODY = -1


class Selection(NamedTuple):
    """The workspace. A candidate is a place in the list."""

    fitter: Fitter
    memo: Memo
    unknown: Unknown
    improves: Bools  # (candidates,): whether each would, beside the parents or in place of one
    pool: Ints  # the candidates that are looked at
    parents: Ints  # as columns, as is the next
    tried: Ints
    places: Ints  # of `tried`, in the pool
    fits: Floats
    stop: Bools


def empty_selection(columns: Columns, score: Score, memo: Memo, candidates: int) -> Selection:
    return Selection(
        make_fitter(columns, score, score.most_parents),
        memo,
        empty_unknown(candidates + 1),
        np.zeros(candidates, np.bool_),
        np.empty(candidates, np.int32),
        np.empty(candidates, np.int32),
        np.empty(candidates + 1, np.int32),
        np.empty(candidates, np.int32),
        np.empty((candidates + 1, 3)),
        stop_flag(),
    )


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
    changes = 0
    while True:
        size, value, added, dropped = _best_change(
            node, listed, allowed, chosen[:count], fixed, size, work
        )
        is_settled = added == NOBODY and dropped == NOBODY
        changes += not is_settled
        if (is_settled and is_whole) or changes > MOST_CHANGES or work.stop[0]:
            return count, value
        if dropped != NOBODY:
            count -= 1
            chosen[dropped] = chosen[count]
        if added != NOBODY:
            chosen[count] = added
            count += 1
        is_whole = is_settled
        if is_whole:
            size = 0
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
            candidate, own = work.pool[work.places[index]], fits[index, SCORE]
            work.improves[candidate] |= own < value - TIE
            if own < best - TIE and allowed[candidate]:
                best, added, dropped = own, candidate, place
            if not turn and own > value and surprise(fits[tried], fits[index]) < PROMISING:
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
    parents, candidates = work.parents[:count], work.tried[: tried + 1]
    recall_or_fit(work.memo, work.unknown, work.fitter, node, parents, candidates, work.fits)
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
