"""The picture of one link: its shape, over what the target's other parents leave of it."""

import numpy as np
import pandas as pd

from twoslice.errors import InputError, check_count, listing, option
from twoslice.learning.bends import Bender
from twoslice.learning.families import SliceFit
from twoslice.model.curves import Parent
from twoslice.model.model import Model, visible_variables
from twoslice.model.scales import Scale
from twoslice.report.style import BLUE, GREEN, RED, Picture, chosen_variables, labels_of, styled

MOST_POINTS, BINS = 3000, 20
LEVELS = 0.1, 0.5, 0.9  # the quantiles of a partner at which a product is drawn


@styled
def draw(
    model: Model,
    edges: pd.DataFrame,
    fit: SliceFit,
    bender: Bender,
    source: str,
    target: str,
    lag: int | None,
) -> Picture:
    labels, design = labels_of(visible_variables(model)), fit.design
    source, target = (chosen_variables([end], labels)[0] for end in (source, target))
    edge = _chosen_edge(edges, source, target, lag)
    parent, bent = Parent(edge.source, edge.lag), design.bends.get(edge.target)
    if edge.target not in design.names or edge.source not in design.names:
        raise InputError(f"{edge.source} -> {edge.target} was not fitted step by step")
    curves = [c for c in (bent.curves if bent else ()) if parent in (line.parent for line in c)]
    partners = [*{line.parent: None for curve in curves for line in curve if line.parent != parent}]
    cells = {
        each: bender.readings[each.name][design.rows - each.lag] for each in [parent, *partners]
    }

    weight = edge.weight - (bent.links[parent].slope if bent and curves else 0)  # of the line

    def term(at: dict[Parent, np.ndarray]) -> np.ndarray:
        heights = (np.prod([line(at[line.parent]) for line in curve], axis=0) for curve in curves)
        return sum(heights, weight * at[parent])

    variable, usual = design.names.index(edge.target), term(cells).mean()
    partial = fit.residuals(design)[0][:, variable] + term(cells) - usual
    scales = dict(model.scales_of([edge.source, edge.target]))
    readings = (scale := scales.get(0, Scale())).invert(cells[parent])
    panel = (picture := Picture(figsize=(6.4, 4.4), layout="constrained")).subplots()
    shown = slice(None, None, 1 + len(partial) // MOST_POINTS)
    panel.scatter(readings[shown], partial[shown], 5, "0.6", alpha=0.4, linewidths=0, label="Rows")
    grid = np.linspace(cells[parent].min(), cells[parent].max(), 200)
    usuals = {each: np.full_like(grid, np.median(cells[each])) for each in partners}
    if partners:
        partner, its_scale = partners[0], dict(model.scales_of([partners[0].name])).get(0, Scale())
        levels = np.unique(np.quantile(cells[partner], LEVELS, method="nearest"))
        for level, colour in zip(levels, (BLUE, RED, GREEN), strict=False):
            fitted = term(usuals | {partner: 0 * grid + level, parent: grid}) - usual
            text = f"{its_scale.invert(np.array(level)):.3g}"
            panel.plot(scale.invert(grid), fitted, color=colour, lw=2, label=text)
    else:
        panel.plot(scale.invert(grid), term({parent: grid}) - usual, color=BLUE, lw=2, label="Fit")
        bins = pd.DataFrame({"x": readings, "y": partial}).groupby(
            pd.qcut(readings, BINS, False, duplicates="drop")
        )
        panel.plot(*bins.mean().to_numpy().T, "o", color=RED, ms=4, label="Means of rows")
    units = f", on its {scales[1].kind} scale" if scales.get(1, Scale()).bends else ""
    written = Parent(labels[edge.source], edge.lag)
    panel.set(xlabel=str(written), ylabel=f"What it adds to {labels[edge.target]}{units}")
    panel.set_title(f"{written} → {labels[edge.target]}: a {edge['shape']}", loc="left")
    title = f"The fit, by {Parent(labels[partner.name], partner.lag)}" if partners else None
    picture.legend(loc="outside lower center", ncols=4, frameon=False, title=title)
    return picture


def _chosen_edge(edges: pd.DataFrame, source: str, target: str, lag: int | None) -> pd.Series:
    """By default the strongest that is no line, or else the strongest."""
    into = edges[(edges.graph == "transition") & (edges.target == target)]
    if (found := into[into.source == source]).empty:
        parents = listing(into.source.unique()) or "none"
        raise InputError(
            f"there is no link from {source!r} to {target!r}; its sources are {parents}"
        )
    if lag is not None:
        check_count("lag", lag, least=0)
        if lag not in (lags := found.lag.tolist()):
            raise InputError(f"{option('lag', lag)}: that link's lags are {lags}")
        found = found[found.lag == lag]
    if found.weight.isna().any():
        raise InputError(f"{source!r} holds labels, so its link has no shape to draw")
    return found.iloc[(found.strength + (found["shape"] != "line")).argmax()]
