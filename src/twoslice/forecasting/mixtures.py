"""Forecasts of a switching model: the mixture's filter, with no readings.

No discrete variable has a continuous parent, and merging matches moments. So the probabilities,
means and variances stay exact, and only the mixture's shape is approximated.

Nothing corrects the earlier state, so a step need not form the joint covariance of both states, as
`filter_step` does. It finds the new cells' covariances with the old ones, and from those, with each
other. That halves the time of a thousand variables.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, inner_kernel, kernel, unsigned
from twoslice.forecasting.origins import Origin
from twoslice.inference.kalman import NONE_RESERVED, NOT_IN_STATE, KalmanFilter, variance_of
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.filtering import (
    Workspace,
    advance,
    filtered_marginals,
    open_workspace,
    recall_branch,
    room_for,
)
from twoslice.inference.mixture.merging import Branches, merge
from twoslice.inference.posterior import Mixture
from twoslice.model.densities import mean_of, row_of
from twoslice.model.network import Network, uninformative

TILE = 32  # rows that are transposed together, so that each line of the cache is fetched once


class StepAhead(NamedTuple):
    weights: Floats  # (branches,)
    means: Floats  # (branches, continuous variables)
    variances: Floats
    probabilities: Floats  # the states of one discrete variable after another


def remembering_all(budget: BeamBudget) -> BeamBudget:
    """With every continuous variable in the state, a branch holds each one's moments."""
    continuous = budget.network.states == 0
    reach = np.maximum(budget.reach, continuous)
    return budget._replace(reach=reach, most_dimensions=int(reach[continuous].sum()))


def with_blank_steps(recent: Floats, steps: int) -> Floats:
    return np.vstack([recent, np.full((steps, recent.shape[1]), np.nan)])


def mixtures_ahead(
    budget: BeamBudget, origin: Origin, networks: Iterator[Network], steps: int
) -> Iterator[StepAhead]:
    """`networks` has one for each step."""
    evidence, prior = with_blank_steps(origin.recent, steps), origin.filtered
    states, scratch = budget.network.states, np.empty((2, 0))
    budget = remembering_all(budget)._replace(starts=np.append(0, states.cumsum()))
    order = budget.network.order[1, np.count_nonzero(states) :]
    places = np.argsort(order) - len(order)  # each continuous variable's, in the state
    for step, network in enumerate(networks, len(origin.recent)):
        recent = evidence[max(step - network.depth, 0) : step + 1]
        branches, chances = _discrete_step(budget._replace(network=network), recent, prior)
        work = open_workspace(budget, recent, len(recent) - 1, prior, NONE_RESERVED)
        # The joint covariance is not used, and its memory is better spent on the branches.
        work = work._replace(kalman=work.kalman._replace(covariance=np.empty((0, 0))))
        branches = _with_moments(budget, work, branches)
        if scratch.shape[1] != (size := len(work.kept) * prior.means.shape[1]):
            scratch = np.empty((2, size))  # kept, as fresh pages are slow
        _propagate(network, work, prior, branches, scratch)
        log_weights, _, means, covariances, _ = branches.mixture
        weights = np.exp(log_weights - log_weights.max())
        variances = covariances.diagonal(axis1=1, axis2=2)[:, places]
        yield StepAhead(weights / weights.sum(), means[:, places], variances, chances)
        prior = merge(branches, budget.tolerance).mixture


def _discrete_step(budget: BeamBudget, evidence: Floats, prior: Mixture) -> tuple[Branches, Floats]:
    """The last step's branches and probabilities.

    The continuous cells are passed off as readings that tell nothing.
    """
    network, (count, discrete) = budget.network, prior.states.shape
    no_moments = np.empty((count, 0)), np.empty((count, 0, 0))
    prior = Mixture(prior.log_weights, prior.states, *no_moments, prior.cells[:discrete])
    budget = budget._replace(network=uninformative(network, network.states == 0))
    evidence, step = np.where(network.states, evidence, 0), len(evidence) - 1
    layer = advance(budget, evidence, step, prior)._replace(negligible=0.0)  # keep rare states
    chances = np.zeros(budget.starts[-1])
    filtered_marginals(budget, evidence, step, prior, layer, chances)
    return layer.branches, chances.clip(max=1)


def _with_moments(budget: BeamBudget, work: Workspace, branches: Branches) -> Branches:
    """With room for the continuous cells: the earlier ones, then the step's, parents first."""
    log_weights, states, *_, discrete_cells = branches.mixture
    cells = np.append(discrete_cells, work.cells[len(discrete_cells) :][work.kept.argsort()])
    # These are made here because numpy asks for huge pages, and numba does not.
    shape = len(states), len(work.kept)
    mixture = Mixture(log_weights, states, np.empty(shape), np.empty((*shape, shape[1])), cells)
    choices = int(budget.network.states[budget.enumerated].prod())
    room = room_for(budget, choices, len(work.kalman.mean), len(work.kept))
    return branches._replace(mixture=mixture, room=room)


@kernel
def _propagate(
    network: Network, work: Workspace, prior: Mixture, branches: Branches, scratch: Floats
) -> None:
    """Fill in each branch's means and covariances."""
    kalman, (_, states, means, covariances, cells) = work.kalman, branches.mixture
    offsets = cells[states.shape[1] :] + len(network.states)  # from this step, and not the next
    new_by_old = scratch[0].reshape(len(offsets), prior.means.shape[1])
    old_by_new = scratch[1].reshape(prior.means.shape[1], len(offsets))
    for index, source in enumerate(branches.sources):
        recall_branch(network, work, prior, branches, index)
        old, new = prior.covariances[source], covariances[index]
        for i in range(len(old)):
            kalman.mean[i] = prior.means[source, i]
        for i, offset in enumerate(offsets):
            _add_up_parents(network, kalman, offset, old, new_by_old, new_by_old[i])
        _transpose(new_by_old, old_by_new)
        for i, offset in enumerate(offsets):
            _add_up_parents(network, kalman, offset, old_by_new, new, new[i, :i])
            place = kalman.state_index[kalman.base + offset]
            if offset < 0:
                new[i, i] = old[place, place]
            else:
                moments = _moments(network, kalman, offset, old, new, new_by_old[i], new[i])
                kalman.mean[place], new[i, i] = moments
            means[index, i] = kalman.mean[place]
            if not new[i, i]:  # what is left is rounding
                new[i, :i] = 0
            for j in range(i):
                new[j, i] = new[i, j]


@inner_kernel
def _add_up_parents(
    network: Network, kalman: KalmanFilter, offset: int, old: Floats, new: Floats, total: Floats
) -> None:
    """A cell's covariances with others, from those of the `old` state and of the `new`."""
    if offset < 0:  # it was in the old state
        for j in range(len(total)):
            total[j] = old[unsigned(kalman.state_index[kalman.base + offset]), j]
        return
    row = row_of(network, 1, kalman.base, offset, kalman.values)
    for j in range(len(total)):
        total[j] = 0
    for position in range(network.continuous_counts[1, offset]):
        place = kalman.state_index[kalman.base + network.continuous_parents[1, offset, position]]
        if place > NOT_IN_STATE:
            weight = network.weights[row, position]
            # The step's own cells come last, both in the filter's state and in the new one.
            terms = old[place] if place < len(old) else new[place - len(kalman.mean)]
            for j in range(len(total)):
                total[j] += weight * terms[j]


@inner_kernel
def _moments(
    network: Network,
    kalman: KalmanFilter,
    variable: int,
    old: Floats,
    new: Floats,
    with_old: Floats,
    with_new: Floats,
) -> tuple[float, float]:
    """A variable's mean and variance, from its covariances with both states."""
    row, inherited, top = row_of(network, 1, kalman.base, variable, kalman.values), 0.0, 0.0
    for position in range(network.continuous_counts[1, variable]):
        cell = kalman.base + network.continuous_parents[1, variable, position]
        place, weight = kalman.state_index[cell], network.weights[row, position]
        if place > NOT_IN_STATE:
            kalman.values[cell], j = kalman.mean[place], place - len(kalman.mean)
            inherited += weight * (with_old[place] if place < len(old) else with_new[j])
            top += weight * weight * (old[place, place] if place < len(old) else new[j, j])
    mean = mean_of(network, 1, kalman.base, variable, row, kalman.values)
    return mean, variance_of(network.deviations[row], inherited, top)


@inner_kernel
def _transpose(matrix: Floats, transposed: Floats) -> None:
    for first in range(0, len(matrix), TILE):
        for j in range(len(transposed)):
            for i in range(first, min(first + TILE, len(matrix))):
                transposed[j, unsigned(i)] = matrix[unsigned(i), j]
