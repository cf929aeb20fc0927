"""The tables of the default beside `--no-auto`."""

import pandas as pd

from twoslice_experiments.benchmarks.violations import DISTORTIONS, VIOLATIONS
from twoslice_experiments.structure.conditions import CONDITIONS
from twoslice_experiments.tables import ReportTable, plain_table

F1 = {"f1_adjacent": "F1 Adj", "f1_arrowhead": "F1 Arr", "f1_arrowhead_class": "F1 Arr, classes"}
COMPARED = {
    "runs": ("Runs", 0),
    "warned": ("With a warning", 0),
    "f1_adjacent": ("F1 Adj", 2),
    "f1_arrowhead_class": ("F1 Arr, classes", 2),
    **{f"gain_{key}": (f"Gain in {heading}", 2) for key, heading in F1.items()},
    "seconds": ("Seconds", 2),
    "ratio": ("× --no-auto", 2),
}
COMPARISON = (
    "Figures are those of learn, on one thread. A gain is its F1 less that of learn --no-auto, and "
    "the ratio is of their total times. The two ran in turns, on the same instances. F1 Arr is "
    "against the true graph. For classes it is against the arrows that Gaussian noise can show, "
    "so a right arrow that only the noise's shape shows counts as false there."
)


def broken(runs: pd.DataFrame) -> ReportTable:
    descriptions = {name: each.description for name, each in (DISTORTIONS | VIOLATIONS).items()}
    runs = runs.assign(condition=runs.condition.map(descriptions)).dropna(subset="condition")
    groups = runs.groupby(["condition", "method", "status"], sort=False)
    extremes = groups.agg(seeds=("seed", "size"), worst=("f1_adjacent", "min"))
    return plain_table(
        "One long sequence from a random graph, which breaks the assumptions of learn --no-auto: "
        "means over seeds, on one thread. Skewed columns are the exponential of linear ones. In a "
        "column's deviations, spikes are of 3 to 30, a drifting level walks by 0.02 to 0.2 a row, "
        "and a step is of 1 to 8. Counts have a median rate of 3 to 100. Heavy tails are "
        "Student's, with 3 to 6 degrees of freedom. In F1 Arr, an edge that is not oriented is "
        "missed. PCMCI+ is told the true lag, has the level of our pc, and is spared ranking each "
        "column anew for each test. A time-out shows the limit, which says nothing of accuracy. "
        "The peak is the whole process's.",
        groups.mean(numeric_only=True).assign(**extremes).reset_index(),
        condition=("Condition", 0),
        variables=("Variables", 0),
        steps=("Rows", 0),
        method=("Method", 0),
        seeds=("Seeds", 0),
        f1_adjacent=("F1 Adj", 2),
        worst=("In the worst seed", 2),
        f1_arrowhead=("F1 Arr", 2),
        seconds=("Seconds", 2),
        peak_gib=("Peak (GiB)", 2),
        status=("Status", 0),
    )


def conditions(runs: pd.DataFrame) -> ReportTable:
    runs = runs[runs.condition.isin(CONDITIONS)]
    runs = runs.assign(condition=runs.condition.map(lambda name: CONDITIONS[name].description))
    return plain_table(
        f"Random graphs of {runs.variables.max():,} variables, each hard in one way: means over "
        f"seeds. {COMPARISON} True order: the score of search, with each node choosing among its "
        "true predecessors from its true parents on. The shortfall is from that, in the worst run.",
        _compared(runs, "condition"),
        condition=("Condition", 0),
        **COMPARED,
        f1_adjacent_true_order=("F1 Adj, true order", 2),
        shortfall=("Worst shortfall", 2),
    )


def clean(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        f"The paper's instances, which obey the assumptions: means over seeds. {COMPARISON}",
        _compared(runs[runs.condition == "clean"], "network"),
        network=("Network", 0),
        **COMPARED,
    )


def _compared(runs: pd.DataFrame, key: str) -> pd.DataFrame:
    """The default against `--no-auto`, for each value of the key and over all."""
    default, plain = (
        runs[runs.method == method].set_index([key, "seed"])
        for method in ("learn", "learn --no-auto")
    )
    paired = default.assign(
        **{f"gain_{measure}": default[measure] - plain[measure] for measure in F1},
        plain_seconds=plain.seconds,
        shortfall=default.f1_adjacent_true_order - default.f1_adjacent,
    ).reset_index()
    groups = pd.concat([paired, paired.assign(**{key: "All"})]).groupby(key, sort=False)
    totals = groups.agg(
        runs=("seed", "size"), warned=("warned", "sum"), shortfall=("shortfall", "max")
    )
    means = groups.mean(numeric_only=True)
    return means.assign(**totals, ratio=means.seconds / means.plain_seconds).reset_index()


ROBUSTNESS_TABLES = {
    "robustness_table": broken,
    "robustness_conditions": conditions,
    "robustness_clean": clean,
}
