"""Checks for levels and trends.

A graph that lacks these makes up for them with false edges, and leaves little in its residuals.
So the readings themselves are screened, and the suspects tested in regressions of their own.
"""

import numpy as np
from scipy.special import fdtrc, ndtr

from twoslice.compute import Floats
from twoslice.learning.checks.residuals import SUSPECTS, Finding, Residuals, robust_score
from twoslice.model.baseline import waves_at

SCREEN = 9.0  # a squared z-score that is worth a test
NEIGHBOURS = 10  # frequencies on each side, which give the level of the noise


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
        if term.std() > 1e-6 and ndtr(-robust_score(left * term[:, 0])) < residuals.level / 2:
            found.append(residuals.targets[index])
    return (
        Finding("levels", residuals.names(found), choices._replace(levels=True)) if found else None
    )


def check_trend(residuals: Residuals) -> Finding | None:
    """A trend from each sequence's own start is one in common time, with a level for each."""
    remedy = residuals.fit.choices._replace(trend=True)
    if residuals.fit.choices.trend:
        return None
    if not (found := _trending(residuals)) and (aligned := residuals.from_starts()):
        found, remedy = _trending(aligned), remedy._replace(levels=True)
    return Finding("trend", residuals.names(found), remedy) if found else None


def _trending(residuals: Residuals) -> list[int]:
    if not (times := residuals.design.times[residuals.design.present]).std():
        return []
    screen = ((times - times.mean()) @ residuals.series / times.std()) ** 2 / len(times)
    ramp, nearby = residuals.ramp, np.arange(1, NEIGHBOURS // 2 + 2) / residuals.span
    return [
        variable
        for variable in residuals.targets[_suspects(screen)]
        # Many false parents can hide a trend, and without parents a slow input can pass for one.
        if any(
            chance_of_terms(residuals, variable, ramp, ramp[:, :0], nearby, with_parents) < level
            for with_parents, level in ((True, residuals.level), (False, residuals.level**2))
        )
    ]


def _suspects(screen: Floats) -> list[int]:
    return [index for index in np.argsort(-screen)[:SUSPECTS] if screen[index] > SCREEN]


def chance_of_terms(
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
