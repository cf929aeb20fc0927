"""The job of `forecast`: each sequence from its end, and from any earlier origins."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.api import backtest as backtesting
from twoslice.api.decode import MISFIT, MISFITTING
from twoslice.api.effects import check_stable
from twoslice.api.evidence import (
    with_gaps,
)
from twoslice.api.history import History, describe_impossible
from twoslice.compute import (
    Floats,
    Ints,
    parallel_map,
)
from twoslice.errors import InputError
from twoslice.inference.forecasting.origins import Origin, origins_at
from twoslice.inference.forecasting.prediction import Prediction
from twoslice.inference.forecasting.predictor import Predict, predictor
from twoslice.inference.kalman import PRECISION_LOST, lost_precision, watching_precision
from twoslice.inference.posterior import UndecodableError


class SequenceForecast(NamedTuple):
    prediction: Prediction
    misses: list[backtesting.Misses]  # for each earlier origin
    warnings: list[str]


def forecast_sequences(
    table: History, settings: Floats, origins: list[Ints], coverage: float, threads: int
) -> list[SequenceForecast]:
    """`settings` and `origins` have an entry for each sequence."""
    predictors: dict[bytes, Predict] = {}  # sequences whose plans fill the same cells share work

    def predict(origin: Origin, own: Floats) -> Prediction:
        if (key := np.isnan(own).tobytes()) not in predictors:
            predictors[key] = predictor(table.plan, own, coverage)
        return predictors[key](origin, own)

    def explained(index: int) -> SequenceForecast:
        try:
            return _forecast_one(table, index, settings[index], origins[index], predict)
        except UndecodableError as error:
            raise InputError(describe_impossible(table, index, error)) from None

    return parallel_map(explained, range(len(origins)), threads, "Sequences" * (len(origins) > 1))


def _forecast_one(
    table: History, index: int, settings: Floats, earlier: Ints, predict: Predict
) -> SequenceForecast:
    rows, shown, evidence = table.rows(index), table.shown[index], table.evidence(index)
    plan = table.plan._replace(network=watching_precision(table.plan.network))
    steps, continuous = len(settings), slice(len(table.model.discrete), None)
    recorded = with_gaps(table.values[rows], shown)
    readings = recorded[:, continuous]
    latest = pd.DataFrame(readings).ffill().to_numpy() if len(earlier) else readings

    def in_units(end: int, origin: Origin, own: Floats) -> Prediction:
        baseline = table.baseline(rows.start + int(shown[:end].sum()) - 1, 1 + np.arange(steps))
        found = predict(origin, own - baseline).shifted(baseline[:, continuous])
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

    origins = origins_at(plan, evidence, [*earlier, len(shown)])
    misses = [misses_from(end, next(origins)) for end in earlier]
    prediction = in_units(len(shown), origin := next(origins), settings)
    # A set value comes back as it was given, without the baseline's rounding.
    for part in (prediction.mean, prediction.lower, prediction.upper, prediction.median):
        np.copyto(part, settings[:, continuous], where=~np.isnan(settings[:, continuous]))
    least = np.count_nonzero(~np.isnan(evidence)) * (plan.network.log_peaks.min() - MISFIT) - 1
    warnings = [MISFITTING] * bool(origin.log_evidence < least)
    warnings += [PRECISION_LOST] * lost_precision(plan.network)
    return SequenceForecast(prediction, misses, warnings)
