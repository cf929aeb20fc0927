"""Forecasts of a switching model: beam's branching and merging, with no readings.

No discrete variable has a continuous parent, and merging matches moments. So the probabilities,
means and variances stay exact, and only the mixture's shape is approximated.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.inference.forecasting.prediction import Origin
from twoslice.inference.mixture.branching import Branches, branch
from twoslice.inference.mixture.merging import merge
from twoslice.inference.mixture.plan import Plan
from twoslice.inference.moments import Mixture
from twoslice.model.lags import padded
from twoslice.model.network import Network


class StepAhead(NamedTuple):
    weights: Floats  # (branches,)
    means: Floats  # (branches, continuous variables)
    variances: Floats
    probabilities: Floats  # the states of one discrete variable after another


def remembering_all(plan: Plan) -> Plan:
    """With every continuous variable in the state, a branch holds each one's moments."""
    continuous = plan.network.states == 0
    reach = np.maximum(plan.reach, continuous)
    return plan._replace(reach=reach, most_dimensions=int(reach[continuous].sum()))


def with_blank_steps(recent: Floats, steps: int) -> Floats:
    return np.vstack([recent, np.full((steps, recent.shape[1]), np.nan)])


def mixtures_ahead(
    plan: Plan, origin: Origin, networks: Iterator[Network], steps: int
) -> Iterator[StepAhead]:
    """`networks` has one for each step."""
    plan, evidence = remembering_all(plan), with_blank_steps(origin.recent, steps)
    prior, count = origin.filtered, np.count_nonzero(plan.network.states == 0)
    for step, network in enumerate(networks, len(origin.recent)):
        branches = branch(plan._replace(network=network), evidence, step, prior)
        log_weights, _, means, covariances, _ = branches.mixture
        weights = np.exp(log_weights - log_weights.max())
        weights /= weights.sum()
        chances = _chances(network, evidence[max(step - network.depth, 0) : step], prior, branches)
        variances = covariances.diagonal(axis1=1, axis2=2)[:, :count].copy()
        yield StepAhead(weights, means[:, :count], variances, (weights @ chances).clip(max=1))
        prior = merge(branches, plan.tolerance).mixture if len(weights) > 1 else branches.mixture


def _chances(network: Network, recent: Floats, prior: Mixture, branches: Branches) -> Floats:
    """Each branch's probabilities. A variable with no children has no value there, only its row."""
    size, states, known = len(network.states), branches.mixture.states, padded(network, recent)
    columns = {int(cell): i for i, cell in enumerate(prior.cells[: prior.states.shape[1]])}

    def value(offset: int) -> Floats:
        if offset >= 0:
            return states[:, offset]
        if not np.isnan(known[offset]):
            return known[offset]
        first = offset % size - recent.size
        return prior.states[branches.sources, columns[max(offset, first)]]

    chances = [np.empty((len(states), 0))]
    for variable, count in enumerate(network.states[network.states > 0].tolist()):
        rows = np.zeros(len(states), np.int64)
        for offset in network.given[1, variable, : network.given_count[1, variable]].tolist():
            rows = rows * network.states[offset % size] + value(offset).astype(np.int64)
        table = network.probabilities[network.first_row[1, variable] + rows, :count]
        own = states[:, [variable]]
        chances.append(np.where(np.isnan(own), table, own == np.arange(count)))
    return np.hstack(chances)
