"""Checks for levels, trends and seasons.

A graph that lacks these makes up for them with false edges, and leaves little in its residuals.
So the readings themselves are screened, and the suspects tested in regressions of their own.
"""

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import fdtrc, ndtr

from twoslice.compute import Floats
from twoslice.diagnosis.residuals import SUSPECTS, Finding, Residuals, robust_score
from twoslice.estimate.baseline import MOST_HARMONICS, harmonics_of, waves_at
from twoslice.estimate.choices import MOST_PERIODS

SCREEN = 9.0  # a squared z-score that is worth a test
NEIGHBOURS = 10  # frequencies on each side, which give the level of the noise
BAND = 32  # frequencies that share one level of noise in the screen
LEAST_CYCLES = 2.5
MOST_STEPS_PER_ROW = 10  # a table that leaves most of its span empty is not searched for seasons
TESTED_HARMONICS = 12


def check_levels(residuals: Residuals) -> Finding | None:
    """With levels, the mean of a sequence's earlier steps helps to predict the next."""
    design, choices = residuals.design, residuals.fit.choices
    sequences = design.sequences[design.present]
    starts = np.flatnonzero(np.diff(sequences, prepend=-1))
    if choices.levels or len(starts) < 2:
        return None
    lengths, series = np.diff(starts, append=len(sequences)), residuals.series
    between = (np.add.reduceat(series, starts) ** 2 / lengths[:, None]).sum(axis=0)
    excess = (between - len(starts)) / np.sqrt(2 * len(starts))
    firsts, rows = starts.repeat(lengths), np.isin(design.present, design.rows)
    counts, found = np.maximum(np.arange(len(firsts)) - firsts, 1), []
    for index in _suspects(np.maximum(excess, 0) ** 2):
        before = series[:, index].cumsum() - series[:, index]
        earlier = ((before - before[firsts]) / counts)[rows, None]
        left, term, _ = residuals.left_of(residuals.targets[index], earlier, _ramp(residuals), True)
        if term.std() > 1e-6 and ndtr(-robust_score(left * term[:, 0])) < residuals.level / 2:
            found.append(residuals.targets[index])
    return (
        Finding("levels", residuals.names(found), choices._replace(levels=True)) if found else None
    )


def check_trend(residuals: Residuals) -> Finding | None:
    design, choices = residuals.design, residuals.fit.choices
    if choices.trend or not (times := design.times[design.present]).std():
        return None
    screen = ((times - times.mean()) @ residuals.series / times.std()) ** 2 / len(times)
    ramp, nearby = _ramp(residuals), np.arange(1, NEIGHBOURS // 2 + 2) / _span(residuals)
    found = [
        variable
        for variable in residuals.targets[_suspects(screen)]
        # Many false parents can hide a trend, and without parents a slow input can pass for one.
        if any(
            _chance(residuals, variable, ramp, ramp[:, :0], nearby, with_parents) < level
            for with_parents, level in ((True, residuals.level), (False, residuals.level**2))
        )
    ]
    return Finding("trend", residuals.names(found), choices._replace(trend=True)) if found else None


def check_seasons(residuals: Residuals) -> Finding | None:
    """Takes the sharpest line in any reading's spectrum, then the next, while they are real."""
    design, choices, span = residuals.design, residuals.fit.choices, _span(residuals)
    times, series = design.times[design.present], residuals.series
    if not 4 * LEAST_CYCLES <= span <= MOST_STEPS_PER_ROW * len(times):
        return None
    periods, found = list(choices.period), []
    while len(periods) < MOST_PERIODS:
        harmonics = [own for period in periods for own in harmonics_of(period)[:TESTED_HARMONICS]]
        given = np.hstack([_ramp(residuals), waves_at(design.times[design.rows], harmonics)])
        heights, peaks = _spectral_lines(times, series)
        heights -= np.log(span / residuals.level)
        for index in [each for each in np.argsort(-heights)[:3] if heights[each] > 0]:
            period = _refine(times, series[:, index], peaks[index], span)
            is_new = not any(_is_harmonic(period, other, span) for other in periods)
            if is_new and _has_wave(residuals, residuals.targets[index], period, given):
                break
        else:
            break
        suspects = residuals.targets[np.argsort(-heights)[:SUSPECTS]]
        found += [each for each in suspects if _has_wave(residuals, each, period, given)]
        periods = [own for own in periods if not _is_harmonic(own, period, span)] + [period]
        waves = waves_at(times, harmonics_of(period)[: max(1, len(times) // 20)])
        waves -= waves.mean(axis=0)
        series = series - waves @ np.linalg.lstsq(waves.T @ waves, waves.T @ series, 1e-10)[0]
    remedy = choices._replace(period=tuple(sorted(periods)))
    return Finding("period", residuals.names([*dict.fromkeys(found)]), remedy) if found else None


def _suspects(screen: Floats) -> list[int]:
    return [index for index in np.argsort(-screen)[:SUSPECTS] if screen[index] > SCREEN]


def _span(residuals: Residuals) -> float:
    return float(np.ptp(residuals.design.times[residuals.design.present])) + 1


def _ramp(residuals: Residuals) -> Floats:
    times = residuals.design.times[residuals.design.rows, None]
    return (times - times.mean()) / _span(residuals)


def _has_wave(residuals: Residuals, variable: int, period: float, given: Floats) -> bool:
    span, design = _span(residuals), residuals.design
    offsets = np.arange(1, min(NEIGHBOURS + 1, span / period - 0.5)) / span
    wave, nearby = (
        waves_at(design.times[design.rows], [period]),
        1 / period + np.r_[-offsets, offsets],
    )
    return _chance(residuals, variable, wave, given, nearby, False) < 2 * residuals.level / span


def _chance(
    residuals: Residuals,
    variable: int,
    terms: Floats,
    given: Floats,
    nearby: Floats,
    with_parents: bool,
) -> float:
    """The p-value of what the terms explain, against all the noise and against that nearby.

    The second keeps a series that wanders, or swings at random, from passing for a trend or season.
    """
    left, terms, freedom = residuals.left_of(variable, terms, given, with_parents)
    sizes, directions = np.linalg.eigh(terms.T @ terms)
    real = sizes > 1e-9 * len(terms)
    basis = terms @ directions[:, real] / np.sqrt(sizes[real])
    nearby = nearby[nearby < 0.5]
    if not (count := basis.shape[1]) or freedom <= count or not len(nearby):
        return 1.0
    explained = left @ basis
    left = left - basis @ explained
    gain, noise = explained @ explained / count, max(left @ left / (freedom - count), 1e-30)
    if (overall := float(fdtrc(count, freedom - count, gain / noise))) > residuals.level:
        return overall
    waves = waves_at(residuals.design.times[residuals.design.rows], list(1 / nearby))
    local = max(2 * np.mean((left @ waves) ** 2) / len(left), 1e-30)
    return max(overall, float(fdtrc(count, 2 * len(nearby), gain / local)))


def _spectral_lines(times: Floats, series: Floats) -> tuple[Floats, Floats]:
    """Each column's highest peak, as a multiple of the noise around it, and its frequency."""
    places = np.rint(times - times.min()).astype(int)
    follows = np.diff(places, prepend=-2)[1:, None] == 1
    memory = np.einsum("ij,ij->j", series[1:] * follows, series[:-1]) / max(follows.sum(), 1)
    whitened = (series[1:] - memory.clip(-1, 1) * series[:-1]) * follows
    spread = csr_array((np.ones(len(whitened)), (places[1:], np.arange(len(whitened)))))
    on_grid = (spread @ (whitened - whitened.mean(axis=0))).T.astype(np.float32, order="C")
    # Padding halves the spacing of the frequencies, lest a line fall between two.
    length = 2 * next_fast_len(on_grid.shape[1], real=True)
    power = abs(rfft(on_grid, length)) ** 2 + np.float32(1e-12 * len(series))
    bands = np.linspace(0, power.shape[1], max(power.shape[1] // (2 * BAND), 1) + 1).astype(int)
    logs = np.add.reduceat(np.log(power), bands[:-1], axis=1) / np.diff(bands) + np.euler_gamma
    power *= np.exp(-logs).repeat(np.diff(bands), axis=1)
    power[:, : int(np.ceil(LEAST_CYCLES * length / on_grid.shape[1]))] = 0
    return power.max(axis=1).astype(float), power.argmax(axis=1) / length


def _refine(times: Floats, series: Floats, frequency: float, span: float) -> float:
    """The period that fits best near this frequency; a whole number if that is as good."""
    ramp = (times - times.mean()) / span

    def misfit(cycles: float) -> float:
        terms = np.column_stack([np.ones_like(ramp), ramp, waves_at(times, [span / cycles])])
        shared = series @ terms
        return -float(shared @ np.linalg.lstsq(terms.T @ terms, shared, 1e-10)[0])

    bounds = frequency * span - 0.6, min(frequency * span + 0.6, span / 2)
    best = minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-3})
    whole = round(period := span / best.x)
    # The estimate's error falls with the line's height over the noise.
    slack = 0.02 + 2 * np.sqrt(
        max(series @ series + best.fun, 0) / max(-best.fun, 1e-30) / len(ramp)
    )
    slack += 0.5 * (
        whole == 2
    )  # where a wave has no sine, a slightly slower one always fits better
    return whole if abs(span / whole - best.x) < slack else float(f"{period:.6g}")


def _is_harmonic(period: float, other: float, span: float) -> bool:
    number = round(other / period)
    return 1 <= number <= MOST_HARMONICS and abs(span / period - number * span / other) < 0.5
