"""The benchmarks' figures."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from twoslice_experiments.figures import log_axis, new_figure, point_styles


def peers(runs: pd.DataFrame) -> Figure:
    sizes, styles = runs.groupby("variables"), point_styles(runs.method.unique())
    figure = new_figure(max(7, 3.3 * len(sizes)), 4.8)
    panels = figure.subplots(1, len(sizes), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (variables, sized) in zip(panels, sizes, strict=True):
        for run in sized[sized.status == "ok"].itertuples():
            panel.plot(run.seconds, run.f1_adjacent, **styles[run.method])
        title = f"{variables:,} variables: {(sized.status == 'ok').sum()} of {len(sized)} finish"
        panel.set(xscale="log", xlabel="Run time on one thread (s)", title=title)
        log_axis(panel.xaxis)
    panels[0].set_ylabel("F1 Adj (%)")
    handles = [Line2D([], [], label=name, **style) for name, style in styles.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=5)
    figure.suptitle("Accuracy against time. Up and to the left is better.")
    return figure


def scaling(runs: pd.DataFrame) -> Figure:
    figure = new_figure(9, 3.8)
    times, memory = figure.subplots(1, 2)
    times.loglog(runs.variables, runs.seconds, "o-", label="A whole learn --no-auto")
    times.loglog(runs.variables, runs.correlation_seconds, "s--", label="The correlations alone")
    memory.semilogx(runs.variables, runs.peak_gib, "o-")
    times.set(xlabel="Variables", ylabel="Run time on one thread (s)")
    memory.set(xlabel="Variables", ylabel="Peak memory (GiB)", ylim=(0, None))
    for axis in (times.xaxis, times.yaxis, memory.xaxis):
        log_axis(axis)
    times.legend()
    figure.suptitle("search, with 5,000 transitions")
    return figure


FIGURES = {"peers_accuracy_time": peers, "scaling_time_memory": scaling}
