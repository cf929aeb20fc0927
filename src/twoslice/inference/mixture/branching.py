"""Extending each component of a mixture by every value of a step's hidden discrete variables."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel
from twoslice.inference.mixture.budget import STORED, BeamBudget
from twoslice.inference.mixture.window import filter_from, open_window
from twoslice.inference.moments import Mixture, empty_mixture
from twoslice.inference.screen import rules_out


class Branches(NamedTuple):
    """A step's components before merging. A *group* agrees in the remembered discrete values."""

    mixture: Mixture
    sources: Ints  # the component that each extends
    starts: Ints  # group i is `starts[i]:starts[i + 1]`
    room: int  # how many components the budget allows


@kernel
def branch(budget: BeamBudget, evidence: Floats, step: int, prior: Mixture) -> Branches:
    """Impossible branches are left out."""
    network, size = budget.network, evidence.shape[1]
    window = open_window(budget, evidence, step, prior, 0)
    now, kept, carried, kalman = window.values[-size:], window.kept, window.carried, window.kalman
    choices = per_group = 1
    for variable in budget.enumerated:
        if math.isnan(evidence[step, variable]):
            choices *= network.states[variable]
            per_group *= 1 if budget.reach[variable] else network.states[variable]
    if len(carried):
        order, runs = _sort_by_older_values(network.states, prior, carried)
    else:
        order, runs = np.arange(len(prior.states)), np.array([0, len(prior.states)])
    most, discrete = choices * len(order), len(window.cells) - len(kept)
    log_weights, states, means, covariances, cells = empty_mixture(most, discrete, window.cells)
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
                if step and budget.screen.size:
                    before, label = prior.states[source, network.target], now[network.target]
                    if rules_out(budget.screen, network, step, int(before), int(label)):
                        continue
                log_weight = prior.log_weights[source] + filter_from(network, window, prior, source)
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

    return Branches(
        Mixture(log_weights[:count], states[:count], means[:count], covariances[:count], cells),
        sources[:count],
        starts[: groups + 1],
        room_for(budget, choices, len(kalman.mean), len(kept)),
    )


@kernel
def room_for(budget: BeamBudget, choices: int, dimension: int, kept: int) -> int:
    """How many components a step can afford, if it filters so many cells and keeps so many."""
    affordable = budget.operations / (choices * (10 * len(budget.reach) + dimension**2))
    return int(min(affordable, budget.components, STORED // (1 + kept) ** 2))


@kernel
def _sort_by_older_values(states: Ints, prior: Mixture, carried: Ints) -> tuple[Ints, Ints]:
    """The components, in runs that agree in the `carried` states; and where the runs begin."""
    count = len(prior.log_weights)
    codes = np.zeros(count)
    for column in carried:
        radix = states[prior.cells[column] % len(states)]
        for component in range(count):
            codes[component] = codes[component] * radix + prior.states[component, column]
    order, begins = np.argsort(codes, kind="mergesort"), np.ones(count + 1)
    for turn in range(1, count):
        begins[turn] = codes[order[turn]] != codes[order[turn - 1]]
    return order, np.flatnonzero(begins)
