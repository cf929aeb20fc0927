"""Solutions as the rows of `steps.csv`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.errors import check_distinct
from twoslice.model.model import Model

UNDECODED = -1


class Columns(NamedTuple):
    """The posteriors to report: the class's, then each hidden variable's."""

    names: list[str]
    variables: Ints  # (columns,)
    entries: Ints  # (columns,): a state, MEAN or VARIANCE
    starts: Ints  # (variables,): each one's first column, or -1

    def from_cells(self, cells: Floats) -> Floats:
        """From the layout of `Beliefs.cells`."""
        return cells[:, self.variables, self.entries]


def posterior_columns(model: Model, hidden: Bools) -> Columns:
    names: list[str] = []
    entries: list[int] = []
    variables, starts = [], np.full(len(hidden), -1)
    ranked = sorted(enumerate(model.variables), key=lambda each: each[1] != model.class_variable)
    for variable, name in ranked:
        if hidden[variable] or name == model.class_variable:
            own = [f"p_{name}_{state}" for state in model.discrete.get(name, ())]
            own = own or [f"mean_{name}", f"sd_{name}"]
            starts[variable] = len(names)
            names += own
            variables += [variable] * len(own)
            entries += range(len(own))
    check_distinct("the model's names would give the output column", [model.class_variable, *names])
    return Columns(names, np.array(variables, np.int64), np.array(entries, np.int64), starts)


def finish_posteriors(columns: Columns, posteriors: Floats, evidence: Floats) -> None:
    """Turn variances into deviations, and keep rounding out of readings and probabilities."""
    for index, name in enumerate(columns.names):
        if name.startswith("sd_"):
            np.sqrt(posteriors[:, index], out=posteriors[:, index])
            readings = evidence[:, columns.variables[index]]
            seen = ~np.isnan(readings + posteriors[:, index])
            posteriors[seen, index - 1], posteriors[seen, index] = readings[seen], 0
        elif name.startswith("p_"):
            np.minimum(posteriors[:, index], 1, out=posteriors[:, index])


def step_table(
    model: Model,
    keys: dict[str, pd.Series],
    path: Ints,
    columns: Columns,
    posteriors: Floats,
    evidence: Floats,
) -> pd.DataFrame:
    finish_posteriors(columns, posteriors, evidence)
    if model.class_variable is not None:
        states = pd.array(model.discrete[model.class_variable], dtype="str")
        keys = keys | {model.class_variable: states.take(path, allow_fill=True)}
    values = pd.DataFrame(posteriors, columns=columns.names, copy=False)
    return pd.concat([pd.DataFrame(keys, copy=False), values], axis=1)
