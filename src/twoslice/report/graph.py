"""The picture of `learn`: the transition graph, or the part of it that can be read."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from twoslice.data.table import Names
from twoslice.errors import counted, listing
from twoslice.model.conditional import Parent
from twoslice.model.model import Model, visible_variables
from twoslice.report.diagram import COLOURS, Diagram, keys_of
from twoslice.report.layout import POINTS_PER_INCH
from twoslice.report.style import Picture, chosen_variables, labels_of, styled, text_size

MOST_BOXES, MOST_LINKS = 40, 50  # of a diagram that shows all; a link is a source and a target
STRONGEST_LINKS, MOST_IN_MATRIX = 20, 60  # otherwise
ALONE, BESIDE_MATRIX = 1.3, 0.8  # the width over the height that a diagram aims for
PAIR, BENT = ["source", "target"], ("curve", "product")
MARGIN, HEADER, FOOTER, LEAST_WIDTH, TITLE_SIZE, CAPTION_SIZE = 18, 72, 52, 660, 12, 9  # points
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
        left, bottom, width, height = panel.get_position().bounds
        share = self._side / self.size[0]
        corner = left + width * (1 - share), bottom + height * (1 - share)
        panel.set_position((*corner, width * share, height * share))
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


@styled
def draw(model: Model, edges: pd.DataFrame, factors: pd.DataFrame, variables: Names) -> Picture:
    labels = labels_of(visible_variables(model))
    chosen = chosen_variables(variables, labels)
    graph = edges[edges.graph == "transition"]
    edges = graph.sort_values("strength", ascending=False, kind="stable")
    names = _with_neighbours(chosen, edges) if chosen else list(labels)
    edges = _among(names, edges)
    links = edges[edges.source != edges.target].drop_duplicates(PAIR)

    def part(names: list[str], edges: pd.DataFrame) -> tuple[dict[str, str], pd.DataFrame]:
        return {name: labels[name] for name in names}, described(model, graph, _among(names, edges))

    parts: dict[str, Diagram | Matrix] = {}
    if len(names) <= MOST_BOXES and len(links) <= MOST_LINKS:
        shown = part(names, edges)
        parts[_units(model, names)] = Diagram(*shown, chosen, ALONE)
    else:
        touching = links[links[PAIR].isin(chosen).any(axis=1)] if chosen else links
        strongest = touching.head(STRONGEST_LINKS)[PAIR]
        is_kept = pd.MultiIndex.from_frame(edges[PAIR]).isin(pd.MultiIndex.from_frame(strongest))
        boxes = _first([*chosen, *strongest.to_numpy().ravel()]) or names[:STRONGEST_LINKS]
        shown = part(boxes, edges[is_kept | (edges.source == edges.target)])
        caption = f"The {len(strongest)} strongest of {counted(len(touching), 'linked pair')}"
        parts[f"{caption}.\n{_units(model, boxes)}"] = Diagram(*shown, chosen, BESIDE_MATRIX)
        rows = _first(names if chosen else chain(_around_hubs(links), names), MOST_IN_MATRIX)
        parts[_matrix_caption(len(rows), len(names), bool(chosen))] = Matrix(*part(rows, edges))
    title = _title(model, factors.factor.nunique(), labels, chosen, names)
    return _side_by_side(title, parts, keys_of(shown[1]))


def _units(model: Model, names: list[str]) -> str:
    scaled = [names[place] for place, scale in model.scales_of(names) if scale.bends]
    units = f"with {listing(scaled, 2)} transformed" if scaled else "in the table's units"
    return f"After each lag stands its weight, {units}."


def described(model: Model, graph: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """Some of the graph's edges, with a `sign` that is 0 for none or both, and a `text`.

    The `kind` is what the texts of several edges can have in common.
    """
    parents = Counter(graph.target[graph.target.isin(edges.target) & graph.weight.notna()])
    spans = [_weights(model, edge, parents[edge.target]) for edge in edges.itertuples()]
    signs = [int(low > 0) - int(high < 0) for low, high in spans] * (edges["shape"] == "line")
    texts = [_text(*span, edge) for span, edge in zip(spans, edges.itertuples(), strict=True)]
    kinds = np.array(["both signs", "positive", "negative"])[np.array(signs, int)]
    kinds = np.where(
        edges["shape"].isin(BENT), edges["shape"], np.where(edges.weight.isna(), "", kinds)
    )
    return edges.assign(sign=np.array(signs, int), text=np.array(texts, object), kind=kinds)


def _weights(model: Model, edge: Any, parents: int) -> tuple[float, float]:
    """The lowest and the highest, over the states of the target's discrete parents.

    A model with a class may keep fewer than the graph's `parents`, and then has other weights.
    """
    conditional, parent = model.conditional(edge.target), Parent(edge.source, edge.lag)
    modelled = conditional.continuous_parents
    is_whole = sum(each.name in model.observed for each in modelled) == parents
    if conditional.discrete_parents and is_whole and parent in modelled:
        return conditional.weight_range(parent)
    return edge.weight, edge.weight


def _text(low: float, high: float, edge: Any) -> str:
    weights = dict.fromkeys(_signed(weight) for weight in (low, high) if not np.isnan(weight))
    return edge.shape if edge.shape in BENT else " to ".join(weights)


def _signed(weight: float) -> str:
    digits = 3 if 0.95 < abs(weight) < 1.05 else 2  # a memory of 0.996 fades, and one of 1 does not
    return f"{float(f'{weight:.{digits}g}'):+g}".replace("-", "−")


def _linked_together(names: pd.Index, edges: pd.DataFrame) -> pd.Index:
    ends = tuple(names.get_indexer(edges[end]) for end in ("source", "target"))
    links = csr_array((np.ones(len(edges)), ends), shape=(len(names), len(names)))
    return names[reverse_cuthill_mckee(links)]


def _first(names: Iterable[str], count: int | None = None) -> list[str]:
    return list(dict.fromkeys(names))[:count]


def _among(names: Collection[str], edges: pd.DataFrame) -> pd.DataFrame:
    return edges[edges.source.isin(names) & edges.target.isin(names)]


def _with_neighbours(names: list[str], edges: pd.DataFrame) -> list[str]:
    """The names, and then their neighbours in the order of the edges."""
    touching = edges[edges.source.isin(names) | edges.target.isin(names)]
    return _first([*names, *touching[PAIR].to_numpy().ravel()])


def _around_hubs(links: pd.DataFrame) -> list[str]:
    """The variables with the most strength in their links, each followed by its neighbours."""
    ends = links.melt("strength", PAIR, value_name="name")
    hubs = ends.groupby("name").strength.sum().nlargest(MOST_IN_MATRIX).index
    return [name for hub in hubs for name in _with_neighbours([hub], links)]


def _matrix_caption(shown: int, total: int, is_corner: bool) -> str:
    which = "All of these variables"
    if shown < total:
        which = f"{shown} of these {total:,} variables"
        which += ", with the strongest links" if is_corner else ", around the best linked"
    return (
        f"{which}.\nA cell is a pair's strongest edge, with its lag. Darker is stronger, "
        "and ? marks an unknown direction."
    )


def _title(
    model: Model, factors: int, labels: dict[str, str], chosen: list[str], names: list[str]
) -> str:
    has_class = model.class_variable is not None
    title = f"The transition graph of {counted(len(labels) - has_class, 'variable')}"
    if has_class:
        title += " and the class"
    terms = {
        counted(factors, "hidden factor"): factors,
        "hidden levels": len(model.named) > len(labels) + factors,
        "seasons" if model.season else "trends": model.timeline,
    }
    if given := [term for term in terms if terms[term]]:
        title += f", given {' and '.join(given)}"
    if chosen:
        centre = labels[chosen[0]] if len(chosen) == 1 else f"the {len(chosen)} in yellow"
        title += f": {centre} and {counted(len(names) - len(chosen), 'neighbour')}"
    return title


def _side_by_side(title: str, parts: dict[str, Diagram | Matrix], keys: list[Artist]) -> Picture:
    """Each part has a caption, and keeps its own size in points, as its text does."""
    widths = [max(part.size[0], text_size(text, CAPTION_SIZE)[0]) for text, part in parts.items()]
    needed = sum(widths) + 2 * MARGIN * len(parts)
    width = max(needed, LEAST_WIDTH, text_size(title, TITLE_SIZE)[0] + 2 * MARGIN)
    size = np.array([width, HEADER + max(part.size[1] for part in parts.values()) + FOOTER])
    picture = Picture(tuple(size / POINTS_PER_INCH))
    picture.suptitle(title, size=TITLE_SIZE, y=1 - 10 / size[1])
    left, top = (width - needed) / 2 + MARGIN, size[1] - HEADER
    for (caption, part), part_width in zip(parts.items(), widths, strict=True):
        x, y = np.array([left + part_width / 2, top + 38]) / size
        picture.text(x, y, caption, size=CAPTION_SIZE, ha="center", va="top")
        corner = np.array([left + (part_width - part.size[0]) / 2, top - part.size[1]])
        part.draw(picture.add_axes((*corner / size, *part.size / size)))
        left += part_width + 2 * MARGIN
    picture.legend(
        handles=keys, loc="lower center", ncols=len(keys) // 2 + len(keys) % 2, frameon=False
    )
    return picture
