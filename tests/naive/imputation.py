"""Gibbs sampling of numeric cells, from the density of the whole table."""

import numpy as np


def log_density(values, names, conditionals, slices, states):
    """But for a constant. `conditionals` is (initial, transition), and `slices[step]` picks one."""
    total = 0
    for step, variable in np.ndindex(values.shape):
        if names[variable] in states:
            continue
        discrete, continuous, rows, _ = conditionals[slices[step]][names[variable]]
        row = 0
        for name, lag in discrete:
            row = row * len(states[name]) + int(values[step - lag, names.index(name)])
        intercept, weights, variance, _ = rows[row]
        parents = [values[step - lag, names.index(name)] for name, lag in continuous]
        total -= (values[step, variable] - intercept - np.dot(weights, parents)) ** 2 / variance / 2
    return total


def sweep(values, cells, noise, *model):
    """The log density is a parabola in each cell, so three points give its peak and its width."""
    values = values.copy()
    for (step, variable), draw in zip(cells, noise, strict=True):
        heights = []
        for values[step, variable] in (-1, 0, 1):
            heights.append(log_density(values, *model))
        precision = 2 * heights[1] - heights[0] - heights[2]
        values[step, variable] = (heights[2] - heights[0]) / 2 / precision + draw / precision**0.5
    return values
