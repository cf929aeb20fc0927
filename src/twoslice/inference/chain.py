"""Where only the class is hidden, and it is a Markov chain: Viterbi and forward-backward."""

import math

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, unsigned
from twoslice.inference.moments import Mixture
from twoslice.inference.posterior import Posterior, checked_sum
from twoslice.model.conditionals import (
    log_agreement,
    log_density,
    probability_table,
    residual_of,
    rounding_of,
    row_of,
)
from twoslice.model.lags import fill_lagged
from twoslice.model.network import NO_CLASS, Network, class_is_chain

# Scaled probabilities cannot underflow while every class can follow every other.
LEAST_TRANSITION = 1e-100


def is_plain_chain(network: Network, hidden: Bools) -> bool:
    """`hidden` says which variables are hidden at any step."""
    target, size = network.target, len(network.states)
    if target == NO_CLASS or hidden.sum() > hidden[target] or not class_is_chain(network):
        return False
    given = network.given[1]
    children_of_past = np.flatnonzero(((given < 0) & (given % size == target)).any(axis=1))
    least = probability_table(network, 1, target).min()
    return set(children_of_past) <= {target} and least > LEAST_TRANSITION


def decode_chain(network: Network, evidence: Floats, starts: Ints) -> Posterior:
    classes = int(network.states[network.target])
    transitions = np.full((classes, classes), probability_table(network, 1, network.target))
    weights = np.zeros((len(evidence), classes))
    logs = _weigh_classes(network, evidence, weights)
    log_scale = checked_sum(logs)
    path, log_best = viterbi(weights, np.log(transitions))
    np.exp(weights, out=weights)
    totals = _forward_backward(weights, transitions)
    logs += np.log(totals, out=totals)

    possible = weights[-1].nonzero()[0]  # the last step's marginal is also its filtered one
    states = evidence[-1:, network.states > 0].repeat(len(possible), axis=0)
    states[:, network.target] = possible
    no_moments = np.empty((len(possible), 0)), np.empty((len(possible), 0, 0))
    cells = np.arange(states.shape[1]) - evidence.shape[1]
    filtered = Mixture(np.log(weights[-1, possible]), states, *no_moments, cells)
    joint = log_scale + log_best
    return Posterior(weights, starts, path, joint, logs, filtered=filtered, exact=True)


@kernel
def _weigh_classes(network: Network, evidence: Floats, weights: Floats) -> Floats:
    """Fill in each step's log-likelihood under each class, less the greatest. Returns those."""
    steps, size = len(evidence), unsigned(evidence.shape[1])
    target, classes = network.target, weights.shape[1]
    base = unsigned(network.depth * size)
    values = np.zeros(base + size)  # the earlier steps and this one, with the first class
    strides = np.empty((2, size), np.int64)  # from a variable's row under one class to the next
    for slice_index, variable in np.ndindex(2, size):
        values[base + target] = 1
        strides[slice_index, variable] = row_of(network, slice_index, base, variable, values)
        values[base + target] = 0
        strides[slice_index, variable] -= row_of(network, slice_index, base, variable, values)
    for label in range(classes):
        weights[0, label] = network.log_probabilities[network.first_row[0, target], label]
    log_scales = np.empty(steps)
    for step in range(steps):
        slice_index = min(step, 1)
        fill_lagged(network, evidence, step, values)
        for variable in range(size):
            values[base + variable] = evidence[step, variable]
        values[base + target] = 0
        for variable in range(size):
            if variable == target:
                continue
            first = row_of(network, slice_index, base, variable, values)
            stride, value = strides[slice_index, variable], evidence[step, variable]
            for label in range(classes):
                row = unsigned(first + label * stride)
                if network.states[variable]:
                    weights[step, label] += network.log_probabilities[row, int(value)]
                    continue
                error = residual_of(network, slice_index, base, variable, row, values)
                peak, deviation = network.log_peaks[row], network.deviations[row]
                if deviation:
                    weights[step, label] += log_density(peak, deviation, error)
                    continue
                rounding = rounding_of(network, slice_index, base, variable, row, values)
                weights[step, label] += log_agreement(error, rounding)
        known, greatest = evidence[step, target], -math.inf
        for label in range(classes):
            if known >= 0 and known != label:
                weights[step, label] = -math.inf
            greatest = max(greatest, weights[step, label])
        for label in range(classes):
            weights[step, label] -= greatest
        log_scales[step] = greatest
    return log_scales


@kernel
def viterbi(weights: Floats, log_transitions: Floats) -> tuple[Ints, float]:
    """The best path and its log weight, from log weights of shape (steps, classes)."""
    steps, classes = weights.shape
    best = np.empty((steps, classes))
    best[0] = weights[0]
    for step in range(1, steps):
        for label in range(classes):
            top = -math.inf
            for before in range(classes):
                top = max(top, best[step - 1, before] + log_transitions[before, label])
            best[step, label] = top + weights[step, label]
    path = np.empty(steps, np.int64)
    path[-1] = label = best[-1].argmax()
    for step in range(steps - 2, -1, -1):
        top = -math.inf
        for before in range(classes):
            value = best[step, before] + log_transitions[before, label]
            if value > top:
                top, path[step] = value, before
        label = path[step]
    return path, best[-1].max()


@kernel
def _forward_backward(weights: Floats, transitions: Floats) -> Floats:
    """Turn likelihoods into marginals, in place. Returns each step's, given the steps before."""
    steps, classes = weights.shape
    ahead, ratios, totals = np.ones(classes), np.empty(classes), np.empty(steps)
    for step in range(steps):
        total = 0.0
        for label in range(classes):
            weights[step, label] *= ahead[label]
            total += weights[step, label]
        totals[step] = total
        for label in range(classes):
            weights[step, label] /= total
        for label in range(classes):
            ahead[label] = _predicted(weights, transitions, step, label)
    for step in range(steps - 2, -1, -1):
        for label in range(classes):
            ratios[label] = weights[step + 1, label] / _predicted(weights, transitions, step, label)
        for before in range(classes):
            total = 0.0
            for label in range(classes):
                total += transitions[before, label] * ratios[label]
            weights[step, before] *= total
    return totals


@kernel
def _predicted(filtered: Floats, transitions: Floats, step: int, label: int) -> float:
    total = 0.0
    for before in range(len(transitions)):
        total += filtered[step, before] * transitions[before, label]
    return total
