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
CELLS_AT_ONCE = 2**15  # likewise


def moments_ahead(network: Network, origin: Origin, settings: Floats) -> tuple[Floats, Floats]:
    """The means, and the variances that the origin's hidden cells add. Both are as `settings`."""
    free, past = np.isnan(settings), len(origin.recent)
    hidden = origin.recent.size + origin.filtered.cells
    values = _cells(network, past, len(free), 1)
    values[: origin.recent.size, 0] = origin.recent.ravel()
    values[hidden, 0] = origin.filtered.means[0]
    intercepts = np.where(free, linear_transition(network).constants, settings)
    means = np.vstack(list(_follow(network, free, values, past, intercepts[..., None])))[..., 0]

    shocks, variances = _shocks(origin.filtered.covariances[0]), np.zeros(free.shape)
    for block in spans(0, shocks.shape[1], SHOCKS_AT_ONCE):
        values = _cells(network, past, len(free), block.stop - block.start)
        values[hidden] = shocks[:, block]
        variances += _squares(_follow(network, free, values, past, np.empty((0, 0, 0))))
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
    """From the step of the shocks on, as `_follow` gives them. `shocks` has a column for each."""
    return _follow(network, free, _cells(network, 1, len(free), shocks.shape[1]), 1, shocks[None])


def step_blocks(steps: int, cells: int) -> list[slice]:
    """For a small model, a kernel's call for each step would take longer than its work."""
    return spans(0, steps, 1 + CELLS_AT_ONCE // cells)


def _squares(responses: Iterable[Floats]) -> Floats:
    return np.vstack([np.einsum("sij,sij->si", block, block) for block in responses])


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
    network: Network, free: Bools, values: Floats, past: int, additions: Floats
) -> Iterator[Floats]:
    """Blocks of shape (steps, variables, columns). The first steps may have `additions`."""
    order, counts, offsets, slopes, *_ = linear_transition(network)
    shape, additions = (len(order), values.shape[1]), np.ascontiguousarray(additions)
    for block in step_blocks(len(free), shape[0] * shape[1]):
        found = np.empty((block.stop - block.start, *shape))
        links = order, counts * free[block], offsets, slopes
        _substitute(*links, past + block.start, additions[block], values, found)
        yield found


@kernel
def _substitute(
    order: Ints,
    counts: Ints,
    offsets: Ints,
    slopes: Floats,
    first: int,
    additions: Floats,
    values: Floats,
    found: Floats,
) -> None:
    """From the step `first` on, each value is any addition plus its parents' weighted sum."""
    for step in range(len(found)):
        base = (first + step) * len(order)
        for variable in order:
            child = found[step, variable]
            for column in range(len(child)):
                child[column] = additions[step, variable, column] if step < len(additions) else 0.0
            for position in range(counts[step, variable]):
                cell = cell_at(base, offsets[variable, position], len(order))
                parent, weight = values[cell % len(values)], slopes[variable, position]
                for column in range(len(child)):
                    child[column] += weight * parent[column]
            kept = values[(base + variable) % len(values)]
            for column in range(len(child)):
                kept[column] = child[column]
