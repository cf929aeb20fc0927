"""A posterior as a weighted average over histories, each of which gives every cell a value."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel
from twoslice.inference.moments import blend_marginal
from twoslice.inference.posterior import Posterior, UndecodableError
from twoslice.model.network import NO_CLASS, Network, class_count

LOG_UNIT, TOTAL, SQUARES = 0, 1, 2
LOG_NEGLIGIBLE = math.log(1e-18)  # a weight this far behind is lost in rounding
HEADROOM = 100.0  # the log of how many units a weight may be before the unit is raised


class RunningAverage(NamedTuple):
    """The first three are as in `Posterior`, but `blocks` is not yet divided by the total."""

    marginals: Floats
    starts: Ints
    blocks: Floats
    bounds: Ints
    weights: Floats  # LOG_UNIT; then the weights' TOTAL and sum of SQUARES, in that unit


def new_average(network: Network, starts: Ints, bounds: Ints) -> RunningAverage:
    marginals = np.zeros((bounds[-1], starts[-1]))
    blocks = np.zeros(
        (len(bounds) - 1, class_count(network) ** int((bounds[1:] - bounds[:-1]).max()))
    )
    return RunningAverage(marginals, starts, blocks, bounds, np.array([-np.inf, 0, 0]))


def normalised(average: RunningAverage, cause_if_empty: str) -> Posterior:
    log_unit, total, _ = average.weights.tolist()
    if not total > 0:
        raise UndecodableError(cause_if_empty)
    log_total, blocks = log_unit + math.log(total), average.blocks / total
    return Posterior(average.marginals, average.starts, log_total=log_total, blocks=blocks)


@kernel
def matters(weights: Floats, log_weight: float) -> bool:
    return log_weight > weights[LOG_UNIT] + LOG_NEGLIGIBLE


@kernel
def add_history(
    average: RunningAverage, network: Network, log_weight: float, values: Floats, variances: Floats
) -> None:
    marginals, starts, blocks, bounds, weights = average
    weight, states = _in_units(average, log_weight), network.states
    weights[TOTAL] += weight
    weights[SQUARES] += weight * weight
    share = weight / weights[TOTAL]
    for step, row in enumerate(marginals):
        for variable in range(len(states)):
            cell, first = step * len(states) + variable, starts[variable]
            if states[variable]:
                for entry in range(first, starts[variable + 1]):
                    row[entry] += share * ((values[cell] == entry - first) - row[entry])
            elif first < starts[variable + 1]:
                blend_marginal(row, first, share, values[cell], variances[cell])
    for block in range(len(blocks)):
        code = 0
        if network.target != NO_CLASS:
            for step in range(bounds[block], bounds[block + 1]):
                digit = int(values[step * len(states) + network.target])
                code = code * states[network.target] + digit
        blocks[block, code] += weight


@kernel
def add_average(average: RunningAverage, states: Ints, other: RunningAverage) -> None:
    if not other.weights[TOTAL]:
        return
    unit = _in_units(average, other.weights[LOG_UNIT])
    average.weights[TOTAL] += unit * other.weights[TOTAL]
    average.weights[SQUARES] += unit * unit * other.weights[SQUARES]
    average.blocks[:] += unit * other.blocks
    share = unit * other.weights[TOTAL] / average.weights[TOTAL]
    mix_marginals(average.marginals, average.starts, states, share, other.marginals)


@kernel
def mix_marginals(own: Floats, starts: Ints, states: Ints, share: float, other: Floats) -> None:
    """Make `own` the marginals of a mixture in which `other` has the given share."""
    for step, row in enumerate(own):
        for variable, first in enumerate(starts[:-1]):
            if states[variable]:
                for entry in range(first, starts[variable + 1]):
                    row[entry] += share * (other[step, entry] - row[entry])
            elif first < starts[variable + 1]:
                blend_marginal(row, first, share, other[step, first], other[step, first + 1])


@kernel
def _in_units(average: RunningAverage, log_weight: float) -> float:
    """A weight in the average's unit, which is raised only when it must be."""
    weights = average.weights
    if log_weight > weights[LOG_UNIT] + HEADROOM:
        shrink = math.exp(weights[LOG_UNIT] - log_weight)
        average.blocks[:] *= shrink
        weights[TOTAL] *= shrink
        weights[SQUARES] *= shrink * shrink
        weights[LOG_UNIT] = log_weight
    return math.exp(log_weight - weights[LOG_UNIT])
