"""From the user's data to sequences of steps."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data import ordering
from twoslice.data.cells import TEXT, as_text, is_numeric
from twoslice.data.clock import Instants, even_advice, intervals_within, read_clock, skipped_steps
from twoslice.data.dates import is_time_of_day
from twoslice.data.keys import Keys, find_keys
from twoslice.data.long_format import check_wide
from twoslice.data.table import Data, Table, check_columns, read_with_index, source_name, sources_of
from twoslice.errors import InputError, at, counted, listing, option, warn


@dataclass(frozen=True)
class Sequences:
    """Rows by sequence, in order of first appearance, and then by time."""

    table: Table  # without the sequence, time and ignored columns
    labels: pd.Series  # each row's sequence; the series is named only if a column gave them
    times: pd.Series
    intervals: Floats  # the time since the row above; NaN where a sequence starts
    unit: str | None = None  # of one table's intervals; None if each row counts as one step
    skipped: Ints = field(default_factory=lambda: np.zeros(0, int))  # steps missing before each row
    columns: set[str] = field(default_factory=set)  # the names of all the source's columns
    instants: Instants = field(default_factory=Instants)

    @cached_property
    def starts(self) -> Ints:
        """Sequence i is rows `starts[i]:starts[i + 1]`."""
        return np.append(np.flatnonzero(np.isnan(self.intervals)), len(self.intervals))

    @cached_property
    def has_own_times(self) -> bool:
        """Whether a column gave times, and no two steps share one."""
        counts_rows = self.times.name is None and is_numeric(self.times.dtype)
        return not (counts_rows or (self.intervals == 0).any())

    def spans(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.starts.tolist())]

    def describe_gaps(self) -> str:
        """The warning that the steps within gaps in time count as unobserved; "" if no gaps."""
        if not (gaps := int(np.count_nonzero(self.skipped))):
            return ""
        steps = counted(int(self.skipped.sum()), "step")
        return (
            f"time skips {steps} in {counted(gaps, 'gap')}, where all is taken as unobserved; "
            f"{self.locate_longest_gap()}"
        )

    def locate_longest_gap(self) -> str:
        """The end of a warning about gaps: the row to look at, and the remedy."""
        place = self.table.place(int(self.skipped.argmax()))
        return f"the longest is before {place}; {even_advice()}"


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
    """The columns named in `variables`, a model's, are never taken for the time."""
    if not isinstance(even, bool | np.bool_):
        raise InputError(f"even must be True or False, not {even!r}")
    sources = sources_of(data)
    tables = [read_with_index(source, name, encoding) for name, source in sources.items()]
    columns = dict.fromkeys(name for table in tables for name in table.frame.columns.tolist())
    ignored = [ignore] if isinstance(ignore, str) else list(map(str, ignore))
    with at(source_name(data)):
        check_columns("ignore", ignored, columns)
    classes = [] if class_column is None else [class_column]
    parts = []
    for table in tables:
        with at(table.name):
            check_columns("class_column", classes, table.frame.columns)
            table, keys = find_keys(table, sequence, time, ignored, [*variables, *classes])
            used = {*keys.sequence, *keys.time, *classes}
            table = table.without(set(table.unnamed_levels) - used)
            check_wide(table, keys, variables, classes)
            parts.append(_order_rows(ordering.without_blank_rows(table, keys), keys, even))
            if classes and class_column not in parts[-1].table.frame:
                raise InputError(
                    f"{option('class_column', class_column)} is the sequence, the time, or ignored"
                )
    whole = _concatenate(parts, sources.values(), variables) if parts[1:] else parts[0]
    return replace(whole, skipped=_find_gaps(parts), columns=set(columns))


def _order_rows(table: Table, keys: Keys, even: bool) -> Sequences:
    """One table's sequences. Gaps are found later, from all the tables together."""
    positions, unit, times, instants = read_clock(table, keys.time)
    labels = ordering.sequence_labels(table, keys.sequence)
    if not keys.sequence and not keys.time:  # there is nothing to order by
        return Sequences(table, labels, times.astype(np.int64), np.diff(positions, prepend=np.nan))
    codes, distinct = pd.factorize(labels)
    if not is_numeric(labels.dtype):
        ordering.warn_of_lookalikes(table, distinct.tolist())
    if even and unit == "seconds":
        positions = ordering.without_clock_changes(positions, codes)
    if not keys.sequence:
        labels = pd.Series(codes := ordering.count_restarts(positions, keys.time))
    elif even and (unit == "numbers" or is_time_of_day(times.iloc[0])):
        positions = ordering.without_cycles(positions, codes)
    order = ordering.time_order(positions, codes)
    labels, times = (column.iloc[order].reset_index(drop=True) for column in (labels, times))
    table, intervals = table.take(order), intervals_within(positions[order], codes[order])
    if not keys.time:  # count from 0 in each sequence
        rows = np.arange(len(order))
        times = pd.Series(rows - np.maximum.accumulate(rows * np.isnan(intervals)))
    table = table.without(keys.sequence + keys.time)
    if (repeats := intervals == 0).any():
        row, hint = int(repeats.argmax()), ordering.sequence_hint(table, repeats)
        same = f"{table.place(row - 1)} and {table.place(row)} have the same time, {times[row]}"
        if not even:
            unknown = f"if a column tells sequences apart, give it as {option('sequence')}; "
            raise InputError(f"{same}; {hint or unknown * (not keys.sequence) + even_advice()}")
        if hint or order[row] < order[row - 1]:
            warn(f"{table.name}: {same}; {hint or 'such rows too are taken as newest first'}")
    if even or not keys.time:
        return Sequences(table, labels, times, intervals)
    instants = instants._replace(values=instants.values[order])
    return Sequences(table, labels, times, intervals, unit, instants=instants)


def _concatenate(
    parts: list[Sequences], sources: Iterable[object], variables: Collection[str]
) -> Sequences:
    """A label becomes a file's name or an item's position, then any label that it had there."""
    names = [Path(s).name if isinstance(s, str | PathLike) else i for i, s in enumerate(sources)]
    if len(set(names)) < len(names):
        names = [part.table.name for part in parts]
    labels = pd.Series(names).repeat([len(part.labels) for part in parts]).reset_index(drop=True)
    if any(part.labels.name is not None or part.labels.iloc[-1] for part in parts):
        inner = pd.concat([as_text(part.labels) for part in parts], ignore_index=True)
        labels = as_text(labels) + ":" + inner
    table = _join_tables([part.table for part in parts], variables)
    times = pd.concat([part.times for part in parts], ignore_index=True)
    intervals = np.concatenate([part.intervals for part in parts])
    instants = _join_instants([part.instants for part in parts])
    return Sequences(table, labels, times, intervals, instants=instants)


def _join_instants(parts: list[Instants]) -> Instants:
    """Tables with no kind of time in common count their rows. Among dates, the longest decides."""
    kinds = {part.kind for part in parts}
    if len(kinds) > 1 and kinds & {"rows", "numbers"}:
        return Instants()
    longest = max(parts, key=lambda part: len(part.values))
    return Instants(longest.kind, np.concatenate([part.values for part in parts]))


def _join_tables(tables: list[Table], variables: Collection[str]) -> Table:
    """They must have the same columns, in any order. With a model, only its `variables` count."""
    dtypes = [table.frame.dtypes.to_dict() for table in tables]
    for table, own in zip(tables, dtypes, strict=True):
        _check_has(table, tables[0], dtypes[0].keys() - own.keys(), variables)
        _check_has(tables[0], table, own.keys() - dtypes[0].keys(), variables)
    shared = [name for name in dtypes[0] if all(name in own for own in dtypes)]
    common = {
        name: float if all(map(is_numeric, kinds)) else TEXT
        for name in shared
        if len(kinds := {own[name] for own in dtypes}) > 1
    }
    frames = [
        table.frame[shared].astype(common) if common else table.frame[shared] for table in tables
    ]
    sources = tuple(replace(table, frame=pd.DataFrame()) for table in tables)
    return Table(pd.concat(frames, keys=range(len(frames))), sources=sources)


def _check_has(table: Table, other: Table, lacking: set[str], variables: Collection[str]) -> None:
    if needed := sorted(lacking.intersection(variables) if variables else lacking):
        raise InputError(
            f"{table.name}: has no column of values named {listing(needed)}, as {other.name} has; "
            f"name the columns alike, or leave out those that differ with {option('ignore')}"
        )


def _find_gaps(parts: list[Sequences]) -> Ints:
    """A model has one length of step, so tables with the same unit of time estimate it together."""
    intervals = np.concatenate([part.intervals for part in parts])
    lengths, skipped = [len(part.labels) for part in parts], np.zeros(len(intervals), np.int64)
    for unit in dict.fromkeys(part.unit for part in parts if part.unit):
        rows = np.repeat([part.unit == unit for part in parts], lengths) & ~np.isnan(intervals)
        skipped[rows] = skipped_steps(intervals[rows])
    return skipped
