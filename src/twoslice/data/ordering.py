"""Arranging a table whose keys are known: one row for each step, by sequence and then by time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import (
    as_text,
    is_missing,
    is_numeric,
    unescaped,
    usual_spellings,
    warn_of_spellings,
)
from twoslice.data.keys import Keys, direction, steps_within
from twoslice.data.table import Table
from twoslice.errors import InputError, check_distinct, listing, option, warn


def without_blank_rows(table: Table, keys: Keys) -> Table:
    """Drop rows that are wholly empty. Any other row must have its sequence and its time."""
    for key in (*keys.sequence, *keys.time, *table.layout.long[:1]):
        cells = table.frame[key]
        # A sequence may well be called NA.
        is_name = key not in keys.time and not is_numeric(cells.dtype)
        empty = as_text(cells).eq("").to_numpy() if is_name else is_missing(cells)
        for row in np.flatnonzero(empty).tolist():
            if not table.is_blank(row):
                is_sheet = table.delimiter == ""
                advice = "; unmerge any merged cells, and fill each" if is_sheet else ""
                raise table.fault(key, row, f"is empty, and every row needs it{advice}")
        table = table.take(np.flatnonzero(~empty))
    if not len(table.frame):
        raise InputError("there are no rows of data")
    return table


def in_one_spelling(table: Table, keys: Keys) -> Table:
    """`North` and `north` name one sequence or variable, unless they have rows at the same time."""
    names = [*keys.sequence, *table.layout.long[:1]]
    for name in names:
        if usual := usual_spellings(cells := table.frame[name]):
            frame = table.frame.assign(**{name: cells.astype(object).replace(usual)})
            joined = replace(table, frame=frame)
            if not keys.time or joined.count(names + keys.time) == table.count(names + keys.time):
                warn_of_spellings(usual)
                table = joined
    return table


def pivot(table: Table, keys: Keys) -> Table:
    """From long format to a row for each time. Another column stays if it has one value at each."""
    (names, values), frame = table.layout.long, table.frame
    codes, variables = pd.factorize(as_text(frame[names]))
    steps = table.groups(keys.sequence + keys.time)
    if not keys.time:  # each variable's rows are then its steps
        within = pd.Series(codes).groupby([steps, codes]).cumcount().to_numpy()
        steps = pd.factorize(steps * len(frame) + within)[0]
        if np.bincount(steps).min() < len(variables):
            raise InputError(f"some variables have fewer rows; name the time with {option('time')}")
    rows = np.full((len(variables), steps.max() + 1), -1)
    rows[codes, steps] = np.arange(len(frame))
    if (repeats := rows[codes, steps] != np.arange(len(frame))).any():
        cause = f"comes again at the same time; delete one row, or use {option('sequence')}"
        raise table.fault(names, repeats.argmax(), f"{variables[codes[repeats][0]]!r} {cause}")
    unused = {names, values, *table.unnamed_levels} - {*keys.sequence, *keys.time}
    rest = table.without(unused).frame
    if varying := rest.columns[rest.groupby(steps).nunique().max() > 1].tolist():
        warn(f"{table.name}: left out, as they differ among one time's rows: {listing(varying)}")
    kept = rest.drop(columns=varying).groupby(steps).first()
    cells = [pd.Series(frame[values].array.take(each, allow_fill=True)) for each in rows]
    wide = pd.concat([kept, *map(pd.Series.rename, cells, map(unescaped, variables))], axis=1)
    check_distinct("the table would have the column", wide.columns)
    wide.index = frame.index[np.unique(steps, return_index=True)[1]]
    return replace(table, frame=wide, unit=f"the time of {table.unit}")


def sequence_labels(table: Table, columns: list[str]) -> pd.Series:
    if not columns:
        return pd.Series(np.zeros(len(table.frame), dtype=np.int64), copy=False)
    labels, *inner = (table.frame[name] for name in columns)
    if inner:
        return as_text(labels).str.cat(list(map(as_text, inner)), sep=":")
    if table.delimiter is not None:
        if (labels := as_text(labels)).str.fullmatch(r"(?:0|-?[1-9][0-9]{0,17})").all():
            return labels.astype("int64")
        labels = labels.map({label: unescaped(label) for label in labels.unique()})
    return labels


def intervals_within(positions: Floats, sequences: Ints) -> Floats:
    """The time since the row above, or NaN where that belongs to another sequence."""
    return np.where(np.diff(sequences, prepend=-1) == 0, np.diff(positions, prepend=np.nan), np.nan)


def without_cycles(positions: Floats, sequences: Ints) -> Floats:
    """Count rows instead of times that come round again, as hours do. Shuffled times stay."""
    drift = direction(steps_within(positions, sequences))
    return np.sign(drift) * np.arange(len(positions)) if abs(drift) > 1 / 3 else positions


def count_restarts(positions: Floats, columns: list[str]) -> Ints:
    """Number the sequences of a table with no labels: one starts wherever time goes back."""
    steps = np.diff(positions, prepend=positions[0])
    back, forward = np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)
    # Sequences usually share their times. Shuffled rows, or dates sorted as text, fill one grid.
    gaps = np.diff(np.sort(positions))
    is_grid = back > 4 and gaps.all() and np.mean(gaps < 1.25 * gaps.min()) > 0.8
    if is_grid or (back and not forward):
        return np.zeros(len(steps), np.int64)
    is_shuffled = 4 * back >= len(steps) and np.mean(gaps > 0) > 0.5
    if is_shuffled or back > forward or 2 * back >= len(steps):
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
    rows = rows[::-1] if np.sign(steps).sum() < 0 else rows
    return rows[np.lexsort((positions[rows], sequences[rows]))]
