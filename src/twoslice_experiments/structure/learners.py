"""Trials of any learner that has the form of `twoslice.learn`.

A learner takes an array of shape (sequences, steps, variables), and returns a table of `source`,
`target` and `lag`, perhaps with `oriented` and `graph`, as in `edges.csv`.
"""

import warnings
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import pandas as pd

from twoslice.api.learn import learn
from twoslice.compute import Floats
from twoslice.errors import InputError, ResultWarning
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pdag import Pdag
from twoslice_experiments.structure.instances import Instance, warm_up_instance
from twoslice_experiments.structure.metrics import compare
from twoslice_experiments.timing import timed

LearnFunction = Callable[[Floats], pd.DataFrame]
PAPER_SAMPLE = 1000, 6  # sequences and steps
# The limits past which `learn` calls other kernels, and the columns that a unit of each stands for.
LIMITS = {
    "twoslice.structure.search.runs.WHOLE_UP_TO": 2,
    "twoslice.structure.correlations.MOST_IN_DOUBLE": 1,
    "twoslice.learning.design.MOST_IN_MATRIX": 1,
}


def ours(values: Floats, threads: int = 1, **options: Any) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return learn(values, threads=threads, **options).edges


def plain(values: Floats, threads: int = 1, **options: Any) -> pd.DataFrame:
    """The papers' two-slice model, with nothing chosen from the data."""
    return ours(values, threads, auto=False, **options)


def warm_up(learner: LearnFunction) -> None:
    """Compile or load what it needs, so that no timing includes that."""
    learner(warm_up_instance().values)


def warm_up_large(values: Floats) -> None:
    """`plain`, with any kernels that only a table of this size needs."""
    warm_up(plain)
    for limit, columns in LIMITS.items():
        if 2 * values.shape[2] > columns * resolve_name(limit):
            with patch(limit, 0):
                warm_up(plain)


def run_learner(learner: LearnFunction, instance: Instance) -> dict[str, Any]:
    edges, seconds = timed(lambda: learner(instance.values))
    return {"seconds": seconds, "status": "ok", **score_edges(edges, instance)}


def score_edges(edges: pd.DataFrame, instance: Instance) -> dict[str, float]:
    """An unoriented row counts with its direction against the DAG, and as a link in its class."""
    size = instance.initial.size
    if not isinstance(edges, pd.DataFrame) or {"source", "target", "lag"} - set(edges):
        raise InputError("a learner must return a DataFrame of source, target and lag")
    edges = edges[edges.graph == "transition"] if "graph" in edges else edges
    sources, targets = (_numbers(edges[end], size, "x") for end in ("source", "target"))
    arcs = list(zip(sources + size * (1 - _numbers(edges.lag, 2)), targets + size, strict=True))
    if any(source == target for source, target in arcs):
        raise InputError("a learner returned an edge from a variable to itself at lag 0")
    found = Pdag(2 * size, arcs)
    if "oriented" in edges:
        oriented = [arc for arc, known in zip(arcs, edges.oriented, strict=True) if known]
        found_class = Pdag(2 * size, oriented, arcs)
    else:
        found_class = equivalence_class(found, size)
    return compare(
        found, found_class, instance.transition, equivalence_class(instance.transition, size)
    )


def _numbers(column: pd.Series, limit: int, prefix: str = "") -> pd.Series:
    numbers = pd.to_numeric(column.astype("str").str.removeprefix(prefix), errors="coerce")
    for value in column[~numbers.isin(range(limit))]:
        raise InputError(f"a learner returned the {column.name} {value!r}, not 0 to {limit - 1}")
    return numbers.astype(int)
