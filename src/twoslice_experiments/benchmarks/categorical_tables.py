"""The tables of categorical and mixed data."""

import pandas as pd

from twoslice_experiments.tables import ReportTable, plain_table

INSTANCE = ["kind", "size", "network", "seed"]


def summary(runs: pd.DataFrame) -> ReportTable:
    groups = _beside_search(runs).groupby(["kind", "size", "method", "status"], sort=False)
    extremes = groups.agg(
        networks=("network", _listed),
        largest_lead=("lead", "max"),
        seconds_most=("seconds", "max"),
        ratio_least=("ratio", "min"),
    )
    return plain_table(
        "Categorical tables, and mixed ones with half of the variables numeric, of 5,000 "
        f"transitions: means over the networks given and {runs.seed.nunique()} seed(s), in "
        "processor time on one thread. To save time, slow learners get fewer instances. A lead in "
        "F1 Adj and a ratio of seconds are against search on the same instances. search is timed "
        "from the table of words to the transition graph, and learn --no-auto also gives the "
        "initial graph and the model. true-order is our score, with each node choosing among its "
        "true predecessors from its true parents on. The peers know time and the variables' "
        "kinds, and their loading is not timed. pyAgrum gets each numeric column in 3 bins of "
        "equal counts. A time-out shows the limit, which says nothing of accuracy. A network has "
        "at least its size in variables, and Pigs at least 441.",
        groups.mean(numeric_only=True).assign(**extremes).reset_index(),
        kind=("Kind", 0),
        size=("Size", 0),
        method=("Method", 0),
        networks=("Networks", 0),
        status=("Status", 0),
        f1_adjacent=("F1 Adj", 2),
        lead=("Lead over search", 2),
        largest_lead=("Largest lead", 2),
        seconds=("Seconds", 2),
        seconds_most=("Most seconds", 2),
        ratio=("× search", 1),
        ratio_least=("Least × search", 1),
    )


def networks(runs: pd.DataFrame) -> ReportTable:
    return plain_table(
        "Categorical and mixed tables, run by run. The summary's caption explains the methods. "
        "Seconds are processor time on one thread, and a time-out shows the limit.",
        _beside_search(runs).sort_values(INSTANCE, kind="stable"),
        kind=("Kind", 0),
        network=("Network", 0),
        variables=("Variables", 0),
        seed=("Seed", 0),
        method=("Method", 0),
        status=("Status", 0),
        f1_adjacent=("F1 Adj", 2),
        lead=("Lead over search", 2),
        precision_adjacent=("Precision", 2),
        recall_adjacent=("Recall", 2),
        f1_arrowhead=("F1 Arr", 2),
        seconds=("Seconds", 2),
        ratio=("× search", 1),
    )


def _beside_search(runs: pd.DataFrame) -> pd.DataFrame:
    ours = runs[INSTANCE].merge(runs[runs.method == "search"], how="left").set_index(runs.index)
    return runs.assign(
        method=runs.method.replace("learn", "learn --no-auto"),
        lead=runs.f1_adjacent - ours.f1_adjacent,
        ratio=runs.seconds / ours.seconds,
    ).sort_values(["kind", "size"], kind="stable")


def _listed(networks: pd.Series) -> str:
    names = networks.unique()
    return ", ".join(names) if len(names) <= 3 else f"{len(names)} networks"


CATEGORICAL_TABLES = {"categorical_table": summary, "categorical_networks": networks}
