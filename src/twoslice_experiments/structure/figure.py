"""Accuracy against time, for each method and network."""

import pandas as pd
from matplotlib.figure import Figure

from twoslice_experiments.figures import log_axis, new_figure, point_styles
from twoslice_experiments.structure.metrics import F1
from twoslice_experiments.structure.summary import MEASURES, means, on_threads, only, published

PUBLISHED_NAMES = {"pc-plain": "PC-Stable (paper)", "pef": "PEF (paper)"}


def accuracy_against_time(runs: pd.DataFrame) -> Figure:
    runs = runs[(runs.status != "time-out") & ~runs.method.str.endswith("-max-p")]
    ours, theirs = means(runs), only(published(runs.network.unique()), list(runs.network.unique()))
    figure = new_figure(9, 4.4)
    panels = figure.subplots(1, 2, sharey=True)
    for panel, measure in zip(panels, F1, strict=True):
        for method, style in point_styles(runs.method.unique()).items():
            of_method = ours.loc[method]
            panel.plot(of_method.seconds, of_method[measure], label=f"{method} (ours)", **style)
            if method in PUBLISHED_NAMES:
                paper, label = theirs.loc[method], PUBLISHED_NAMES[method]
                hollow = {"fillstyle": "none", "markeredgewidth": 1.2}
                panel.plot(paper.seconds, paper[measure], label=label, **style, **hollow)
        panel.set(xscale="log", xlabel="Run time (s)", ylabel=f"{MEASURES[measure]} (%)")
        panel.set_ylim(-4, 104)
        log_axis(panel.xaxis)
        panel.tick_params(axis="x", labelsize="small")
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, fontsize="small", columnspacing=1)
    figure.suptitle(
        f"The transition graph, by network. Ours ran {on_threads(runs)}; time-outs are left out.",
        fontsize="medium",
    )
    return figure


FIGURES = {"structure_accuracy_time": accuracy_against_time}
