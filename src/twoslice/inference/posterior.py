"""What inference hands on: a `Posterior`, a filtered `Mixture`, and EM's sums.

A *history* has a value for every cell: a sample, or the discrete values and the means given those.
Moments are matched without sums of squares, which would cancel.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel
from twoslice.model.network import NO_CLASS, Network, class_count, parameter_sizes

MEAN, VARIANCE = 0, 1  # a continuous variable's two entries among the marginals
ONE, CHILD, PARENTS = 0, 1, 2  # the columns of `products`: 1, the variable, its continuous parents


class Mixture(NamedTuple):
    """The filtered distribution of a step: all that the next step needs to know of the past."""

    log_weights: Floats  # (components,)
    states: Floats  # (components, the step's discrete variables and then older hidden ones)
    means: Floats  # (components, hidden continuous cells that later steps depend on)
    covariances: Floats
    cells: Ints  # the columns of `states` and then of `means`, as offsets from the next step


@kernel
def empty_mixture(components: int, discrete: int, cells: Ints) -> Mixture:
    dimension = len(cells) - discrete
    return Mixture(
        np.zeros(components),
        np.zeros((components, discrete)),
        np.zeros((components, dimension)),
        np.zeros((components, dimension, dimension)),
        cells,
    )


def before_first_step() -> Mixture:
    return empty_mixture(1, 0, np.empty(0, np.int64))


@inner_kernel
def blend(mean: Floats, spread: Floats, share: float, other: Floats, other_spread: Floats) -> None:
    """Update a mixture's mean and covariance for one more component, which has this share."""
    for i in range(len(mean)):
        between = (1 - share) * share * (other[i] - mean[i])
        for j in range(len(mean)):
            spread[i, j] += share * (other_spread[i, j] - spread[i, j])
            spread[i, j] += between * (other[j] - mean[j])
    for i in range(len(mean)):
        mean[i] += share * (other[i] - mean[i])


@inner_kernel
def blend_marginal(row: Floats, first: int, share: float, mean: float, variance: float) -> None:
    """The same for one variable, whose entries in a step's marginals begin at `first`."""
    shift = mean - row[first + MEAN]
    between = (1 - share) * shift * share * shift
    row[first + MEAN] = (1 - share) * row[first + MEAN] + share * mean
    row[first + VARIANCE] = (1 - share) * row[first + VARIANCE] + share * variance + between


class Expectations(NamedTuple):
    """What EM needs: the expected sums of each row of each conditional. A pass adds to them."""

    centres: Floats  # (variables,): subtracted from the values, or their squares would cancel
    counts: Floats  # (rows, most states): of a discrete variable's states
    products: Floats  # (rows, columns, columns): only the lower triangle


def new_expectations(network: Network, centres: Floats) -> Expectations:
    rows, states, weights = parameter_sizes(network)
    products = np.zeros((rows, PARENTS + weights, PARENTS + weights))
    return Expectations(centres, np.zeros((rows, states)), products)


IMPOSSIBLE = "the evidence is impossible, or too far out to compute"
LOG_UNIT, TOTAL, SQUARES = 0, 1, 2
LOG_NEGLIGIBLE = math.log(1e-18)  # a weight this far behind is lost in rounding
FOLD = 64  # steps
HEADROOM = 100.0  # the log of how many units a weight may be before the unit is raised


class UndecodableError(Exception):
    """One sequence has no answer. The message is its status."""


class Posterior(NamedTuple):
    """What is known of one sequence. A method leaves out what it does not compute.

    That may include the marginals of a cell that has a reading, which are then zeros.
    """

    marginals: Floats  # (steps, entries): a variable's probabilities, or its MEAN and VARIANCE
    starts: Ints  # variable v has the entries `starts[v]:starts[v + 1]`, which may be none
    path: Ints = np.empty(0, np.int64)  # each step's class; it means nothing in a gap
    log_joint: float = math.nan  # log p(path, evidence)
    log_evidence: float = math.nan
    filtered: Mixture | None = None  # from `filter_sequence`: the last step's state, to go on from
    # Of a belief update: each block's joint, with its classes as the digits of the column's number.
    blocks: Floats = np.empty((0, 0))
    exact: bool = False
    effective_samples: float = math.nan
    warnings: tuple[str, ...] = ()


def hidden_variables(empty: Bools) -> Bools:
    """Those with an empty cell at any step. numpy is slow over short rows, so it gets long ones."""
    size, folded = empty.shape[1], len(empty) // FOLD * FOLD
    phases = empty[:folded].reshape(-1, FOLD * size).any(axis=0).reshape(FOLD, size)
    return np.logical_or(phases.any(axis=0), empty[folded:].any(axis=0))


def marginal_starts(network: Network, hidden: Bools) -> Ints:
    """`Posterior.starts`, with entries for the class and the hidden variables alone."""
    stored = hidden | (np.arange(len(hidden)) == network.target)
    return np.append(0, (np.where(network.states, network.states, 2) * stored).cumsum())


def checked_sum(log_likelihoods: Floats) -> float:
    """Raises `UndecodableError` if the steps together have probability zero."""
    with np.errstate(over="ignore"):
        total = float(log_likelihoods.sum())
    if not total > -math.inf:
        raise UndecodableError(IMPOSSIBLE)
    return total


class RunningAverage(NamedTuple):
    """The first three are as in `Posterior`, but `blocks` is not yet divided by the total."""

    marginals: Floats
    starts: Ints
    blocks: Floats
    bounds: Ints
    weights: Floats  # LOG_UNIT; then the weights' TOTAL and sum of SQUARES, in that unit


def new_average(network: Network, starts: Ints, bounds: Ints, *stack: int) -> RunningAverage:
    """Any `stack` is the length of a first axis, for the averages of several sequences."""
    marginals = np.zeros((*stack, bounds[-1], starts[-1]))
    longest = int((bounds[1:] - bounds[:-1]).max())
    blocks = np.zeros((*stack, len(bounds) - 1, class_count(network) ** longest))
    return RunningAverage(marginals, starts, blocks, bounds, np.full((*stack, 3), [-np.inf, 0, 0]))


def normalised(average: RunningAverage, cause_if_empty: str) -> Posterior:
    log_unit, total, _ = average.weights.tolist()
    if not total > 0:
        raise UndecodableError(cause_if_empty)
    log_evidence, blocks = log_unit + math.log(total), average.blocks / total
    return Posterior(average.marginals, average.starts, log_evidence=log_evidence, blocks=blocks)


@kernel
def matters(weights: Floats, log_weight: float) -> bool:
    return log_weight > weights[LOG_UNIT] + LOG_NEGLIGIBLE


@kernel
def add_history(
    average: RunningAverage, network: Network, log_weight: float, values: Floats, variances: Floats
) -> None:
    marginals, starts, blocks, bounds, weights = average
    weight, states = _in_units(average, log_weight), network.states
    weights[TOTAL] += weight
    weights[SQUARES] += weight * weight
    share = weight / weights[TOTAL]
    for step, row in enumerate(marginals):
        for variable in range(len(states)):
            cell, first = step * len(states) + variable, starts[variable]
            if states[variable]:
                for entry in range(first, starts[variable + 1]):
                    row[entry] += share * ((values[cell] == entry - first) - row[entry])
            elif first < starts[variable + 1]:
                blend_marginal(row, first, share, values[cell], variances[cell])
    for block in range(len(blocks)):
        code = 0
        if network.target != NO_CLASS:
            for step in range(bounds[block], bounds[block + 1]):
                digit = int(values[step * len(states) + network.target])
                code = code * states[network.target] + digit
        blocks[block, code] += weight


@kernel
def add_average(average: RunningAverage, states: Ints, other: RunningAverage) -> None:
    if not other.weights[TOTAL]:
        return
    unit = _in_units(average, other.weights[LOG_UNIT])
    average.weights[TOTAL] += unit * other.weights[TOTAL]
    average.weights[SQUARES] += unit * unit * other.weights[SQUARES]
    average.blocks[:] += unit * other.blocks
    share = unit * other.weights[TOTAL] / average.weights[TOTAL]
    mix_marginals(average.marginals, average.starts, states, share, other.marginals)


@kernel
def mix_marginals(mixed: Floats, starts: Ints, states: Ints, share: float, other: Floats) -> None:
    """Give `other` this share of the marginals `mixed`."""
    for step, row in enumerate(mixed):
        for variable, first in enumerate(starts[:-1]):
            if states[variable]:
                for entry in range(first, starts[variable + 1]):
                    row[entry] += share * (other[step, entry] - row[entry])
            elif first < starts[variable + 1]:
                blend_marginal(row, first, share, other[step, first], other[step, first + 1])


@kernel
def _in_units(average: RunningAverage, log_weight: float) -> float:
    """A weight in the average's unit, which is raised only when it must be."""
    weights = average.weights
    if log_weight > weights[LOG_UNIT] + HEADROOM:
        shrink = math.exp(weights[LOG_UNIT] - log_weight)
        average.blocks[:] *= shrink
        weights[TOTAL] *= shrink
        weights[SQUARES] *= shrink * shrink
        weights[LOG_UNIT] = log_weight
    return math.exp(log_weight - weights[LOG_UNIT])
