"""One step back through the lattice: its marginals or sums, and the message to the step before.

The later evidence is known by its log-likelihood's gradient and Hessian in a component's mean, as
in the Bryson-Frazier smoother. They mix as a mean and a covariance do, and need no inverse.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.inference.kalman import NOT_IN_STATE, blend_step, filter_step
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.filtering import (
    Workspace,
    load_moments,
    open_workspace,
    recall_branch,
)
from twoslice.inference.mixture.merging import Layer
from twoslice.inference.posterior import CHILD, ONE, PARENTS, Expectations, Mixture, blend
from twoslice.model.densities import curve_at, curves_of, row_of, variable_at
from twoslice.model.network import Network

# Beyond these, a branch is too unlike its component for the quadratic approximation to hold.
MOST_LOG_RATIO, LEAST_DETERMINANT = 4.0, 0.05


class PassOutput(NamedTuple):
    """What the passes over a sequence are asked for, and fill in."""

    log_likelihoods: Floats  # by step
    marginals: Floats  # as in `Posterior`
    shown: Bools = np.empty(0, bool)  # by step: whether its class is on the path, or summed out
    pointers: Ints = np.empty((0, 2, 0), np.int16)  # by step, as in `split_and_prune`
    for_em: bool = False  # if so, they add to `sums`, and find neither marginals nor a path
    sums: Expectations = Expectations(np.empty(0), np.empty((0, 0)), np.empty((0, 0, 0)))


class Future(NamedTuple):
    """The backward message: each component's posterior probability, and the later evidence."""

    masses: Floats
    gradients: Floats
    hessians: Floats


@kernel
def empty_future(mixture: Mixture) -> Future:
    masses = np.zeros(len(mixture.means))
    return Future(masses, np.zeros_like(mixture.means), np.zeros_like(mixture.covariances))


@kernel
def divide_future(layer: Layer, future: Future) -> tuple[Future, Floats]:
    """The message for each branch, and the log of its posterior share in its component."""
    unmerged, targets = layer.branches.mixture, layer.targets
    by_branch, log_shares = empty_future(unmerged), layer.log_shares.copy()
    dimension = unmerged.means.shape[1]
    shift, system = np.empty((dimension + 2, dimension)), np.empty((dimension, 2 * dimension + 1))
    totals = np.zeros(len(future.masses))
    for index, target in enumerate(targets):
        by_branch.masses[index] = math.exp(log_shares[index])
        if future.masses[target] * by_branch.masses[index] > layer.negligible:
            log_shares[index] += _move_future(layer, future, index, by_branch, shift, system)
            by_branch.masses[index] = math.exp(log_shares[index])
        totals[target] += by_branch.masses[index]
    log_totals = np.log(totals)
    for index, target in enumerate(targets):
        by_branch.masses[index] *= future.masses[target] / totals[target]
        log_shares[index] -= log_totals[target]
    return by_branch, log_shares


@inner_kernel
def _move_future(
    layer: Layer, future: Future, index: int, by_branch: Future, shift: Floats, system: Floats
) -> float:
    """Move a message from a component to its branch. Returns their log-likelihood ratio."""
    unmerged, merged, target = layer.branches.mixture, layer.mixture, layer.targets[index]
    size, gradient, hessian = len(system), future.gradients[target], future.hessians[target]
    reshaped = False  # a branch that is alone in its component costs no matrix product
    for i in range(size):
        shift[-1, i] = unmerged.means[index, i] - merged.means[target, i]
        for j in range(size):
            shift[i, j] = unmerged.covariances[index, i, j] - merged.covariances[target, i, j]
            reshaped |= shift[i, j] != 0
    # Solve (I - hessian × shift of covariance) x = [hessian, gradient at the shifted mean].
    log_ratio = 0.0
    for i in range(size):
        slope = gradient[i]
        for j in range(size):
            system[i, j], system[i, size + j] = i == j, hessian[i, j]
            slope += hessian[i, j] * shift[-1, j]
        for k in range(size if reshaped else 0):
            entry = hessian[i, k]
            if entry:
                for j in range(size):
                    system[i, j] -= entry * shift[k, j]
        system[i, -1] = shift[-2, i] = slope
        log_ratio += 0.5 * (gradient[i] + slope) * shift[-1, i]
    determinant = _eliminate(system)
    if not LEAST_DETERMINANT < determinant < math.inf:
        return 0.0
    log_ratio -= 0.5 * math.log(determinant)
    for i in range(size):
        for j in range(size):
            log_ratio += 0.5 * shift[-2, i] * shift[i, j] * system[j, -1]
    if not abs(log_ratio) < MOST_LOG_RATIO:
        return -MOST_LOG_RATIO if log_ratio < 0 else 0.0
    for i in range(size):
        by_branch.gradients[index, i] = system[i, -1]
        for j in range(size):
            by_branch.hessians[index, i, j] = 0.5 * (system[i, size + j] + system[j, size + i])
    return log_ratio


@inner_kernel
def _eliminate(system: Floats) -> float:
    """Gauss-Jordan elimination on the leading square. Returns its determinant.

    The square is near the identity, so there are no pivots to choose.
    """
    size, width = system.shape
    determinant = 1.0
    for pivot in range(size):
        determinant *= system[pivot, pivot]
        if not system[pivot, pivot] > 0:
            return 0.0
        scale = 1 / system[pivot, pivot]
        for j in range(pivot, width):
            system[pivot, j] *= scale
        for i in range(size):
            factor = system[i, pivot]
            if i != pivot and factor:
                for j in range(pivot, width):
                    system[i, j] -= factor * system[pivot, j]
    return determinant


@kernel
def step_back(
    budget: BeamBudget,
    evidence: Floats,
    step: int,
    prior: Mixture,
    layer: Layer,
    by_branch: Future,
    out: PassOutput,
) -> Future:
    """From the message to each branch, that to `prior`. Adds the smoothed step to `out`."""
    dimension, earlier = prior.means.shape[1], empty_future(prior)
    work = open_workspace(budget, evidence, step, prior, dimension)
    pulls = np.empty((len(work.kalman.mean), len(work.kept)))
    scratch = np.empty(max(dimension, out.sums.products.shape[1]))
    _smooth_branches(budget, work, step, prior, layer, by_branch, (pulls, scratch), earlier, out)
    masses = earlier.masses  # assigning to a slice takes seconds to compile
    masses /= np.sum(masses)
    return earlier


@inner_kernel
def _smooth_branches(
    budget: BeamBudget,
    work: Workspace,
    step: int,
    prior: Mixture,
    layer: Layer,
    by_branch: Future,
    buffers: tuple[Floats, Floats],
    earlier: Future,
    out: PassOutput,
) -> None:
    """Filter each branch again, correct it by its message, and add it to `earlier` and `out`."""
    network, kalman, (pulls, scratch), total = budget.network, work.kalman, buffers, 0.0
    present = work.reserved + prior.means.shape[1]  # where the step's cells begin in the state
    for index, source in enumerate(layer.branches.sources):
        mass = by_branch.masses[index]
        if not mass > layer.negligible:
            continue
        total += mass
        earlier.masses[source] += mass
        recall_branch(network, work, prior, layer.branches, index)
        if len(kalman.mean):
            gradient, hessian = by_branch.gradients[index], by_branch.hessians[index]
            _start_derivatives(work)
            filter_step(network, kalman, load_moments(work, prior, source))
            _chain_rule(work, gradient, hessian, scratch)
            mixed_gradient, mixed_hessian = earlier.gradients[source], earlier.hessians[source]
            share = mass / earlier.masses[source]
            blend(mixed_gradient, mixed_hessian, share, kalman.mean, kalman.covariance)
            # EM needs the prior's cells too, as parents.
            _smooth_means(work, work.reserved if out.for_em else present, gradient, hessian, pulls)
        if out.for_em:
            _add_sums(network, work, pulls, mass, scratch, out.sums)
            continue
        for place in range(present, len(kalman.mean)):
            kalman.covariance[place, place] = _smoothed_covariance(work, pulls, place, place)
        blend_step(network, kalman, budget.starts, mass / total, out.marginals[step])


@inner_kernel
def _start_derivatives(work: Workspace) -> None:
    """Have the filter differentiate by the prior's means, in the places that are reserved.

    Derivatives follow the same updates as moments do. So after the step, those places' means are
    the log-likelihood's gradient, and their covariances its Hessian. Their covariances with a cell
    are the Jacobian of that cell's mean.
    """
    covariance, count = work.kalman.covariance, unsigned(work.reserved)
    for i in range(count):
        work.kalman.mean[i] = 0
        for j in range(count):
            covariance[i, j] = 0
            covariance[i, count + j] = covariance[count + i, j] = i == j


@inner_kernel
def _chain_rule(work: Workspace, gradient: Floats, hessian: Floats, scratch: Floats) -> None:
    """Add the later evidence to the derivatives of the step's log-likelihood."""
    kalman, kept, jacobian = work.kalman, work.kept, work.kalman.covariance
    for i in range(len(kept)):
        for k in range(work.reserved):
            kalman.mean[k] += jacobian[kept[i], k] * gradient[i]
            scratch[k] = 0
        for j in range(len(kept)):
            entry = hessian[i, j]
            if entry:
                for k in range(work.reserved):
                    scratch[k] += entry * jacobian[kept[j], k]
        for k in range(work.reserved):
            slope = jacobian[kept[i], k]
            if slope:
                for j in range(work.reserved):
                    kalman.covariance[k, j] += slope * scratch[j]


@inner_kernel
def _smooth_means(
    work: Workspace, first: int, gradient: Floats, hessian: Floats, pulls: Floats
) -> None:
    """Move the state's means from the place `first` on, by the later evidence.

    `pulls` gets those cells' covariances with the kept ones, times the Hessian.
    """
    kalman, kept = work.kalman, work.kept
    for place in range(unsigned(first), len(pulls)):
        for j in range(len(kept)):
            pulls[place, j] = 0
        for i in range(len(kept)):
            cross = kalman.covariance[place, kept[i]]
            if cross:
                kalman.mean[place] += cross * gradient[i]
                for j in range(len(kept)):
                    pulls[place, j] += cross * hessian[i, j]


@inner_kernel
def _smoothed_covariance(work: Workspace, pulls: Floats, first: int, second: int) -> float:
    covariance = work.kalman.covariance[first, second]
    for j in range(len(work.kept)):
        covariance += pulls[first, j] * work.kalman.covariance[second, work.kept[j]]
    return covariance


@inner_kernel
def _add_sums(
    network: Network, work: Workspace, pulls: Floats, mass: float, means: Floats, sums: Expectations
) -> None:
    """Add one smoothed branch. `means` is scratch for a variable and its parents."""
    slice_index, base, values, state_index = work.kalman[:4]
    means[ONE], size = 1, len(network.states)
    for variable in range(size):
        row = row_of(network, slice_index, base, variable, values)
        if network.states[variable]:
            state = values[base + variable]
            if not math.isnan(state):  # or it has no children, and tells nothing of its row
                sums.counts[row, int(state)] += mass
            continue
        offsets = network.continuous_parents[slice_index, variable]
        lines = PARENTS + network.continuous_counts[slice_index, variable]
        first_curve, end, _ = curves_of(network, slice_index, variable)
        is_seen = True
        for curve in range(first_curve, end):
            means[lines + curve - first_curve] = curve_at(network, base, variable, curve, values)
            for position in network.curve_parents[curve].reshape(-1):
                is_seen &= position < 0 or state_index[base + offsets[position]] == NOT_IN_STATE
        if not is_seen:  # the filter's line for a curve would flatten it
            continue
        sums.products[row, ONE, ONE] += mass
        for a in range(CHILD, lines + end - first_curve):
            offset = variable if a == CHILD else offsets[a - PARENTS]
            first = state_index[base + offset] if a < lines else NOT_IN_STATE
            if a < lines:
                value = work.kalman.mean[first] if first > NOT_IN_STATE else values[base + offset]
                means[a] = value - sums.centres[variable_at(offset, size)]
            for b in range(a + 1):
                sums.products[row, a, b] += mass * means[a] * means[b]
            for b in range(CHILD, a + 1 if first > NOT_IN_STATE else CHILD):
                second = state_index[base + (variable if b == CHILD else offsets[b - PARENTS])]
                if second > NOT_IN_STATE:
                    covariance = _smoothed_covariance(work, pulls, first, second)
                    sums.products[row, a, b] += mass * covariance
