"""A model's parameters as arrays, apart from its structure.

They have a row for each row of each conditional: the initial slice's first, and within a slice in
the order of `Model.variables`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twoslice.compute import Floats
from twoslice.model.conditional import Categorical, Conditional, Gaussian
from twoslice.model.model import Model

Row = Gaussian | Categorical


class Parameters(NamedTuple):
    """Named as in the model file. They may also be masks over the parameters."""

    probabilities: NDArray[Any]  # (rows, most states)
    intercept: NDArray[Any]
    weights: NDArray[Any]  # (rows, most continuous parents)
    variance: NDArray[Any]  # 1 for a discrete variable


def conditionals_of(model: Model) -> list[Conditional]:
    return [each_slice[name] for each_slice in model._slices for name in model.variables]


def parameters_of(model: Model) -> Parameters:
    rows = [row for conditional in conditionals_of(model) for row in conditional.rows]
    gaussians = [row if isinstance(row, Gaussian) else Gaussian(0, (), 1) for row in rows]
    return Parameters(
        padded_rows([row.probabilities if isinstance(row, Categorical) else () for row in rows]),
        np.array([gaussian.intercept for gaussian in gaussians], dtype=float),
        padded_rows([gaussian.weights for gaussian in gaussians]),
        np.array([gaussian.variance for gaussian in gaussians], dtype=float),
    )


def with_parameters(model: Model, parameters: Parameters) -> Model:
    rows = zip(*(part.tolist() for part in parameters), strict=True)

    def renewed(_: str, row: Row) -> Row:
        probabilities, intercept, weights, variance = next(rows)
        if isinstance(row, Categorical):
            return Categorical(tuple(probabilities[: len(row.probabilities)]))
        return Gaussian(intercept, tuple(weights[: len(row.weights)]), variance)

    return with_rows(model, renewed)


def with_rows(model: Model, change: Callable[[str, Row], Row]) -> Model:
    """`change` gets each row in turn, with its variable's name."""
    initial, transition = (
        {
            name: each[name]._replace(rows=tuple(change(name, row) for row in each[name].rows))
            for name in model.variables
        }
        for each in model._slices
    )
    return replace(model, _slices=(initial, transition))


def padded_rows(rows: Sequence[Sequence[float]]) -> Floats:
    padded = np.zeros((len(rows), max(1, *map(len, rows))))
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
