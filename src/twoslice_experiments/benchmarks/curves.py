"""The default of `learn` beside `--no-curves`, on simulated links that bend, and on lines."""

from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice_experiments.benchmarks.isolation import isolated, peak_gib
from twoslice_experiments.benchmarks.mechanisms import (
    LONGEST_LAG,
    SHAPES,
    Simulated,
    count_shapes,
    score_links,
    simulate,
    small_system,
    with_shapes,
)
from twoslice_experiments.config import Curves, CurveSize
from twoslice_experiments.structure.bases import base_network
from twoslice_experiments.structure.instances import parents_first, wire
from twoslice_experiments.structure.learners import LearnFunction, ours
from twoslice_experiments.timing import timed

METHODS: dict[str, LearnFunction] = {
    "learn": ours,
    "learn --no-curves": partial(ours, curves=False),
}
WARM_UP_VARIABLES = 12
REPETITIONS = 3  # of what takes under a second or so
Rows = Iterator[dict[str, Any]]


def run(case: str, settings: Curves) -> pd.DataFrame:
    """The case is `additive`, the noise of linear data, or `small` for the peers' systems."""
    return pd.DataFrame(_small(settings) if case == "small" else _large(case, settings))


def on_network(kind: str, network: str, variables: int, rows: int, seed: int) -> Simulated:
    """The paper's transition graph, with lags drawn anew.

    An arc within its step gets a lag of 0 to 2. One across steps gets 1 or 2, and is turned to run
    with the others, so that no loop closes.
    """
    rng = generator(seed, f"{kind} links on {network}")
    initial, transition = wire(base_network(network), variables, rng)
    size, places = initial.size, np.argsort(parents_first(transition))
    links = []
    for source, target in transition.arcs():
        first, last = sorted([source % size, target % size], key=lambda node: places[size + node])
        if first != last:
            links.append((first, last, int(rng.integers(source < size, LONGEST_LAG + 1))))
    shapes, noise = ([*SHAPES], "gaussian") if kind == "additive" else (["line"], kind)
    return simulate(with_shapes(sorted(set(links)), shapes, rng), size, rows, rng, noise)


def lagged(values: Floats) -> Floats:
    """Each row beside those before it, up to the longest lag."""
    lags = range(LONGEST_LAG + 1)
    return np.hstack([values[LONGEST_LAG - lag : len(values) - lag] for lag in lags])


def _large(kind: str, settings: Curves) -> Rows:
    for size in settings.sizes:
        for method in METHODS:
            result = isolated(_in_one_process, method, kind, size, settings.rows)
            if "runs" not in result:
                raise ChildProcessError(f"{method} failed at {size.variables} variables")
            case = {"part": "networks", "kind": kind, "size": size.variables, "method": method}
            yield from (case | row for row in result["runs"])


def _in_one_process(method: str, kind: str, size: CurveSize, rows: int) -> dict[str, Any]:
    METHODS[method](on_network(kind, "survey", WARM_UP_VARIABLES, rows, 0).values)
    runs, tables = [], []
    for seed, network in enumerate(size.networks):
        true = on_network(kind, network, size.variables, rows, seed)
        edges, seconds = timed(partial(METHODS[method], true.values))
        runs.append(
            {"network": network, "variables": true.values.shape[1], "rows": rows, "seed": seed}
            | {"status": "ok", "seconds": seconds, "peak_gib": peak_gib()}
            | score_links(edges, true)
            | count_shapes(edges, true)
        )
        tables.append(true.values)
    # Last, so that its memory counts in no peak.
    for row, values in zip(runs, tables, strict=True):
        correlate = partial(np.corrcoef, lagged(values), rowvar=False)
        row["correlation_seconds"] = median(timed(correlate)[1] for _ in range(REPETITIONS))
    return {"runs": runs}


def _small(settings: Curves) -> Rows:
    for system in settings.systems:
        true = small_system(**system.keywords)
        work = partial(ours, true.values)
        edges = work()  # loads the kernels, and which ones depends on the data
        seconds = median(timed(work)[1] for _ in range(REPETITIONS))
        row = {"part": "peers", **system.keywords, "method": "learn", "status": "ok"}
        yield row | {"seconds": seconds} | score_links(edges, true)
