"""The picture of `learn`: the transition graph, or the part of it that can be read."""

from collections.abc import Collection, Iterable
from itertools import chain

import numpy as np
import pandas as pd
from matplotlib.artist import Artist

from twoslice.api.learn import Learned
from twoslice.api.showing import Variables
from twoslice.errors import counted
from twoslice.model.model import visible_variables
from twoslice.report.choosing import chosen_variables
from twoslice.report.diagram import Diagram
from twoslice.report.layout import POINTS_PER_INCH
from twoslice.report.links import described, keys_of
from twoslice.report.matrix import Matrix
from twoslice.report.names import labels_of, text_size
from twoslice.report.style import Picture, styled

MOST_BOXES, MOST_LINKS = 40, 50  # of a diagram that shows all; a link is a source and a target
STRONGEST_LINKS, MOST_IN_MATRIX = 20, 60  # otherwise
PAIR = ["source", "target"]
MARGIN, HEADER, FOOTER, LEAST_WIDTH, TITLE_SIZE, CAPTION_SIZE = 18, 72, 52, 660, 12, 9  # points


@styled
def draw(learned: Learned, variables: Variables) -> Picture:
    labels = labels_of(visible_variables(learned.model))
    chosen = chosen_variables(variables, labels)
    edges = learned.edges[learned.edges.graph == "transition"]
    edges = edges.sort_values("strength", ascending=False, kind="stable")
    names = _with_neighbours(chosen, edges) if chosen else list(labels)
    edges = _among(names, edges)
    links = edges[edges.source != edges.target].drop_duplicates(PAIR)

    def part(names: list[str], edges: pd.DataFrame) -> tuple[dict[str, str], pd.DataFrame]:
        return {name: labels[name] for name in names}, described(learned, _among(names, edges))

    parts: dict[str, Diagram | Matrix] = {}
    note = "Numbers are weights, in the table's units."
    if len(names) <= MOST_BOXES and len(links) <= MOST_LINKS:
        shown = part(names, edges)
        parts[note] = Diagram(*shown, chosen)
    else:
        touching = links[links[PAIR].isin(chosen).any(axis=1)] if chosen else links
        strongest = touching.head(STRONGEST_LINKS)[PAIR]
        is_kept = pd.MultiIndex.from_frame(edges[PAIR]).isin(pd.MultiIndex.from_frame(strongest))
        boxes = _first([*chosen, *strongest.to_numpy().ravel()]) or names[:STRONGEST_LINKS]
        shown = part(boxes, edges[is_kept | (edges.source == edges.target)])
        caption = f"The {len(strongest)} strongest of {counted(len(touching), 'link')}"
        parts[f"{caption}.\n{note}"] = Diagram(*shown, chosen)
        rows = _first(names if chosen else chain(_around_hubs(links), names), MOST_IN_MATRIX)
        parts[_matrix_caption(len(rows), len(names), bool(chosen))] = Matrix(*part(rows, edges))
    return _side_by_side(_title(learned, labels, chosen, names), parts, keys_of(shown[1]))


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
    which = f"{shown} of these {total:,} variables" if shown < total else "All of these variables"
    which += (", with the strongest links" if is_corner else ", around the best linked") * (
        shown < total
    )
    return (
        f"{which}.\nA cell is a pair's strongest edge, with its lag. Darker is stronger, "
        "and ? marks an unknown direction."
    )


def _title(learned: Learned, labels: dict[str, str], chosen: list[str], names: list[str]) -> str:
    has_class = learned.model.class_variable is not None
    title = f"The transition graph of {counted(len(labels) - has_class, 'variable')}"
    title += " and the class" * has_class
    if factors := learned.factors.factor.nunique():
        title += f", given {counted(factors, 'hidden factor')}"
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
    for (caption, part), own_width in zip(parts.items(), widths, strict=True):
        x, y = np.array([left + own_width / 2, top + 38]) / size
        picture.text(x, y, caption, size=CAPTION_SIZE, ha="center", va="top")
        corner = np.array([left + (own_width - part.size[0]) / 2, top - part.size[1]])
        part.draw(picture.add_axes((*corner / size, *part.size / size)))
        left += own_width + 2 * MARGIN
    picture.legend(
        handles=keys, loc="lower center", ncols=len(keys) // 2 + len(keys) % 2, frameon=False
    )
    return picture
