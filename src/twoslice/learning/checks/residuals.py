"""What a fit leaves unexplained, in the forms that the checks need."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from twoslice.compute import Floats, Ints, by_columns
from twoslice.learning.families import fit_dag
from twoslice.learning.fitting import Fit
from twoslice.learning.learner import Learner
from twoslice.learning.options import Choices
from twoslice.structure.search import is_crowded

FALSE_ALARM = 0.004  # of each check, on data that fit
ALL_UP_TO, SAMPLED = 200, 64  # readings; of a larger table, the likeliest are checked first
OWN_LAGS = 3  # that a test allows for, whatever the model has
GLANCE = 500  # rows, for a rough screen
SUSPECTS = 8  # readings that a rough screen passes on to a test
DENSE = 0.2  # as `Residuals.triangles` counts them


class Finding(NamedTuple):
    variables: Ints | list[int]  # those that show the fault, the clearest first
    remedy: Choices


class Residuals:
    def __init__(self, fit: Fit, learner: Learner, thorough: bool) -> None:
        """A thorough check has every reading as a target."""
        self.fit, self.learner, self.thorough = fit, learner, thorough
        self.design = design = fit.design.labelled()
        self.conditionals = fit_dag(design, fit.graph.dag, learner.threads)
        self.readings = np.flatnonzero(design.responds & design.is_numeric)
        self.targets = self.sample(SAMPLED)
        # Without other labels, nothing could be a further parent of the class.
        chosen = design.responds & ~design.is_numeric & ~design.is_steady & design.has_labels
        self.label_targets = self.sample(SAMPLED, np.flatnonzero(chosen))
        self.level = FALSE_ALARM / max(len(self.readings), 1)

    @property
    def span(self) -> float:
        """In steps, from the table's first time to its last."""
        return float(np.ptp(self.design.times[self.design.present])) + 1

    @property
    def ramp(self) -> Floats:
        """A trend, as one column over the rows."""
        times = self.design.times[self.design.rows, None]
        return (times - times.mean()) / self.span

    def from_starts(self) -> Self | None:
        """With time counted from each sequence's start, if they start at different times."""
        design, first = self.design, self.design.earliest
        if not np.ptp(design.times[first]):
            return None
        starts = np.zeros(design.sequences.max() + 1)
        starts[design.sequences[first]] = design.times[first]
        return self.at_times(design.times - starts[design.sequences])

    def at_times(self, times: Floats) -> Self:
        moved = copy(self)
        moved.design = replace(self.design, times=times)
        return moved

    def sample(self, count: int, variables: Ints | None = None) -> Ints:
        """Of the numeric readings by default: the likeliest to show a fault."""
        variables = self.readings if variables is None else variables
        if self.thorough or len(variables) <= ALL_UP_TO:
            return variables
        return np.sort(variables[np.argsort(-self._suspicions[variables])[:count]])

    @cached_property
    def _suspicions(self) -> Ints:
        """Ranks, by the innovations' memory or the readings' slope, which false edges hide."""
        design, left, lags = self.design, self.innovations, range(1, OWN_LAGS + 1)

        def memory(part: slice) -> Floats:
            return np.array([np.einsum("ij,ij->j", left[n:, part], left[:-n, part]) for n in lags])

        memories = np.square(by_columns(memory, len(design.names), self.learner.threads)).sum(0)
        rows = design.rows[:: 1 + len(design.rows) // GLANCE]
        slopes = abs((design.times[rows] - design.times[rows].mean()) @ design.values[rows])
        slopes /= design.scales
        return np.maximum(memories.argsort().argsort(), slopes.argsort().argsort())

    @cached_property
    def triangles(self) -> float:
        """Among the edges between numbers within a step, for each reading past the fourth."""
        numbers = self.design.past + np.flatnonzero(self.design.is_numeric)
        arcs = self.fit.graph.dag.adjacency()[numbers][:, numbers]
        return float((arcs @ arcs * arcs).sum()) / max(len(self.readings) - 4, 1)

    @property
    def is_dense(self) -> bool:
        """As where the graph mimics something that moves many readings."""
        return self.triangles > DENSE or is_crowded(self.fit.graph.dag, self.design.past)

    def names(self, variables: Ints | list[int]) -> list[str]:
        return [self.design.names[variable] for variable in variables]

    @cached_property
    def innovations(self) -> Floats:
        return self.conditionals.innovations(self.learner.threads)

    @cached_property
    def series(self) -> Floats:
        """The targets' standardised values, shape (present steps, targets)."""
        design, targets = self.design, self.targets
        values = design.values.take(targets, axis=1)[design.present]
        return (values - design.centres[targets]) / design.scales[targets]

    def left_of(
        self, variable: int, terms: Floats, given: Floats, with_parents: bool
    ) -> tuple[Floats, Floats, int]:
        """What is left of the reading and of the terms, and its degrees of freedom.

        Both are regressed on `given`, the class, and the recent values of the reading and drivers.
        """
        design, rows, edges = self.design, self.design.rows[:, None], self.conditionals.edges
        sources = edges.sources[(edges.targets == variable) & with_parents]
        recent = [variable, *map(design.names.index, sorted(design.drivers & {*design.names}))]
        lags = np.minimum(np.tile(np.arange(OWN_LAGS + 1), len(recent)), design.preceding[rows])
        steps = np.hstack([rows - lags, rows - design.lags[sources]])
        columns = np.append(np.repeat(recent, OWN_LAGS + 1), design.variables[sources])
        cells = (design.values[steps, columns] - design.centres[columns]) / design.scales[columns]
        cells[:, 0] -= design.bend(variable) / design.scales[variable] * with_parents
        if design.is_label[design.variables[sources]].any():
            means, _ = self.conditionals.family(variable).predict(design)
            predicted = (means - design.centres[variable]) / design.scales[variable]
            given = np.column_stack([given, predicted])
        inputs = np.hstack([np.ones_like(rows), cells[:, 1:], self._classes, given])
        outputs = np.hstack([cells[:, :1], terms])
        slopes, _, rank, _ = np.linalg.lstsq(inputs.T @ inputs, inputs.T @ outputs, rcond=1e-12)
        left = outputs - inputs @ slopes
        return left[:, 0], left[:, 1:], int(len(rows) * design.efficiency) - int(rank)

    @cached_property
    def _classes(self) -> Floats:
        return self.design.indicators()[self.design.rows]


def robust_z(products: Floats) -> Floats:
    """The z-score of each column's sum. Heavy tails and changing variance do not inflate it."""
    return products.sum(axis=0) / np.sqrt(np.maximum((products**2).sum(axis=0), 1e-30))
