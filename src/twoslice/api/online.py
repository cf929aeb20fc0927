"""Decoding as the steps arrive."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.evidence import MAX_CELLS, describe_conflict, read_variables, warn_of_absent
from twoslice.api.steps import finish_marginals, name_columns
from twoslice.compute import Floats, run_brief_job, run_job
from twoslice.data.clock import missing_steps
from twoslice.data.table import Table
from twoslice.data.timeline import time_on
from twoslice.errors import InputError, at, nearest, warn
from twoslice.inference.conflicts import filter_conflict
from twoslice.inference.kalman import PRECISION_LOST, lost_precision, watching_precision
from twoslice.inference.mixture.lattice import filter_steps
from twoslice.inference.mixture.plan import has_brief_steps, make_plan
from twoslice.inference.moments import Mixture
from twoslice.inference.options import check_reach, choose_effort
from twoslice.inference.posterior import UndecodableError, marginal_starts
from twoslice.model.model import Model, check_model
from twoslice.model.network import NO_CLASS, compile_model


class OnlineDecoder:
    """Follows one sequence in constant memory. Its rows are those of `decode(online=True)`.

    Args:
        model: From `load_model` or `learn`.
        effort: From 0.01 to 1,000, and 1 by default. More is slower and closer to exact.
        known_labels: Whether a step's class, where it is given, is evidence.

    Example:
        >>> import twoslice
        >>> decoder = twoslice.OnlineDecoder(twoslice.load_model("examples/season.yaml"))
        >>> decoder.step({"temperature_sensor": 16.0, "humidity_sensor": 63.0})["season"]
        'winter'
    """

    def __init__(
        self, model: Model, *, effort: float | None = None, known_labels: bool = False
    ) -> None:
        check_model(model)
        self._model, self._known_labels = model, known_labels
        plan = make_plan(compile_model(model), choose_effort(effort))
        self._hidden = np.zeros(len(model.variables), dtype=bool)
        self._plan = plan._replace(starts=marginal_starts(plan.network, self._hidden))
        self._columns = name_columns(model, self._plan.starts)
        self._run = run_brief_job if has_brief_steps(plan) else run_job
        self._filtered: Mixture | None = None
        self._previous = np.empty((0, len(model.variables)))
        self._steps, self._warned = 0, False
        self._time = -1.0  # of the previous step, on the timeline of any trends and seasons

    def step(self, readings: Mapping[str, Any]) -> dict[str, Any]:
        """Take in the next step. An error or Ctrl-C leaves the decoder as it was.

        Args:
            readings: Values by variable; an absent, None or NaN one is missing. `sequence` and
                `time` are copied. Pass `{}` for each skipped step, unless the model's trends or
                seasons follow a time column: then the first step needs a `time`, and a later one
                may skip ahead.

        Returns:
            A row of `Decoded.steps`, for the class and each variable that has been missing so far.

        Example:
            >>> import twoslice
            >>> twoslice.OnlineDecoder(twoslice.load_model("examples/season.yaml")).step({})["time"]
            0
        """
        model, columns = self._model, self._columns
        plan = self._plan._replace(network=watching_precision(self._plan.network))
        with at(f"step {self._steps}"):
            values, (time, skipped) = self._read(readings), self._place(readings.get("time"))
            baseline = (
                model._baseline.at(np.array([time]), model.variables) if model._baseline else None
            )
            gap, past = np.full((skipped, values.size), np.nan), len(self._previous)
            evidence = np.vstack(
                [self._previous, gap, values if baseline is None else values - baseline]
            )
            run = run_job if skipped else self._run
            if run is run_job:  # a model with brief steps is within reach
                check_reach(plan, evidence)
            hidden = self._hidden | np.isnan(evidence[-1])
            if (hidden != self._hidden).any():
                plan = plan._replace(starts=marginal_starts(plan.network, hidden))
                columns = name_columns(model, plan.starts)
            try:
                found = run(lambda: filter_steps(plan, evidence, self._filtered, past))
            except UndecodableError as error:
                if conflict := run(lambda: filter_conflict(plan, evidence, past, self._filtered)):
                    cause = describe_conflict(
                        model, conflict.variable, values[0, conflict.variable]
                    )
                    raise InputError(f"the evidence is impossible: {cause}") from None
                raise InputError(str(error)) from None
        if lost_precision(plan.network) and not lost_precision(self._plan.network):
            warn(PRECISION_LOST)
        marginals = found.marginals[-1:]
        finish_marginals(model, plan.starts, marginals, values, baseline)
        row = {"sequence": readings.get("sequence", 0), "time": readings.get("time", self._steps)}
        self._hidden, self._plan, self._columns = hidden, plan, columns
        self._previous, self._filtered = evidence[-plan.network.depth :], found.filtered
        self._steps, self._time = self._steps + 1, time
        if (name := model.class_variable) is not None:
            row[name] = model.discrete[name][found.path[-1]]
        return row | {column: marginals.item(entry) for column, entry in columns.items()}

    def _place(self, given: object) -> tuple[float, int]:
        """The step's time on the model's timeline, and how many steps it skips."""
        baseline, absent = self._model._baseline, given is None or pd.isna(given) is True
        if not baseline or baseline.timeline.unit == "rows" or (self._steps and absent):
            return self._time + 1, 0
        if absent:
            raise InputError("the model's trends and seasons need the first step's 'time'")
        time = time_on(baseline.timeline, given)
        if not self._steps:
            return time, 0
        if time <= self._time:
            raise InputError(f"the time {given} is not after that of the previous step")
        skipped = int(missing_steps(np.array(time - self._time)))
        if skipped * len(self._model.variables) > MAX_CELLS:
            raise InputError(f"the time {given} skips {skipped:,} steps; start a new decoder")
        return time, skipped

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
        # The table reader is slow, so it gets only what is neither a state nor a finite number.
        unparsed = {}
        for variable, name in enumerate(model.variables):
            value, states = given.get(name), model.discrete.get(name, ())
            if value is None or (variable == target != NO_CLASS and not self._known_labels):
                continue
            if isinstance(value, str) and value in states:
                row[0, variable] = states.index(value)
            elif not states and isinstance(value, Real) and not math.isinf(value):
                row[0, variable] = value
            else:
                unparsed[name] = [value]
        if unparsed:
            table = Table(pd.DataFrame(unparsed, [self._steps], dtype=object), "step")
            row = np.fmin(row, read_variables(model, table, "correct it, or pass None"))
        return row
