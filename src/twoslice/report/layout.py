"""Where a diagram's boxes, arrows and labels go, by Graphviz's `dot`. All lengths are in points.

Graphviz is told only sizes, and never a user's text.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pygraphviz import AGraph
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Floats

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


class Layout(NamedTuple):
    size: Floats
    centres: dict[int, Floats]  # by box
    routes: dict[int, Route]  # by connection


def lay_out(boxes: Sequence[Size], connections: Sequence[Connection]) -> Layout:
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


def _by_dot(boxes: dict[int, Size], connections: dict[int, Connection], direction: str) -> Layout:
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
    return Layout(_point(graph.graph_attr["bb"])[2:], centres, routes)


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


def _in_rows(parts: list[Layout]) -> Layout:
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
    whole = Layout(np.zeros(2), {}, {})
    for part, corner in zip(parts, corners, strict=True):
        shift = corner - (0, bottom)
        np.maximum(whole.size, shift + part.size, out=whole.size)
        whole.centres.update({box: centre + shift for box, centre in part.centres.items()})
        whole.routes.update(
            {key: Route(*(each + shift for each in route)) for key, route in part.routes.items()}
        )
    return whole
