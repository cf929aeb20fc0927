"""A variable given its parents: its kinds of row, what others may ask of it, and its file entries.

A new kind of row goes here, its keys in `file.Row`, and its arrays in `parameters` and `network`.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

from twoslice.errors import InputError, at, listing, nearest

SUM_TOLERANCE = 1e-6

States = Mapping[str, Sequence[str]]  # of each discrete variable
Entry = Mapping[str, Any]  # a row in the file's layout. To be read, it has every key of `file.Row`


class Parent(NamedTuple):
    name: str
    lag: int

    def __str__(self) -> str:
        return f"{self.name}[t-{self.lag}]" if self.lag else self.name


class Gaussian(NamedTuple):
    intercept: float
    weights: tuple[float, ...]  # one for each continuous parent
    variance: float

    @staticmethod
    def read(entry: Entry, parents: Sequence[Parent]) -> "Gaussian":
        if None in (entry["intercept"], entry["variance"]) or entry["probabilities"] is not None:
            raise InputError(
                "a continuous variable takes intercept and variance, and no probabilities"
            )
        weights = tuple(entry["weights"].get(str(parent), 0.0) for parent in parents)
        return Gaussian(entry["intercept"], weights, entry["variance"])

    def entry(self, parents: Sequence[Parent]) -> Entry:
        weights = dict(zip(map(str, parents), self.weights, strict=True))
        return {"intercept": self.intercept, "weights": weights, "variance": self.variance}


class Categorical(NamedTuple):
    probabilities: tuple[float, ...]

    @staticmethod
    def read(entry: Entry, states: Sequence[str]) -> "Categorical":
        probabilities = entry["probabilities"]
        if entry["weights"]:
            raise InputError("a discrete variable cannot have a continuous parent")
        if probabilities is None or (entry["intercept"], entry["variance"]) != (None, None):
            raise InputError(
                "a discrete variable takes probabilities, and no intercept or variance"
            )
        if len(probabilities) != len(states):
            raise InputError(f"has {len(probabilities)} probabilities for {len(states)} states")
        if abs((total := math.fsum(probabilities)) - 1) > SUM_TOLERANCE:
            raise InputError(f"the probabilities sum to {total:.8g}, not 1")
        return Categorical(tuple(probabilities))

    def entry(self, parents: Sequence[Parent]) -> Entry:
        return {"probabilities": list(self.probabilities)}


class Conditional(NamedTuple):
    """It has a row for each combination of the discrete parents' states, in odometer order."""

    discrete_parents: tuple[Parent, ...]
    continuous_parents: tuple[Parent, ...]
    rows: tuple[Gaussian | Categorical, ...]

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
        self, weights: Mapping[Parent, float], intercept: float = 0, variance: float = 0
    ) -> "Conditional":
        """With further continuous parents, and so much more intercept and variance in each row."""
        added = tuple(map(float, weights.values()))
        rows = tuple(
            Gaussian(row.intercept + intercept, row.weights + added, row.variance + variance)
            for row in self.rows
            if isinstance(row, Gaussian)
        )
        return Conditional(self.discrete_parents, (*self.continuous_parents, *weights), rows)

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
        return row

    def entries(self, discrete: States) -> Iterator[Entry]:
        """The rows as a model file has them."""
        for given, row in zip(_givens(self.discrete_parents, discrete), self.rows, strict=True):
            entry = {"given": given, **row.entry(self.continuous_parents)}
            yield {key: value for key, value in entry.items() if value != {}}

    @staticmethod
    def read(
        name: str, entries: list[Entry], discrete: States, read_parent: Callable[[str], Parent]
    ) -> "Conditional":
        """The inverse of `entries`, with the rows in any order."""
        if not entries:
            raise InputError("has no rows")
        discrete_parents, continuous_parents = (
            tuple(map(read_parent, dict.fromkeys(key for each in entries for key in each[part])))
            for part in ("given", "weights")
        )
        if wrong := [parent for parent in discrete_parents if parent.name not in discrete]:
            raise InputError(f"given takes only discrete parents, not {listing(wrong)}")
        if wrong := [parent for parent in continuous_parents if parent.name in discrete]:
            raise InputError(f"weights takes only continuous parents, not {listing(wrong)}")

        by_states: dict[tuple[str, ...], Gaussian | Categorical] = {}
        for number, entry in enumerate(entries, start=1):
            with at(f"row {number}"):
                states = _given_states(entry["given"], discrete_parents, discrete)
                if states in by_states:
                    raise InputError(f"repeats an earlier row's given, {entry['given']}")
                if name in discrete:
                    by_states[states] = Categorical.read(entry, discrete[name])
                else:
                    by_states[states] = Gaussian.read(entry, continuous_parents)
        rows = []
        for given in _givens(discrete_parents, discrete):
            if (states := tuple(given.values())) not in by_states:
                raise InputError(f"the row for {given} is missing")
            rows.append(by_states[states])
        return Conditional(discrete_parents, continuous_parents, tuple(rows))


ZERO = Conditional((), (), (Gaussian(0.0, (), 0.0),))  # a start for `plus`


def check_known(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{name!r} is not a {kind}; {nearest(name, known)}")


def _givens(parents: Sequence[Parent], discrete: States) -> Iterator[dict[str, str]]:
    """The discrete parents' states in each row."""
    for states in product(*(discrete[parent.name] for parent in parents)):
        yield dict(zip(map(str, parents), states, strict=True))


def _given_states(given: Entry, parents: Sequence[Parent], discrete: States) -> tuple[str, ...]:
    for parent in parents:
        if str(parent) not in given:
            raise InputError(f"given lacks {str(parent)!r}, which other rows have")
        check_known([given[str(parent)]], discrete[parent.name], f"state of {parent.name}")
    return tuple(given[str(parent)] for parent in parents)
