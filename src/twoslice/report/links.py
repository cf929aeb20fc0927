"""A learned graph's edges as a picture shows them: each with a sign, a lag and a size."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from twoslice.api.learn import Learned
from twoslice.model.model import Gaussian, Model, Parent
from twoslice.report.style import BLUE, INK

# By sign. The red is darker than the palette's, so that small text in it can be read.
COLOURS = {1: BLUE, -1: "#B8430A", 0: "#555555"}
DASH, SPACE = 5, 3  # points
MOST_LINES = 3  # in one label


def described(learned: Learned, edges: pd.DataFrame) -> pd.DataFrame:
    """The edges with a `sign`, which is 0 if they have none or both, and a `text`."""
    model, graph = learned.model, learned.edges[learned.edges.graph == "transition"]
    parents = Counter(graph.target[graph.target.isin(edges.target) & graph.weight.notna()])
    spans = [_weights(model, edge, parents[edge.target]) for edge in edges.itertuples()]
    signs = [int(low > 0) - int(high < 0) for low, high in spans]
    texts = [_text(*span, edge) for span, edge in zip(spans, edges.itertuples(), strict=True)]
    return edges.assign(sign=np.array(signs, int), text=np.array(texts, object))


def label_of(edges: pd.DataFrame) -> str:
    """For described edges that share an arrow, strongest first."""
    lines = edges.head(MOST_LINES).sort_values("lag").text.tolist()
    lines += [f"and {len(edges) - MOST_LINES} weaker"] * (len(edges) > MOST_LINES)
    return "\n".join(lines)


def line_style(strength: float, lagged: bool) -> dict[str, Any]:
    """matplotlib scales dashes by the width, which would make a short, thick arrow look solid."""
    width = 0.6 + 3 * strength
    return {"lw": width, "ls": (0, (DASH / width, SPACE / width)) if lagged else "-"}


def keys_of(edges: pd.DataFrame) -> list[Artist]:
    """The legend of described edges."""

    def key(label: str, colour: str = INK, strength: float = 0.3, lagged: bool = False) -> Line2D:
        return Line2D([], [], label=label, color=colour, **line_style(strength, lagged))

    # These have no sample, as a plain line already stands for a link within a step.
    notes = {
        "Grey: no weight, or both signs": (edges.sign == 0).any(),
        "No arrowhead: direction unknown": not edges.oriented.all(),
    }
    return [
        key("Positive weight", COLOURS[1]),
        key("Negative weight", COLOURS[-1]),
        key("Within a step"),
        key("From an earlier step", lagged=True),
        key("Weak: strength 0.1", strength=0.1),
        key("Strong: strength 0.9", strength=0.9),
        *(key(note, "none") for note, applies in notes.items() if applies),
    ]


def _weights(model: Model, edge: Any, parents: int) -> tuple[float, float]:
    """The lowest and the highest, over the states of the target's discrete parents.

    A model with a class may keep fewer than the graph's `parents`, and then has other weights.
    """
    conditional, parent = model._slices[1][edge.target], Parent(edge.source, edge.lag)
    is_whole = (
        sum(each.name in model.observed for each in conditional.continuous_parents) == parents
    )
    if not (conditional.discrete_parents and is_whole and parent in conditional.continuous_parents):
        return edge.weight, edge.weight
    place = conditional.continuous_parents.index(parent)
    weights = [row.weights[place] for row in conditional.rows if isinstance(row, Gaussian)]
    return min(weights), max(weights)


def _text(low: float, high: float, edge: Any) -> str:
    weights = dict.fromkeys(_signed(weight) for weight in (low, high) if not np.isnan(weight))
    size = " to ".join(weights) or f"strength {edge.strength:.2f}"
    return size + f", lag {edge.lag}" * (edge.lag > 0)


def _signed(weight: float) -> str:
    digits = 3 if 0.95 < abs(weight) < 1.05 else 2  # a memory of 0.996 fades, and one of 1 does not
    return f"{float(f'{weight:.{digits}g}'):+g}".replace("-", "−")
