"""From a model and a user's table to the steps that follow it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from twoslice.api.effects import check_horizon
from twoslice.api.history import History, read_history
from twoslice.api.showing import Shown, Variables
from twoslice.compute import (
    Floats,
    one_blas_thread,
    run_job,
    thread_count,
)
from twoslice.data.calendar import LENGTHS
from twoslice.data.future import future_times
from twoslice.data.layout import Codes, Names, make_layout
from twoslice.data.sequences import Sequences, read_sequences
from twoslice.data.table import Data, source_name
from twoslice.data.timeline import own_timeline
from twoslice.errors import InputError, at, check_count, check_distinct, check_level, option, warn
from twoslice.files import PathName
from twoslice.forecasting import backtest as backtesting
from twoslice.forecasting.prediction import Prediction
from twoslice.forecasting.sequences import SequenceForecast, forecast_sequences
from twoslice.forecasting.settings import read_settings
from twoslice.model.baseline import Timeline
from twoslice.model.model import Model, check_model, links_within_step, warn_of_directions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WEEKDAYS = 5


@dataclass(frozen=True, eq=False)
class Forecast(Shown):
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
    _history: History = field(repr=False)
    _coverage: float = field(repr=False)
    _settings: Floats = field(repr=False)  # the plan, as (sequences, steps ahead, variables)

    def plot(self, variables: Variables = None, *, sequence: object = None) -> "Figure":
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
        return self._draw("forecast", variables, sequence)


def forecast(
    model: Model,
    data: Data,
    steps: int,
    *,
    plan: pd.DataFrame | PathName | None = None,
    coverage: float = 0.95,
    backtest: int | None = None,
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
        plan: A table whose row i is step i ahead. A filled cell sets its variable, whatever its
            parents say, so that only its descendants respond.
        coverage: The probability between `lower_` and `upper_`.
        backtest: From how many earlier origins to forecast too. Their errors correct the intervals.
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
        seed: That of the samples, where too many discrete variables are hidden for an exact answer.

    Returns:
        A `Forecast`.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> table = twoslice.simulate(model, length=30)
        >>> twoslice.forecast(model, table, steps=3).steps.time.tolist()
        [30, 31, 32]
    """
    check_model(model)
    check_count("steps", steps)
    check_level("coverage", coverage)
    check_count("backtest", backtest := 0 if backtest is None else backtest, least=0)
    check_count("seed", seed, least=0)
    threads, columns = thread_count(threads), _name_columns(model)
    if known_labels and model.class_variable is None:
        raise InputError(f"{option('known_labels', True)} needs a model with a class")
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    sequences = read_sequences(data, layout, model)
    labels = sequences.labels.iloc[sequences.starts[:-1]]
    check_horizon(model, steps, len(labels) + backtest)
    with at(source_name(data)):
        table = read_history(model, sequences, known_labels)
        times = future_times(sequences, steps, _timeline_ahead(model, sequences))
        origins = backtesting.choose_origins(
            table.shown, table.budget.network.depth, steps, backtest
        )
    settings = read_settings(model, plan, sequences, times)
    if gaps := table.sequences.describe_gaps():
        warn(gaps)
    with at(source_name(data)), one_blas_thread():
        found = run_job(
            lambda: forecast_sequences(table, settings, origins, coverage, threads, seed)
        )
    for warning in sorted({warning for each in found for warning in each.warnings}):
        warn(warning)
    if changed := np.array(model.variables)[~np.isnan(settings).all(axis=(0, 1))].tolist():
        warn_of_directions(links_within_step(model), "the response to", changed)
    predictions, errors = _corrected(found, model.continuous, coverage, backtest)
    keys = {"sequence": labels.repeat(steps).reset_index(drop=True), "time": times}
    keys["ahead"] = np.tile(np.arange(1, steps + 1), len(labels))
    numbers = pd.DataFrame(np.vstack(list(map(_side_by_side, predictions))), columns=columns)
    whole = pd.concat([pd.DataFrame(keys), numbers], axis=1)
    samples = max(each.samples for each in predictions)
    return Forecast(whole, errors, samples, table, coverage, settings)


def _timeline_ahead(model: Model, sequences: Sequences) -> Timeline | None:
    """The model's, if it has trends or seasons, or if too few dates show the table's calendar."""
    if model._baseline:
        return model._baseline.timeline
    unit, _, step = own_timeline(sequences, sequences.clock)
    rows = np.diff(sequences.starts).max()
    if not (model._step and unit in LENGTHS and rows <= WEEKDAYS):
        return None
    ratio = step * LENGTHS[unit] / (model._step[1] * LENGTHS[model._step[0]])
    return Timeline(model._step[0], step=model._step[1]) if rows == 1 or 0.7 < ratio < 1.5 else None


def _corrected(
    found: list[SequenceForecast], names: Sequence[str], coverage: float, backtest: int
) -> tuple[list[Prediction], pd.DataFrame]:
    """The predictions with their intervals corrected by any backtest, and its table."""
    predictions = [each.prediction for each in found]
    trials = [misses for each in found for misses in each.misses]
    shape = (len(trials), len(backtesting.Misses._fields), *predictions[0].mean.shape)
    misses = backtesting.Misses(*np.reshape(trials, shape).swapaxes(0, 1))
    errors = backtesting.error_table(misses, names)
    if backtest and errors.empty:
        warn("the backtest met no continuous reading, so it corrects nothing")
    backtesting.warn_of_persistence(errors)
    factors = backtesting.stretch_factors(misses.stretch, coverage, names)
    return [backtesting.stretched(each, factors) for each in predictions], errors


def _name_columns(model: Model) -> list[str]:
    columns = [f"{part}_{name}" for name in model.continuous for part in Prediction._fields[:4]]
    columns += [f"p_{name}_{state}" for name, states in model.discrete.items() for state in states]
    check_distinct("the model's names would give the output column", columns)
    return columns


def _side_by_side(prediction: Prediction) -> Floats:
    by_variable = np.stack(prediction[:4], axis=2).reshape(len(prediction.mean), -1)
    return np.hstack([by_variable, prediction.probabilities])
