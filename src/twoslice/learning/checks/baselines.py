"""Checks for levels, trends and seasons. A season is a sharp line in a reading's spectrum.

A graph that lacks these makes up for them with false edges, and leaves little in its residuals.
So the readings themselves are screened, and the suspects tested in regressions of their own.
"""

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import fdtrc, ndtr

from twoslice.compute import Floats
from twoslice.learning.baseline import MOST_HARMONICS, harmonics_of
from twoslice.learning.checks.residuals import SUSPECTS, Finding, Residuals, robust_z
from twoslice.learning.drift import drifting_lags, followed, may_drift
from twoslice.learning.options import MOST_PERIODS
from twoslice.model.baseline import waves_at

SCREEN = 9.0  # a squared z-score that is worth a test
NEIGHBOURS = 10  # frequencies on each side, which give the level of the noise
BAND = 32  # frequencies that share one level of noise in the screen
LEAST_CYCLES, FEW_CYCLES = 2.5, 15
CALENDAR = {"months": [12.0], "weeks": [52.1775], "days": [7, 365.25], "hours": [24.0]}  # a season
MOST_STEPS_PER_ROW = 10  # a table that leaves most of its span empty is not searched
TESTED_HARMONICS = 12  # of each known period, that a test allows for
NEAR_MISS = 0.01  # of a harmonic's period
MOST_WANDER = 0.2  # cycles in the span, by which a season that changes may shift its line
DRIFT_RATE = 0.05  # of the exponential average that shows it
TRIES = 3  # lines, before the search ends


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
        left, term, _ = residuals.left_of(residuals.targets[index], earlier, residuals.ramp, True)
        if term.std() > 1e-6 and ndtr(-robust_z(left * term[:, 0])) < residuals.level / 2:
            found.append(residuals.targets[index])
    return Finding(found, choices._replace(levels=True)) if found else None


def check_drift(residuals: Residuals) -> Finding | None:
    """With drift, an average of a reading's past, or of its past seasons, helps to predict it."""
    design, choices, series = residuals.design, residuals.fit.choices, residuals.series
    if choices.drift or not may_drift(design):
        return None
    rows, found = np.isin(design.present, design.rows), []
    errors = residuals.innovations.take(residuals.targets, axis=1)[design.rows]
    for lag in drifting_lags(design, choices):
        earlier = followed(series, design, design.present, lag, DRIFT_RATE)[rows]
        earlier *= design.preceding[design.rows, None] >= lag / DRIFT_RATE  # its start saw those
        # A dense graph can follow a drift that the readings share, and so hide it.
        screen = robust_z((series[rows] if residuals.is_dense else errors) * earlier)
        for index in _suspects(4 * screen.clip(0) ** 2):
            variable, term = residuals.targets[index], earlier[:, [index]]
            left, term, _ = residuals.left_of(variable, term, term[:, :0], not residuals.is_dense)
            if term.std() > 1e-6 and ndtr(-robust_z(left * term[:, 0])) < residuals.level / 2:
                found.append(variable)
    return Finding([*dict.fromkeys(found)], choices._replace(drift=True)) if found else None


def check_trend(residuals: Residuals) -> Finding | None:
    """A trend from each sequence's own start is one in common time, with a level for each."""
    remedy = residuals.fit.choices._replace(trend=True)
    if residuals.fit.choices.trend:
        return None
    if not (found := _trending(residuals)) and (aligned := residuals.from_starts()):
        found, remedy = _trending(aligned), remedy._replace(levels=True)
    return Finding(found, remedy) if found else None


def _trending(residuals: Residuals) -> list[int]:
    if not (times := residuals.design.times[residuals.design.present]).std():
        return []
    screen = ((times - times.mean()) @ residuals.series / times.std()) ** 2 / len(times)
    ramp, nearby = residuals.ramp, np.arange(1, NEIGHBOURS // 2 + 2) / residuals.span
    return [
        variable
        for variable in residuals.targets[_suspects(screen)]
        # With its parents and without, as many false ones can hide a trend.
        if any(
            _chance_of_terms(residuals, variable, ramp, ramp[:, :0], nearby, each) < residuals.level
            for each in (True, False)
        )
    ]


def _suspects(screen: Floats) -> list[int]:
    return [index for index in np.argsort(-screen)[:SUSPECTS] if screen[index] > SCREEN]


def _chance_of_terms(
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


def check_seasons(residuals: Residuals) -> Finding | None:
    """By the wrong clock, a line splits in several. So the fewest broken periods are taken."""
    clocks = [*residuals.design.clocks.values()]
    findings = filter(None, (_seasons(residuals.at_times(times), clocks) for times in clocks))
    return min(findings, key=lambda f: np.count_nonzero(np.mod(f.remedy.period, 1)), default=None)


def _seasons(residuals: Residuals, clocks: list[Floats]) -> Finding | None:
    """Takes the season of the sharpest line in any spectrum, then the next, while they are real."""
    design, choices, span = residuals.design, residuals.fit.choices, residuals.span
    times, series = design.times[design.present], residuals.series
    if not (series.size and 4 * LEAST_CYCLES <= span <= MOST_STEPS_PER_ROW * len(times)):
        return None
    periods, found = list(choices.period), []
    for _ in range(2 * MOST_PERIODS):
        if len(periods) >= MOST_PERIODS or not (season := _next_season(residuals, series, periods)):
            break
        period, variables = season
        if not any(_is_sideband(period, other, span) for other in periods):
            found += variables
            period = _common_period([*periods, period], span) or period
            periods = [each for each in periods if not _is_harmonic(each, period, span)] + [period]
        harmonics = harmonics_of(period)[: max(1, len(times) // 20)]
        waves = np.hstack([waves_at(clock[design.present], harmonics) for clock in clocks])
        waves -= waves.mean(axis=0)
        series = series - waves @ np.linalg.lstsq(waves.T @ waves, waves.T @ series, 1e-10)[0]
    for period in (each / design.timeline.step for each in CALENDAR.get(design.timeline.unit, ())):
        is_known = any(abs(span / period - span / each) < 1 or each > period for each in periods)
        if period >= 2 and 2 <= span / period + 0.01 < FEW_CYCLES and not is_known:
            having = [v for v in residuals.targets[:SUSPECTS] if _has_season(residuals, v, period)]
            found, periods = found + having, periods + [_rounded(period, span, 1e-6)] * bool(having)
    remedy = choices._replace(period=tuple(sorted(periods)))
    return Finding([*dict.fromkeys(found)], remedy) if found else None


def _has_season(residuals: Residuals, variable: int, period: float) -> bool:
    """In a few cycles no line stands out, but the calendar says where to look."""
    harmonics = harmonics_of(period)[: TESTED_HARMONICS // 2]
    waves = waves_at(residuals.design.times[residuals.design.rows], harmonics)
    between, ramp = np.arange(0.5, len(harmonics)) / period, residuals.ramp
    return any(
        _chance_of_terms(residuals, variable, terms, ramp, between, False) < residuals.level / 2
        for terms in (waves[:, :2], waves)
    )


def _next_season(
    residuals: Residuals, series: Floats, known: list[float]
) -> tuple[float, list[int]] | None:
    """A period, and some variables that have it."""
    design, span = residuals.design, residuals.span
    times = design.times[design.present]
    power, frequencies = _spectra(times, series)
    harmonics = [wave for period in known for wave in harmonics_of(period)[:TESTED_HARMONICS]]

    def having(period: float) -> list[int]:
        if any(_is_harmonic(period, other, span) for other in known):
            return []
        heights = power[:, abs(frequencies - 1 / period).argmin()]
        suspects = [i for i in np.argsort(-heights)[:SUSPECTS] if heights[i] > least]
        return [
            v for v in residuals.targets[suspects] if _has_wave(residuals, v, period, harmonics)
        ]

    peaks, least = power.max(axis=1), np.log(span / residuals.level)
    for index in (each for each in np.argsort(-peaks)[:TRIES] if peaks[each] > least):
        line = _refine(times, series[:, index], frequencies[power[index].argmax()], span)
        if variables := having(line):
            # The line may be a harmonic of a longer season.
            for number in range(min(MOST_HARMONICS, int(span / LEAST_CYCLES / line)), 1, -1):
                period = _rounded(number * line, span, 0.25 / number)
                # A season with so high a harmonic has those just below it too.
                below = (having(period / (number - step)) for step in (1, 2))
                if (others := having(period)) and (number <= TESTED_HARMONICS or any(below)):
                    return period, others + variables
            return line, variables
    return None


def _is_sideband(period: float, other: float, span: float) -> bool:
    """A season that changes slowly has further lines, just beside its whole parts' harmonics."""
    wholes = [part for part in harmonics_of(other) if part % 1 == 0]
    misses = abs(np.outer(wholes, 1 / np.arange(1, TESTED_HARMONICS + 1)) / period - 1)
    return period % 1 > 0 and bool((misses < min(NEAR_MISS, LEAST_CYCLES * period / span)).any())


def _common_period(periods: list[float], span: float) -> int | None:
    """A whole period with the last and others as harmonics. Its own wave may be too low to see."""
    lines, wholes = np.array(periods), np.arange(2, int(span / LEAST_CYCLES) + 1)
    numbers = np.minimum(np.rint(wholes[:, None] / lines), MOST_HARMONICS)
    fits = abs(span / lines - numbers * span / wholes[:, None]) < MOST_WANDER
    chance = wholes * (2 * MOST_WANDER * wholes / span) ** fits.sum(axis=1)
    # Whole periods, such as 7 and 12, have a common multiple even if they are unrelated.
    are_many = (fits.sum(axis=1) >= 3) & (fits[:, lines % 1 > 0].sum(axis=1) >= 2)
    return next(iter(wholes[fits[:, -1] & are_many & (chance < 0.01)].tolist()), None)


def _has_wave(residuals: Residuals, variable: int, period: float, known: list[float]) -> bool:
    span, times = residuals.span, residuals.design.times[residuals.design.rows]
    offsets = np.arange(1, min(NEIGHBOURS + 1, span / period - 0.5)) / span
    wave, nearby = waves_at(times, [period]), 1 / period + np.r_[-offsets, offsets]
    given = np.hstack([residuals.ramp, waves_at(times, known)])
    chance = _chance_of_terms(residuals, variable, wave, given, nearby, with_parents=False)
    return chance < 2 * residuals.level / span


def _spectra(times: Floats, series: Floats) -> tuple[Floats, Floats]:
    """Each column's power as a multiple of the noise around it, and the frequencies."""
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
    return power, np.arange(power.shape[1]) / length


def _refine(times: Floats, series: Floats, frequency: float, span: float) -> float:
    """The period that fits best near this frequency; a whole number if that is as good."""
    ramp = (times - times.mean()) / span

    def fitted(cycles: float) -> Floats:
        terms = np.column_stack([np.ones_like(ramp), ramp, waves_at(times, [span / cycles])])
        return terms @ np.linalg.lstsq(terms.T @ terms, series @ terms, 1e-10)[0]

    bounds = frequency * span - 0.6, min(frequency * span + 0.6, span / 2)
    best = minimize_scalar(lambda x: -series @ fitted(x), bounds=bounds, options={"xatol": 1e-5})
    # The estimate's error falls with the line's height over the noise.
    noise = max(series @ series + best.fun, 0) / len(ramp)
    # A season that changes adds to the noise just beside its line.
    waves = waves_at(times, list(span / (best.x + np.array([-1, 1]))))
    nearby = 2 * np.mean(((series - fitted(best.x)) @ waves) ** 2) / len(ramp)
    error, wander = 2 * np.sqrt(np.array([noise, nearby]) / max(-best.fun, 1e-30))
    return _rounded(span / best.x, span, 0.02 + max(error, min(wander, MOST_WANDER)))


def _rounded(period: float, span: float, slack: float) -> float:
    """A whole number, if that changes the cycles in the span by less than the slack."""
    whole = round(period)
    slack += 0.5 * (whole == 2)  # that wave has no sine, so a slightly slower one fits better
    return whole if abs(span / whole - span / period) < slack else float(f"{period:.6g}")


def _is_harmonic(period: float, other: float, span: float) -> bool:
    number = round(other / period)
    return 1 <= number <= MOST_HARMONICS and abs(span / period - number * span / other) < 0.5
