"""Forecasts of a switching model: beam's branching and merging, with no readings.

No discrete variable has a continuous parent, and merging matches moments. So the probabilities,
means and variances stay exact, and only the mixture's shape is approximated.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.forecasting.origins import Origin
from twoslice.forecasting.propagation import propagate
from twoslice.inference.mixture.branching import Branches, branch, room_for
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.merging import merge
from twoslice.inference.moments import Mixture, empty_mixture
from twoslice.model.interventions import with_flat_rows
from twoslice.model.lags import padded
from twoslice.model.network import Network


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
    order = budget.network.order[1, np.count_nonzero(budget.network.states) :]
    own = np.argsort(order) - len(order)  # each continuous variable's place in the state
    for step, network in enumerate(networks, len(origin.recent)):
        recent = evidence[max(step - network.depth, 0) : step]
        branches, rows = _branch_ahead(budget._replace(network=network), recent, prior)
        log_weights, states, means, covariances, _ = branches.mixture
        weights = np.exp(log_weights - log_weights.max())
        weights /= weights.sum()
        variances = covariances.diagonal(axis1=1, axis2=2)[:, own]
        chances = (weights @ _chances(network, states, rows)).clip(max=1)
        yield StepAhead(weights, means[:, own], variances, chances)
        prior = merge(branches, budget.tolerance).mixture if len(weights) > 1 else branches.mixture


def _branch_ahead(budget: BeamBudget, recent: Floats, prior: Mixture) -> tuple[Branches, Ints]:
    """The branches, with every continuous variable in the state; and each one's `_rows`."""
    network, size, discrete = budget.network, recent.shape[1], prior.states.shape[1]
    branches = _branch_discrete(budget, recent, prior)
    log_weights, states, _, _, cells = branches.mixture
    rows, before = _rows(network, recent, prior, branches), prior.cells[discrete:]
    now = network.order[1, np.count_nonzero(network.states) :]
    after = np.append(before[-(before // size) < budget.reach[before % size]], now)
    means, covariances = propagate(network, recent, prior, branches.sources, rows, after)
    mixture = Mixture(log_weights, states, means, covariances, np.append(cells, after - size))
    choices = int(network.states[budget.enumerated].prod())
    room = room_for(budget, choices, len(before) + len(now), len(after))
    return branches._replace(mixture=mixture, room=room), rows


def _branch_discrete(budget: BeamBudget, recent: Floats, prior: Mixture) -> Branches:
    """The continuous cells are passed off as readings that tell nothing."""
    network, discrete = budget.network, prior.states.shape[1]
    evidence = np.where(network.states, with_blank_steps(recent, 1), 0)
    plain = empty_mixture(len(prior.states), discrete, prior.cells[:discrete])
    plain = plain._replace(log_weights=prior.log_weights, states=prior.states)
    flat = with_flat_rows(network, network.states == 0)
    return branch(budget._replace(network=flat), evidence, len(recent), plain)


def _rows(network: Network, recent: Floats, prior: Mixture, branches: Branches) -> Ints:
    """Shape (branches, variables): the rows of the conditionals that the discrete values pick."""
    size, states, known = len(network.states), branches.mixture.states, padded(network, recent)
    columns = {int(cell): i for i, cell in enumerate(prior.cells[: prior.states.shape[1]])}

    def value(offset: int) -> Floats:
        if offset >= 0:
            return states[:, [offset]]
        if not np.isnan(known[offset]):
            return known[offset]
        first = offset % size - recent.size
        return prior.states[branches.sources[:, None], columns[max(offset, first)]]

    rows = np.zeros((len(states), size), np.int64)
    for position, offsets in enumerate(network.discrete_parents[1].T):
        has_parent = network.discrete_counts[1] > position
        for offset in set(offsets[has_parent].tolist()):
            children = has_parent & (offsets == offset)
            rows[:, children] = rows[:, children] * network.states[offset % size] + value(offset)
    return rows + network.first_row[1]


def _chances(network: Network, states: Floats, rows: Ints) -> Floats:
    """Each branch's probabilities. A variable with no children has no value there, only its row."""
    chances = [np.empty((len(states), 0))]
    for variable, count in enumerate(network.states[network.states > 0].tolist()):
        table, own = network.probabilities[rows[:, variable], :count], states[:, [variable]]
        chances.append(np.where(np.isnan(own), table, own == np.arange(count)))
    return np.hstack(chances)
