"""The picture of `monitor`: one sequence's score, the limit, and who is to blame."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter

from twoslice.compute import Bools, Floats
from twoslice.data.table import Names
from twoslice.errors import counted
from twoslice.report import panels
from twoslice.report.style import BLUE, INK, RED, SKY, Picture, chosen_variables, labels_of, styled
from twoslice.report.ticks import mark_times

USUAL_SUSPECTS, MOST_SUSPECTS = 8, 60
MOST_COLUMNS = 1000  # about the pixels across; a longer sequence shows the highest of each bin
LINEAR_UP_TO, HIGHEST, DARKEST = 5, 1000, 3  # in limits


@styled
def draw(
    steps: pd.DataFrame,
    residuals: pd.DataFrame,
    alarms: pd.DataFrame,
    blame: pd.DataFrame,
    limit: float,
    follows_gap: Bools,
    time_pattern: str,
    variables: Names,
    sequence: object,
) -> Picture:
    codes, sequences = map(pd.Series, pd.factorize(steps.sequence))
    index = panels.chosen_sequence(sequence, sequences, codes[steps.score.argmax()])
    rows = np.flatnonzero(codes == index)
    steps, blame = steps.iloc[rows], blame.iloc[rows]
    names = chosen_variables(variables, blame.columns.tolist(), MOST_SUSPECTS)
    alarms = alarms[alarms.sequence == sequences[index]]
    names = names or _most_to_blame(blame, alarms, limit)
    firsts = np.arange(0, len(steps), width := -(-len(steps) // MOST_COLUMNS))
    edges = np.append(firsts, len(steps)) - 0.5
    doubtful = set(alarms.suspect_1[alarms.rests_on.notna()]).intersection(names)

    picture, (above, below) = panels.stack_panels([2.2, panels.LANE_HEIGHT * max(len(names), 3)])
    keys = _score(above, edges, np.maximum.reduceat(steps.score.to_numpy(), firsts), limit)
    is_empty = residuals.iloc[rows].isna().reindex(columns=names, fill_value=False)
    keys += _mark_empty(below, is_empty.to_numpy())
    keys += panels.mark_gaps([above, below], follows_gap[rows])
    place: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    above.legend(handles=keys, ncols=len(keys), frameon=False, **place)
    _blame(picture, below, edges, np.maximum.reduceat(blame[names].to_numpy(), firsts) / limit)
    labels = labels_of(blame.columns)
    marked = [f"{labels[name]} *" if name in doubtful else labels[name] for name in names]
    below.set_yticks(range(len(names)), marked)
    shown = f"Who is to blame: {len(names)} of {counted(blame.shape[1], 'reading')}"
    note = " (* the blame rests on the direction of a link within the step)" if doubtful else ""
    panels.name_panel(below, shown + note)
    mark_times(below, steps.time.reset_index(drop=True), time_pattern)
    title = f"{steps.alarm.sum():,} of {counted(len(steps), 'row')} over the limit"
    if width > 1:
        title += f". Each point is the highest of {width:,} rows."
    picture.suptitle(f"{panels.name_sequence(sequences, index)}: {title}")
    return picture


def _most_to_blame(blame: pd.DataFrame, alarms: pd.DataFrame, limit: float) -> list[str]:
    """The highest incident's suspects; then by their blame over the limit, and by all of it."""
    highest = alarms.sort_values("peak").tail(1).filter(like="suspect_").to_numpy().ravel()
    values = blame.to_numpy().clip(max=HIGHEST * limit)
    order = np.lexsort(-np.square([values, (values - limit).clip(0)]).sum(axis=1))
    suspects = [name for name in highest if name in blame.columns]
    return [*dict.fromkeys([*suspects, *blame.columns[order[:USUAL_SUSPECTS]]])][:USUAL_SUSPECTS]


def _score(panel: Axes, edges: Floats, scores: Floats, limit: float) -> list[Artist]:
    """Returns the legend."""
    top = min(max(scores[np.isfinite(scores)].max(initial=0), limit), HIGHEST * limit)
    logarithmic = top > LINEAR_UP_TO * limit
    top *= 1.5 if logarithmic else 1.15
    scores = np.minimum(scores, top)
    line = panel.stairs(scores, edges, baseline=None, color=BLUE, lw=1, label="Score")
    rule = panel.axhline(limit, color=INK, ls="--", lw=1, label=f"Limit, {limit:.3g}")
    over = top * (scores > limit)
    shade = panel.stairs(over, edges, fill=True, color=RED, alpha=0.2, lw=0, label="Alarm")
    if logarithmic:
        panel.set_yscale("log")
        panel.yaxis.set_major_formatter("{x:,g}")
        panel.yaxis.set_minor_formatter(NullFormatter())
    panel.set(ylabel="Score", ylim=(limit / 4 if logarithmic else 0, top))
    return [line, rule, shade]


def _mark_empty(panel: Axes, is_empty: Bools) -> list[Artist]:
    """Or a sensor that has stopped would look healthy. Returns the legend."""
    for lane, empty in enumerate(is_empty.T):
        panels.draw_bars(panel, empty, 0, lane - 0.15, 0.3, SKY)
    return [Patch(color=SKY, label="No reading")] if is_empty.any() else []


def _blame(picture: Picture, panel: Axes, edges: Floats, ratios: Floats) -> None:
    """Grey up to the limit, and red beyond."""
    under = colormaps["Greys"](np.linspace(0, 1, 80) ** 3 * 0.35)
    over = colormaps["OrRd"](np.linspace(0.45, 1, 80 * (DARKEST - 1)))
    colours = LinearSegmentedColormap.from_list("blame", np.vstack([under, over]), 80 * DARKEST)
    rows = np.arange(ratios.shape[1] + 1) - 0.5
    capped = np.minimum(ratios.T, DARKEST)
    mesh = panel.pcolormesh(edges, rows, capped, cmap=colours, norm=Normalize(0, DARKEST))
    panel.hlines(rows, edges[0], edges[-1], color="white", lw=2)
    panel.set(xlim=(edges[0], edges[-1]), ylim=(rows[-1], rows[0]))
    bar = picture.colorbar(mesh, cax=panel.inset_axes((1.015, 0, 0.015, 1)))
    bar.set_ticks([0, 1, DARKEST], labels=["0", "limit", f"{DARKEST} × limit"])
