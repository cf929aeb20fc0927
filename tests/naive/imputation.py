"""Gibbs sampling of numeric cells, from the density of the whole table."""

import numpy as np


def log_density(values, fits, follows, labels):
    """But for a constant. `fits` is (initial, transition), and `follows[step]` picks one."""
    total = 0
    for step, variable in np.ndindex(values.shape):
        fit, label = fits[int(follows[step])], labels[step]
        error = values[step, variable] - fit.intercepts[label, variable]
        for edge in range(fit.starts[variable], fit.starts[variable + 1]):
            shift, parent = divmod(fit.offsets[edge], values.shape[1])
            error -= fit.weights[label, edge] * values[step + shift, parent]
        total -= error**2 / fit.variances[label, variable] / 2
    return total


def sweep(values, cells, noise, follows, labels, fits):
    """The log density is a parabola in each cell, so three points give its peak and its width."""
    values = values.copy()
    for (step, variable), draw in zip(cells, noise, strict=True):
        heights = []
        for values[step, variable] in (-1, 0, 1):
            heights.append(log_density(values, fits, follows, labels))
        precision = 2 * heights[1] - heights[0] - heights[2]
        values[step, variable] = (heights[2] - heights[0]) / 2 / precision + draw / precision**0.5
    return values
