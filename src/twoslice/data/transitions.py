"""What learning takes from sequences: their first steps, and their pairs of steps."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text, is_numeric
from twoslice.data.labels import UNLABELLED, Labels, read_labels
from twoslice.data.sequences import Sequences
from twoslice.data.values import numbers
from twoslice.errors import InputError, option, warn


class Transitions(NamedTuple):
    """Columns are sorted by name, and sequences by label, so that no other order can matter."""

    names: list[str]
    values: Floats  # (rows, variables), with NaN for an empty cell
    sequences: Ints  # (rows,): the number of each one's sequence
    present: Ints  # the rows that are not wholly empty
    first: Ints  # those that begin a sequence
    later: Ints  # those that come one step after the row above
    empty_share: float  # of the present rows' cells
    labels: Labels | None

    @property
    def gaps(self) -> int:
        return len(self.present) - len(self.first) - len(self.later)

    def labelled(self, rows: Ints) -> Ints:
        """Without a class, all."""
        return rows if self.labels is None else rows[self.labels.codes[rows] != UNLABELLED]


def find_transitions(sequences: Sequences, class_column: str | None = None) -> Transitions:
    columns = [name for name in sequences.table.frame.columns.tolist() if name != class_column]
    names = sorted(columns)
    if not names:
        raise InputError("there is no column of values to learn from")
    keys = sequences.labels if is_numeric(sequences.labels.dtype) else as_text(sequences.labels)
    ranks, _ = pd.factorize(keys, sort=True)
    order = np.argsort(ranks, kind="stable")
    table, ranks, skipped = sequences.table.take(order), ranks[order], sequences.skipped[order]
    advice = (
        f"correct it, leave the column out with {option('ignore')}, or give it as "
        f"{option('class_column')}, {option('sequence')} or {option('time')}"
    )
    # Sorting the array makes one copy of the data, where sorting the table would make two.
    values = numbers(table, columns, advice).take(pd.Index(columns).get_indexer(names), 1)
    empty = np.count_nonzero(np.isnan(values), axis=1)
    absent, begins = empty == len(names), np.diff(ranks, prepend=-1) > 0
    follows = ~(begins | absent | np.roll(absent, 1) | (skipped > 0))
    found = Transitions(
        names,
        values,
        ranks,
        np.flatnonzero(~absent),
        np.flatnonzero(begins & ~absent),
        np.flatnonzero(follows),
        empty[~absent].sum() / max(len(names) * np.count_nonzero(~absent), 1),
        None if class_column is None else read_labels(table, class_column),
    )
    if found.gaps:
        if skipped.any():
            where = sequences.locate_longest_gap()
        else:
            first = sequences.table.place(order[~(follows | begins | absent)].min())
            where = f"an empty row is a gap, as before {first}"
        warn(f"no transition is taken across a gap in time; there are {found.gaps:,}; {where}")
    return found
