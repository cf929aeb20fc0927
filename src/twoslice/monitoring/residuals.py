"""Each reading's standardised residual, found during beam's forward pass.

The filter's own innovations depend on the order in which it meets the readings. These do not. A
reading's hidden continuous parents are inferred from the past alone (`PREDICTED`), or also from
the step's other readings (`LEFT_OUT`). The first shows a break in a common cause, and the second
one in a single reading that a common cause would drown. With no such parent they are the same.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, inner_kernel, kernel, squared, unsigned
from twoslice.inference.kalman import DETERMINED, NOT_IN_STATE
from twoslice.inference.mixture.branching import branch
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.merging import NEGLIGIBLE, Layer, merge
from twoslice.inference.mixture.window import Window, filter_from, open_window, recall_states
from twoslice.inference.moments import MEAN, VARIANCE, Mixture, blend_marginal
from twoslice.model.conditionals import log_agreement, log_density, residual_of, rounding_of, row_of
from twoslice.model.lags import variable_at
from twoslice.model.network import Network

PREDICTED, LEFT_OUT = 0, 1
LEAST_REMAINDER = 1e-6  # of a reading's variance; less may be only the filter's rounding


class Standardised(NamedTuple):
    """Of some consecutive steps. An empty reading has NaN."""

    log_likelihoods: Floats
    # (steps, variables): from the mean and variance of the prediction, which may be a mixture.
    residuals: Floats
    # (steps, 2, variables): within each discrete history, averaged by its probability after the
    # step, so that a change of class which the model allows is no fault.
    charted: Floats


@kernel
def standardise(
    budget: BeamBudget, network: Network, evidence: Floats, span: slice, prior: Mixture, stop: Bools
) -> tuple[Mixture, Standardised]:
    """Filter by the plan, up to any step that it finds impossible. Residuals are by `network`."""
    steps, size = span.stop - span.start, evidence.shape[1]
    logs, residuals, charted = np.empty(steps), np.empty((steps, size)), np.zeros((steps, 2, size))
    done, values = 0, evidence.ravel()
    for step in range(span.start, span.stop):
        if step >= network.depth and not len(prior.cells):
            logs[done] = _without_filter(network, values, step, residuals[done], charted[done])
            if logs[done] > -math.inf:
                done += 1
                continue
        branches = branch(budget, evidence, step, prior)
        if stop[0] or not len(branches.sources):
            break
        layer = merge(branches, budget.tolerance)
        window, moments = open_window(budget, evidence, step, prior, 0), np.zeros(2 * size)
        _add_branches(budget.network, network, window, prior, layer, moments, charted[done])
        for variable in range(size):
            error, variance = moments[2 * variable + MEAN], moments[2 * variable + VARIANCE]
            residuals[done, variable] = _in_deviations(error, variance)
            if math.isnan(evidence[step, variable]):
                residuals[done, variable] = math.nan
                charted[done, PREDICTED, variable] = charted[done, LEFT_OUT, variable] = math.nan
        logs[done], prior = layer.log_likelihood, layer.mixture
        done += 1
    return prior, Standardised(logs[:done], residuals[:done], charted[:done])


@inner_kernel
def _without_filter(
    network: Network, values: Floats, step: int, residuals: Floats, charted: Floats
) -> float:
    """For a step that inherits no hidden or discrete cell. Returns its log-likelihood.

    That is -inf, and nothing is charted, if a reading is empty or impossible.
    """
    base, log_likelihood = unsigned(step * len(residuals)), 0.0
    for turn in range(len(residuals)):
        variable = unsigned(network.order[1, turn])
        row = unsigned(network.first_row[1, variable])
        error = residual_of(network, 1, base, variable, row, values)
        deviation, residuals[variable] = network.deviations[row], 0.0
        if deviation:
            residuals[variable] = error / deviation
            log_likelihood += log_density(network.log_peaks[row], deviation, error)
        else:
            rounding = rounding_of(network, 1, base, variable, row, values)
            log_likelihood += log_agreement(error, rounding)
        if not log_likelihood > -math.inf:
            return -math.inf
    for variable in range(len(residuals)):
        charted[PREDICTED, variable] = charted[LEFT_OUT, variable] = residuals[variable]
    return log_likelihood


@inner_kernel
def _add_branches(
    filtering: Network,
    network: Network,
    window: Window,
    prior: Mixture,
    layer: Layer,
    moments: Floats,
    charted: Floats,
) -> None:
    """Sum over the discrete histories: the errors' `moments`, and the residuals to be `charted`."""
    unmerged, base, values = layer.branches.mixture, window.base, window.values
    discrete, size = unmerged.states.shape[1] - len(window.carried), len(network.states)
    log_total = -math.inf
    for index in range(len(layer.targets)):
        source = layer.branches.sources[index]
        posterior = math.exp(layer.mixture.log_weights[layer.targets[index]])
        posterior *= math.exp(layer.log_shares[index])
        recall_states(network, window, prior, source)
        for variable in range(discrete):
            values[base + variable] = unmerged.states[index, variable]
        log_weight = prior.log_weights[source]
        for variable in range(discrete):
            if not math.isnan(values[base + variable]):
                row = row_of(network, window.slice_index, base, variable, values)
                log_weight += filtering.log_probabilities[row, int(values[base + variable])]
                if posterior > NEGLIGIBLE:
                    surprise = posterior * _surprise(network, row, int(values[base + variable]))
                    charted[PREDICTED, variable] += surprise
                    charted[LEFT_OUT, variable] += surprise
        log_total = max(log_total, log_weight) + math.log1p(math.exp(-abs(log_total - log_weight)))
        share = math.exp(log_weight - log_total)

        _predict_hidden(network, window, prior, source)
        for variable in range(discrete, size):
            if window.state_index[base + variable] == NOT_IN_STATE:
                error, noise, explained = _regression(network, window, variable)
                blend_marginal(moments, 2 * variable, share, error, noise + explained)
                if posterior > NEGLIGIBLE:
                    residual = posterior * _in_deviations(error, noise + explained)
                    charted[PREDICTED, variable] += residual
                    charted[LEFT_OUT, variable] += 0.0 if len(window.kalman.mean) else residual
        if len(window.kalman.mean) and posterior > NEGLIGIBLE:
            filter_from(filtering, window, prior, source)
            for variable in range(discrete, size):
                if window.state_index[base + variable] == NOT_IN_STATE:
                    # As in regression, the studentised residual of the fit is the left-out one.
                    error, noise, explained = _regression(network, window, variable)
                    if noise - explained > LEAST_REMAINDER * noise:
                        residual = error / math.sqrt(noise - explained)
                        charted[LEFT_OUT, variable] += posterior * residual


@inner_kernel
def _predict_hidden(network: Network, window: Window, prior: Mixture, source: int) -> None:
    """Fill the filter's state from one component, with no correction by the step's readings."""
    kalman, base, slice_index = window.kalman, window.base, window.slice_index
    for i in range(prior.means.shape[1]):
        kalman.mean[i] = prior.means[source, i]
        for j in range(prior.means.shape[1]):
            kalman.covariance[i, j] = prior.covariances[source, i, j]
    for variable in network.order[slice_index]:
        own = window.state_index[base + variable]
        if own == NOT_IN_STATE:
            continue
        window.values[base + variable] = 0.0  # so that the error is minus the prediction
        error, noise, explained = _regression(network, window, variable)
        kalman.mean[own], kalman.covariance[own, own] = -error, noise + explained
        row = row_of(network, slice_index, base, variable, window.values)
        for i in range(own):
            kalman.covariance[own, i] = 0
        for position in range(network.continuous_counts[slice_index, variable]):
            parent = window.state_index[
                base + network.continuous_parents[slice_index, variable, position]
            ]
            weight = network.weights[row, position]
            for i in range(own if parent > NOT_IN_STATE else 0):
                kalman.covariance[own, i] += weight * kalman.covariance[parent, i]
        for i in range(own):
            kalman.covariance[i, own] = kalman.covariance[own, i]


@inner_kernel
def _regression(network: Network, window: Window, variable: int) -> tuple[float, float, float]:
    """The error with hidden parents at their means, the noise's variance, and what theirs adds."""
    kalman, base, slice_index, values = (
        window.kalman,
        window.base,
        window.slice_index,
        window.values,
    )
    row = row_of(network, slice_index, base, variable, values)
    inputs = network.continuous_counts[slice_index, variable] if len(kalman.mean) else 0
    explained = at_most = 0.0
    for position in range(inputs):
        offset = network.continuous_parents[slice_index, variable, position]
        i, weight = window.state_index[base + offset], network.weights[row, position]
        if i > NOT_IN_STATE:
            values[base + offset] = kalman.mean[i]
            top = network.top_variances[variable_at(offset, len(network.states))]
            at_most += weight * weight * top
            for other in range(inputs):
                j = window.state_index[
                    base + network.continuous_parents[slice_index, variable, other]
                ]
                if j > NOT_IN_STATE:
                    explained += weight * network.weights[row, other] * kalman.covariance[i, j]
    error = residual_of(network, slice_index, base, variable, row, values)
    if network.deviations[row] or explained > DETERMINED * at_most:
        return error, squared(network.deviations[row]), max(explained, 0.0)
    # A determined reading agrees by the same rule as in the filter.
    rounding = rounding_of(network, slice_index, base, variable, row, values)
    rounding += 10 * math.sqrt(DETERMINED * at_most)
    agrees = window.state_index[base + variable] == NOT_IN_STATE and abs(error) <= rounding
    return 0.0 if agrees else error, 0.0, 0.0


@inner_kernel
def _surprise(network: Network, row: int, state: int) -> float:
    """For a discrete reading: the residual of a Gaussian one that is as far below its peak."""
    peak = -math.inf
    for log_probability in network.log_probabilities[row]:
        peak = max(peak, log_probability)
    return math.sqrt(2 * (peak - network.log_probabilities[row, state]))


@inner_kernel
def _in_deviations(error: float, variance: float) -> float:
    if variance > 0:
        return error / math.sqrt(variance)
    return math.copysign(math.inf, error) if error else 0.0
