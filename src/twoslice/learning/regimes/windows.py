"""Short runs of consecutive rows, within which the regime is likely to stay the same."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.learning.class_chain import ages_of
from twoslice.learning.design import Design

MOST_WINDOWS = 600  # clustering takes their square in memory, and their cube in time


class Windows(NamedTuple):
    rows: int  # how many there are, in a window or not
    places: Ints  # among the rows, of those in a window
    steps: Ints  # the same, among the table's steps
    sizes: Ints

    def means(self, values: Floats) -> Floats:
        """`values` has a row for each of the steps."""
        return np.add.reduceat(values, self.sizes.cumsum() - self.sizes) / self.sizes[:, None]

    def spread(self, values: Floats) -> Floats:
        """Gives each row its window's values, or zeros."""
        by_row = np.zeros((self.rows, values.shape[1]))
        by_row[self.places] = values.repeat(self.sizes, axis=0)
        return by_row


def windows_of(rows: Ints, length: int) -> Windows:
    """Evenly spaced. None crosses a break, and none is under half as long as the longest."""
    of_row = np.cumsum(ages_of(rows) % length == 0) - 1
    sizes = np.bincount(of_row, minlength=1)
    full = np.flatnonzero((2 * sizes >= sizes.max()) & (sizes > 0))
    kept = full[np.linspace(0, len(full) - 1, min(len(full), MOST_WINDOWS), dtype=int)]
    places = np.flatnonzero(np.isin(of_row, kept))
    return Windows(len(rows), places, rows[places], sizes[kept])


def standardised(design: Design, steps: Ints, columns: Ints) -> Floats:
    """Shape (steps, columns), in single precision."""
    variables = design.variables[columns]
    cells = design.values[steps[:, None] - design.lags[columns], variables]
    return ((cells - design.centres[variables]) / design.scales[variables]).astype(np.float32)
