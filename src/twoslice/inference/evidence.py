"""A table as a model's evidence, for `decode`, `score_path`, `forecast`, `monitor` and `fit`.

The table has *rows*, and the decoders take *steps*: a sequence's rows, and empty steps in its gaps.
What a decoder refuses is put in the table's terms here.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.cells import MISSING, meaning, unescaped
from twoslice.data.sequences import Sequences, read_sequences
from twoslice.data.table import Data, Layout, Table, source_name
from twoslice.data.timeline import is_row_number, refuse_other_offset, times_on, with_gaps_of
from twoslice.data.values import numbers, state_numbers
from twoslice.errors import InputError, at, listing, nearest, option, warn
from twoslice.inference.conflicts import first_conflict
from twoslice.inference.mixture.budget import BeamBudget, excess, first_excess
from twoslice.inference.posterior import UndecodableError
from twoslice.model.model import NEW_LABEL, Model
from twoslice.model.placing import find_starts, is_placed

MAX_CELLS = 200_000_000  # steps × variables, in one sequence
SMALLER_MODEL = "a model with fewer hidden variables or shorter lags"
MISFIT = 50  # nats for each reading: the cost of lying ten standard deviations out
MISFITTING = (
    "the readings are far from all that the model expects, so the answer is unreliable; "
    "check their units, and for codes such as -9999"
)


@dataclass(frozen=True)
class Evidence:
    """The arrays go by row. A method's `index` is a sequence's position."""

    model: Model
    source: str  # what messages call the table
    sequences: Sequences  # with their gaps counted in the model's step
    known_labels: bool  # whether the class column is evidence
    readings: Floats  # (rows, variables), in the table's units; NaN where hidden
    values: Floats  # the same in the network's units
    times: Floats  # as `Model.restore` takes them
    steps: Ints  # each row's step within its sequence

    @cached_property
    def spans(self) -> list[slice]:
        """Each sequence's rows."""
        return self.sequences.spans()

    @cached_property
    def labels(self) -> list[object]:
        """Each sequence's label."""
        return self.sequences.labels.array.take(self.sequences.starts[:-1]).tolist()

    @cached_property
    def lengths(self) -> list[int]:
        """Each sequence's number of steps."""
        return (self.steps[self.sequences.starts[1:] - 1] + 1).tolist()

    @cached_property
    def empty(self) -> Bools:
        return np.isnan(self.values)

    @property
    def log_jacobians(self) -> Floats:
        """What each row adds to a log density of the values, to make it one of the readings."""
        return self.model.log_jacobians(self.readings)

    def by_step(self, index: int, by_row: Floats | None = None) -> Floats:
        """A sequence's `values`, or its part of another array, with NaN in the gaps."""
        span, length = self.spans[index], self.lengths[index]
        rows = (self.values if by_row is None else by_row)[span]
        if len(rows) == length:
            return rows
        steps = np.full((length, *rows.shape[1:]), np.nan)
        if by_row is None:
            start = self.times[span.start] - self.steps[span.start]
            steps = self.model.blank(start + np.arange(length))
        steps[self.steps[span]] = rows
        return steps

    def shown(self, index: int) -> Bools:
        """For each step of a sequence, whether it is a row, and not in a gap."""
        shown, steps = np.zeros(self.lengths[index], dtype=bool), self.steps[self.spans[index]]
        shown[steps if len(steps) < len(shown) else slice(None)] = True  # a slice is far quicker
        return shown

    def row_at(self, index: int, step: int) -> int:
        """For a step in a gap, the row after it."""
        span = self.spans[index]
        return span.start + int(np.searchsorted(self.steps[span], step))

    def place(self, index: int) -> str:
        return f"{self.source}: sequence {self.labels[index]}"

    def warn_of_gaps(self, ending: str = "") -> None:
        if gaps := self.sequences.describe_gaps():
            warn(gaps + ending)

    def check_reach(
        self, budget: BeamBudget, index: int, steps: slice = slice(0, None), instead: str = ""
    ) -> None:
        """Refuse steps that hide too much for beam. `instead` is a method that takes them."""
        values, depth = self.by_step(index)[steps], budget.network.depth
        if not len(values) or not (cause := excess(budget, values)):
            return
        without_holes = np.where(np.isnan(values).all(axis=0), np.nan, 0)
        if excess(budget, np.tile(without_holes, (min(len(values), depth + 1), 1))):
            raise InputError(f"{self.place(index)}: {cause}; use {instead or SMALLER_MODEL}")
        first = first_excess(budget, values)
        cause, step = excess(budget, values[: first + 1]), steps.start + first
        row = self.sequences.table.place(self.row_at(index, step))
        if self.shown(index)[max(step - depth, 0) : step + 1].all():
            advice = "fill in cells, or drop such rows and split the sequence there"
        else:
            row, advice = f"the gap before {row}", "split the sequence at its gaps"
        advice += f", or use {instead}" if instead else ""
        raise InputError(f"{self.place(index)}: at {row}, {cause}; {advice}")

    def find_conflict(self, budget: BeamBudget, index: int) -> tuple[int, str] | None:
        """The row of a sequence's first impossible reading, and what is wrong with it."""
        if not (conflict := first_conflict(budget, self.by_step(index))):
            return None
        row = self.row_at(index, conflict.step)
        return row, describe_conflict(self.model, conflict.variable, self.readings[row])

    def describe_impossible(self, budget: BeamBudget, index: int, error: UndecodableError) -> str:
        if not (conflict := self.find_conflict(budget, index)):
            return f"{self.place(index)}: {error}"
        row, cause = self.sequences.table.place(conflict[0]), conflict[1]
        return f"{self.place(index)}: impossible evidence in {row}: {cause}"

    def is_misfit(self, index: int, log_evidence: float) -> bool:
        """Whether a sequence's values are as unlikely as if every one were far out."""
        empty = self.empty[self.spans[index]]
        count = empty.size - np.count_nonzero(empty)
        return bool(log_evidence < count * (self._lowest_log_peak - MISFIT) - 1)

    @cached_property
    def _lowest_log_peak(self) -> float:
        """The log density at the mean of the widest noise. A discrete variable's counts as 1."""
        return min(
            -math.log(math.sqrt(2 * math.pi) * deviation) if deviation else 0
            for name in self.model.named
            for initial in (True, False)
            for deviation in self.model.conditional(name, initial).deviations or [1]
        )


def read_evidence(model: Model, data: Data, layout: Layout, known_labels: bool | None) -> Evidence:
    """`known_labels` makes the class column evidence. None does so if the table has one."""
    sequences = read_sequences(data, layout, model)
    if known_labels is None:
        known_labels = model.class_variable in sequences.table.frame
    return as_evidence(model, sequences, source_name(data), known_labels)


def as_evidence(
    model: Model, sequences: Sequences, source: str, known_labels: bool, lenient: bool = False
) -> Evidence:
    table = sequences.table
    with at(source):
        _check_columns(model, table.frame.columns.tolist(), known_labels)
        if model.class_variable and not known_labels:
            table = table.without([model.class_variable])
        model.empty_codes(readings := read_variables(model, table, lenient=lenient))
        if model.timeline:
            times = times_on(model.timeline, sequences, may_count_on=is_placed(model))
            sequences = with_gaps_of(times, sequences)
            if model.season:
                refuse_other_offset(model.timeline, sequences.instants)
        if is_placed(model) and sequences.instants.kind == "rows":
            index = sequences.index if is_row_number(sequences.index) else 0
            starts = find_starts(model, np.split(readings, sequences.starts[1:-1]), index)
            times += np.repeat(starts, np.diff(sequences.starts))
        steps = _count_steps(sequences, len(model.variables))
    times = times if model.timeline else steps.astype(float)
    model, values = model.admitting(readings), model.encode(readings, times)
    for span in sequences.spans():
        model.unwrap(values[span], values[:0])
    return Evidence(model, source, sequences, known_labels, readings, values, times, steps)


def read_variables(model: Model, table: Table, advice: str = "", lenient: bool = False) -> Floats:
    """Shape (rows, variables), with a discrete value as its state's number, and NaN if empty."""
    columns = set(table.frame.columns)
    values = np.full((len(table.frame), len(model.variables)), np.nan)
    for index, (name, states) in enumerate(model.discrete.items()):
        if name in columns:
            known = {*map(meaning, states), *MISSING}
            labels = table.distinct_cells(name)[1] if lenient else []
            new = [s for s in labels if not {s.lower(), meaning(s), meaning(unescaped(s))} & known]
            found = state_numbers(table, name, [*states, *new])
            values[:, index] = np.where(found >= len(states), NEW_LABEL, found)
    given = {name: index for index, name in enumerate(model.continuous) if name in columns}
    advice = advice or f"correct or empty it, or leave the column out with {option('ignore')}"
    places = slice(None) if len(given) == len(model.continuous) else list(given.values())
    values[:, len(model.discrete) :][:, places] = numbers(table, list(given), advice)
    return values


def describe_conflict(model: Model, variable: int, readings: Floats) -> str:
    """What is wrong with the one of a row's readings that has probability zero."""
    name, value = model.variables[variable], readings[variable]
    if name in model.discrete:
        return f"{name!r} cannot be {model.discrete[name][int(value)]!r}"
    return f"{name!r} cannot be {float(value)!r}, as it has variance 0 and is determined otherwise"


def warn_of_absent(model: Model, columns: list[str]) -> bool:
    """Warn of observed variables that have no column. Returns whether there are any."""
    present = {*columns, model.class_variable}
    if absent := [name for name in model.observed if name not in present]:
        others = sorted(set(columns) - set(model.variables))
        hint = f"; columns that it does not know are {listing(others)}" if others else ""
        warn(f"the model observes {listing(absent)}, but no column has that name{hint}")
    return bool(absent)


def _check_columns(model: Model, columns: list[str], known_labels: bool) -> None:
    known, present = set(model.variables), set(columns)
    others = [name for name in columns if name not in known]
    if known_labels and model.class_variable not in present:
        raise InputError(
            f"{option('known_labels', True)} needs the class column, {model.class_variable!r}"
        )
    if not known_labels and not (known & present) - {model.class_variable}:
        readings = [name for name in model.variables if name != model.class_variable]
        if not readings:
            raise InputError(
                f"the model has only its class, so it needs {option('known_labels', True)}"
            )
        expected = [name for name in readings if name in model.observed] or readings
        hint = f"; for {others[0]!r}, {nearest(others[0], expected)}" if others else ""
        raise InputError(
            f"no column is evidence for the model, which expects {listing(expected)}{hint}"
        )
    warn_of_absent(model, columns)


def _count_steps(sequences: Sequences, variables: int) -> Ints:
    """Each row's step within its sequence. A sequence with too many is refused."""
    steps, starts = np.arange(len(sequences.skipped)), sequences.starts
    if sequences.skipped.any() or len(starts) > 2:
        steps += sequences.skipped.cumsum()
        steps -= steps[starts[:-1]].repeat(np.diff(starts))
    for index in np.flatnonzero(steps[starts[1:] - 1] >= MAX_CELLS // variables):
        first, end = starts[index : index + 2]
        length, gaps = steps[end - 1] + 1, ""
        if length > 2 * (end - first):
            widest = sequences.table.place(first + int(sequences.skipped[first:end].argmax()))
            gaps = f", most of them in gaps such as that before {widest}"
        raise InputError(
            f"sequence {sequences.labels.iloc[first]}: has {length:,} steps{gaps}, and the limit "
            f"for {variables:,} variables is {MAX_CELLS // variables:,}; split it into shorter "
            "sequences"
        )
    return steps
