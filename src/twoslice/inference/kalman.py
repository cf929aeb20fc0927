"""The Kalman filter, which takes one variable at a time, given the step's discrete values.

Its *state* is the mean and covariance of the hidden continuous cells. `predict` gives a variable's
distribution from the state. A hidden variable then `extend`s the state, and the state is
`condition`ed on a reading. `filter_step` does that for each variable of a step, parents first.
A reading with no hidden parent costs only its own edges.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, squared, unsigned
from twoslice.inference.posterior import blend_marginal
from twoslice.model.densities import log_density, mean_of, put, rounding_of, row_of, variable_at
from twoslice.model.network import Network

NOT_IN_STATE = -1  # tested with >, which tells the compiler that an index is not negative
NONE_RESERVED: Any = np.int64(0)  # for a plain 0, numba would compile `open_filter` once more
# The filter finds a small variance as a difference of large ones. Past this ratio between them,
# fewer than five of its digits are right.
MOST_CANCELLATION = 1e11
# A variable of variance 0 is determined if its parents are left with this share of their variance.
DETERMINED = 1e-13
PRECISION_LOST = (
    f"a hidden variable's variance is over {MOST_CANCELLATION:.0e} times a reading's, so rounding "
    "may have spoilt the answer; lower the largest variances, such as that of a vague start"
)


class Precision(NamedTuple):
    """What a run of the filter notes down, to tell a small variance from rounding."""

    top_variances: Floats  # (variables,): the greatest variance that each has had while hidden
    cancellation: Floats  # (1,): the greatest ratio of such a variance to a reading's


class KalmanFilter(NamedTuple):
    """The workspace for one step."""

    slice_index: int
    base: int  # the cell at which the step begins
    values: Floats  # by cell. The filter overwrites the hidden continuous ones
    state_index: Ints  # by cell: its place in the state, or NOT_IN_STATE
    mean: Floats  # (dimension,): of which the first `used` are filled in so far
    covariance: Floats
    cross: Floats  # the covariance of the state with the variable that was predicted last
    precision: Precision


class Predicted(NamedTuple):
    """A continuous variable, given the state."""

    mean: float
    variance: float  # 0 if the state determines it
    error: float  # a reading less `mean`; 0 if it is determined, and agrees up to rounding
    uses_state: bool  # false only for a reading with noise and no hidden parent
    top_variance: float  # what its hidden parents would add to `variance`, at their greatest


def new_precision(network: Network) -> Precision:
    return Precision(np.zeros(len(network.states)), np.zeros(1))


@kernel
def open_filter(
    network: Network,
    precision: Precision,
    evidence: Floats,
    step: int,
    earlier: Ints,
    reserved: int,
) -> KalmanFilter:
    """A filter whose cells are those of the step and its lagged parents. No other cell is set.

    Its state has so many `reserved` places, then the `earlier` hidden cells, which are offsets from
    the step, and then the step's own. The caller fills in all but those last.
    """
    size, slice_index = evidence.shape[1], min(step, 1)
    base, used = network.depth * size, reserved + len(earlier)
    values, state_index = np.empty(base + size), np.empty(base + size, np.int64)
    for parent in range(len(network.lagged)):
        variable, lag = unsigned(network.lagged[parent, 0]), network.lagged[parent, 1]
        cell = unsigned(base - lag * size + variable)
        values[cell], state_index[cell] = evidence[max(step - lag, 0), variable], NOT_IN_STATE
    for index in range(len(earlier)):
        put(state_index, base + earlier[index], reserved + index, base - step * size, size)
    for variable in network.order[slice_index]:
        values[base + variable] = evidence[step, variable]
        state_index[base + variable] = NOT_IN_STATE
        if not network.states[variable] and math.isnan(evidence[step, variable]):
            state_index[base + variable] = used
            used += 1
    mean, covariance, cross = np.empty(used), np.empty((used, used)), np.empty(used)
    return KalmanFilter(slice_index, base, values, state_index, mean, covariance, cross, precision)


@inner_kernel
def filter_step(network: Network, kalman: KalmanFilter, used: int) -> float:
    """The step's log-likelihood given the past, which is the first `used` entries of the state.

    A discrete value of NaN is summed out, and must have no children.
    """
    slice_index, base = unsigned(kalman.slice_index), unsigned(kalman.base)
    log_likelihood = 0.0
    for turn in range(len(network.states)):
        variable = unsigned(network.order[slice_index, turn])
        row = row_of(network, slice_index, base, variable, kalman.values)
        if network.states[variable]:
            state = kalman.values[base + variable]
            if not math.isnan(state):
                log_likelihood += network.log_probabilities[row, int(state)]
            if log_likelihood == -math.inf:
                break
            continue
        predicted = predict(network, kalman, used, variable, row)
        if not predicted.uses_state:
            peak, deviation = network.log_peaks[row], network.deviations[row]
            log_likelihood += log_density(peak, deviation, predicted.error)
        elif kalman.state_index[base + variable] > NOT_IN_STATE:
            used = extend(kalman, used, variable, predicted)
        elif predicted.variance:
            log_likelihood += condition(kalman, used, predicted)
        elif predicted.error:  # a determined reading tells nothing new, but it must agree
            log_likelihood = -math.inf
    return log_likelihood


@inner_kernel
def predict(
    network: Network, kalman: KalmanFilter, used: int, variable: int, row: int
) -> Predicted:
    """A continuous variable by this row of its conditional. The state does not change."""
    slice_index, base = unsigned(kalman.slice_index), unsigned(kalman.base)
    values, state_index = kalman.values, kalman.state_index
    uses_state = state_index[base + variable] > NOT_IN_STATE
    for position in range(network.continuous_counts[slice_index, variable]):
        cell = unsigned(base + network.continuous_parents[slice_index, variable, position])
        if state_index[cell] > NOT_IN_STATE:
            values[cell], uses_state = kalman.mean[state_index[cell]], True
    mean = mean_of(network, slice_index, base, variable, row, values)
    error, deviation = values[base + variable] - mean, network.deviations[row]
    if deviation and not uses_state:
        return Predicted(mean, squared(deviation), error, False, 0.0)

    inherited = top = 0.0
    if uses_state:
        inherited, top = _inherit(network, kalman, used, variable, row)
    variance = variance_of(deviation, inherited, top)
    if variance:
        return Predicted(mean, variance, error, True, top)
    # It is determined. Its children must not take what is left in `cross` for variance.
    for i in range(used if uses_state else 0):
        kalman.cross[i] = 0
    rounding = rounding_of(network, slice_index, base, variable, row, values)
    agrees = abs(error) <= rounding + 10 * math.sqrt(DETERMINED * top)
    return Predicted(mean, 0.0, 0.0 if agrees else error, True, top)


@inner_kernel
def variance_of(deviation: float, inherited: float, top_variance: float) -> float:
    """The noise's and what hidden parents add; or 0, if only rounding is left of those."""
    if not deviation and inherited <= DETERMINED * top_variance:
        return 0.0
    return squared(deviation) + max(inherited, 0.0)


@inner_kernel
def _inherit(
    network: Network, kalman: KalmanFilter, used: int, variable: int, row: int
) -> tuple[float, float]:
    """Fill in `cross`. Returns the variance that hidden parents add, and its `top_variance`."""
    slice_index, cross, size = unsigned(kalman.slice_index), kalman.cross, len(network.states)
    count = network.continuous_counts[slice_index, variable]
    for i in range(used):
        cross[i] = 0
    for position in range(count):
        offset = network.continuous_parents[slice_index, variable, position]
        index = kalman.state_index[unsigned(kalman.base + offset)]
        if index > NOT_IN_STATE:
            weight = network.weights[row, position]
            for i in range(used):
                cross[i] += weight * kalman.covariance[index, i]
    inherited = top = 0.0
    for position in range(count):
        offset = network.continuous_parents[slice_index, variable, position]
        index = kalman.state_index[unsigned(kalman.base + offset)]
        if index > NOT_IN_STATE:
            weight = network.weights[row, position]
            inherited += weight * cross[index]
            top += weight * weight * kalman.precision.top_variances[variable_at(offset, size)]
    return inherited, top


@inner_kernel
def extend(kalman: KalmanFilter, used: int, variable: int, predicted: Predicted) -> int:
    """Put the hidden variable that was predicted last in the state. Returns the new `used`."""
    index, covariance = unsigned(kalman.state_index[kalman.base + variable]), kalman.covariance
    for i in range(used):
        covariance[index, i] = covariance[i, index] = kalman.cross[i]
    kalman.mean[index], covariance[index, index] = predicted.mean, predicted.variance
    top_variances = kalman.precision.top_variances
    top_variances[variable] = max(top_variances[variable], predicted.variance)
    return max(used, index + 1)


@inner_kernel
def condition(kalman: KalmanFilter, used: int, predicted: Predicted) -> float:
    """Correct the state by the reading that was predicted last. Returns its log density."""
    cross, error, inverse = kalman.cross, predicted.error, 1 / predicted.variance
    for i in range(used):
        gain = cross[i] * inverse
        if gain:
            kalman.mean[i] += gain * error
            for j in range(used):
                kalman.covariance[i, j] -= gain * cross[j]
    cancellation = kalman.precision.cancellation
    cancellation[0] = max(cancellation[0], predicted.top_variance * inverse)
    return -0.5 * (math.log(2 * math.pi * predicted.variance) + squared(error) * inverse)


@inner_kernel
def blend_step(
    network: Network, kalman: KalmanFilter, starts: Ints, share: float, marginals: Floats
) -> None:
    """Give the filtered step this share of a row of `Posterior.marginals`."""
    base, values = kalman.base, kalman.values
    for variable in range(len(network.states)):
        first = starts[variable]
        if first == starts[variable + 1]:
            continue
        value, index = values[base + variable], kalman.state_index[base + variable]
        if network.states[variable]:
            row = row_of(network, kalman.slice_index, base, variable, values)
            for state in range(network.states[variable]):
                chance = network.probabilities[row, state] if math.isnan(value) else value == state
                marginals[first + state] += share * (chance - marginals[first + state])
        elif index > NOT_IN_STATE:
            variance = max(kalman.covariance[index, index], 0.0)
            blend_marginal(marginals, first, share, kalman.mean[index], variance)
        else:
            blend_marginal(marginals, first, share, value, 0.0)
