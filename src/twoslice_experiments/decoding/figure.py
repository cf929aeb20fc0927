"""The paper's Fig. 6, and our plot of each path's shortfall in log probability against time."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from twoslice_experiments.decoding.tables import gap_summary, label, speed_summary
from twoslice_experiments.figures import COLOURS, MARKERS, log_axis, new_figure, point_styles


def time_against_cores(runs: pd.DataFrame, model: str) -> Figure:
    summary = speed_summary(runs, model)
    cores = sorted(summary.threads.unique())
    lengths = summary.groupby("steps")
    figure = new_figure(max(7, 3 * len(lengths)), 6)
    panels = figure.subplots(2, len(lengths), sharex=True, sharey="row", squeeze=False)
    for (times, gains), (steps, own) in zip(panels.T, lengths, strict=True):
        for index, (group, entries) in enumerate(own.groupby("group")):
            sampling, colour = entries[entries.belief == "is"], COLOURS[index % len(COLOURS)]
            style = {"color": colour, "marker": MARKERS[index], "fillstyle": "none", "mew": 1.2}
            name = label("grouped", "is", group)
            times.plot(sampling.threads, 1e3 * sampling.seconds, label=name, **style)
            gains.plot(sampling.threads, sampling.speed_up, **style)
            vmp = 1e3 * entries.seconds[entries.belief == "vmp"].item()
            name = f"{label('grouped', 'vmp', group)} (one core)"
            times.axhline(vmp, color=colour, linestyle=("--", "-.")[index % 2], label=name)
        ideal = gains.plot(cores, cores, color="grey", linestyle=":", label="Ideal speed-up")
        times.set(yscale="log", title=f"T = {steps}, {own.samples.max():,.0f} samples")
        gains.set_xscale("log", base=2)
        gains.set(xlabel="Cores", xticks=cores)
        log_axis(gains.xaxis)
        log_axis(times.yaxis)
    panels[0, 0].set_ylabel("Mean run time (ms)")
    panels[1, 0].set_ylabel("Speed-up of IS")
    handles = [*panels[0, 0].get_legend_handles_labels()[0], *ideal]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    figure.suptitle(f"Decoding one sequence of the {model} model")
    return figure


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
    for panel, ((model, steps), own) in zip(panels.flat, cases, strict=True):
        for run in own.itertuples():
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


FIGURES = {
    "decoding_fig6": partial(time_against_cores, model="season"),
    "decoding_fig6_finances": partial(time_against_cores, model="finances"),
    "decoding_gap_time": gap_against_time,
}
