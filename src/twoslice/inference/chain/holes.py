"""Steps with empty cells, on which no later step depends.

Given its class, such a step is one step of a Kalman filter that starts from nothing. That sums its
empty cells out exactly, once for each class, where a mixture would do so for each pair of classes.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel
from twoslice.inference.cells import read_past, read_present
from twoslice.inference.kalman import NOT_IN_STATE, KalmanFilter, absorb_step, empty_filter
from twoslice.inference.moments import MEAN, blend_marginal
from twoslice.model.conditionals import row_of
from twoslice.model.network import Network

NEGLIGIBLE = 1e-14  # a class with no more probability adds nothing to an empty cell's marginal


class _Step(NamedTuple):
    """The cells of a step and of those that its parents lie in, as `absorb_step` takes them."""

    base: int
    values: Floats
    state_index: Ints
    kalman: KalmanFilter


@kernel
def find_holes(evidence: Floats, target: int) -> Bools:
    """For each step, whether a cell other than the class is empty."""
    found = np.zeros(len(evidence), np.bool_)
    for step in range(len(evidence)):
        count = 0
        for variable in range(evidence.shape[1]):
            count += math.isnan(evidence[step, variable])
        found[step] = count > math.isnan(evidence[step, target])
    return found


@kernel
def weigh_holes(
    network: Network, evidence: Floats, steps: Ints, weights: Floats, logs: Floats
) -> None:
    """As `weigh_classes`, for steps of one sequence."""
    for step in steps:
        cells, known = _read_step(network, evidence, step), evidence[step, network.target]
        for label in range(weights.shape[1]):
            excluded = known >= 0 and known != label
            weight = -math.inf if excluded else _absorb(network, step, label, cells)
            weights[step, label] = -math.inf if math.isnan(weight) else weight  # NaN is an overflow
        logs[step] = weights[step].max()
        weights[step] -= logs[step]


@kernel
def fill_marginals(
    network: Network,
    evidence: Floats,
    span: slice,
    holes: Bools,
    classes: Floats,
    starts: Ints,
    marginals: Floats,
) -> None:
    """From the class's marginals to a `Posterior`'s, which must be zeros so far."""
    for step in range(span.start, span.stop):
        out = marginals[step]
        for variable in range(len(network.states)):
            first, value = starts[variable], evidence[step, variable]
            if variable == network.target:
                for label in range(classes.shape[1]):
                    out[first + label] = classes[step, label]
            elif first == starts[variable + 1] or math.isnan(value):
                continue
            elif network.states[variable]:
                out[first + int(value)] = 1
            else:
                out[first + MEAN] = value
        if not holes[step]:
            continue
        cells, total = _read_step(network, evidence, step), 0.0
        for label, mass in enumerate(classes[step]):
            if mass > NEGLIGIBLE:
                total += mass
                _absorb(network, step, label, cells)
                _blend_holes(network, min(step, 1), cells, starts, mass / total, out)


@kernel
def _read_step(network: Network, evidence: Floats, step: int) -> _Step:
    size = evidence.shape[1]
    base = network.depth * size
    values, state_index = np.empty(base + size), np.empty(base + size, np.int64)
    read_past(network, evidence, step, values, state_index)
    values[base - size + network.target] = 0  # any class will do, as `_absorb` undoes its effect
    used = read_present(network, evidence, step, values, state_index, 0)
    return _Step(base, values, state_index, empty_filter(used, 0))


@inner_kernel
def _absorb(network: Network, step: int, label: int, cells: _Step) -> float:
    """The log-likelihood under one class. A first step's includes the prior."""
    base, values, state_index, kalman = cells
    values[base + network.target] = label
    joint = absorb_step(network, min(step, 1), base, values, state_index, 0, kalman)
    change = network.log_probabilities[network.first_row[1, network.target], label]
    return joint - change if step else joint


@inner_kernel
def _blend_holes(
    network: Network, slice_index: int, cells: _Step, starts: Ints, share: float, out: Floats
) -> None:
    """Give the class that was absorbed last its share of the empty cells' marginals."""
    base, values, state_index, kalman = cells
    for variable in range(len(network.states)):
        first, index = starts[variable], state_index[base + variable]
        if index != NOT_IN_STATE:
            variance = max(kalman.covariance[index, index], 0.0)
            blend_marginal(out, first, share, kalman.mean[index], variance)
        elif math.isnan(values[base + variable]):
            row = row_of(network, slice_index, base, variable, values)
            for state in range(network.states[variable]):
                chance = network.probabilities[row, state]
                out[first + state] += share * (chance - out[first + state])
