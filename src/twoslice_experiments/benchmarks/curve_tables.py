"""The tables of links that bend."""

import pandas as pd

from twoslice_experiments.benchmarks.mechanisms import SMALL_SYSTEMS
from twoslice_experiments.benchmarks.pcmci import ALPHA, SHUFFLES
from twoslice_experiments.tables import ReportTable, plain_table

KINDS = {
    "additive": SMALL_SYSTEMS["additive"],
    "gaussian": "Lines, Gaussian noise",
    "skewed": "Lines, exponential noise",
    "uniform": "Lines, uniform noise",
}
F1 = {"f1_adjacent": ("F1 Adj", 1), "f1_arrowhead": ("F1 Arr", 1)}
SCORING = (
    "A link must have the right lag. Each variable also follows its own last value, which F1 "
    "leaves out. In F1 Arr, an edge that is not oriented is missed."
)


def networks(runs: pd.DataFrame) -> ReportTable:
    runs = runs[runs.part == "networks"]
    groups = runs.assign(kind=runs.kind.map(KINDS)).groupby(["kind", "size", "method"], sort=False)
    means = groups.mean(numeric_only=True)
    plain = means.seconds.xs("learn --no-curves", level="method")
    means = means.assign(
        instances=groups.size(),
        worst=groups.f1_adjacent.min(),
        lines_called_curves=100 * means.bent_lines / means.lines,
        edges_called_curves=100 * means.bent_edges / means.edges,
        ratio_to_corrcoef=means.seconds / means.correlation_seconds,
        ratio_to_no_curves=means.seconds / plain.reindex(means.index.droplevel("method")).array,
        peak_gib=groups.peak_gib.max(),
    )
    return plain_table(
        f"One sequence of {runs.rows.max():,.0f} rows on the first paper's graphs, with links at "
        "lags 0 to 2 and no feedback between variables: means over instances, each from another "
        "base network and timed once on one thread. The shapes are a line, a saturation, a "
        f"threshold, a hinge, a square and a cosine, in equal shares. {SCORING} The true lines are "
        "those that were found, own pasts included, and a product counts as a curve. corrcoef is "
        "numpy's, of the table at lags 0 to 2, in the same process. The peak is that process's.",
        means.reset_index(),
        kind=("Links", 0),
        size=("Variables, at least", 0),
        instances=("Instances", 0),
        method=("Method", 0),
        **F1,
        worst=("F1 Adj, worst instance", 1),
        lines_called_curves=("True lines called curves (%)", 2),
        edges_called_curves=("Edges called curves (%)", 2),
        seconds=("Seconds", 2),
        ratio_to_corrcoef=("× corrcoef", 0),
        ratio_to_no_curves=("× --no-curves", 2),
        peak_gib=("Peak (GiB)", 2),
    )


def lorenz96(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "Lorenz-96 with 10 variables, as simulated by Khanna and Tan (ICLR 2020; MIT licence). F "
        "is the forcing, and T the number of rows. Scores are over ordered pairs of different "
        "variables, at any lag. The area is under the ROC curve of each pair's best candidate "
        "score, with 0 for a pair that is not listed. F1 is of the pairs in edges, where an "
        "unoriented row counts in the direction that it holds. Timed once on one thread.",
        runs[runs.part == "lorenz96"],
        case=("File", 0),
        method=("Method", 0),
        area=("ROC area", 3),
        f1=("F1", 3),
        links=("Pairs reported", 0),
        true_links=("True pairs", 0),
        seconds=("Seconds", 2),
        chosen=("Chosen", 0),
    )


def peers(runs: pd.DataFrame) -> ReportTable:
    runs = runs[runs.part == "peers"]
    systems = runs.groupby(["kind", "variables", "rows", "seed"], sort=False).ngroup()
    is_ours = runs.method == "learn"
    ours = runs[["seconds", *F1]][is_ours].set_axis(systems[is_ours]).loc[systems]
    ours = ours.set_axis(runs.index)
    leads = [
        " and ".join(heading for key, (heading, _) in F1.items() if is_ahead[key])
        for _, is_ahead in (runs[[*F1]] > ours[[*F1]]).iterrows()
    ]
    runs = runs.assign(
        system=systems,
        kind=runs.kind.map(SMALL_SYSTEMS),
        ratio=runs.seconds / ours.seconds,
        leads=leads,
        status=runs.status.replace("time-out", "not finished"),
    )
    return plain_table(
        f"learn beside tigramite's PCMCI+ on small random graphs. There are only {is_ours.sum()} "
        "instances, one for each block of rows, and each has few links: a single link moves F1 by "
        f"several points, so only large differences mean anything. {SCORING} learn models a "
        "variable's mean, so it is expected to lose where links act through the variance only: "
        "it misses them, or takes them for curves the other way round. A parent in a product moves "
        "no mean on its own, and PCMCI+ drops a link that shows nothing on its own. "
        f"PCMCI+ is told the longest true lag, and has its default level of {ALPHA}. CMIknn "
        f"has a tenth of the rows as neighbours, and {SHUFFLES} shuffles in place of 500, which "
        "is quicker and a little less powerful. All are timed warm on one thread: learn by the "
        "median of three runs, and a peer once. A peer that has not finished shows the limit, "
        "which says nothing of accuracy.",
        runs.sort_values("system", kind="stable"),
        kind=("Links", 0),
        variables=("Variables", 0),
        rows=("Rows", 0),
        true_links=("True links", 0),
        method=("Method", 0),
        **F1,
        seconds=("Seconds", 2),
        ratio=("× learn", 1),
        leads=("Beats learn in", 0),
        status=("Status", 0),
    )


CURVE_TABLES = {"curves_table": networks, "curves_lorenz96": lorenz96, "curves_peers": peers}
