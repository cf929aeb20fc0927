"""Our plot of each path's shortfall in log probability against time."""

import pandas as pd
from matplotlib.figure import Figure

from twoslice_experiments.decoding.tables import gap_summary, label
from twoslice_experiments.figures import log_axis, new_figure, point_styles


def gap_against_time(runs: pd.DataFrame) -> Figure:
    """Markers are hollow for mean field (`vmp`), and filled for importance sampling."""
    summary = gap_summary(runs)
    summary["label"] = list(map(label, summary.method, summary.belief, summary.group))
    families = summary.label.str.removesuffix(" IS").str.removesuffix(" VMP")
    styles = point_styles(families.unique())
    shape = summary.model.nunique(), summary.steps.nunique()
    figure = new_figure(max(8, 3.3 * shape[1]), 1.6 + 2.8 * shape[0])
    panels = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    handles = {}
    cases = summary.assign(family=families).groupby(["model", "steps"], sort=False)
    for panel, ((model, steps), subset) in zip(panels.flat, cases, strict=True):
        for run in subset.itertuples():
            fill = "none" if run.belief == "vmp" else "full"
            (handles[run.label],) = panel.plot(
                1e3 * run.seconds, run.gap, **styles[run.family], fillstyle=fill, mew=1.2
            )
        panel.set(xscale="log", title=f"{model.title()}, T = {steps}")
        panel.set_yscale("symlog", linthresh=1)
        log_axis(panel.xaxis)
        log_axis(panel.yaxis)
    panels[0, 0].set_ylim(-0.3, 3 * max(summary.gap.max(), 1))
    for panel in panels[-1]:
        panel.set_xlabel("Mean run time on one thread (ms)")
    for panel in panels[:, 0]:
        panel.set_ylabel("Mean gap (nats)")
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=4)
    figure.suptitle("How far each path is behind the best known. Down and to the left is better.")
    return figure


FIGURES = {"decoding_gap_time": gap_against_time}
