"""The passes over a sequence.

The forward pass keeps only the mixture at the start of each segment of steps. The backward pass
builds a segment's lattice again, so memory does not grow with the lattice's length. Both passes
put each step's log-likelihood in `logs`.
"""

import math

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, progress_bar, spans
from twoslice.inference.expectations import UNWANTED, Expectations
from twoslice.inference.mixture.branching import branch
from twoslice.inference.mixture.hypotheses import ROUNDING, carry_back, split_and_prune, trace
from twoslice.inference.mixture.merging import merge
from twoslice.inference.mixture.plan import Plan, segment_steps
from twoslice.inference.mixture.smoothing import Future, divide_future, no_future, step_back
from twoslice.inference.moments import Mixture, empty_mixture
from twoslice.inference.posterior import Posterior, checked_sum
from twoslice.model.network import NO_CLASS


def filter_steps(
    plan: Plan, evidence: Floats, prior: Mixture | None = None, past: int = 1
) -> Posterior:
    """Each step's marginals and most probable class, given the evidence up to that step.

    To go on from an earlier call, pass its `filtered` as `prior`, and begin with its last `past`
    steps: as many as the longest lag, or else all of them.
    """
    first, starts, target = 0 if prior is None else past, plan.starts, plan.network.target
    marginals = np.zeros((len(evidence), starts[-1]))
    mixture, logs, exact = filter_while_possible(plan, evidence, first, prior, marginals)
    checked_sum(logs)
    classes = marginals[first:, starts[target] : starts[target + 1]]
    path = classes.argmax(axis=1) if classes.size else np.zeros(len(classes), np.int64)
    return Posterior(
        marginals[first:], starts, path, log_likelihoods=logs[first:], filtered=mixture, exact=exact
    )


def filter_while_possible(
    plan: Plan, evidence: Floats, first: int, prior: Mixture | None, marginals: Floats
) -> tuple[Mixture, Floats, bool]:
    """The last possible step's mixture, each step's log-likelihood, and whether they are exact."""
    mixture, logs, exact = prior or _before_first_step(), np.zeros(len(evidence)), True
    length = segment_steps(plan, evidence) if len(evidence) > first + 1 else 1
    for span in spans(first, len(evidence), length):
        mixture, whole = _forward(plan, evidence, span, mixture, marginals, logs, UNWANTED)
        exact &= whole
        if not logs[span].min() > -math.inf:
            break
    return mixture, logs, exact


def smooth(plan: Plan, evidence: Floats, shown: Bools, sums: Expectations = UNWANTED) -> Posterior:
    """The marginals given all the evidence, and the most probable path of the `shown` steps.

    With no `shown`, there is no path. Any `sums` are added to.
    """
    steps, segments = len(evidence), spans(0, len(evidence), segment_steps(plan, evidence))
    starts, marginals, logs = plan.starts, np.zeros((steps, plan.starts[-1])), np.zeros(steps)
    pointers = np.empty((len(shown), 2, plan.hypotheses), np.int16)
    mixtures, exact = [_before_first_step()], True
    future, hypotheses = no_future(mixtures[0]), np.empty((0, 0))
    with progress_bar("Decoding" * bool(len(shown)), 2 * len(segments) - 1) as bar:
        for span in segments[:-1]:
            last, _ = _forward(plan, evidence, span, mixtures[-1], marginals[:0], logs, UNWANTED)
            checked_sum(logs[span])
            mixtures.append(last)
            bar.update()
        for span in reversed(segments):
            start, out = mixtures.pop(), (marginals, logs, pointers, sums)
            last, future, hypotheses, whole = _backward(
                plan, evidence, shown, span, start, future, hypotheses, *out
            )
            checked_sum(logs[span])
            if span.stop == steps:
                filtered = last
            exact &= whole
            bar.update()
    path = trace(pointers)
    return Posterior(marginals, starts, path, log_likelihoods=logs, filtered=filtered, exact=exact)


def _before_first_step() -> Mixture:
    return empty_mixture(1, 0, np.empty(0, np.int64))


@kernel
def _forward(
    plan: Plan,
    evidence: Floats,
    span: slice,
    prior: Mixture,
    marginals: Floats,
    logs: Floats,
    sums: Expectations,
) -> tuple[Mixture, bool]:
    """Filter a segment. Returns its last mixture, and whether every merge was exact."""
    exact = True
    for step in range(span.start, span.stop):
        branches = branch(plan, evidence, step, prior)
        if not len(branches.sources):
            logs[step] = -math.inf
            break
        layer = merge(branches, plan.tolerance)
        if marginals.size:
            own, _ = divide_future(layer, no_future(layer.mixture))
            step_back(plan, evidence, step, prior, layer, own, marginals[step], sums)
        logs[step] = layer.log_likelihood
        prior, exact = layer.mixture, exact and layer.exact
    return prior, exact


@kernel
def _backward(
    plan: Plan,
    evidence: Floats,
    shown: Bools,
    span: slice,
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
    for step in range(span.start, span.stop):
        branches = branch(plan, evidence, step, last)
        if not len(branches.sources):
            logs[step] = -math.inf
            return last, future, hypotheses, False
        layer = merge(branches, plan.tolerance)
        layers.append(layer)
        logs[step] = layer.log_likelihood
        last, exact = layer.mixture, exact and layer.exact
    if span.stop == len(evidence):
        future, hypotheses = no_future(last), last.log_weights.copy().reshape(1, -1)

    target = plan.network.target
    for step in range(span.stop - 1, span.start - 1, -1):
        layer = layers.pop()
        prior = layers[-1].mixture if layers else start
        own, log_shares = divide_future(layer, future)
        future = step_back(plan, evidence, step, prior, layer, own, marginals[step], sums)
        if not len(shown):
            continue
        classes = np.zeros(len(layer.mixture.states), np.int64)
        # A gap's class is summed out. No hypotheses are added there, so all that can win are kept.
        # So are they for a class of higher order, which needs one for each of its contexts.
        keep_all = not shown[step] or (target != NO_CLASS and plan.reach[target] > 1 and exact)
        least_lead = ROUNDING if keep_all else plan.least_lead
        if target != NO_CLASS and shown[step]:
            for component in range(len(classes)):
                classes[component] = layer.mixture.states[component, target]
        hypotheses, whole = split_and_prune(hypotheses, classes, least_lead, pointers[step])
        exact &= whole
        hypotheses = carry_back(hypotheses, layer, log_shares, len(prior.log_weights))
    return last, future, hypotheses, exact
