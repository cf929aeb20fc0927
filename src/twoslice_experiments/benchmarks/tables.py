"""The benchmarks' tables."""

import pandas as pd

from twoslice_experiments.benchmarks.categorical_tables import CATEGORICAL_TABLES
from twoslice_experiments.benchmarks.curve_tables import CURVE_TABLES
from twoslice_experiments.benchmarks.robustness_tables import ROBUSTNESS_TABLES
from twoslice_experiments.benchmarks.unlabelled_tables import UNLABELLED_TABLES
from twoslice_experiments.tables import ReportTable, plain_table

F1 = {"f1_adjacent": ("F1 Adj", 2), "f1_arrowhead_class": ("F1 Arr, classes", 2)}


def peers(runs: pd.DataFrame) -> ReportTable:
    ours = runs[runs.method == "search"].set_index("variables").seconds
    runs = runs.assign(ratio=runs.seconds / runs.variables.map(ours))
    return plain_table(
        f"Peers on the paper's {runs.network.iloc[0].title()} instance: one seed, timed once on "
        "one thread. Each has our penalty or level, and knowledge of time; FLOP takes none, so "
        "time orients its result. Our seconds are a whole learn --no-auto, with both graphs and "
        "the model; a peer's are its knowledge and the transition graph. FLOP takes no seed "
        "either, so its F1 can differ by several points between runs. flop has no restarts, "
        "flop-restarts has 20, and xges-base has no extended search. A time-out shows the limit, "
        "which says nothing of accuracy, and larger sizes are then not run.",
        runs.sort_values("variables", kind="stable"),
        variables=("Variables", 0),
        method=("Method", 0),
        **F1,
        seconds=("Seconds", 2),
        ratio=("× search", 1),
        status=("Status", 0),
    )


def scaling(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        f"A whole learn --no-auto on the {runs.network.iloc[0].title()} instance, with 5,000 "
        "transitions, on one thread. The peak is the whole process's, with the data. Correlations: "
        "numpy, in blocks.",
        runs.assign(ratio=runs.seconds / runs.correlation_seconds),
        variables=("Variables", 0),
        **F1,
        seconds=("Seconds", 2),
        correlation_seconds=("Correlations (s)", 2),
        ratio=("Ratio", 1),
        peak_gib=("Peak (GiB)", 2),
    )


def wide(runs: pd.DataFrame) -> ReportTable:
    first = runs.iloc[0]
    return plain_table(
        f"A whole learn --no-auto on the {first.network.title()} instance, with "
        f"{first.transitions:,} transitions, on {first.threads} threads. The peak is the whole "
        "process's, with the data. Saving and loading are of the model's file.",
        runs,
        variables=("Variables", 0),
        **F1,
        seconds=("Seconds", 0),
        processor_seconds=("Processor seconds", 0),
        peak_gib=("Peak (GiB)", 2),
        save_seconds=("Saving (s)", 1),
        load_seconds=("Loading (s)", 1),
    )


def bases(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "PEF with other base learners, each at its own defaults: means over "
        f"{', '.join(runs.network.unique())} and {runs.seed.nunique()} seeds, at "
        f"{runs.variables.max()} variables. Alone is the base learner on both slices, with no "
        "knowledge of time; trimmed is that graph without its edges within slice t. To save "
        "time, causal-learn-pc runs alone on the first network only, and a dash was not run alone. "
        "findings.md has the gains, paired by instance.",
        runs.groupby("base_learner", sort=False).mean(numeric_only=True).reset_index(),
        base_learner=("Base learner", 0),
        **F1,
        seconds=("Seconds", 2),
        **{
            f"{key}_{rival}": (f"{heading}, {rival}", digits)
            for rival in ("alone", "trimmed")
            for key, (heading, digits) in F1.items()
        },
    )


def fitting(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "learn --no-auto. class: 5,000 rows in which the class flips the sign of some links and "
        "changes no mean, and 1,000 more to decode. empty: the Child instance with 10% of cells "
        "empty, beside the same with every cell.",
        runs,
        case=("Case", 0),
        variables=("Variables", 0),
        accuracy=("Accuracy", 3),
        flipped=("Flipped", 0),
        flipped_found=("Of them found", 0),
        others_found=("Others found", 0),
        f1_adjacent=("F1 Adj", 2),
        plain_f1_adjacent=("F1 Adj, full", 2),
    )


def monitoring(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "One mechanism of a simulated plant shifts by 2.5 deviations of its noise for 30 steps. "
        "Shares of trials in which the last step is an alarm, and in which that variable ranks "
        "first: by monitor, by its raw z-score, and by its mean z-score over the 30 steps.",
        runs,
        variables=("Variables", 0),
        trials=("Trials", 0),
        alarmed=("Alarm", 3),
        blamed=("monitor", 3),
        raw_last=("z-score", 3),
        raw_mean=("Mean z-score", 3),
    )


def effects(runs: pd.DataFrame) -> ReportTable:
    groups = runs.groupby(["kind", "rows"], sort=False)
    everything = runs.assign(kind="All", rows=None).groupby(["kind", "rows"], dropna=False)
    means = pd.concat(
        each.mean().assign(count=each.size(), error=each.held.sem()).reset_index()
        for each in (groups, everything)
    )
    return plain_table(
        "The 95% bands of effects, after learn with no option, on linear systems of four variables "
        "with random weights. The first variable is raised, and all are followed for 1 to 8 steps. "
        "Held is the share of the true responses other than 0 that lie in their bands, with its "
        "standard error over the simulations. The width is of those bands.",
        means,
        kind=("System", 0),
        rows=("Rows", 0),
        count=("Simulations", 0),
        held=("Held", 3),
        error=("Standard error", 3),
        zeros_held=("Responses of 0 held", 3),
        width=("Mean width", 3),
    )


TABLES = {
    f"{table.__name__}_table": table
    for table in (peers, scaling, wide, bases, fitting, monitoring, effects)
} | {**ROBUSTNESS_TABLES, **UNLABELLED_TABLES, **CATEGORICAL_TABLES, **CURVE_TABLES}
