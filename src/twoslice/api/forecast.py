"""From a model and a user's table to the steps that follow it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from twoslice.api import backtest as backtesting
from twoslice.api.decode import MISFIT, MISFITTING
from twoslice.api.effects import check_horizon, check_stable, warn_of_directions
from twoslice.api.evidence import (
    check_overlap,
    describe_conflict,
    place_in_time,
    read_variables,
    shown_steps,
    with_gaps,
)
from twoslice.api.settings import read_settings
from twoslice.compute import (
    Bools,
    Floats,
    Ints,
    one_blas_thread,
    parallel_map,
    run_job,
    thread_count,
)
from twoslice.data.future import future_times
from twoslice.data.sequences import Sequences, read_sequences
from twoslice.data.table import Data, source_name
from twoslice.data.timeline import times_on
from twoslice.errors import InputError, at, check_count, check_distinct, check_level, option, warn
from twoslice.files import PathName
from twoslice.inference.conflicts import first_conflict
from twoslice.inference.forecasting.prediction import Origin, Prediction, origins_at
from twoslice.inference.forecasting.predictor import Predict, predictor
from twoslice.inference.kalman import PRECISION_LOST, lost_precision, watching_precision
from twoslice.inference.mixture.plan import Plan, excess, is_within_reach, make_plan
from twoslice.inference.posterior import UndecodableError
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_KEPT = 300  # steps of the past, for the picture


@dataclass(frozen=True, eq=False)
class Forecast:
    """What `forecast` returns; see its example. docs/forecasting.md explains the columns.

    Attributes:
        steps: For each sequence and step ahead, every variable's mean and interval, or its states'
            probabilities.
        backtest: For each reading and step ahead, the errors from earlier origins; empty if none.
    """

    steps: pd.DataFrame
    backtest: pd.DataFrame
    _model: Model
    _coverage: float
    _past: pd.DataFrame  # the first sequence's last steps, as numbers, indexed by their times
    _settings: Floats  # the first sequence's

    def plot(self, variables: str | Iterable[str] | None = None) -> "Figure":
        """Draw the first sequence's recent past, and a fan for the steps ahead.

        Args:
            variables: One or several, up to 24. By default six: first those that the plan sets,
                and their children.

        Returns:
            A matplotlib figure, with a panel for each variable.

        Example:
            >>> import twoslice
            >>> model = twoslice.load_model("examples/season.yaml")
            >>> found = twoslice.forecast(model, twoslice.simulate(model, length=30), steps=5)
            >>> len(found.plot(["season", "humidity_sensor"]).axes)
            2
        """
        # The pictures are a layer above, and matplotlib is slow to load.
        return import_module("twoslice.pictures.forecast").draw_forecast(self, variables)

    def _repr_html_(self) -> str:
        tables = (table for table in (self.steps, self.backtest) if len(table))
        return "\n".join(table.to_html(index=False, max_rows=20, max_cols=20) for table in tables)


def forecast(
    model: Model,
    data: Data,
    steps: int,
    *,
    plan: pd.DataFrame | PathName | None = None,
    coverage: float = 0.95,
    backtest: int | None = None,
    known_labels: bool = False,
    sequence: str | None = None,
    time: str | None = None,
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
        time: The column of times; by default `time`, or a sole column of dates.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of text files; UTF-8 by default.
        threads: All cores by default. It changes no result.
        seed: It changes no result, as a forecast draws nothing.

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
    sequences = read_sequences(data, sequence, time, ignore, even, encoding, model.variables)
    labels = sequences.labels.iloc[sequences.starts[:-1]]
    check_horizon(model, steps, len(labels) + backtest)
    with at(source_name(data)):
        table = _read_history(model, sequences, known_labels)
        times = future_times(
            sequences, steps, model._baseline.timeline if model._baseline else None
        )
        origins = backtesting.choose_origins(table.shown, table.plan.network.depth, steps, backtest)
    settings = read_settings(model, plan, sequences, times, encoding)
    if gaps := table.sequences.describe_gaps():
        warn(gaps)
    with at(source_name(data)), one_blas_thread():
        found = run_job(lambda: _forecast_all(table, settings, origins, coverage, threads))
    for warning in sorted({warning for each in found for warning in each.warnings}):
        warn(warning)
    warn_of_directions(model, set(np.array(model.variables)[~np.isnan(settings).all(axis=(0, 1))]))
    predictions, errors = _corrected(found, model.continuous, coverage)
    keys = {"sequence": labels.repeat(steps).reset_index(drop=True), "time": times}
    keys["ahead"] = np.tile(np.arange(1, steps + 1), len(labels))
    numbers = pd.DataFrame(np.vstack(list(map(_side_by_side, predictions))), columns=columns)
    whole = pd.concat([pd.DataFrame(keys), numbers], axis=1)
    return Forecast(whole, errors, model, coverage, table.recent_past(), settings[0])


@dataclass(frozen=True)
class _History:
    """A table as a model's variables."""

    model: Model
    plan: Plan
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

    def recent_past(self) -> pd.DataFrame:
        shown = self.shown[0][-MOST_KEPT:]
        rows = slice(self.rows(0).stop - int(shown.sum()), self.rows(0).stop)
        times = np.full(len(shown), None)
        times[shown] = self.sequences.times.iloc[rows].astype("str")
        return pd.DataFrame(with_gaps(self.values[rows], shown), times, self.model.variables)


class _SequenceForecast(NamedTuple):
    prediction: Prediction
    misses: list[backtesting.Misses]  # for each earlier origin
    warnings: list[str]


def _read_history(model: Model, sequences: Sequences, known_labels: bool) -> _History:
    plan = make_plan(compile_model(model))
    check_overlap(model, sequences.table.frame.columns.tolist(), known_labels)
    unread = [] if known_labels else [*filter(None, [model.class_variable])]
    values = read_variables(model, sequences.table.without(unread))
    sequences, shown = place_in_time(model, sequences)[0], []
    for span in sequences.spans():
        with at(f"sequence {sequences.labels.iloc[span.start]}"):
            shown.append(shown_steps(sequences, span, len(model.variables)))
            if not is_within_reach(plan, evidence := with_gaps(values[span], shown[-1])):
                raise InputError(f"{excess(plan, evidence)}; use a table with fewer holes")
    return _History(model, plan, sequences, values, shown)


def _forecast_all(
    table: _History, settings: Floats, origins: list[Ints], coverage: float, threads: int
) -> list[_SequenceForecast]:
    predictors: dict[bytes, Predict] = {}  # sequences whose plans fill the same cells share work

    def predict_with(own: Floats) -> Predict:
        if (key := np.isnan(own).tobytes()) not in predictors:
            predictors[key] = predictor(table.plan, own, coverage)
        return predictors[key]

    def one(index: int) -> _SequenceForecast:
        rows, shown = table.rows(index), table.shown[index]
        plan = table.plan._replace(network=watching_precision(table.plan.network))
        evidence = with_gaps(table.values[rows] - table.baseline(rows), shown)
        steps, continuous = len(settings[index]), slice(len(table.model.discrete), None)
        recorded = with_gaps(table.values[rows], shown)
        readings = recorded[:, continuous]
        latest = pd.DataFrame(readings).ffill().to_numpy() if len(origins[index]) else readings
        ends, misses, unset = [*origins[index], len(shown)], [], np.full_like(settings[0], np.nan)

        def predict(end: int, origin: Origin, own: Floats) -> Prediction:
            baseline = table.baseline(rows.start + int(shown[:end].sum()) - 1, 1 + np.arange(steps))
            found = predict_with(own)(origin, own - baseline).shifted(baseline[:, continuous])
            check_stable(found.mean + found.sd, table.model.continuous, first=1)
            return found

        for end, origin in zip(ends, origins_at(plan, evidence, ends), strict=True):
            if end == len(shown):
                break
            ahead = slice(end, end + steps)
            compare = partial(backtesting.compare, actual=readings[ahead], last=latest[end - 1])
            misses.append(compare(predict(end, origin, unset)))
            # A plan removes some of the doubt, so its intervals are judged with those cells known.
            replayed = np.where(np.isnan(settings[index]), np.nan, recorded[ahead])
            if not np.isnan(replayed).all():
                stretch = compare(predict(end, origin, replayed)).stretch
                misses[-1] = misses[-1]._replace(stretch=stretch)
        prediction = predict(end, origin, own := settings[index])
        # A set value comes back as it was given, without the baseline's rounding.
        for part in (prediction.mean, prediction.lower, prediction.upper, prediction.median):
            np.copyto(part, own[:, continuous], where=~np.isnan(own[:, continuous]))
        least = np.count_nonzero(~np.isnan(evidence)) * (plan.network.log_peaks.min() - MISFIT) - 1
        warnings = [MISFITTING] * bool(origin.log_evidence < least)
        warnings += [PRECISION_LOST] * lost_precision(plan.network)
        return _SequenceForecast(prediction, misses, warnings)

    def explained(index: int) -> _SequenceForecast:
        try:
            return one(index)
        except UndecodableError as error:
            raise InputError(_impossible(table, index, error)) from None

    return parallel_map(explained, range(len(origins)), threads, "Sequences" * (len(origins) > 1))


def _impossible(table: _History, index: int, error: UndecodableError) -> str:
    rows, shown, cause = table.rows(index), table.shown[index], str(error)
    evidence = with_gaps(table.values[rows] - table.baseline(rows), shown)
    if conflict := first_conflict(table.plan, evidence):
        row = rows.start + int(shown[: conflict.step].sum())
        what = describe_conflict(
            table.model, conflict.variable, table.values[row, conflict.variable]
        )
        cause = f"impossible evidence in {table.sequences.table.place(row)}: {what}"
    return f"sequence {table.sequences.labels.iloc[rows.start]}: {cause}"


def _corrected(
    found: list[_SequenceForecast], names: Sequence[str], coverage: float
) -> tuple[list[Prediction], pd.DataFrame]:
    """The predictions with their intervals corrected by any backtest, and its table."""
    predictions = [each.prediction for each in found]
    trials = [misses for each in found for misses in each.misses]
    shape = (len(trials), len(backtesting.Misses._fields), *predictions[0].mean.shape)
    misses = backtesting.Misses(*np.reshape(trials, shape).swapaxes(0, 1))
    errors = backtesting.error_table(misses, names)
    if trials and errors.empty:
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
