"""One step back through the lattice: the step's posteriors, and what the one before must know.

The later evidence is known by its log-likelihood's gradient and Hessian in a component's mean, as
in the Bryson-Frazier smoother. They mix as a mean and a covariance do, and need no inverse.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.inference.beliefs import MEAN, VARIANCE, mixed
from twoslice.inference.kalman import NO_SLOT, row_of
from twoslice.inference.mixture.branching import Scene, follow, set_scene
from twoslice.inference.mixture.merging import Layer
from twoslice.inference.mixture.mixture import Mixture, blend
from twoslice.inference.mixture.plan import Plan
from twoslice.model.network import Network

# Beyond these, a branch is too unlike its component for the quadratic to reach it.
MOST_FAVOURED, LEAST_DETERMINANT = 4.0, 0.05


class Future(NamedTuple):
    """For each component: its posterior probability, and the later evidence."""

    masses: Floats
    gradients: Floats
    hessians: Floats


@kernel
def no_future(mixture: Mixture) -> Future:
    masses = np.exp(mixture.log_weights)
    return Future(masses, np.zeros_like(mixture.means), np.zeros_like(mixture.covariances))


@kernel
def divide_future(layer: Layer, future: Future) -> tuple[Future, Floats]:
    """The same for each branch, and the log of its share in its component, in hindsight."""
    parts, targets = layer.branches.mixture, layer.targets
    own, shares = no_future(parts), layer.shares.copy()
    dimension = parts.means.shape[1]
    shift, system = np.empty((dimension + 2, dimension)), np.empty((dimension, 2 * dimension + 1))
    totals = np.zeros(len(future.masses))
    for index, target in enumerate(targets):
        own.masses[index] = math.exp(shares[index])
        if future.masses[target] * own.masses[index] > layer.negligible:
            shares[index] += _move_future(layer, future, index, own, shift, system)
            own.masses[index] = math.exp(shares[index])
        totals[target] += own.masses[index]
    log_totals = np.log(totals)
    for index, target in enumerate(targets):
        own.masses[index] *= future.masses[target] / totals[target]
        shares[index] -= log_totals[target]
    return own, shares


@inner_kernel
def _move_future(
    layer: Layer, future: Future, index: int, own: Future, shift: Floats, system: Floats
) -> float:
    """From a component's Gaussian to its branch's. Returns the log ratio of their likelihoods."""
    parts, merged, target = layer.branches.mixture, layer.mixture, layer.targets[index]
    size, gradient, hessian = len(system), future.gradients[target], future.hessians[target]
    for i in range(size):
        shift[-1, i] = parts.means[index, i] - merged.means[target, i]
        for j in range(size):
            shift[i, j] = parts.covariances[index, i, j] - merged.covariances[target, i, j]
    # Solve (I - hessian × shift of covariance) x = [hessian, gradient at the shifted mean].
    favour = 0.0
    for i in range(size):
        slope = gradient[i]
        for j in range(size):
            system[i, j], system[i, size + j] = i == j, hessian[i, j]
            slope += hessian[i, j] * shift[-1, j]
        for k in range(size):
            entry = hessian[i, k]
            if entry:
                for j in range(size):
                    system[i, j] -= entry * shift[k, j]
        system[i, -1] = shift[-2, i] = slope
        favour += 0.5 * (gradient[i] + slope) * shift[-1, i]
    determinant = _eliminate(system)
    if not LEAST_DETERMINANT < determinant < math.inf:
        return 0.0
    favour -= 0.5 * math.log(determinant)
    for i in range(size):
        for j in range(size):
            favour += 0.5 * shift[-2, i] * shift[i, j] * system[j, -1]
    if not abs(favour) < MOST_FAVOURED:
        return -MOST_FAVOURED if favour < 0 else 0.0
    for i in range(size):
        own.gradients[index, i] = system[i, -1]
        for j in range(size):
            own.hessians[index, i, j] = 0.5 * (system[i, size + j] + system[j, size + i])
    return favour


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
    plan: Plan,
    evidence: Floats,
    step: int,
    past: Mixture,
    layer: Layer,
    own: Future,
    columns: Ints,
    posteriors: Floats,
) -> Future:
    """From the branches' future to that of `past`.

    It fills `posteriors`, a row of zeros, in which variable v begins at `columns[v]` if at all.
    """
    scene = set_scene(plan, evidence, step, past.means.shape[1])
    earlier, scratch = no_future(past), np.empty(past.means.shape[1])
    earlier.masses[:] = 0
    total = _retrace(plan.network, scene, past, layer, own, earlier, columns, posteriors, scratch)
    earlier.masses[:] /= total
    return earlier


@inner_kernel
def _retrace(
    network: Network,
    scene: Scene,
    past: Mixture,
    layer: Layer,
    own: Future,
    earlier: Future,
    columns: Ints,
    posteriors: Floats,
    scratch: Floats,
) -> float:
    """Add each branch to `earlier` and to the posteriors. Returns their probability."""
    parts, sources = layer.branches.mixture, layer.branches.sources
    size, total = len(network.states), 0.0
    for index, source in enumerate(sources):
        mass = own.masses[index]
        if not mass > layer.negligible:
            continue
        total += mass
        earlier.masses[source] += mass
        for variable in range(parts.states.shape[1]):
            scene.values[variable] = past.states[source, variable]
            scene.values[size + variable] = parts.states[index, variable]
        gradient, hessian = own.gradients[index], own.hessians[index]
        if len(scene.state.mean):
            follow(network, scene, past, source)
            _chain_rule(scene, gradient, hessian, scratch)
            share, state = mass / earlier.masses[source], scene.state
            blend(
                earlier.gradients[source],
                earlier.hessians[source],
                share,
                state.gradient,
                state.hessian,
            )
        _count(network, scene, gradient, hessian, mass / total, columns, posteriors)
    return total


@inner_kernel
def _chain_rule(scene: Scene, gradient: Floats, hessian: Floats, scratch: Floats) -> None:
    """Add the later evidence to the derivatives of the step's own."""
    state, kept = scene.state, scene.kept
    for i in range(len(kept)):
        for k in range(len(scratch)):
            state.gradient[k] += state.slopes[kept[i], k] * gradient[i]
            scratch[k] = 0
        for j in range(len(kept)):
            entry = hessian[i, j]
            if entry:
                for k in range(len(scratch)):
                    scratch[k] += entry * state.slopes[kept[j], k]
        for k in range(len(scratch)):
            slope = state.slopes[kept[i], k]
            if slope:
                for j in range(len(scratch)):
                    state.hessian[k, j] += slope * scratch[j]


@inner_kernel
def _count(
    network: Network,
    scene: Scene,
    gradient: Floats,
    hessian: Floats,
    share: float,
    columns: Ints,
    out: Floats,
) -> None:
    """Give one branch its share of the posteriors."""
    size, covariance, kept = len(columns), scene.state.covariance, scene.kept
    for variable in range(size):
        first = columns[variable]
        if first < 0:
            continue
        value, slot = scene.values[size + variable], scene.slots[size + variable]
        if network.states[variable]:
            row = row_of(network, scene.part, size, variable, scene.values)
            for state in range(network.states[variable]):
                chance = network.probabilities[row, state] if math.isnan(value) else value == state
                out[first + state] += share * (chance - out[first + state])
            continue
        variance = 0.0
        if slot != NO_SLOT:
            value, variance = scene.state.mean[slot], covariance[slot, slot]
            for i in range(len(kept)):
                shared = covariance[slot, kept[i]]
                if shared:
                    value += shared * gradient[i]
                    for j in range(len(kept)):
                        variance += shared * hessian[i, j] * covariance[slot, kept[j]]
        out[first + MEAN], out[first + VARIANCE] = mixed(
            out[first + MEAN], out[first + VARIANCE], share, value, max(variance, 0.0)
        )
