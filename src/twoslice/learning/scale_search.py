"""Which columns need a scale.

A screen picks the columns whose steps vary with their level. Each takes the scale that fits it
best, if that wins on held-out rows. As odd noise alone can earn that much, the scale must then
also win where the noise may have any shape.
"""

from collections.abc import Iterator

import numpy as np

from twoslice.compute import Bools, Floats, Ints, spans
from twoslice.learning.design import Design
from twoslice.learning.judge import HELD_OUT, is_gain
from twoslice.learning.scale_fit import LEAST_ROWS, OUTSIDE, OwnPast, own_past, spread_out
from twoslice.model.scales import Scale
from twoslice.structure.scores import default_penalty

SAMPLE = 512  # rows
BLOCK = 256  # columns
SUSPECT, ERRORS = 0.13, 2  # a correlation, and in standard errors. A scale that gains shows more
POWERS = (Scale("log"), Scale("power", (0.5,)), Scale("power", (0.25,)))  # the likeliest first
HEADROOM = (1.01, 1.1)  # a share's high, over its highest reading
SETTLED = 0.8  # of the highest reading, which a share reaches in both halves of the time
SEAM = 0.05  # of a turn, at each end
UNEVEN = 30  # the most by which the readings at one end are denser than at the other
SYMMETRIC = 3  # standard errors of a skewness
PARTNERS = 30  # the most cells of other columns in a regression


def search_scales(design: Design) -> dict[int, Scale]:
    if len(design.rows) < LEAST_ROWS:
        return {}
    may_bend, may_wrap = _screen(design) & design.is_varying
    angles, bends, oddness = {}, {}, np.zeros(len(design.names))
    for variable in np.flatnonzero(may_bend | may_wrap).tolist():
        column = design.values[:, variable]
        scales = _bends(column, design.times) if may_bend[variable] else []
        if may_wrap[variable] and (angle := wrapping_angle(design, variable)):
            scales.append(angle)
        if not scales or not (past := own_past(design, variable)):
            continue
        scale = best_scale(past, column, [Scale(), *scales])
        if scale.kind == "angle":  # it may wrap only once, and perhaps not in the later rows
            angles[variable] = scale
        elif scale.bends:
            is_early = np.arange(len(past.rows)) < (1 - HELD_OUT) * len(past.rows)
            bent, linear = (past.fit(each, fitted=is_early).densities for each in (scale, Scale()))
            if is_gain((bent - linear)[~is_early], default_penalty(len(bent), design.size) / 2):
                bends[variable], oddness[variable] = scale, np.mean(bent - linear)
    bends = _confirmed(design, bends, oddness) if bends else {}
    return angles | {v: _for_decay(bends[v], design.values[:, v], design.times) for v in bends}


def _for_decay(scale: Scale, column: Floats, times: Floats) -> Scale:
    """The logarithm if the column dies away: a trend on a root would run on through 0."""
    column, times = column[is_known := ~np.isnan(column)], times[is_known]
    if scale.kind != "power" or not np.ptp(times):
        return scale
    roots, logs = scale.apply(column), (log := Scale("log").placed(column)).apply(column)
    with_root, with_log = np.asarray(np.corrcoef([times, roots, logs]))[0, 1:]
    end = roots.mean() + with_root * roots.std() * (times.max() - times.mean()) / times.std()
    return log if with_log < with_root < 0 and scale.invert(end) < scale.knots[0] else scale


def _screen(design: Design) -> Bools:
    """For each variable: whether its steps vary with its level, and whether it may wrap around.

    For a Gaussian series, the difference of two neighbours is independent of their sum.
    """
    rows = spread_out(design.rows, SAMPLE)
    least, most = np.fmin.reduce(design.values), np.fmax.reduce(design.values)
    now, seam = design.values[rows], SEAM * (most - least)
    at_ends = ((now < least + seam) | (now > most - seam)).mean(axis=0) > OUTSIDE
    may_bend = (now < 0).mean(axis=0) < 2 * OUTSIDE
    now, before = (design.values[rows - lag].compress(may_bend, 1).clip(0) for lag in (0, 1))
    steps, sums = _standardised(abs(now - before)), _standardised(now + before)
    rise, bulge = ((steps * each).sum(axis=0) for each in (sums, -_standardised(abs(sums))))
    may_bend[may_bend] = np.fmax(abs(rise), bulge) > max(SUSPECT, ERRORS / len(rows) ** 0.5)
    return np.array([may_bend, at_ends & (np.minimum(abs(least), abs(least + most)) < seam)])


def _standardised(cells: Floats) -> Floats:
    """Columns with a mean of 0 and a length of 1. An empty cell gets the mean."""
    is_known = ~np.isnan(cells)
    cells = np.where(is_known, cells - cells.sum(axis=0, where=is_known) / is_known.sum(axis=0), 0)
    return cells / np.maximum(np.linalg.norm(cells, axis=0), np.finfo(float).tiny)


def _bends(column: Floats, times: Floats) -> list[Scale]:
    """The likeliest come first. A share's readings fill both halves of its range."""
    cells = column[~np.isnan(column)]
    if np.mean(cells < 0) > OUTSIDE:
        return []
    most = float(cells.max())
    is_share = OUTSIDE < np.mean(cells > most / 2) < 1
    highs = [10.0 ** np.ceil(np.log10(most)), most, *(float(f"{most * n:.4g}") for n in HEADROOM)]
    if len({*(times[column > SETTLED * most] > np.median(times))}) < 2:  # it may pass any estimate
        highs = [high for high in highs[:1] if high in (1, 100) and (cells % 1).any()]
    return [*POWERS, *(Scale("share", (0.0, high)) for high in highs if is_share)]


def best_scale(past: OwnPast, column: Floats, scales: list[Scale]) -> Scale:
    """The first of these that fits about as well as any."""
    scales = [scale.placed(column) for scale in scales]
    fits = np.array([past.fit(scale).densities.mean() for scale in scales])
    return scales[np.argmax(fits >= fits.max() - past.least_gain)]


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
    # Independent readings that are spread evenly would do all that too, at a quarter turn a step.
    is_ordinary &= np.mean(np.minimum(abs(steps), span - abs(steps))) < span / 5
    if not is_ordinary or gaps.max() > min(4 * SEAM * span, UNEVEN * gaps.min()):
        return None
    usual = (each for each in (2 * np.pi, 24.0, 360.0) if 1 - SEAM < span / each < 1.001)
    return Scale("angle", (next(usual, float(f"{span + gaps.min() / 3:.5g}")),)).placed(column)


def _confirmed(design: Design, scales: dict[int, Scale], oddness: Floats) -> dict[int, Scale]:
    """Those that also gain where the noise may have any shape, and other columns are known.

    A regression's gain counts for its target, and for each regressor by its partial correlation.
    So the parts of a total stay linear. A logarithm that makes the noise symmetric wins a tie.
    `oddness` is what each column's scale gained with Gaussian noise.
    """
    values, gains = design.values.copy(), np.zeros(len(design.names))
    for variable, scale in scales.items():
        values[:, variable] = scale.apply(values[:, variable].clip(*scale.knots))
    for variable, lags, partners in _partners(values, design.rows, oddness):
        is_touched = design.is_numeric[variable] and scales.keys() & {variable, *partners}
        if not is_touched or not (past := own_past(design, variable)):
            continue
        cells, scale = (past.rows[:, None] - lags, partners), scales.get(variable, Scale())
        linear = past.fit(Scale(), _standardised(design.values[cells]).T)
        bent = past.fit(scale, _standardised(values[cells]).T)
        gain = np.mean(bent.free_densities(bent.is_usual) - linear.free_densities(bent.is_usual))
        np.add.at(gains, partners, gain * np.fmax(bent.partials, linear.partials)[: len(partners)])
        skew = np.mean(bent.residuals[bent.is_usual] ** 3) * np.sqrt(len(past.rows) / 6)
        wins_tie = scale.kind == "log" and abs(skew) < SYMMETRIC
        gains[variable] += gain + (past.least_gain if wins_tie else -past.least_gain)
    return {variable: scale for variable, scale in scales.items() if gains[variable] > 0}


def _partners(values: Floats, rows: Ints, oddness: Floats) -> Iterator[tuple[int, Ints, Ints]]:
    """Each variable, with the lags and the columns of the cells that are most related to it.

    Within a step these are of odder columns, as a cause's noise is odder than its effect's.
    """
    rows, count = spread_out(rows, 2 * SAMPLE), len(oddness)
    sample = _standardised(np.hstack([values[rows], values[rows - 1]])).astype(np.float32)
    for block in spans(0, count, BLOCK):
        for variable, links in enumerate(abs(sample[:, block].T @ sample), block.start):
            links[:count][oddness < oddness[variable]] = links[variable::count] = 0
            size = min(PARTNERS, len(rows) // 20, np.count_nonzero(links))
            yield variable, *np.divmod(np.argsort(-links)[:size], count)
