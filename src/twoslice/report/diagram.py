"""A graph as named boxes and labelled arrows, placed by Graphviz's `dot`. Lengths are in points.

Graphviz is told only sizes, and never a user's text.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from pygraphviz import AGraph
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Floats
from twoslice.report.style import BLUE, INK, text_size

NAME_SIZE, LABEL_SIZE, PADDING = 10.5, 8, 5
BOX, MARKED_BOX = "#F4F4F4", "#FFF0B3"
# By sign. The red is darker than the palette's, so that small text in it can be read.
COLOURS = {1: BLUE, -1: "#B8430A", 0: "#555555"}
DASH, SPACE = 5, 3
MOST_LINES = 3  # in one label
POINTS_PER_INCH = 72
PAGE_SHAPE = 1.3, 1  # the layout that would be largest on such a page is taken
GAP = 20  # between parts that no arrow joins
Size = tuple[float, float]


class Connection(NamedTuple):
    source: int
    target: int
    label: Size
    has_head: bool


class Route(NamedTuple):
    """An arrow runs through its label, so that no label can be taken for another's."""

    curve: Floats  # the control points of cubic Bézier curves, from the source on
    tip: Floats  # that of the head, which begins where the curve ends
    label: Floats


class Placement(NamedTuple):
    size: Floats
    centres: dict[int, Floats]  # by box
    routes: dict[int, Route]  # by connection


class Diagram:
    """A pair's lagged edges of one sign share an arrow. A box lists its variable's own past."""

    def __init__(
        self, labels: Mapping[str, str], edges: pd.DataFrame, marked: Collection[str]
    ) -> None:
        """`labels` has the variables to draw, and `edges` are described, strongest first."""
        is_loop = edges.source == edges.target
        pasts = {
            name: f"own past: {_label_of(each)}" for name, each in edges[is_loop].groupby("source")
        }
        self._boxes = [
            (label, pasts.get(name, ""), name in marked) for name, label in labels.items()
        ]
        # Edges within the step come first, so that only lagged ones can point backward.
        links = edges[~is_loop].assign(lagged=edges.lag > 0).sort_values("lagged", kind="stable")
        groups = links.groupby(["source", "target", "lagged", "sign"], sort=False)
        self._arrows = [(each.iloc[0], _label_of(each)) for _, each in groups]
        place = list(labels).index
        self._layout = lay_out(
            [_box_size(label, past) for label, past, _ in self._boxes],
            [
                Connection(place(e.source), place(e.target), _label_size(text), e.oriented)
                for e, text in self._arrows
            ],
        )
        self.size = self._layout.size

    def draw(self, panel: Axes) -> None:
        """The panel must have the diagram's size."""
        panel.set(xlim=(0, self.size[0]), ylim=(0, self.size[1]))
        panel.set_axis_off()
        for key, (edge, text) in enumerate(self._arrows):
            _draw_arrow(panel, edge, text, self._layout.routes[key])
        for key, box in enumerate(self._boxes):
            _draw_box(panel, self._layout.centres[key], *box)


def _label_of(edges: pd.DataFrame) -> str:
    """For described edges that share an arrow, strongest first."""
    lines = edges.head(MOST_LINES).sort_values("lag").text.tolist()
    if len(edges) > MOST_LINES:
        lines.append(f"and {len(edges) - MOST_LINES} weaker")
    return "\n".join(lines)


def _line_style(strength: float, lagged: bool) -> dict[str, Any]:
    """matplotlib scales dashes by the width, which would make a short, thick arrow look solid."""
    width = 0.6 + 3 * strength
    return {"lw": width, "ls": (0, (DASH / width, SPACE / width)) if lagged else "-"}


def keys_of(edges: pd.DataFrame) -> list[Artist]:
    """The legend of described edges."""

    def key(label: str, colour: str = INK, strength: float = 0.3, lagged: bool = False) -> Line2D:
        return Line2D([], [], label=label, color=colour, **_line_style(strength, lagged))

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


def _box_size(label: str, past: str) -> Size:
    name, below = text_size(label, NAME_SIZE), text_size(past, LABEL_SIZE)
    return max(name[0], below[0]) + 3 * PADDING, name[1] + below[1] + 2 * PADDING


def _label_size(text: str) -> Size:
    width, height = text_size(text, LABEL_SIZE)
    return width + PADDING, height + 2


def _draw_box(panel: Axes, centre: Floats, label: str, past: str, is_marked: bool) -> None:
    (x, y), size = centre, _box_size(label, past)
    _draw_frame(panel, centre, size, MARKED_BOX if is_marked else BOX, INK)
    below = text_size(past, LABEL_SIZE)[1]
    panel.text(x, y + below / 2, label, size=NAME_SIZE, ha="center", va="center")
    if past:
        middle = y - size[1] / 2 + PADDING + below / 2
        panel.text(x, middle, past, size=LABEL_SIZE, color=COLOURS[0], ha="center", va="center")


def _draw_arrow(panel: Axes, edge: pd.Series, text: str, route: Route) -> None:
    colour, line = COLOURS[edge.sign], _line_style(edge.strength, edge.lagged)
    curve = Path(route.curve, [Path.MOVETO] + [Path.CURVE4] * (len(route.curve) - 1))
    panel.add_artist(PathPatch(curve, fill=False, ec=colour, clip_on=False, **line))
    if edge.oriented:
        base = route.curve[-1]
        side = (route.tip - base)[::-1] * [1, -1] * (0.26 + 0.05 * line["lw"])
        head = np.array([route.tip, base + side, base - side])
        panel.add_artist(Polygon(head, fc=colour, lw=0, clip_on=False))
    _draw_frame(panel, route.label, _label_size(text), "white", "none")
    x, y = route.label
    panel.text(x, y, text, size=LABEL_SIZE, color=colour, ha="center", va="center")


def _draw_frame(panel: Axes, centre: Floats, size: Size, inside: str, outline: str) -> None:
    (left, bottom), rounded = centre - np.divide(size, 2), "round,pad=0,rounding_size=4"
    panel.add_artist(
        FancyBboxPatch((left, bottom), *size, rounded, fc=inside, ec=outline, clip_on=False)
    )


def lay_out(boxes: Sequence[Size], connections: Sequence[Connection]) -> Placement:
    """Sources come before targets, to the left or above. In a cycle, the last connection yields."""
    joined = np.zeros((len(boxes), len(boxes)))
    for each in connections:
        joined[each.source, each.target] = 1
    count, part_of = connected_components(joined, directed=False)
    parts = [
        (
            {box: size for box, size in enumerate(boxes) if part_of[box] == part},
            {key: each for key, each in enumerate(connections) if part_of[each.source] == part},
        )
        for part in range(count)
    ]
    layouts = (
        _in_rows([_by_dot(*part, direction) for part in parts]) for direction in ("LR", "TB")
    )
    return min(layouts, key=lambda layout: max(layout.size / PAGE_SHAPE))


def _by_dot(
    boxes: dict[int, Size], connections: dict[int, Connection], direction: str
) -> Placement:
    graph = AGraph(directed=True, rankdir=direction, nodesep=0.16, ranksep=0.26)
    labels = {f"label {key}": each.label for key, each in connections.items()}
    for node, size in [*boxes.items(), *labels.items()]:
        width, height = np.divide(size, POINTS_PER_INCH)
        graph.add_node(node, label="", shape="box", fixedsize=True, width=width, height=height)
    halves = {}
    backward = _closing_cycles(list(connections.values()))
    for (key, each), label, is_back in zip(connections.items(), labels, backward, strict=True):
        order = slice(None, None, -1 if is_back else 1)
        first, last = [each.source, label][order], [label, each.target][order]
        graph.add_edge(*first, dir="none")
        graph.add_edge(*last, dir="none" if not each.has_head else "back" if is_back else "forward")
        halves[key] = graph.get_edge(*first), graph.get_edge(*last), order
    graph.layout("dot")

    routes = {}
    for (key, (first, last, order)), label in zip(halves.items(), labels, strict=True):
        (before, _), (after, tip) = (_spline(edge.attr["pos"], order) for edge in (first, last))
        centre = _point(graph.get_node(label).attr["pos"])
        routes[key] = Route(np.vstack([before, centre, centre, after]), tip, centre)
    centres = {box: _point(graph.get_node(box).attr["pos"]) for box in boxes}
    return Placement(_point(graph.graph_attr["bb"])[2:], centres, routes)


def _closing_cycles(connections: list[Connection]) -> list[bool]:
    """Which connections run backward. Left to itself, `dot` might turn the most important."""
    count = 1 + max((max(each.source, each.target) for each in connections), default=0)
    reaches, backward = np.eye(count, dtype=bool), []
    for source, target, *_ in connections:
        backward.append(bool(reaches[target, source]))
        if not backward[-1]:
            reaches |= np.outer(reaches[:, source], reaches[target])
    return backward


def _spline(text: str, order: slice) -> tuple[Floats, Floats]:
    """The control points, and any head's tip, which Graphviz puts first as `s,x,y` or `e,x,y`."""
    points = text.split()
    head = points.pop(0)[2:] if points[0][0] in "se" else points[order][-1]
    return np.array(list(map(_point, points[order]))), _point(head)


def _point(text: str) -> Floats:
    return np.array(text.split(","), float)


def _in_rows(parts: list[Placement]) -> Placement:
    """Fill rows from the top left, with the tallest parts first."""
    parts = sorted(parts, key=lambda part: -part.size[1])
    area = sum(np.prod(part.size + GAP) for part in parts)
    room = max(np.sqrt(PAGE_SHAPE[0] * area), *(part.size[0] for part in parts))
    left = top = bottom = 0.0
    corners = []
    for part in parts:
        if left + part.size[0] > room:
            left, top = 0, bottom - GAP
        corners.append(np.array([left, top - part.size[1]]))
        left, bottom = left + part.size[0] + GAP, min(bottom, top - part.size[1])
    whole = Placement(np.zeros(2), {}, {})
    for part, corner in zip(parts, corners, strict=True):
        shift = corner - (0, bottom)
        np.maximum(whole.size, shift + part.size, out=whole.size)
        whole.centres.update({box: centre + shift for box, centre in part.centres.items()})
        whole.routes.update(
            {key: Route(*(each + shift for each in route)) for key, route in part.routes.items()}
        )
    return whole
