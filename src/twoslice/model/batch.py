"""Conditionals as the learner gives them: many of one shape at a time, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.model.conditional import Categorical, Conditional, Gaussian, Parent
from twoslice.model.network import Network, parameter_arrays
from twoslice.model.parameters import Parameters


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
        for variable, offsets, probabilities, intercepts, weights, variances in zip(
            *(
                part.tolist()
                for part in (self.variables, self.continuous_parents, *self.parameters)
            ),
            strict=True,
        ):
            rows: tuple[Gaussian | Categorical, ...]
            if self.parameters.probabilities.size:
                rows = tuple(Categorical(tuple(row)) for row in probabilities)
            else:
                rows = tuple(map(Gaussian, intercepts, map(tuple, weights), variances))
            conditionals[names[variable]] = Conditional(discrete_parents, parents(offsets), rows)
        return conditionals

    def predict(self, place: int, rows: Ints, parents: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation of one of the variables, at steps that pick these rows.

        `parents` has shape (continuous parents, steps). A state counts as its number.
        """
        probabilities, intercepts, weights, variances = (part[place] for part in self.parameters)
        means = intercepts + probabilities @ np.arange(probabilities.shape[1])
        return means[rows] + np.einsum("sp,ps->s", weights[rows], parents), variances[rows] ** 0.5


def network_of(states: Ints, target: int, *slices: Sequence[ConditionalBatch]) -> Network:
    """From both slices, or one that serves as both. A variable in no batch has no parents.

    It is only for evaluating the conditionals, as its `order` is not that of the graph.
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
    probabilities, weights = (
        np.zeros((total, max(states.max(), 1))),
        np.zeros((total, most_continuous)),
    )
    intercepts, variances = np.zeros(total), np.ones(total)
    for at, (variables, _, continuous, parameters) in batches:
        rows = first_row[at, variables, None] + np.arange(parameters.intercept.shape[1])
        probabilities[rows, : parameters.probabilities.shape[2]] = parameters.probabilities
        weights[rows, : continuous.shape[1]] = parameters.weights
        intercepts[rows], variances[rows] = parameters.intercept, parameters.variance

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
        first_row[both],
        **parameter_arrays(Parameters(probabilities, intercepts, weights, variances)),
        magnitudes=np.zeros(total),
    )
