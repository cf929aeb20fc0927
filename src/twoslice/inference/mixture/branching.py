"""Extending each component of a mixture by every value of a step's hidden discrete variables."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.inference.kalman import NO_SLOT, Filter, absorb_step, empty_filter
from twoslice.inference.mixture.mixture import Mixture, empty_mixture
from twoslice.inference.mixture.plan import Plan
from twoslice.model.network import Network


class Scene(NamedTuple):
    """The cells of a step and of the one before it."""

    part: int  # 0 for the initial slice
    values: Floats  # (2 × variables,)
    slots: Ints  # the same: first the earlier step's remembered cells, then this step's
    kept: Ints  # the slots that the next step needs
    state: Filter


class Branches(NamedTuple):
    """Those that the next step cannot tell apart by discrete values lie together, in a *group*."""

    mixture: Mixture
    sources: Ints  # the component that each extends
    starts: Ints  # group i is `starts[i]:starts[i + 1]`
    room: int  # how many components the budget allows


@kernel
def set_scene(plan: Plan, evidence: Floats, step: int, derivatives: int) -> Scene:
    network, size = plan.network, evidence.shape[1]
    values, slots = np.zeros(2 * size), np.full(2 * size, NO_SLOT)
    kept, used, keeping = np.empty(size, np.int64), 0, 0
    for variable in range(size):
        values[size + variable] = evidence[step, variable]
        if step:
            values[variable] = evidence[step - 1, variable]
        if plan.remembered[variable] and _is_uncertain(network, variable, values[variable]):
            slots[variable] = used
            used += 1
    for variable in network.order[min(step, 1)]:
        if _is_uncertain(network, variable, values[size + variable]):
            slots[size + variable] = used
            used += 1
    for variable in range(size):
        if plan.remembered[variable] and slots[size + variable] != NO_SLOT:
            kept[keeping] = slots[size + variable]
            keeping += 1
    return Scene(min(step, 1), values, slots, kept[:keeping], empty_filter(used, derivatives))


@inner_kernel
def _is_uncertain(network: Network, variable: int, value: float) -> bool:
    return not network.states[variable] and math.isnan(value)


@kernel
def branch(plan: Plan, evidence: Floats, step: int, past: Mixture) -> Branches:
    """Impossible branches are left out."""
    network, size = plan.network, evidence.shape[1]
    scene = set_scene(plan, evidence, step, 0)
    values, kept, state = scene.values, scene.kept, scene.state
    choices = per_group = 1
    for variable in plan.enumerated:
        if math.isnan(evidence[step, variable]):
            choices *= network.states[variable]
            per_group *= 1 if plan.remembered[variable] else network.states[variable]
    most, discrete = choices * len(past.log_weights), past.states.shape[1]
    log_weights, states, means, covariances = empty_mixture(most, discrete, len(kept))
    sources, starts = np.empty(most, np.int64), np.zeros(choices // per_group + 1, np.int64)

    count = groups = 0
    for choice in range(choices):
        rest = choice
        for variable in plan.enumerated[::-1]:
            if math.isnan(evidence[step, variable]):
                rest, values[size + variable] = divmod(rest, network.states[variable])
        for source in range(len(past.log_weights)):
            log_weight = past.log_weights[source] + follow(network, scene, past, source)
            if not log_weight > -math.inf:
                continue
            log_weights[count], sources[count] = log_weight, source
            for variable in range(discrete):
                states[count, variable] = values[size + variable]
            for i in range(len(kept)):
                means[count, i] = state.mean[kept[i]]
                for j in range(len(kept)):
                    covariances[count, i, j] = state.covariance[kept[i], kept[j]]
            count += 1
        if (choice + 1) % per_group == 0 and count > starts[groups]:
            groups += 1
            starts[groups] = count

    affordable = plan.operations / (choices * (10 * size + len(state.mean) ** 2))
    return Branches(
        Mixture(log_weights[:count], states[:count], means[:count], covariances[:count]),
        sources[:count],
        starts[: groups + 1],
        int(min(affordable, plan.components)),
    )


@inner_kernel
def follow(network: Network, scene: Scene, past: Mixture, source: int) -> float:
    """Filter the scene's step from one component. Returns its log-likelihood."""
    state, live = scene.state, past.means.shape[1]
    for variable in range(past.states.shape[1]):
        scene.values[variable] = past.states[source, variable]
    for i in range(live):
        state.mean[i] = past.means[source, i]
        for j in range(live):
            state.covariance[i, j] = past.covariances[source, i, j]
    for i in range(len(state.gradient)):
        state.gradient[i] = 0
        for j in range(live):
            state.slopes[i, j], state.hessian[i, j] = i == j, 0
    size = len(network.states)
    return absorb_step(network, scene.part, size, scene.values, scene.slots, live, state)
