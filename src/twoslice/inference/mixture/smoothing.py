"""One step back through the lattice: its marginals and sums, and the message to the step before.

The later evidence is known by its log-likelihood's gradient and Hessian in a component's mean, as
in the Bryson-Frazier smoother. They mix as a mean and a covariance do, and need no inverse.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, inner_kernel, kernel
from twoslice.inference.expectations import Expectations
from twoslice.inference.kalman import NOT_IN_STATE
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.expecting import add_branch, pull_state
from twoslice.inference.mixture.merging import Layer
from twoslice.inference.mixture.window import Window, filter_from, open_window, recall_states
from twoslice.inference.moments import Mixture, blend, blend_marginal
from twoslice.model.conditionals import row_of

# Beyond these, a branch is too unlike its component for the quadratic approximation to hold.
MOST_LOG_RATIO, LEAST_DETERMINANT = 4.0, 0.05


class Future(NamedTuple):
    """The backward message: each component's posterior probability, and the later evidence."""

    masses: Floats
    gradients: Floats
    hessians: Floats


@kernel
def no_future(mixture: Mixture) -> Future:
    masses = np.exp(mixture.log_weights)
    return Future(masses, np.zeros_like(mixture.means), np.zeros_like(mixture.covariances))


@kernel
def divide_future(layer: Layer, future: Future) -> tuple[Future, Floats]:
    """The message for each branch, and the log of its posterior share in its component."""
    unmerged, targets = layer.branches.mixture, layer.targets
    own, log_shares = no_future(unmerged), layer.log_shares.copy()
    dimension = unmerged.means.shape[1]
    shift, system = np.empty((dimension + 2, dimension)), np.empty((dimension, 2 * dimension + 1))
    totals = np.zeros(len(future.masses))
    for index, target in enumerate(targets):
        own.masses[index] = math.exp(log_shares[index])
        if future.masses[target] * own.masses[index] > layer.negligible:
            log_shares[index] += _move_future(layer, future, index, own, shift, system)
            own.masses[index] = math.exp(log_shares[index])
        totals[target] += own.masses[index]
    log_totals = np.log(totals)
    for index, target in enumerate(targets):
        own.masses[index] *= future.masses[target] / totals[target]
        log_shares[index] -= log_totals[target]
    return own, log_shares


@inner_kernel
def _move_future(
    layer: Layer, future: Future, index: int, own: Future, shift: Floats, system: Floats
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
        own.gradients[index, i] = system[i, -1]
        for j in range(size):
            own.hessians[index, i, j] = 0.5 * (system[i, size + j] + system[j, size + i])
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
    own: Future,
    row: Floats,
    sums: Expectations,
) -> Future:
    """From the branches' message, `own`, to that of `prior`. Adds the step to `row` and `sums`."""
    window = open_window(budget, evidence, step, prior, prior.means.shape[1])
    earlier, scratch = no_future(prior), np.empty(prior.means.shape[1])
    earlier.masses[:] = 0
    unmerged, sources = layer.branches.mixture, layer.branches.sources
    network, total = budget.network, 0.0
    discrete = unmerged.states.shape[1] - len(window.carried)
    pulls = np.empty((len(window.kalman.mean), len(window.kept) + 1))
    means = np.empty(sums.products.shape[1])
    for index, source in enumerate(sources):
        mass = own.masses[index]
        if not mass > layer.negligible:
            continue
        total += mass
        earlier.masses[source] += mass
        recall_states(network, window, prior, source)
        for variable in range(discrete):
            window.values[window.base + variable] = unmerged.states[index, variable]
        gradient, hessian = own.gradients[index], own.hessians[index]
        if len(window.kalman.mean):
            filter_from(network, window, prior, source)
            _chain_rule(window, gradient, hessian, scratch)
            mixed_gradient, mixed_hessian = earlier.gradients[source], earlier.hessians[source]
            share = mass / earlier.masses[source]
            blend(
                mixed_gradient, mixed_hessian, share, window.kalman.gradient, window.kalman.hessian
            )
        _add_marginals(budget, window, gradient, hessian, mass / total, row)
        if len(sums.counts):
            pull_state(window, gradient, hessian, pulls)
            add_branch(network, window, pulls, mass, means, sums)
    earlier.masses[:] /= total
    return earlier


@inner_kernel
def _chain_rule(window: Window, gradient: Floats, hessian: Floats, scratch: Floats) -> None:
    """Add the later evidence to the derivatives of the step's own."""
    kalman, kept = window.kalman, window.kept
    for i in range(len(kept)):
        for k in range(len(scratch)):
            kalman.gradient[k] += kalman.jacobian[kept[i], k] * gradient[i]
            scratch[k] = 0
        for j in range(len(kept)):
            entry = hessian[i, j]
            if entry:
                for k in range(len(scratch)):
                    scratch[k] += entry * kalman.jacobian[kept[j], k]
        for k in range(len(scratch)):
            slope = kalman.jacobian[kept[i], k]
            if slope:
                for j in range(len(scratch)):
                    kalman.hessian[k, j] += slope * scratch[j]


@inner_kernel
def _add_marginals(
    budget: BeamBudget, window: Window, gradient: Floats, hessian: Floats, share: float, out: Floats
) -> None:
    """Give one branch its share of the marginals."""
    network, starts = budget.network, budget.starts
    base, covariance, kept = window.base, window.kalman.covariance, window.kept
    for variable in range(len(network.states)):
        first = starts[variable]
        if first == starts[variable + 1]:
            continue
        value, index = window.values[base + variable], window.state_index[base + variable]
        if network.states[variable]:
            row = row_of(network, window.slice_index, base, variable, window.values)
            for state in range(network.states[variable]):
                chance = network.probabilities[row, state] if math.isnan(value) else value == state
                out[first + state] += share * (chance - out[first + state])
            continue
        variance = 0.0
        if index != NOT_IN_STATE:
            value, variance = window.kalman.mean[index], covariance[index, index]
            for i in range(len(kept)):
                cross = covariance[index, kept[i]]
                if cross:
                    value += cross * gradient[i]
                    for j in range(len(kept)):
                        variance += cross * hessian[i, j] * covariance[index, kept[j]]
        blend_marginal(out, first, share, value, max(variance, 0.0))
