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
from scipy.special import ndtr, ndtri

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.compute.memory import check_memory
from twoslice.errors import InputError
from twoslice.forecasting.origins import Origin
from twoslice.inference.kalman import (
    NONE_RESERVED,
    NOT_IN_STATE,
    KalmanFilter,
    blend_step,
    variance_of,
)
from twoslice.inference.mixture.budget import BeamBudget, excess, is_within_reach
from twoslice.inference.mixture.filtering import (
    Workspace,
    advance,
    open_workspace,
    recall_branch,
    room_for,
)
from twoslice.inference.mixture.merging import Branches, merge
from twoslice.inference.posterior import Mixture
from twoslice.model.densities import mean_of, row_of
from twoslice.model.network import Network, intervene, uninformative
from twoslice.model.scales import Components

COPIES = 6  # of a covariance, at the height of a step
NEWTON_STEPS, BISECTIONS = 12, 40
PRECISION = 1e-11  # of a quantile, as a share of the range of its components' own
TILE = 32  # rows that are transposed together, so that each line of the cache is fetched once


class StepAhead(NamedTuple):
    """A Gaussian mixture for each continuous variable, and the discrete ones' probabilities."""

    weights: Floats  # (branches,)
    means: Floats  # (branches, continuous variables)
    variances: Floats
    probabilities: Floats  # the states of one discrete variable after another

    @property
    def mean(self) -> Floats:
        """By way of differences, so that a constant comes out exactly."""
        return self.means[0] + self.weights @ (self.means - self.means[0])

    @property
    def components(self) -> Components:
        return Components(self.weights, self.means, np.sqrt(self.variances))

    def summary(self, coverage: float) -> list[Floats]:
        """The step's row of a `Prediction`."""
        weights, means, variances, probabilities = self
        mean, tail = self.mean, (1 - coverage) / 2
        deviation = np.sqrt(weights @ (variances + (means - mean) ** 2))
        # The upper end is the lower end of the mirror image, where a small tail keeps its digits.
        levels, centres = np.array([[tail], [tail], [0.5]]), np.stack([means, -means, means])
        lower, mirrored, median = _quantiles(weights, centres, np.sqrt(variances), levels)
        return [mean, deviation, lower, -mirrored, median.clip(lower, -mirrored), probabilities]


def mixtures_ahead(budget: BeamBudget, origin: Origin, settings: Floats) -> Iterator[StepAhead]:
    """`settings` has shape (steps, variables), with NaN where a variable is not set."""
    budget, largest = until_largest(budget, origin.recent, len(settings))
    _check_size(budget, largest, len(settings))
    evidence, prior = _with_blank_steps(origin.recent, len(settings)), origin.filtered
    states, scratch = budget.network.states, np.empty((2, 0))
    order = budget.network.order[1, np.count_nonzero(states) :]
    places = np.argsort(order) - len(order)  # each continuous variable's, in the state
    starts = np.append(0, states.cumsum())
    for step, step_settings in enumerate(settings, len(origin.recent)):
        network = intervene(budget.network, step_settings)
        recent = evidence[max(step - network.depth, 0) : step + 1]
        work, branches = _branch(budget._replace(network=network), recent, prior)
        log_weights, _, means, covariances, _ = branches.mixture
        weights, chances = np.exp(log_weights - log_weights.max()), np.zeros(starts[-1])
        if scratch.shape[1] != (size := len(work.kept) * prior.means.shape[1]):
            scratch = np.empty((2, size))  # kept, as fresh pages are slow
        _propagate(network, work, prior, branches, scratch, weights, starts, chances)
        variances = covariances.diagonal(axis1=1, axis2=2)[:, places]
        yield StepAhead(weights / weights.sum(), means[:, places], variances, chances.clip(max=1))
        prior = merge(branches, budget.tolerance).mixture


def until_largest(budget: BeamBudget, recent: Floats, steps: int) -> tuple[BeamBudget, Floats]:
    """The mixtures' budget, and their evidence until the state stops growing at the longest lag.

    Every continuous variable is in the state, so that a branch holds each one's moments.
    """
    continuous = budget.network.states == 0
    reach = np.maximum(budget.reach, continuous)
    budget = budget._replace(reach=reach, most_dimensions=int(reach[continuous].sum()))
    return budget, _with_blank_steps(recent, min(steps, budget.network.depth + 1))


def _with_blank_steps(recent: Floats, steps: int) -> Floats:
    return np.vstack([recent, np.full((steps, recent.shape[1]), np.nan)])


def _check_size(budget: BeamBudget, evidence: Floats, steps: int) -> None:
    if not is_within_reach(budget, evidence):
        raise InputError(
            f"in the steps ahead every variable is hidden, so {excess(budget, evidence)}; use a "
            "model with fewer variables or shorter lags"
        )
    dimension = np.minimum(budget.reach, steps + 1)[budget.network.states == 0].sum()
    check_memory("the covariances of the steps ahead", COPIES * 8.0 * dimension**2)


def _branch(budget: BeamBudget, evidence: Floats, prior: Mixture) -> tuple[Workspace, Branches]:
    """The last step's branches, with room for their moments: earlier cells, then the step's."""
    network, step, (count, discrete) = budget.network, len(evidence) - 1, prior.states.shape
    # The filter branches alone, if the continuous cells pass for readings that tell nothing.
    no_moments = np.empty((count, 0)), np.empty((count, 0, 0))
    plain = Mixture(prior.log_weights, prior.states, *no_moments, prior.cells[:discrete])
    blind = budget._replace(network=uninformative(network, network.states == 0))
    branches = advance(blind, np.where(network.states, evidence, 0), step, plain).branches

    work = open_workspace(budget, evidence, step, prior, NONE_RESERVED)
    # The joint covariance is not used, and its memory is better spent on the branches.
    work = work._replace(kalman=work.kalman._replace(covariance=np.empty((0, 0))))
    log_weights, states, *_, discrete_cells = branches.mixture
    cells = np.append(discrete_cells, work.cells[len(discrete_cells) :][work.kept.argsort()])
    # These are made here because numpy asks for huge pages, and numba does not.
    shape = len(states), len(work.kept)
    mixture = Mixture(log_weights, states, np.empty(shape), np.empty((*shape, shape[1])), cells)
    choices = int(network.states[budget.enumerated].prod())
    room = room_for(budget, choices, len(work.kalman.mean), len(work.kept))
    return work, branches._replace(mixture=mixture, room=room)


@kernel
def _propagate(
    network: Network,
    work: Workspace,
    prior: Mixture,
    branches: Branches,
    scratch: Floats,
    weights: Floats,
    starts: Ints,
    chances: Floats,
) -> None:
    """Fill in each branch's means and covariances, and add up the discrete states' `chances`."""
    kalman, (_, states, means, covariances, cells) = work.kalman, branches.mixture
    offsets = cells[states.shape[1] :] + len(network.states)  # from this step, and not the next
    new_by_old = scratch[0].reshape(len(offsets), prior.means.shape[1])
    old_by_new = scratch[1].reshape(prior.means.shape[1], len(offsets))
    total = 0.0
    for index, source in enumerate(branches.sources):
        recall_branch(network, work, prior, branches, index)
        if weights[index]:
            total += weights[index]
            blend_step(network, kalman, starts, weights[index] / total, chances)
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


def _quantiles(weights: Floats, centres: Floats, deviations: Floats, levels: Floats) -> Floats:
    """Newton's method within a bracket, and bisection where that fails, as at a point mass."""
    each = centres + ndtri(levels)[:, None] * deviations
    low, high = each.min(axis=1), each.max(axis=1)  # a quantile lies among its components' own
    guess, tolerance = (weights @ each).clip(low, high), PRECISION * (high - low)
    scales, scores, terms = np.maximum(deviations, 1e-150), each, np.empty_like(each)
    peaks = (deviations > 0) / (scales * np.sqrt(2 * np.pi))
    for iteration in range(NEWTON_STEPS + BISECTIONS):
        # In place, as fresh pages for many components would double the time.
        np.divide(np.subtract(guess[:, None], centres, out=scores), scales, out=scores)
        surplus = weights @ ndtr(scores.clip(-40, 40, out=scores), out=terms) - levels
        low, high = np.where(surplus < 0, guess, low), np.where(surplus < 0, high, guess)
        np.exp(np.multiply(np.square(scores, out=terms), -0.5, out=terms), out=terms)
        step = surplus / np.maximum(weights @ np.multiply(peaks, terms, out=terms), 1e-300)
        inside = (low < guess - step) & (guess - step < high) & (iteration < NEWTON_STEPS)
        settled = (abs(step) <= tolerance) | (high - low <= tolerance)
        if settled.all():
            break
        guess = np.where(settled, guess, np.where(inside, guess - step, (low + high) / 2))
    # Bisection only nears a point mass, and an interval must hold it.
    is_point = (deviations == 0) & (abs(centres - guess[:, None]) <= 2 * tolerance[:, None])
    return np.where(is_point.any(axis=1), np.where(is_point, centres, -np.inf).max(axis=1), guess)
