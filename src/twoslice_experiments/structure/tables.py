"""The first paper's tables, and our ablation."""

from math import nan

import pandas as pd

from twoslice_experiments.structure.metrics import F1
from twoslice_experiments.structure.summary import (
    BASELINE,
    MEASURES,
    PEF,
    SIZES,
    beside_published,
    change,
    charged,
    comparison,
    finishing,
    of_the_paper,
    on_threads,
    published,
    without_time_outs,
)
from twoslice_experiments.tables import (
    P_VALUE,
    Bold,
    ReportTable,
    mean_and_deviation,
    number,
    plain_table,
)

PAPER_METHODS = (BASELINE, PEF, "pef-literal", "pc-plain-max-p", "pef-max-p", "pc")


def instance_sizes(runs: pd.DataFrame) -> ReportTable:
    ours = runs.groupby("network", sort=False)[SIZES].first().astype(int)
    numbers = ours.join(published().loc[PEF, SIZES].add_prefix("published_"))
    header = ["Nodes", "Initial edges", "Transition edges"]
    return ReportTable(
        "Paper 1, Table 1. The size of each instance, which is the same for every seed.",
        numbers.reset_index(),
        ["Network", *header, *(f"{name} (paper)" for name in header)],
        [
            [network.title(), *(number(size, 0) for size in sizes)]
            for network, sizes in numbers.iterrows()
        ],
    )


def accuracy_and_time(runs: pd.DataFrame) -> ReportTable:
    theirs, tests = published(runs.network.unique()), comparison(runs)
    numbers, rows = [], []
    for (network, method), of_method in runs[runs.method.isin([BASELINE, PEF])].groupby(
        ["network", "method"], sort=False
    ):
        record = {
            "network": network,
            "method": method,
            "unfinished": (of_method.status != "ok").sum(),
        }
        row, paper = [network.title(), method], theirs.loc[method, network]
        for measure in MEASURES:
            p_value, better = tests.loc[network, measure]
            record |= {
                measure: of_method[measure].mean(),
                f"{measure}_sd": of_method[measure].std(),
                f"{measure}_p_value": p_value,
                f"published_{measure}": paper[measure],
                f"published_{measure}_sd": paper[f"{measure}_sd"],
            }
            cell = mean_and_deviation(of_method[measure].mean(), of_method[measure].std())
            row.append(Bold(cell) if better == method else cell)
            row.append(number(p_value, P_VALUE) if method == PEF else "")
            row.append(mean_and_deviation(paper[measure], paper[f"{measure}_sd"]))
        numbers.append(record)
        rows.append([*row, _unfinished(of_method)])
    header = [
        heading
        for name in ("F1 Adj", "F1 Arr", "Seconds")
        for heading in (name, "p", f"{name} (paper)")
    ]
    return ReportTable(
        f"Paper 1, Table 2. The transition graph: mean ± standard deviation over "
        f"{runs.seed.nunique()} seeds. p is of Wilcoxon's two-sided signed-rank test between the "
        "two methods, and bold is better by it at 99%. Both follow TETRAD's rules. A time-out of "
        "ours passed a budget of tests, and not the paper's day: it scores 0, its seconds are "
        f"those spent, and its network is not tested. Ours ran {on_threads(runs)}. Columns marked "
        "(paper) are the published values, from TETRAD on a 96-core server; as published, the "
        "deviations of F1 Arr repeat those of F1 Adj.",
        pd.DataFrame(numbers),
        ["Network", "Method", *header, "Unfinished"],
        rows,
    )


def headline(runs: pd.DataFrame) -> ReportTable:
    runs = of_the_paper(runs)
    finished = without_time_outs(runs)
    cases = [
        ("F1 Adj", "f1_adjacent", runs, "as 0"),
        ("F1 Arr", "f1_arrowhead", runs, "as 0"),
        ("Run time, a time-out as one day", "seconds", charged(runs), "as one day"),
        ("Run time, networks with no time-out", "seconds", finished, "left out"),
        ("F1 Adj, networks with no time-out", "f1_adjacent", finished, "left out"),
        ("F1 Arr, networks with no time-out", "f1_arrowhead", finished, "left out"),
    ]
    changes = [
        (
            name,
            *(
                change(each, measure) if len(compared) else nan
                for each in beside_published(compared)
            ),
            rule,
        )
        for name, measure, compared, rule in cases
    ]
    columns = {
        "measure": ("Measure", 0),
        "change_percent": ("Change (%)", 2),
        "published_change_percent": ("Change (%, from the paper's table)", 2),
        "time_outs": ("Time-outs", 0),
    }
    return plain_table(
        "Paper 1, headline. The change from pc-plain to pef in percent: a ratio of the means over "
        "networks. The paper's column is computed in the same way from its Table 2, on the same "
        "networks. Only the last three rows compare like with like. The first three follow the "
        "paper's rule, but its time-out is a day, and ours a budget of tests.",
        pd.DataFrame(changes, columns=list(columns)),
        **columns,
    )


def tests_and_clusters(runs: pd.DataFrame) -> ReportTable:
    runs = runs[runs.method.isin([BASELINE, PEF]) & (runs.status == "ok")]
    baseline, pef = (
        runs[runs.method == name].groupby("network", sort=False) for name in (BASELINE, PEF)
    )
    sizes = runs.clusters[runs.method == PEF].map(lambda text: list(map(int, str(text).split())))
    numbers = pd.DataFrame(
        {
            "baseline_runs": baseline.size(),
            "baseline_tests": baseline.tests.mean() / 1e6,
            "baseline_sequential": baseline.sequential_tests.mean() / 1e6,
            "pef_runs": pef.size(),
            "pef_tests": pef.tests.mean() / 1e6,
            "pef_sequential": pef.sequential_tests.mean() / 1e6,
            "clusters": sizes.map(len).groupby(runs.network).mean(),
            "largest": sizes.map(lambda nodes: 100 * max(nodes) / sum(nodes))
            .groupby(runs.network)
            .mean(),
        }
    )
    return plain_table(
        "Paper 1's work, which is the same on any machine: millions of independence tests, as "
        "means over the runs that finish. Ours tries every set of a level. Sequential is the "
        "count of a learner that leaves a pair at its first separating set, as TETRAD does; for "
        "pef it includes a test for each pair that the fusion screens.",
        numbers.rename(index=str.title).reset_index(names="network"),
        network=("Network", 0),
        baseline_runs=("pc-plain, runs", 0),
        baseline_tests=("Ours", 1),
        baseline_sequential=("Sequential", 1),
        pef_runs=("pef, runs", 0),
        pef_tests=("Ours", 1),
        pef_sequential=("Sequential", 1),
        clusters=("Clusters", 1),
        largest=("Largest (% of nodes)", 0),
    )


def ordinary_learner(runs: pd.DataFrame) -> ReportTable:
    keys = ["variables", "method"]
    finished = (runs.status == "ok").groupby([runs[key] for key in keys]).all()
    measures = runs.reindex(columns=[*keys, "seconds", *F1])
    numbers = measures.groupby(keys).mean()[finished].reindex(finished.index).unstack()
    numbers.columns = [f"{measure}_{method}" for measure, method in numbers.columns]
    return plain_table(
        "causal-learn's PC-Stable, alone on both slices and within PEF, on one thread: means over "
        f"{', '.join(runs.network.unique())} and {runs.seed.nunique()} seeds. An instance has the "
        "next whole number of copies of its network. A dash: a run passed the limit of time.",
        numbers.reset_index(),
        variables=("Variables, at least", 0),
        seconds_alone=("Seconds, alone", 2),
        seconds_pef=("Seconds, PEF", 2),
        f1_adjacent_alone=("F1 Adj, alone", 2),
        f1_adjacent_pef=("F1 Adj, PEF", 2),
        f1_arrowhead_alone=("F1 Arr, alone", 2),
        f1_arrowhead_pef=("F1 Arr, PEF", 2),
    )


def other_learners(runs: pd.DataFrame) -> ReportTable:
    measures = {
        "f1_adjacent": "F1 Adj",
        "f1_arrowhead": "F1 Arr",
        "f1_arrowhead_class": "F1 Arr, classes",
        "seconds": "Seconds",
    }
    numbers, rows = [], []
    for method, of_method in runs[~runs.method.isin(PAPER_METHODS)].groupby("method", sort=False):
        tests = comparison(runs, method, PEF)
        for network, of_network in [*of_method.groupby("network", sort=False), ("all", of_method)]:
            record, row = {"network": network, "method": method}, [network.title(), method]
            for measure in measures:
                p_value, better = tests.reindex([(network, measure)]).iloc[0]
                mean, deviation = of_network[measure].mean(), of_network[measure].std()
                record |= {measure: mean, f"{measure}_sd": deviation, f"{measure}_p_value": p_value}
                cell = mean_and_deviation(mean, deviation)
                row.append(Bold(cell) if better == method else cell)
            numbers.append(record)
            rows.append(row)
    return ReportTable(
        "Ours, beside Table 2: search, and any learner in the config. Bold is better than pef by "
        "Wilcoxon's test at 99%; F1 Arr between classes is not tested. In F1 Arr, an unoriented "
        "row counts with the direction that it holds. The seconds of search are a whole learn "
        f"--no-auto {on_threads(runs)}, with both graphs and the model. Table 2 says where the "
        "budget of tests cut pef short.",
        pd.DataFrame(numbers),
        ["Network", "Method", *measures.values()],
        rows,
    )


def ablation(runs: pd.DataFrame) -> ReportTable:
    columns = {
        "f1_adjacent": "F1 Adj",
        "precision_adjacent": "Precision Adj",
        "recall_adjacent": "Recall Adj",
        "f1_arrowhead": "F1 Arr",
        "f1_arrowhead_class": "F1 Arr, classes",
        "structural_hamming_distance": "SHD",
        "seconds": "Seconds",
    }
    finished = runs[runs.network.isin(finishing(runs))].assign(network="no time-out")
    everything = pd.concat([runs.assign(network="all"), runs, finished])
    groups = everything.groupby(["network", "method"], sort=False)
    numbers = groups[list(columns)].mean()
    return ReportTable(
        "Ablation (ours). Means over seeds. Compare the methods by the last rows, over the "
        "networks with no time-out: in All, a run that passed the budget of tests counts with an "
        "F1 of 0 and the seconds that it spent. pc-plain does not know time; pc does, and has a "
        "stricter test; pef-literal is pef with the estimation step's edges within slice t left "
        "in. pc-plain, pef and pef-literal follow TETRAD's rules. pc and the rows marked max-p "
        "keep the separating set of highest p-value, and leave conflicts undirected, as learn "
        "does. In F1 Arr, an unoriented edge is a miss for PC-Stable, while the others return "
        "a DAG, whose guessed directions count: compare them by F1 Arr between equivalence "
        "classes. SHD is the structural Hamming distance between those.",
        numbers.reset_index(),
        ["Network", "Method", *columns.values(), "Unfinished"],
        [
            [
                network.capitalize(),
                method,
                *map(number, numbers.loc[network, method]),
                _unfinished(of_method),
            ]
            for (network, method), of_method in groups
        ],
    )


def _unfinished(runs: pd.DataFrame) -> str:
    counts = runs.status[runs.status != "ok"].value_counts()
    return ", ".join(f"{count} {status}" for status, count in counts.items())


TABLES = {
    "structure_table1": instance_sizes,
    "structure_table2": accuracy_and_time,
    "structure_headline": headline,
    "structure_tests": tests_and_clusters,
    "structure_ordinary": ordinary_learner,
    "structure_learners": other_learners,
    "structure_ablation": ablation,
}
