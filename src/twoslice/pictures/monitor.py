"""`steps.png` of `monitor`: one sequence's score, the limit, and who is to blame."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from twoslice.api.alarms import total_blame
from twoslice.api.monitor import Monitored
from twoslice.compute import Floats
from twoslice.errors import InputError, counted, nearest, option
from twoslice.pictures.style import COLOURS, SETTINGS, short

USUAL_SUSPECTS, MOST_SUSPECTS = 8, 60
MOST_COLUMNS = 1000  # about the pixels across; a longer sequence shows the highest of each bin
LINEAR_UP_TO, HIGHEST, DARKEST = 5, 1000, 3  # in limits
LINE, ALARM = COLOURS[0], COLOURS[5]


def draw_monitored(monitored: Monitored, variables: str | Iterable[str] | None) -> Figure:
    """Draw the sequence with the highest score."""
    labels, limit = monitored.steps.sequence, monitored.limit
    label = labels.iloc[monitored.steps.score.argmax()]
    steps, blame = monitored.steps[labels == label], monitored._blame[labels == label]
    names = _most_to_blame(blame, limit) if variables is None else _chosen(blame, variables)
    firsts = np.arange(0, len(steps), width := -(-len(steps) // MOST_COLUMNS))
    edges = np.append(firsts, len(steps)) - 0.5
    alarms = monitored.alarms[monitored.alarms.sequence == label]
    doubtful = set(alarms.suspect_1[alarms.rests_on.notna()]).intersection(names)
    with rc_context(SETTINGS):
        heights = 2.4, 0.4 + 0.25 * len(names)
        figure = Figure((11, 1.3 + sum(heights)), layout="constrained")
        above, below = figure.subplots(2, sharex=True, height_ratios=heights)
        _score(above, edges, np.maximum.reduceat(steps.score.to_numpy(), firsts), limit)
        highest = np.maximum.reduceat(blame[names].to_numpy(), firsts)
        _blame(figure, below, edges, highest / limit)
        below.set_yticks(range(len(names)), [short(n) + " *" * (n in doubtful) for n in names])
        note = " (* the blame rests on the direction of a link within the step)" * bool(doubtful)
        shown = f"Who is to blame: {len(names)} of {counted(blame.shape[1], 'reading')}{note}"
        below.set_title(shown, loc="left", fontsize="medium")
        _times(below, steps.time)
        title = f"Sequence {short(label)}"
        title += f" (the highest of {labels.nunique():,})" * (len(steps) < len(labels))
        title += f": {steps.alarm.sum():,} of {counted(len(steps), 'row')} over the limit"
        figure.suptitle(title + f". Each point is the highest of {width:,} rows." * (width > 1))
    return figure


def _most_to_blame(blame: pd.DataFrame, limit: float) -> list[str]:
    """By their blame over the limit, and then by all of it."""
    values = blame.to_numpy()
    order = np.lexsort((-total_blame(values), -total_blame(np.maximum(values - limit, 0))))
    return blame.columns[order[:USUAL_SUSPECTS]].tolist()


def _chosen(blame: pd.DataFrame, variables: str | Iterable[str]) -> list[str]:
    several = isinstance(variables, Iterable) and not isinstance(variables, str)
    names = list(dict.fromkeys(map(str, variables if several else [variables])))
    for name in names:
        if name not in blame:
            raise InputError(f"{name!r} is not a reading; {nearest(name, blame.columns.tolist())}")
    if not 0 < len(names) <= MOST_SUSPECTS:
        raise InputError(
            f"{option('variables')} takes 1 to {MOST_SUSPECTS} names, not {len(names)}"
        )
    return names


def _score(panel: Axes, edges: Floats, scores: Floats, limit: float) -> None:
    top = min(max(scores[np.isfinite(scores)].max(initial=0), limit), HIGHEST * limit)
    logarithmic = top > LINEAR_UP_TO * limit
    top *= 1.5 if logarithmic else 1.15
    scores = np.minimum(scores, top)
    line = panel.stairs(scores, edges, baseline=None, color=LINE, lw=1)
    rule = panel.axhline(limit, color="0.15", ls="--", lw=1)
    shade = panel.stairs(top * (scores > limit), edges, fill=True, color=ALARM, alpha=0.2, lw=0)
    if logarithmic:
        panel.set_yscale("log")
        panel.yaxis.set_major_formatter("{x:,g}")
        panel.yaxis.set_minor_formatter(NullFormatter())
    panel.set(ylabel="Score", ylim=(limit / 4 * logarithmic, top))
    panel.legend(
        [line, rule, shade],
        ["Score", f"Limit, {limit:.3g}", "Alarm"],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        borderaxespad=0,
    )


def _blame(figure: Figure, panel: Axes, edges: Floats, ratios: Floats) -> None:
    """Grey up to the limit, and red beyond."""
    under = colormaps["Greys"](np.linspace(0, 1, 80) ** 3 * 0.35)
    over = colormaps["OrRd"](np.linspace(0.45, 1, 80 * (DARKEST - 1)))
    colours = LinearSegmentedColormap.from_list("blame", np.vstack([under, over]), 80 * DARKEST)
    rows = np.arange(ratios.shape[1] + 1) - 0.5
    capped = np.minimum(ratios.T, DARKEST)
    mesh = panel.pcolormesh(edges, rows, capped, cmap=colours, norm=Normalize(0, DARKEST))
    panel.hlines(rows, edges[0], edges[-1], color="white", lw=2)
    panel.set(xlim=(edges[0], edges[-1]), ylim=(rows[-1], rows[0]))
    bar = figure.colorbar(mesh, cax=panel.inset_axes((1.015, 0, 0.015, 1)))
    bar.set_ticks([0, 1, DARKEST], labels=["0", "limit", f"{DARKEST} × limit"])


def _times(panel: Axes, times: pd.Series) -> None:
    # A tick that is made later would typeset a time such as $1$ as mathematics.
    count = 5 if len(str(times.iloc[-1])) > 8 else 10
    ticks = MaxNLocator(count, integer=True, min_n_ticks=1).tick_values(0, max(len(times) - 1, 1))
    rows = [int(tick) for tick in ticks if 0 <= tick < len(times)]
    panel.set_xticks(rows, list(map(short, times.iloc[rows].astype("str"))))
    panel.set_xlabel("Time")
