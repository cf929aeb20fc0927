"""The passes over a sequence.

The forward pass keeps only the mixture at the start of each segment of steps. The backward pass
builds a segment's lattice again, so memory does not grow with the lattice's length. Both passes
put each step's log-likelihood in `logs`. In a long gap, a segment may be many turns of one cycle.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, progress_bar, spans
from twoslice.inference.expectations import UNWANTED, Expectations
from twoslice.inference.mixture.branching import branch
from twoslice.inference.mixture.budget import BeamBudget, segment_steps
from twoslice.inference.mixture.cycles import (
    ROUND,
    gap_edges,
    is_same_message,
    is_same_mixture,
    repeat_turn,
    round_length,
)
from twoslice.inference.mixture.hypotheses import ROUNDING, carry_back, split_and_prune, trace
from twoslice.inference.mixture.merging import merge
from twoslice.inference.mixture.smoothing import Future, divide_future, no_future, step_back
from twoslice.inference.moments import Mixture, empty_mixture
from twoslice.inference.posterior import Posterior, checked_sum
from twoslice.model.network import NO_CLASS


class _Segment(NamedTuple):
    span: slice
    period: int  # its lattice repeats after so many steps, which may be all of them
    last: Mixture
    exact: bool


def filter_steps(
    budget: BeamBudget, evidence: Floats, prior: Mixture | None = None, past: int = 1
) -> Posterior:
    """Each step's marginals and most probable class, given the evidence up to that step.

    To go on from an earlier call, pass its `filtered` as `prior`, and begin with its last `past`
    steps: as many as the longest lag, or else all of them.
    """
    first, starts, target = 0 if prior is None else past, budget.starts, budget.network.target
    marginals = np.zeros((len(evidence), starts[-1]))
    mixture, logs, exact = filter_while_possible(budget, evidence, first, prior, marginals)
    checked_sum(logs)
    classes = marginals[first:, starts[target] : starts[target + 1]]
    path = classes.argmax(axis=1) if classes.size else np.zeros(len(classes), np.int64)
    return Posterior(
        marginals[first:], starts, path, log_likelihoods=logs[first:], filtered=mixture, exact=exact
    )


def filter_while_possible(
    budget: BeamBudget, evidence: Floats, first: int, prior: Mixture | None, marginals: Floats
) -> tuple[Mixture, Floats, bool]:
    """The last possible step's mixture, each step's log-likelihood, and whether they are exact."""
    mixture, logs, exact = prior or _before_first_step(), np.zeros(len(evidence)), True
    length = segment_steps(budget, evidence) if len(evidence) > first + 1 else 1
    edges = [*gap_edges(evidence, budget.network.depth), len(evidence)]
    for segment in _filter_segments(
        budget, evidence, first, edges, length, mixture, marginals, logs
    ):
        mixture, exact = segment.last, exact and segment.exact
        if not logs[segment.span].min() > -math.inf:
            break
    return mixture, logs, exact


def smooth(
    budget: BeamBudget, evidence: Floats, shown: Bools, sums: Expectations = UNWANTED
) -> Posterior:
    """The marginals given all the evidence, and the most probable path of the `shown` steps.

    With no `shown`, there is no path. Any `sums` are added to.
    """
    steps, length = len(evidence), segment_steps(budget, evidence)
    starts, marginals, logs = budget.starts, np.zeros((steps, budget.starts[-1])), np.zeros(steps)
    pointers = np.empty((len(shown), 2, budget.hypotheses), np.int16)
    # The last segment needs no forward pass of its own.
    edges = gap_edges(evidence[:-1], budget.network.depth)
    edges.append(end := max([(steps - 1) // length * length, *edges]))
    start, segments, exact = _before_first_step(), [], True
    future, hypotheses = no_future(start), np.empty((0, 0))
    with progress_bar("Decoding" * bool(len(shown)), end + steps, "step") as bar:
        for each in _filter_segments(
            budget, evidence, 0, edges, length, start, marginals[:0], logs
        ):
            checked_sum(logs[each.span])
            segments.append((each.span, each.period, start))
            start = each.last
            bar.update(each.span.stop - each.span.start)
        segments.append((slice(end, steps), steps - end, start))
        while segments:
            span, period, start = segments.pop()
            # EM must count every step, and a shown step's class is part of the path.
            may_skip = not (len(sums.counts) or shown[span].any())
            for part in reversed(spans(span.start, span.stop, period * math.ceil(ROUND / period))):
                later, out = (future, hypotheses), (marginals, logs, pointers, sums)
                last, future, hypotheses, whole = _backward(
                    budget, evidence, shown, part, period, start, future, hypotheses, *out
                )
                checked_sum(logs[part])
                earlier, exact = (future, hypotheses), exact and whole
                if part.stop == steps:
                    filtered = last
                if may_skip and part.start > span.start and is_same_message(start, later, earlier):
                    for rows in (marginals, pointers):
                        repeat_turn(rows, part.start, period, slice(span.start, part.start))
                    break
            bar.update(span.stop - span.start)
    path = trace(pointers)
    return Posterior(marginals, starts, path, log_likelihoods=logs, filtered=filtered, exact=exact)


def _filter_segments(
    budget: BeamBudget,
    evidence: Floats,
    step: int,
    edges: list[int],
    length: int,
    start: Mixture,
    marginals: Floats,
    logs: Floats,
) -> Iterator[_Segment]:
    """Filter from `step` to the last of `edges`, of which the others are `gap_edges`."""
    while step < edges[-1]:
        passed = bisect_right(edges, step)
        edge, in_gap = edges[passed], passed % 2 == 1
        most = length - step % length
        if in_gap:
            most = min(length, round_length(step - edges[passed - 1]))
        span = slice(step, min(step + most, edge))
        last, exact, cycle = _forward(
            budget, evidence, span, start, in_gap, marginals, logs, UNWANTED
        )
        if cycle:
            span = slice(step, edge - (edge - step) % cycle)
            for rows in (marginals, logs):
                repeat_turn(rows, step, cycle, span)
        yield _Segment(span, cycle or span.stop - step, last, exact)
        step, start = span.stop, last


def _before_first_step() -> Mixture:
    return empty_mixture(1, 0, np.empty(0, np.int64))


@kernel
def _forward(
    budget: BeamBudget,
    evidence: Floats,
    span: slice,
    start: Mixture,
    in_gap: bool,
    marginals: Floats,
    logs: Floats,
    sums: Expectations,
) -> tuple[Mixture, bool, int]:
    """Filter a segment. Returns its last mixture, whether every merge was exact, and 0.

    In a gap, it stops once the mixture is back at `start`, and the third result is the steps taken.
    """
    prior, exact = start, True
    for step in range(span.start, span.stop):
        branches = branch(budget, evidence, step, prior)
        if not len(branches.sources):
            logs[step] = -math.inf
            break
        layer = merge(branches, budget.tolerance)
        if marginals.size:
            own, _ = divide_future(layer, no_future(layer.mixture))
            step_back(budget, evidence, step, prior, layer, own, marginals[step], sums)
        logs[step] = layer.log_likelihood
        prior, exact = layer.mixture, exact and layer.exact
        if in_gap and is_same_mixture(prior, start):
            return prior, exact, step + 1 - span.start
    return prior, exact, 0


@kernel
def _backward(
    budget: BeamBudget,
    evidence: Floats,
    shown: Bools,
    span: slice,
    period: int,
    start: Mixture,
    future: Future,
    hypotheses: Floats,
    marginals: Floats,
    logs: Floats,
    pointers: Ints,
    sums: Expectations,
) -> tuple[Mixture, Future, Floats, bool]:
    """Build a segment's lattice and walk back through it, filling in the last four arguments."""
    layers = []
    last, exact = start, True
    for step in range(span.start, span.start + period):
        branches = branch(budget, evidence, step, last)
        if not len(branches.sources):
            logs[step] = -math.inf
            return last, future, hypotheses, False
        layer = merge(branches, budget.tolerance)
        layers.append(layer)
        logs[step] = layer.log_likelihood
        last, exact = layer.mixture, exact and layer.exact
    if span.stop == len(evidence):
        future, hypotheses = no_future(last), last.log_weights.copy().reshape(1, -1)

    target = budget.network.target
    for step in range(span.stop - 1, span.start - 1, -1):
        phase = (step - span.start) % period
        layer, prior = layers[phase], layers[phase - 1].mixture if phase else start
        own, log_shares = divide_future(layer, future)
        future = step_back(budget, evidence, step, prior, layer, own, marginals[step], sums)
        if not len(shown):
            continue
        classes = np.zeros(len(layer.mixture.states), np.int64)
        # A gap's class is summed out. No hypotheses are added there, so all that can win are kept.
        # So are they for a class of higher order, which needs one for each of its contexts.
        keep_all = not shown[step] or (target != NO_CLASS and budget.reach[target] > 1 and exact)
        least_lead = ROUNDING if keep_all else budget.least_lead
        if target != NO_CLASS and shown[step]:
            for component in range(len(classes)):
                classes[component] = layer.mixture.states[component, target]
        hypotheses, whole = split_and_prune(hypotheses, classes, least_lead, pointers[step])
        exact &= whole
        hypotheses = carry_back(hypotheses, layer, log_shares, len(prior.log_weights))
    return last, future, hypotheses, exact
