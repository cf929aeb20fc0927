"""Marginals as the columns of `steps.csv`. No other module names or orders those."""

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import check_distinct
from twoslice.inference.moments import MEAN, VARIANCE
from twoslice.inference.posterior import Posterior
from twoslice.model.model import Model

UNDECODED = -1


def name_columns(model: Model, starts: Ints) -> dict[str, int]:
    """Each column's entry among marginals with these starts. The class's columns come first."""
    columns: list[tuple[str, int]] = []
    ranked = sorted(enumerate(model.variables), key=lambda each: each[1] != model.class_variable)
    for variable, name in ranked:
        names = [f"p_{name}_{state}" for state in model.discrete.get(name, ())]
        entries = range(starts[variable], starts[variable + 1])
        columns += zip(names or [f"mean_{name}", f"sd_{name}"], entries, strict=False)
    headings = [model.class_variable, *(name for name, _ in columns)]
    check_distinct("the model's names would give the output column", headings)
    return dict(columns)


def copy_rows(found: Posterior, shown: Bools, starts: Ints, path: Ints, marginals: Floats) -> None:
    """From one sequence's steps to its rows of a table, in which more variables may be hidden."""
    rows = slice(None) if len(path) == len(shown) else shown
    path[:] = found.path[rows]
    if found.starts[-1] == starts[-1]:
        marginals[:] = found.marginals[rows]
    else:
        marginals[:, np.repeat(np.diff(found.starts) > 0, np.diff(starts))] = found.marginals[rows]


def finish_marginals(
    model: Model, starts: Ints, marginals: Floats, values: Floats, baseline: Floats | None
) -> None:
    """Add the baseline, turn variances into deviations, and report readings without rounding."""
    for variable in np.flatnonzero(np.diff(starts)).tolist():
        own, readings = marginals[:, starts[variable] : starts[variable + 1]], values[:, variable]
        seen = np.flatnonzero(~np.isnan(readings))
        seen = seen[~np.isnan(own[seen, -1])]  # a sequence with no answer stays empty
        if variable < len(model.discrete):
            np.minimum(own, 1, out=own)
            own[seen] = readings[seen, None] == np.arange(own.shape[1])
        else:
            if baseline is not None:
                own[:, MEAN] += baseline[:, variable]
            np.sqrt(own[:, VARIANCE], out=own[:, VARIANCE])
            own[seen, MEAN], own[seen, VARIANCE] = readings[seen], 0


def step_table(
    model: Model, keys: dict[str, pd.Series], path: Ints, columns: dict[str, int], marginals: Floats
) -> pd.DataFrame:
    if model.class_variable is not None:
        states = pd.array(model.discrete[model.class_variable], dtype="str")
        keys = keys | {model.class_variable: states.take(path, allow_fill=True)}
    if (entries := list(columns.values())) != sorted(entries):
        marginals = marginals[:, entries]
    values = pd.DataFrame(marginals, columns=list(columns), copy=False)
    return pd.concat([pd.DataFrame(keys, copy=False), values], axis=1)
