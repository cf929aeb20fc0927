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
    pointers, path = np.empty(weights.shape, np.int16), np.empty(len(weights), np.int64)
    return path, float(_viterbi(weights, log_transitions, ages, tables, pointers, path))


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
    weights: Floats, logs: Floats, ages: Ints, tables: Ints | None, pointers: Ints, path: Ints
) -> float:
    classes = weights.shape[1]
    arrays = np.zeros((2, classes)), pointers, path
    if classes <= FEW:
        return _find_path(min(classes, FEW), weights, logs, ages, tables, arrays)
    return _find_path(classes, weights, logs, ages, tables, arrays)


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
    arrays = forward, totals, np.empty((2, classes)), changes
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
    arrays: tuple[Floats, Ints, Ints],
) -> float:
    (best, pointers, path), steps = arrays, len(weights)  # `best` is of the last two steps
    for step in range(steps):
        now, first, follows = step & 1, _first_row(tables, step), ages[step] > 0
        for label in range(classes):
            top, choice = -math.inf, 0
            for before in range(classes):
                change = log_transitions[first + before, label] if follows else 0.0
                score = best[now ^ 1, before] + change
                choice, top = before if score > top else choice, max(top, score)
            best[now, label], pointers[step, label] = top + weights[step, label], choice
    last = best[(steps - 1) & 1]
    label = 0
    for other in range(classes):
        label = other if last[other] > last[label] else label
    for turn in range(steps):
        step = unsigned(steps - turn - 1)
        path[step], label = label, unsigned(int(pointers[step, label]))
    return last[path[-1]]


@inner_kernel
def _smooth(
    classes: int,
    weights: Floats,
    transitions: Floats,
    ages: Ints,
    tables: Ints | None,
    counting: bool,
    arrays: tuple[Floats, Floats, Floats, Floats],
) -> None:
    forward, totals, ratios, changes = arrays  # `ratios` is of the last two steps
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
    first, follows = 0, False  # both are of the next step
    for turn in range(steps):
        step, now = unsigned(steps - turn - 1), turn & 1
        scale = 1 / totals[step]
        for label in range(classes):
            filtered, later = forward[step, label] * scale, 0.0 if follows else 1.0
            for after in range(classes if follows else 0):
                later += transitions[first + label, after] * ratios[now ^ 1, after]
            for after in range(classes if follows and counting else 0):
                changes[first + label, after] += filtered * ratios[now ^ 1, after]
            ratios[now, label] = weights[step, label] * scale * later
            weights[step, label] = filtered * later
        first, follows = _first_row(tables, step), ages[step] > 0


@inner_kernel
def _first_row(tables: Ints | None, step: int) -> int:
    if tables is None:
        return 0
    return unsigned(tables[step])
