"""A model's two slices as a graph."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

from twoslice.model.conditional import Parent
from twoslice.model.model import Model, parents_first
from twoslice_experiments.figures import COLOURS, new_figure

ROW, SLICE, MARGIN = 0.75, 4.0, 2.4  # in inches
BEND = 0.62
KEY = "Square: discrete. Round: continuous. Grey: observed. Thick: the class. Dashed: across time."


def draw_model(model: Model, title: str) -> Figure:
    """A variable has its own row. Edges that skip a row bend round the outside of their slice."""
    transition = {name: model.conditional(name) for name in model.variables}
    order = sorted(
        parents_first(model.variables, transition), key=lambda name: name != model.class_variable
    )
    height = ROW * len(order)
    figure = new_figure(SLICE + 2 * MARGIN, height + 1.4)
    panel = figure.subplots()
    panel.set(xlim=(-MARGIN, SLICE + MARGIN), ylim=(0.5 * ROW - height, ROW))
    panel.set_axis_off()
    figure.suptitle(title)
    figure.supxlabel(KEY, size="medium")

    nodes = {}
    for lag, heading in ((1, "step t − 1"), (0, "step t")):
        x = SLICE * (1 - lag)
        panel.text(x, 0.7 * ROW, heading, ha="center", weight="bold")
        for row, name in enumerate(order):
            nodes[Parent(name, lag)] = _node(panel, model, name, x, -ROW * row)

    # The arrows end at the boxes, whose extents are known only once they are drawn.
    figure.draw_without_rendering()
    for child, node in nodes.items():
        for parent in transition[child.name].parents:
            if source := nodes.get(Parent(parent.name, parent.lag + child.lag)):
                skips = not parent.lag and order.index(child.name) > order.index(parent.name) + 1
                side = (-1 if child.lag else 1) * skips
                panel.add_patch(_arrow(panel, source, node, side, across=bool(parent.lag)))
    return figure


def _node(panel: Axes, model: Model, name: str, x: float, y: float) -> Text:
    box = {
        "boxstyle": "square,pad=0.5" if name in model.discrete else "round,pad=0.5,rounding_size=1",
        "facecolor": "0.82" if name in model.observed else "white",
        "edgecolor": "black",
        "linewidth": 2.5 if name == model.class_variable else 1,
    }
    return panel.text(x, y, name, ha="center", va="center", bbox=box)


def _arrow(panel: Axes, source: Text, target: Text, side: int, across: bool) -> FancyArrowPatch:
    """`side` is -1 or 1 to leave and enter by the boxes' left or right, and 0 to go straight."""

    def end(node: Text) -> tuple[float, float]:
        box = node.get_window_extent().padded(8).transformed(panel.transData.inverted())
        x, y = node.get_position()
        return x + side * box.width / 2, y

    return FancyArrowPatch(
        end(source),
        end(target),
        patchA=None if side else source.get_bbox_patch(),
        patchB=None if side else target.get_bbox_patch(),
        connectionstyle=f"arc3,rad={-BEND * side}",
        arrowstyle="-|>",
        mutation_scale=13,
        color=COLOURS[0] if across else "0.2",
        linestyle="--" if across else "-",
    )
