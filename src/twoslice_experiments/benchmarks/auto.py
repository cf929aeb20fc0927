"""The default of `learn` beside `--no-auto`, on instances that need nothing chosen."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from twoslice.api.learn import learn
from twoslice.errors import ResultWarning
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pdag import Pdag
from twoslice_experiments.benchmarks.violations import Links, f1_adjacent, f1_arrowhead
from twoslice_experiments.structure.instances import Instance
from twoslice_experiments.timing import timed

METHODS = {"learn": True, "learn --no-auto": False}  # whether each has `auto`


def side_by_side(instance: Instance, turn: int = 0) -> Iterator[dict[str, Any]]:
    """A row for each method. They take turns to go first, so that neither gains by its place."""
    for method in sorted(METHODS, reverse=bool(turn % 2)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ResultWarning)
            work = partial(learn, instance.values, auto=METHODS[method], threads=1)
            learned, seconds = timed(work)
        warned = any(issubclass(each.category, ResultWarning) for each in caught)
        row = {"method": method, "status": "ok", "seconds": seconds, "warned": int(warned)}
        yield row | score_at_any_lag(learned.edges, instance.transition)


def score_at_any_lag(edges: pd.DataFrame, true: Pdag) -> dict[str, float]:
    """As `score_edges`, but that an edge beyond lag 1 is false, and no error."""
    true_class = equivalence_class(true, true.size // 2)
    return {
        "f1_adjacent": f1_adjacent(edges, _links(true)),
        "f1_arrowhead": f1_arrowhead(edges.assign(oriented=True), _links(true)),
        "f1_arrowhead_class": f1_arrowhead(edges, _links(true_class)),
    }


def _links(transition: Pdag) -> Links:
    size = transition.size // 2
    return {(a % size, b % size, int(a < size)) for a, b in transition.arcs()}
