"""The table that a forecast starts from, as a model's variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from twoslice.api.evidence import (
    check_overlap,
    describe_conflict,
    place_in_time,
    read_variables,
    shown_steps,
    with_gaps,
)
from twoslice.api.holes import check_holes
from twoslice.compute import (
    Bools,
    Floats,
    Ints,
)
from twoslice.data.sequences import Sequences
from twoslice.data.timeline import times_on
from twoslice.errors import at
from twoslice.inference.conflicts import first_conflict
from twoslice.inference.mixture.budget import BeamBudget, make_budget
from twoslice.inference.posterior import UndecodableError
from twoslice.model.model import Model
from twoslice.model.network import compile_model


@dataclass(frozen=True)
class History:
    """A table as a model's variables."""

    model: Model
    budget: BeamBudget
    sequences: Sequences
    values: Floats  # (rows, variables), in the user's units
    shown: list[Bools]  # for each sequence and step, whether it is a row

    @cached_property
    def clock(self) -> Floats:
        """Each row's time, in the steps of the model's trends and seasons."""
        assert self.model._baseline
        return times_on(self.model._baseline.timeline, self.sequences)

    def rows(self, index: int) -> slice:
        return slice(*self.sequences.starts[index : index + 2])

    def baseline(self, rows: slice | int, ahead: Ints | int = 0) -> Floats:
        """At these rows, or so many steps after one."""
        if not self.model._baseline:
            return np.zeros((1, len(self.model.variables)))
        return self.model._baseline.at(self.clock[rows] + ahead, self.model.variables)

    def evidence(self, index: int) -> Floats:
        """A sequence's steps, less their baseline."""
        rows = self.rows(index)
        return with_gaps(self.values[rows] - self.baseline(rows), self.shown[index])

    def last_steps(self, index: int, count: int) -> pd.DataFrame:
        """A sequence's last steps, by their times. A step in a gap is empty and has no time."""
        shown, end = self.shown[index][-count:], self.rows(index).stop
        rows = slice(end - int(shown.sum()), end)
        times = np.full(len(shown), None)
        times[shown] = self.sequences.times.iloc[rows].astype("str")
        return pd.DataFrame(with_gaps(self.values[rows], shown), times, self.model.variables)


def read_history(model: Model, sequences: Sequences, known_labels: bool) -> History:
    budget = make_budget(compile_model(model))
    check_overlap(model, sequences.table.frame.columns.tolist(), known_labels)
    unread = [] if known_labels else [*filter(None, [model.class_variable])]
    values = read_variables(model, sequences.table.without(unread))
    sequences, shown = place_in_time(model, sequences)[0], []
    for span in sequences.spans():
        with at(f"sequence {sequences.labels.iloc[span.start]}"):
            shown.append(shown_steps(sequences, span, len(model.variables)))
    return History(model, budget, sequences, values, shown)


def check_steps(table: History, index: int, steps: slice = slice(0, None)) -> None:
    """Refuse steps of a sequence that are too large for the filter."""
    rows, shown = table.rows(index), table.shown[index]
    if len(evidence := with_gaps(table.values[rows], shown)[steps]):
        with at(f"sequence {table.sequences.labels.iloc[rows.start]}"):
            check_holes(table.budget, table.sequences, rows, shown, evidence, first=steps.start)


def describe_impossible(table: History, index: int, error: UndecodableError) -> str:
    rows, shown, cause = table.rows(index), table.shown[index], str(error)
    if conflict := first_conflict(table.budget, table.evidence(index)):
        row = rows.start + int(shown[: conflict.step].sum())
        what = describe_conflict(
            table.model, conflict.variable, table.values[row, conflict.variable]
        )
        cause = f"impossible evidence in {table.sequences.table.place(row)}: {what}"
    return f"sequence {table.sequences.labels.iloc[rows.start]}: {cause}"
