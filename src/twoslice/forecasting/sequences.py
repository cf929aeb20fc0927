"""The job of `forecast`: each sequence from its end, and from any earlier origins."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints, one_blas_thread, parallel_map, run_job
from twoslice.compute.draws import generator
from twoslice.data.sequences import Sequences
from twoslice.data.timeline import LENGTHS, future_times, infer_timeline
from twoslice.errors import InputError, at, check_distinct, option, warn
from twoslice.files import PathName
from twoslice.forecasting.backtest import Misses, choose_origins, compare, corrected, in_training
from twoslice.forecasting.origins import FilteredSpan, Origin, choose_spans, forgets, origins_after
from twoslice.forecasting.past import (
    carried_forward,
    own_spreads,
    with_unknown_past,
    without_glitches,
)
from twoslice.forecasting.predictor import Prediction, Predictor
from twoslice.forecasting.samples import affordable_threads
from twoslice.forecasting.settings import check_triggers, read_settings
from twoslice.inference.evidence import MISFITTING, Evidence
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.budget import BeamBudget, make_budget
from twoslice.inference.posterior import UndecodableError
from twoslice.model.baseline import Timeline
from twoslice.model.model import Model, links_within_step, warn_of_directions
from twoslice.model.network import compile_model

MOST_STEPS = 100_000
MOST_CELLS = 20_000_000  # steps ahead × variables, over all sequences and origins
WEEKDAYS = 5
FORGOTTEN = (
    "a gap or empty cells hide too many discrete variables for beam, so the forecast leaves out "
    "what the rows before them say of the hidden variables"
)
FLATTENED = (
    "the last rows hide too many discrete variables for beam, so those were sampled, and the "
    "forecast uses only part of what the readings say of them; fill in more of the last rows' cells"
)


class _SequenceForecast(NamedTuple):
    prediction: Prediction
    misses: list[Misses]  # for each earlier origin
    warnings: list[str]


def forecast_table(
    evidence: Evidence,
    steps: int,
    plan: pd.DataFrame | PathName | None,
    coverage: float,
    backtest: int,
    backtest_from: object,
    threads: int,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame, int, Floats]:
    """The public fields of `Forecast`, and the plan's settings."""
    model, sequences, count = evidence.model, evidence.sequences, len(evidence.spans)
    columns, budget = _name_columns(model), make_budget(compile_model(model))
    check_horizon(model, steps, count + backtest)
    if model.doubt:
        evidence = with_unknown_past(without_glitches(evidence), budget.network.depth)
    with at(evidence.source):
        times = future_times(sequences, steps, _timeline_ahead(model, sequences))
        origins = choose_origins(evidence, budget.network.depth, steps, backtest, backtest_from)
    settings = read_settings(model, plan, sequences, times)
    check_triggers(model, settings)
    evidence.warn_of_gaps()
    model = model.admitting(settings)
    predictor, task = (
        Predictor(model, budget, coverage, count, backtest),
        "Sequences" if count > 1 else "",
    )
    threads = affordable_threads(budget.network, threads)
    with one_blas_thread():
        spans = [_checked_spans(budget, evidence, *each) for each in enumerate(origins)]
        work = partial(_forecast_one, predictor, evidence, settings, spans, seed)
        found = run_job(lambda: parallel_map(work, range(count), threads, task))

    for warning in sorted({warning for each in found for warning in each.warnings}):
        warn(warning)
    if changed := np.array(model.variables)[~np.isnan(settings).all(axis=(0, 1))].tolist():
        warn_of_directions(links_within_step(model), "the response to", changed)
    predictions = [each.prediction for each in found]
    trials = [misses for each in found for misses in each.misses]
    seen = in_training(evidence, origins) if backtest and backtest_from is None else 0
    predictions, errors = corrected(predictions, trials, origins, model.continuous, coverage, seen)
    predictions = [
        _finished(
            model,
            prediction,
            _times_after(evidence, index, evidence.lengths[index], steps),
            settings[index],
        )
        for index, prediction in enumerate(predictions)
    ]
    if backtest and errors.empty:
        warn("the backtest met no continuous reading, so it corrects nothing")

    labels = sequences.labels.iloc[sequences.starts[:-1]].repeat(steps).reset_index(drop=True)
    keys = {"sequence": labels, "time": times, "ahead": np.tile(np.arange(1, steps + 1), count)}
    numbers = pd.DataFrame(np.vstack(list(map(_side_by_side, predictions))), columns=columns)
    unshown = [f"{part}_{name}" for name in model.inputs for part in Prediction._fields[:4]]
    table = pd.concat([pd.DataFrame(keys), numbers.drop(columns=unshown)], axis=1)
    return table, errors, max(each.samples for each in predictions), settings


def check_horizon(model: Model, steps: int, forecasts: int) -> None:
    if steps > MOST_STEPS:
        raise InputError(f"{option('steps')} must be at most {MOST_STEPS:,}, not {steps:,}")
    if (cells := int(steps) * int(forecasts) * len(model.variables)) > MOST_CELLS:
        fewer = f", or use fewer sequences or a lower {option('backtest')}"
        raise InputError(
            f"that would predict {cells:,} values, and the limit is {MOST_CELLS:,}; "
            f"lower {option('steps')}{fewer if forecasts > 1 else ''}"
        )


def check_stable(values: Floats, names: Sequence[str], first: int) -> None:
    """`values` has a row for each step ahead, from `first` on."""
    if not np.isfinite(values).all():
        step, variable = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"the model is unstable: {names[variable]!r} overflows {step + first:,} steps ahead; "
            f"lower {option('steps')}"
        )


def _timeline_ahead(model: Model, sequences: Sequences) -> Timeline | None:
    """The model's, if it has trends or seasons, or if too few dates show the table's calendar."""
    if model.timeline:
        return model.timeline
    unit, _, step, _ = infer_timeline(sequences, sequences.clock)
    rows = np.diff(sequences.starts).max()
    if not (model.date_step and unit in LENGTHS and rows <= WEEKDAYS):
        return None
    model_unit, model_step = model.date_step
    ratio = step * LENGTHS[unit] / (model_step * LENGTHS[model_unit])
    return Timeline(model_unit, step=model_step) if rows == 1 or 0.7 < ratio < 1.5 else None


def _checked_spans(
    budget: BeamBudget, evidence: Evidence, index: int, earlier: Ints
) -> list[FilteredSpan]:
    """Those of the earlier origins, and then that of the sequence's end."""
    # A backtest scores only continuous readings.
    ends = earlier.tolist() if evidence.model.continuous else []
    spans = choose_spans(budget, evidence.by_step(index), [*ends, evidence.lengths[index]])
    for start, stop in {span.start: span.stop for span in spans}.items():
        evidence.check_reach(budget, index, slice(start, stop))
    return spans


def _forecast_one(
    predictor: Predictor,
    evidence: Evidence,
    all_settings: Floats,
    all_spans: list[list[FilteredSpan]],
    seed: int,
    index: int,
) -> _SequenceForecast:
    model, values = evidence.model, evidence.by_step(index)
    settings, spans = all_settings[index], all_spans[index]
    budget, earlier = predictor.budget.watching_precision(), [span.end for span in spans[:-1]]
    steps, continuous = len(settings), slice(len(model.discrete), None)
    recorded = evidence.by_step(index, evidence.readings)
    readings = recorded[:, continuous]
    latest = carried_forward(readings) if earlier else readings
    ends = [span.end for span in spans]
    spreads = dict(zip(ends, own_spreads(model, values, np.array(ends)), strict=True))

    @np.errstate(over="ignore", invalid="ignore")  # an unstable model is reported
    def predicted(end: int, origin: Origin, planned: Floats) -> Prediction:
        times = _times_after(evidence, index, end, steps)
        rng = generator(seed, f"forecast {evidence.labels[index]} {end}")
        planned = model.unwrap(model.encode(planned, times), values[:end])
        found = predictor.predict(origin, planned, times, rng, end < len(values))
        check_stable(found.mean + found.sd, model.continuous, first=1)
        return predictor.with_doubt(found, origin, planned, spreads[end])

    def misses_from(end: int, origin: Origin) -> Misses:
        ahead = slice(end, end + steps)
        judge = partial(
            compare,
            model,
            actual=readings[ahead],
            values=values[ahead, continuous],
            past=latest[:end],
        )
        misses = judge(predicted(end, origin, np.full_like(settings, np.nan)))
        # A plan removes some of the doubt, so its intervals are judged with those cells known.
        replayed = np.where(np.isnan(settings), np.nan, recorded[ahead])
        if np.isnan(replayed).all():
            return misses
        return misses._replace(stretch=judge(predicted(end, origin, replayed)).stretch)

    origins = origins_after(budget, values, spans, predictor.parts)
    try:
        with at(evidence.source):
            misses = [misses_from(end, next(origins)) for end in earlier]
            prediction = predicted(len(values), origin := next(origins), settings)
    except UndecodableError as error:
        raise InputError(evidence.describe_impossible(predictor.budget, index, error)) from None
    applies = {
        MISFITTING: evidence.is_misfit(index, origin.log_evidence),
        PRECISION_LOST: budget.lost_precision,
        FORGOTTEN: forgets(budget, values, spans[-1]),
        FLATTENED: prediction.flattened,
    }
    return _SequenceForecast(prediction, misses, [text for text in applies if applies[text]])


def _times_after(evidence: Evidence, index: int, end: int, steps: int) -> Floats:
    return evidence.times[evidence.row_at(index, end - 1)] + np.arange(1, steps + 1)


def _finished(model: Model, found: Prediction, times: Floats, settings: Floats) -> Prediction:
    """With its limits in the table's units. A set value comes back without any rounding."""
    lower, upper = model.restore(np.array([found.lower, found.upper]), times, model.continuous)
    for column, scale in model.scales_of(model.continuous):
        if scale.kind == "angle":
            is_anywhere = (found.upper - found.lower)[:, column] >= scale.numbers[0]
            lower[is_anywhere, column], upper[is_anywhere, column] = scale.range
    given = settings[:, len(model.discrete) :]
    mean, lower, upper = np.where(np.isnan(given), [found.mean, lower, upper], given)
    return found._replace(mean=mean, lower=lower, upper=upper)


def _name_columns(model: Model) -> list[str]:
    columns = [f"{part}_{name}" for name in model.continuous for part in Prediction._fields[:4]]
    columns += [f"p_{name}_{state}" for name, states in model.discrete.items() for state in states]
    check_distinct("the model's names would give the output column", columns)
    return columns


def _side_by_side(prediction: Prediction) -> Floats:
    by_variable = np.stack(prediction[:4], axis=2).reshape(len(prediction.mean), -1)
    return np.hstack([by_variable, prediction.probabilities])
