"""One table's rows, grouped into sequences and put in order of time."""

from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text, is_missing, is_numeric
from twoslice.data.clock import JITTER, Clock, even_advice, read_clock
from twoslice.data.keys import Keys
from twoslice.data.spelling import unescaped
from twoslice.data.table import Table
from twoslice.errors import InputError, listing, option, warn

HOUR = 3600


class Ordered(NamedTuple):
    """Rows by sequence, in order of first appearance, and then by time."""

    table: Table  # without the keys
    labels: pd.Series  # each row's sequence
    labelled: bool  # whether the table gives the labels
    times: pd.Series
    steps: Floats  # the time since the row above; NaN where a sequence starts
    unit: str | None  # of the steps; None if all count as equal


def order_rows(table: Table, keys: Keys, even: bool) -> Ordered:
    table = _without_margins(table, keys)
    if keys.time:
        clock = read_clock(table, keys.time)
    else:
        clock = Clock(np.arange(len(table.frame), dtype=float), "rows", pd.Series())
    positions = clock.positions
    labels = _sequence_labels(table, keys.sequence)
    codes, distinct = pd.factorize(labels)
    if not is_numeric(labels.dtype):
        _warn_of_lookalikes(table, distinct.tolist())
    if even and clock.unit == "seconds":
        positions = _without_clock_changes(positions, codes)
    if not keys.sequence:
        labels = pd.Series(codes := _count_restarts(positions, keys.time))
    order = _order(positions, codes)
    table, labels = table.take(order), labels.iloc[order].reset_index(drop=True)
    steps = np.diff(positions[order], prepend=np.nan)
    steps[np.diff(codes[order], prepend=-1) != 0] = np.nan
    if keys.time:
        times = clock.labels.iloc[order].reset_index(drop=True)
    else:
        rows = np.arange(len(steps))
        times = pd.Series(rows - np.maximum.accumulate(rows * np.isnan(steps)))
    if not even and (steps == 0).any():
        row = int(np.argmax(steps == 0))
        hint = f"if a column tells sequences apart, give it as {option('sequence')}; "
        raise InputError(
            f"{table.place(row - 1)} and {table.place(row)} have the same time, {times[row]}; "
            f"{hint * (not keys.sequence)}{even_advice()}"
        )
    unit = clock.unit if keys.time and not even else None
    table = table.without(keys.sequence + keys.time)
    return Ordered(table, labels, bool(keys.sequence), times, steps, unit)


def _without_margins(table: Table, keys: Keys) -> Table:
    """Drop rows that are wholly empty. Any other row needs its keys."""
    for key in keys.sequence + keys.time:
        cells = table.frame[key]
        # A sequence may well be called NA.
        empty = is_missing(cells) if key in keys.time else as_text(cells).eq("").to_numpy()
        for row in np.flatnonzero(empty).tolist():
            if not table.is_blank(row):
                raise table.fault(key, row, "is empty, and every row needs it")
        table = table.take(np.flatnonzero(~empty))
    if not len(table.frame):
        raise InputError("there are no rows of data")
    return table


def _sequence_labels(table: Table, columns: list[str]) -> pd.Series:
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


def _warn_of_lookalikes(table: Table, labels: list[object]) -> None:
    """A slip in typing a label would cut its sequence in two."""
    seen: dict[str, str] = {}
    for label in map(str, labels):
        other = seen.setdefault(normalize("NFKC", label).casefold().strip(" ."), label)
        if other != label:
            warn(f"{table.name}: {other!r} and {label!r} look alike, but are separate sequences")
            return


def _without_clock_changes(seconds: Floats, sequences: Ints) -> Floats:
    """Undo the end of summer time, where a step is an hour short of the step before it."""
    order = np.argsort(sequences, kind="stable")
    steps = np.diff(seconds[order], prepend=np.nan)
    steps[np.diff(sequences[order], prepend=-1) != 0] = np.nan
    usual = np.roll(steps, 1)
    # Going back to the very start is another run, even if each lasts just an hour.
    back = (steps < 0) & (seconds[order] > seconds.min())
    shifted = seconds.copy()
    shifted[order] += HOUR * np.cumsum(back & (abs(steps + HOUR - usual) <= JITTER * usual))
    return shifted


def _count_restarts(positions: Floats, columns: list[str]) -> Ints:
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


def _order(positions: Floats, sequences: Ints) -> Ints:
    """Rows with the same time keep their order, or reverse it if the table is newest first."""
    rows, moves = np.arange(len(positions)), np.diff(sequences)
    steps = np.diff(positions)[moves == 0]
    if (moves >= 0).all() and (steps >= 0).all():
        return rows
    if np.sign(steps).sum() < 0:
        rows = rows[::-1]
    return rows[np.lexsort((positions[rows], sequences[rows]))]
