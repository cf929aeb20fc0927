"""A step with the earlier cells that it depends on, and a Kalman filter over the hidden ones.

A hidden cell stays in the state until its variable's longest lag has passed. An observed one is
read from the evidence when it is a parent, so it costs only its edges.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel
from twoslice.inference.cells import read_past, read_present
from twoslice.inference.kalman import NOT_IN_STATE, KalmanFilter, absorb_step, empty_filter
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.moments import Mixture
from twoslice.model.lags import put
from twoslice.model.network import Network


class Window(NamedTuple):
    """The cells of `depth + 1` steps. Those that are neither parents nor remembered are not set."""

    slice_index: int
    base: int  # where the last step begins
    start: int  # where the sequence's first step begins; negative once it has left the window
    values: Floats
    state_index: Ints  # the prior's cells come first
    # What the next step needs:
    kept: Ints  # the state indices
    carried: Ints  # the columns of the prior's `states`
    cells: Ints  # as in `Mixture`
    kalman: KalmanFilter


@kernel
def open_window(
    budget: BeamBudget, evidence: Floats, step: int, prior: Mixture, derivatives: int
) -> Window:
    network, size = budget.network, evidence.shape[1]
    base, start = network.depth * size, (network.depth - step) * size
    values, state_index = np.empty(base + size), np.empty(base + size, np.int64)
    read_past(network, evidence, step, values, state_index)
    discrete, used = prior.states.shape[1], prior.means.shape[1]
    for index in range(used):
        put(state_index, base + prior.cells[discrete + index], index, start, size)
    used = read_present(network, evidence, step, values, state_index, used)
    most = size + len(prior.cells)
    cells, origins = np.empty(most, np.int64), np.empty(most, np.int64)
    own, older, count = _remember(budget, evidence, step, prior, state_index[base:], cells, origins)
    kept, carried, cells = origins[older:count], origins[own:older], cells[:count]
    kalman = empty_filter(used, derivatives)
    return Window(min(step, 1), base, start, values, state_index, kept, carried, cells, kalman)


@inner_kernel
def _remember(
    budget: BeamBudget,
    evidence: Floats,
    step: int,
    prior: Mixture,
    indices: Ints,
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
    own = count
    for column in range(discrete):
        if _stays(budget, evidence, step, prior.cells[column]):
            cells[count], origins[count] = prior.cells[column] - size, column
            count += 1
    older = count
    for variable in range(own, size):
        if budget.reach[variable] and indices[variable] != NOT_IN_STATE:
            cells[count], origins[count] = variable - size, indices[variable]
            count += 1
    for column in range(discrete, len(prior.cells)):
        if _stays(budget, evidence, step, prior.cells[column]):
            cells[count], origins[count] = prior.cells[column] - size, column - discrete
            count += 1
    return own, older, count


@inner_kernel
def _stays(budget: BeamBudget, evidence: Floats, step: int, offset: int) -> bool:
    """Whether an earlier cell is hidden, and a lag reaches it from some later step."""
    if budget.network.depth == 1:  # which saves a division
        return False
    back, variable = divmod(offset, evidence.shape[1])
    return -back < budget.reach[variable] and math.isnan(evidence[step + back, variable])


@inner_kernel
def recall_states(network: Network, window: Window, prior: Mixture, source: int) -> None:
    """Give the earlier discrete cells their values in one component."""
    for column in range(prior.states.shape[1]):
        cell, state = window.base + prior.cells[column], prior.states[source, column]
        put(window.values, cell, state, window.start, len(network.states))


@inner_kernel
def filter_from(network: Network, window: Window, prior: Mixture, source: int) -> float:
    """Filter the last step, starting from one component. Returns its log-likelihood."""
    kalman, used = window.kalman, prior.means.shape[1]
    recall_states(network, window, prior, source)
    for i in range(used):
        kalman.mean[i] = prior.means[source, i]
        for j in range(used):
            kalman.covariance[i, j] = prior.covariances[source, i, j]
    for i in range(len(kalman.gradient)):
        kalman.gradient[i] = 0
        for j in range(used):
            kalman.jacobian[i, j], kalman.hessian[i, j] = i == j, 0
    values, state_index = window.values, window.state_index
    return absorb_step(network, window.slice_index, window.base, values, state_index, used, kalman)
