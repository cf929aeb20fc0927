"""Each benchmark's files, and how they become series with known links."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Floats

FILES = {
    "finance": ["random-rels_{}_returns30007000_header.csv", "random-rels_{}.csv"],
    "netsim": ["timeseries{}.csv", "sim{}_gt_processed.csv"],
    "dream4": ["insilico_size{}_timeseries.tsv", "DREAM4_GoldStandard_InSilico_Size{}.tsv"],
    "rivers": ["data_kempten.csv", "data_dillingen.csv", "data_lenggries.csv"],
    "occupancy": ["datatraining.txt", "datatest.txt", "datatest2.txt"],
    "mocap6": ["sensor_data_per_tstep.csv", "actions_per_tstep.csv"],
    "tennessee-eastman": ["d00.dat", "d00_te.dat", "d{}_te.dat"],
    "skab": ["{}.csv"],
    "servers": ["{}_train.pkl", "{}_test.pkl", "{}_test_label.pkl", "{}.txt"],
    "forecasting": ["{}.csv"],
    "fred-md": ["transformed.xlsx"],
    "activities": ["{}.csv"],
    "lorenz96": ["{}.npz"],
    "statsmodels": [],  # that package holds these series
}


class LinkedRuns(NamedTuple):
    name: str
    runs: list[pd.DataFrame]  # separate sequences, all of one length
    links: pd.DataFrame  # the true ones: `source` and `target`
    longest_lag: int = 1  # of the true links, where the benchmark gives it

    @property
    def values(self) -> Floats:
        """Of shape (runs, steps, variables)."""
        return np.stack(self.runs)

    def square(self, pairs: pd.DataFrame) -> Floats:
        """By source and target: the best `score`, or 1 without that column, and 0 if not listed."""
        names = self.runs[0].columns
        best = pairs.assign(score=pairs.get("score", 1.0)).groupby(["source", "target"]).score.max()
        return best.unstack().reindex(index=names, columns=names).fillna(0).to_numpy(float)


def files(benchmark: str, cases: Iterable[str]) -> list[str]:
    """As `sources.csv` names them."""
    return [f"{benchmark}/{file.format(case)}" for case in cases for file in FILES[benchmark]]


def read_case(benchmark: str, name: str, folder: Path) -> LinkedRuns:
    return READERS[benchmark](name, *(folder / file.format(name) for file in FILES[benchmark]))


def read_fred_md(folder: Path) -> pd.DataFrame:
    """The months before and after these lack many series."""
    return pd.read_excel(folder / "transformed.xlsx", index_col=0).loc["1960":"2019-10"]


def _numbered(name: str, series: Path, truth: Path, ends: list[str]) -> LinkedRuns:
    table, links = pd.read_csv(series), pd.read_csv(truth, names=[*ends, "lag"])
    named = links[ends].map(lambda column: table.columns[column])
    return LinkedRuns(name, [table], named, int(links.lag.max()))


def _finance(name: str, series: Path, truth: Path) -> LinkedRuns:
    return _numbered(name, series, truth, ["source", "target"])


def _netsim(name: str, series: Path, truth: Path) -> LinkedRuns:
    """These truth files list the effect first."""
    return _numbered(name, series, truth, ["target", "source"])


def _dream4(name: str, series: Path, truth: Path) -> LinkedRuns:
    table = pd.read_csv(series, sep="\t")
    starts = table.pop("Time") == 0
    runs = [run.reset_index(drop=True) for _, run in table.groupby(starts.cumsum())]
    pairs = pd.read_csv(truth, sep="\t", names=["source", "target", "linked"])
    return LinkedRuns(name, runs, pairs[pairs.linked == 1])


def _rivers(name: str, *gauges: Path) -> LinkedRuns:
    layout = {"sep": ";", "decimal": ",", "skiprows": 10, "index_col": "Datum"}
    flows = {
        file.stem.removeprefix("data_"): pd.read_csv(file, **layout).Mittelwert for file in gauges
    }
    links = pd.DataFrame({"source": ["kempten"], "target": ["dillingen"]})
    return LinkedRuns(name, [pd.DataFrame(flows).reset_index(drop=True)], links)


def _lorenz96(name: str, file: Path) -> LinkedRuns:
    """The series has a row for each variable, and the truth a row for each effect."""
    with np.load(file) as stored:
        table, (targets, sources) = pd.DataFrame(stored["X_np"].T), stored["Gref"].nonzero()
    table = table.add_prefix("x")
    links = pd.DataFrame({"source": table.columns[sources], "target": table.columns[targets]})
    return LinkedRuns(name, [table], links)


READERS: dict[str, Callable[..., LinkedRuns]] = {
    "finance": _finance,
    "netsim": _netsim,
    "dream4": _dream4,
    "rivers": _rivers,
    "lorenz96": _lorenz96,
}
