"""Joining branches that are alike, by matching moments."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, squared
from twoslice.inference.mixture.branching import Branches
from twoslice.inference.mixture.mixture import Mixture, blend, empty_mixture

FAR = 16.0  # a branch this distant is as good as lost, however much further it is
NEGLIGIBLE = 1e-11
# Where merging approximates anyway, so much of the tolerance may go on light branches.
LIGHT_SHARE = 0.005


class Layer(NamedTuple):
    """One step of the lattice."""

    branches: Branches
    targets: Ints  # the component that each branch joins
    shares: Floats  # the log of its share in that component
    mixture: Mixture  # its weights sum to one
    log_likelihood: float
    exact: bool
    negligible: float  # the backward pass skips a branch with no more probability than this


@kernel
def merge(branches: Branches, tolerance: float) -> Layer:
    log_weights, states, means, _ = branches.mixture
    leaders, targets, exact = _choose_leaders(branches, tolerance)
    merged = empty_mixture(len(leaders), states.shape[1], means.shape[1])
    # Sums are in units of each component's heaviest branch, so that none can vanish.
    units, totals = np.full(len(leaders), -math.inf), np.zeros(len(leaders))
    for index, target in enumerate(targets):
        units[target] = max(units[target], log_weights[index])
    _blend_all(branches.mixture, targets, units, totals, merged)
    log_totals = units + np.log(totals)
    log_likelihood = units.max() + math.log(np.sum(totals * np.exp(units - units.max())))
    for target, leader in enumerate(leaders):
        merged.log_weights[target] = log_totals[target] - log_likelihood
        for variable in range(states.shape[1]):
            merged.states[target, variable] = states[leader, variable]
    shares = log_weights - log_totals[targets]
    negligible = max(NEGLIGIBLE, 0.0 if exact else LIGHT_SHARE * tolerance / len(targets))
    return Layer(branches, targets, shares, merged, log_likelihood, exact, negligible)


@inner_kernel
def _blend_all(parts: Mixture, targets: Ints, units: Floats, totals: Floats, out: Mixture) -> None:
    for index in range(len(targets)):
        target = targets[index]
        weight = math.exp(parts.log_weights[index] - units[target])
        if weight:
            totals[target] += weight
            mean, covariance = out.means[target], out.covariances[target]
            share = weight / totals[target]
            blend(mean, covariance, share, parts.means[index], parts.covariances[index])


@kernel
def _choose_leaders(branches: Branches, tolerance: float) -> tuple[Ints, Ints, bool]:
    """Each group's heaviest branch leads, and then whichever would lose most by following.

    Returns the leaders, each branch's nearest, and whether all equal theirs.
    """
    log_weights, starts = branches.mixture.log_weights, branches.starts
    count, groups = len(log_weights), len(starts) - 1
    leaders, targets = np.empty(count, np.int64), np.empty(count, np.int64)
    # The root gives more room to light branches, which later readings may favour.
    stakes = np.exp(0.5 * (log_weights - log_weights.max()))
    distances, precisions = np.full(count, math.inf), np.empty(branches.mixture.means.shape[1])
    worst, losses = np.empty(groups, np.int64), np.empty(groups)

    chosen = 0
    while chosen < max(groups, branches.room):
        group = chosen if chosen < groups else losses.argmax()
        first, end = starts[group], starts[group + 1]
        if chosen < groups:
            worst[group] = first + log_weights[first:end].argmax()
        elif losses[group] <= tolerance:
            break
        leaders[chosen], losses[group] = worst[group], 0
        _gather(
            branches.mixture, leaders[chosen], chosen, first, end, precisions, distances, targets
        )
        for index in range(first, end):
            loss = stakes[index] * min(distances[index], FAR)
            if loss > losses[group]:
                worst[group], losses[group] = index, loss
        chosen += 1
    return leaders[:chosen], targets, not distances.any()


@inner_kernel
def _gather(
    parts: Mixture,
    leader: int,
    label: int,
    first: int,
    end: int,
    precisions: Floats,
    distances: Floats,
    targets: Ints,
) -> None:
    """Hand a new leader the branches nearest to it, measured in its own deviations."""
    means, covariances = parts.means, parts.covariances
    for i in range(len(precisions)):
        precisions[i] = 1 / max(covariances[leader, i, i], 1e-150)
    for index in range(first, end):
        distance = 0.0
        for i in range(len(precisions)):
            distance += squared(means[index, i] - means[leader, i]) * precisions[i]
        if distance >= distances[index] < math.inf:
            continue
        for i in range(len(precisions)):
            for j in range(len(precisions)):
                gap = covariances[index, i, j] - covariances[leader, i, j]
                distance += 0.5 * gap * precisions[i] * gap * precisions[j]
        if not distance >= distances[index] < math.inf:
            distances[index], targets[index] = distance, label
