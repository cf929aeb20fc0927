"""A model as arrays, for the kernels.

Variables are numbered as in `Model.variables`. Unrolled, variable v at step t is the *cell*
t * variables + v, and a discrete value is its state's number. A parent is stored as an offset from
the first cell of its child's step, so one in an earlier step is negative. A `slice_index` is 0 at
the first step, and 1 at all later ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.model.model import Categorical, Gaussian, Model, Parent, parents_first

NO_CLASS = -1


class Network(NamedTuple):
    target: int  # the class, or NO_CLASS
    states: Ints  # (variables,): 0 if continuous
    depth: int  # the longest lag, and at least 1
    lagged: Ints  # (distinct parents in earlier steps, 2): each one's variable and lag
    # By slice, initial then transition:
    order: Ints  # (2, variables): discrete before continuous, and parents before children
    given_count: Ints  # (2, variables)
    given: Ints  # (2, variables, most discrete parents)
    input_count: Ints  # (2, variables)
    inputs: Ints  # (2, variables, most continuous parents)
    first_row: Ints  # (2, variables): the first of the variable's rows
    # By row:
    probabilities: Floats  # (rows, most states)
    log_probabilities: Floats
    intercepts: Floats
    weights: Floats  # (rows, most continuous parents)
    deviations: Floats
    log_peaks: Floats  # the log density at the mean; 0 if the deviation is 0
    magnitudes: Floats  # the size of the intercept and the baselines, which bounds their rounding
    # The Kalman filter keeps these up to date, so that `kalman.lost_precision` can tell:
    top_variances: Floats  # (variables,): the greatest variance that each has had while hidden
    cancellation: Floats  # (1,): the greatest ratio of such a variance to an innovation's


def compile_model(model: Model) -> Network:
    number = {name: index for index, name in enumerate(model.variables)}
    size = len(number)
    conditionals = [each_slice[name] for each_slice in model._slices for name in number]
    rows = [row for conditional in conditionals for row in conditional.rows]
    tables = [row if isinstance(row, Categorical) else Categorical(()) for row in rows]
    gaussians = [row if isinstance(row, Gaussian) else Gaussian(0, (), 1) for row in rows]
    orders = [
        sorted(parents_first(each_slice), key=lambda name: name not in model.discrete)
        for each_slice in model._slices
    ]

    def offsets(families: list[tuple[Parent, ...]]) -> tuple[Ints, Ints]:
        cells = [tuple(number[name] - lag * size for name, lag in family) for family in families]
        padded = _padded(cells).astype(np.int64)
        return np.reshape(list(map(len, cells)), (2, size)), np.stack(np.split(padded, 2))

    probabilities = _padded([table.probabilities for table in tables])
    probabilities /= np.maximum(probabilities.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    variances = np.array([gaussian.variance for gaussian in gaussians], dtype=float)
    with np.errstate(divide="ignore"):
        log_probabilities = np.log(probabilities)
        log_peaks = -0.5 * (np.log(2 * np.pi) + np.log(variances))
    parents = {parent for conditional in conditionals for parent in conditional.parents}
    lagged = sorted((number[name], lag) for name, lag in parents if lag)
    return Network(
        NO_CLASS if model.class_variable is None else number[model.class_variable],
        np.array([len(model.discrete.get(name, ())) for name in number]),
        max((lag for _, lag in lagged), default=1),
        np.array(lagged, np.int64).reshape(-1, 2),
        np.array([[number[name] for name in order] for order in orders]),
        *offsets([conditional.given for conditional in conditionals]),
        *offsets([conditional.inputs for conditional in conditionals]),
        np.cumsum([0] + [len(each.rows) for each in conditionals[:-1]]).reshape(2, size),
        probabilities,
        log_probabilities,
        np.array([gaussian.intercept for gaussian in gaussians], dtype=float),
        _padded([gaussian.weights for gaussian in gaussians]),
        np.sqrt(variances),
        np.where(variances, log_peaks, 0),
        np.array(list(_magnitudes(model)), dtype=float),
        np.zeros(size),
        np.zeros(1),
    )


def class_count(network: Network) -> int:
    return 1 if network.target == NO_CLASS else int(network.states[network.target])


def longest_lags(network: Network) -> Ints:
    """For each variable, its longest lag as a parent; 0 if no later step depends on it."""
    lags = np.zeros(len(network.states), np.int64)
    np.maximum.at(lags, *network.lagged.T)
    return lags


def is_noiseless(network: Network) -> Bools:
    """Shape (2, variables): whether any row of the variable's conditional has variance 0."""
    least = np.minimum.reduceat(network.deviations, network.first_row.ravel())
    return least.reshape(2, -1) == 0


def class_is_chain(network: Network) -> bool:
    """Whether the class, if there is one, has no parent but its own previous value."""
    target = network.target
    return target == NO_CLASS or all(
        offset == target - len(network.states)
        for given, count in zip(network.given, network.given_count, strict=True)
        for offset in given[target, : count[target]]
    )


def _magnitudes(model: Model) -> Iterator[float]:
    """By row. Only a row of variance 0 needs one."""
    swing = model._baseline.swing if model._baseline else lambda _: 0.0
    for each_slice in model._slices:
        for name in model.variables:
            _, inputs, rows = each_slice[name]
            for row in rows:
                if isinstance(row, Categorical) or row.variance:
                    yield 0
                    continue
                inherited = np.abs(row.weights) @ [swing(parent.name) for parent in inputs]
                yield abs(row.intercept) + swing(name) + inherited


def _padded(rows: list[tuple[float, ...]] | list[tuple[int, ...]]) -> Floats:
    padded = np.zeros((len(rows), max(1, *map(len, rows))))
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
