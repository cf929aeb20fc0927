"""Conditionals as the learner gives them: many of one shape at a time, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.model.conditional import ZERO, Conditional, Parameters, Parent, make_row
from twoslice.model.network import Network, curve_arrays, parameter_arrays


class ConditionalBatch(NamedTuple):
    """They have the same discrete parents, and equally many continuous ones.

    Parents are offsets, as in a `Network`.
    """

    variables: Ints
    discrete_parents: Ints
    continuous_parents: Ints  # (variables, parents)
    parameters: Parameters  # each part has the leading axes (variables, rows)

    def named(self, names: Sequence[str]) -> dict[str, Conditional]:
        def parents(offsets: list[int]) -> tuple[Parent, ...]:
            return tuple(Parent(names[at % len(names)], -(at // len(names))) for at in offsets)

        discrete_parents, conditionals = parents(self.discrete_parents.tolist()), {}
        parts = self.variables, self.continuous_parents, *self.parameters
        for variable, offsets, *by_row in zip(*(part.tolist() for part in parts), strict=True):
            rows = tuple(map(make_row, *by_row))
            conditionals[names[variable]] = Conditional(discrete_parents, parents(offsets), rows)
        return conditionals

    def predict(self, place: int, rows: Ints, parents: Floats) -> tuple[Floats, Floats]:
        """`Parameters.predict`, for one of the variables."""
        return Parameters(*(part[place] for part in self.parameters)).predict(rows, parents)


def network_of(states: Ints, target: int, *slices: Sequence[ConditionalBatch]) -> Network:
    """From both slices, or one that serves as both. A variable in no batch has no parents.

    It is only for evaluating their lines, as its `order` is not that of the graph.
    """
    size, batches = len(states), [(at, batch) for at, each in enumerate(slices) for batch in each]
    most_discrete = max([1, *(len(batch.discrete_parents) for _, batch in batches)])
    most_continuous = max([1, *(batch.continuous_parents.shape[1] for _, batch in batches)])
    discrete_counts, continuous_counts = np.zeros((2, len(slices), size), np.int64)
    discrete_parents = np.zeros((len(slices), size, most_discrete), np.int64)
    continuous_parents = np.zeros((len(slices), size, most_continuous), np.int64)
    row_counts = np.ones((len(slices), size), np.int64)
    for at, (variables, discrete, continuous, parameters) in batches:
        discrete_counts[at, variables] = len(discrete)
        continuous_counts[at, variables] = continuous.shape[1]
        discrete_parents[at, variables, : len(discrete)] = discrete
        continuous_parents[at, variables, : continuous.shape[1]] = continuous
        row_counts[at, variables] = parameters.intercept.shape[1]

    first_row, total = row_counts.cumsum().reshape(-1, size) - row_counts, row_counts.sum()
    joined = Parameters.blank(total, states.max(), most_continuous)
    for at, (variables, *_, parameters) in batches:
        rows = first_row[at, variables, None] + np.arange(parameters.intercept.shape[1])
        for whole, part in zip(joined, parameters, strict=True):
            whole[rows, *map(slice, part.shape[2:])] = part

    offsets = np.unique(np.append(discrete_parents, continuous_parents))
    lagged = np.column_stack([offsets % size, -(offsets // size)])[offsets < 0]
    both = [0, -1]
    return Network(
        target,
        states,
        int(lagged[:, 1].max(initial=1)),
        lagged,
        np.tile(np.arange(size), (2, 1)),
        discrete_counts[both],
        discrete_parents[both],
        continuous_counts[both],
        continuous_parents[both],
        **curve_arrays([ZERO] * size),
        first_row=first_row[both],
        **parameter_arrays(joined),
        magnitudes=np.zeros(total),
    )
