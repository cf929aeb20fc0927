"""PCMCI+ with each of three tests, on small systems whose links bend.

It imports none of our learners, so that an edit to those reruns no peer.
"""

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoslice.compute import Floats
from twoslice_experiments.benchmarks.isolation import isolated, processor_limit
from twoslice_experiments.benchmarks.mechanisms import Simulated, score_links, small_system
from twoslice_experiments.timing import timed

TESTS = {"parcorr": "PCMCI+, ParCorr", "gpdc": "PCMCI+, GPDC", "cmiknn": "PCMCI+, CMIknn"}
ALPHA = 0.01  # tigramite's default for PCMCI+
SHUFFLES = 100  # enough to reject at that level, in a fifth of the time of its default


def run(test: str, systems: Iterable[dict[str, Any]], seconds: float) -> pd.DataFrame:
    """Each system is given by the keywords of `small_system`."""
    rows = []
    for system in systems:
        row = isolated(_trial, test, small_system(**system), seconds)
        row |= {"seconds": seconds} if row["status"] == "time-out" else {}
        rows.append({"part": "peers", **system, "method": TESTS[test]} | row)
    return pd.DataFrame(rows)


def pcmci_plus(values: Floats, test: Any, lags: int) -> pd.DataFrame:
    from tigramite.data_processing import DataFrame
    from tigramite.pcmci import PCMCI

    found = PCMCI(DataFrame(values), test).run_pcmciplus(tau_max=lags, pc_alpha=ALPHA)
    return marked_edges(found["graph"])


def marked_edges(marks: NDArray[np.str_]) -> pd.DataFrame:
    """From tigramite's graph, in which an edge within a step has a mark at both ends."""
    rows = [
        ("transition", f"x{a}", f"x{b}", lag, marks[a, b, lag] == "-->")
        for a, b, lag in np.argwhere(marks != "").tolist()
        if marks[a, b, lag] == "-->" or (marks[a, b, lag] != "<--" and (lag or a < b))
    ]
    table = pd.DataFrame(rows, columns=["graph", "source", "target", "lag", "oriented"])
    return table.astype({"source": "str", "target": "str", "oriented": bool})


def independence_test(name: str) -> Any:
    if name == "gpdc":
        from tigramite.independence_tests.gpdc import GPDC

        return GPDC(recycle_residuals=True)  # quicker, for the same result
    if name == "cmiknn":
        from tigramite.independence_tests.cmiknn import CMIknn

        test = CMIknn(knn=0.1, sig_samples=SHUFFLES, workers=1)
        test._get_acf = _autocorrelations  # its own gives corrcoef a keyword that numpy 2.4 lacks
        return test
    from tigramite.independence_tests.parcorr import ParCorr

    return ParCorr()


def _autocorrelations(series: Floats, max_lag: int) -> Floats:
    pairs = ((series[lag:], series[: len(series) - lag]) for lag in range(max_lag + 1))
    return np.array([np.corrcoef(*pair)[0, 1] for pair in pairs])


def _warm_up(test: str, values: Floats) -> None:
    """A test with a condition compiles more, and the search may never come to one."""
    pcmci_plus(values[:, :2], independence_test(test), 1)
    independence_test(test).run_test_raw(*np.hsplit(values, 3))


def _trial(test: str, true: Simulated, limit: float) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        _warm_up(test, true.values[:50, :3])
        work = partial(pcmci_plus, true.values, independence_test(test), true.longest_lag)
        with processor_limit(limit):
            edges, seconds = timed(work)
    return {"status": "ok", "seconds": seconds} | score_links(edges, true)
