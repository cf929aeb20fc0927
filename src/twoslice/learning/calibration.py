"""The limit of `monitor`, from training rows that the weights were not fitted to."""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dtbtrs
from scipy.sparse import csr_array

from twoslice.compute import Bools, Floats, by_columns
from twoslice.inference.blame import OUTLIER, SMOOTHING, WINDOW, describe_normal, table_checksum
from twoslice.learning.cleaning import CODE, Cleaned
from twoslice.learning.fitting import Fit
from twoslice.learning.held_out_errors import BLOCKS, HeldOutErrors
from twoslice.model.model import Model
from twoslice.model.normal import SHARES

FEW_ROWS = 1000


def with_normal(
    model: Model, fit: Fit, held_out: HeldOutErrors, table: Floats, cleaned: Cleaned, threads: int
) -> Model:
    """`table` has the readings as they were given."""
    final, found, rows = held_out.transition, held_out.scores, held_out.design.rows
    design, whole, count, aside = final.design, fit.whole, fit.usable.sum(), cleaned.set_aside
    readings = np.where(np.isnan(cleaned.design.values), np.nan, table) if len(aside) else table
    noise = final.noise
    residuals = np.full((len(rows), len(whole.names)), np.nan)
    residuals[:, fit.usable] = found[:, :count]
    for name, (rise, _) in whole.counters.items():
        now, before = readings[[rows, rows - 1], (v := whole.names.index(name))]
        residuals[:, v] = (now - before - rise) / model.conditional(name).deviations[0]
    residuals[np.isnan(readings[rows]) | whole.is_class] = np.nan

    def chart(columns: slice) -> Floats:
        return blame_of(residuals[:, columns], whole.is_numeric[columns])

    blame, leans = by_columns(chart, len(whole.names), threads)
    if design.factors:  # `monitor` also charts the readings before it knows the factors' news
        sources, targets, weights, *_ = final.edges
        shared = csr_array((weights / noise[targets], (sources, targets)), (design.size,) * 2)
        shared = shared[design.past + count :, :count].toarray() * noise[count:, None]
        residuals[:, fit.usable] += found[:, count:] @ shared
        residuals[:, fit.usable] /= np.sqrt(1 + np.square(shared).sum(axis=0))
        blame = np.maximum(blame, by_columns(chart, len(whole.names), threads)[0])
    normal, scores = describe_normal(model, whole.names, readings, blame, is_broad=True)

    # Each quantile gains its standard error, and is at least that of as many Gaussian readings.
    shares = SHARES[: max(np.sum(SHARES * len(rows) >= 3), 5)]
    gaussian = np.sqrt(2 * np.log1p(count * (1 + bool(design.factors)) / -np.log1p(-shares)))
    by_block = [np.quantile(each, 1 - shares) for each in np.array_split(scores, BLOCKS)]
    limits = np.quantile(scores, 1 - shares) + np.std(by_block, axis=0) / np.sqrt(BLOCKS - 1)
    # Errors that lean one way for spells are understated by a short table, which has few spells.
    excess = np.quantile(np.minimum(leans.max(axis=1), scores), 1 - shares) - gaussian
    limits += excess.clip(0) * min(FEW_ROWS / len(design.rows), 3)
    limits = np.maximum.accumulate(np.maximum(limits, gaussian))
    # `monitor` reads the codes as empty cells.
    known = (
        table_checksum(table, whole.is_numeric, threads)
        - aside.value[aside.reason == CODE].abs().sum()
    )
    normal = replace(
        normal, limits=limits.tolist(), table_checksum=float(known), checksum=model.checksum()
    )
    return replace(model, normal=normal)


def blame_of(residuals: Floats, is_numeric: Bools) -> Floats:
    """As in `monitoring/charts.py`, with no kernel to compile; and its part for a shift."""
    sizes = abs(residuals := np.vstack([np.nan * is_numeric, residuals]))
    tamed = np.minimum(sizes, OUTLIER * (1 + np.log(np.fmax(sizes / OUTLIER, 1))))
    moments = np.copysign(np.fmax(tamed, 0), residuals) * is_numeric, np.nan_to_num(tamed**2, nan=1)
    band = np.tile([[1], [SMOOTHING - 1]], len(residuals))  # an exponential average, as equations
    weights = np.where(np.arange(len(residuals)), SMOOTHING, 1)[:, None]
    means, squares = (dtbtrs(band, weights * each, "L", diag="U")[0] for each in moments)
    variances = np.maximum(squares - means**2, 1)
    blame = np.fmax(sizes, np.sqrt(WINDOW * (means**2 + (variances - 1 - np.log(variances)))))
    return np.array([blame, np.sqrt(WINDOW) * abs(means)])[:, 1:]
