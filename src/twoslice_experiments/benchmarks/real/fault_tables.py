"""The tables of fault detection on public data."""

import pandas as pd

from twoslice_experiments.tables import ReportTable, plain_table

OURS = "monitor"
# Each measure's heading, its name among the wins, and whether more of it is better.
MEASURES = {
    "missed": ("Missed", "misses", -1),
    "false_alarms": ("False alarms", "false alarms", -1),
    "early_alarms": ("Before the fault", "alarms before the fault", -1),
    "area": ("ROC area", "area", 1),
    "precision": ("Average precision", "precision", 1),
    "named": ("Cause first", "causes", 1),
}
SERVERS = {"ASD": "omi-", "SMD": "machine-"}  # by how their machines' names begin
FAIRNESS = (
    "monitor has its defaults, on learn's default model. A peer has the setting with the best mean "
    "{} on the test runs themselves, which favours it: how many components, whether the last row "
    "stands beside the present one, smoothing or none, and the distance's ridge. Each row counts "
    "by itself, with no point adjustment. False alarms are of all rows that are not labelled."
)
TRAINING_ONLY = (
    "No method has any other normal rows. Every limit is meant for 1% of false alarms, and a "
    f"peer's comes from the training rows. {FAIRNESS.format('average precision')}"
)


def tennessee_eastman(runs: pd.DataFrame) -> ReportTable:
    return _table(
        "Tennessee Eastman (Russell, Chiang and Braatz, 2000): learned on d00.dat, with every "
        "limit at 1% of d00_te.dat, but for that of monitor without --normal. "
        + FAIRNESS.format("share of faulty rows missed"),
        "Fault",
        {"Mean": runs[runs.data == "tennessee-eastman"].drop(columns="early_alarms")},
        "missed",
    )


def skab(runs: pd.DataFrame) -> ReportTable:
    return _table(
        "SKAB's water pump (Katser and Kozitsin, 2020; GPL-3.0): learned on each run's first 400 "
        f"rows, and tested on the rest. {TRAINING_ONLY} They are also given for the rows before "
        "the fault alone, as the pump may not be back to normal when the label ends.",
        "Run",
        {"Mean": runs[runs.data == "skab"]},
        "precision",
    )


def servers(runs: pd.DataFrame) -> ReportTable:
    runs = runs[runs.data == "servers"].drop(columns="early_alarms")
    return _table(
        "Servers of ASD (Li et al., 2021) and SMD (Su et al., 2019; both MIT), each learned on its "
        f"training rows. {TRAINING_ONLY} Cause first is the share of all labelled incidents in "
        "which a labelled metric ranks first: by causes, or for the distance by squared z-scores.",
        "Machine",
        {f"{name}, mean": runs[runs.case.str.startswith(start)] for name, start in SERVERS.items()},
        "precision",
    )


def _table(caption: str, case: str, groups: dict[str, pd.DataFrame], measure: str) -> ReportTable:
    """Each group's means, and then each case, with each method at its best for the measure."""
    found = [_at_best(runs, name, measure) for name, runs in groups.items() if len(runs)]
    means, cases = zip(*found, strict=True)
    rows = pd.concat([*means, *cases], ignore_index=True)
    shown = [key for key in MEASURES if rows[key].notna().any()]
    headings, names, signs = zip(*map(MEASURES.__getitem__, shown), strict=True)
    merit = rows[shown].round(3) * list(signs)
    ours = merit[rows.method == OURS].set_axis(rows.case[rows.method == OURS]).loc[rows.case]
    ahead = merit.to_numpy() > ours.to_numpy()
    return plain_table(
        caption,
        rows.assign(wins=[", ".join(pd.Index(names)[row]) or None for row in ahead]),
        case=(case, 0),
        method=("Method", 0),
        **{key: (heading, 3) for key, heading in zip(shown, headings, strict=True)},
        wins=(f"Beats {OURS} in", 0),
        setting=("Setting", 0),
    )


def _at_best(runs: pd.DataFrame, name: str, measure: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The means, under that name, and the cases."""
    keys = ["method", "setting"]
    runs = runs.reindex(columns=["case", *keys, *MEASURES, "incidents"]).astype({"case": "str"})
    totals = runs.assign(named=runs.named * runs.incidents).groupby(keys, sort=False)
    means = totals.mean(numeric_only=True).reset_index()
    means["named"] /= means.incidents  # each incident counts alike
    merit = means[measure] * MEASURES[measure][2]
    best = means.loc[merit.groupby(means.method, sort=False).idxmax()]
    cases = pd.concat(rows for _, rows in runs.merge(best[keys]).groupby("case", sort=False))
    return best.assign(case=name), cases.assign(setting=None)


FAULT_TABLES = {f"real_{table.__name__}": table for table in (tennessee_eastman, skab)}
