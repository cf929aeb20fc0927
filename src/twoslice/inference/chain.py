"""Where only the class is hidden, and it is a Markov chain: Viterbi and forward-backward."""

import math

import numpy as np

from twoslice.compute import Floats, Ints, kernel, unsigned
from twoslice.inference.beliefs import IMPOSSIBLE, Solution, UndecodableError
from twoslice.model.network import NO_CLASS, Network, class_is_chain

# Scaled probabilities cannot underflow while every class can follow every other.
LEAST_TRANSITION = 1e-100


def is_plain_chain(network: Network, evidence: Floats) -> bool:
    target, size = network.target, len(network.states)
    if target == NO_CLASS or not class_is_chain(network):
        return False
    followers = np.flatnonzero((network.given[1] == target - size).any(axis=1))
    hidden = np.isnan(evidence)
    return (
        set(followers) <= {target}
        and _transitions(network).min() > LEAST_TRANSITION
        and np.count_nonzero(hidden) == np.count_nonzero(hidden[:, target])
    )


def decode_chain(network: Network, evidence: Floats) -> Solution:
    """The posteriors are the class's alone."""
    transitions = _transitions(network)
    weights = np.zeros((len(evidence), len(transitions)))
    log_scale = _weigh_classes(network, evidence, weights)
    if not log_scale > -math.inf:
        raise UndecodableError(IMPOSSIBLE)
    path, log_joint = viterbi(weights, np.log(transitions))
    np.exp(weights, out=weights)
    log_evidence = _forward_backward(weights, transitions)
    return Solution(path, weights, log_scale + log_joint, log_scale + log_evidence, True)


def _transitions(network: Network) -> Floats:
    classes = network.states[network.target]
    rows = np.arange(classes) * network.given_count[1, network.target]
    return network.probabilities[network.first_row[1, network.target] + rows, :classes].copy()


@kernel
def _weigh_classes(network: Network, evidence: Floats, weights: Floats) -> float:
    """Each step's log-likelihood under each class, less its greatest. Returns the sum of those."""
    steps, size = evidence.shape
    target, classes, values = network.target, weights.shape[1], evidence.ravel()
    for label in range(classes):
        weights[0, label] = network.log_probabilities[network.first_row[0, target], label]
    log_scale = 0.0
    for step in range(steps):
        part, base = min(step, 1), step * size
        for variable in range(size):
            if variable == target:
                continue
            first = stride = 0  # its row under the first class, and the distance to the next
            for position in range(network.given_count[part, variable]):
                offset = network.given[part, variable, position]
                first, stride = first * network.states[offset], stride * network.states[offset]
                if offset == target:
                    stride = 1
                else:
                    first += int(values[base + offset])
            first += network.first_row[part, variable]
            value, inputs = values[base + variable], network.input_count[part, variable]
            for label in range(classes):
                row = unsigned(first + label * stride)
                if network.states[variable]:
                    weights[step, label] += network.log_probabilities[row, int(value)]
                    continue
                surprise = value - network.intercepts[row]
                for position in range(inputs):
                    parent = base + network.inputs[part, variable, position]
                    surprise -= network.weights[row, position] * values[parent]
                score = surprise / network.deviations[row]
                weights[step, label] += network.log_peaks[row] - 0.5 * score * score
        known, greatest = values[base + target], -math.inf
        for label in range(classes):
            if known >= 0 and known != label:
                weights[step, label] = -math.inf
            greatest = max(greatest, weights[step, label])
        for label in range(classes):
            weights[step, label] -= greatest
        log_scale += greatest
    return log_scale


@kernel
def viterbi(weights: Floats, log_transitions: Floats) -> tuple[Ints, float]:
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
def _forward_backward(weights: Floats, transitions: Floats) -> float:
    """Turn likelihoods into posteriors, in place. Returns the log of the evidence."""
    steps, classes = weights.shape
    ahead, ratios = np.ones(classes), np.empty(classes)
    log_evidence, product = 0.0, 1.0
    for step in range(steps):
        total = 0.0
        for label in range(classes):
            weights[step, label] *= ahead[label]
            total += weights[step, label]
        product *= total
        if product < LEAST_TRANSITION:
            log_evidence, product = log_evidence + math.log(product), 1.0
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
    return log_evidence + math.log(product)


@kernel
def _predicted(filtered: Floats, transitions: Floats, step: int, label: int) -> float:
    total = 0.0
    for before in range(len(transitions)):
        total += filtered[step, before] * transitions[before, label]
    return total
