"""One step of a Kalman filter, a variable at a time, given the step's discrete values.

Each hidden continuous cell has a *slot* in the filter's state. A variable with no hidden parent
costs only its own edges.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, squared, unsigned
from twoslice.model.network import Network

NO_SLOT = -1  # tested with > and <=, which tell the compiler that a slot is not negative
# The filter finds a small variance as a difference of large ones. Past this ratio between them,
# fewer than five of its digits are right.
MOST_CANCELLATION = 1e11
PRECISION_LOST = (
    f"a hidden variable's variance is over {MOST_CANCELLATION:.0e} times a reading's, so rounding "
    "may have spoilt the answer; lower the largest variances, such as that of a vague start"
)


class Filter(NamedTuple):
    mean: Floats  # (slots,)
    covariance: Floats  # (slots, slots)
    shared: Floats  # (slots,): scratch
    # A smoother needs derivatives by the means that the step began with. Others leave none.
    slopes: Floats  # (slots + 1, derivatives): of each slot's mean; the last row is scratch
    gradient: Floats  # (derivatives,): of the log-likelihood
    hessian: Floats


def watching_precision(network: Network) -> Network:
    """A copy for one sequence, to filter with and then to pass to `lost_precision`."""
    return network._replace(widest=np.zeros_like(network.widest), cancellation=np.zeros(1))


def lost_precision(network: Network) -> bool:
    return bool(network.cancellation[0] > MOST_CANCELLATION)


@kernel
def empty_filter(slots: int, derivatives: int) -> Filter:
    return Filter(
        np.empty(slots),
        np.empty((slots, slots)),
        np.empty(slots),
        np.empty((slots + 1, derivatives)),
        np.empty(derivatives),
        np.empty((derivatives, derivatives)),
    )


@inner_kernel
def row_of(network: Network, part: int, base: int, variable: int, values: Floats) -> int:
    """The row of a variable's conditional. `base` is the first cell of its step."""
    row = 0
    for position in range(network.given_count[part, variable]):
        offset = network.given[part, variable, position]
        row = row * network.states[offset] + int(values[unsigned(base + offset)])
    return unsigned(row + network.first_row[part, variable])


@inner_kernel
def absorb_step(
    network: Network, part: int, base: int, values: Floats, slots: Ints, live: int, state: Filter
) -> float:
    """The step's log-likelihood given the past, whose state is in the first `live` slots.

    A discrete value of NaN is summed out, and must have no children.
    """
    means, covariance, shared, slopes, gradient, hessian = state
    derivatives, part, base = len(gradient), unsigned(part), unsigned(base)
    log_likelihood = 0.0
    for index in range(len(network.states)):
        variable = unsigned(network.order[part, index])
        row, value = row_of(network, part, base, variable, values), values[base + variable]
        if network.states[variable]:
            if not math.isnan(value):
                log_likelihood += network.log_probabilities[row, int(value)]
            if log_likelihood == -math.inf:
                break
            continue

        mean, uncertain = network.intercepts[row], False
        for position in range(network.input_count[part, variable]):
            parent = unsigned(base + network.inputs[part, variable, position])
            if slots[parent] <= NO_SLOT:
                mean += network.weights[row, position] * values[parent]
            else:
                mean += network.weights[row, position] * means[slots[parent]]
                uncertain = True
        own = slots[base + variable]
        if own == NO_SLOT and not uncertain:
            score = (value - mean) / network.deviations[row]
            log_likelihood += network.log_peaks[row] - 0.5 * score * score
            continue

        # What the variable shares with each slot, and its own variance and derivatives.
        for i in range(live):
            shared[i] = 0
        for k in range(derivatives):
            slopes[-1, k] = 0
        for position in range(network.input_count[part, variable]):
            slot = slots[unsigned(base + network.inputs[part, variable, position])]
            if slot > NO_SLOT:
                weight = network.weights[row, position]
                for i in range(live):
                    shared[i] += weight * covariance[slot, i]
                for k in range(derivatives):
                    slopes[-1, k] += weight * slopes[slot, k]
        explained = widest = 0.0
        for position in range(network.input_count[part, variable]):
            offset, weight = (
                network.inputs[part, variable, position],
                network.weights[row, position],
            )
            slot = slots[unsigned(base + offset)]
            if slot > NO_SLOT:
                explained += weight * shared[slot]
                widest += weight * weight * network.widest[offset]
        variance = squared(network.deviations[row]) + max(explained, 0.0)

        if own > NO_SLOT:
            means[own] = mean
            for i in range(live):
                covariance[own, i] = covariance[i, own] = shared[i]
            covariance[own, own] = variance
            for k in range(derivatives):
                slopes[own, k] = slopes[-1, k]
            live = max(live, own + 1)
            network.widest[variable] = max(network.widest[variable], variance)
            continue

        surprise, precision = value - mean, 1 / variance
        network.cancellation[0] = max(network.cancellation[0], widest * precision)
        log_likelihood -= 0.5 * (math.log(2 * math.pi * variance) + squared(surprise) * precision)
        for i in range(live):
            gain = shared[i] * precision
            if gain:
                means[i] += gain * surprise
                for j in range(live):
                    covariance[i, j] -= gain * shared[j]
                for k in range(derivatives):
                    slopes[i, k] -= gain * slopes[-1, k]
        for k in range(derivatives):
            pull = slopes[-1, k] * precision
            if pull:
                gradient[k] += pull * surprise
                for j in range(derivatives):
                    hessian[k, j] -= pull * slopes[-1, j]
    return log_likelihood
