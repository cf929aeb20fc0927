"""Viterbi and forward-backward, from weights of shape (steps, classes).

The transitions may be several tables, one below another. `tables` then has the first row of each
step's.
"""

import math

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned


@kernel
def viterbi(
    weights: Floats, log_transitions: Floats, ages: Ints, tables: Ints | None
) -> tuple[Ints, float]:
    """The best path and its log weight, from log weights. A first step's include its prior."""
    steps, classes = weights.shape
    best = np.empty((steps, classes))
    best[0] = weights[0]
    for step in range(1, steps):
        if not ages[step]:
            best[step] = weights[step] + best[step - 1].max()
            continue
        first = _first_row(tables, step)
        for label in range(classes):
            top = -math.inf
            for before in range(classes):
                top = max(top, best[step - 1, before] + log_transitions[first + before, label])
            best[step, label] = top + weights[step, label]
    path = np.empty(steps, np.int64)
    path[-1] = label = best[-1].argmax()
    for step in range(steps - 2, -1, -1):
        top, first = -math.inf, _first_row(tables, step + 1)
        for before in range(classes):
            change = log_transitions[first + before, label] if ages[step + 1] else 0
            value = best[step, before] + change
            if value > top:
                top, path[step] = value, before
        label = path[step]
    return path, best[-1].max()


@kernel
def forward_backward(
    weights: Floats, transitions: Floats, ages: Ints, tables: Ints | None, counting: bool
) -> tuple[Floats, Floats]:
    """Turn likelihoods into marginals, in place. Those of a first step include its prior.

    Returns each step's likelihood given the steps before; and, if `counting`, how often each class
    is expected to be followed by each.
    """
    steps, classes = weights.shape
    forward, totals, scale = np.empty_like(weights), np.empty(steps), 1.0
    for step in range(steps):
        total, earlier, first = 0.0, unsigned(step - 1), _first_row(tables, step)
        for label in range(classes):
            predicted = 0.0
            for before in range(classes if ages[step] else 0):
                predicted += forward[earlier, before] * transitions[first + before, label]
            forward[step, label] = weights[step, label] * (predicted * scale if ages[step] else 1)
            total += forward[step, label]
        totals[step], scale = total, 1 / total
    backward, ratios, changes = np.ones(classes), np.empty(classes), np.zeros_like(transitions)
    for turn in range(steps):
        step, earlier = unsigned(steps - turn - 1), unsigned(steps - turn - 2)
        for label in range(classes):
            ratios[label] = weights[step, label] * scale * backward[label]
            weights[step, label] = forward[step, label] * scale * backward[label]
        scale = 1 / totals[step - 1]
        if not ages[step]:
            backward[:] = 1
            continue
        first = _first_row(tables, step)
        for before in range(classes):
            total, filtered = 0.0, forward[earlier, before] * scale
            for label in range(classes):
                total += transitions[first + before, label] * ratios[label]
                if counting:
                    changes[first + before, label] += filtered * ratios[label]
            backward[before] = total
    return totals, changes * transitions


@inner_kernel
def _first_row(tables: Ints | None, step: int) -> int:
    if tables is None:
        return 0
    return unsigned(tables[step])
