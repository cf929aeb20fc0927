"""Forecasts from earlier origins: their errors, and how far those say to stretch the intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import InputError, counted, listing, option, warn
from twoslice.forecasting.predictor import Prediction
from twoslice.model.model import Model

LEAST_MISSES = 3  # horizons are pooled until an interval should miss this many of their readings
ROUNDING = 1e-12  # of a reading's size


class Misses(NamedTuple):
    """Each has shape (steps, continuous variables), or origins first. NaN with no reading."""

    error: Floats
    persistence_error: Floats
    coverage: Floats  # 1 if the interval held the reading
    stretch: Floats  # the factor by which it would just have held it; NaN if it has no width


def choose_origins(shown: Sequence[Bools], depth: int, steps: int, count: int) -> list[Ints]:
    """For each sequence, the numbers of steps before its origins. They spread over the table."""
    possible = [depth + np.flatnonzero(each[depth - 1 : -steps]) for each in shown]
    total = sum(map(len, possible))
    if count > total:
        raise InputError(
            f"{option('backtest', count)} is too many: the table has room for "
            f"{counted(total, 'origin')}, as each needs {counted(depth, 'step')} before it and "
            f"{steps:,} after it in its sequence"
        )
    chosen = np.zeros(total, dtype=bool)
    chosen[total - 1 - np.arange(count) * total // max(count, 1)] = True
    parts = np.split(chosen, np.cumsum(list(map(len, possible)))[:-1])
    return [ends[part] for ends, part in zip(possible, parts, strict=True)]


def corrected(
    predictions: list[Prediction], trials: list[Misses], names: Sequence[str], coverage: float
) -> tuple[list[Prediction], pd.DataFrame]:
    """The predictions with their intervals stretched by the trials, and the table of errors."""
    shape = (len(trials), len(Misses._fields), *predictions[0].mean.shape)
    misses = Misses(*np.reshape(trials, shape).swapaxes(0, 1))
    errors = _error_table(misses, names)
    _warn_of_persistence(errors)
    factors = _stretch_factors(misses.stretch, coverage, names)
    return [_stretched(each, factors) for each in predictions], errors


def compare(
    model: Model, prediction: Prediction, actual: Floats, values: Floats, last: Floats
) -> Misses:
    """`values` are the `actual` readings, encoded. `last` has the last ones before the origin."""

    def errors(guesses: Floats) -> Floats:
        differences = actual - guesses
        for column, scale in model.scales_of(model.continuous):
            differences[:, column] = scale.nearest(differences[:, column], 0)
        return abs(differences)

    mean, deviation, lower, upper, median, *_ = prediction
    persistence = errors(last)
    unknown = np.where(np.isnan(persistence), np.nan, 0)  # both are judged on the same cells
    error, off = errors(mean) + unknown, values - median + unknown
    side = np.where(off > 0, upper - median, median - lower)
    rounding = ROUNDING * abs(actual)
    is_exact = (deviation == 0) & (error <= rounding)
    for column, scale in model.scales_of(model.continuous):
        rounding[:, column] *= np.exp(scale.log_slopes(actual[:, column]))
    return Misses(
        np.where(is_exact, 0, error),
        persistence,
        np.where(np.isnan(off), np.nan, abs(off) <= side + rounding),
        abs(off) / np.where(side > rounding, side, np.nan),
    )


def _error_table(misses: Misses, names: Sequence[str]) -> pd.DataFrame:
    """Means over the origins, for the variables that were read."""
    counts = np.count_nonzero(~np.isnan(misses.error), axis=0)
    table = pd.DataFrame(
        {"variable": np.repeat(names, len(counts))}
        | {"ahead": np.tile(np.arange(1, len(counts) + 1), len(names))}
        | {
            key: (np.nansum(values, axis=0) / np.where(counts, counts, np.nan)).T.ravel()
            for key, values in zip(Misses._fields[:3], misses, strict=False)
        }
    )
    return table[counts.any(axis=0).repeat(len(counts))].reset_index(drop=True)


def _warn_of_persistence(table: pd.DataFrame) -> None:
    totals = table.groupby("variable", sort=False)[["error", "persistence_error"]].sum()
    if len(worse := totals.index[totals.error > (1 + ROUNDING) * totals.persistence_error]):
        warn(
            f"in the backtest, persistence (repeating the last reading) does better than the "
            f"model for {len(worse):,} of {counted(len(totals), 'variable')}: {listing(worse)}"
        )


def _stretch_factors(stretches: Floats, coverage: float, names: Sequence[str]) -> Floats:
    """Shape (steps, variables): conformal quantiles over the origins, and 1 with no readings."""
    counts = np.count_nonzero(~np.isnan(stretches), axis=0)
    factors, steps, horizons = np.ones(counts.shape), len(counts), np.arange(len(counts))
    wanted, least = (math.ceil(n / (1 - coverage) - ROUNDING) for n in (LEAST_MISSES, coverage))
    # Errors from one origin go together, so pooling them cannot stand in for more origins.
    few = counts.any(axis=0) & (counts.max(axis=0) < least)
    for variable in np.flatnonzero(counts.any(axis=0)):
        totals = np.append(0, counts[:, variable].cumsum())
        for step in horizons:
            firsts, ends = (step - horizons).clip(min=0), (step + horizons + 1).clip(max=steps)
            radius = np.searchsorted(totals[ends] - totals[firsts], min(wanted, totals[-1]))
            pool = stretches[:, firsts[radius] : ends[radius], variable]
            pool = np.sort(pool[~np.isnan(pool)])
            rank = min(math.ceil(coverage * (len(pool) + 1)), len(pool))
            factors[step, variable] = pool[rank - 1]
    if few.any():
        warn(
            f"correcting {100 * coverage:g}% intervals takes at least {least:,} origins with "
            f"readings, and {listing(np.array(names)[few])} had fewer, so theirs were only widened "
            f"and may still be too narrow; raise {option('backtest')}"
        )
    return np.where(few, factors.clip(min=1), factors)


def _stretched(prediction: Prediction, factors: Floats) -> Prediction:
    """About the median, which keeps the skew of a mixture."""
    _, _, lower, upper, median, *_ = prediction
    lower, upper = (end + (factors - 1) * (end - median) for end in (lower, upper))
    return prediction._replace(lower=lower, upper=upper)
