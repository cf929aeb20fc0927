"""Extending each component of a mixture by every value of a step's hidden discrete variables."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.inference.kalman import NOT_IN_STATE, KalmanFilter, absorb_step, empty_filter
from twoslice.inference.mixture.plan import Plan
from twoslice.inference.moments import Mixture, empty_mixture
from twoslice.model.network import Network


class StepPair(NamedTuple):
    """The cells of a step and of the one before it, with a Kalman filter over the hidden ones."""

    slice_index: int
    values: Floats  # (2 × variables,)
    state_index: Ints  # (2 × variables,): the earlier step's remembered cells come first
    kept: Ints  # the state indices that the next step needs
    kalman: KalmanFilter


class Branches(NamedTuple):
    """A step's components before merging. A *group* agrees in the remembered discrete values."""

    mixture: Mixture
    sources: Ints  # the component that each extends
    starts: Ints  # group i is `starts[i]:starts[i + 1]`
    room: int  # how many components the budget allows


@kernel
def pair_steps(plan: Plan, evidence: Floats, step: int, derivatives: int) -> StepPair:
    network, size = plan.network, evidence.shape[1]
    values, state_index = np.zeros(2 * size), np.full(2 * size, NOT_IN_STATE)
    kept, used, keeping = np.empty(size, np.int64), 0, 0
    for variable in range(size):
        values[size + variable] = evidence[step, variable]
        if step:
            values[variable] = evidence[step - 1, variable]
        hidden = not network.states[variable] and math.isnan(values[variable])
        if hidden and plan.remembered[variable]:
            state_index[variable] = used
            used += 1
    for variable in network.order[min(step, 1)]:
        if not network.states[variable] and math.isnan(values[size + variable]):
            state_index[size + variable] = used
            used += 1
    for variable in range(size):
        if plan.remembered[variable] and state_index[size + variable] != NOT_IN_STATE:
            kept[keeping] = state_index[size + variable]
            keeping += 1
    kalman = empty_filter(used, derivatives)
    return StepPair(min(step, 1), values, state_index, kept[:keeping], kalman)


@kernel
def branch(plan: Plan, evidence: Floats, step: int, prior: Mixture) -> Branches:
    """Impossible branches are left out."""
    network, size = plan.network, evidence.shape[1]
    pair = pair_steps(plan, evidence, step, 0)
    values, kept, kalman = pair.values, pair.kept, pair.kalman
    choices = per_group = 1
    for variable in plan.enumerated:
        if math.isnan(evidence[step, variable]):
            choices *= network.states[variable]
            per_group *= 1 if plan.remembered[variable] else network.states[variable]
    most, discrete = choices * len(prior.log_weights), prior.states.shape[1]
    log_weights, states, means, covariances = empty_mixture(most, discrete, len(kept))
    sources, starts = np.empty(most, np.int64), np.zeros(choices // per_group + 1, np.int64)

    count = groups = 0
    for choice in range(choices):
        rest = choice
        for variable in plan.enumerated[::-1]:
            if math.isnan(evidence[step, variable]):
                rest, values[size + variable] = divmod(rest, network.states[variable])
        for source in range(len(prior.log_weights)):
            log_weight = prior.log_weights[source] + filter_from(network, pair, prior, source)
            if not log_weight > -math.inf:
                continue
            log_weights[count], sources[count] = log_weight, source
            for variable in range(discrete):
                states[count, variable] = values[size + variable]
            for i in range(len(kept)):
                means[count, i] = kalman.mean[kept[i]]
                for j in range(len(kept)):
                    covariances[count, i, j] = kalman.covariance[kept[i], kept[j]]
            count += 1
        if (choice + 1) % per_group == 0 and count > starts[groups]:
            groups += 1
            starts[groups] = count

    affordable = plan.operations / (choices * (10 * size + len(kalman.mean) ** 2))
    return Branches(
        Mixture(log_weights[:count], states[:count], means[:count], covariances[:count]),
        sources[:count],
        starts[: groups + 1],
        int(min(affordable, plan.components)),
    )


@inner_kernel
def filter_from(network: Network, pair: StepPair, prior: Mixture, source: int) -> float:
    """Filter the later step, starting from one component. Returns its log-likelihood."""
    kalman, used = pair.kalman, prior.means.shape[1]
    for variable in range(prior.states.shape[1]):
        pair.values[variable] = prior.states[source, variable]
    for i in range(used):
        kalman.mean[i] = prior.means[source, i]
        for j in range(used):
            kalman.covariance[i, j] = prior.covariances[source, i, j]
    for i in range(len(kalman.gradient)):
        kalman.gradient[i] = 0
        for j in range(used):
            kalman.jacobian[i, j], kalman.hessian[i, j] = i == j, 0
    size = len(network.states)
    return absorb_step(network, pair.slice_index, size, pair.values, pair.state_index, used, kalman)
