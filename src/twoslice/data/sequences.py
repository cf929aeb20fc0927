"""From a table's rows to sequences of steps."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.clock import Clock, read_clock, skipped_steps
from twoslice.data.dates import is_date
from twoslice.data.spelling import unescaped
from twoslice.data.table import Data, Table, as_text, is_missing, read_table, source_name
from twoslice.errors import InputError, at, listing, warn


class Sequences(NamedTuple):
    """Rows by sequence, in order of first appearance, and then by time."""

    table: Table  # without the sequence, time and ignored columns
    labels: pd.Series  # each row's sequence
    times: pd.Series
    starts: Ints  # sequence i is rows `starts[i]:starts[i + 1]`
    skipped: Ints  # how many steps are missing just before each row
    columns: set[str]  # all that the source has

    def spans(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.starts.tolist())]


def read_sequences(
    data: Data,
    sequence: str | None = None,
    time: str | None = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
    variables: Collection[str] = (),
    class_column: str | None = None,
) -> Sequences:
    """`variables`, a model's, are never taken for the time, whatever they hold."""
    if isinstance(data, list) and len(data) == 1 and isinstance(data[0], str | PathLike):
        data = data[0]
    table, kept = read_table(data, encoding=encoding), list(filter(None, [class_column]))
    with at(source_name(data)):
        table.check_columns("class", kept)
        sequences = split_sequences(table, sequence, time, ignore, [*variables, *kept])
        if class_column is not None and class_column not in sequences.table.frame:
            raise InputError(f"--class: {class_column!r} is the sequence, the time, or ignored")
    return sequences


def split_sequences(
    table: Table,
    sequence: str | None = None,
    time: str | None = None,
    ignore: str | Iterable[str] = (),
    variables: Collection[str] = (),
) -> Sequences:
    """`variables` are never taken for dates, whatever they hold."""
    columns = set(table.frame.columns)
    ignored = [ignore] if isinstance(ignore, str) else list(map(str, ignore))
    table.check_columns("ignore", ignored)
    table = table.without(set(ignored) - {sequence, time})
    sequence = _key_column(table, "sequence", sequence, taken=time)
    time = _key_column(table, "time", time, taken=sequence)
    time = time or _date_column(table, {sequence, *variables})
    keys = [name for name in (sequence, time) if name is not None]
    table = _without_margins(table, keys, time)

    if time is None:
        clock = Clock(np.arange(len(table.frame), dtype=float), pd.Series())
    else:
        clock = read_clock(table, time)
    if sequence is None:
        labels = pd.Series(_count_restarts(clock.positions))
    else:
        labels = _sequence_labels(table, sequence)
    codes, _ = pd.factorize(labels)
    order = np.lexsort((clock.positions, codes))
    table, labels = table.take(order), labels.iloc[order].reset_index(drop=True)
    follows = np.diff(codes[order], prepend=-1) == 0
    skipped = np.zeros(len(order), dtype=np.int64)
    if time is None:
        times = labels.groupby(labels, sort=False).cumcount()
    else:
        times = clock.labels.iloc[order].reset_index(drop=True)
        steps = np.diff(clock.positions[order], prepend=np.nan)
        for row in np.flatnonzero(follows & (steps == 0))[:1]:
            hint = "" if sequence else "; if a column tells sequences apart, give it as --sequence"
            rows = f"{table.place(row - 1)} and {table.place(row)}"
            raise InputError(f"{rows} have the same time, {times[row]}{hint}")
        skipped[follows] = skipped_steps(steps[follows])
    starts = np.append(np.flatnonzero(~follows), len(order))
    return Sequences(table.without(keys), labels, times, starts, skipped, columns)


def _key_column(table: Table, role: str, chosen: str | None, taken: str | None) -> str | None:
    if chosen is not None:
        table.check_columns(role, [str(chosen)])
        if chosen == taken:
            raise InputError(f"--sequence and --time both name {chosen!r}")
        return str(chosen)
    named = [name for name in table.frame if name.lower() == role and name != taken]
    if len(named) > 1:
        raise InputError(f"{listing(named)} could each be the {role}; choose with --{role}")
    return named[0] if named else None


def _date_column(table: Table, others: set[str | None]) -> str | None:
    unknown = [name for name in table.frame if name not in others]
    rows = table.frame.head(3)[unknown].to_dict("list") if unknown else {}
    dated = [name for name, cells in rows.items() if any(map(is_date, cells))]
    if len(dated) > 1:
        warn(f"{listing(dated)} all hold dates, so rows are taken in order; choose with --time")
    return dated[0] if len(dated) == 1 else None


def _without_margins(table: Table, keys: list[str], time: str | None) -> Table:
    """Drop rows that are wholly empty. Any other row needs its keys."""
    for key in keys:
        cells = table.frame[key]
        # A sequence may well be called NA.
        empty = is_missing(cells) if key == time else as_text(cells).eq("").to_numpy()
        for row in np.flatnonzero(empty).tolist():
            if not is_missing(table.frame.iloc[row]).all():
                raise table.fault(key, row, "is empty, and every row needs it")
        table = table.take(np.flatnonzero(~empty))
    if table.frame.empty:
        raise InputError("there are no rows of data")
    return table


def _count_restarts(positions: Floats) -> Ints:
    back = np.diff(positions, prepend=positions[0]) < 0
    # Shuffled rows go back about every other time, and sequences usually share their times.
    shuffled = 4 * back.sum() >= len(back) and pd.Index(positions).is_unique
    if shuffled or 2 * back.sum() >= len(back):
        raise InputError(
            "time often goes backwards; sort the rows oldest first, or name the column that "
            "tells sequences apart with --sequence"
        )
    return back.cumsum()


def _sequence_labels(table: Table, column: str) -> pd.Series:
    labels = table.frame[column]
    if table.unit != "line":
        return labels
    if labels.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
        return labels.astype("int64")
    return labels.map(unescaped)
