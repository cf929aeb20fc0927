"""The tables of the public data."""

import pandas as pd

from twoslice_experiments.benchmarks.real.fault_tables import FAULT_TABLES, servers
from twoslice_experiments.benchmarks.real.forecast_table import forecasts
from twoslice_experiments.tables import ReportTable, plain_table

DEFAULT = "learn"
TITLES = {"finance": "Finance", "netsim": "NetSim", "dream4": "DREAM4", "rivers": "Rivers"}
MEASURES = {"value": "average precision", "f1": "F1"}
COLUMNS = {
    "method": ("Method", 0),
    "average_precision": ("Average precision", 3),
    "f1": ("F1", 3),
    "links": ("Links", 0),
    "true_links": ("True links", 0),
    "seconds": ("Seconds", 2),
    "wins": (f"Beats {DEFAULT} in", 0),
}
SCORING = (
    "Ordered pairs count at their best lag, without self-links. Average precision is of the "
    "ranking, and F1 of the links reported. A peer has the setting with the best mean on the "
    "benchmark's truth, chosen apart for each measure, which favours it. Links and seconds, on "
    "one thread, are those of the setting for F1. The formula of learn's score was chosen partly "
    "on DREAM4's 100-gene networks 1 and 2, which favours it there."
)
CREDIT = (
    "Data: Finance, Kleinberg, 2013 (CC BY-NC 3.0); NetSim, Smith et al., 2011; DREAM4, Marbach "
    "et al., 2010; rivers, Bayerisches Landesamt für Umwelt."
)


def links(runs: pd.DataFrame) -> ReportTable:
    groups = at_best_settings(runs).groupby(["data", "method"], sort=False)
    means = groups.mean(numeric_only=True).join(groups[["for_value", "for_f1"]].first())
    return plain_table(
        f"Public data with known links: means over each benchmark's files. {SCORING} L is a "
        f"file's longest true lag, or 1 where none is given. {CREDIT}",
        _compared(means.reset_index(), ["data"]),
        data=("Benchmark", 0),
        **COLUMNS,
        for_value=("Setting for average precision", 0),
        for_f1=("Setting for F1", 0),
    )


def files(runs: pd.DataFrame) -> ReportTable:
    best = at_best_settings(runs)
    by_file = pd.concat(of_case for _, of_case in best.groupby(["data", "case"], sort=False))
    return plain_table(
        f"Public data with known links, file by file. {SCORING} {CREDIT}",
        _compared(by_file, ["data", "case"]),
        data=("Benchmark", 0),
        case=("File", 0),
        **COLUMNS,
        chosen=("Chosen by learn", 0),
    )


def at_best_settings(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each file and method. Only a setting that finished every file can be chosen."""
    runs = runs[runs.data.isin(TITLES) & ~_is_forecast(runs)].astype({"case": "str"})
    parts = runs.reindex(columns=["setting", "threshold"]).astype("string").fillna("")
    runs = runs.assign(
        for_value=parts.setting, for_f1=(parts.setting + ", " + parts.threshold).str.strip(", ")
    )
    tables = []
    for _, of_method in runs.groupby(["data", "method"], sort=False):
        late = of_method[of_method.status != "ok"]
        finished = of_method[~of_method.for_value.isin(late.for_value)]
        if finished.empty:
            tables.append(late.head(1).assign(for_value="time-out", for_f1="time-out"))
            continue
        ranking, reporting = (_best(finished, measure) for measure in MEASURES)
        tables.append(reporting.assign(**ranking[["value", "for_value"]]).reset_index())
    return pd.concat(tables, ignore_index=True)


def _best(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    settings = runs.groupby(f"for_{measure}", sort=False)
    best = settings.get_group(settings[measure].mean().idxmax())
    return best.drop_duplicates("case").set_index("case")


def _compared(numbers: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """With the measures in which each row beats the default, at the digits that the table shows."""
    shown = numbers.set_index(keys)[list(MEASURES)].round(3)
    ours = shown[(numbers.method == DEFAULT).to_numpy()].reindex(shown.index)
    ahead = shown.rename(columns=MEASURES) > ours.to_numpy()
    wins = [" and ".join(ahead.columns[row]) or None for row in ahead.to_numpy()]
    return numbers.assign(data=numbers.data.map(TITLES), average_precision=numbers.value, wins=wins)


def dream4(runs: pd.DataFrame) -> ReportTable:
    chosen = at_best_settings(runs[runs.data == "dream4"])
    values = chosen.pivot_table("value", "method", "case", sort=False, dropna=False)
    seconds = chosen.groupby("method").seconds.mean()
    return plain_table(
        "DREAM4's networks, by genes and number (Marbach et al., 2010): average precision over "
        "ordered pairs, each at its better lag. Seconds are of one thread, for one network. The "
        "formula of learn's score was chosen partly on 100-gene networks 1 and 2, which favours it "
        "there. PCMCI has partial correlation tests, and pc_alpha 0.05. The other peers have the "
        "settings in real_links.",
        values.assign(mean=values.mean(axis=1), seconds=seconds).reset_index(),
        method=("Method", 0),
        **{case: (case.replace("_", " genes, no. "), 3) for case in values},
        mean=("Mean", 3),
        seconds=("Seconds", 1),
    )


def occupancy(runs: pd.DataFrame) -> ReportTable:
    chosen = runs[(runs.data == "occupancy") & ~_is_forecast(runs)]
    values = chosen.pivot_table("value", "method", "case", sort=False)
    return plain_table(
        "Office occupancy (Candanedo and Feldheim, 2016): the share of minutes decoded right, "
        "after training on datatraining.txt. Held-out is the figure that learn reports. The "
        "threshold is the one with the fewest errors on datatraining.txt.",
        values.reset_index(),
        method=("Method", 0),
        **{case: (case, 3) for case in values},
    )


def mocap6(runs: pd.DataFrame) -> ReportTable:
    return _regimes(
        "Six recordings of exercise, with 12 joint angles (CMU Graphics Lab) and 12 actions "
        "(labelled by Fox et al., 2014). The share of rows right is under the best one-to-one "
        "naming of the states found. A peer has ten starts.",
        runs[runs.data == "mocap6"],
        "Rows right",
    )


def recessions(runs: pd.DataFrame) -> ReportTable:
    return _regimes(
        "Monthly changes in US production, payrolls, income and unemployment from 1960 to 2019 "
        "(FRED-MD; McCracken and Ng, 2016), against the eight recessions that the National Bureau "
        "of Economic Research dated, each from the month after its peak through its trough. The "
        "two states have their better naming. A peer has standardised readings, and ten starts.",
        runs[(runs.data == "fred-md") & ~_is_forecast(runs)],
        "Balanced accuracy",
    )


def activities(runs: pd.DataFrame) -> ReportTable:
    runs = runs[runs.data == "activities"]
    means = runs.groupby("method", sort=False)[["value", "luckiest", "seconds"]].mean()
    return _regimes(
        "Recordings of one activity after another, with four joint angles (CMU Graphics Lab). A "
        "peer has three starts.",
        pd.concat([means.reset_index().assign(case="Mean"), runs]),
        "Adjusted Rand index",
        case=("Recording", 0),
    )


def _regimes(
    caption: str, runs: pd.DataFrame, measure: str, **keys: tuple[str, int]
) -> ReportTable:
    return plain_table(
        f"{caption} No method sees a label, and K is the true number of states. A peer has K "
        "states, and is shown at the start that fits best, and at the best by the labels, which "
        "favours it. Seconds are of one thread, for all starts.",
        runs,
        **keys,
        method=("Method", 0),
        states=("States", 0),
        value=(measure, 3),
        luckiest=("Its best start by the labels", 3),
        seconds=("Seconds", 1),
    )


def _is_forecast(runs: pd.DataFrame) -> pd.Series:
    return runs.reindex(columns=["task"]).task == "forecasts"


TABLES = FAULT_TABLES | {
    f"real_{table.__name__}": table
    for table in (
        links,
        files,
        dream4,
        occupancy,
        mocap6,
        recessions,
        activities,
        servers,
        forecasts,
    )
}
