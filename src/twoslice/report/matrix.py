"""A graph as a matrix, with a named column for each source and a named row for each target."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from twoslice.report.links import COLOURS
from twoslice.report.names import text_size

NAME_SIZE, LAG_SIZE, LEAST_CELL, AXIS_TITLE = 8, 7, 11.5, 24  # points
PALEST, DARKEST = 0.15, 0.7  # on any darker cell, black digits would be hard to read


class Matrix:
    """A cell has the sign, strength and lag of its pair's strongest edge."""

    def __init__(self, labels: Mapping[str, str], edges: pd.DataFrame) -> None:
        """`labels` has the variables to draw, and `edges` are described, strongest first."""
        self._edges = edges.drop_duplicates(["source", "target"])
        self._names = _linked_together(pd.Index(list(labels)), self._edges)
        self._labels = [labels[name] for name in self._names]
        cell = max(LEAST_CELL, text_size(str(max(edges.lag, default=0)), LAG_SIZE)[0] + 2)
        self._side = cell * len(labels)
        margin = AXIS_TITLE + max(text_size(label, NAME_SIZE)[0] for label in self._labels)
        self.size = np.full(2, self._side + margin)

    def draw(self, panel: Axes) -> None:
        """The panel must have the matrix's size. The names take its left and its bottom."""
        (left, bottom, width, height), share = (
            panel.get_position().bounds,
            self._side / self.size[0],
        )
        panel.set_position(
            (
                left + width * (1 - share),
                bottom + height * (1 - share),
                width * share,
                height * share,
            )
        )
        edges, count = self._edges, len(self._names)
        columns, rows = (self._names.get_indexer(edges[end]) for end in ("source", "target"))
        cells = np.zeros((count, count, 4))
        cells[rows, columns] = to_rgba_array([COLOURS[sign] for sign in edges.sign]).reshape(-1, 4)
        cells[rows, columns, 3] = PALEST + (DARKEST - PALEST) * edges.strength.clip(0, 1)
        panel.imshow(cells, interpolation="nearest", aspect="auto")
        texts = edges.lag.astype("str") + np.where(edges.oriented, "", "?")
        for column, row, text in zip(columns, rows, texts, strict=True):
            panel.text(column, row, text, size=LAG_SIZE, ha="center", va="center_baseline")
        borders = np.arange(count - 1) + 0.5
        for draw_lines in (panel.hlines, panel.vlines):
            draw_lines(borders, -0.5, count - 0.5, color="0.88", lw=0.4)
        panel.set_xticks(range(count), self._labels, size=NAME_SIZE, rotation=90)
        panel.set_yticks(range(count), self._labels, size=NAME_SIZE)
        panel.tick_params(length=0)
        panel.set(xlabel="Source", ylabel="Target")


def _linked_together(names: pd.Index, edges: pd.DataFrame) -> pd.Index:
    ends = tuple(names.get_indexer(edges[end]) for end in ("source", "target"))
    links = csr_array((np.ones(len(edges)), ends), shape=(len(names), len(names)))
    return names[reverse_cuthill_mckee(links)]
