"""Columns that would mislead the tests of independence."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from twoslice.compute import Bools, one_blas_thread
from twoslice.data.design import Design
from twoslice.errors import listing, option, warn
from twoslice.stats.correlation import Correlations

REDUNDANT = 1e-6  # the share of a column's variance that others leave
MOST_EXPLAINED = 8
SPARE_ROWS = 20  # with fewer rows than this beyond the columns, chance makes some redundant


def usable_variables(design: Design, correlations: Correlations, has_baseline: bool) -> Bools:
    """Which variables may have edges. The others are named in warnings."""
    names, past = np.array(design.names, dtype=object), design.past
    stuck = np.bincount(design.variables, correlations.deviations == 0) > 0
    if unexpected := [name for name in names[stuck] if name not in design.steady]:
        periodic = ", or follow a trend or season exactly" * has_baseline
        advice = f"; give one that may affect the others as {option('driver')}" * has_baseline
        cause = f"they are constant or empty{periodic}"
        warn(f"left without edges, as {cause}: {listing(unexpected)}{advice}")
    with_present = correlations.matrix[np.arange(past), past + design.variables[:past]]
    counters = np.bincount(design.variables[:past], 1 - with_present <= correlations.floor) > 0
    counters &= design.responds
    if counters.any():
        warn(
            f"left without edges, as their own past fixes them: {listing(names[counters])}; "
            f"give one that may affect the others as {option('driver')}, a counter as "
            f"{option('time')}, and an identifier as {option('sequence')}"
        )
    usable = ~(stuck | counters)
    later = Correlations(correlations.matrix[past:, past:], correlations.rows)
    later = later if usable.all() else later.among(np.flatnonzero(usable))
    usable[usable] = ~_redundant(names[usable].tolist(), later)
    return usable


def _redundant(names: list[str], correlations: Correlations) -> Bools:
    """The columns that are linear functions of earlier ones."""
    matrix, rows = correlations.matrix, correlations.rows
    ridge = 10 * correlations.floor
    if rows < len(names) + SPARE_ROWS:
        least = np.sqrt(1 - correlations.floor)
        copies = [np.flatnonzero(abs(row[:column]) >= least) for column, row in enumerate(matrix)]
        redundant = np.array([len(own) > 0 for own in copies], dtype=bool)
        sources = [copies[column] for column in np.flatnonzero(redundant)[:MOST_EXPLAINED]]
    else:
        padded = matrix.astype(float)
        np.fill_diagonal(padded, 1 + ridge)
        with one_blas_thread():
            factor = cholesky(padded.T, lower=True, overwrite_a=True, check_finite=False)
        redundant = factor.diagonal() ** 2 < max(REDUNDANT, 10 * ridge)
        sources = [
            np.flatnonzero(
                abs(solve_triangular(factor[:column, :column].T, factor[column, :column])) > 0.01
            )
            for column in np.flatnonzero(redundant)[:MOST_EXPLAINED]
        ]
    columns = np.flatnonzero(redundant)
    for column, used in zip(columns, sources, strict=False):
        others = listing(names[index] for index in used)
        warn(f"{names[column]!r} is a linear function of {others}, so it is left without edges")
    if len(columns) > MOST_EXPLAINED:
        rest = listing(names[column] for column in columns[MOST_EXPLAINED:])
        warn(f"also left without edges, as linear functions of other columns: {rest}")
    return redundant
