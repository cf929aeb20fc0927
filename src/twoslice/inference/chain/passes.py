"""Viterbi and forward-backward, from weights of shape (steps, classes).

The transitions may be several tables, one below another. `tables` then has the first row of each
step's. Long arrays come from numpy, which asks for huge pages and so is quicker than numba.
"""

import math

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned

# Told that there are at most so many classes, the compiler unrolls the loops over them, which
# halves their time. So each pass is inlined twice, once with that bound.
FEW = 6


def viterbi(
    weights: Floats, log_transitions: Floats, ages: Ints, tables: Ints | None
) -> tuple[Ints, float]:
    """The best path and its log weight, from log weights. A first step's include its prior."""
    best, path = np.empty(weights.shape), np.empty(len(weights), np.int64)
    _viterbi(weights, log_transitions, ages, tables, best, path)
    return path, float(best[-1, path[-1]])


def forward_backward(
    weights: Floats,
    transitions: Floats,
    ages: Ints,
    tables: Ints | None,
    counting: bool,
    forward: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Turn likelihoods into marginals, in place. Those of a first step include its prior.

    Returns each step's likelihood given the steps before; and, if `counting`, how often each class
    is expected to be followed by each. Any `forward` gets that likelihood jointly with each class.
    """
    forward, totals = np.empty(weights.shape) if forward is None else forward, np.empty(len(ages))
    changes = _forward_backward(weights, transitions, ages, tables, counting, forward, totals)
    return totals, changes * transitions


@kernel
def _viterbi(
    weights: Floats, logs: Floats, ages: Ints, tables: Ints | None, best: Floats, path: Ints
) -> None:
    classes = weights.shape[1]
    if classes <= FEW:
        _find_path(min(classes, FEW), weights, logs, ages, tables, best, path)
    else:
        _find_path(classes, weights, logs, ages, tables, best, path)


@kernel
def _forward_backward(
    weights: Floats,
    transitions: Floats,
    ages: Ints,
    tables: Ints | None,
    counting: bool,
    forward: Floats,
    totals: Floats,
) -> Floats:
    classes, changes = weights.shape[1], np.zeros(transitions.shape)
    arrays = forward, totals, np.ones(classes), np.empty(classes), changes
    if classes <= FEW:
        _smooth(min(classes, FEW), weights, transitions, ages, tables, counting, arrays)
    else:
        _smooth(classes, weights, transitions, ages, tables, counting, arrays)
    return changes


@inner_kernel
def _find_path(
    classes: int,
    weights: Floats,
    log_transitions: Floats,
    ages: Ints,
    tables: Ints | None,
    best: Floats,
    path: Ints,
) -> None:
    steps = len(weights)
    for step in range(steps):
        earlier, first, follows = unsigned(step - 1), _first_row(tables, step), ages[step] > 0
        for label in range(classes):
            top = -math.inf if step else 0.0
            if step and follows:
                for before in range(classes):
                    top = max(top, best[earlier, before] + log_transitions[first + before, label])
            elif step:
                for before in range(classes):
                    top = max(top, best[earlier, before])
            best[step, label] = top + weights[step, label]
    label, first, follows = 0, 0, False
    for turn in range(steps):
        step, top, choice = unsigned(steps - turn - 1), -math.inf, 0
        for before in range(classes):
            change = log_transitions[first + before, label] if follows else 0.0
            if best[step, before] + change > top:
                top, choice = best[step, before] + change, before
        path[step] = label = unsigned(choice)
        first, follows = _first_row(tables, step), ages[step] > 0


@inner_kernel
def _smooth(
    classes: int,
    weights: Floats,
    transitions: Floats,
    ages: Ints,
    tables: Ints | None,
    counting: bool,
    arrays: tuple[Floats, Floats, Floats, Floats, Floats],
) -> None:
    forward, totals, backward, ratios, changes = arrays
    steps, scale = len(weights), 1.0
    for step in range(steps):
        earlier, first, follows = unsigned(step - 1), _first_row(tables, step), ages[step] > 0
        total = 0.0
        for label in range(classes):
            predicted = 1.0
            if follows:
                predicted = 0.0
                for before in range(classes):
                    predicted += forward[earlier, before] * transitions[first + before, label]
                predicted *= scale
            forward[step, label] = joint = weights[step, label] * predicted
            total += joint
        totals[step], scale = total, 1 / total
    for turn in range(steps):
        step, earlier = unsigned(steps - turn - 1), unsigned(steps - turn - 2)
        for label in range(classes):
            later = backward[label]
            ratios[label] = weights[step, label] * scale * later
            weights[step, label] = forward[step, label] * scale * later
        scale = 1 / totals[step - 1]
        if not ages[step]:
            backward[:] = 1
            continue
        first = _first_row(tables, step)
        for before in range(classes):
            total = 0.0
            for label in range(classes):
                total += transitions[first + before, label] * ratios[label]
            backward[before] = total
        for before in range(classes if counting else 0):
            filtered = forward[earlier, before] * scale
            for label in range(classes):
                changes[first + before, label] += filtered * ratios[label]


@inner_kernel
def _first_row(tables: Ints | None, step: int) -> int:
    if tables is None:
        return 0
    return unsigned(tables[step])
