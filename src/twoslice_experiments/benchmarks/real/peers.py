"""Each peer over a small grid of settings, of which the tables show the best."""

import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from twoslice_experiments.benchmarks.real import methods
from twoslice_experiments.benchmarks.real.cases import LinkedRuns, read_case
from twoslice_experiments.benchmarks.real.scoring import score
from twoslice_experiments.timing import timed

Method = Callable[..., methods.RankedLinks]
Grid = dict[str, list[Any]]  # `lags` counts on from the case's longest true lag


def grids(benchmark: str) -> dict[str, tuple[Method, Grid]]:
    lingam: Grid = {"prune": [True, False], "order": ["direct", "ica"]}
    peers: dict[str, tuple[Method, Grid]] = {
        "PCMCI+": (
            methods.pcmci_plus,
            {"lags": [0, 1], "least_lag": [0], "alpha": [0.001, 0.01, 0.05]},
        ),
        "VARLiNGAM": (methods.var_lingam, {"lags": [0, 1], "least_lag": [0], **lingam}),
        "Conditional Granger": (methods.granger, {"lags": [0, 1, 2], "ridge": [0]}),
        "Conditional Granger, ridge": (methods.granger, {"lags": [0, 1, 2], "ridge": [0.1, 1, 10]}),
        "All pairs": (methods.all_pairs, {}),
    }
    # These two have no links within a step, and the peers are told so.
    lagged: Grid = {"lags": [0], "least_lag": [1]}
    if benchmark == "finance":
        peers["PCMCI+"] = methods.pcmci_plus, lagged | {"alpha": [0.001, 0.05]}
        peers["VARLiNGAM"] = methods.var_lingam, lagged | lingam | {"order": ["direct"]}
    if benchmark == "dream4":
        peers |= {
            "PCMCI+": (methods.pcmci_plus, lagged | {"alpha": [0.05]}),
            "VARLiNGAM": (
                methods.pooled_var_lingam,
                {"least_lag": [1], "ridge": [0.1, 1, 10], "order": ["ica"]},
            ),
            # With 100 genes, a second lag would have more weights than there are rows.
            "Conditional Granger": (methods.granger, {"lags": [0], "ridge": [0]}),
            "Lag-1 correlation given the own past": (methods.given_own_past, {}),
            "PCMCI (tigramite), lag 1": (partial(methods.pcmci, least_lag=1), {}),
            "PCMCI (tigramite), lags 0 and 1": (partial(methods.pcmci, least_lag=0), {}),
        }
    return peers


def run(benchmark: str, names: Sequence[str], folder: Path, seconds: float) -> pd.DataFrame:
    cases = [read_case(benchmark, name, folder) for name in names]
    for library in ("tigramite.pcmci", "causallearn.search.FCMBased.lingam"):
        import_module(library)  # so that no timing includes it
    return pd.DataFrame(
        {"method": name} | row
        for name, (method, grid) in grids(benchmark).items()
        for values in product(*grid.values())
        for row in trials(method, dict(zip(grid, values, strict=True)), cases, seconds)
    )


def trials(
    method: Method, setting: dict[str, Any], cases: Sequence[LinkedRuns], limit: float
) -> Iterator[dict[str, Any]]:
    """A row for each case and threshold. Past a time-out, the setting is not run again."""
    text = ", ".join(
        f"{key} L+{value}" if key == "lags" else f"{key} {value}" for key, value in setting.items()
    )
    for case in cases:
        row = {"case": case.name, "setting": text}
        lags = {"lags": case.longest_lag + setting["lags"]} if "lags" in setting else {}
        try:
            with time_limit(limit), warnings.catch_warnings(action="ignore"):
                found, seconds = timed(partial(method, case.values, **setting | lags))
        except TimeoutError:
            yield row | {"seconds": limit, "status": "time-out"}
            return
        true = case.square(case.links)
        for threshold, reported in found.reports.items():
            scores = score(found.scores, reported, true)
            yield row | scores | {"threshold": threshold, "seconds": seconds, "status": "ok"}


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Of processor time, so that a busy machine changes no result.

    A signal can stop the peers, which are plain Python, and a process would cost more than a trial.
    """

    def expire(*_: object) -> None:
        raise TimeoutError

    usual = signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, seconds, 1)  # again each second, if a peer swallows it
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)
