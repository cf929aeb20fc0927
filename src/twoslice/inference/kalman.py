"""The Kalman filter, which takes one variable at a time, given the step's discrete values.

Its *state* is the mean and covariance of the hidden continuous cells. `predict` gives a variable's
distribution from the state. A hidden variable then `extend`s the state, and a reading
`update`s it. `filter_step` does that for each variable of a step, parents first.
A reading with no hidden parent costs only its own edges.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from twoslice.compute import (
    Floats,
    Ints,
    inner_kernel,
    kernel,
    large_inner_kernel,
    squared,
    unsigned,
)
from twoslice.inference.posterior import blend_marginal
from twoslice.model.densities import (
    argument_of,
    curve_at,
    curves_of,
    interpolate,
    log_density,
    mean_of,
    put,
    rounding_of,
    row_of,
    variable_at,
)
from twoslice.model.network import Network

NOT_IN_STATE = -1  # tested with >, which tells the compiler that an index is not negative
NONE_RESERVED: Any = np.int64(0)  # for a plain 0, numba would compile `open_filter` once more
# The filter finds a small variance as a difference of large ones. Past this ratio between them,
# fewer than five of its digits are right.
MOST_CANCELLATION = 1e11
# A variable of variance 0 is determined if its parents are left with this share of their variance.
DETERMINED = 1e-13
_SCORES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
QUADRATURE = tuple(zip(_SCORES.tolist(), (_WEIGHTS / _WEIGHTS.sum()).tolist(), strict=True))
PRECISION_LOST = (
    f"a hidden variable's variance is over {MOST_CANCELLATION:.0e} times a reading's, so rounding "
    "may have spoilt the answer; lower the largest variances, such as that of a vague start"
)


class RoundingLog(NamedTuple):
    """What a run of the filter notes down, to tell a small variance from rounding."""

    top_variances: Floats  # (variables,): the greatest variance that each has had while hidden
    cancellation: Floats  # (1,): the greatest ratio of such a variance to a reading's


class KalmanFilter(NamedTuple):
    """The workspace for one step."""

    slice_index: int
    base: int  # the cell at which the step begins
    values: Floats  # by cell. The filter overwrites the hidden continuous ones
    state_index: Ints  # by cell: its place in the state, or NOT_IN_STATE
    mean: Floats  # (dimension,): of which the first `state_size` are filled in so far
    covariance: Floats
    cross: Floats  # the covariance of the state with the variable that was predicted last
    rounding_log: RoundingLog


class Predicted(NamedTuple):
    """A continuous variable, given the state."""

    mean: float
    variance: float  # 0 if the state determines it
    error: float  # the innovation, a reading less `mean`; 0 if that is only rounding
    needs_filter: bool  # a reading with noise and no hidden parent does not: it is only scored
    top_variance: float  # what its hidden parents would add to `variance`, at their greatest


def new_rounding_log(network: Network) -> RoundingLog:
    return RoundingLog(np.zeros(len(network.states)), np.zeros(1))


@kernel
def open_filter(
    network: Network,
    rounding_log: RoundingLog,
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
    base, state_size = network.depth * size, reserved + len(earlier)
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
            state_index[base + variable] = state_size
            state_size += 1
    state = np.empty(state_size), np.empty((state_size, state_size)), np.empty(state_size)
    return KalmanFilter(slice_index, base, values, state_index, *state, rounding_log)


@inner_kernel
def filter_step(network: Network, kalman: KalmanFilter, state_size: int) -> float:
    """Take the state through one step, in place. Returns log p(step | past).

    The past is the state's first `state_size` entries. A discrete value of NaN is summed out, and
    must have no children.
    """
    slice_index, base = unsigned(kalman.slice_index), unsigned(kalman.base)
    log_likelihood = 0.0
    for turn in range(len(network.states)):
        variable = unsigned(network.order[slice_index, turn])
        row = row_of(network, slice_index, base, variable, kalman.values)
        if network.states[variable]:
            label = kalman.values[base + variable]
            if not math.isnan(label):
                log_likelihood += network.log_probabilities[row, int(label)]
            if log_likelihood == -math.inf:
                break
            continue
        predicted = predict(network, kalman, state_size, variable, row)
        if not predicted.needs_filter:
            peak, deviation = network.log_peaks[row], network.deviations[row]
            log_likelihood += log_density(peak, deviation, predicted.error)
        elif kalman.state_index[base + variable] > NOT_IN_STATE:
            state_size = extend(kalman, state_size, variable, predicted)
        elif predicted.variance:
            log_likelihood += update(kalman, state_size, predicted)
        elif predicted.error:  # a determined reading tells nothing new, but it must agree
            log_likelihood = -math.inf
    return log_likelihood


@inner_kernel
def predict(
    network: Network, kalman: KalmanFilter, state_size: int, variable: int, row: int
) -> Predicted:
    """A continuous variable by this row of its conditional.

    It overwrites `cross`, and its hidden parents' `values`. The mean and covariance do not change.
    """
    slice_index, base = unsigned(kalman.slice_index), unsigned(kalman.base)
    values, state_index = kalman.values, kalman.state_index
    needs_filter = state_index[base + variable] > NOT_IN_STATE
    for position in range(network.continuous_counts[slice_index, variable]):
        cell = unsigned(base + network.continuous_parents[slice_index, variable, position])
        if state_index[cell] > NOT_IN_STATE:
            values[cell], needs_filter = kalman.mean[state_index[cell]], True
    mean = mean_of(network, slice_index, base, variable, row, values)
    error, deviation = values[base + variable] - mean, network.deviations[row]
    if deviation and not needs_filter:
        return Predicted(mean, squared(deviation), error, False, 0.0)

    inherited = top_variance = 0.0
    if needs_filter:
        inherited, top_variance = _inherit(network, kalman, state_size, variable, row)
        first, end, shift = curves_of(network, slice_index, variable)
        for curve in range(first, end):
            size = network.weights[row, curve + shift]
            gained, added = _inherit_curve(network, kalman, state_size, variable, curve, size)
            mean, error, inherited = mean + gained, error - gained, inherited + added
    variance = variance_of(deviation, inherited, top_variance)
    if variance:
        return Predicted(mean, variance, error, True, top_variance)
    # It is determined. Its children must not take what is left in `cross` for variance.
    for i in range(state_size if needs_filter else 0):
        kalman.cross[i] = 0
    rounding = rounding_of(network, slice_index, base, variable, row, values)
    # A variance of up to DETERMINED * top_variance was taken for 0, so allow ten such deviations.
    agrees = abs(error) <= rounding + 10 * math.sqrt(DETERMINED * top_variance)
    return Predicted(mean, 0.0, 0.0 if agrees else error, True, top_variance)


@inner_kernel
def variance_of(deviation: float, inherited: float, top_variance: float) -> float:
    """The noise's and what hidden parents add; or 0, if only rounding is left of those."""
    if not deviation and inherited <= DETERMINED * top_variance:
        return 0.0
    return squared(deviation) + max(inherited, 0.0)


@inner_kernel
def _inherit(
    network: Network, kalman: KalmanFilter, state_size: int, variable: int, row: int
) -> tuple[float, float]:
    """Fill in `cross`. Returns the variance that hidden parents add, and its `top_variance`."""
    slice_index, cross, size = unsigned(kalman.slice_index), kalman.cross, len(network.states)
    count = network.continuous_counts[slice_index, variable]
    for i in range(state_size):
        cross[i] = 0
    for position in range(count):
        offset = network.continuous_parents[slice_index, variable, position]
        index = kalman.state_index[unsigned(kalman.base + offset)]
        if index > NOT_IN_STATE:
            weight = network.weights[row, position]
            for i in range(state_size):
                cross[i] += weight * kalman.covariance[index, i]
    inherited, top_variance, top_variances = 0.0, 0.0, kalman.rounding_log.top_variances
    for position in range(count):
        offset = network.continuous_parents[slice_index, variable, position]
        index = kalman.state_index[unsigned(kalman.base + offset)]
        if index > NOT_IN_STATE:
            weight = network.weights[row, position]
            inherited += weight * cross[index]
            top_variance += weight * weight * top_variances[variable_at(offset, size)]
    return inherited, top_variance


@large_inner_kernel
def _inherit_curve(
    network: Network, kalman: KalmanFilter, state_size: int, variable: int, curve: int, size: float
) -> tuple[float, float]:
    """A curve of hidden parents acts as the line that fits it best over their spread, with noise.

    Adds to `cross`, and returns what the mean and the variance gain. This is the one approximation
    of a curve (statistical linearisation; Gelb, Applied Optimal Estimation, 1974).
    """
    a, mean_a, slope_a, spread_a = _linearised(network, kalman, variable, curve, 0)
    b, mean_b, slope_b, spread_b = _linearised(network, kalman, variable, curve, 1)
    shared = slope_a * slope_b * kalman.covariance[a, b] if min(a, b) > NOT_IN_STATE else 0.0
    added = squared(size) * (spread_a * spread_b + squared(shared))
    for index, slope, spread, factor in (
        (a, slope_a, spread_a, size * mean_b),
        (b, slope_b, spread_b, size * mean_a),
    ):
        if index > NOT_IN_STATE:
            added += factor * (2 * slope * kalman.cross[index] + factor * spread)
            for i in range(state_size):
                kalman.cross[i] += factor * slope * kalman.covariance[index, i]
    at_means = curve_at(network, kalman.base, variable, curve, kalman.values)
    return size * (mean_a * mean_b + shared - at_means), added


@inner_kernel
def _linearised(
    network: Network, kalman: KalmanFilter, variable: int, curve: int, side: int
) -> tuple[int, float, float, float]:
    """One side of a curve: its parent's place in the state, and its mean, slope and variance."""
    parents, points = network.curve_parents[curve, side], network.curve_points[curve, side]
    if parents[0] < 0:
        return NOT_IN_STATE, 1.0, 0.0, 0.0
    index = kalman.state_index[kalman.base + network.continuous_parents[1, variable, parents[0]]]
    centre = argument_of(network, kalman.base, variable, parents, kalman.values)
    middle = interpolate(points, centre)
    if index == NOT_IN_STATE or not kalman.covariance[index, index] > 0:
        return NOT_IN_STATE, middle, 0.0, 0.0
    deviation, mean, slope, square = math.sqrt(kalman.covariance[index, index]), 0.0, 0.0, 0.0
    for score, weight in QUADRATURE:
        rise = interpolate(points, centre + score * deviation) - middle
        mean, slope = mean + weight * rise, slope + weight * rise * score
        square += weight * rise * rise
    return index, middle + mean, slope / deviation, square - mean * mean


@inner_kernel
def extend(kalman: KalmanFilter, state_size: int, variable: int, predicted: Predicted) -> int:
    """Put the hidden variable that was predicted last in the state. Returns its new size."""
    index, covariance = unsigned(kalman.state_index[kalman.base + variable]), kalman.covariance
    for i in range(state_size):
        covariance[index, i] = covariance[i, index] = kalman.cross[i]
    kalman.mean[index], covariance[index, index] = predicted.mean, predicted.variance
    top_variances = kalman.rounding_log.top_variances
    top_variances[variable] = max(top_variances[variable], predicted.variance)
    return max(state_size, index + 1)  # it may have taken the place of a cell long past


@inner_kernel
def update(kalman: KalmanFilter, state_size: int, predicted: Predicted) -> float:
    """Correct the state by the reading that was predicted last. Returns its log density."""
    cross, error, inverse = kalman.cross, predicted.error, 1 / predicted.variance
    for i in range(state_size):
        gain = cross[i] * inverse
        if gain:
            kalman.mean[i] += gain * error
            for j in range(state_size):
                kalman.covariance[i, j] -= gain * cross[j]
    cancellation = kalman.rounding_log.cancellation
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
            for label in range(network.states[variable]):
                chance = network.probabilities[row, label] if math.isnan(value) else value == label
                marginals[first + label] += share * (chance - marginals[first + label])
        elif index > NOT_IN_STATE:
            variance = max(kalman.covariance[index, index], 0.0)
            blend_marginal(marginals, first, share, kalman.mean[index], variance)
        else:
            blend_marginal(marginals, first, share, value, 0.0)
