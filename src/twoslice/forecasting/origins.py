"""Filtering the past, up to the steps that forecasts start from.

A gap among many discrete readings hides too many cells for `beam`. The filter then takes the last
span without such a *crowded* step, as if it were a sequence, and any later steps are sampled.

Hidden variables that share no family, such as levels, stay independent. A linear model is filtered
in *parts* that hold a few of them each, so that a step does not cost the square of their number.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Bools, Floats, Ints
from twoslice.inference.kalman import RoundingLog
from twoslice.inference.mixture.budget import (
    MAX_BRANCHES,
    BeamBudget,
    is_within_reach,
    make_budget,
    step_sizes,
)
from twoslice.inference.mixture.lattice import filter_sequence
from twoslice.inference.posterior import Mixture, before_first_step
from twoslice.model.densities import recent_sums
from twoslice.model.network import Network, edges_of, lenient, subnetwork

FEW_PAIRS = 1024  # a step with no more is never crowded: its cost lies in the continuous cells
# In the numbers that the branches hold. A step of the first takes some tenths of a second.
CROWDED, AFFORDABLE = 2**24, 2**28
MOST_SAMPLED = 30  # steps up to the last reading, beyond the longest lag
LEAST_CHANCE_MIDWAY = 1e-3  # of a state, at the first step of a span that starts midway
PART = 24  # hidden variables; in a smaller part, the overhead of a step would outweigh its work

# By which variables are hidden, as sequences share them: each part's variables and its budget.
Parts = dict[bytes, list[tuple[Ints, BeamBudget]]]


class FilteredSpan(NamedTuple):
    """The steps `start:stop` are filtered, and `stop:end` sampled."""

    start: int
    stop: int
    end: int


def choose_spans(budget: BeamBudget, evidence: Floats, ends: Sequence[int]) -> list[FilteredSpan]:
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
        # A step may be crowded only by the cells before it, and then a span can begin there.
        latest = int(crowded[crowded < stop][-1])
        starts, reached = range(max(latest - depth, 0), latest + 2), min(latest + depth + 1, stop)
        first = bisect_left(starts, True, key=lambda start: is_clear(start, reached))
        return FilteredSpan(starts[first], stop, end)

    return list(map(before, ends))


def forgets(budget: BeamBudget, evidence: Floats, span: FilteredSpan) -> bool:
    """Whether the steps before the span matter. Known values of all lagged parents end that."""
    known = ~np.isnan(evidence[span.start : span.end, budget.reach > 0]).any(axis=1)
    depth = budget.network.depth
    return span.start > 0 and not (recent_sums(known.astype(int), depth) == depth).any()


def _crowded_costs(budget: BeamBudget, evidence: Floats) -> Floats:
    """For each step, and 0 unless it is crowded."""
    if budget.most_branches <= FEW_PAIRS:
        return np.zeros(len(evidence))
    pairs, dimensions = step_sizes(budget, evidence)
    costs = np.minimum(pairs, AFFORDABLE) * (evidence.shape[1] + dimensions**2)
    return costs * (((pairs > FEW_PAIRS) & (costs > CROWDED)) | (pairs > MAX_BRANCHES))


class Origin(NamedTuple):
    """All that the steps ahead need to know of the past."""

    recent: Floats  # the evidence of as many steps as the longest lag, or of all steps
    filtered: Mixture
    log_evidence: float
    unfiltered: Floats  # the evidence of any steps after those, which are left to the sampler


def no_past(size: int) -> Origin:
    """The origin before a sequence's first step."""
    nothing = np.empty((0, size))
    return Origin(nothing, before_first_step(), 0.0, nothing)


def square_root(covariance: Floats) -> Floats:
    """It may be singular. Scaling keeps the digits of a small variance beside a large one."""
    deviations = np.sqrt(covariance.diagonal().clip(min=0))
    scales = np.where(deviations > 0, deviations, 1)
    values, vectors = np.linalg.eigh(covariance / scales / scales[:, None])
    return deviations[:, None] * vectors * np.sqrt(values.clip(min=0))


def origins_after(
    budget: BeamBudget, evidence: Floats, spans: Sequence[FilteredSpan], known: Parts
) -> Iterator[Origin]:
    """Spans that follow each other and have one start share a pass of the filter."""
    for (start, is_empty), group in groupby(spans, lambda each: (each[0], each[0] == each[1])):
        sharing = list(group)
        stops = [span.stop - start for span in sharing]
        origins: Iterator[Origin]
        if is_empty:
            origins = repeat(no_past(evidence.shape[1]), len(sharing))
        elif start:
            # The initial slice stands in for the steps before, so it must rule nothing out.
            network = lenient(budget.network, evidence[start], np.log(LEAST_CHANCE_MIDWAY))
            first = filter_sequence(budget._replace(network=network), evidence[start : start + 1])
            origins = _filter_to(budget, evidence[start:], stops, first.filtered)
        else:
            origins = origins_at(budget, evidence, stops, known)
        for (_, stop, end), origin in zip(sharing, origins, strict=True):
            yield origin._replace(unfiltered=evidence[stop:end])


def origins_at(
    budget: BeamBudget, evidence: Floats, ends: Sequence[int], known: Parts
) -> Iterator[Origin]:
    """The origin after each of these rising numbers of steps, from one pass of the filter."""
    network, hidden = budget.network, np.isnan(evidence).sum(axis=0) > 0
    if (parts := known.get(key := hidden.tobytes())) is None:
        parts = _independent_parts(network, hidden)
        known.clear()  # the latest is enough, and sequences may all differ
        known[key] = parts
    if not parts:
        yield from _filter_to(budget, evidence, ends)
        return
    numbers, passes, (top_variances, cancellation) = [], [], budget.rounding_log
    for variables, part in parts:
        # The parts share `cancellation`, so that the caller sees a loss of precision.
        rounding_log = RoundingLog(top_variances[variables], cancellation)
        part_budget = part._replace(rounding_log=rounding_log)
        numbers.append(variables)
        passes.append(_filter_to(part_budget, evidence.take(variables, axis=1), ends))
    for end, *origins in zip(ends, *passes, strict=True):
        filtered = _joined([each.filtered for each in origins], numbers, len(network.states))
        log_evidence = sum(each.log_evidence for each in origins)
        recent = evidence[max(end - network.depth, 0) : end]
        yield Origin(recent, filtered, log_evidence, evidence[:0])


def _filter_to(
    budget: BeamBudget, evidence: Floats, ends: Iterable[int], filtered: Mixture | None = None
) -> Iterator[Origin]:
    """Any `filtered` is that of the first step."""
    done, total, depth = int(filtered is not None), 0.0, budget.network.depth
    for end in ends:
        if end > done:
            past = min(done, depth)
            found = filter_sequence(budget, evidence[done - past : end], filtered, past)
            done, filtered, total = end, found.filtered, total + found.log_evidence
        assert filtered is not None
        yield Origin(evidence[max(end - depth, 0) : end], filtered, total, evidence[:0])


def _independent_parts(network: Network, hidden: Bools) -> list[tuple[Ints, BeamBudget]]:
    """Each holds its members' hidden parents. There are none if the network stays whole."""
    if network.states.any() or hidden.sum() <= PART:
        return []
    _, children, parents, *_ = edges_of(network)
    links = children[hidden[parents]], parents[hidden[parents]]
    _, labels = connected_components(coo_array((hidden[links[1]], links), [len(hidden)] * 2))
    sizes = np.bincount(labels, hidden)
    parts = (np.maximum(sizes.cumsum() - 1, 0) // PART)[labels]
    if not np.ptp(parts):
        return []
    subnetworks = (subnetwork(network, parts == part) for part in np.unique(parts))
    return [(variables, make_budget(part)) for variables, part in subnetworks]


def _joined(parts: Sequence[Mixture], numbers: Sequence[Ints], size: int) -> Mixture:
    cells = [
        part.cells // len(variables) * size + variables[part.cells % len(variables)]
        for part, variables in zip(parts, numbers, strict=True)
    ]
    return parts[0]._replace(
        means=np.hstack([part.means for part in parts]),
        covariances=block_diag(*(part.covariances[0] for part in parts))[None],
        cells=np.concatenate(cells),
    )
