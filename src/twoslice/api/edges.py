"""Learned slices as the rows of `edges.csv`."""

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.estimate.regressions import SHARED
from twoslice.estimate.slices import Slice

COLUMNS = {
    "graph": "str",
    "source": "str",
    "target": "str",
    "lag": "int64",
    "oriented": "bool",
    "weight": "float64",
    "strength": "float64",
}


def edge_table(
    names: list[str], slices: dict[str, Slice], class_column: str | None, shares: Floats
) -> pd.DataFrame:
    """A weight that the class changes is averaged by the classes' `shares`."""
    size, rows = len(names), []
    for key, (graph, lines) in slices.items():
        past = graph.dag.size - size
        targets = np.repeat(np.arange(size), np.diff(lines.starts)).tolist()
        weights, strengths = (shares @ lines.weights).tolist(), lines.strengths.tolist()
        for source, target, *rest in zip(
            lines.sources.tolist(), targets, weights, strengths, strict=True
        ):
            oriented = past + source in graph.pattern.parents[past + target]
            rows.append((key, names[source], names[target], int(source < 0), oriented, *rest))
        for target in np.flatnonzero(lines.kinds != SHARED).tolist():
            rows.append(
                (key, class_column, names[target], 0, True, np.nan, lines.class_strengths[target])
            )
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table.sort_values(["graph", "source", "target", "lag"], ignore_index=True)
