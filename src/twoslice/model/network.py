"""A model as arrays, for the kernels.

Variables are numbered as in `Model.variables`. Unrolled, variable v at step t is the *cell*
t * variables + v, and a discrete value is its state's number. A parent is stored as an offset from
the first cell of its child's step, so one in an earlier step is negative. A `slice_index` is 0 at
the first step, and 1 at all later ones.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.model.model import Categorical, Model, Parent, parents_first
from twoslice.model.parameters import Parameters, conditionals_of, padded_rows, parameters_of

NO_CLASS = -1


class Network(NamedTuple):
    target: int  # the class, or NO_CLASS
    states: Ints  # (variables,): 0 if continuous
    depth: int  # the longest lag, and at least 1
    lagged: Ints  # (distinct parents in earlier steps, 2): each one's variable and lag
    # By slice, initial then transition:
    order: Ints  # (2, variables): discrete before continuous, and parents before children
    discrete_counts: Ints  # (2, variables)
    discrete_parents: Ints  # (2, variables, most discrete parents)
    continuous_counts: Ints  # (2, variables)
    continuous_parents: Ints  # (2, variables, most continuous parents)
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
    conditionals = conditionals_of(model)
    orders = [
        sorted(parents_first(each_slice), key=lambda name: name not in model.discrete)
        for each_slice in model._slices
    ]

    def offsets(families: list[tuple[Parent, ...]]) -> tuple[Ints, Ints]:
        cells = [tuple(number[name] - lag * size for name, lag in family) for family in families]
        padded = padded_rows(cells).astype(np.int64)
        return np.reshape(list(map(len, cells)), (2, size)), np.stack(np.split(padded, 2))

    parents = {parent for conditional in conditionals for parent in conditional.parents}
    lagged = sorted((number[name], lag) for name, lag in parents if lag)
    return Network(
        NO_CLASS if model.class_variable is None else number[model.class_variable],
        np.array([len(model.discrete.get(name, ())) for name in number]),
        max((lag for _, lag in lagged), default=1),
        np.array(lagged, np.int64).reshape(-1, 2),
        np.array([[number[name] for name in order] for order in orders]),
        *offsets([conditional.discrete_parents for conditional in conditionals]),
        *offsets([conditional.continuous_parents for conditional in conditionals]),
        np.cumsum([0] + [len(each.rows) for each in conditionals[:-1]]).reshape(2, size),
        **_by_row(parameters_of(model)),
        magnitudes=np.array(list(_magnitudes(model)), dtype=float),
        top_variances=np.zeros(size),
        cancellation=np.zeros(1),
    )


def reparameterised(network: Network, numbers: Parameters) -> Network:
    """Rows of variance 0 must be as they were."""
    return network._replace(**_by_row(numbers))


def row_owners(network: Network) -> tuple[Ints, Ints]:
    """Each row's slice index and variable."""
    counts = np.diff(network.first_row.ravel(), append=len(network.weights))
    return np.divmod(np.arange(len(counts)).repeat(counts), len(network.states))


def class_count(network: Network) -> int:
    return 1 if network.target == NO_CLASS else int(network.states[network.target])


def longest_lags(network: Network) -> Ints:
    """For each variable, its longest lag as a parent; 0 if no later step depends on it."""
    lags = np.zeros(len(network.states), np.int64)
    np.maximum.at(lags, *network.lagged.T)
    return lags


def has_children(network: Network) -> Bools:
    """For each variable, in either slice."""
    kinds = (
        (network.discrete_parents, network.discrete_counts),
        (network.continuous_parents, network.continuous_counts),
    )
    used = [offsets[np.arange(offsets.shape[2]) < counts[..., None]] for offsets, counts in kinds]
    return np.isin(range(size := len(network.states)), np.concatenate(used) % size)


def is_noiseless(network: Network) -> Bools:
    """Shape (2, variables): whether any row of the variable's conditional has variance 0."""
    least = np.minimum.reduceat(network.deviations, network.first_row.ravel())
    return least.reshape(2, -1) == 0


def class_is_chain(network: Network) -> bool:
    """Whether the class, if there is one, has no parent but its own previous value."""
    target = network.target
    return target == NO_CLASS or all(
        offset == target - len(network.states)
        for given, count in zip(network.discrete_parents, network.discrete_counts, strict=True)
        for offset in given[target, : count[target]]
    )


def _by_row(numbers: Parameters) -> dict[str, Any]:
    totals = numbers.probabilities.sum(axis=1, keepdims=True)
    probabilities = numbers.probabilities / np.maximum(totals, np.finfo(float).tiny)
    with np.errstate(divide="ignore"):
        log_peaks = -0.5 * (np.log(2 * np.pi) + np.log(numbers.variance))
        return {
            "probabilities": probabilities,
            "log_probabilities": np.log(probabilities),
            "intercepts": numbers.intercept,
            "weights": numbers.weights,
            "deviations": np.sqrt(numbers.variance),
            "log_peaks": np.where(numbers.variance, log_peaks, 0),
        }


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
