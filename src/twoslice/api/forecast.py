"""The steps that follow a table, and how every variable responds to a change in one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from twoslice.compute import Floats, one_blas_thread, run_job, thread_count
from twoslice.data.table import PLAIN, Codes, Data, Names, make_layout
from twoslice.errors import InputError, check_count, check_level, nearest, option, warn
from twoslice.files import PathName
from twoslice.forecasting.effects import find_effects
from twoslice.forecasting.sequences import check_horizon, check_stable, forecast_table
from twoslice.inference.evidence import Evidence, read_evidence
from twoslice.model.model import Model, check_model, links_within_step, warn_of_directions
from twoslice.report import notebook

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Forecast:
    """What `forecast` returns; see its example. docs/forecasting.md explains the columns.

    Attributes:
        steps: For each sequence and step ahead, every variable's mean and interval, or its states'
            probabilities.
        backtest: For each reading and step ahead, the errors from earlier origins; empty if none.
        samples: How many samples a forecast rests on, or 0 if none was sampled. A probability then
            has a standard error of up to 0.5 / √samples, and a mean one of `sd_` / √samples.
    """

    steps: pd.DataFrame
    backtest: pd.DataFrame
    samples: int
    _evidence: Evidence = field(repr=False)
    _coverage: float = field(repr=False)
    _settings: Floats = field(repr=False)  # the plan, as (sequences, steps ahead, variables)

    def plot(self, variables: Names = None, *, sequence: object = None) -> "Figure":
        """Draw one sequence's recent past, and a fan for the steps ahead.

        Args:
            variables: One or several, up to 24. By default six: first those that the plan sets,
                and their children.
            sequence: Its label. By default, the first.

        Returns:
            A matplotlib figure, with a panel for each variable.

        Example:
            >>> import twoslice
            >>> model = twoslice.load_model("examples/season.yaml")
            >>> found = twoslice.forecast(model, twoslice.simulate(model, length=30), steps=5)
            >>> len(found.plot(["season", "humidity_sensor"]).axes)
            2
        """
        from twoslice.report.forecast import draw  # matplotlib is slow to load

        intervals = self._coverage, not self.backtest.empty
        return draw(self._evidence, self.steps, self._settings, *intervals, variables, sequence)

    def _repr_html_(self) -> str:
        return notebook.forecast(self.steps, self.backtest, self._coverage)


def forecast(
    model: Model,
    data: Data,
    steps: int,
    *,
    plan: pd.DataFrame | PathName | None = None,
    coverage: float = 0.95,
    backtest: int | None = None,
    backtest_from: object = None,
    known_labels: bool = False,
    sequence: Names = None,
    time: Names = None,
    time_format: str | None = None,
    long: tuple[str, str] | None = None,
    missing: Codes = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Forecast:
    """Predict every variable for some steps after the end of each sequence.

    Args:
        model: From `load_model` or `learn`.
        data: A DataFrame, a file's path, an array, or a list of these, with a row for each step.
        steps: How many steps ahead to predict.
        plan: A table with a row for each step ahead, in order or by its time. A filled cell sets
            its variable, whatever its parents say, so that only its descendants respond.
        coverage: The probability between `lower_` and `upper_`.
        backtest: From how many earlier origins to forecast too. Their errors correct the intervals.
        backtest_from: The first time that they predict, from which on the model has seen no row;
            by default, that after the training rows.
        known_labels: Whether the class column is evidence. Otherwise it is not used.
        sequence: The column that tells sequences apart; by default `sequence`, if there is one.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model's own need no repeating.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of text files; UTF-8 by default.
        threads: All cores by default. It changes no result.
        seed: That of the samples, where curves or many discrete variables allow no exact answer.

    Returns:
        A `Forecast`.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> table = twoslice.simulate(model, length=30)
        >>> twoslice.forecast(model, table, steps=3).steps.time.tolist()
        [30, 31, 32]
    """
    check_model(model, known_labels)
    check_count("steps", steps)
    check_level("coverage", coverage)
    check_count("backtest", backtest := 0 if backtest is None else backtest, least=0)
    if backtest_from is not None and not backtest:
        raise InputError(f"{option('backtest_from')} needs {option('backtest')}, how many origins")
    check_count("seed", seed, least=0)
    threads = thread_count(threads)
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    evidence = read_evidence(model.for_forecasts(), data, layout, bool(known_labels))
    table, errors, samples, settings = forecast_table(
        evidence, steps, plan, coverage, backtest, backtest_from, threads, seed
    )
    return Forecast(table, errors, samples, evidence, coverage, settings)


def effects(model: Model, source: str, steps: int, *, data: Data | None = None) -> pd.DataFrame:
    """Find the response to raising one variable by one unit at one step.

    Args:
        model: From `load_model` or `learn`.
        source: A continuous variable. After that step it follows its parents again.
        steps: How many steps ahead to follow the response.
        data: One sequence. With scales or curves, the response depends on where the variables are:
            the source is raised from its last reading, at the next step, or else from its median.

    Returns:
        A row for each continuous variable and step: `target`, `ahead` (0 to `steps`) and `effect`,
        with `lower` and `upper`, a 95% band for the doubt about a learned model's weights. Where
        weights depend on discrete variables, the effect is the mean over their usual states.

    Example:
        >>> import twoslice
        >>> model = twoslice.learn("examples/macrodata.csv").model
        >>> found = twoslice.effects(model, "inflation", steps=4)
        >>> found.query("target == 'inflation' and ahead == 0").effect.item()
        1.0
    """
    check_model(model)
    model = model.for_forecasts()
    check_count("steps", steps, least=0)
    check_horizon(model, steps, 1)
    if source not in model.named:
        hint = nearest(source, model.continuous)
        raise InputError(f"{option('source', source)}: the model has no such variable; {hint}")
    if source in model.discrete:
        raise InputError(
            f"{option('source', source)} is discrete, so it has no unit to be raised by; "
            f"compare forecasts that set it with {option('plan')}"
        )
    evidence = None if data is None else read_evidence(model, data, PLAIN, known_labels=None)
    with one_blas_thread():
        found, samples = run_job(lambda: find_effects(model, source, steps + 1, evidence))
    responses, lower, upper = found
    check_stable(responses, model.continuous, first=0)
    if samples:
        warn(
            "the model has too many discrete variables for exact effects, so each is a mean over "
            f"{samples:,} sampled paths of them"
        )
    warn_of_directions(links_within_step(model), "the response to", [source])
    targets = np.repeat(model.continuous, steps + 1)
    ahead = np.tile(np.arange(steps + 1), len(model.continuous))
    columns = {"effect": responses.T.ravel(), "lower": lower.T.ravel(), "upper": upper.T.ravel()}
    table = pd.DataFrame({"target": targets, "ahead": ahead, **columns})
    return table[~table.target.isin(model.inputs)].reset_index(drop=True)
