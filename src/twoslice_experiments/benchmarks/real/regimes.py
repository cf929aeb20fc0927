"""Finding exercises, activities and recessions without labels, beside hmmlearn and k-means."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster.vq import kmeans, vq, whiten

from twoslice.api.decode import decode
from twoslice.api.learn import learn
from twoslice.compute import Floats
from twoslice.errors import ResultWarning
from twoslice_experiments.benchmarks.real.cases import read_fred_md
from twoslice_experiments.benchmarks.unlabelled import (
    adjusted_rand_index,
    balanced_accuracy,
    beside_last,
    hmmlearn_starts,
    share_right,
)
from twoslice_experiments.timing import timed

LASTING = 400  # rows of an activity
INDICATORS = ["INDPRO", "PAYEMS", "W875RX1", "UNRATE"]
# Peaks and troughs, as dated by the National Bureau of Economic Research.
RECESSIONS = [
    ("1960-04", "1961-02"),
    ("1969-12", "1970-11"),
    ("1973-11", "1975-03"),
    ("1980-01", "1980-07"),
    ("1981-07", "1982-11"),
    ("1990-07", "1991-03"),
    ("2001-03", "2001-11"),
    ("2007-12", "2009-06"),
]


class Recording(NamedTuple):
    table: pd.DataFrame  # `sequence`, `time` and the readings
    labels: pd.Series
    measure: Callable[[ArrayLike, ArrayLike], float]
    variant: dict[str, Any]  # options that `learn` also runs with
    starts: int = 10  # of each peer
    has_one_unit: bool = True  # otherwise hmmlearn needs standardised readings


def run(data: str, names: list[str], folder: Path) -> pd.DataFrame:
    recordings = {name: RECORDINGS[data](name, folder) for name in names}
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        learn(recordings[names[0]].table.head(200), regimes=2, threads=1)  # loads the kernels
        return pd.DataFrame(
            {"case": name} | row
            for name, recording in recordings.items()
            for row in (*ours(recording), *peers(recording))
        )


def _mocap6(_: str, folder: Path) -> Recording:
    table = pd.read_csv(folder / "sensor_data_per_tstep.csv")
    table = table.rename(columns={"seq_id": "sequence", "tstep_id": "time"})
    actions = pd.read_csv(folder / "actions_per_tstep.csv").action_name
    return Recording(table, actions, share_right, {"regimes": "auto"})


def _activities(name: str, folder: Path) -> Recording:
    angles = pd.read_csv(folder / f"{name}.csv", names=[*"abcd", "activity"])
    activities, table = angles.pop("activity"), angles.assign(sequence=0, time=angles.index)
    return Recording(table, activities, adjusted_rand_index, {"lasting": LASTING}, starts=3)


def _recessions(_: str, folder: Path) -> Recording:
    """A recession runs from the month after a peak through the trough."""
    table = read_fred_md(folder)[INDICATORS].reset_index(names="time").assign(sequence=0)
    within = pd.Series(np.any([table.time.between(*ends, "right") for ends in RECESSIONS], axis=0))
    return Recording(table, within, balanced_accuracy, {"lags": 0}, has_one_unit=False)


RECORDINGS = {"mocap6": _mocap6, "activities": _activities, "fred-md": _recessions}


def ours(recording: Recording) -> Iterator[dict[str, Any]]:
    table, labels = recording.table, recording.labels
    for variant in ({}, recording.variant):
        options = {"regimes": labels.nunique()} | variant
        learned, seconds = timed(partial(learn, table, threads=1, **options))
        flags = " ".join(f"--{key} {value}" for key, value in ({"regimes": "K"} | variant).items())
        yield {
            "method": f"learn {flags}",
            "states": learned.options["regimes"],
            "value": recording.measure(
                decode(learned.model, table, threads=1).steps.regime, labels
            ),
            "seconds": seconds,
        }


def peers(recording: Recording) -> Iterator[dict[str, Any]]:
    table, labels, measure, _, starts, has_one_unit = recording
    readings, states = table.drop(columns=["sequence", "time"]).to_numpy(), labels.nunique()
    readings = readings if has_one_unit else whiten(readings)
    lengths = table.groupby("sequence").size().tolist()
    settings = {
        "diagonal covariances": (readings, "diag"),
        "full covariances": (readings, "full"),
        "full, each row beside the last": (beside_last(readings, lengths), "full"),
    }
    methods = {
        f"hmmlearn, {name}": hmmlearn_starts(values, lengths, states, covariance, starts)
        for name, (values, covariance) in settings.items()
    } | {"k-means, standardised": _kmeans_starts(whiten(readings), states, starts)}
    for method, fits in methods.items():
        results, seconds = timed(partial(sorted, fits, key=lambda fit: -fit[0]))
        values = [measure(found, labels) for _, found in results]
        yield {
            "method": method,
            "states": states,
            "value": values[0],
            "luckiest": max(values),
            "seconds": seconds,
        }


def _kmeans_starts(readings: Floats, states: int, starts: int) -> Iterator[tuple[float, Any]]:
    for seed in range(starts):
        centres, distortion = kmeans(readings, states, iter=1, seed=seed)
        yield -distortion, vq(readings, centres)[0]
