"""A graph as named boxes and labelled arrows. Lengths are in points."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from twoslice.compute import Floats
from twoslice.report.layout import HEAD, Connection, Size, lay_out
from twoslice.report.style import BLUE, INK, text_size

NAME_SIZE, LABEL_SIZE, LINE_HEIGHT, PADDING = 10.5, 8, 10.4, 5
BOX, MARKED_BOX = "#F4F4F4", "#FFF0B3"
# By sign. The red is darker than the palette's, so that small text in it can be read.
COLOURS = {1: BLUE, -1: "#B8430A", 0: "#555555"}
DASH, SPACE = 5, 3
MOST_WEIGHTS, MOST_RUNS = 2, 5  # in one label, and of lags in one line
Label = dict[str, int]  # each line, and its sign


class Diagram:
    """All edges from one variable to another share an arrow. A box lists its own lags."""

    def __init__(
        self, names: Mapping[str, str], edges: pd.DataFrame, marked: Collection[str], shape: float
    ) -> None:
        """`names` has the variables to draw, and `edges` are described, strongest first."""
        # Edges within the step come first, so that only lagged ones can point backward.
        edges = edges.sort_values("lag", key=lambda lags: lags > 0, kind="stable")
        pairs = dict(iter(edges.groupby(["source", "target"], sort=False)))
        pasts = {a: _label_of(each, "own ") for (a, b), each in pairs.items() if a == b}
        links = {(a, b): each for (a, b), each in pairs.items() if a != b}
        self._boxes = [(text, pasts.get(name, {}), name in marked) for name, text in names.items()]
        self._arrows = [(each, _label_of(each)) for each in links.values()]
        self._layout = lay_out(
            [_box_size(text, past) for text, past, _ in self._boxes],
            [
                Connection([*names].index(a), [*names].index(b), _label_size(label))
                for (a, b), (_, label) in zip(links, self._arrows, strict=True)
            ],
            shape,
        )
        self.size = self._layout.size

    def draw(self, panel: Axes) -> None:
        """The panel must have the diagram's size."""
        panel.set(xlim=(0, self.size[0]), ylim=(self.size[1], 0))
        panel.set_axis_off()
        for key, (edges, label) in enumerate(self._arrows):
            _draw_arrow(panel, edges, self._layout.curves[key])
            centre = self._layout.labels[key]
            _draw_frame(panel, centre + np.outer([-0.5, 0.5], _label_size(label)), "white", "none")
            _draw_label(panel, centre, label)
        for key, (text, past, is_marked) in enumerate(self._boxes):
            corners = self._layout.boxes[key]
            _draw_frame(panel, corners, MARKED_BOX if is_marked else BOX, INK)
            (x, y), above = corners.mean(axis=0), LINE_HEIGHT * len(past) / 2
            panel.text(x, y - above, text, size=NAME_SIZE, ha="center", va="center")
            _draw_label(panel, np.array([x, y + text_size(text, NAME_SIZE)[1] / 2]), past)


def _label_of(edges: pd.DataFrame, prefix: str = "") -> Label:
    """A line for each of a pair's edges or, if they are many, for each kind of them."""
    edges, label = edges.sort_values("lag"), {}
    kinds = ["kind", "oriented"] if len(edges) > MOST_WEIGHTS else ["lag"]
    for _, alike in edges.groupby(kinds, sort=False):
        first = alike.iloc[0]
        lags = describe_lags(alike.lag.to_numpy()) + ("" if first.oriented else "?")
        what = first.kind if len(alike) > 1 else first.text
        label[f"{prefix}{lags}: {what}" if what else prefix + lags] = first.sign
    return label


def describe_lags(lags: Any) -> str:
    """Of rising lags, as in `lags 1–3, 24`."""
    runs = np.split(lags, np.flatnonzero(np.diff(lags) > 1) + 1)
    if len(runs) > MOST_RUNS:
        return f"{len(lags)} lags from {lags[0]} to {lags[-1]}"
    texts = (f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{'lags' if len(lags) > 1 else 'lag'} {', '.join(texts)}"


def _line_style(strength: float, lagged: bool) -> dict[str, Any]:
    """matplotlib scales dashes by the width, which would make a short, thick arrow look solid."""
    width = 0.6 + 3 * strength
    return {"lw": width, "ls": (0, (DASH / width, SPACE / width)) if lagged else "-"}


def keys_of(edges: pd.DataFrame) -> list[Artist]:
    """The legend of described edges."""

    def key(label: str, colour: str = INK, strength: float = 0.3, lagged: bool = False) -> Line2D:
        return Line2D([], [], label=label, color=colour, **_line_style(strength, lagged))

    # These have no sample, as a plain line already stands for a link within a step.
    has_grey = (edges.groupby(["source", "target"]).sign.mean().abs() < 1).any()
    notes = {
        "Grey: both signs, a curve, or no weight": has_grey,
        "?, hollow head or none: direction unknown": not edges.oriented.all(),
    }
    return [
        key("Positive", COLOURS[1]),
        key("Negative", COLOURS[-1]),
        key("With lag 0, the same step"),
        key("Only from earlier steps", lagged=True),
        key("Strength 0.1", strength=0.1),
        key("Strength 0.9", strength=0.9),
        *(key(note, "none") for note, applies in notes.items() if applies),
    ]


def _box_size(text: str, past: Label) -> Size:
    name, below = text_size(text, NAME_SIZE), _label_size(past)
    return max(name[0], below[0]) + 3 * PADDING, name[1] + below[1] + 2 * PADDING


def _label_size(label: Label) -> Size:
    return text_size("\n".join(label), LABEL_SIZE)[0] + PADDING, LINE_HEIGHT * len(label) + 2


def _draw_label(panel: Axes, centre: Floats, label: Label) -> None:
    for line, (text, sign) in enumerate(label.items()):
        x, y = centre[0], centre[1] + LINE_HEIGHT * (line - (len(label) - 1) / 2)
        panel.text(x, y, text, size=LABEL_SIZE, color=COLOURS[sign], ha="center", va="center")


def _draw_arrow(panel: Axes, edges: pd.DataFrame, curve: Floats) -> None:
    colour = COLOURS[edges.sign.iloc[0] if edges.sign.nunique() == 1 else 0]
    line = _line_style(edges.strength.max(), edges.lag.min() > 0)
    if edges.oriented.any():
        tip, along = curve[-1], HEAD * np.sign((curve[-1] - curve[-4]).round(3))
        base, side = tip - along, along[::-1] * (0.3 + 0.06 * line["lw"])
        look: Any = (
            {"fc": colour, "lw": 0} if edges.oriented.all() else {"fc": "white", "ec": colour}
        )
        panel.add_artist(Polygon([tip, base + side, base - side], clip_on=False, **look))
        curve = np.vstack([curve[:-2], base, base])
    path = Path(curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1))
    panel.add_artist(PathPatch(path, fill=False, ec=colour, clip_on=False, snap=False, **line))


def _draw_frame(panel: Axes, corners: Floats, inside: str, outline: str) -> None:
    (left, top), (width, height) = corners[0], corners[1] - corners[0]
    look: Any = {"fc": inside, "ec": outline, "boxstyle": "round,pad=0,rounding_size=4"}
    panel.add_artist(FancyBboxPatch((left, top), width, height, clip_on=False, **look))
