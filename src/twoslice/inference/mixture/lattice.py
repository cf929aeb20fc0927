"""The passes over a sequence: forward to filter, and then back to smooth.

The forward pass keeps only the mixture at the start of each *segment* of steps. The backward pass
builds a segment's lattice again, so memory does not grow with the lattice's length.

In a long gap, every step does the same to the mixture. A model that forgets its past therefore
settles: at one mixture, or in a *cycle* of them where branches are merged. So does the backward
message. From there on a pass copies its results. A random walk never settles, and is followed.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, progress_bar, spans
from twoslice.inference.mixture.budget import BeamBudget, segment_steps
from twoslice.inference.mixture.filtering import advance, filtered_marginals
from twoslice.inference.mixture.hypotheses import ROUNDING, carry_back, split_and_prune, trace
from twoslice.inference.mixture.smoothing import (
    Future,
    PassOutput,
    divide_future,
    empty_future,
    step_back,
)
from twoslice.inference.posterior import (
    Expectations,
    Mixture,
    Posterior,
    before_first_step,
    checked_sum,
)
from twoslice.model.network import NO_CLASS, bends_unseen

ROUND = 64  # steps, at least, between two states with which the later ones are compared
# What a turn of a cycle may still change: a probability, or a mean in standard deviations.
SETTLED = 1e-12


class _Segment(NamedTuple):
    first: int  # not a slice, whose type numba would work out anew at every call
    stop: int
    period: int  # its lattice repeats after so many steps, which may be all of them
    start: Mixture  # that of the step before it


class _Message(NamedTuple):
    """All that the backward pass needs to know of the later steps."""

    future: Future
    hypotheses: Floats  # as in `split_and_prune`


def filter_sequence(
    budget: BeamBudget, evidence: Floats, prior: Mixture | None = None, past: int = 1
) -> Posterior:
    """Each step's marginals and most probable class, given the evidence up to that step.

    To go on from an earlier call, pass its `filtered` as `prior`, and begin with its last `past`
    steps: as many as the longest lag, or else all of them.
    """
    first, starts, target = 0 if prior is None else past, budget.starts, budget.network.target
    out, last, exact = filter_while_possible(budget, evidence, first, prior)
    marginals, total = out.marginals[first:], checked_sum(out.log_likelihoods[first:])
    classes = marginals[:, starts[target] : starts[target + 1]]
    path = classes.argmax(axis=1) if classes.size else np.zeros(len(classes), np.int64)
    return Posterior(marginals, starts, path, log_evidence=total, filtered=last, exact=exact)


def filter_while_possible(
    budget: BeamBudget, evidence: Floats, first: int, prior: Mixture | None
) -> tuple[PassOutput, Mixture, bool]:
    """From the step `first` on. Also gives the last possible step's mixture, and if it is exact."""
    out, last, exact = _new_output(budget, evidence), prior or before_first_step(), True
    length = segment_steps(budget, evidence) if len(evidence) > first + 1 else 1
    boundaries = [*gap_boundaries(budget, evidence), len(evidence)]
    for segment, reached, lossless in _segments(
        budget, evidence, first, boundaries, length, last, out
    ):
        last, exact = reached, exact and lossless
        if not out.log_likelihoods[segment.first : segment.stop].min() > -math.inf:
            break
    return out, last, exact


def smooth(budget: BeamBudget, evidence: Floats, shown: Bools) -> Posterior:
    """The marginals given all the evidence, and the most probable class path.

    A step is `shown` if the table has a row for it. In a gap, the class is summed out.
    """
    # For each hypothesis that a step keeps: which of the next step's it extends, and its class.
    pointers = np.empty((len(evidence), 2, budget.hypotheses), np.int16)
    out = _new_output(budget, evidence)._replace(shown=shown, pointers=pointers)
    total, exact = _both_passes(budget, evidence, out)
    return Posterior(out.marginals, budget.starts, trace(pointers), log_evidence=total, exact=exact)


def accumulate_statistics(
    budget: BeamBudget, evidence: Floats, sums: Expectations
) -> tuple[float, bool]:
    """Add the sequence to EM's sums. Returns its log-likelihood, and whether all is exact."""
    out = _new_output(budget, evidence)._replace(for_em=True, sums=sums)
    total, exact = _both_passes(budget, evidence, out)
    return total, exact and not bends_unseen(budget.network, evidence).any()


def gap_boundaries(budget: BeamBudget, evidence: Floats) -> list[int]:
    """Where the long runs of like steps with no evidence, even by a lag, begin and end in turn."""
    if len(evidence) < 2 * ROUND:
        return []
    blank = np.isnan(evidence).all(axis=1)
    if len(budget.fading):
        blank &= np.diff(budget.fading[: len(evidence)], prepend=1) == 0
    runs = np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)
    runs[:, 0] += budget.network.depth
    return runs[runs[:, 1] - runs[:, 0] >= 2 * ROUND].ravel().tolist()


def _new_output(budget: BeamBudget, evidence: Floats) -> PassOutput:
    return PassOutput(np.zeros(len(evidence)), np.zeros((len(evidence), budget.starts[-1])))


def _both_passes(budget: BeamBudget, evidence: Floats, out: PassOutput) -> tuple[float, bool]:
    """Fill in `out`. Returns the log-likelihood, and whether all is exact."""
    steps, length, start = len(evidence), segment_steps(budget, evidence), before_first_step()
    # The last segment begins at `end`. Nothing follows it, so it needs no forward pass.
    boundaries = gap_boundaries(budget, evidence[:-1])
    boundaries.append(end := max([0, steps - length, *boundaries]))
    forward = _segments(budget.without_marginals(), evidence, 0, boundaries, length, start, out)
    segments, exact = [], True
    with progress_bar("Decoding", end + steps, "step", enabled=not out.for_em) as bar:
        for segment, last, _ in forward:
            checked_sum(out.log_likelihoods[segment.first : segment.stop])
            segments.append(segment)
            start = last
            bar.update(segment.stop - segment.first)
        segments.append(_Segment(end, steps, steps - end, start))
        message = _Message(empty_future(start), np.empty((0, 0)))  # unused: no step follows
        for segment in reversed(segments):
            message, lossless = _walk_back(budget, evidence, segment, message, out)
            exact &= lossless
            bar.update(segment.stop - segment.first)
    return checked_sum(out.log_likelihoods), exact


def _segments(
    budget: BeamBudget,
    evidence: Floats,
    step: int,
    boundaries: list[int],
    length: int,
    start: Mixture,
    out: PassOutput,
) -> Iterator[tuple[_Segment, Mixture, bool]]:
    """Filter from `step` to the last of `boundaries`, of which the others are `gap_boundaries`.

    Gives each segment, its last mixture, and whether its merges were exact.
    """
    while step < boundaries[-1]:
        passed = bisect_right(boundaries, step)
        boundary, in_gap = boundaries[passed], passed % 2 == 1
        most = length - step % length
        if in_gap:  # segments grow with the gap's age, so that a cycle of any length is found
            most = min(length, max(ROUND, (step - boundaries[passed - 1]) // 4))
        span = slice(step, min(step + most, boundary))
        last, exact, cycle = _forward(budget, evidence, span, start, in_gap, out)
        if cycle:
            span = slice(step, boundary - (boundary - step) % cycle)
            _repeat_turn((out.marginals, out.log_likelihoods), step, cycle, span)
        yield _Segment(step, span.stop, cycle or span.stop - step, start), last, exact
        step, start = span.stop, last


def _walk_back(
    budget: BeamBudget, evidence: Floats, segment: _Segment, message: _Message, out: PassOutput
) -> tuple[_Message, bool]:
    """As `_backward`, but a few turns of a cycle at a time, until the message repeats too."""
    (first, stop, period, start), exact = segment, True
    may_copy = not out.for_em and not out.shown[first:stop].any()  # EM must count every step
    for part in reversed(spans(first, stop, period * math.ceil(ROUND / period))):
        later, turns = message, segment._replace(first=part.start, stop=part.stop)
        message, lossless = _backward(budget, evidence, turns, later, out)
        checked_sum(out.log_likelihoods[part])
        exact &= lossless
        if may_copy and part.start > first and _is_same_message(start, later, message):
            rest = slice(first, part.start)
            _repeat_turn((out.marginals, out.pointers), part.start, period, rest)
            break
    return message, exact


@kernel
def _forward(
    budget: BeamBudget, evidence: Floats, span: slice, start: Mixture, in_gap: bool, out: PassOutput
) -> tuple[Mixture, bool, int]:
    """Filter a segment. Returns its last mixture, whether every merge was exact, and 0.

    In a gap, it stops once the mixture is back at `start`, and the third result is the steps taken.
    """
    prior, exact = start, True
    for step in range(span.start, span.stop):
        layer = advance(budget, evidence, step, prior)
        out.log_likelihoods[step] = layer.log_likelihood
        if not len(layer.targets):
            break
        if budget.starts[-1]:
            filtered_marginals(budget, evidence, step, prior, layer, out.marginals[step])
        prior, exact = layer.mixture, exact and layer.exact
        if in_gap and _is_same_mixture(prior, start):
            return prior, exact, step + 1 - span.start
    return prior, exact, 0


@kernel
def _backward(
    budget: BeamBudget, evidence: Floats, segment: _Segment, message: _Message, out: PassOutput
) -> tuple[_Message, bool]:
    """Build a segment's lattice, and walk back through it with the message from later steps.

    Returns the message to the earlier steps, and whether all is exact.
    """
    (first, stop, period, start), (future, hypotheses) = segment, message
    layers, last, exact = [], start, True
    for step in range(first, first + period):
        layer = advance(budget, evidence, step, last)
        out.log_likelihoods[step] = layer.log_likelihood
        if not len(layer.targets):
            return message, False
        layers.append(layer)
        last, exact = layer.mixture, exact and layer.exact
    if stop == len(evidence):  # with no later evidence, the posterior is the filtered one
        future, hypotheses = empty_future(last), last.log_weights.copy().reshape(1, -1)
        for component, log_weight in enumerate(last.log_weights):
            future.masses[component] = math.exp(log_weight)

    target = budget.network.target
    for step in range(stop - 1, first - 1, -1):
        phase = (step - first) % period
        layer, prior = layers[phase], layers[phase - 1].mixture if phase else start
        by_branch, log_shares = divide_future(layer, future)
        future = step_back(budget, evidence, step, prior, layer, by_branch, out)
        if len(budget.fading) and not budget.fading[step]:  # zeros make the steps before it cheap
            future.gradients.fill(0)
            future.hessians.fill(0)
        if out.for_em:
            continue
        shown, classes = out.shown[step], np.zeros(len(layer.mixture.states), np.int64)
        # Hypotheses that barely lead are usually pruned. In a gap none are added, so all can stay.
        # A class that is a parent at lags over 1 needs one for each combination of its recent
        # values; that many are worth keeping only while the answer can still be exact.
        keep_all = not shown or (target != NO_CLASS and budget.reach[target] > 1 and exact)
        least_lead = ROUNDING if keep_all else budget.least_lead
        if target != NO_CLASS and shown:
            for component in range(len(classes)):
                classes[component] = layer.mixture.states[component, target]
        hypotheses, lossless = split_and_prune(hypotheses, classes, least_lead, out.pointers[step])
        exact &= lossless
        hypotheses = carry_back(hypotheses, layer, log_shares, len(prior.log_weights))
    return _Message(future, hypotheses), exact


@inner_kernel
def _is_same_mixture(one: Mixture, other: Mixture) -> bool:
    if one.states.shape != other.states.shape or one.means.shape != other.means.shape:
        return False
    for index in range(len(one.log_weights)):
        if not abs(one.log_weights[index] - other.log_weights[index]) <= SETTLED:
            return False
        for column in range(one.states.shape[1]):
            # A state is NaN in every component or in none.
            if abs(one.states[index, column] - other.states[index, column]) > 0:
                return False
        covariance = one.covariances[index]
        for i in range(len(covariance)):
            allowed = SETTLED * math.sqrt(abs(covariance[i, i]))
            if not abs(one.means[index, i] - other.means[index, i]) <= allowed:
                return False
            for j in range(len(covariance)):
                change = abs(covariance[i, j] - other.covariances[index, i, j])
                if not change <= allowed * math.sqrt(abs(covariance[j, j])):
                    return False
    return True


def _is_same_message(mixture: Mixture, one: _Message, other: _Message) -> bool:
    (future, hypotheses), (other_future, other_hypotheses) = one, other
    variances = np.abs(mixture.covariances.diagonal(axis1=1, axis2=2)).max(axis=0)
    spread = np.sqrt(variances) + np.ptp(mixture.means, axis=0)
    units = 1, spread, np.outer(spread, spread)
    return (
        hypotheses.shape == other_hypotheses.shape
        and np.allclose(hypotheses, other_hypotheses, rtol=0, atol=SETTLED)
        and all(
            (np.abs(a - b) * unit <= SETTLED).all()
            for a, b, unit in zip(future, other_future, units, strict=True)
        )
    )


def _repeat_turn(arrays: tuple[Floats | Ints, ...], first: int, period: int, span: slice) -> None:
    """Fill a span of whole turns with copies of the turn that begins at the step `first`."""
    for rows in arrays:
        turn = rows[first : first + period].copy()
        rows[span].reshape((span.stop - span.start) // period, *turn.shape)[:] = turn
