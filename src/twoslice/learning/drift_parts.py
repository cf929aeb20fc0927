"""The hidden parts of a reading's drift, from the spectrum of its errors (Whittle's likelihood).

A part follows its own value one step or one season before. A *lasting* one is a random walk. A
*fading* one takes up spells that pass, which a forecast must not carry on for ever.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.fft import dct, irfft, next_fast_len, rfft, rfftfreq

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.design import Design
from twoslice.structure.scores import default_penalty

FADING_LEVEL, FADING_SEASON = 0.95, 0.7  # the share that stays, after a step and after a season
MOST_SEASONAL_STATES = 200  # readings × period. The time of a filter's step grows with its square
EDGE = 10  # rows, whose mean is a stretch's level at either end
LONG_GAP = 100  # rows, after which a level is taken as new
WEEK, ROUNDS = 7, 100


class Part(NamedTuple):
    lag: int
    persistence: float

    @property
    def prefix(self) -> str:
        """Of its variable's name."""
        kind = "drift" if self.lag == 1 else f"season_{self.lag}"
        return kind if self.persistence == 1 else f"passing_{kind}"


def fit_walks(errors: Floats, design: Design, lags: list[int]) -> tuple[list[Part], Floats]:
    """From errors in the design's rows. A part is kept if it pays for itself, as an edge must.

    The variances have shape (1 + parts, variables): of the noise, and of each part's steps, or 0.
    """
    # The days of a week can change together, which takes a seventh of the states.
    days = {lag: lag // WEEK for lag in lags if lag > 2 * WEEK and not lag % WEEK}
    costly = {lag for lag in days if lag * errors.shape[1] > MOST_SEASONAL_STATES}
    lags = sorted({*lags, *days.values()} - costly)
    parts = [Part(lag, 1) for lag in lags]
    parts += [Part(lag, FADING_LEVEL if lag == 1 else FADING_SEASON) for lag in lags]
    series, _ = _joined(errors, design, max(lags))
    shapes = _spectra(parts, np.pi * np.arange(1, len(series)) / len(series), len(series))
    # Frequencies at which all parts are alike are pooled, so that the rounds cost next to nothing.
    bands = np.unique(np.round(2 * np.log(shapes)), axis=0, return_inverse=True)[1].ravel()
    powers = dct(series, axis=0, norm="ortho")[1:] ** 2 * len(series) / len(errors)
    shapes, powers = (pd.DataFrame(a).groupby(bands).mean().to_numpy() for a in (shapes, powers))
    counts, powers = np.bincount(bands), powers + np.finfo(float).tiny ** 0.25

    def fitted(kept: Bools) -> tuple[Floats, Floats]:
        variances = kept * np.median(powers, axis=0) / np.median(shapes, axis=0)[:, None]
        for _ in range(ROUNDS):
            expected = shapes @ variances
            variances *= shapes.T * counts @ (powers / expected**2)
            variances /= shapes.T * counts @ (1 / expected)
        return variances, counts @ (np.log(expected) + powers / expected)

    kept = np.ones((1 + len(parts), errors.shape[1]), bool)
    gains, deviances = np.zeros(kept.shape), fitted(kept)[1]
    for row in range(len(parts), 0, -1):
        kept[row] = False
        gains[row] = fitted(kept)[1] - deviances
        kept[row] = gains[row] > default_penalty(len(errors), design.size)
        deviances += gains[row] * ~kept[row]
    kept[1] = kept[1:].any(axis=0)  # a level that moves at all may not come back
    states = (kept.T * [0, *(lag * (lag > 1) for lag, _ in parts)]).T.ravel()
    order = np.argsort(-gains.ravel() / states.clip(1), kind="stable")
    kept.flat[order[(states[order].cumsum() > MOST_SEASONAL_STATES) & (states[order] > 0)]] = False
    variances = fitted(kept)[0] * errors.any(axis=0)
    variances[1] = np.maximum(
        variances[1], kept[1] * variances[0] / len(series) ** 2
    )  # still unseen
    return parts, variances


def whitened(errors: Floats, design: Design, lags: list[int], steps: int) -> tuple[Floats, Floats]:
    """The innovations that the parts leave, at variance 1, and the errors' response by step.

    Kolmogorov's formula gives the response from the spectrum.
    """
    parts, variances = fit_walks(errors, design, lags)
    series, places = _joined(errors, design, max(lags))
    length = 2 * next_fast_len(len(series))
    spectra = _spectra(parts, 2 * np.pi * rfftfreq(length), len(series)) @ variances
    cepstrum = irfft(np.log(spectra.clip(1e-200)), axis=0)[: length // 2]
    cepstrum[0] /= 2
    transfer = np.exp(rfft(cepstrum, length, axis=0))
    innovations = irfft(rfft(series, length, axis=0) / transfer, axis=0)[places]
    return innovations, irfft(transfer, axis=0)[:steps]


def _spectra(parts: list[Part], frequencies: Floats, steps: int) -> Floats:
    """Shape (frequencies, 1 + parts): of the noise and the parts. So many steps blur a peak."""
    lags, shares = np.transpose(parts)
    inverse = abs(1 - shares * np.exp(1j * np.outer(frequencies, lags))) ** 2 + (lags / steps) ** 2
    return np.column_stack([np.ones(len(frequencies)), 1 / inverse])


def _joined(errors: Floats, design: Design, period: int) -> tuple[Floats, Ints]:
    """One series in which each row keeps its phase and no sequence begins with a jump; its rows."""
    table, gaps = pd.DataFrame(errors), np.diff(design.rows, prepend=0) > LONG_GAP
    sequences = design.sequences[design.rows] + gaps.cumsum()
    starts, ends = (
        rows.groupby(sequences[rows.index]).mean()
        for rows in (table.groupby(sequences).head(EDGE), table.groupby(sequences).tail(EDGE))
    )
    table -= (starts - ends.shift(fill_value=0)).cumsum().loc[sequences].to_numpy()
    moves = np.diff(np.rint(design.times[design.rows]).astype(int))
    places = np.append(0, np.cumsum((moves - 1) % period + 1))
    levels = table.ewm(span=2 * EDGE).mean().set_axis(places).reindex(range(places[-1] + 1)).ffill()
    series = levels.to_numpy(copy=True)
    series[places] = table
    return series, places
