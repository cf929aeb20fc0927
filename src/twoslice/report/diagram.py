"""A graph as named boxes and labelled arrows."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from twoslice.compute import Floats
from twoslice.report.layout import Connection, Route, Size, lay_out
from twoslice.report.links import COLOURS, label_of, line_style
from twoslice.report.names import text_size
from twoslice.report.style import INK

NAME_SIZE, LABEL_SIZE, PADDING = 10.5, 8, 5  # points
BOX, MARKED_BOX = "#F4F4F4", "#FFF0B3"


class Diagram:
    """A pair's lagged edges of one sign share an arrow. A box lists its variable's own past."""

    def __init__(
        self, labels: Mapping[str, str], edges: pd.DataFrame, marked: Collection[str]
    ) -> None:
        """`labels` has the variables to draw, and `edges` are described, strongest first."""
        is_own = edges.source == edges.target
        own = {name: label_of(each) for name, each in edges[is_own].groupby("source")}
        pasts = {name: "own past: " + text for name, text in own.items()}
        self._boxes = [
            (label, pasts.get(name, ""), name in marked) for name, label in labels.items()
        ]
        # Edges within the step come first, so that only lagged ones can point backward.
        links = edges[~is_own].assign(lagged=edges.lag > 0).sort_values("lagged", kind="stable")
        groups = links.groupby(["source", "target", "lagged", "sign"], sort=False)
        self._arrows = [(each.iloc[0], label_of(each)) for _, each in groups]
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
    colour, line = COLOURS[edge.sign], line_style(edge.strength, edge.lagged)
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
