"""Reading a sequence a step at a time, for the online classes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoslice.api.evidence import MAX_CELLS, read_variables, warn_of_absent
from twoslice.compute import Floats
from twoslice.data.cells import matching_names
from twoslice.data.layout import PLAIN, Layout
from twoslice.data.sequences import missing_steps
from twoslice.data.table import Table
from twoslice.data.timeline import time_on
from twoslice.data.values import without_codes
from twoslice.errors import InputError, nearest
from twoslice.model.model import Model


class Arrival(NamedTuple):
    """A step, after any that it skips."""

    keys: dict[str, Any]  # its `sequence` and `time`
    values: Floats  # (steps, variables), with NaN where hidden
    baseline: Floats | None  # (1, variables): the last step's


@dataclass(frozen=True)
class Stream:
    """How far a sequence has been read."""

    model: Model
    known_labels: bool
    layout: Layout = PLAIN
    steps: int = 0
    time: float = -1.0  # of the previous step, on the timeline of any trends and seasons
    warned: bool = False

    def read(self, readings: Mapping[str, Any]) -> tuple["Stream", Arrival]:
        """The stream after this step, and the step as numbers."""
        if not isinstance(readings, Mapping | pd.Series):
            raise InputError("the readings must be a mapping from variables to values")
        model, cells = (
            self.model,
            readings.to_dict() if isinstance(readings, pd.Series) else readings,
        )
        if not all(map(cells.__contains__, model.observed)):
            names = matching_names(set(map(str, cells)), model.variables)
            cells = {names.get(key, key): value for key, value in cells.items()}
        warned = self._check_names(cells)
        values, (time, skipped) = self._numbers(cells), self._place(cells.get("time"))
        baseline = (
            model._baseline.at(np.array([time]), model.variables) if model._baseline else None
        )
        keys = {"sequence": cells.get("sequence", 0), "time": cells.get("time", self.steps)}
        values = np.vstack([np.full((skipped, values.size), np.nan), values])
        after = replace(self, steps=self.steps + 1, time=time, warned=warned)
        return after, Arrival(keys, values, baseline)

    def _check_names(self, cells: Mapping[str, Any]) -> bool:
        """Returns whether absent variables have been warned of, now or earlier."""
        variables = self.model.variables
        known = sum(map(cells.__contains__, variables))
        if len(cells) == known + ("sequence" in cells) + ("time" in cells) or (
            known and self.warned
        ):
            return self.warned
        names = [key for key in cells if key not in ("sequence", "time")]
        if not known:
            raise InputError(f"{names[0]!r} is not a variable; {nearest(names[0], variables)}")
        return warn_of_absent(self.model, list(map(str, names)))

    def _place(self, given: object) -> tuple[float, int]:
        """The step's time on the model's timeline, and how many steps it skips."""
        baseline, absent = self.model._baseline, given is None or pd.isna(given) is True
        if not baseline or baseline.timeline.unit == "rows" or (self.steps and absent):
            return self.time + 1, 0
        if absent:
            raise InputError("the model's trends and seasons need the first step's 'time'")
        time = time_on(baseline.timeline, given, self.layout.time_format)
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
        missing = model._missing + self.layout.missing
        # The table reader is slow, so it gets only what is neither a state nor a finite number.
        unparsed = {}
        for variable in np.flatnonzero(np.isnan(row)).tolist():
            name, value = names[variable], given[variable]
            states = model.discrete.get(name, ())
            if value is None or (name == model.class_variable and not self.known_labels):
                continue
            if isinstance(value, str) and value in states:
                row[0, variable] = states.index(value)
            elif not states and isinstance(value, Real) and not math.isinf(value):
                row[0, variable] = value
            else:
                unparsed[name] = [value]
        if unparsed:
            layout = Layout(missing=missing)
            table = Table(
                pd.DataFrame(unparsed, [self.steps], dtype=object), unit="step", layout=layout
            )
            row = np.fmin(row, read_variables(model, table, "correct it, or pass None"))
        readings = row[0, len(model.discrete) :]
        readings[:] = without_codes(readings, missing)
        return row
