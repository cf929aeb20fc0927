"""Decoding as the steps arrive."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from twoslice.api.evidence import describe_conflict
from twoslice.api.holes import check_next_steps
from twoslice.api.steps import finish_marginals, name_columns
from twoslice.api.stream import Stream
from twoslice.compute import run_brief_job, run_job
from twoslice.errors import InputError, at, warn
from twoslice.inference.conflicts import filter_conflict
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.budget import has_brief_steps, make_budget
from twoslice.inference.mixture.lattice import filter_steps
from twoslice.inference.moments import Mixture
from twoslice.inference.options import choose_effort
from twoslice.inference.posterior import UndecodableError, marginal_starts
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model


class OnlineDecoder:
    """Follows one sequence in constant memory. Its rows are those of `decode(online=True)`.

    `pickle` saves and restores it between any two steps.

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
        self._stream = Stream(model, known_labels)
        budget = make_budget(compile_model(model), choose_effort(effort))
        self._hidden = np.zeros(len(model.variables), dtype=bool)
        self._budget = budget._replace(starts=marginal_starts(budget.network, self._hidden))
        self._columns = name_columns(model, self._budget.starts)
        self._run = run_brief_job if has_brief_steps(budget) else run_job
        self._filtered: Mixture | None = None
        self._previous = np.empty((0, len(model.variables)))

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
        model, columns = self._stream.model, self._columns
        budget = self._budget.watching_precision()
        with at(f"step {self._stream.steps}"):
            stream, (row, arrived, baseline) = self._stream.read(readings)
            values, past = arrived[-1:], len(self._previous)
            evidence = np.vstack([self._previous, arrived - (0 if baseline is None else baseline)])
            run = run_job if len(arrived) > 1 else self._run
            if run is run_job:  # a model with brief steps is within reach
                check_next_steps(budget, evidence)
            hidden = self._hidden | np.isnan(evidence[-1])
            if (hidden != self._hidden).any():
                budget = budget._replace(starts=marginal_starts(budget.network, hidden))
                columns = name_columns(model, budget.starts)
            try:
                found = run(lambda: filter_steps(budget, evidence, self._filtered, past))
            except UndecodableError as error:
                if conflict := run(lambda: filter_conflict(budget, evidence, past, self._filtered)):
                    cause = describe_conflict(
                        model, conflict.variable, values[0, conflict.variable]
                    )
                    raise InputError(f"the evidence is impossible: {cause}") from None
                raise InputError(str(error)) from None
        if budget.lost_precision and not self._budget.lost_precision:
            warn(PRECISION_LOST)
        marginals = found.marginals[-1:]
        finish_marginals(model, budget.starts, marginals, values, baseline)
        self._hidden, self._budget, self._columns = hidden, budget, columns
        self._previous, self._filtered = evidence[-budget.network.depth :], found.filtered
        self._stream = stream
        if (name := model.class_variable) is not None:
            row[name] = model.discrete[name][found.path[-1]]
        return row | {column: marginals.item(entry) for column, entry in columns.items()}
