"""The rows of many small regressions, in batches that numpy can solve together."""

from collections.abc import Iterator, Sequence

import numpy as np

from twoslice.compute import Floats, spans
from twoslice.compute.jobs import check_stop
from twoslice.learning.baseline import class_indicators
from twoslice.learning.design import Design

CELLS = 500_000  # in a batch
RIDGE = 1e-10


class Batches:
    """A design's standardised columns, less what a constant, the class and the factors explain."""

    def __init__(self, design: Design) -> None:
        self.design = design
        factors = self._cells(np.flatnonzero(design.is_factor))
        given = np.vstack(
            [np.ones(len(design.rows)), class_indicators(design)[design.rows].T, factors]
        )
        sizes, directions = np.linalg.eigh(given @ given.T)
        real = sizes > RIDGE * sizes[-1]
        self._basis = (directions[:, real] / np.sqrt(sizes[real])).T @ given

    def of(self, families: Sequence[Sequence[int]]) -> Iterator[tuple[list[int], Floats]]:
        """The places of some families of one size, and their cells: (families, columns, rows)."""
        by_size: dict[int, list[int]] = {}
        for place, family in enumerate(families):
            by_size.setdefault(len(family), []).append(place)
        for size, places in by_size.items():
            for span in spans(0, len(places), 1 + CELLS // (size * len(self.design.rows))):
                check_stop()
                columns, where = np.unique([families[i] for i in places[span]], return_inverse=True)
                cells = self._cells(columns)
                cells -= cells @ self._basis.T @ self._basis
                yield places[span], cells[where.reshape(-1, size)]

    def _cells(self, columns: np.ndarray) -> Floats:
        design, variables = self.design, self.design.variables[columns, None]
        return (design.cells(columns) - design.centres[variables]) / design.scales[variables]


def influences(inputs: Floats) -> Floats:
    """What each row adds to each slope, for each unit of its output. The shape is the inputs'."""
    among = inputs @ inputs.mT + RIDGE * inputs.shape[-1] * np.eye(inputs.shape[-2])
    return np.linalg.inv(among) @ inputs


def residuals(cells: Floats, outputs: int) -> Floats:
    """What each family's other columns leave of its first so many."""
    own, inputs = cells[:, :outputs], cells[:, outputs:]
    return own - own @ influences(inputs).mT @ inputs
