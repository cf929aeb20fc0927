"""The second paper's Fig. 6, and its like for the first paper.

A measurement is a marker with an error bar, on a solid line. A bound is a pale dashed line alone.
"""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from twoslice_experiments.decoding.tables import label
from twoslice_experiments.figures import COLOURS, MARKERS, log_axis, new_figure
from twoslice_experiments.speedup.summary import (
    STRUCTURE_METHODS,
    bounds,
    describe_machine,
    of_paper,
    summarise,
    widest,
)
from twoslice_experiments.speedup.trials import BOUND

DISTINCT = [*COLOURS[:3], *COLOURS[4:]]  # the fourth is too like the second
BOUND_STYLE: dict[str, Any] = {"linestyle": "--", "alpha": 0.6, "linewidth": 1.2}
IDEAL_STYLE: dict[str, Any] = {"color": "0.7", "linestyle": ":", "linewidth": 1}


def decoding(runs: pd.DataFrame, model: str) -> Figure:
    runs = of_paper(runs, 2)
    runs = pd.concat([widest(runs), bounds(runs)]).query("case == @model")
    sampling = runs.group.map(partial(label, "grouped", "is"))
    named = runs.assign(
        name=[label("grouped", *each) for each in zip(runs.method, runs.group, strict=True)],
        series=sampling,
        panel=runs["size"].map("T = {}".format),
    )
    return _draw(named, f"Decoding one sequence of the {model} model")


def structure(runs: pd.DataFrame) -> Figure:
    runs = of_paper(runs, 1)
    runs = pd.concat([widest(runs), bounds(runs)])
    names = runs.method.map(STRUCTURE_METHODS)
    panels = runs.case.str.title() + runs["size"].map(", {:,} variables".format)
    return _draw(runs.assign(name=names, series=names, panel=panels), "Learning the structure")


def _draw(runs: pd.DataFrame, title: str) -> Figure:
    """Times above and speed-ups below: a column for each `panel`, a colour for each `series`."""
    series, most = list(runs.series.unique()), runs.threads.max()
    columns = runs.groupby("panel", sort=False)
    figure = new_figure(max(8, 3 * len(columns)), 6.4)
    panels = figure.subplots(2, len(columns), sharex=True, sharey="row", squeeze=False)
    handles: dict[str, Any] = {}
    for (times, gains), (heading, column) in zip(panels.T, columns, strict=True):
        for (name, kin, kind), entry in column.groupby(["name", "series", "kind"], sort=False):
            index, points = series.index(kin), summarise(entry)
            colour = DISTINCT[index % len(DISTINCT)]
            if kind == BOUND:
                gains.plot(points.threads, points.speed_up, color=colour, **BOUND_STYLE)
            elif name == kin:
                handles[name] = _measured(times, gains, points, colour, MARKERS[index])
            else:
                handles[f"{name} (one thread)"] = _level(times, points.iloc[0], colour)
        gains.plot([1, most], [1, most], **IDEAL_STYLE)
        times.set(yscale="log", title=heading)
        gains.set(xscale="log", yscale="log", xlabel="Threads")
        ticks = [count for count in sorted(runs.threads.unique()) if _is_tick(count, most)]
        gains.set(xticks=ticks, yticks=ticks)
        gains.minorticks_off()
        times.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        for axis in (gains.xaxis, gains.yaxis, times.yaxis):
            log_axis(axis)
    panels[0, 0].set_ylabel("Mean run time (ms)")
    panels[1, 0].set_ylabel("Speed-up")
    handles["Bound from this run, not measured"] = Line2D([], [], color="k", **BOUND_STYLE)
    handles["Linear speed-up"] = Line2D([], [], **IDEAL_STYLE)
    figure.legend(
        handles.values(), handles.keys(), loc="outside lower center", ncols=3, fontsize="small"
    )
    machine = describe_machine(runs[runs.kind != BOUND])
    figure.suptitle(f"{title}: means with 95% intervals\n{machine}", fontsize="medium")
    return figure


def _is_tick(count: int, most: int) -> bool:
    """Powers of two, and the last count in place of one that is too near it."""
    return count == most or (int(count).bit_count() == 1 and count * 1.6 <= most)


def _measured(times: Axes, gains: Axes, points: pd.DataFrame, colour: Any, marker: str) -> Any:
    style = {
        "color": colour,
        "marker": marker,
        "markersize": 4.5,
        "capsize": 3,
        "fillstyle": "none",
    }
    errors = [points.speed_up - points.speed_up_low, points.speed_up_high - points.speed_up]
    gains.errorbar(points.threads, points.speed_up, errors, **style)
    return times.errorbar(
        points.threads, 1e3 * points.seconds, 1e3 * points.seconds_margin, **style
    )


def _level(times: Axes, point: pd.Series, colour: Any) -> Any:
    """A method of one thread, as a level line in the band of its interval."""
    mean, margin = 1e3 * point.seconds, 1e3 * point.seconds_margin
    line = times.axhline(mean, color=colour, linewidth=1)
    if pd.isna(margin):
        return line
    lowest = max(mean - margin, mean / 100)  # a logarithmic axis has no room for 0
    return line, times.axhspan(lowest, mean + margin, color=colour, alpha=0.2, linewidth=0)


FIGURES = {
    "structure_speedup": structure,
    "decoding_fig6": partial(decoding, model="season"),
    "decoding_fig6_finances": partial(decoding, model="finances"),
}
