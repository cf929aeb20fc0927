"""Which columns need a scale: a screen, then each suspect by itself, and then beside the others."""

from collections import Counter
from functools import partial

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.judge import is_gain
from twoslice.learning.scale_fit import (
    LEAST_ROWS,
    MOST_ROWS,
    OUTSIDE,
    TOPS,
    OwnPast,
    ScaleTrial,
    held_out,
    own_past,
    placed,
    spread_out,
)
from twoslice.model.scales import Scale

GLANCE, SAMPLE = 64, 1000  # rows
MOST_CELLS = 1_000_000  # that are compared across columns
SUSPECT = 0.13  # a correlation. A scale that gains enough shows more
LEAST_GAIN, LEAST_GAIN_BY_ROW = 5, 0.01  # nats
DOUBT, MOST_HINT = 3, 12  # nats: the worth of one sign of a scale, and of all other columns'
BENEFIT = 0.5  # of the doubt, so that columns which show nothing do not count against a scale
HEADROOM = (1, 1.002, 1.01, 1.04, 1.15, 1.5)  # a share's high, over its highest reading
SEAM = 0.05  # of a turn, at each end
UNEVEN = 30  # the most by which the readings at one end are denser than at the other
MOST_PARTNERS, PARTNERS = 600, 20  # columns in one regression, and for each that is judged


def bounded_columns(design: Design) -> dict[int, Scale]:
    """Linear scales, for the columns that have a range."""
    glance = design.values[spread_out(design.present, 4 * GLANCE)]
    least, most = np.fmin.reduce(glance), np.fmax.reduce(glance)
    may_touch = least <= 0.2 * (spread := most - least)
    for top in TOPS:
        may_touch |= abs(top - most) <= 0.2 * spread
    is_whole = ~(glance[:GLANCE] % 1 > 0).any(axis=0)
    suspects = _is_free(design) & (least >= 0) & (may_touch | is_whole)
    scales = {v: placed(Scale(), design, v) for v in np.flatnonzero(suspects).tolist()}
    return {variable: scale for variable, scale in scales.items() if scale != Scale()}


def search_scales(design: Design) -> dict[int, Scale]:
    if len(design.rows) < LEAST_ROWS:
        return {}
    may_rise, may_level, may_wrap = _screen(design) & _is_free(design)
    scales, evidence, options = {}, {}, {}
    for variable in np.flatnonzero(may_rise | may_level | may_wrap).tolist():
        angle = wrapping_angle(design, variable) if may_wrap[variable] else None
        may_bend = may_rise[variable] or may_level[variable]
        if not (angle or may_bend) or not (past := own_past(design, variable)):
            continue
        linear = past.fit(Scale())
        trials = _bends(design, variable, past, may_level[variable]) if may_bend else []
        best = max([linear, *trials], key=lambda trial: trial.total)
        # It may wrap only once, and perhaps not in the later rows.
        if angle and past.fit(angle).total > best.total + LEAST_GAIN:
            scales[variable] = angle
        elif _beats(best, linear, past):
            evidence[variable] = _evidence(linear, best, len(past.groups) > 1)
            close = [each.scale for each in trials if each.total >= best.total - _least_gain(past)]
            options[variable] = {(scale.kind, scale.numbers[:1]): scale for scale in close}

    # Where a column's own evidence is weak, it goes with the others.
    others = sum(np.clip(spread, -DOUBT, DOUBT) + BENEFIT for spread, _ in evidence.values())
    hint = np.clip(others, -MOST_HINT, 0)
    options = {v: options[v] for v in options if sum(evidence[v]) + hint > 0}
    votes = Counter(kind for close in options.values() for kind in close)
    scales |= {v: close[max(close, key=votes.__getitem__)] for v, close in options.items()}
    while linear_ones := _better_linear(design, scales):
        scales = {v: scales[v] for v in scales if v not in linear_ones}
    return scales


def _is_free(design: Design) -> Bools:
    return design.is_numeric & ~design.is_steady


def _screen(design: Design) -> Bools:
    """For each variable: whether its steps grow with it, shrink near its top, or may wrap around.

    For a Gaussian series, the difference of two neighbours is independent of their sum.
    """
    found = np.zeros((3, len(design.names)), bool)
    glance = design.values[spread_out(design.rows, 4 * GLANCE)]
    least, most = np.fmin.reduce(design.values), np.fmax.reduce(design.values)
    seam = SEAM * (most - least)
    at_ends = ((glance < least + seam) | (glance > most - seam)).mean(axis=0) > OUTSIDE
    found[2] = at_ends & (np.minimum(abs(least), abs(least + most)) < seam)
    suspects = np.flatnonzero(((glance < 0).mean(axis=0) < 3 * OUTSIDE) & (most > least))
    for size, errors in ((4 * GLANCE, 1.3), (SAMPLE, 2.5)):
        rows = spread_out(design.rows, size)
        now, before = (design.values[rows - lag].take(suspects, 1).clip(min=0) for lag in (0, 1))
        steps, sums = _centred(abs(now - before)), _centred(now + before)
        rise, bulge = _z(steps, sums), -_z(steps, _centred(abs(sums)))
        signs = np.array([rise, np.fmax(-rise, bulge)]) > max(errors, SUSPECT * len(rows) ** 0.5)
        found[:2, suspects], suspects = signs, suspects[signs.any(axis=0)]
    return found


def _centred(cells: Floats) -> Floats:
    """Along the first axis, with 0 for NaN."""
    if (known := ~np.isnan(cells)).all():
        return cells - cells.mean(axis=0)
    return np.where(known, cells - cells.sum(axis=0, where=known) / known.sum(axis=0), 0)


def _z(one: Floats, other: Floats) -> Floats:
    """The correlation of centred columns, in standard errors."""
    dot = partial(np.einsum, "i...,i...")
    return np.nan_to_num(dot(one, other) * np.sqrt(len(one) / dot(one, one) / dot(other, other)))


def wrapping_angle(design: Design, variable: int) -> Scale | None:
    """It jumps from end to end by what are ordinary steps on a circle, and is no mere clock."""
    column = design.values[:, variable]
    steps = column[design.rows] - column[design.rows - 1]
    span, steps = np.nanmax(column) - np.nanmin(column), steps[abs(steps) > 0]
    if not (abs(steps) > (1 - 2 * SEAM) * span).any():
        return None
    distinct, jumps = np.unique(column[~np.isnan(column)]), abs(steps) > span / 2
    if len(distinct) < LEAST_ROWS or np.isclose(steps, np.median(steps), atol=0).mean() > 0.9:
        return None
    gaps = distinct[[3, -1]] - distinct[[0, -4]]
    is_ordinary = np.median(span - abs(steps[jumps])) ** 2 < 4 * np.mean(steps[~jumps] ** 2)
    if not is_ordinary or gaps.max() > min(4 * SEAM * span, UNEVEN * gaps.min()):
        return None
    usual = (each for each in (2 * np.pi, 24.0, 360.0) if 1 - SEAM < span / each < 1.001)
    return placed(Scale("angle", (next(usual, float(span + gaps.min() / 3)),)), design, variable)


def _bends(design: Design, variable: int, past: OwnPast, may_level: bool) -> list[ScaleTrial]:
    """The likeliest kinds come first. A share is among them if it beats every power."""

    def tried(kind: str, *numbers: float) -> ScaleTrial:
        return past.fit(placed(Scale(kind, numbers), design, variable))

    column = design.values[:, variable]
    if np.sum(column < 0) > OUTSIDE * np.sum(~np.isnan(column)):
        return []
    powers = [tried("log"), tried("power", 0.5), tried("power", 0.25)]
    power, most = max(powers, key=lambda each: each.total), float(np.nanmax(column))
    if not (may_level or tried("share", 0, most * HEADROOM[-2]).total > power.total):
        return powers
    share = max((tried("share", 0, most * each) for each in HEADROOM), key=lambda each: each.total)
    if share.total < power.total + LEAST_GAIN:
        return powers
    rounded = tried("share", 0, 10 ** np.ceil(np.log10(most)))  # only now may the units matter
    return [*powers[:2], rounded if rounded.total > share.total - LEAST_GAIN else share, powers[2]]


def _beats(trial: ScaleTrial, other: ScaleTrial, past: OwnPast) -> bool:
    gains = trial.densities - other.densities
    is_better = gains[~past.later].sum() > 0 and gains.sum() > _least_gain(past)
    return bool(is_better and is_gain(gains[past.later]))


def _least_gain(past: OwnPast) -> float:
    return max(LEAST_GAIN, LEAST_GAIN_BY_ROW * len(past.later))


def _evidence(linear: ScaleTrial, bent: ScaleTrial, has_groups: bool) -> tuple[float, float]:
    """Two terms of the log odds that the scale is real, and the noise not merely skewed.

    The right scale gives the noise the same spread at every level. It also tends to make it
    Gaussian, where a wrong one only makes it less odd.
    """
    slopes = _centred(bent.scale.log_slopes(bent.scale.invert(bent.predictions)))
    trends, oddities = [], []
    for _, _, residuals, _, believed in (linear, bent):
        sizes = abs(residuals - np.median(residuals)).argsort().argsort()
        trends.append(float(_z(_centred(sizes.astype(float)), slopes)))
        usual = _centred(residuals[believed > 0.5])
        skew, kurtosis = (np.mean((usual / usual.std()) ** power) for power in (3, 4))
        oddities.append(len(usual) * (skew**2 / 12 + (kurtosis - 3) ** 2 / 48))  # in nats
    is_mended = oddities[1] < oddities[0] / 4 + (0 if has_groups else DOUBT)
    shape = DOUBT if is_mended else -np.inf if has_groups else -2 * DOUBT
    return (trends[0] ** 2 - trends[1] ** 2) / 2, shape


def _better_linear(design: Design, scales: dict[int, Scale]) -> set[int]:
    """The columns that the others predict better with no scales, as they do a total or its part."""
    judged, rows = np.array([v for v in scales if scales[v].bends], int), design.rows
    if not len(judged):
        return set()
    if design.empty is not None:
        is_full = design.empty[:, design.is_numeric].sum(axis=1) == 0
        full = rows[is_full[rows] & is_full[rows - 1]]
        rows = full if len(full) > len(rows) / 3 else rows
    rows = spread_out(rows, np.clip(MOST_CELLS // len(design.names), MOST_PARTNERS, MOST_ROWS))
    later, plain = held_out(design, rows), design.values[rows - np.array([[0], [1]])]
    bent, log_slopes = plain.copy(), np.zeros(plain.shape[1:])
    for variable in judged:
        values = scales[variable].apply(plain[..., variable])  # a spike can be very far out
        bent[..., variable] = values.clip(*np.nanquantile(values, [OUTSIDE / 2, 1 - OUTSIDE / 2]))
        log_slopes[:, variable] = scales[variable].log_slopes(plain[0, :, variable])
    gains = _given_others(np.hstack(plain), judged, later)
    gains -= _given_others(np.hstack(bent), judged, later) + log_slopes[later][:, judged]
    return {*judged[is_gain(np.nan_to_num(gains).clip(-DOUBT, DOUBT))].tolist()}


def _given_others(cells: Floats, judged: Ints, later: Bools) -> Floats:
    """The judged columns' log densities in the later rows, each given the most related others."""
    known = _centred(cells)
    known -= known[~later].mean(axis=0)
    deviations = np.maximum(known[~later].std(axis=0), np.finfo(float).tiny)
    earlier, held = known[~later] / deviations, np.nan_to_num(known[later] / deviations)
    room, found = min(len(earlier) // 3, MOST_PARTNERS), []
    at_once = cells.shape[1] if cells.shape[1] <= room else room // PARTNERS + 1
    for block in (judged[first : first + at_once] for first in range(0, len(judged), at_once)):
        closeness = abs(earlier[:, block].T @ earlier).max(axis=0)
        others = np.setdiff1d(np.argsort(-closeness)[:room], block)
        chosen = earlier[:, columns := np.append(block, others)]
        matrix = chosen.T @ chosen / len(chosen) + 1e-9 * np.eye(len(columns))
        precision = np.linalg.solve(matrix, np.eye(len(columns), len(block)))
        errors = held[:, columns] @ precision / precision.diagonal()
        variances = np.mean(errors**2, axis=0) + 1e-9
        found.append(-(errors**2 / variances + np.log(variances)) / 2 - np.log(deviations[block]))
    return np.hstack(found)
