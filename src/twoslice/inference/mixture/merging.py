"""Joining branches that are alike, by matching moments."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, squared, unsigned
from twoslice.inference.posterior import Mixture, blend, empty_mixture
from twoslice.model.densities import fill

FAR = 16.0  # the cap on a distance: merging loses such a branch's shape, however far it is
NEGLIGIBLE = 1e-11
# Where a merge is not exact anyway, skipped branches may weigh this share of the tolerance.
LIGHT_SHARE = 0.005


class Branches(NamedTuple):
    """A step's components before merging. A *group* agrees in the remembered discrete values."""

    mixture: Mixture
    sources: Ints  # the component that each extends
    starts: Ints  # group i is `starts[i]:starts[i + 1]`
    room: int  # how many components the budget allows
    fading: float = 1.0  # the share of a distance that is left by the next reading


class Layer(NamedTuple):
    """One step of the lattice."""

    branches: Branches
    targets: Ints  # the component that each branch joins
    log_shares: Floats  # the log of its share in that component
    mixture: Mixture  # its weights sum to one
    log_likelihood: float
    exact: bool
    negligible: float  # the backward pass skips a branch with no more probability than this


@kernel
def stable_order(keys: Floats) -> Ints:
    """A stable `argsort`, by merging ever longer runs. numba's own takes seconds to compile."""
    count, length = len(keys), 1
    order, merged = np.arange(count), np.arange(count)
    while length < count:
        for start in range(0, count, 2 * length):
            middle, end = min(start + length, count), min(start + 2 * length, count)
            left, right = start, middle
            for place in range(start, end):
                if left < middle and not (right < end and keys[order[right]] < keys[order[left]]):
                    merged[place], left = order[left], left + 1
                else:
                    merged[place], right = order[right], right + 1
        order, merged, length = merged, order, 2 * length
    return order


@kernel
def merge(branches: Branches, tolerance: float) -> Layer:
    log_weights, states, means, covariances, cells = branches.mixture
    if len(log_weights) < 2:  # as at every step of a plain Kalman filter
        zeros, only = np.zeros(len(log_weights)), np.zeros(len(log_weights), np.int64)
        total = log_weights[0] if len(log_weights) else -math.inf
        alone = Mixture(zeros, states, means, covariances, cells)
        return Layer(branches, only, zeros, alone, total, True, NEGLIGIBLE)
    centres, targets, exact = _choose_centres(branches, tolerance)
    merged = empty_mixture(len(centres), states.shape[1], cells)
    # Sums are in units of each component's heaviest branch, so that none can vanish.
    units, totals = np.full(len(centres), -math.inf), np.zeros(len(centres))
    for index, target in enumerate(targets):
        units[target] = max(units[target], log_weights[index])
    for index, target in enumerate(targets):
        weight = math.exp(log_weights[index] - units[target])
        if weight:
            totals[target] += weight
            mean, covariance = merged.means[target], merged.covariances[target]
            blend(mean, covariance, weight / totals[target], means[index], covariances[index])
    log_totals = units + np.log(totals)
    log_likelihood = units.max() + math.log(np.sum(totals * np.exp(units - units.max())))
    for target, centre in enumerate(centres):
        merged.log_weights[target] = log_totals[target] - log_likelihood
        for variable in range(states.shape[1]):
            merged.states[target, variable] = states[centre, variable]
    log_shares = log_weights - log_totals[targets]
    negligible = max(NEGLIGIBLE, 0.0 if exact else LIGHT_SHARE * tolerance / len(targets))
    return Layer(branches, targets, log_shares, merged, log_likelihood, exact, negligible)


@kernel
def _choose_centres(branches: Branches, tolerance: float) -> tuple[Ints, Ints, bool]:
    """Farthest-point clustering: each group's heaviest branch, then whichever a merge hurts most.

    Returns the centres, each branch's nearest one, and whether every branch equals its centre.
    """
    log_weights, starts = branches.mixture.log_weights, branches.starts
    count, groups = len(log_weights), len(starts) - 1
    centres, targets = np.empty(count, np.int64), np.empty(count, np.int64)
    # The square root gives more room to light branches, which later readings may favour.
    weights = np.exp(0.5 * (log_weights - log_weights.max()))
    means = branches.mixture.means.T.copy()  # so that the loops over branches vectorise
    scratch = np.empty(len(means)), np.empty(count)
    distances = np.full(count, math.inf)
    worst, losses = np.empty(groups, np.int64), np.empty(groups)

    chosen = 0
    while chosen < max(groups, branches.room):
        group = chosen if chosen < groups else losses.argmax()
        first, end = starts[group], starts[group + 1]
        if chosen < groups:
            worst[group] = first + log_weights[first:end].argmax()
        elif losses[group] <= tolerance:
            break
        centres[chosen], members = worst[group], slice(first, end)
        _assign(branches, means, worst[group], chosen, members, scratch, distances, targets)
        worst[group], losses[group] = _worst(weights, distances, branches.fading, members)
        chosen += 1
    return centres[:chosen], targets, not distances.any()


@inner_kernel
def _assign(
    branches: Branches,
    means: Floats,
    centre: int,
    label: int,
    members: slice,
    scratch: tuple[Floats, Floats],
    distances: Floats,
    targets: Ints,
) -> None:
    """Give a new centre the branches nearest to it, measured in its own standard deviations."""
    covariances = branches.mixture.covariances
    precisions, by_means = scratch[0], scratch[1][members]
    # With no room for a second centre in a group, it only matters whether a distance is 0.
    only_centre = branches.room < len(branches.starts)
    fill(by_means, 0)
    for i in range(len(precisions)):
        precisions[i] = precision = 1 / max(covariances[centre, i, i], 1e-150)
        others, middle = means[i][members], means[i, centre]
        for member in range(len(others)):
            by_means[member] += squared(others[member] - middle) * precision
    for member in range(len(by_means)):
        index, distance = unsigned(members.start + member), by_means[member]
        if distance >= distances[index] < math.inf:
            continue
        for i in range(0 if index == centre or (only_centre and distance) else len(precisions)):
            for j in range(len(precisions)):
                gap = covariances[index, i, j] - covariances[centre, i, j]
                distance += 0.5 * gap * precisions[i] * gap * precisions[j]
        if not distance >= distances[index] < math.inf:
            distances[index], targets[index] = distance, label


@inner_kernel
def _worst(weights: Floats, distances: Floats, fading: float, members: slice) -> tuple[int, float]:
    """The branch that loses most by its merge, and how much."""
    worst, most = members.start, 0.0
    for index in range(unsigned(members.start), members.stop):
        loss = weights[index] * min(fading * distances[index], FAR)
        if loss > most:
            worst, most = index, loss
    return worst, most
