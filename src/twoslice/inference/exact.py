"""Exact belief update: a Kalman filter for each history of the hidden discrete variables.

Histories are visited depth first, so those that begin alike share their first steps. Cells that
stay in the filter's state to the end are smoothed by the later readings. Where no continuous
marginal is wanted, new cells take the places of those that no lag reaches any more.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, stop_flag
from twoslice.errors import InputError
from twoslice.inference.kalman import (
    NOT_IN_STATE,
    KalmanFilter,
    RoundingLog,
    filter_step,
    new_rounding_log,
)
from twoslice.inference.posterior import (
    IMPOSSIBLE,
    Posterior,
    RunningAverage,
    UndecodableError,
    add_history,
    matters,
    new_average,
    normalised,
)
from twoslice.model.densities import padded, put, recent_sums
from twoslice.model.network import Network

MAX_HISTORIES = 2**24
MAX_WORK = 5e10  # histories × (dimension² + cells): about a minute
MAX_STORED = 5e7  # steps × dimension²


class _Layout(NamedTuple):
    """What sequences that hide the same cells have in common."""

    choices: Ints  # by step: how many values its hidden discrete variables have together
    state_index: Ints  # padded
    used: Ints  # by step: the dimension of the state that it begins with


def exact_beliefs(
    network: Network, rounding_log: RoundingLog, starts: Ints, evidence: Floats, bounds: Ints
) -> Posterior:
    marginals, _, blocks, _, weights = enumerate_alike(
        network, rounding_log, starts, evidence[None], bounds
    )
    average = RunningAverage(marginals[0], starts, blocks[0], bounds, weights[0])
    return normalised(average, IMPOSSIBLE)


def enumerate_alike(
    network: Network, rounding_log: RoundingLog, starts: Ints, sequences: Floats, bounds: Ints
) -> RunningAverage:
    """For a stack of sequences that hide the same cells: a stack of averages."""
    hidden, continuous = np.isnan(sequences[0]), network.states == 0
    tracked = hidden & continuous
    state_index = tracked.cumsum().reshape(tracked.shape) - 1
    if not np.diff(starts)[continuous].any():
        state_index %= max(1, recent_sums(tracked.sum(axis=1), network.depth + 1).max())
    state_index[~tracked] = NOT_IN_STATE
    used = np.maximum.accumulate(np.concatenate([[0], state_index.max(axis=1) + 1]))
    choices = np.where(hidden, np.maximum(network.states, 1), 1).prod(axis=1)
    averages = new_average(network, starts, bounds, len(sequences))
    values = np.array([padded(network, evidence) for evidence in sequences])
    layout = _Layout(choices, padded(network, state_index), used)
    _enumerate_each(averages, network, rounding_log, sequences, values, layout, stop_flag())
    return averages


def with_path(network: Network, evidence: Floats, path: Ints | Floats) -> Floats:
    labelled = evidence.copy()
    labelled[..., network.target] = path
    return labelled


def log_joint(
    network: Network, evidence: Floats, path: Ints | Floats, rounding_log: RoundingLog | None = None
) -> float:
    """log p(path, evidence). Steps at which the path is NaN are summed over."""
    no_marginals, bounds = np.zeros(evidence.shape[1] + 1, np.int64), np.arange(len(path) + 1)
    labelled = with_path(network, evidence, path)
    rounding_log = rounding_log or new_rounding_log(network)
    try:
        return exact_beliefs(network, rounding_log, no_marginals, labelled, bounds).log_evidence
    except UndecodableError:
        return -math.inf


def is_quick(network: Network, evidence: Floats, work: float) -> bool:
    """Whether `exact_beliefs` needs no more than this, in the units of `MAX_WORK`."""
    if evidence.size > work:
        return False
    digits, dimension = _extent(network, evidence)
    return digits + math.log10(dimension**2 + evidence.size) <= math.log10(work) and (
        len(evidence) * dimension**2 <= work
    )


def check_enumerable(network: Network, evidence: Floats, instead: str) -> None:
    """Refuse what `exact_beliefs` could not finish."""
    digits, dimension = _extent(network, evidence)
    most = min(MAX_HISTORIES, MAX_WORK / (dimension**2 + evidence.size))
    if len(evidence) * dimension**2 > MAX_STORED:
        size = f"{dimension:,} hidden continuous values"
        most = math.sqrt(MAX_STORED / len(evidence))
    elif digits > math.log10(most) + 1e-9:
        count = f"{10**digits:,.0f}" if digits < 12 else f"about 10^{digits:.0f}"
        size = f"{count} histories of the hidden discrete variables"
    else:
        return
    raise InputError(
        f"exact inference on {len(evidence):,} steps needs {size}, and its limit here is "
        f"{int(most):,}; use {instead}"
    )


def _extent(network: Network, evidence: Floats) -> tuple[float, int]:
    """The decimal logarithm of the number of histories, and the hidden continuous cells."""
    hidden = np.isnan(evidence).sum(axis=0)
    return hidden @ np.log10(np.maximum(network.states, 1)), int(hidden[network.states == 0].sum())


@kernel
def _enumerate_each(
    averages: RunningAverage,
    network: Network,
    rounding_log: RoundingLog,
    sequences: Floats,
    values: Floats,
    layout: _Layout,
    stop: Bools,
) -> None:
    marginals, starts, blocks, bounds, weights = averages
    for i in range(len(sequences)):
        average = RunningAverage(marginals[i], starts, blocks[i], bounds, weights[i])
        _enumerate(average, network, rounding_log, sequences[i], values[i], layout, stop)


@kernel
def _enumerate(
    average: RunningAverage,
    network: Network,
    rounding_log: RoundingLog,
    evidence: Floats,
    values: Floats,
    layout: _Layout,
    stop: Bools,
) -> None:
    """`values` is the evidence, padded. It is overwritten."""
    (steps, size), (choices, state_index, used) = evidence.shape, layout
    start, variances = len(values) - evidence.size, np.zeros(evidence.size)
    tracked = np.flatnonzero(state_index[start:] != NOT_IN_STATE)
    history, cross = values[start:], np.empty(used[-1])
    # The current history after 0, 1, 2, ... steps.
    log_weights, means = np.zeros(steps + 1), np.zeros((steps + 1, used[-1]))
    covariances = np.zeros((steps + 1, used[-1], used[-1]))
    chosen, step = np.full(steps, -1), 0
    while step >= 0 and not stop[0]:
        chosen[step] += 1
        if chosen[step] == choices[step]:
            chosen[step] = -1
            step -= 1
            continue
        rest, base = chosen[step], start + step * size
        for variable in range(size):
            if network.states[variable] and math.isnan(evidence[step, variable]):
                rest, state = divmod(rest, network.states[variable])
                put(values, base + variable, state, start, size)
        for i in range(used[step]):
            means[step + 1, i] = means[step, i]
            for j in range(used[step]):
                covariances[step + 1, i, j] = covariances[step, i, j]
        moments = means[step + 1], covariances[step + 1], cross
        kalman = KalmanFilter(min(step, 1), base, values, state_index, *moments, rounding_log)
        log_weight = log_weights[step] + filter_step(network, kalman, used[step])
        if step + 1 < steps and log_weight > -np.inf:
            step += 1
            log_weights[step] = log_weight
        elif matters(average.weights, log_weight):
            for cell in tracked:
                index = state_index[start + cell]
                history[cell] = means[steps, index]
                variances[cell] = max(covariances[steps, index, index], 0.0)
            add_history(average, network, log_weight, history, variances)
