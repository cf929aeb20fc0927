"""Forecasts of a linear model, from its responses to independent shocks.

A variable's variance is the sum of its squared responses, so no covariance is formed, and a shock
costs the model's edges at each step, whatever their lags. `free` has shape (steps, variables), and
is false where a variable is set.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, spans
from twoslice.forecasting.origins import Origin, square_root
from twoslice.model.densities import cell_at
from twoslice.model.network import Network, linear_transition

SHOCKS_AT_ONCE = 64  # whose responses stay in the cache


def moments_ahead(network: Network, origin: Origin, settings: Floats) -> tuple[Floats, Floats]:
    """The means, and the variances that the origin's hidden cells add. Both are as `settings`."""
    free, past = np.isnan(settings), len(origin.recent)
    hidden = origin.recent.size + origin.filtered.cells
    values = _cells(network, past, len(free), 1)
    values[: origin.recent.size, 0] = origin.recent.ravel()
    values[hidden, 0] = origin.filtered.means[0]
    intercepts = np.where(free, linear_transition(network).constants, settings)
    means = np.hstack(list(_follow(network, free, values, past, intercepts[..., None]))).T

    shocks, variances = _shocks(origin.filtered.covariances[0]), np.zeros(free.shape)
    for block in spans(0, shocks.shape[1], SHOCKS_AT_ONCE):
        values = _cells(network, past, len(free), block.stop - block.start)
        values[hidden] = shocks[:, block]
        variances += _squares(_follow(network, free, values, past, ()))
    return means, variances


def last_change(free: Bools) -> int:
    """The step from which on the same variables are set."""
    return int(np.flatnonzero((free != free[-1]).any(axis=1)).max(initial=-1)) + 1


def noise_variances(network: Network, free: Bools) -> Floats:
    """Shape (steps, variables): what the noise of the steps ahead adds, from any origin."""
    variances, last = np.zeros(free.shape), last_change(free)
    for start in range(last + 1):
        deviations = linear_transition(network).noise * free[start]
        noisy = np.flatnonzero(deviations)
        for block in spans(0, len(noisy), SHOCKS_AT_ONCE):
            shocks = (np.arange(len(deviations))[:, None] == noisy[block]) * deviations[:, None]
            squares = _squares(impulse_responses(network, free[start:], shocks))
            # Once the edges stay the same, each later step's shocks have the same responses.
            variances[start:] += squares.cumsum(axis=0) if start == last else squares
    return variances


def impulse_responses(network: Network, free: Bools, shocks: Floats) -> Iterator[Floats]:
    """Each step's responses, from that of the shocks on. Both have shape (variables, shocks)."""
    return _follow(network, free, _cells(network, 1, len(free), shocks.shape[1]), 1, [shocks])


def _squares(responses: Iterable[Floats]) -> Floats:
    return np.array([np.einsum("ij,ij->i", step, step) for step in responses])


def _shocks(covariance: Floats) -> Floats:
    """A column for each independent source of this covariance."""
    scales = np.sqrt(covariance.diagonal().clip(min=0))
    if np.count_nonzero(covariance) == np.count_nonzero(scales):  # as for levels
        return np.diag(scales)[:, scales > 0]
    return square_root(covariance)


def _cells(network: Network, past: int, steps: int, columns: int) -> Floats:
    """Cells wrap around, so that room for a step and its lags serves any length."""
    return np.zeros((min(network.depth + 1, past + steps) * len(network.states), columns))


def _follow(
    network: Network, free: Bools, values: Floats, past: int, additions: Iterable[Floats]
) -> Iterator[Floats]:
    """Each step's values: any addition, and where a variable is free, its parents' weighted sum."""
    size, additions = len(network.states), iter(additions)
    order, counts, offsets, slopes, *_ = linear_transition(network)
    for step, step_counts in enumerate(counts * free, past):
        present = values[step * size % len(values) :][:size]
        present[:] = next(additions, 0)
        add_parents(order, step_counts, offsets, slopes, step * size, values)
        yield present.copy()


@kernel
def add_parents(
    order: Ints, counts: Ints, offsets: Ints, slopes: Floats, base: int, values: Floats
) -> None:
    """Forward substitution, in the step that begins at the cell `base`.

    It is called for every step, and numba takes arrays faster than a tuple of them.
    """
    for variable in order:
        child = values[(base + variable) % len(values)]
        for position in range(counts[variable]):
            cell = cell_at(base, offsets[variable, position], len(order))
            parent, weight = values[cell % len(values)], slopes[variable, position]
            for column in range(len(child)):
                child[column] += weight * parent[column]
