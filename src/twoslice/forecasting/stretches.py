"""Which steps of the past are filtered, where some hide too many discrete cells for `beam`.

A gap among many discrete readings does that. The filter then takes the last *stretch* without such
a *crowded* step, as if it were a sequence. Any steps after that stretch are sampled.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.inference.mixture.budget import MAX_BRANCHES, BeamBudget, is_within_reach, step_sizes
from twoslice.model.conditionals import recent_sums

FEW_PAIRS = 1024  # a step with no more is never crowded: its cost lies in the continuous cells
# In the numbers that the branches hold. A step of the first takes some tenths of a second.
CROWDED, AFFORDABLE = 2**24, 2**28
MOST_SAMPLED = 30  # steps up to the last reading, beyond the longest lag


class FilteredSpan(NamedTuple):
    """The steps `start:stop` are filtered, and `stop:end` sampled."""

    start: int
    stop: int
    end: int


Stretch = FilteredSpan


def choose_stretches(
    budget: BeamBudget, evidence: Floats, ends: Sequence[int]
) -> list[FilteredSpan]:
    """For the origin after each of these numbers of steps."""
    costs = _crowded_costs(budget, evidence)
    if not costs.any() or (costs.sum() <= AFFORDABLE and is_within_reach(budget, evidence)):
        return [FilteredSpan(0, end, end) for end in ends]
    crowded, read = np.flatnonzero(costs), np.flatnonzero(~np.isnan(evidence).all(axis=1))
    depth = budget.network.depth

    def is_clear(start: int, stop: int) -> bool:
        return start == stop or not _crowded_costs(budget, evidence[start:stop]).any()

    def before(end: int) -> FilteredSpan:
        if end <= crowded[0]:
            return FilteredSpan(0, end, end)
        last = int(read[read < end].max(initial=-1)) + 1
        earliest = max(last - depth - MOST_SAMPLED, 0)
        stops = range(last, earliest, -1)
        stop = next((stop for stop in stops if is_clear(max(stop - depth, 0), stop)), None)
        if stop is None:
            return FilteredSpan(earliest, earliest, end)
        if stop <= crowded[0]:
            return FilteredSpan(0, stop, end)
        # A step may be crowded only by the cells before it, and then a stretch can begin there.
        latest = int(crowded[crowded < stop][-1])
        starts, reached = range(max(latest - depth, 0), latest + 2), min(latest + depth + 1, stop)
        first = bisect_left(starts, True, key=lambda start: is_clear(start, reached))
        return FilteredSpan(starts[first], stop, end)

    return list(map(before, ends))


def forgets(budget: BeamBudget, evidence: Floats, stretch: FilteredSpan) -> bool:
    """Whether the steps before the stretch matter. Known values of all lagged parents end that."""
    known = ~np.isnan(evidence[stretch.start : stretch.end, budget.reach > 0]).any(axis=1)
    depth = budget.network.depth
    return stretch.start > 0 and not (recent_sums(known.astype(int), depth) == depth).any()


def _crowded_costs(budget: BeamBudget, evidence: Floats) -> Floats:
    """For each step, and 0 unless it is crowded."""
    if budget.most_branches <= FEW_PAIRS:
        return np.zeros(len(evidence))
    pairs, dimensions = step_sizes(budget, evidence)
    costs = np.minimum(pairs, AFFORDABLE) * (evidence.shape[1] + dimensions**2)
    return costs * (((pairs > FEW_PAIRS) & (costs > CROWDED)) | (pairs > MAX_BRANCHES))
