"""Exact belief update: a Kalman filter for each history of the hidden discrete variables.

Histories are visited depth first, so those that begin alike share their first steps. Cells that
keep their slots in the filter to the end are smoothed by the later readings; where that is not
wanted, a step takes over the slots of the step before last.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, stop_flag
from twoslice.errors import InputError
from twoslice.inference.beliefs import (
    IMPOSSIBLE,
    Beliefs,
    Tally,
    UndecodableError,
    add_history,
    empty_tally,
    matters,
    normalised,
    single_steps,
)
from twoslice.inference.kalman import NO_SLOT, Filter, absorb_step, empty_filter
from twoslice.model.network import Network

MAX_HISTORIES = 2**24
MAX_WORK = 5e10  # histories × (slots² + cells): about a minute
MAX_STORED = 5e7  # steps × slots²


class Filters(NamedTuple):
    """The current history's filter after 0, 1, 2, ... steps."""

    slots: Ints  # (cells,)
    used: Ints  # (steps + 1,): how many slots
    means: Floats  # (steps + 1, slots)
    covariances: Floats  # (steps + 1, slots, slots)
    scratch: Filter


def exact_beliefs(
    network: Network, evidence: Floats, bounds: Ints, *, smooth: bool = True
) -> Beliefs:
    """Without `smooth`, the continuous cells are NaN."""
    hidden = np.isnan(evidence)
    slots = _assign_slots(hidden & (network.states == 0), smooth)
    used = np.maximum.accumulate(np.concatenate([[0], slots.max(axis=1) + 1]))
    shape = (len(used), used[-1])
    filters = Filters(
        slots.ravel(),
        used,
        np.zeros(shape),
        np.zeros((*shape, used[-1])),
        empty_filter(used[-1], 0),
    )
    choices = np.where(hidden, np.maximum(network.states, 1), 1).prod(axis=1)
    tally = empty_tally(network, bounds)
    _enumerate(tally, network, evidence, bounds, choices, filters, stop_flag())
    if not smooth:
        tally.cells[:, network.states == 0] = np.nan
    return normalised(tally, IMPOSSIBLE)


def label(network: Network, evidence: Floats, path: Ints | Floats) -> Floats:
    labelled = evidence.copy()
    labelled[:, network.target] = path
    return labelled


def log_joint(network: Network, evidence: Floats, path: Ints | Floats) -> float:
    """log p(path, evidence). Steps at which the path is NaN are summed over."""
    labelled = label(network, evidence, path)
    try:
        return exact_beliefs(network, labelled, single_steps(len(path)), smooth=False).log_evidence
    except UndecodableError:
        return -math.inf


def is_quick(network: Network, evidence: Floats, work: float) -> bool:
    """Whether `exact_beliefs` needs no more than this, in the units of `MAX_WORK`."""
    if evidence.size > work:
        return False
    digits, slots = _extent(network, evidence)
    return digits + math.log10(slots**2 + evidence.size) <= math.log10(work) and (
        len(evidence) * slots**2 <= work
    )


def check_size(network: Network, evidence: Floats, instead: str) -> None:
    """Refuse what `exact_beliefs` could not finish."""
    digits, slots = _extent(network, evidence)
    most = min(MAX_HISTORIES, MAX_WORK / (slots**2 + evidence.size))
    if len(evidence) * slots**2 > MAX_STORED:
        size = f"{slots:,} hidden continuous values"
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


def _assign_slots(tracked: Bools, smooth: bool) -> Ints:
    if smooth:
        slots = tracked.cumsum().reshape(tracked.shape) - 1
    else:
        odd = np.arange(len(tracked))[:, None] % 2
        slots = tracked.cumsum(axis=1) - 1 + odd * tracked.sum(axis=1).max()
    return np.where(tracked, slots, NO_SLOT)


@kernel
def _enumerate(
    tally: Tally,
    network: Network,
    evidence: Floats,
    bounds: Ints,
    choices: Ints,
    filters: Filters,
    stop: Bools,
) -> None:
    steps, size = evidence.shape
    values, spread = evidence.ravel().copy(), np.zeros(evidence.size)
    tracked = np.flatnonzero(filters.slots != NO_SLOT)
    log_weights = np.zeros(steps + 1)
    chosen = np.full(steps, -1)
    step = 0
    while step >= 0 and not stop[0]:
        chosen[step] += 1
        if chosen[step] == choices[step]:
            chosen[step] = -1
            step -= 1
            continue
        rest = chosen[step]
        for variable in range(size):
            if network.states[variable] and math.isnan(evidence[step, variable]):
                rest, values[step * size + variable] = divmod(rest, network.states[variable])
        log_weight = log_weights[step] + _filter_step(network, step, values, filters)
        if step + 1 < steps and log_weight > -np.inf:
            step += 1
            log_weights[step] = log_weight
        elif matters(tally.weights, log_weight):
            for cell in tracked:
                slot = filters.slots[cell]
                values[cell] = filters.means[steps, slot]
                spread[cell] = max(filters.covariances[steps, slot, slot], 0.0)
            add_history(tally, network, bounds, log_weight, values, spread)


@inner_kernel
def _filter_step(network: Network, step: int, values: Floats, filters: Filters) -> float:
    slots, used, means, covariances, scratch = filters
    now, live = step + 1, used[step]
    for i in range(live):
        means[now, i] = means[step, i]
        for j in range(live):
            covariances[now, i, j] = covariances[step, i, j]
    state = Filter(means[now], covariances[now], *scratch[2:])
    base = step * len(network.states)
    return absorb_step(network, min(step, 1), base, values, slots, live, state)
