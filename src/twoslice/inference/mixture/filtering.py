"""The filter of a mixture, which decoding, forecasting, monitoring and EM all `advance`.

Each component is a Kalman filter. A hidden cell stays in its state until its variable's longest lag
has passed. An observed one is read from the evidence, so it costs only its edges.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.inference.kalman import (
    NONE_RESERVED,
    NOT_IN_STATE,
    KalmanFilter,
    blend_step,
    filter_step,
    open_filter,
)
from twoslice.inference.mixture.budget import STORED, BeamBudget, Screen
from twoslice.inference.mixture.merging import Branches, Layer, merge, stable_order
from twoslice.inference.posterior import Mixture, empty_mixture
from twoslice.model.densities import put
from twoslice.model.network import Network


class Workspace(NamedTuple):
    """A step's Kalman filter, which serves each branch in turn, and what the next step needs."""

    kalman: KalmanFilter
    start: int  # the cell at which the sequence's first step begins; negative if out of reach
    reserved: int  # the places in the state before the prior's cells, which the smoother fills
    kept: Ints  # the places in the state that later steps depend on
    carried: Ints  # the columns of the prior's `states` that they depend on
    cells: Ints  # as in `Mixture`


@kernel
def advance(budget: BeamBudget, evidence: Floats, step: int, prior: Mixture) -> Layer:
    """Extend each component by every value of the step's hidden discrete variables, and merge.

    Impossible branches are left out. If that is all of them, the log-likelihood is -inf.
    """
    network, size = budget.network, evidence.shape[1]
    work = open_workspace(budget, evidence, step, prior, NONE_RESERVED)
    kalman, kept, carried, now = work.kalman, work.kept, work.carried, work.kalman.values[-size:]
    choices = per_group = 1
    for variable in budget.enumerated:
        if math.isnan(evidence[step, variable]):
            choices *= network.states[variable]
            per_group *= 1 if budget.reach[variable] else network.states[variable]
    if len(carried):
        order, runs = _sort_by_older_values(network.states, prior, carried)
    else:
        order, runs = np.arange(len(prior.states)), np.array([0, len(prior.states)])
    most, discrete = choices * len(order), len(work.cells) - len(kept)
    log_weights, states, means, covariances, cells = empty_mixture(most, discrete, work.cells)
    sources = np.empty(most, np.int64)
    starts = np.zeros(choices // per_group * (len(runs) - 1) + 1, np.int64)

    count = groups = 0
    for remembered, run in np.ndindex(choices // per_group, len(runs) - 1):
        for choice in range(remembered * per_group, (remembered + 1) * per_group):
            rest = choice
            for variable in budget.enumerated[::-1]:
                if math.isnan(evidence[step, variable]):
                    rest, now[variable] = divmod(rest, network.states[variable])
            for turn in range(runs[run], runs[run + 1]):
                source = order[turn]
                if step and budget.screen.applies:
                    before, label = prior.states[source, network.target], now[network.target]
                    if _rules_out(budget.screen, step, int(before), int(label)):
                        continue
                _recall_past(network, work, prior, source)
                gained = filter_step(network, kalman, load_moments(work, prior, source))
                log_weight = prior.log_weights[source] + gained
                if not log_weight > -math.inf:
                    continue
                log_weights[count], sources[count] = log_weight, source
                for variable in range(discrete - len(carried)):
                    states[count, variable] = now[variable]
                for i in range(len(carried)):
                    states[count, i - len(carried)] = prior.states[source, carried[i]]
                for i in range(len(kept)):
                    means[count, i] = kalman.mean[kept[i]]
                    for j in range(len(kept)):
                        covariances[count, i, j] = kalman.covariance[kept[i], kept[j]]
                count += 1
        if count > starts[groups]:
            groups += 1
            starts[groups] = count

    unmerged = Mixture(
        log_weights[:count], states[:count], means[:count], covariances[:count], cells
    )
    room = room_for(budget, choices, len(kalman.mean), len(kept))
    fading = budget.fading[step] if len(budget.fading) else 1.0
    branches = Branches(unmerged, sources[:count], starts[: groups + 1], room, fading)
    return merge(branches, budget.tolerance)


@kernel
def filtered_marginals(
    budget: BeamBudget, evidence: Floats, step: int, prior: Mixture, layer: Layer, out: Floats
) -> None:
    """Fill a row of `Posterior.marginals`, which must be zeros, from what `advance` gave."""
    network, branches, total = budget.network, layer.branches, 0.0
    work = open_workspace(budget, evidence, step, prior, NONE_RESERVED)
    for index, source in enumerate(branches.sources):
        mass = math.exp(branches.mixture.log_weights[index] - layer.log_likelihood)
        if mass > layer.negligible:
            total += mass
            recall_branch(network, work, prior, branches, index)
            if len(work.kalman.mean):
                filter_step(network, work.kalman, load_moments(work, prior, source))
            blend_step(network, work.kalman, budget.starts, mass / total, out)


@kernel
def open_workspace(
    budget: BeamBudget, evidence: Floats, step: int, prior: Mixture, reserved: int
) -> Workspace:
    network, size = budget.network, evidence.shape[1]
    earlier, most = prior.cells[prior.states.shape[1] :], size + len(prior.cells)
    kalman = open_filter(network, budget.rounding_log, evidence, step, earlier, reserved)
    cells, origins = np.empty(most, np.int64), np.empty(most, np.int64)
    present, older, count = _remember(budget, evidence, step, prior, kalman, cells, origins)
    kept, carried = origins[older:count], origins[present:older]
    return Workspace(kalman, kalman.base - step * size, reserved, kept, carried, cells[:count])


@inner_kernel
def recall_branch(
    network: Network, work: Workspace, prior: Mixture, branches: Branches, index: int
) -> None:
    """Give the discrete cells the values that they had in one of `advance`'s branches."""
    _recall_past(network, work, prior, branches.sources[index])
    states = branches.mixture.states
    for variable in range(states.shape[1] - len(work.carried)):
        work.kalman.values[work.kalman.base + variable] = states[index, variable]


@inner_kernel
def load_moments(work: Workspace, prior: Mixture, source: int) -> int:
    """Start the filter's state from one component. Returns its size so far."""
    kalman, first, dimension = work.kalman, unsigned(work.reserved), prior.means.shape[1]
    for i in range(dimension):
        kalman.mean[first + i] = prior.means[source, i]
        for j in range(dimension):
            kalman.covariance[first + i, first + j] = prior.covariances[source, i, j]
    return first + dimension


@kernel
def room_for(budget: BeamBudget, choices: int, dimension: int, kept: int) -> int:
    """How many components a step can afford, if it filters so many cells and keeps so many."""
    affordable = budget.operations / (choices * (10 * len(budget.reach) + dimension**2))
    return int(min(affordable, budget.components, STORED // (1 + kept) ** 2))


@inner_kernel
def _recall_past(network: Network, work: Workspace, prior: Mixture, source: int) -> None:
    for column in range(prior.states.shape[1]):
        cell, state = work.kalman.base + prior.cells[column], prior.states[source, column]
        put(work.kalman.values, cell, state, work.start, len(network.states))


@inner_kernel
def _rules_out(screen: Screen, step: int, before: int, label: int) -> bool:
    chance = screen.transitions[before, label]
    return screen.leaving[step - 1, before] * chance * screen.entering[step, label] < 1


@inner_kernel
def _remember(
    budget: BeamBudget,
    evidence: Floats,
    step: int,
    prior: Mixture,
    kalman: KalmanFilter,
    cells: Ints,
    origins: Ints,
) -> tuple[int, int, int]:
    """List the next step's `cells`, and each one's column in the prior or index in the state.

    Returns where the step's discrete cells end, then the older ones, and then the continuous.
    """
    states, size, discrete = budget.network.states, evidence.shape[1], prior.states.shape[1]
    count = 0
    while count < size and states[count]:
        cells[count] = count - size
        count += 1
    present = count
    for column in range(discrete):
        if _stays(budget, evidence, step, prior.cells[column]):
            cells[count], origins[count] = prior.cells[column] - size, column
            count += 1
    older = count
    for variable in range(present, size):
        index = kalman.state_index[kalman.base + variable]
        if budget.reach[variable] and index > NOT_IN_STATE:
            cells[count], origins[count] = variable - size, index
            count += 1
    for column in range(discrete, len(prior.cells)):
        if _stays(budget, evidence, step, prior.cells[column]):
            index = kalman.state_index[kalman.base + prior.cells[column]]
            cells[count], origins[count] = prior.cells[column] - size, index
            count += 1
    return present, older, count


@inner_kernel
def _stays(budget: BeamBudget, evidence: Floats, step: int, offset: int) -> bool:
    """Whether an earlier cell is hidden, and a lag reaches it from some later step."""
    if budget.network.depth == 1:  # which saves a division
        return False
    back, variable = divmod(offset, evidence.shape[1])
    return -back < budget.reach[variable] and math.isnan(evidence[step + back, variable])


@kernel
def _sort_by_older_values(states: Ints, prior: Mixture, carried: Ints) -> tuple[Ints, Ints]:
    """The components, in runs that agree in the `carried` states; and where the runs begin."""
    count = len(prior.log_weights)
    codes = np.zeros(count)
    for column in carried:
        radix = states[prior.cells[column] % len(states)]
        for component in range(count):
            codes[component] = codes[component] * radix + prior.states[component, column]
    order, begins = stable_order(codes), np.ones(count + 1)
    for turn in range(1, count):
        begins[turn] = codes[order[turn]] != codes[order[turn - 1]]
    return order, np.flatnonzero(begins)
