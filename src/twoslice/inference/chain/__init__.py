"""Where the class is a Markov chain, and the only hidden cell that later steps depend on.

`families` weighs each step's readings under each class, `holes` does so where some are empty, and
`passes` joins the steps. Several sequences may lie end to end: a step's *age* is how many steps of
its sequence come before it.
"""

from collections.abc import Iterable

import numpy as np

from twoslice.compute import Bools, Floats, Ints, spans
from twoslice.inference.chain.families import add_families, weigh_classes
from twoslice.inference.chain.holes import fill_marginals, find_holes, weigh_holes
from twoslice.inference.chain.passes import filter_forward, forward_backward, viterbi
from twoslice.inference.expectations import Expectations
from twoslice.inference.moments import Mixture
from twoslice.inference.posterior import Posterior, checked_sum
from twoslice.inference.screen import ENTERING, LEAVING, softened
from twoslice.model.conditionals import probability_table
from twoslice.model.network import (
    NO_CLASS,
    Network,
    class_count,
    class_is_chain,
    has_children,
    longest_lags,
)

# Scaled probabilities cannot underflow while every class can follow every other.
LEAST_TRANSITION = 1e-100
SEGMENT = 1000  # steps with empty cells in one call of a kernel, which keeps Ctrl-C quick


def is_plain_chain(network: Network, hidden: Bools) -> bool:
    """`hidden` says which variables are hidden at any step."""
    target, size = network.target, len(network.states)
    if target == NO_CLASS or hidden.sum() > hidden[target] or not class_is_chain(network):
        return False
    given = network.discrete_parents[1]
    children_of_past = np.flatnonzero(((given < 0) & (given % size == target)).any(axis=1))
    least = probability_table(network, 1, target).min()
    return set(children_of_past) <= {target} and least > LEAST_TRANSITION


def is_chain(network: Network, hidden: Bools) -> bool:
    """Whether it is a plain chain once each step's other hidden cells are summed out."""
    binding = np.where(network.states > 0, has_children(network), longest_lags(network) > 0)
    return is_plain_chain(network, hidden & binding)


def decode_chain(
    network: Network, evidence: Floats, starts: Ints, online: bool = False
) -> Posterior:
    """For one sequence that `is_chain`."""
    ages, transitions = np.arange(len(evidence)), _transitions(network)
    holes = find_holes(evidence, network.target)
    holed = np.flatnonzero(holes)
    whole = np.flatnonzero(~holes) if len(holed) else ages
    weights, logs = _weigh(network, evidence, ages, np.split(whole, [int(not holes[0])]))
    for span in spans(0, len(holed), SEGMENT):
        weigh_holes(network, evidence, holed[span], weights, logs)
    log_scale = checked_sum(logs)
    if online:
        totals = filter_forward(np.exp(weights, out=weights), transitions, ages)
        path, log_best = weights.argmax(axis=1), np.nan
    else:
        path, log_best = viterbi(weights, np.log(transitions), ages, None)
        totals, _ = forward_backward(np.exp(weights, out=weights), transitions, ages, None, False)
    logs += np.log(totals, out=totals)

    possible = weights[-1].nonzero()[0]  # the last step's marginal is also its filtered one
    states = evidence[-1:, network.states > 0].repeat(len(possible), axis=0)
    states[:, network.target] = possible
    no_moments = np.empty((len(possible), 0)), np.empty((len(possible), 0, 0))
    cells = np.arange(states.shape[1]) - evidence.shape[1]
    filtered = Mixture(np.log(weights[-1, possible]), states, *no_moments, cells)
    marginals = weights
    if starts[-1] > weights.shape[1]:
        marginals = np.zeros((len(evidence), starts[-1]))
        for span in spans(0, len(evidence), SEGMENT):
            fill_marginals(network, evidence, span, holes, weights, starts, marginals)
    joint = log_scale + log_best
    return Posterior(marginals, starts, path, joint, logs, filtered=filtered, exact=True)


def screen_changes(network: Network, evidence: Floats, light: float) -> Floats:
    """A screen for changes that hold under `light` at each step, by a partial likelihood.

    That likelihood is of the readings whose parents are all known. It says less than the whole,
    but on the model's own data what it all but rules out is as rarely the truth.
    """
    ages, transitions = np.arange(len(evidence)), softened(_transitions(network))
    weights, logs = _weigh(network, evidence, ages, _by_slice(ages))
    checked_sum(logs)
    screen = np.empty((2, *weights.shape))
    leaving, entering = screen[LEAVING], np.exp(weights, out=screen[ENTERING])
    entering[0] = softened(entering[0] / entering[0].sum())  # it includes the first probabilities
    totals, _ = forward_backward(entering, transitions, ages, None, False, leaving)
    leaving /= totals[:, None]
    least = light / transitions.size
    entering[1:] /= least * np.einsum("ti,ij->tj", leaving[:-1], transitions)
    entering[np.isnan(evidence).all(axis=1)] = np.inf  # the steps of a gap stay alike
    return screen


def expect_chain(network: Network, evidence: Floats, ages: Ints, sums: Expectations) -> float:
    """Add to the sums, and return the log-likelihood."""
    weights, logs = _weigh(network, evidence, ages, slices := _by_slice(ages))
    log_scale = checked_sum(logs)
    np.exp(weights, out=weights)
    totals, changes = forward_backward(weights, _transitions(network), ages, None, True)
    for steps in slices:
        add_families(network, evidence, ages, steps, weights, sums)
    (first, later), classes = network.first_row[:, network.target], len(changes)
    sums.counts[first, :classes] += weights[slices[0]].sum(axis=0)
    has_past = network.discrete_counts[1, network.target]
    np.add.at(sums.counts[:, :classes], later + has_past * np.arange(classes), changes)
    return log_scale + float(np.log(totals, out=totals).sum())


def _transitions(network: Network) -> Floats:
    return np.full((class_count(network),) * 2, probability_table(network, 1, network.target))


def _by_slice(ages: Ints) -> tuple[Ints, Ints]:
    return np.flatnonzero(ages == 0), np.flatnonzero(ages > 0)


def _weigh(
    network: Network, evidence: Floats, ages: Ints, slices: Iterable[Ints]
) -> tuple[Floats, Floats]:
    weights, logs = np.empty((len(ages), class_count(network))), np.empty(len(ages))
    for steps in slices:
        weigh_classes(network, evidence, ages, steps, weights, logs)
    return weights, logs
