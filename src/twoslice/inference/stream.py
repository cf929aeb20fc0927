"""A sequence that arrives a step at a time: reading it without pandas, and decoding it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, run_brief_job, run_job
from twoslice.data.cells import matching_names
from twoslice.data.sequences import missing_steps
from twoslice.data.table import PLAIN, Layout, Table
from twoslice.data.timeline import is_row_number, time_on
from twoslice.data.values import without_codes
from twoslice.errors import InputError, nearest, warn
from twoslice.inference.conflicts import filter_conflict
from twoslice.inference.decoding import finish_marginals, name_columns
from twoslice.inference.evidence import (
    MAX_CELLS,
    SMALLER_MODEL,
    describe_conflict,
    read_variables,
    warn_of_absent,
)
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.budget import BeamBudget, excess, has_brief_steps
from twoslice.inference.mixture.lattice import filter_sequence
from twoslice.inference.posterior import Mixture, UndecodableError, marginal_starts
from twoslice.model.model import Model
from twoslice.model.placing import FIRST, OPENING, find_starts, is_placed


class Arrival(NamedTuple):
    """The `Evidence` of one row."""

    keys: dict[str, Any]  # its `sequence` and `time`
    readings: Floats  # (1, variables)
    values: Floats
    times: Floats
    gap: Floats  # the values of any steps that were skipped before it

    def by_step(self) -> tuple[Floats, Floats]:
        """Its readings and its values, after those of the gap."""
        if not len(self.gap):
            return self.readings, self.values
        return np.vstack([np.nan * self.gap, self.readings]), np.vstack([self.gap, self.values])


@dataclass(frozen=True)
class Stream:
    """How far a sequence has been read."""

    model: Model
    known_labels: bool
    layout: Layout = PLAIN
    lenient: bool = False  # whether a label that the model lacks is read, and not refused
    steps: int = 0
    time: float = -1.0  # of the previous step, on the timeline of any trends and seasons
    warned: bool = False
    latest: Floats | None = None  # (1, variables): the last known values
    # The keys and readings so far, while a sequence with no times may still move on the timeline.
    opening: Sequence[tuple[dict[str, Any], Floats]] = ()

    def read(self, readings: Mapping[str, Any]) -> tuple["Stream", list[Arrival]]:
        """The stream after this step, and the step as numbers: or all, if the start has moved."""
        if not isinstance(readings, Mapping | pd.Series):
            raise InputError("the readings must be a mapping from variables to values")
        model = self.model
        cells = readings.to_dict() if isinstance(readings, pd.Series) else readings
        if not all(map(cells.__contains__, model.observed)):
            names = matching_names(set(map(str, cells)), model.variables)
            cells = {names.get(key, key): value for key, value in cells.items()}
        warned = self._check_names(cells)
        row, (time, skipped) = self._numbers(cells), self._place(cells.get("time"))
        keys = {"sequence": cells.get("sequence", 0), "time": cells.get("time", self.steps)}
        stream, rows, opening = self, [(keys, row)], self.opening
        is_new = not self.steps and is_placed(model)
        if is_new and is_row_number(cells.get("time")) and not self.layout.even:
            time = float(cells["time"])
        elif is_new or opening:
            opening = [*opening, *rows]
            if len(opening) < FIRST or not len(opening) % FIRST:
                (start,) = find_starts(model, [np.vstack([each for _, each in opening])])
                if start + self.steps != time:
                    stream = Stream(model, self.known_labels, self.layout, self.lenient)
                    rows, time = opening, start
        arrivals = []
        for number, each in enumerate(rows):
            stream, arrival = stream._after(*each, float(time + number), skipped)
            arrivals.append(arrival)
        opening = opening if len(opening) < OPENING else ()
        return replace(stream, warned=warned, opening=opening), arrivals

    def _after(
        self, keys: dict[str, Any], row: Floats, time: float, skipped: int
    ) -> tuple["Stream", Arrival]:
        model = self.model
        values = model.encode(row, times := np.array([time]))
        before = np.nan * values if self.latest is None else self.latest
        latest = np.where(np.isnan(model.unwrap(values, before)), before, values)
        after = replace(
            self, model=model.admitting(row), steps=self.steps + 1, time=time, latest=latest
        )
        gap = model.blank(np.arange(-skipped, 0, dtype=float) + time) if skipped else values[:0]
        return after, Arrival(keys, row, values, times, gap)

    def _check_names(self, cells: Mapping[str, Any]) -> bool:
        """Returns whether absent variables have been warned of, now or earlier."""
        variables = self.model.variables
        known = sum(map(cells.__contains__, variables))
        has_unknown = len(cells) > known + ("sequence" in cells) + ("time" in cells)
        if not has_unknown or (known and self.warned):
            return self.warned
        names = [key for key in cells if key not in ("sequence", "time")]
        if not known:
            raise InputError(f"{names[0]!r} is not a variable; {nearest(names[0], variables)}")
        return warn_of_absent(self.model, list(map(str, names)))

    def _place(self, given: object) -> tuple[float, int]:
        """The step's time on the model's timeline, and how many steps it skips."""
        timeline, absent = self.model.timeline, given is None or pd.isna(given) is True
        if not timeline or timeline.unit == "rows" or (self.steps and absent):
            return self.time + 1, 0
        if absent:
            raise InputError("the model's trends and seasons need the first step's 'time'")
        time = time_on(timeline, given, self.layout.time_format, bool(self.model.season))
        if not self.steps:
            return time, 0
        if time <= self.time:
            raise InputError(f"the time {given} is not after that of the previous step")
        skipped = int(missing_steps(np.array(time - self.time)))
        if skipped * len(self.model.variables) > MAX_CELLS:
            raise InputError(f"the time {given} skips {skipped:,} steps; start afresh")
        return time, skipped

    def _numbers(self, cells: Mapping[str, Any]) -> Floats:
        model = self.model
        given = list(map(cells.get, names := model.variables))
        # Plain numbers are most of a wide row, and must cost least.
        row = np.array([[value if isinstance(value, float) else math.nan for value in given]])
        row[0, : len(model.discrete)] = row[np.isinf(row)] = math.nan
        missing = model.missing_codes + self.layout.missing
        # The table reader is slow, so it gets only what is neither a state nor a finite number.
        unparsed = {}
        for variable in np.flatnonzero(np.isnan(row)).tolist():
            name, value = names[variable], given[variable]
            states = model.discrete.get(name, ())
            if value is None or (name == model.class_variable and not self.known_labels):
                continue
            if isinstance(value, str) and value in states:
                row[0, variable] = states.index(value)
            elif not states and _is_finite_or_nan(value):
                row[0, variable] = value
            else:
                unparsed[name] = [value]
        if unparsed:
            frame = pd.DataFrame(unparsed, [self.steps], dtype=object)
            table = Table(frame, unit="step", layout=Layout(missing=missing))
            parsed = read_variables(model, table, "correct it, or pass None", self.lenient)
            row = np.fmin(row, parsed)
        readings = row[0, len(model.discrete) :]
        readings[:] = without_codes(readings, missing)
        model.empty_codes(row)
        return row


def _is_finite_or_nan(value: object) -> bool:
    try:
        return isinstance(value, Real) and not math.isinf(value)
    except OverflowError:  # an integer beyond any float
        return False


class StreamDecoder(NamedTuple):
    """All that decoding the next step needs to know of the past."""

    budget: BeamBudget
    is_brief: bool  # whether any one step is quick, and so also within reach
    hidden: Bools  # the variables that have been missing so far
    columns: dict[str, int]  # as `name_columns` gives them, for those and the class
    recent: Floats  # the values of as many steps as the longest lag, or else of all
    filtered: Mixture | None = None

    @staticmethod
    def start(model: Model, budget: BeamBudget) -> "StreamDecoder":
        hidden = np.zeros(len(model.variables), dtype=bool)
        budget = budget._replace(starts=marginal_starts(budget.network, hidden))
        columns, nothing = name_columns(model, budget.starts), np.empty((0, len(hidden)))
        return StreamDecoder(budget, has_brief_steps(budget), hidden, columns, nothing)

    def step(self, model: Model, arrival: Arrival) -> tuple["StreamDecoder", dict[str, Any]]:
        """The decoder after this step, and the step's row of `Decoded.steps`."""
        budget, columns, past = self.budget.watching_precision(), self.columns, len(self.recent)
        values = np.vstack([self.recent, arrival.by_step()[1]])
        run = run_brief_job if self.is_brief and not len(arrival.gap) else run_job
        if run is run_job:
            check_next_steps(budget, values)
        empty = np.isnan(values[-1:])
        hidden = self.hidden | empty[0]
        if (hidden != self.hidden).any():
            budget = budget._replace(starts=marginal_starts(budget.network, hidden))
            columns = name_columns(model, budget.starts)
        try:
            found = run(lambda: filter_sequence(budget, values, self.filtered, past))
        except UndecodableError as error:
            if conflict := run(lambda: filter_conflict(budget, values, past, self.filtered)):
                cause = describe_conflict(model, conflict.variable, arrival.readings[0])
                raise InputError(f"the evidence is impossible: {cause}") from None
            raise InputError(str(error)) from None
        if budget.lost_precision and not self.budget.lost_precision:
            warn(PRECISION_LOST)
        row, marginals = dict(arrival.keys), found.marginals[-1:]
        finish_marginals(model, budget.starts, marginals, arrival.readings, empty, arrival.times)
        if name := model.class_variable:
            row[name] = model.discrete[name][found.path[-1]]
        row |= {column: marginals.item(entry) for column, entry in columns.items()}
        recent = values[-budget.network.depth :]
        return StreamDecoder(budget, self.is_brief, hidden, columns, recent, found.filtered), row


def check_next_steps(budget: BeamBudget, values: Floats) -> None:
    """Refuse a stream's latest steps if they hide too much for beam."""
    if cause := excess(budget, values):
        raise InputError(
            f"{cause}; give more readings, start afresh after a gap, or use {SMALLER_MODEL}"
        )
