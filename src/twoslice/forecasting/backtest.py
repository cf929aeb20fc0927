"""Forecasts from earlier origins: their errors, and how far those say to stretch the intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.errors import InputError, at, counted, listing, option, warn
from twoslice.forecasting.predictor import Prediction
from twoslice.inference.evidence import Evidence
from twoslice.model.model import Model

LEAST_MISSES = 3  # horizons are pooled until an interval should miss this many of their readings
TIE = 0.02  # the share by which a model's error may exceed that of persistence without a warning
ROUNDING = 1e-12  # of a reading's size


class Misses(NamedTuple):
    """Each has shape (steps, continuous variables), or origins first. NaN with no reading."""

    error: Floats
    persistence_error: Floats
    coverage: Floats  # 1 if the interval held the reading
    seasonal_error: Floats
    squared_error: Floats
    stretch: Floats  # the factor by which it would just have held it; NaN if it has no width


def choose_origins(
    evidence: Evidence, depth: int, steps: int, count: int, start: object
) -> list[Ints]:
    """For each sequence, the numbers of steps before its origins. They spread evenly."""
    if not count:
        return [np.empty(0, np.int64) for _ in evidence.spans]
    sequences, doubt = evidence.sequences, evidence.model.doubt
    positions, indices = sequences.positions, range(len(evidence.spans))
    lasts = [evidence.by_step(index, positions)[:-steps].copy() for index in indices]
    for each in lasts:
        each[: depth - 1] = np.nan
    known, since = np.sort(np.concatenate(lasts)), -np.inf
    if start is not None:
        with at(option("backtest_from", start)):
            first = sequences.position_of(start)
        since = positions[positions < first].max(initial=since)
    elif doubt and (known >= doubt.until).any():  # if those are too few, the latest
        since = min(doubt.until, known[~np.isnan(known)][-count:][0])
    possible = [1 + np.flatnonzero(each >= since) for each in lasts]
    total = sum(map(len, possible))
    if count > total:
        raise InputError(
            f"{option('backtest', count)} is too many: the table has room for "
            f"{counted(total, 'origin')}, as each needs {counted(depth, 'step')} before it and "
            f"{steps:,} after it in its sequence" + ("" if start is None else f", from {start} on")
        )
    chosen = np.zeros(total, dtype=bool)
    chosen[total - 1 - np.arange(count) * total // count] = True
    parts = np.split(chosen, np.cumsum(list(map(len, possible)))[:-1])
    return [ends[part] for ends, part in zip(possible, parts, strict=True)]


def in_training(evidence: Evidence, origins: list[Ints]) -> int:
    """How many of the origins come before the last row that the model was learned from."""
    until = evidence.model.doubt.until if evidence.model.doubt else -np.inf
    positions = evidence.sequences.positions
    # Every table counts its rows afresh, so one that ends sooner is taken for other data.
    if positions.min() in (0, 1) and positions.max() < until:
        return 0
    lasts = (evidence.by_step(index, positions)[ends - 1] for index, ends in enumerate(origins))
    return sum(int((each < until).sum()) for each in lasts)


def corrected(
    predictions: list[Prediction],
    trials: list[Misses],
    origins: list[Ints],
    names: Sequence[str],
    coverage: float,
    seen: int,
) -> tuple[list[Prediction], pd.DataFrame]:
    """The predictions with their intervals stretched by the trials, and the table of errors.

    `seen` trials predict training rows, whose errors are too small to narrow an interval by.
    """
    shape = (len(trials), len(Misses._fields), *predictions[0].mean.shape)
    misses = Misses(*np.reshape(trials, shape).swapaxes(0, 1))
    errors = _error_table(misses, names)
    _warn_of_persistence(errors)
    overlaps = _overlaps(origins, len(predictions[0].mean))
    factors = _stretch_factors(misses.stretch, overlaps, coverage, names)
    if seen and len(errors):
        factors = factors.clip(min=1)
        warn(
            f"the model's last training row comes after {seen:,} of the backtest's "
            f"{counted(len(trials), 'origin')}, so its errors may be too small, and the intervals "
            "were only widened; for a fair test, learn from earlier rows, or give "
            f"{option('backtest_from')} if the model has not seen these"
        )
    return [_stretched(each, factors) for each in predictions], errors


def compare(
    model: Model, prediction: Prediction, actual: Floats, values: Floats, past: Floats
) -> Misses:
    """`values` are the `actual` readings, encoded. `past` has no empty cell after a reading."""

    def errors(guesses: Floats) -> Floats:
        differences = actual - guesses
        for column, scale in model.scales_of(model.continuous):
            differences[:, column] = scale.nearest(differences[:, column], 0)
        return abs(differences)

    mean, deviation, lower, upper, median, *_ = prediction
    persistence, seasonal = errors(past[-1]), np.full_like(actual, np.nan)
    if 0 < (season := model.season) <= len(past):
        seasonal = errors(np.resize(past[-season:], actual.shape))
    unknown = np.where(np.isnan(persistence), np.nan, 0)  # both are judged on the same cells
    error, off = errors(mean) + unknown, values - median + unknown
    side = np.where(off > 0, upper - median, median - lower)
    rounding = ROUNDING * abs(actual)
    error[(deviation == 0) & (error <= rounding)] = 0
    for column, scale in model.scales_of(model.continuous):
        rounding[:, column] *= np.exp(scale.log_slopes(actual[:, column]))
    return Misses(
        error,
        persistence,
        np.where(np.isnan(off), np.nan, abs(off) <= side + rounding),
        seasonal + unknown,
        error**2,
        abs(off) / np.where(side > rounding, side, np.nan),
    )


def _error_table(misses: Misses, names: Sequence[str]) -> pd.DataFrame:
    """Means over the origins, for the variables that were read."""
    _, steps, count = misses.error.shape
    table = pd.DataFrame(
        {"variable": np.repeat(names, steps), "ahead": np.tile(np.arange(1, steps + 1), count)}
    )
    for key, values in zip(Misses._fields[:-1], misses, strict=False):
        table[key] = np.ma.masked_invalid(values).mean(axis=0).filled(np.nan).T.ravel()
    return table[~np.isnan(misses.error).all(axis=(0, 1)).repeat(steps)].reset_index(drop=True)


def _warn_of_persistence(table: pd.DataFrame) -> None:
    totals = table.groupby("variable", sort=False)[["error", "persistence_error"]].sum()
    if len(worse := totals.index[totals.error > (1 + TIE) * totals.persistence_error]):
        warn(
            f"in the backtest, persistence (repeating the last reading) does better than the "
            f"model for {len(worse):,} of {counted(len(totals), 'variable')}: {listing(worse)}"
        )


def _overlaps(origins: list[Ints], steps: int) -> Floats:
    """For each step ahead: how many origins share much the same steps, and so the same error."""
    ahead, used = np.arange(1, steps + 1), [ends for ends in origins if len(ends)]
    apart = np.sum([np.minimum(len(ends), 1 + np.ptp(ends) / ahead) for ends in used], axis=0)
    return sum(map(len, used)) / apart if used else np.ones(steps)


def _stretch_factors(
    stretches: Floats, overlaps: Floats, coverage: float, names: Sequence[str]
) -> Floats:
    """Shape (steps, variables): conformal quantiles over the origins, and 1 with no readings."""
    counts = np.count_nonzero(~np.isnan(stretches), axis=0)
    factors, steps, horizons = np.ones(counts.shape), len(counts), np.arange(len(counts))
    wanted, least = (math.ceil(n / (1 - coverage) - ROUNDING) for n in (LEAST_MISSES, coverage))
    # Errors from one origin go together, so pooling them cannot stand in for more origins.
    few = counts.any(axis=0) & (counts.max(axis=0) < least)
    for variable in np.flatnonzero(counts.any(axis=0)):
        totals, origins = np.append(0, counts[:, variable].cumsum()), counts[:, variable].max()
        for step in horizons:
            firsts, ends = (step - horizons).clip(min=0), (step + horizons + 1).clip(max=steps)
            radius = np.searchsorted(totals[ends] - totals[firsts], min(wanted, totals[-1]))
            pool = stretches[:, firsts[radius] : ends[radius], variable]
            pool = np.sort(pool[~np.isnan(pool)])
            # An interval narrows only as far as the errors that are independent show it may.
            alike = overlaps[step] * len(pool) / origins
            rank, wary = (math.ceil(coverage * (len(pool) + n) - ROUNDING) for n in (1, alike))
            floor = min(pool[wary - 1], 1) if wary <= len(pool) else 1
            factors[step, variable] = max(pool[min(rank, len(pool)) - 1], floor)
    if few.any():
        warn(
            f"correcting {100 * coverage:g}% intervals takes at least {least:,} origins with "
            f"readings, and {listing(np.array(names)[few])} had fewer, so theirs were only widened "
            f"and may still be too narrow; raise {option('backtest')}"
        )
    return factors


def _stretched(prediction: Prediction, factors: Floats) -> Prediction:
    """About the median, which keeps the skew of a mixture."""
    _, _, lower, upper, median, *_ = prediction
    lower, upper = (end + (factors - 1) * (end - median) for end in (lower, upper))
    return prediction._replace(lower=lower, upper=upper)
