"""Telling exercises apart without labels, beside hmmlearn and k-means."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.cluster.vq import kmeans, vq, whiten

from twoslice.api.decode import decode
from twoslice.api.learn import learn
from twoslice.compute import Floats
from twoslice.errors import ResultWarning
from twoslice_experiments.benchmarks.unlabelled import beside_last, hmmlearn_starts, share_right
from twoslice_experiments.timing import timed

ACTIONS, STARTS = 12, 10


def run(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "sensor_data_per_tstep.csv")
    table = table.rename(columns={"seq_id": "sequence", "tstep_id": "time"})
    actions = pd.read_csv(folder / "actions_per_tstep.csv").action_name
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return pd.DataFrame([*_ours(table, actions), *_peers(table, actions)])


def _ours(table: pd.DataFrame, actions: pd.Series) -> Iterator[dict[str, Any]]:
    learn(table.head(200), regimes=2, threads=1)  # loads the kernels
    for regimes in (ACTIONS, "auto"):
        learned, seconds = timed(partial(learn, table, regimes=regimes, threads=1))
        yield {
            "method": f"learn --regimes {regimes}",
            "states": learned.options["regimes"],
            "value": share_right(decode(learned.model, table).steps.regime, actions),
            "seconds": seconds,
        }


def _peers(table: pd.DataFrame, actions: pd.Series) -> Iterator[dict[str, Any]]:
    readings = table.drop(columns=["sequence", "time"]).to_numpy()
    lengths = table.groupby("sequence").size().tolist()
    settings = {
        "diagonal covariances": (readings, "diag"),
        "full covariances": (readings, "full"),
        "full, each row beside the last": (beside_last(readings, lengths), "full"),
    }
    peers = {
        f"hmmlearn, {name}": hmmlearn_starts(values, lengths, ACTIONS, covariance, STARTS)
        for name, (values, covariance) in settings.items()
    } | {"k-means, standardised": _kmeans_starts(whiten(readings))}
    for method, starts in peers.items():
        results, seconds = timed(partial(sorted, starts, key=lambda start: -start[0]))
        shares = [share_right(states, actions) for _, states in results]
        yield {
            "method": method,
            "states": ACTIONS,
            "value": shares[0],
            "luckiest": max(shares),
            "seconds": seconds,
        }


def _kmeans_starts(readings: Floats) -> Iterator[tuple[float, Any]]:
    for seed in range(STARTS):
        centres, distortion = kmeans(readings, ACTIONS, iter=1, seed=seed)
        yield -distortion, vq(readings, centres)[0]
