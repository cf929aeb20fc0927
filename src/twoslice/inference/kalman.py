"""One step of a Kalman filter, a variable at a time, given the step's discrete values.

The filter's state holds the hidden continuous cells, and `state_index` says where each cell lies in
it. A variable with no hidden parent costs only its own edges.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, squared, unsigned
from twoslice.model.conditionals import log_agreement, log_density, residual_of, rounding_of, row_of
from twoslice.model.lags import variable_at
from twoslice.model.network import Network

NOT_IN_STATE = -1  # tested with >, which tells the compiler that an index is not negative
# The filter finds a small variance as a difference of large ones. Past this ratio between them,
# fewer than five of its digits are right.
MOST_CANCELLATION = 1e11
# A variable of variance 0 is determined if its parents are left with this share of their variance.
DETERMINED = 1e-13
PRECISION_LOST = (
    f"a hidden variable's variance is over {MOST_CANCELLATION:.0e} times a reading's, so rounding "
    "may have spoilt the answer; lower the largest variances, such as that of a vague start"
)


class KalmanFilter(NamedTuple):
    mean: Floats  # (dimension,)
    covariance: Floats
    cross: Floats  # (dimension,): scratch, for one variable's covariance with the state
    # Only a smoother asks for derivatives, which are by the means that the step began with.
    jacobian: Floats  # (dimension + 1, derivatives): of the means; the last row is scratch
    gradient: Floats  # (derivatives,): of the log-likelihood
    hessian: Floats


def watching_precision(network: Network) -> Network:
    """A copy that the filter may change, to pass to `lost_precision` afterwards."""
    top_variances, cancellation = network.top_variances.copy(), network.cancellation.copy()
    return network._replace(top_variances=top_variances, cancellation=cancellation)


def lost_precision(network: Network) -> bool:
    return bool(network.cancellation[0] > MOST_CANCELLATION)


@kernel
def empty_filter(dimension: int, derivatives: int) -> KalmanFilter:
    return KalmanFilter(
        np.empty(dimension),
        np.empty((dimension, dimension)),
        np.empty(dimension),
        np.empty((dimension + 1, derivatives)),
        np.empty(derivatives),
        np.empty((derivatives, derivatives)),
    )


@inner_kernel
def absorb_step(
    network: Network,
    slice_index: int,
    base: int,
    values: Floats,
    state_index: Ints,
    used: int,
    kalman: KalmanFilter,
) -> float:
    """The step's log-likelihood given the past, which is the first `used` entries of the state.

    A discrete value of NaN is summed out, and must have no children. The hidden continuous cells
    of `values` are overwritten.
    """
    means, covariance, cross, jacobian, gradient, hessian = kalman
    derivatives, slice_index, base = len(gradient), unsigned(slice_index), unsigned(base)
    log_likelihood, size = 0.0, len(network.states)
    for turn in range(size):
        variable = unsigned(network.order[slice_index, turn])
        row, cell = row_of(network, slice_index, base, variable, values), base + variable
        if network.states[variable]:
            if not math.isnan(values[cell]):
                log_likelihood += network.log_probabilities[row, int(values[cell])]
            if log_likelihood == -math.inf:
                break
            continue

        # With hidden parents at their means, a reading's residual is its innovation.
        inputs, own = network.continuous_counts[slice_index, variable], state_index[cell]
        uncertain = own > NOT_IN_STATE
        if uncertain:
            values[cell] = 0.0  # so that the residual is minus the prediction
        for position in range(inputs):
            parent = unsigned(base + network.continuous_parents[slice_index, variable, position])
            if state_index[parent] > NOT_IN_STATE:
                values[parent], uncertain = means[state_index[parent]], True
        innovation = residual_of(network, slice_index, base, variable, row, values)
        deviation = network.deviations[row]
        if deviation and not uncertain:
            log_likelihood += log_density(network.log_peaks[row], deviation, innovation)
            continue

        # Predict: the variable's covariance with the state, its variance and its derivatives.
        for i in range(used if uncertain else 0):
            cross[i] = 0
        for k in range(derivatives):
            jacobian[-1, k] = 0
        for position in range(inputs):
            index = state_index[
                unsigned(base + network.continuous_parents[slice_index, variable, position])
            ]
            if index > NOT_IN_STATE:
                weight = network.weights[row, position]
                for i in range(used):
                    cross[i] += weight * covariance[index, i]
                for k in range(derivatives):
                    jacobian[-1, k] += weight * jacobian[index, k]
        explained = at_most = 0.0
        for position in range(inputs):
            offset = network.continuous_parents[slice_index, variable, position]
            index, weight = state_index[unsigned(base + offset)], network.weights[row, position]
            if index > NOT_IN_STATE:
                explained += weight * cross[index]
                at_most += weight * weight * network.top_variances[variable_at(offset, size)]
        variance = squared(deviation) + max(explained, 0.0)
        determined = not deviation and variance <= DETERMINED * at_most
        if determined and own == NOT_IN_STATE:  # such a reading tells nothing new
            rounding = rounding_of(network, slice_index, base, variable, row, values)
            rounding += 10 * math.sqrt(DETERMINED * at_most)
            log_likelihood += log_agreement(innovation, rounding)
            continue
        if determined:  # what is left is rounding, which its children would take for variance
            variance = 0.0
            for i in range(used):
                cross[i] = 0

        if own > NOT_IN_STATE:  # a hidden variable joins the state, and a reading corrects it
            means[own] = -innovation
            for i in range(used):
                covariance[own, i] = covariance[i, own] = cross[i]
            covariance[own, own] = variance
            for k in range(derivatives):
                jacobian[own, k] = jacobian[-1, k]
            used = max(used, own + 1)
            network.top_variances[variable] = max(network.top_variances[variable], variance)
            continue

        precision = 1 / variance
        network.cancellation[0] = max(network.cancellation[0], at_most * precision)
        log_likelihood -= 0.5 * (math.log(2 * math.pi * variance) + squared(innovation) * precision)
        for i in range(used):
            gain = cross[i] * precision
            if gain:
                means[i] += gain * innovation
                for j in range(used):
                    covariance[i, j] -= gain * cross[j]
                for k in range(derivatives):
                    jacobian[i, k] -= gain * jacobian[-1, k]
        for k in range(derivatives):
            scaled = jacobian[-1, k] * precision
            if scaled:
                gradient[k] += scaled * innovation
                for j in range(derivatives):
                    hessian[k, j] -= scaled * jacobian[-1, j]
    return log_likelihood
