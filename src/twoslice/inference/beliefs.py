"""What belief update returns, and the weighted average that builds it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel
from twoslice.model.network import NO_CLASS, Network, class_count

MEAN, VARIANCE = 0, 1
# A tally's weights: the log of their unit, their sum, and the sum of their squares.
SCALE, TOTAL, SQUARES = 0, 1, 2
LOG_NEGLIGIBLE = math.log(1e-18)  # a weight this far behind is lost in rounding
HEADROOM = 100.0
IMPOSSIBLE = "the evidence is impossible, or too far out to compute"


class UndecodableError(Exception):
    """One sequence has no answer. The message is its status."""


class Beliefs(NamedTuple):
    # (blocks, classes ** longest block). A block's classes are the digits of the column's number.
    blocks: Floats
    # (steps, variables, width): a discrete cell's probabilities, or MEAN and VARIANCE.
    cells: Floats
    log_evidence: float = math.nan
    effective_samples: float = math.nan
    settled: bool = True  # False if mean field ran out of sweeps


class Answer(NamedTuple):
    """One decoded sequence. The other fields are as in `Beliefs`."""

    path: Ints
    cells: Floats
    log_evidence: float
    effective_samples: float
    settled: bool


class Solution(NamedTuple):
    """One sequence, as any method reports it."""

    path: Ints
    posteriors: Floats  # (steps, columns), with variances in place of deviations
    log_joint: float
    log_evidence: float
    exact: bool
    effective_samples: float = math.nan
    doubts: tuple[str, ...] = ()  # reasons to distrust it, each to end a warning


# From evidence and bounds. The network and any settings are already bound.
BeliefUpdate = Callable[[Floats, Ints], Beliefs]


class Tally(NamedTuple):
    """Beliefs in the making: `blocks` holds sums of weights, and `cells` running averages."""

    blocks: Floats
    cells: Floats
    weights: Floats


def single_steps(steps: int) -> Ints:
    return np.arange(steps + 1)


def empty_tally(network: Network, bounds: Ints) -> Tally:
    return Tally(
        np.zeros((len(bounds) - 1, class_count(network) ** int(np.diff(bounds).max()))),
        np.zeros((bounds[-1], len(network.states), max(2, network.states.max()))),
        np.array([-np.inf, 0, 0]),
    )


@kernel
def matters(weights: Floats, log_weight: float) -> bool:
    return log_weight > weights[SCALE] + LOG_NEGLIGIBLE


@kernel
def add_history(
    tally: Tally, network: Network, bounds: Ints, log_weight: float, values: Floats, spread: Floats
) -> None:
    """Count one value of every cell. `spread` holds the continuous cells' variances."""
    weight = _in_units(tally, log_weight)
    tally.weights[TOTAL] += weight
    tally.weights[SQUARES] += weight * weight
    share = weight / tally.weights[TOTAL]
    cells, states = tally.cells, network.states
    for step in range(len(cells)):
        for variable in range(len(states)):
            cell = step * len(states) + variable
            for state in range(states[variable]):
                old = cells[step, variable, state]
                cells[step, variable, state] += share * ((values[cell] == state) - old)
            if not states[variable]:
                cells[step, variable, MEAN], cells[step, variable, VARIANCE] = mixed(
                    cells[step, variable, MEAN],
                    cells[step, variable, VARIANCE],
                    share,
                    values[cell],
                    spread[cell],
                )
    for block in range(len(tally.blocks)):
        code = 0
        if network.target != NO_CLASS:
            for step in range(bounds[block], bounds[block + 1]):
                digit = int(values[step * len(states) + network.target])
                code = code * states[network.target] + digit
        tally.blocks[block, code] += weight


@kernel
def add_tally(tally: Tally, states: Ints, other: Tally) -> None:
    if not other.weights[TOTAL]:
        return
    unit = _in_units(tally, other.weights[SCALE])
    tally.weights[TOTAL] += unit * other.weights[TOTAL]
    tally.weights[SQUARES] += unit * unit * other.weights[SQUARES]
    tally.blocks[:] += unit * other.blocks
    mix_cells(tally.cells, states, unit * other.weights[TOTAL] / tally.weights[TOTAL], other.cells)


@kernel
def mix_cells(cells: Floats, states: Ints, share: float, others: Floats) -> None:
    """Make `cells` a mixture in which `others` has the given share."""
    for step in range(len(cells)):
        for variable in range(len(states)):
            own, other = cells[step, variable], others[step, variable]
            for state in range(states[variable]):
                own[state] += share * (other[state] - own[state])
            if not states[variable]:
                own[MEAN], own[VARIANCE] = mixed(
                    own[MEAN], own[VARIANCE], share, other[MEAN], other[VARIANCE]
                )


def pool(path: Ints, states: Ints, updates: list[Beliefs]) -> Answer:
    """A path, with the average of the updates that led to it."""
    cells = updates[0].cells.copy()
    for count, beliefs in enumerate(updates[1:], start=2):
        mix_cells(cells, states, 1 / count, beliefs.cells)
    with np.errstate(invalid="ignore"):
        log_total = np.logaddexp.reduce([beliefs.log_evidence for beliefs in updates])
    effective_samples = sum(beliefs.effective_samples for beliefs in updates) / len(updates)
    settled = all(beliefs.settled for beliefs in updates)
    return Answer(path, cells, log_total - math.log(len(updates)), effective_samples, settled)


def normalised(tally: Tally, cause_if_empty: str) -> Beliefs:
    scale, total, _ = tally.weights
    if not total > 0:
        raise UndecodableError(cause_if_empty)
    return Beliefs(tally.blocks / total, tally.cells, scale + math.log(total))


@kernel
def _in_units(tally: Tally, log_weight: float) -> float:
    """A weight in the tally's unit, which is raised only when it must be."""
    if log_weight > tally.weights[SCALE] + HEADROOM:
        shrink = math.exp(tally.weights[SCALE] - log_weight)
        tally.blocks[:] *= shrink
        tally.weights[TOTAL] *= shrink
        tally.weights[SQUARES] *= shrink * shrink
        tally.weights[SCALE] = log_weight
    return math.exp(log_weight - tally.weights[SCALE])


@kernel
def mixed(
    mean: float, variance: float, share: float, other_mean: float, other_variance: float
) -> tuple[float, float]:
    """A mixture's moments, without the cancellation that sums of squares suffer."""
    shift = other_mean - mean
    between = (1 - share) * shift * share * shift
    mixed_mean = (1 - share) * mean + share * other_mean
    return mixed_mean, (1 - share) * variance + share * other_variance + between
