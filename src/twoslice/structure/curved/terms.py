"""The terms that a column has beside its line. The last axis of all cells is the rows."""

from collections.abc import Callable

import numpy as np

from twoslice.compute import Floats

TERMS = 5  # a line and its bends
KNOTS = np.linspace(0.02, 0.98, TERMS + 1)  # as quantiles
UNEVEN = 0.03, 15  # a share of a size's variance, and what chance adds to it times the rows
LEAST_BEND = 1e-6  # of a term's variance, beyond the others

Shape = tuple[int, ...]  # the column of a curve, or the two of a product
Treatment = Callable[[Floats], Floats]  # it makes of a reading what the reading's line is


def standardised(cells: Floats) -> Floats:
    """With mean 0 and length 1; or 0 for a constant."""
    cells = cells - cells.mean(axis=-1, keepdims=True)
    lengths = np.sqrt(np.vecdot(cells, cells))[..., None]
    return cells / np.where(lengths > 0, lengths, 1)


def orthonormal_bends(
    readings: Floats, treat: Treatment | None = None, lines: Floats | None = None
) -> Floats:
    """Shape (columns, TERMS - 1, rows): what a natural cubic spline adds to a line.

    The readings are standardised, and so are the `lines` that any treatment makes of them.
    """
    ordered, length = np.sort(readings), readings.shape[1]
    low, *inner, high = ordered[:, (KNOTS * (length - 1)).round().astype(int)].T[..., None]
    width = np.where(high > low, high - low, np.inf)
    places = ((readings - low) / width).clip(-1, 2)[:, None]  # a wild value gets no term of its own
    knots = np.stack([low, *inner], axis=1) - low[:, None]
    # Partly even, so that ties leave the knots apart.
    knots = 0.75 * knots / width[:, None] + 0.25 * np.arange(TERMS)[:, None] / TERMS
    past, beyond = (places - knots.astype(places.dtype)).clip(0), (places - 1).clip(0)
    cubes = (past * past * past - beyond * beyond * beyond) / (1 - knots).astype(places.dtype)
    bends = _less_line(standardised(cubes[:, :-1] - cubes[:, -1:]), readings)
    if treat and lines is not None:
        bends = treat(bends.reshape(-1, length)).reshape(bends.shape)
        bends = _less_line(bends - bends.mean(axis=2, keepdims=True), lines)
    sizes, directions = np.linalg.eigh(bends @ bends.mT)
    # A flag has no bend, and a reading with three values has one.
    is_spare = np.arange(TERMS - 1, 0, -1) >= np.count_nonzero(np.diff(ordered), axis=1)[:, None]
    sizes[is_spare | (sizes < LEAST_BEND)] = np.inf
    return (directions / np.sqrt(sizes[:, None])).mT @ bends


def _less_line(bends: Floats, lines: Floats) -> Floats:
    return bends - bends @ lines[..., None] * lines[:, None]


def is_uneven(noise: Floats, readings: Floats) -> bool:
    """Whether its size clearly depends on one of the readings."""
    readings, sizes = standardised(readings), standardised(abs(noise))
    shares = (readings @ sizes) ** 2 + np.square(orthonormal_bends(readings) @ sizes).sum(axis=1)
    return bool(shares.max() > UNEVEN[0] + UNEVEN[1] / len(noise))


def product_gains(readings: Floats, residuals: Floats) -> Floats:
    """For each pair, a squared z-score that allows for uneven noise. The lower triangle is 0."""
    weighted = readings * residuals
    variances = np.square(weighted) @ np.square(readings).T
    return np.triu(np.square(weighted @ readings.T) / variances.clip(1e-35), 1)
