"""`graph.png`: the transition graph."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from twoslice.compute import Floats, Ints
from twoslice.errors import counted
from twoslice.model.model import Model, visible_variables
from twoslice.pictures.style import COLOURS, short

MOST_NODES, MOST_EDGES = 40, 80  # that one circle shows legibly
HUB, MOST_HUBS = 10, 3  # a hub has at least HUB targets, and is named in the matrix
KINDS = {
    "within": ("Within a step (no arrow: direction unknown)", COLOURS[0], "-"),
    "across": ("From an earlier step (ring: from its own past)", COLOURS[5], "--"),
    "class": ("From the class", COLOURS[2], ":"),
}


def draw_graph(model: Model, edges: pd.DataFrame) -> Figure:
    """A large graph shows its strongest links by name, and all of them as a matrix."""
    edges = edges[edges.graph == "transition"]
    edges = edges.sort_values("strength", ascending=False, kind="stable")
    kinds = np.where(edges.lag > 0, "across", "within")
    edges = edges.assign(kind=np.where(edges.source == model.class_variable, "class", kinds))
    names = visible_variables(model)
    whole = len(names) <= MOST_NODES and len(edges) <= MOST_EDGES
    figure = Figure((8, 8) if whole else (14, 8), layout="constrained")
    if whole:
        _circle(figure.subplots(), names, edges)
    else:
        left, right = figure.subplots(1, 2)
        strongest = _strongest(edges[edges.source != edges.target])
        _circle(left, sorted({*strongest.source, *strongest.target}), strongest)
        left.set_title(f"The {counted(len(strongest), 'strongest link')} between variables")
        _matrix(right, names, edges)
    variables = counted(len(names) - bool(model.class_variable), "variable")
    variables += " and the class" * bool(model.class_variable)
    lags = "\nNumbers are lags, where any is above 1." * bool((edges.lag > 1).any())
    figure.suptitle(
        f"The transition graph of {variables}. A thicker line is a stronger link.{lags}"
    )
    shown = (KINDS[kind] for kind in KINDS if kind != "class" or model.class_variable)
    handles = [Line2D([], [], label=label, color=colour, ls=dash) for label, colour, dash in shown]
    figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _strongest(edges: pd.DataFrame) -> pd.DataFrame:
    first = edges.head(MOST_EDGES)
    new_names = ~pd.Series(first[["source", "target"]].to_numpy().ravel()).duplicated()
    return first[new_names.cumsum().to_numpy()[1::2] <= MOST_NODES]


def _positions(names: list[str], edges: pd.DataFrame) -> pd.Series:
    """Each variable's position in an order that keeps linked variables close."""
    ends = [pd.Index(names, dtype="str").get_indexer(edges[end]) for end in ("source", "target")]
    links = csr_array((np.ones(len(edges)), tuple(ends)), shape=(len(names), len(names)))
    order: Ints = reverse_cuthill_mckee(links) if names else np.arange(0)
    return pd.Series(order.argsort(), names)


def _one_for_all_lags(edges: pd.DataFrame) -> pd.DataFrame:
    """A pair's edges across time would hide each other. The strongest stays, with all `lags`."""
    edges = edges.assign(across=edges.lag > 0)
    keys = ["source", "target", "across"]
    pairs = edges.groupby(keys, sort=False, observed=True).lag
    lags = [", ".join(map(str, sorted(own))) * int(own.max() > 1) for _, own in pairs]
    return edges.drop_duplicates(keys).assign(lags=lags)


def _label(panel: Axes, point: Floats, text: str, colour: str) -> None:
    if text:
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        x, y = point
        panel.text(
            x, y, short(text), color=colour, size="small", ha="center", va="center", bbox=box
        )


def _circle(panel: Axes, names: list[str], edges: pd.DataFrame) -> None:
    angles = 2 * np.pi * _positions(names, edges) / max(len(names), 1)
    points = {name: np.array([np.cos(angle), np.sin(angle)]) for name, angle in angles.items()}
    for name, (x, y) in points.items():
        panel.plot(x, y, "o", color="0.25", markersize=6, zorder=3)
        panel.text(
            1.08 * x,
            1.08 * y,
            short(name),
            rotation=np.degrees(angles[name]) + 180 * (x < -1e-9),
            rotation_mode="anchor",
            ha="right" if x < -1e-9 else "left",
            va="center",
        )
    for edge in _one_for_all_lags(edges).itertuples():
        _, colour, dash = KINDS[edge.kind]
        start, end, width = points[edge.source], points[edge.target], 0.5 + 2 * edge.strength
        if edge.source == edge.target:
            panel.plot(*start, "o", color=colour, fillstyle="none", markersize=14, mew=width)
            _label(panel, 0.89 * start, edge.lags, colour)
            continue
        # Curves bend inwards, and those across time further, so that none hides another.
        inward = 1 if start[0] * end[1] < start[1] * end[0] else -1
        bend = inward * (0.3 if not edge.lag else 0.5 if inward > 0 else 0.7)
        bend *= 1.25 - np.hypot(*(start - end)) / 2
        arrow = FancyArrowPatch(
            tuple(start),
            tuple(end),
            arrowstyle="-|>" if edge.oriented else "-",
            connectionstyle=f"arc3,rad={bend}",
            color=colour,
            linestyle=dash,
            linewidth=width,
            mutation_scale=13,
            shrinkA=5,
            shrinkB=7,
        )
        panel.add_patch(arrow)
        sideways = (end - start)[::-1] * [1, -1]
        _label(panel, (start + end + bend * sideways) / 2, edge.lags, colour)
    reach = 1.15 + 0.03 * max((len(short(name)) for name in names), default=0)
    panel.update_datalim([(-reach, -reach), (reach, reach)])
    panel.margins(0)
    panel.set_aspect("equal", adjustable="datalim")
    panel.set_axis_off()


def _matrix(panel: Axes, names: list[str], edges: pd.DataFrame) -> None:
    positions = _positions(names, edges[edges.kind != "class"])
    for (kind, (_, colour, _)), marker in zip(KINDS.items(), "oxs", strict=True):
        own = edges[edges.kind == kind]
        area = (0.3 + own.strength) * np.clip(3000 / len(names), 3, 40)
        x, y = positions[own.source], positions[own.target]
        panel.scatter(x, y, area, colour, marker=marker, lw=0.7)
    panel.set(
        title="Every edge, with linked variables close together",
        xlabel="Source (position in that order)",
        ylabel="Target (position in that order)",
        xlim=(-1, len(names)),
        ylim=(len(names), -1),
    )
    hubs = edges.source[edges.source != edges.target].value_counts().head(MOST_HUBS)
    for rank, (name, count) in enumerate(hubs[hubs >= HUB].items()):
        panel.annotate(
            f"{short(name)}: {count:,} targets",
            (positions[name], 0.98 - 0.04 * rank),
            xycoords=("data", "axes fraction"),
            ha="left" if positions[name] < len(names) / 2 else "right",
            va="top",
            bbox={"facecolor": "white", "edgecolor": "0.6", "pad": 2},
        )
