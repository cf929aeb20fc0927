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
from twoslice.inference.kalman import (
    NONE_RESERVED,
    NOT_IN_STATE,
    KalmanFilter,
    extend,
    filter_step,
    predict,
)
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.mixture.filtering import (
    Workspace,
    advance,
    load_moments,
    open_workspace,
    recall_branch,
)
from twoslice.inference.mixture.merging import NEGLIGIBLE, Layer
from twoslice.inference.posterior import MEAN, VARIANCE, Mixture, blend_marginal
from twoslice.model.densities import (
    log_agreement,
    log_density,
    residual_of,
    rounding_of,
    row_of,
    surprise_of,
)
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
    """Filter by the budget's network, up to any impossible step. Residuals are by `network`."""
    steps, size = span.stop - span.start, evidence.shape[1]
    logs, residuals, charted = np.empty(steps), np.empty((steps, size)), np.zeros((steps, 2, size))
    done, values = 0, evidence.ravel()
    for step in range(span.start, span.stop):
        if step >= network.depth and not len(prior.cells):
            logs[done] = _without_filter(network, values, step, residuals[done], charted[done])
            if logs[done] > -math.inf:
                done += 1
                continue
        layer = advance(budget, evidence, step, prior)
        if stop[0] or not len(layer.targets):
            break
        work = open_workspace(budget, evidence, step, prior, NONE_RESERVED)
        moments = np.zeros(2 * size)
        _add_branches(budget.network, network, work, prior, layer, moments, charted[done])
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
    work: Workspace,
    prior: Mixture,
    layer: Layer,
    moments: Floats,
    charted: Floats,
) -> None:
    """Sum over the discrete histories: the errors' `moments`, and the residuals to be `charted`."""
    kalman, (slice_index, base, values, state_index) = work.kalman, work.kalman[:4]
    discrete = layer.mixture.states.shape[1] - len(work.carried)
    size, dimension, log_total = len(network.states), len(kalman.mean), -math.inf
    for index, source in enumerate(layer.branches.sources):
        posterior = math.exp(layer.mixture.log_weights[layer.targets[index]])
        posterior *= math.exp(layer.log_shares[index])
        recall_branch(network, work, prior, layer.branches, index)
        log_weight = prior.log_weights[source]
        for variable in range(discrete):
            if not math.isnan(values[base + variable]):
                row = row_of(network, slice_index, base, variable, values)
                log_weight += filtering.log_probabilities[row, int(values[base + variable])]
                if posterior > NEGLIGIBLE:
                    surprise = posterior * surprise_of(network, row, int(values[base + variable]))
                    charted[PREDICTED, variable] += surprise
                    charted[LEFT_OUT, variable] += surprise
        log_total = max(log_total, log_weight) + math.log1p(math.exp(-abs(log_total - log_weight)))
        share = math.exp(log_weight - log_total)

        if dimension:
            _predict_hidden(network, kalman, load_moments(work, prior, source))
        for variable in range(discrete, size):
            if state_index[base + variable] == NOT_IN_STATE:
                row = row_of(network, slice_index, base, variable, values)
                before = predict(network, kalman, dimension, variable, row)
                blend_marginal(moments, 2 * variable, share, before.error, before.variance)
                if posterior > NEGLIGIBLE:
                    residual = posterior * _in_deviations(before.error, before.variance)
                    charted[PREDICTED, variable] += residual
                    charted[LEFT_OUT, variable] += 0.0 if dimension else residual
        if dimension and posterior > NEGLIGIBLE:
            filter_step(filtering, kalman, load_moments(work, prior, source))
            for variable in range(discrete, size):
                if state_index[base + variable] == NOT_IN_STATE:
                    # As in regression, the studentised residual of the fit is the left-out one.
                    row = row_of(network, slice_index, base, variable, values)
                    after = predict(network, kalman, dimension, variable, row)
                    noise = squared(network.deviations[row])
                    remainder = noise - (after.variance - noise)
                    if remainder > LEAST_REMAINDER * noise:
                        charted[LEFT_OUT, variable] += (
                            posterior * after.error / math.sqrt(remainder)
                        )


@inner_kernel
def _predict_hidden(network: Network, kalman: KalmanFilter, used: int) -> None:
    """As `filter_step`, with no correction by the step's readings."""
    top_variances = kalman.rounding_log.top_variances
    for variable in network.order[kalman.slice_index]:
        if kalman.state_index[kalman.base + variable] > NOT_IN_STATE:
            row = row_of(network, kalman.slice_index, kalman.base, variable, kalman.values)
            top = top_variances[variable]
            used = extend(kalman, used, variable, predict(network, kalman, used, variable, row))
            top_variances[variable] = top  # the filter must not judge its rounding by this variance


@inner_kernel
def _in_deviations(error: float, variance: float) -> float:
    if variance > 0:
        return error / math.sqrt(variance)
    return math.copysign(math.inf, error) if error else 0.0
