"""The sequence that each row of a table belongs to, and the order of the rows in time."""

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.cells import as_text, is_missing, is_numeric
from twoslice.data.clock import JITTER, intervals_within
from twoslice.data.keys import Keys
from twoslice.data.spelling import look_of, unescaped
from twoslice.data.table import Table
from twoslice.errors import InputError, listing, option, warn

HOUR = 3600


def without_blank_rows(table: Table, keys: Keys) -> Table:
    """Drop rows that are wholly empty. Any other row must have its sequence and its time."""
    for key in keys.sequence + keys.time:
        cells = table.frame[key]
        # A sequence may well be called NA.
        is_name = key in keys.sequence and not is_numeric(cells.dtype)
        empty = as_text(cells).eq("").to_numpy() if is_name else is_missing(cells)
        for row in np.flatnonzero(empty).tolist():
            if not table.is_blank(row):
                merged = "; unmerge any merged cells, and fill each" * (table.delimiter == "")
                raise table.fault(key, row, f"is empty, and every row needs it{merged}")
        table = table.take(np.flatnonzero(~empty))
    if not len(table.frame):
        raise InputError("there are no rows of data")
    return table


def sequence_labels(table: Table, columns: list[str]) -> pd.Series:
    if not columns:
        return pd.Series(np.zeros(len(table.frame), dtype=np.int64))
    labels, *inner = (table.frame[name] for name in columns)
    if inner:
        return as_text(labels).str.cat(list(map(as_text, inner)), sep=":")
    if table.delimiter is None:
        return labels
    if labels.str.fullmatch(r"(?:0|-?[1-9][0-9]{0,17})").all():
        return labels.astype("int64")
    return labels.map(unescaped)


def warn_of_lookalikes(table: Table, labels: list[object]) -> None:
    """A mistyped label would cut its sequence in two."""
    seen: dict[str, str] = {}
    for label in map(str, labels):
        other = seen.setdefault(look_of(label), label)
        if other != label:
            warn(f"{table.name}: {other!r} and {label!r} look alike, but are separate sequences")
            return


def without_clock_changes(seconds: Floats, sequences: Ints) -> Floats:
    """Undo the end of daylight saving time, where one step is an hour shorter than the last."""
    order = np.argsort(sequences, kind="stable")
    steps = intervals_within(seconds[order], sequences[order])
    usual = np.roll(steps, 1)
    # Going back to the very start is another sequence, even if each lasts just an hour.
    back = (steps < 0) & (seconds[order] > seconds.min())
    shifted = seconds.copy()
    shifted[order] += HOUR * np.cumsum(back & (abs(steps + HOUR - usual) <= JITTER * usual))
    return shifted


def without_cycles(positions: Floats, sequences: Ints) -> Floats:
    """Count rows instead of times that come round again, as hours do. Shuffled times stay."""
    times = pd.Series(positions).groupby(sequences)
    steps, low, high = times.diff(), times.transform("min"), times.transform("max")
    rises, falls = (kind.groupby(sequences).transform("sum") for kind in (steps > 0, steps < 0))
    direction, turns = np.where(falls > rises + 1, -1, 1), (rises * falls > 0) & (low < high / 2)
    back = turns & (steps * direction < 0)
    repeats = 4 * back.sum() < turns.sum() and (times.nunique() < times.size()).any()
    cyclic = repeats or (abs(steps) > (high - low) / 2)[back].mean() >= 0.75
    return np.where(turns & cyclic, direction * np.arange(len(positions)), positions)


def sequence_hint(table: Table, repeats: Bools) -> str:
    """Advice that names a column of labels, if it differs among all rows that share a time."""
    most = min(2 * np.bincount(moments := np.cumsum(~repeats)).max(), len(repeats) // 2)
    few = table.frame.head(2 * most).astype(str).nunique() <= most
    for name in few.index[few & ~few.index.str.contains("(?i)hour|minute|second")]:
        if pd.MultiIndex.from_arrays([moments, as_text(table.frame[name])]).is_unique:
            return f"if {name!r} tells sequences apart, use {option('sequence', name)}"
    return ""


def count_restarts(positions: Floats, columns: list[str]) -> Ints:
    """Number the sequences of a table with no labels: one starts wherever time goes back."""
    steps = np.diff(positions, prepend=positions[0])
    back = np.count_nonzero(steps < 0)
    # Shuffled rows go back about every other time, and sequences usually share their times.
    shuffled = 4 * back >= len(steps) and pd.Index(positions).is_unique
    if shuffled or back > np.count_nonzero(steps > 0) or 2 * back >= len(steps):
        raise InputError(
            f"time often goes backwards in {listing(columns)}; sort the rows oldest first, or "
            f"name the column that tells sequences apart with {option('sequence')}"
        )
    return np.cumsum(steps < 0)


def time_order(positions: Floats, sequences: Ints) -> Ints:
    """Rows with the same time keep their order, or reverse it if the table is newest first."""
    rows, moves = np.arange(len(positions)), np.diff(sequences)
    steps = np.diff(positions)[moves == 0]
    if (moves >= 0).all() and (steps >= 0).all():
        return rows
    if np.sign(steps).sum() < 0:
        rows = rows[::-1]
    return rows[np.lexsort((positions[rows], sequences[rows]))]
