"""The tables of fault detection on public data."""

import pandas as pd

from twoslice_experiments.tables import ReportTable, plain_table

OURS = "monitor"
# Each measure's heading, and whether more of it is better.
MEASURES = {"missed": ("Missed", -1), "false_alarms": ("False alarms", -1), "area": ("ROC area", 1)}
FAIRNESS = (
    "monitor has its defaults, on learn's default model. A peer has the setting with the best mean "
    "{} on the test runs themselves, which favours it: how many components, whether the last row "
    "stands beside the present one, and monitor's smoothing or none. False alarms are of the rows "
    "before the fault."
)


def tennessee_eastman(runs: pd.DataFrame) -> ReportTable:
    return _table(
        "Tennessee Eastman (Russell, Chiang and Braatz, 2000): learned on d00.dat, with every "
        f"limit at 1% of d00_te.dat. {FAIRNESS.format('share of faulty rows missed')}",
        runs[runs.data == "tennessee-eastman"],
        "missed",
        "Fault",
    )


def skab(runs: pd.DataFrame) -> ReportTable:
    return _table(
        "SKAB's water pump (Katser and Kozitsin, 2020; GPL-3.0): learned on each run's first 400 "
        "rows, and tested on the rest. Every limit is at 1% of those same rows, which later normal "
        f"rows pass far more often. {FAIRNESS.format('area under the ROC curve')}",
        runs[runs.data == "skab"],
        "area",
        "Run",
    )


def _table(caption: str, runs: pd.DataFrame, measure: str, case: str) -> ReportTable:
    """The means, and then each case, with each method at its best setting for the measure."""
    keys = ["method", "setting"]
    means = runs.groupby(keys, sort=False, as_index=False)[list(MEASURES)].mean()
    best = means.loc[
        (means[measure] * MEASURES[measure][1]).groupby(means.method, sort=False).idxmax()
    ]
    cases = runs.merge(best[keys]).assign(case=lambda table: pd.to_numeric(table.case).astype(int))
    cases = cases.sort_values("case", kind="stable").astype({"case": "str"}).assign(setting=None)
    rows = pd.concat([best.assign(case="Mean"), cases], ignore_index=True)
    merit = rows[list(MEASURES)].round(3) * [sign for _, sign in MEASURES.values()]
    ours = merit[rows.method == OURS].set_axis(rows.case[rows.method == OURS]).loc[rows.case]
    names = pd.Index(["misses", "false alarms", "area"])
    wins = [", ".join(names[ahead]) or None for ahead in merit.to_numpy() > ours.to_numpy()]
    return plain_table(
        caption,
        rows.assign(wins=wins),
        case=(case, 0),
        method=("Method", 0),
        **{column: (heading, 3) for column, (heading, _) in MEASURES.items()},
        wins=(f"Beats {OURS} in", 0),
        setting=("Setting", 0),
    )


FAULT_TABLES = {f"real_{table.__name__}": table for table in (tennessee_eastman, skab)}
