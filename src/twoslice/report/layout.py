"""Where a diagram's boxes, labels and arrows lie. Lengths are in points.

Boxes and labels take turns in rows, which Graphviz's `dot` chooses and orders. It is told only
sizes, and never a user's text. An arrow has its own place in each row that it passes, and on each
of its boxes. It bends only between rows, and so it meets no text and no other arrow's head.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pygraphviz import AGraph
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Floats

POINTS_PER_INCH = 72
GAP = 20  # between parts that no arrow joins
SLOT, HEAD = 13, 9  # the width that an arrow has on a box, and the length of its head
BEND = 25  # the room between two rows is the geometric mean of this and the widest sidestep
Size = tuple[float, float]


class Connection(NamedTuple):
    source: int
    target: int
    label: Size


class Placement(NamedTuple):
    """An arrow runs through its label, so that no label can be taken for another's."""

    size: Floats
    boxes: dict[int, Floats]  # two opposite corners
    labels: dict[int, Floats]  # the centre, by connection
    curves: dict[int, Floats]  # the control points of cubic Bézier curves, from the source on


def lay_out(boxes: Sequence[Size], connections: Sequence[Connection], shape: float) -> Placement:
    """Sources come before targets, to the left or above. In a cycle, the last connection yields.

    The layout is the one that would be largest on a page that is `shape` times as wide as high.
    """
    reaches, ends = np.eye(len(boxes), dtype=bool), []
    for source, target, _ in connections:
        first, last = (target, source) if reaches[target, source] else (source, target)
        reaches |= np.outer(reaches[:, first], reaches[last])
        ends.append((first, last))
    count, part_of = connected_components(reaches, directed=False)
    layouts: dict[bool, list[Placement]] = {False: [], True: []}
    for part in range(count):
        members = {box: size for box, size in enumerate(boxes) if part_of[box] == part}
        links = {key: each for key, each in enumerate(ends) if each[0] in members}
        heights = _by_dot(dict.fromkeys(members, (1, 1)), links.values())[1]
        rows = dict(zip(members, 2 * np.unique(-heights, return_inverse=True)[1], strict=True))
        for is_downward, parts in layouts.items():
            parts.append(_place(members, rows, links, connections, is_downward))
    pages = (_packed(parts, shape) for parts in layouts.values())
    return min(pages, key=lambda page: max(page.size / (shape, 1)))


def _by_dot(sizes: Mapping[Any, Any], links: Iterable[tuple[Any, Any]]) -> Floats:
    """The x and the y of each centre, with links that run downward."""
    graph = AGraph(directed=True, strict=False, nodesep=0.14, splines="none", mclimit=4)
    for node, size in sizes.items():
        width, height = np.divide(size, POINTS_PER_INCH)
        graph.add_node(node, label="", shape="box", fixedsize=True, width=width, height=height)
    for link in links:  # a long arrow should be straight between its two ends
        graph.add_edge(*link, weight=1 if any(isinstance(end, int) for end in link) else 8)
    graph.layout("dot")
    return np.array([graph.get_node(node).attr["pos"].split(",") for node in sizes], float).T


def _place(
    boxes: dict[int, Size],
    box_rows: dict[int, int],
    ends: dict[int, tuple[int, int]],
    connections: Sequence[Connection],
    is_downward: bool,
) -> Placement:
    """One connected part. Until its last step, x runs along a row, and y from row to row."""
    turn = slice(None, None, 1 if is_downward else -1)
    rows: dict[Any, int] = dict(box_rows)
    sizes: dict[Any, Floats] = {box: np.array(size[turn]) for box, size in boxes.items()}
    chains, labelled = {}, {}
    for key, (first, last) in ends.items():
        passed = {f"{key} in {row}": row for row in range(rows[first] + 1, rows[last])}
        chains[key], labelled[key] = [first, *passed, last], [*passed][len(passed) // 4 * 2]
        rows |= passed
        sizes |= dict.fromkeys(passed, np.ones(2))
        sizes[labelled[key]] = np.array(connections[key].label[turn])
    links = [link for chain in chains.values() for link in pairwise(chain)]
    sides = defaultdict(list)
    for link in links:
        for node, other in (link, link[::-1]):
            sides[node, rows[other]].append(other)
    for (node, _), others in sides.items():
        sizes[node] = np.maximum(sizes[node], (SLOT * len(others) - 4, 0))
    x = dict(zip(sizes, _by_dot(sizes, links)[0], strict=True))

    slots = {}  # each as near to where its arrow goes as its neighbours allow
    for (node, _), others in sides.items():
        others, taken = sorted(others, key=x.__getitem__), SLOT * np.arange(len(others))
        reach = max(sizes[node][0] - SLOT, taken[-1]) / 2 if node in boxes else 0
        wanted = np.clip([x[each] - x[node] for each in others] - taken, -reach, reach - taken[-1])
        for other, slot in zip(others, np.maximum.accumulate(wanted) + taken, strict=True):
            slots[node, other] = x[node] + slot
    depths, bends = np.zeros((2, max(rows.values()) + 1))
    for node, row in rows.items():
        depths[row] = max(depths[row], sizes[node][1] + 2 * HEAD * (node in boxes and bool(ends)))
    for a, b in links:
        bends[rows[b]] = max(bends[rows[b]], np.sqrt(BEND * abs(slots[a, b] - slots[b, a])), 6)
    tops = np.cumsum(depths + bends) - depths
    centres = {node: np.array([x[node], tops[row] + depths[row] / 2]) for node, row in rows.items()}
    corners = {node: centres[node] + np.outer([-0.5, 0.5], sizes[node]) for node in rows}

    curves = {}
    for key, chain in chains.items():
        points = [(slots[chain[0], chain[1]], corners[chain[0]][1, 1])]
        for a, b in pairwise(chain):
            start, end, top = slots[a, b], slots[b, a], tops[rows[b]]
            above, middle = top - bends[rows[b]], top - bends[rows[b]] / 2
            points += [
                points[-1],
                *[(start, above)] * 2,
                (start, middle),
                (end, middle),
                (end, top),
            ]
        points += [points[-1], *[(end, corners[chain[-1]][0, 1])] * 2]
        curves[key] = np.array(points)[:: 1 if chain[0] == connections[key].source else -1]
    every = np.vstack([*corners.values()])
    origin, size = every.min(axis=0), np.ptp(every, axis=0)[turn]
    found = (
        {box: corners[box] for box in boxes},
        {k: centres[n] for k, n in labelled.items()},
        curves,
    )
    return Placement(size, *({k: (p - origin)[..., turn] for k, p in f.items()} for f in found))


def _packed(parts: list[Placement], shape: float) -> Placement:
    """Fill rows from the top left, with the tallest parts first. The y axis points down."""
    area = sum(np.prod(part.size + GAP) for part in parts)
    room = max(np.sqrt(shape * area), *(part.size[0] for part in parts))
    whole, corner = Placement(np.zeros(2), {}, {}, {}), np.zeros(2)
    for part in sorted(parts, key=lambda part: -part.size[1]):
        if corner[0] + part.size[0] > room:
            corner = np.array([0, whole.size[1] + GAP])
        np.maximum(whole.size, corner + part.size, out=whole.size)
        for moved, unmoved in zip(whole[1:], part[1:], strict=True):
            moved.update({key: points + corner for key, points in unmoved.items()})
        corner[0] += part.size[0] + GAP
    return whole
