"""Readings that are linear functions of others.

They would mislead the search, which therefore never sees them. The model keeps each as its function
with a small noise, so that data in which the relation breaks are improbable.
"""

import numpy as np
from scipy.linalg import cholesky, inv

from twoslice.compute import Bools, Ints, one_blas_thread, parallel_map, spans
from twoslice.compute.memory import threads_within_memory
from twoslice.errors import listing, warn
from twoslice.learning.design import Design
from twoslice.structure.correlations import AnyCorrelations, Correlations
from twoslice.structure.scores import default_score

REDUNDANT = 1e-6  # the share of a reading's variance that others leave, and that of its noise
MOST_EXPLAINED = 8
NEARLY_ONE = 0.999  # a rough correlation that is worth computing exactly
AT_ONCE = 192  # columns
SPARE_ROWS = 20  # with fewer rows than this beyond the columns, chance makes some redundant


def find_redundant(
    design: Design, correlations: AnyCorrelations, usable: Bools, threads: int
) -> dict[int, Ints]:
    """Each usable variable that is a linear function of others, and those. They are warned of.

    Drivers come first, as nothing affects them, and then the alphabet decides.
    """
    if not (usable := usable & design.is_numeric).any():
        return {}
    order = np.flatnonzero(usable)[np.argsort(design.responds[usable], kind="stable")]
    if correlations.rows < len(order) + SPARE_ROWS:
        found = _multiples(correlations, design.past + order, threads)
    else:
        found = _combinations(correlations.among(design.past + order))
    sources: dict[int, Ints] = {
        int(order[column]): np.sort(order[needed]) for column, needed in found.items()
    }
    for variable in list(sources)[:MOST_EXPLAINED]:
        name, others = design.names[variable], listing(design.names[v] for v in sources[variable])
        warn(f"{name!r} is a linear function of {others}, so it gets no other edges")
    if rest := [design.names[variable] for variable in sources][MOST_EXPLAINED:]:
        warn(f"also linear functions of other columns, with no other edges: {listing(rest)}")
    return sources


@one_blas_thread()
def _multiples(correlations: AnyCorrelations, columns: Ints, threads: int) -> dict[int, Ints]:
    """By their places: the columns that are a multiple of an earlier one, and the first such."""
    least = np.sqrt(1 - correlations.floor)

    def among(span: slice) -> dict[int, Ints]:
        found = {}
        for place, row in enumerate(
            correlations.rough(columns[span], columns[: span.stop]), span.start
        ):
            for earlier in np.flatnonzero(abs(row[:place]) > NEARLY_ONE):
                if abs(correlations.pairs(columns[[place]], columns[[earlier]])) >= least:
                    found[place] = np.array([earlier])
                    break
        return found

    threads = threads_within_memory(threads, 16 * AT_ONCE * len(columns))
    pieces = parallel_map(among, spans(0, len(columns), AT_ONCE), threads)
    return {place: source for piece in pieces for place, source in piece.items()}


@one_blas_thread()
def _combinations(correlations: Correlations) -> dict[int, Ints]:
    """The columns that are linear functions of earlier ones, and the others that each needs."""
    matrix, ridge = correlations.matrix, 10 * correlations.floor
    padded = matrix.astype(float)
    np.fill_diagonal(padded, 1 + ridge)
    left = cholesky(padded.T, lower=True, overwrite_a=True, check_finite=False).diagonal() ** 2
    del padded
    least = max(REDUNDANT, 10 * ridge)
    redundant, others = np.flatnonzero(left < least), np.flatnonzero(left >= least)
    if not len(redundant):
        return {}
    padded = matrix[np.ix_(others, others)].astype(float, copy=False)
    np.fill_diagonal(padded, 1 + ridge)
    precision = inv(padded.T, overwrite_a=True, check_finite=False)
    slopes = matrix[np.ix_(redundant, others)] @ precision
    # As in the search, a source must be worth its penalty, here against the small noise.
    gains = correlations.rows * slopes**2 / precision.diagonal() / least
    is_needed = gains > default_score(correlations).penalty
    return {
        int(column): others[needed] for column, needed in zip(redundant, is_needed, strict=True)
    }
