"""Families with a categorical member, which have a row for each group of their parents' states."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.regressions import UNAFFECTED, Regressions, regress
from twoslice.model.model import Categorical, Conditional, Gaussian, Parent
from twoslice.structure.mixed import MixedScorer

STEADY_PRIOR = 1e-4  # rows, in place of one, for a label that its own past fixes


@dataclass(frozen=True, eq=False)
class MixedFamily:
    design: Design
    columns: Ints  # the parents', and then the variable's
    sums: Floats  # by group: the count of each state, or the sums of `FamilyStatistics`

    def __add__(self, other: Self) -> Self:
        return replace(self, sums=self.sums + other.sums)

    @property
    def variable(self) -> int:
        return int(self.design.variables[self.columns[-1]])

    @property
    def is_numeric(self) -> bool:
        return not self.design.state_counts[self.variable]

    @property
    def groups(self) -> Ints:
        """Each row's."""
        return _groups(self.design, _by_kind(self.design, self.columns[:-1])[0])

    @property
    def _usual(self) -> Floats:
        totals = self.sums.sum(axis=0) + 1
        return totals / totals.sum()

    @cached_property
    def probabilities(self) -> Floats:
        """Each group has one more row, spread like all rows, so that no state is impossible."""
        is_steady = self.design.names[self.variable] in self.design.steady and self.design.past
        counts = self.sums + self._usual * (STEADY_PRIOR if is_steady else 1)
        return counts / counts.sum(axis=1, keepdims=True)

    @cached_property
    def _fit(self) -> Regressions:
        """With the groups as its classes. Of the variables, only this one is filled in."""
        numeric, must = _by_kind(self.design, self.columns)[1], np.ones(len(self.design.names))
        return regress(self.design, [numeric[None]], [self.sums[:, None]], must, len(self.sums))

    def conditional(self) -> Conditional:
        design, rows = self.design, list[Gaussian | Categorical]()
        given, inputs = (
            tuple(Parent(design.names[design.variables[c]], int(design.lags[c])) for c in own)
            for own in _by_kind(design, self.columns[:-1])
        )
        if self.is_numeric:
            fit, own = self._fit, self.variable
            weights = map(tuple, fit.weights.tolist())
            intercepts, variances = fit.intercepts[:, own].tolist(), fit.variances[:, own].tolist()
            rows += map(Gaussian, intercepts, weights, variances)
        else:
            rows += map(Categorical, map(tuple, self.probabilities.tolist()))
        return Conditional(given, inputs, tuple(rows))

    def predictions(self) -> tuple[Floats, Floats]:
        """Each row's mean and deviation. A label counts as its place among the states."""
        design, groups = self.design, self.groups
        if not self.is_numeric:
            means = (self.probabilities @ np.arange(self.sums.shape[1]))[groups]
            left = design.cells(self.columns[-1:])[0] - means
            return means, np.full(len(means), max(left.std(), np.finfo(np.float32).eps))
        return self._predicted(groups, design.cells(_by_kind(design, self.columns[:-1])[1]))

    def _predicted(self, groups: Ints, inputs: Floats) -> tuple[Floats, Floats]:
        fit, own = self._fit, (groups, self.variable)
        shifts = np.einsum("rp,pr->r", fit.weights[groups], inputs)
        return fit.intercepts[own] + shifts, np.sqrt(fit.variances[own])

    def log_likelihoods(self, other: Design, parent: int) -> Floats:
        """Shape (rows of `other`, states): under each state of one parent, but for a constant."""
        given, inputs = _by_kind(other, self.columns[:-1])
        (stride,), (labels,) = (
            _strides(other, given)[given == parent],
            other.cells(given[given == parent]),
        )
        first = _groups(other, given) - stride * labels.astype(np.int64)
        groups = first + stride * np.arange(other.state_counts[other.variables[parent]])[:, None]
        values, numbers = other.cells(self.columns[-1:]), other.cells(inputs)
        if not self.is_numeric:
            return np.log(self.probabilities[groups, values.astype(np.int64)]).T
        means, deviations = np.stack([self._predicted(own, numbers) for own in groups], axis=1)
        return (-(((values - means) / deviations) ** 2) / 2 - np.log(deviations)).T

    def chain(self, other: Design) -> tuple[Floats, Ints]:
        """The variable's chain and `tables` as in `class_chain`, for the rows of `other`."""
        parents, count = self.columns[:-1], self.sums.shape[1]
        own = np.flatnonzero(other.variables[parents] == self.variable)[-1]
        shape = other.state_counts[other.variables[self.columns]]
        rows = np.moveaxis(self.probabilities.reshape(shape), own, -2).reshape(-1, count)
        return np.vstack([rows, self._usual]), count * _groups(other, np.delete(parents, own))

    def errors_by_state(self) -> Floats:
        """Shape (rows, states): 1 for the row's label, less each one's share of its group."""
        groups, labels = np.divmod(_groups(self.design, self.columns), self.sums.shape[1])
        return (
            np.eye(self.sums.shape[1])[labels]
            - self.sums[groups] / self.sums.sum(axis=1)[groups, None]
        )

    def summarise(self, result: Regressions, scorer: MixedScorer) -> None:
        """Fill in the variable's edges. One between numbers has its mean weight, and others NaN."""
        own, parents = self.variable, self.columns[:-1]
        edges = np.arange(*result.starts[own : own + 2])
        explained = scorer.weigh_columns(self.columns[-1], parents).explained
        result.sources[edges], result.offsets[edges] = parents, self.design.offsets[parents]
        result.strengths[edges] = np.sqrt(-np.expm1(-explained / scorer.score.rows))
        result.weights[:, edges] = result.errors[edges] = result.scores[own] = np.nan
        result.intercepts[:, own] = result.variances[:, own] = np.nan
        result.class_effects[own], result.class_strengths[own] = UNAFFECTED, 0
        if self.is_numeric:
            edges, fit = edges[self.design.is_numeric[self.design.variables[parents]]], self._fit
            result.weights[:, edges] = self.sums[:, 0, 0] @ fit.weights / self.sums[:, 0, 0].sum()
            result.strengths[edges], result.errors[edges] = fit.strengths, fit.errors


def gather_mixed(design: Design, columns: Ints) -> MixedFamily:
    given, numeric = _by_kind(design, columns)
    states = design.state_counts[design.variables[given]]
    groups, count = _groups(design, given), int(states.prod())
    if not len(numeric):
        counts = np.bincount(groups, minlength=count).astype(float)
        return MixedFamily(design, columns, counts.reshape(-1, states[-1]))
    centred = design.cells(numeric) - design.centres[design.variables[numeric], None]
    cells = np.vstack([np.ones(len(groups)), centred])
    sums = np.empty((count, len(cells), len(cells)))
    for i, j in combinations_with_replacement(range(len(cells)), 2):
        sums[:, i, j] = sums[:, j, i] = np.bincount(groups, cells[i] * cells[j], count)
    return MixedFamily(design, columns, sums)


def _by_kind(design: Design, columns: Ints) -> tuple[Ints, Ints]:
    """The categorical ones, and the numeric."""
    states = design.state_counts[design.variables[columns]]
    return columns[states > 0], columns[states == 0]


def _groups(design: Design, columns: Ints) -> Ints:
    """Each row's, in the order of a conditional's rows."""
    return _strides(design, columns) @ design.cells(columns).astype(np.int64)


def _strides(design: Design, columns: Ints) -> Ints:
    """What each column's next state adds to the group."""
    states = design.state_counts[design.variables[columns]]
    return states.prod() // states.cumprod()
