"""Taking trends and seasons out of the values, so that the graph is of what is left."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.errors import InputError, counted, option, warn
from twoslice.learning.design import Design
from twoslice.learning.drivers import label_cycles
from twoslice.learning.levels import slopes_on, within
from twoslice.learning.options import Choices
from twoslice.model.baseline import SECONDS, Baseline, Wave, waves_at

MOST_HARMONICS = 100  # of one period
ROWS_PER_HARMONIC = 100  # with so many, a season may have any shape
HARMONIC_CHANCE = 0.05  # the risk of keeping a harmonic that no variable has
WANDERING = 0.1  # the variance of a change, over that of the level: a memory of 0.95
CLEAR_GAIN = 10  # of AIC, to leave the local clock: a few rows after a change may tell nothing
TELLING_DAYS = 2  # on each side of a change of the clocks, to tell which one a season follows
ROUNDING = 1e-9  # what is left of a column that the baseline explains wholly, by its deviation


def remove_baseline(design: Design, choices: Choices) -> tuple[Design, Baseline | None]:
    """Every variable has the same periods, so that none can stand in for another's."""
    if not (choices.trend or choices.period):
        return design, None
    for name, length in label_cycles(design).items():
        if length in choices.period:
            raise InputError(
                f"the labels of {name!r} go round in {length} steps, so what they do cannot be "
                f"told from {option('period', length)}; leave out one of the two"
            )
    cells = (hash(each.tobytes()) for each in (design.values, design.present, design.times))
    key = choices.trend, choices.period, choices.levels, *design.names, *cells
    if key not in design.baselines:
        design.baselines[key] = _fit(design, choices)
    shapes, slopes = design.baselines[key]
    slopes = np.where(design.is_steady | ~design.is_numeric | design.is_counter, 0, slopes)

    def named(row: Floats) -> dict[str, float]:
        return {
            name: slope for name, slope in zip(design.names, row.tolist(), strict=True) if slope
        }

    pairs = slopes[1:].reshape(-1, 2, len(design.names))
    waves = tuple(
        shape._replace(cosine=named(cosine), sine=named(sine))
        for shape, (cosine, sine) in zip(shapes, pairs, strict=True)
    )
    rows = int(design.times.max()) + 1 if design.timeline.unit == "rows" else 0
    baseline = Baseline(design.timeline, named(slopes[0]), waves, rows)
    values = design.values - baseline.terms(design.times) @ slopes
    before, after = (pd.DataFrame(each, copy=False) for each in (design.values, values))
    explained = (after.std() <= ROUNDING * before.std()).to_numpy()
    explained = explained & (before.std() > 0).to_numpy()
    if lost := [name for name in compress(design.names, explained) if name in design.drivers]:
        keyword = "period" if choices.period else "trend"
        raise InputError(
            f"{option('driver', lost[0])} follows time exactly, so what it does cannot be told "
            f"from {option(keyword, choices.keywords()[keyword])}; leave out one of the two"
        )
    values[:, explained] = 0 * values[:, explained] + after.mean().to_numpy()[explained]
    terms = choices.trend + 2 * len({wave.period for wave in waves})  # of each variable
    efficiency = design.efficiency * max(1 - terms / len(design.present), 0)
    return replace(design, values=values, efficiency=efficiency), baseline


def warn_of_clock_change(design: Design) -> None:
    """For a model with seasons, if too few rows can tell the two clocks apart."""
    if len(design.clocks) < 2:
        return
    shifts = pd.Series((design.clocks[True] - design.times).round(6)[design.present])
    rows, (unit, _, step, _) = len(shifts) - shifts.value_counts().max(), design.timeline
    if rows < (least := math.ceil(TELLING_DAYS * SECONDS["days"] / (step * SECONDS[unit]))):
        warn(
            f"one side of the change of the clocks has only {counted(rows, 'row')}, which cannot "
            "tell whose season follows them, so some seasons may be an hour out; learn again "
            f"with at least {least:,} rows on each side"
        )


def harmonics_of(period: float) -> list[float]:
    """The periods of the waves that make up a season."""
    return [period / number for number in range(1, min(int(period / 2), MOST_HARMONICS) + 1)]


def _fit(design: Design, choices: Choices) -> tuple[list[Wave], Floats]:
    """Waves with no sizes, and each variable's slopes on `Baseline.terms`.

    People's habits follow the clocks as they change, the sun does not, and a building's load
    follows both. So each variable takes the waves of either clock or of both, by the AIC.
    """
    clocks = design.clocks if choices.period else {False: design.times}
    waves = [
        Wave(period, {}, {}, local)
        for local, times in clocks.items()
        for period in _harmonics(replace(design, times=times), choices)
    ]
    terms = Baseline(design.timeline, {}, (*waves,)).terms(design.times)
    terms[:, 0] = design.times / (span := _span(design.times))
    subsets = [{True}, {False}, {True, False}] if len(clocks) > 1 else [{*clocks}]
    fits = np.zeros((len(subsets), terms.shape[1], len(design.names)))
    for slopes, subset in zip(fits, subsets, strict=True):
        used = np.append(choices.trend, np.repeat([w.local in subset for w in waves], 2)) > 0
        slopes[used] = _slopes(design, terms[:, used], choices)
    slopes = fits[0]
    if len(fits) > 1:
        aics = np.array([_aic(design, terms, each) for each in fits])
        aics[0] -= CLEAR_GAIN
        best = aics.argmin(axis=0)
        slopes = np.choose(best, fits)
        is_used = slopes[1:].reshape(len(waves), -1).any(axis=1)
        waves, slopes = [*compress(waves, is_used)], slopes[np.append(True, is_used.repeat(2))]
    slopes[0] /= span
    return waves, slopes


def _aic(design: Design, terms: Floats, slopes: Floats) -> Floats:
    """For each variable, were what is left of it a first-order autoregression."""
    left = pd.DataFrame((design.values - terms @ slopes)[design.present])
    left -= left.mean()
    before = left.ffill().shift()
    errors = left - before * (left * before).sum() / (before**2).where(left.notna()).sum()
    variances = np.fmax(errors.var().to_numpy(), np.finfo(float).tiny)
    return errors.count().to_numpy() * np.log(variances) + 2 * np.count_nonzero(slopes, axis=0)


def _harmonics(design: Design, choices: Choices) -> list[float]:
    """All where rows are plenty. Otherwise the periods, and the harmonics that stand out."""
    steps = len(design.present)
    most = max(1, steps // (6 * len(choices.period) or 1))
    harmonics = (wave for period in choices.period for wave in harmonics_of(period)[:most])
    periods = list({round(period, 9): period for period in harmonics}.values())
    if steps >= ROWS_PER_HARMONIC * len(periods):
        return periods
    terms = _terms(design.times, choices.trend, periods)
    slopes = _slopes(design, terms, choices)
    left = (design.values - terms @ slopes)[design.present][:, design.is_numeric]
    slopes = slopes[:, design.is_numeric]
    left = np.nan_to_num(within(left, design.sequences[design.present] * choices.levels))
    # The noise at each frequency, were it a first-order autoregression.
    variances = np.maximum((left**2).sum(axis=0), np.finfo(float).tiny)
    memory = (left[1:] * left[:-1]).sum(axis=0) / variances
    damping = 1 + memory**2 - 2 * np.outer(np.cos(2 * np.pi / np.array(periods)), memory)
    noise = variances / max(steps - len(slopes), 1) * (1 - memory**2) / damping
    power = (slopes[int(choices.trend) :].reshape(len(periods), 2, -1) ** 2).sum(axis=1) * steps / 4
    stands_out = (power > noise * math.log(power.size / HARMONIC_CHANCE)).any(axis=1)
    return [
        wave
        for wave, kept in zip(periods, stands_out, strict=True)
        if kept or wave in choices.period
    ]


def _slopes(design: Design, terms: Floats, choices: Choices) -> Floats:
    """A reading that wanders far would leak into its waves, so those are fitted to its changes."""
    slopes, first = slopes_on(design, terms, choices.levels)[: terms.shape[1]], int(choices.trend)
    if not choices.period:
        return slopes
    left = pd.DataFrame(design.values - terms @ slopes)
    wanders = design.is_varying & (left.diff().var() < WANDERING * left.var()).to_numpy()
    if wanders.any():
        moves, waves = (np.diff(a, axis=0, prepend=0) for a in (design.values, terms[:, first:]))
        values = np.where(design.is_numeric, moves, design.values)
        changes = replace(design, values=values, present=design.at_lags([1]).rows)
        slopes[first:, wanders] = slopes_on(changes, waves, False)[: waves.shape[1], wanders]
    return slopes


def _terms(times: Floats, trend: bool, periods: list[float]) -> Floats:
    waves = waves_at(times, periods)
    return np.column_stack([times / _span(times), waves]) if trend else waves


def _span(times: Floats) -> float:
    return max(float(np.ptp(times)), 1)
