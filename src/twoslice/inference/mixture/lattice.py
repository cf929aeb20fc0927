"""The passes over a sequence.

The forward pass keeps only the mixture at the start of each segment of steps. The backward pass
builds a segment's lattice again, so memory does not grow with the lattice's length.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, progress_bar, spans
from twoslice.inference.beliefs import IMPOSSIBLE, Solution, UndecodableError
from twoslice.inference.mixture.branching import branch
from twoslice.inference.mixture.hypotheses import ROUNDING, carry_back, split_and_prune, trace
from twoslice.inference.mixture.merging import merge
from twoslice.inference.mixture.mixture import Mixture, empty_mixture
from twoslice.inference.mixture.plan import Plan, segment_steps
from twoslice.inference.mixture.smoothing import Future, divide_future, no_future, step_back
from twoslice.model.network import NO_CLASS


class Record(NamedTuple):
    """What the backward pass fills in, by step."""

    columns: Ints  # (variables,): where each begins in `posteriors`, or -1
    posteriors: Floats
    shown: Bools  # the class of any other step is summed out
    origins: Ints  # (steps, hypotheses)
    labels: Ints


def starting_mixture(plan: Plan) -> Mixture:
    return empty_mixture(1, int(np.count_nonzero(plan.network.states)), 0)


def log_likelihood(plan: Plan, evidence: Floats) -> float:
    mixture, total = starting_mixture(plan), 0.0
    for span in _segments(plan, evidence):
        mixture, gained, _ = _filter(plan, evidence, span.start, span.stop, mixture, *_UNREPORTED)
        if (total := total + gained) == -math.inf:
            break
    return total


def filter_steps(
    plan: Plan, evidence: Floats, first: int, past: Mixture, columns: Ints, posteriors: Floats
) -> tuple[Mixture, float, bool]:
    """Fill `posteriors` from step `first` on, each row from the evidence up to its own step.

    Returns the last mixture, those steps' log-likelihood, and whether all is exact.
    """
    total, exact = 0.0, True
    for span in _segments(plan, evidence, first):
        past, gained, whole = _filter(
            plan, evidence, span.start, span.stop, past, columns, posteriors
        )
        total, exact = total + gained, exact and whole
        if total == -math.inf:
            raise UndecodableError(IMPOSSIBLE)
    return past, total, exact


def smooth(plan: Plan, evidence: Floats, shown: Bools, columns: Ints, width: int) -> Solution:
    """All but the path's own probability."""
    segments, steps = _segments(plan, evidence), len(evidence)
    origins, labels = np.empty((2, steps, plan.hypotheses), np.int16)
    record = Record(columns, np.zeros((steps, width)), shown, origins, labels)
    starts, total, exact = [starting_mixture(plan)], 0.0, True
    future, hypotheses = no_future(starts[0]), np.empty((0, 0))
    with progress_bar("Decoding", 2 * len(segments) - 1) as bar:
        for span in segments[:-1]:
            last, gained, _ = _filter(
                plan, evidence, span.start, span.stop, starts[-1], *_UNREPORTED
            )
            if gained == -math.inf:
                raise UndecodableError(IMPOSSIBLE)
            starts.append(last)
            bar.update()
        for span in reversed(segments):
            future, hypotheses, gained, whole = _smooth(
                plan, evidence, span.start, span.stop, starts.pop(), future, hypotheses, record
            )
            if gained == -math.inf:
                raise UndecodableError(IMPOSSIBLE)
            total, exact = total + gained, exact and whole
            bar.update()
    return Solution(trace(origins, labels), record.posteriors, math.nan, total, exact)


_UNREPORTED = np.empty(0, np.int64), np.empty((0, 0))


def _segments(plan: Plan, evidence: Floats, first: int = 0) -> list[slice]:
    return spans(first, len(evidence), segment_steps(plan, evidence))


@kernel
def _filter(
    plan: Plan,
    evidence: Floats,
    first: int,
    end: int,
    past: Mixture,
    columns: Ints,
    posteriors: Floats,
) -> tuple[Mixture, float, bool]:
    total, exact = 0.0, True
    for step in range(first, end):
        branches = branch(plan, evidence, step, past)
        if not len(branches.sources):
            return past, -math.inf, False
        layer = merge(branches, plan.tolerance)
        if len(posteriors):
            own, _ = divide_future(layer, no_future(layer.mixture))
            step_back(plan, evidence, step, past, layer, own, columns, posteriors[step])
        past, total, exact = layer.mixture, total + layer.log_likelihood, exact and layer.exact
    return past, total, exact


@kernel
def _smooth(
    plan: Plan,
    evidence: Floats,
    first: int,
    end: int,
    start: Mixture,
    future: Future,
    hypotheses: Floats,
    record: Record,
) -> tuple[Future, Floats, float, bool]:
    layers = []
    past, total, exact = start, 0.0, True
    for step in range(first, end):
        branches = branch(plan, evidence, step, past)
        if not len(branches.sources):
            return future, hypotheses, -math.inf, False
        layer = merge(branches, plan.tolerance)
        layers.append(layer)
        past, total, exact = layer.mixture, total + layer.log_likelihood, exact and layer.exact
    if end == len(evidence):
        future, hypotheses = no_future(past), past.log_weights.copy().reshape(1, -1)

    target = plan.network.target
    for step in range(end - 1, first - 1, -1):
        layer = layers.pop()
        past = layers[-1].mixture if layers else start
        classes = np.zeros(len(layer.mixture.states), np.int64)
        # In a gap the hypotheses do not multiply, so none need go that could still win.
        least_lead = plan.least_lead if record.shown[step] else ROUNDING
        if target != NO_CLASS and record.shown[step]:
            for component in range(len(classes)):
                classes[component] = layer.mixture.states[component, target]
        hypotheses, whole = split_and_prune(
            hypotheses, classes, least_lead, record.origins[step], record.labels[step]
        )
        exact &= whole
        own, shares = divide_future(layer, future)
        hypotheses = carry_back(hypotheses, layer, shares, len(past.log_weights))
        posteriors = record.posteriors[step]
        future = step_back(plan, evidence, step, past, layer, own, record.columns, posteriors)
    return future, hypotheses, total, exact
