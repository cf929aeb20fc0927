"""The job of `forecast`: each sequence from its end, and from any earlier origins."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.api.decode import MISFIT, MISFITTING
from twoslice.api.effects import check_stable
from twoslice.api.evidence import (
    with_gaps,
)
from twoslice.api.history import History, check_steps, describe_impossible
from twoslice.compute import (
    Floats,
    Ints,
    parallel_map,
)
from twoslice.compute.draws import generator
from twoslice.compute.memory import free_memory
from twoslice.errors import InputError
from twoslice.forecasting import backtest as backtesting
from twoslice.forecasting.origins import Origin, origins_after
from twoslice.forecasting.prediction import Prediction
from twoslice.forecasting.predictor import Predict, predictor
from twoslice.forecasting.samples import LEAST_EFFECTIVE, sample_bytes, sample_count
from twoslice.forecasting.stretches import Stretch, choose_stretches, forgets
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.posterior import UndecodableError

BACKTEST_SAMPLES = 2000  # for each origin; their errors average out
FORGOTTEN = (
    "a gap or empty cells hide too many discrete variables for beam, so the forecast leaves out "
    "what the rows before them say of the hidden variables"
)
FLATTENED = (
    "the last rows hide too many discrete variables for beam, so those were sampled, and the "
    "forecast uses only part of what the readings say of them; fill in more of the last rows' cells"
)


class SequenceForecast(NamedTuple):
    prediction: Prediction
    misses: list[backtesting.Misses]  # for each earlier origin
    warnings: list[str]


def forecast_sequences(
    table: History, settings: Floats, origins: list[Ints], coverage: float, threads: int, seed: int
) -> list[SequenceForecast]:
    """`settings` and `origins` have an entry for each sequence."""
    network, tried = table.budget.network, sum(map(len, origins))
    stretches = [_stretches(table, index, earlier) for index, earlier in enumerate(origins)]
    make = partial(predictor, table.budget, coverage=coverage)
    earlier = last = _sharing(partial(make, forecasts=len(origins)))
    if network.states.any():
        # A backtest must not change how the ends are forecast.
        earlier = _sharing(partial(make, forecasts=tried, samples=BACKTEST_SAMPLES))
        each = sample_bytes(network, sample_count(network))
        threads = min(threads, 1 + free_memory() // (2 * each))

    def explained(index: int) -> SequenceForecast:
        try:
            own = stretches[index]
            return _forecast_one(table, index, settings[index], own, earlier, last, seed)
        except UndecodableError as error:
            raise InputError(describe_impossible(table, index, error)) from None

    return parallel_map(explained, range(len(origins)), threads, "Sequences" * (len(origins) > 1))


def _stretches(table: History, index: int, earlier: Ints) -> list[Stretch]:
    """Those of the earlier origins, and then that of the sequence's end."""
    evidence = with_gaps(table.values[table.rows(index)], table.shown[index])
    # A backtest scores only continuous readings.
    ends = [*earlier.tolist() * bool(table.model.continuous), len(evidence)]
    stretches = choose_stretches(table.budget, evidence, ends)
    for start, stop in {own.start: own.stop for own in stretches}.items():
        check_steps(table, index, slice(start, stop))
    return stretches


def _sharing(make: Callable[[Floats], Predict]) -> Predict:
    """Forecasts whose plans fill the same cells share work."""
    predictors: dict[bytes, Predict] = {}

    def predict(origin: Origin, own: Floats, rng: np.random.Generator) -> Prediction:
        if (key := np.isnan(own).tobytes()) not in predictors:
            predictors[key] = make(own)
        return predictors[key](origin, own, rng)

    return predict


def _forecast_one(
    table: History,
    index: int,
    settings: Floats,
    stretches: list[Stretch],
    predict_earlier: Predict,
    predict_last: Predict,
    seed: int,
) -> SequenceForecast:
    earlier = [stretch.end for stretch in stretches[:-1]]
    rows, shown, evidence = table.rows(index), table.shown[index], table.evidence(index)
    budget = table.budget.watching_precision()
    steps, continuous = len(settings), slice(len(table.model.discrete), None)
    recorded = with_gaps(table.values[rows], shown)
    readings = recorded[:, continuous]
    latest = pd.DataFrame(readings).ffill().to_numpy() if len(earlier) else readings

    def in_units(end: int, origin: Origin, own: Floats) -> Prediction:
        baseline = table.baseline(rows.start + int(shown[:end].sum()) - 1, 1 + np.arange(steps))
        predict = predict_last if end == len(shown) else predict_earlier
        rng = generator(seed, f"forecast {table.sequences.labels.iloc[rows.start]} {end}")
        found = predict(origin, own - baseline, rng).shifted(baseline[:, continuous])
        check_stable(found.mean + found.sd, table.model.continuous, first=1)
        return found

    def misses_from(end: int, origin: Origin) -> backtesting.Misses:
        ahead = slice(end, end + steps)
        compare = partial(backtesting.compare, actual=readings[ahead], last=latest[end - 1])
        misses = compare(in_units(end, origin, np.full_like(settings, np.nan)))
        # A plan removes some of the doubt, so its intervals are judged with those cells known.
        replayed = np.where(np.isnan(settings), np.nan, recorded[ahead])
        if np.isnan(replayed).all():
            return misses
        return misses._replace(stretch=compare(in_units(end, origin, replayed)).stretch)

    origins = origins_after(budget, evidence, stretches)
    misses = [misses_from(end, next(origins)) for end in earlier]
    prediction = in_units(len(shown), origin := next(origins), settings)
    # A set value comes back as it was given, without the baseline's rounding.
    for part in (prediction.mean, prediction.lower, prediction.upper, prediction.median):
        np.copyto(part, settings[:, continuous], where=~np.isnan(settings[:, continuous]))
    least = np.count_nonzero(~np.isnan(evidence)) * (budget.network.log_peaks.min() - MISFIT) - 1
    warnings = [MISFITTING] * bool(origin.log_evidence < least)
    warnings += [PRECISION_LOST] * budget.lost_precision
    warnings += [FORGOTTEN] * forgets(budget, evidence, stretches[-1])
    warnings += [FLATTENED] * (prediction.effective_samples < LEAST_EFFECTIVE * prediction.samples)
    return SequenceForecast(prediction, misses, warnings)
