"""Decoding as the steps arrive."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.evidence import read_variables, warn_of_absent
from twoslice.api.steps import Columns, finish_posteriors, posterior_columns
from twoslice.compute import Floats, run_job
from twoslice.data.table import Table
from twoslice.errors import InputError, at, nearest, warn
from twoslice.inference.beliefs import UndecodableError
from twoslice.inference.kalman import PRECISION_LOST, lost_precision
from twoslice.inference.mixture.lattice import filter_steps, starting_mixture
from twoslice.inference.mixture.mixture import Mixture
from twoslice.inference.mixture.plan import make_plan
from twoslice.inference.options import check_reach, choose_effort
from twoslice.model.model import Model, check_model
from twoslice.model.network import NO_CLASS, compile_model


class OnlineDecoder:
    """Follows one sequence in constant memory. Its rows are those of `decode(online=True)`."""

    def __init__(
        self, model: Model, *, effort: float | None = None, known_labels: bool = False
    ) -> None:
        check_model(model)
        self._model, self._known_labels = model, known_labels
        self._plan = make_plan(compile_model(model), choose_effort(effort))
        self._mixture = run_job(lambda: starting_mixture(self._plan))
        self._previous = np.empty((0, len(model.variables)))
        self._hidden = np.zeros(len(model.variables), dtype=bool)
        self._columns = posterior_columns(model, self._hidden)
        self._steps, self._warned = 0, False

    def step(self, readings: Mapping[str, Any]) -> dict[str, Any]:
        """Take in one step's readings, by variable; an absent, None or NaN one is missing.

        The row covers the class and every variable that has been missing so far. `time` is only
        copied: pass `{}` for each skipped step. An error or Ctrl-C leaves the decoder as it was.
        """
        with at(f"step {self._steps}"):
            evidence = np.vstack([self._previous, self._read(readings)])
            check_reach(self._plan, evidence)
            hidden, columns = self._hidden | np.isnan(evidence[-1]), self._columns
            if (hidden != self._hidden).any():
                columns = posterior_columns(self._model, hidden)
            was_precise = not lost_precision(self._plan.network)
            mixture, posteriors = run_job(lambda: self._filter(evidence, columns))
        if was_precise and lost_precision(self._plan.network):
            warn(PRECISION_LOST)
        finish_posteriors(columns, posteriors, evidence)
        row = {"sequence": readings.get("sequence", 0), "time": readings.get("time", self._steps)}
        self._previous, self._hidden, self._columns = evidence[-1:], hidden, columns
        self._mixture, self._steps = mixture, self._steps + 1
        if (name := self._model.class_variable) is not None:
            states = self._model.discrete[name]
            row[name] = states[posteriors[-1, : len(states)].argmax()]
        return row | dict(zip(columns.names, posteriors[-1].tolist(), strict=True))

    def _filter(self, evidence: Floats, columns: Columns) -> tuple[Mixture, Floats]:
        posteriors, step = np.zeros((len(evidence), len(columns.names))), len(evidence) - 1
        try:
            mixture, _, _ = filter_steps(
                self._plan, evidence, step, self._mixture, columns.starts, posteriors
            )
        except UndecodableError as error:
            raise InputError(str(error)) from None
        return mixture, posteriors

    def _read(self, readings: Mapping[str, Any]) -> Floats:
        model, target = self._model, self._plan.network.target
        if not isinstance(readings, Mapping | pd.Series):
            raise InputError("the readings must be a mapping from variables to values")
        given = {name: readings[name] for name in model.variables if name in readings}
        others = [key for key in dict(readings) if key not in ("sequence", "time")]
        if others and not given:
            raise InputError(
                f"{others[0]!r} is not a variable; {nearest(others[0], model.variables)}"
            )
        if len(others) > len(given) and not self._warned:
            self._warned = warn_of_absent(model, list(map(str, others)))
        row = np.full((1, len(model.variables)), np.nan)
        # Reading a value as a table's cell is slow, and only the odd ones need it.
        odd = {}
        for variable, name in enumerate(model.variables):
            value, states = given.get(name), model.discrete.get(name, ())
            if value is None or (variable == target != NO_CLASS and not self._known_labels):
                continue
            if isinstance(value, str) and value in states:
                row[0, variable] = states.index(value)
            elif not states and isinstance(value, Real) and not math.isinf(value):
                row[0, variable] = value
            else:
                odd[name] = [value]
        if odd:
            table = Table(pd.DataFrame(odd, [self._steps], dtype=object), "step")
            row = np.fmin(row, read_variables(model, table, known_labels=True).values)
        return row
