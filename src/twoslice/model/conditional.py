"""A variable given its parents, and all that differs by its kind: the file's keys, and the arrays.

Kernels get those arrays in `network.py`, and evaluate them in `densities.py`.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twoslice.compute import Floats, Ints
from twoslice.errors import InputError, at, listing, nearest
from twoslice.model.curves import Curve, PolylineEntry, curve_entry, parents_of, read_curve
from twoslice.model.curves import Parent as Parent

SUM_TOLERANCE = 1e-6

States = Mapping[str, Sequence[str]]  # of each discrete variable


@dataclass
class RowEntry:
    """A row of a conditional, as a model file has it."""

    given: dict[str, str] = field(default_factory=dict)
    probabilities: list[float] | None = None
    intercept: float | None = None
    weights: dict[str, float] = field(default_factory=dict)
    variance: float | None = None
    curves: list[dict[str, PolylineEntry]] = field(default_factory=list)


class Gaussian(NamedTuple):
    intercept: float
    weights: tuple[float, ...]  # one for each continuous parent
    variance: float
    sizes: tuple[float, ...] = ()  # a further weight for each curve

    @staticmethod
    def read(entry: RowEntry, parents: Sequence[Parent], sizes: Iterable[float]) -> "Gaussian":
        if entry.probabilities is not None:
            raise InputError(
                "a continuous variable takes intercept and variance, and no probabilities"
            )
        if entry.intercept is None or entry.variance is None:
            absent = "intercept" if entry.intercept is None else "variance"
            raise InputError(f"a continuous variable takes intercept and variance; add {absent}")
        if entry.variance < 0:
            raise InputError(f"variance: must be at least 0, not {entry.variance}")
        weights = tuple(entry.weights.get(str(parent), 0.0) for parent in parents)
        return Gaussian(entry.intercept, weights, entry.variance, tuple(sizes))

    def entry(self, parents: Sequence[Parent], curves: Sequence[Curve]) -> dict[str, Any]:
        weights = dict(zip(map(str, parents), self.weights, strict=True))
        entry = {"intercept": self.intercept, "weights": weights, "variance": self.variance}
        sized = zip(curves, self.sizes, strict=True)
        return entry | {"curves": [curve_entry(curve, size) for curve, size in sized if size]}


class Categorical(NamedTuple):
    probabilities: tuple[float, ...]

    @staticmethod
    def read(entry: RowEntry, states: Sequence[str]) -> "Categorical":
        probabilities = entry.probabilities
        if entry.weights or entry.curves:
            raise InputError("a discrete variable cannot have a continuous parent")
        if probabilities is None or (entry.intercept, entry.variance) != (None, None):
            raise InputError(
                "a discrete variable takes probabilities, and no intercept or variance"
            )
        if len(probabilities) != len(states):
            raise InputError(f"has {len(probabilities)} probabilities for {len(states)} states")
        if wrong := [each for each in probabilities if not 0 <= each <= 1]:
            raise InputError(f"probabilities: must be from 0 to 1, not {listing(wrong)}")
        if abs((total := math.fsum(probabilities)) - 1) > SUM_TOLERANCE:
            raise InputError(f"the probabilities sum to {total:.8g}, not 1")
        return Categorical(tuple(probabilities))

    def entry(self, parents: Sequence[Parent], curves: Sequence[Curve]) -> dict[str, Any]:
        return {"probabilities": list(self.probabilities)}


Row = Gaussian | Categorical


def make_row(
    probabilities: list[float], intercept: float, weights: list[float], variance: float
) -> Row:
    """From a row of each part of `Parameters`, with no padding."""
    if probabilities:
        return Categorical(tuple(probabilities))
    return Gaussian(intercept, tuple(weights), variance)


class Parameters(NamedTuple):
    """Many rows as arrays, named as in the model file. They may also be masks over those."""

    probabilities: NDArray[Any]  # (rows, most states)
    intercept: NDArray[Any]
    weights: NDArray[Any]  # (rows, most terms): of the lines, and then the curves' sizes
    variance: NDArray[Any]  # 1 for a discrete variable

    @staticmethod
    def blank(rows: int, states: int, parents: int) -> "Parameters":
        probabilities, weights = (np.zeros((rows, max(1, size))) for size in (states, parents))
        return Parameters(probabilities, np.zeros(rows), weights, np.ones(rows))

    @staticmethod
    def pack(rows: Sequence[Row]) -> "Parameters":
        gaussians = [row if isinstance(row, Gaussian) else Gaussian(0, (), 1) for row in rows]
        return Parameters(
            padded_rows(
                [row.probabilities if isinstance(row, Categorical) else () for row in rows]
            ),
            np.array([gaussian.intercept for gaussian in gaussians], dtype=float),
            padded_rows([gaussian.weights + gaussian.sizes for gaussian in gaussians]),
            np.array([gaussian.variance for gaussian in gaussians], dtype=float),
        )

    def unpack(self, like: Sequence[Row]) -> Iterator[Row]:
        """The inverse of `pack`, for rows of the same kinds and sizes as these."""
        for row, probabilities, intercept, weights, variance in zip(
            like, *(part.tolist() for part in self), strict=True
        ):
            if isinstance(row, Categorical):
                yield Categorical(tuple(probabilities[: len(row.probabilities)]))
            else:
                lines, sizes = weights[: len(row.weights)], weights[len(row.weights) :]
                yield Gaussian(intercept, (*lines,), variance, (*sizes[: len(row.sizes)],))

    def predict(self, rows: Ints, parents: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation at steps that pick these rows. A state counts as its number.

        `parents` has shape (continuous parents, steps).
        """
        means = self.intercept + self.probabilities @ np.arange(self.probabilities.shape[1])
        terms = np.einsum("sp,ps->s", self.weights[rows], parents)
        return means[rows] + terms, self.variance[rows] ** 0.5


def padded_rows(rows: Sequence[Sequence[float]]) -> Floats:
    padded = np.zeros((len(rows), max(1, *map(len, rows))))
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


class Conditional(NamedTuple):
    """It has a row for each combination of the discrete parents' states, in odometer order."""

    discrete_parents: tuple[Parent, ...]
    continuous_parents: tuple[Parent, ...]
    rows: tuple[Row, ...]
    curves: tuple[Curve, ...] = ()  # of its continuous parents, which add to their lines

    @property
    def parents(self) -> tuple[Parent, ...]:
        return self.discrete_parents + self.continuous_parents

    @property
    def deviations(self) -> list[float]:
        """The standard deviation of the noise in each row; none for a discrete variable."""
        return [math.sqrt(row.variance) for row in self.rows if isinstance(row, Gaussian)]

    @property
    def mean_weights(self) -> dict[Parent, float]:
        """Of each continuous parent, over the rows."""
        by_parent = zip(
            *(row.weights for row in self.rows if isinstance(row, Gaussian)), strict=True
        )
        return dict(zip(self.continuous_parents, map(fmean, by_parent), strict=True))

    def plus(
        self,
        weights: Mapping[Parent, float],
        intercept: float = 0,
        variance: float = 0,
        curves: tuple[Curve, ...] = (),
    ) -> "Conditional":
        """With further continuous parents and curves, and so much more intercept and variance."""
        added, sizes = tuple(map(float, weights.values())), (1.0,) * len(curves)
        rows = tuple(
            Gaussian(
                row.intercept + intercept,
                row.weights + added,
                row.variance + variance,
                row.sizes + sizes,
            )
            for row in self.rows
            if isinstance(row, Gaussian)
        )
        parents = *self.continuous_parents, *weights
        return Conditional(self.discrete_parents, parents, rows, self.curves + curves)

    def weight_range(self, parent: Parent) -> tuple[float, float]:
        """A continuous parent's lowest and highest weight, over the rows."""
        place = self.continuous_parents.index(parent)
        weights = [row.weights[place] for row in self.rows if isinstance(row, Gaussian)]
        return min(weights), max(weights)

    def probability_table(self) -> list[tuple[float, ...]]:
        """For a discrete variable: its states' probabilities in each row."""
        return [row.probabilities for row in self.rows if isinstance(row, Categorical)]

    def regression(self) -> tuple[float, tuple[float, ...], float]:
        """For a continuous variable with no discrete parent: intercept, weights and variance."""
        (row,) = (row for row in self.rows if isinstance(row, Gaussian))
        return row[:3]

    def entries(self, discrete: States) -> Iterator[dict[str, Any]]:
        """The rows as a model file has them."""
        for given, row in zip(_givens(self.discrete_parents, discrete), self.rows, strict=True):
            entry = {"given": given, **row.entry(self.continuous_parents, self.curves)}
            yield {key: value for key, value in entry.items() if value not in ({}, [])}

    @staticmethod
    def read(
        name: str, entries: list[RowEntry], discrete: States, read_parent: Callable[[str], Parent]
    ) -> "Conditional":
        """The inverse of `entries`, with the rows in any order."""
        if not entries:
            raise InputError("has no rows")
        given_keys = dict.fromkeys(key for entry in entries for key in entry.given)
        weight_keys = dict.fromkeys(key for entry in entries for key in entry.weights)
        discrete_parents = tuple(map(read_parent, given_keys))
        with at("curves"):
            by_row = [[read_curve(each, read_parent) for each in e.curves] for e in entries]
        curves = tuple(dict.fromkeys(chain(*by_row)))
        continuous_parents = tuple(
            dict.fromkeys(chain(map(read_parent, weight_keys), *map(parents_of, curves)))
        )
        if wrong := [parent for parent in discrete_parents if parent.name not in discrete]:
            raise InputError(f"given takes only discrete parents, not {listing(wrong)}")
        if wrong := [parent for parent in continuous_parents if parent.name in discrete]:
            raise InputError(
                f"weights and curves take only continuous parents, not {listing(wrong)}"
            )

        by_states: dict[tuple[str, ...], Row] = {}
        for number, entry in enumerate(entries, start=1):
            with at(f"row {number}"):
                states = _given_states(entry.given, discrete_parents, discrete)
                if states in by_states:
                    raise InputError(f"repeats an earlier row's given, {entry.given}")
                if name in discrete:
                    by_states[states] = Categorical.read(entry, discrete[name])
                else:
                    sizes = (float(by_row[number - 1].count(curve)) for curve in curves)
                    by_states[states] = Gaussian.read(entry, continuous_parents, sizes)
        rows = []
        for given in _givens(discrete_parents, discrete):
            if (states := tuple(given.values())) not in by_states:
                raise InputError(f"the row for {given} is missing")
            rows.append(by_states[states])
        return Conditional(discrete_parents, continuous_parents, tuple(rows), curves)


ZERO = Conditional((), (), (Gaussian(0.0, (), 0.0),))  # a start for `plus`


def check_known(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{name!r} is not a {kind}; {nearest(name, known)}")


def _givens(parents: Sequence[Parent], discrete: States) -> Iterator[dict[str, str]]:
    """The discrete parents' states in each row."""
    for states in product(*(discrete[parent.name] for parent in parents)):
        yield dict(zip(map(str, parents), states, strict=True))


def _given_states(
    given: Mapping[str, str], parents: Sequence[Parent], discrete: States
) -> tuple[str, ...]:
    for parent in parents:
        if str(parent) not in given:
            raise InputError(f"given lacks {str(parent)!r}, which other rows have")
        check_known([given[str(parent)]], discrete[parent.name], f"state of {parent.name}")
    return tuple(given[str(parent)] for parent in parents)
