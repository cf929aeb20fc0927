"""What the tables and the claims both take from the runs, and from the paper."""

from collections.abc import Iterable
from importlib.resources import files
from itertools import product
from math import nan

import pandas as pd

from twoslice_experiments.findings import signed_rank
from twoslice_experiments.structure.bases import stored_networks

BASELINE, PEF = "pc-plain", "pef"
MEASURES = {"f1_adjacent": "F1 Adj", "f1_arrowhead": "F1 Arr", "seconds": "run time"}
SIZES = ["nodes", "initial_edges", "transition_edges"]
LEVEL = 0.01
LEAST_SEEDS = 8  # with fewer, no two-sided test reaches LEVEL
ONE_DAY, PAPER_THREADS = 86_400, 96


def of_the_paper(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs on the paper's networks, without those that a user added."""
    return runs[runs.network.isin(stored_networks())]


def on_threads(runs: pd.DataFrame) -> str:
    counts = sorted(set(runs.threads))
    return "on one thread" if counts == [1] else f"on {' or '.join(map(str, counts))} threads"


def published(networks: Iterable[str] = ()) -> pd.DataFrame:
    """The paper's Tables 1 and 2, by method and network. Other `networks` get empty rows."""
    with (files("twoslice_experiments.structure") / "published.csv").open() as file:
        table = pd.read_csv(file, comment="#", index_col=["method", "network"])
    return table.reindex(table.index.union(list(product([BASELINE, PEF], networks)), sort=False))


def means(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean of each measure, indexed by method and network as `published` is."""
    return runs.groupby(["method", "network"], sort=False).mean(numeric_only=True)


def charged(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with each time-out counted as a day, as in the paper. No verdict rests on this."""
    return runs.assign(seconds=runs.seconds.mask(runs.status == "time-out", ONE_DAY))


def comparison(runs: pd.DataFrame, method: str = PEF, rival: str = BASELINE) -> pd.DataFrame:
    """By network and measure: Wilcoxon's p-value, and the method that is significantly better.

    A time-out is no measurement, so a network on which either method has one is not tested.
    """
    rows, finished = [], finishing(runs[runs.method.isin([method, rival])])
    for network, of_network in runs.groupby("network", sort=False):
        for measure in MEASURES:
            by_seed = of_network.pivot(index="seed", columns="method", values=measure)
            gain = (by_seed[method] - by_seed[rival]) * (-1 if measure == "seconds" else 1)
            p_value = signed_rank(gain) if network in finished else nan
            better = (method if gain.mean() > 0 else rival) if p_value < LEVEL else ""
            rows.append((network, measure, p_value, better))
    table = pd.DataFrame(rows, columns=["network", "measure", "p_value", "better"])
    return table.set_index(["network", "measure"])


def change(by_network: pd.DataFrame, measure: str, method: str = PEF) -> float:
    """The paper's headline: a ratio of column means, as a percentage change from the baseline."""
    column_means = by_network[measure].groupby("method").mean()
    return 100 * (column_means / column_means[BASELINE] - 1)[method]


def finishing(runs: pd.DataFrame) -> list[str]:
    """The networks on which no run timed out."""
    timed_out = (runs.status == "time-out").groupby(runs.network, sort=False).any()
    return list(timed_out.index[~timed_out])


def without_time_outs(runs: pd.DataFrame) -> pd.DataFrame:
    """Drop each network on which the baseline timed out, so that all means cover the same ones."""
    return runs[runs.network.isin(finishing(runs[runs.method.isin([BASELINE, PEF])]))]


def beside_published(runs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Our means, and the paper's on the same networks."""
    return means(runs), only(published(), list(runs.network.unique()))


def only(by_network: pd.DataFrame, networks: list[str]) -> pd.DataFrame:
    return by_network[by_network.index.isin(networks, level="network")]
