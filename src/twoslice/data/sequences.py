"""From the user's data to sequences of steps. `read_sequences` is the whole route."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data import ordering
from twoslice.data.ambiguity import even_advice, refuse_ambiguous_rows
from twoslice.data.cells import as_text
from twoslice.data.clock import Instants, read_clock
from twoslice.data.dates import ISO
from twoslice.data.keys import Keys, find_keys
from twoslice.data.table import PLAIN, Data, Layout, Table, read_table, source_name, sources_of
from twoslice.data.zones import shared_zone
from twoslice.errors import InputError, at, check_columns, counted, listing, option, warn
from twoslice.model.model import Model

GAP = 1.5  # an interval over this many times the usual one is a gap
JITTER = 0.25  # one within this fraction of the usual counts as regular


@dataclass(frozen=True)
class Sequences:
    """Rows by sequence, in order of first appearance, and then by time."""

    table: Table  # without the sequence, time and ignored columns
    labels: pd.Series  # each row's sequence; the series is named only if a column gave them
    times: pd.Series
    intervals: Floats  # the time since the row above; NaN where a sequence starts
    unit: str | None = None  # of one table's intervals; None if each row counts as one step
    clock: Instants = field(default_factory=Instants)  # the times, whatever `layout.even` says
    skipped: Ints = field(default_factory=lambda: np.zeros(0, int))  # steps missing before each row
    columns: set[str] = field(default_factory=set)  # the names of all the source's columns
    time_columns: tuple[str, ...] = ()
    index: int = 0  # the first row's number, if the data are one sequence in a DataFrame

    @property
    def instants(self) -> Instants:
        """The times that count for a model: none if the user takes the rows as evenly spaced."""
        return Instants() if self.table.layout.even else self.clock

    @cached_property
    def starts(self) -> Ints:
        """Sequence i is rows `starts[i]:starts[i + 1]`."""
        return np.append(np.flatnonzero(np.isnan(self.intervals)), len(self.intervals))

    @property
    def positions(self) -> Floats:
        """Each row's instant or, with no times, its number in its sequence."""
        if self.clock.kind != "rows":
            return self.clock.absolute(self.clock.zone)
        return np.arange(len(self.intervals)) - self.starts[:-1].repeat(np.diff(self.starts)) + 0.0

    def positions_of(self, table: Table) -> Floats:
        """Of other times, in the table's columns. A few dates may leave their format in doubt."""
        pattern, columns = self.clock.pattern, [*table.frame]
        try:
            clock = read_clock(table, columns, None if pattern == ISO else pattern)
        except InputError:
            clock = read_clock(table, columns)
        return clock.instants.absolute(self.clock.zone)

    def position_of(self, time: object) -> Any:
        """The same for a single time, as a table's cell would hold it."""
        return self.positions_of(Table(pd.DataFrame({"time": [time]})))[0]

    def spans(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.starts.tolist())]

    def describe_gaps(self) -> str:
        """The warning that the steps within gaps in time count as unobserved; "" if no gaps."""
        if not (gaps := int(np.count_nonzero(self.skipped))):
            return ""
        skips = f"{counted(int(self.skipped.sum()), 'step')} in {counted(gaps, 'gap')}"
        return f"time skips {skips}, where all is taken as unobserved; {self.locate_longest_gap()}"

    def locate_longest_gap(self) -> str:
        """The end of a warning about gaps: the row to look at, and the remedy."""
        place = self.table.place(int(self.skipped.argmax()))
        return f"the longest is before {place}; {even_advice()}"


def read_sequences(
    data: Data, layout: Layout = PLAIN, model: Model | None = None, declared: Collection[str] = ()
) -> Sequences:
    """Read each table, find its columns of sequences and times, order its rows, and join them all.

    A model's variables, and the columns `declared` to be variables, never get those two roles.
    """
    variables, layout = model.variables if model else (), layout._replace(labels=(*declared,))
    if model:
        codes = dict.fromkeys(model.missing_codes + layout.missing)
        layout = layout._replace(missing=(*codes,), labels=(*model.discrete,))
    # Numbers that look like times must not take the place of the rows that a model's trend counts.
    counts_rows = model and model.timeline and model.timeline.unit == "rows"
    sources, known_variables = sources_of(data), {*variables, *declared}
    parts, columns = [], set()
    for name, source in sources.items():
        table = read_table(source, name, layout).named_as(variables)
        columns.update(table.frame.columns.tolist())
        with at(table.name):
            table, keys = find_keys(table, known_variables, may_guess=not counts_rows)
            table = ordering.without_blank_rows(table, keys)
            table = ordering.in_one_spelling(table, keys)
            refuse_ambiguous_rows(table, keys, known_variables)
            if layout.long:
                table = ordering.pivot(table, keys).named_as(variables)
                columns.update(table.frame.columns.tolist())
            parts.append(_order_rows(table, keys, known_variables))
    with at(source_name(data)):
        check_columns("ignore", layout.ignore, sorted(columns))
    whole = _concatenate(parts, sources.values(), variables) if len(parts) > 1 else parts[0]
    first = data.index[0] if isinstance(data, pd.DataFrame) and len(whole.starts) == 2 else 0
    index = int(first) if isinstance(first, Integral) else 0
    return replace(whole, skipped=_find_gaps(parts, whole.intervals), columns=columns, index=index)


def lower_median(intervals: Floats) -> float:
    """The usual interval, or 1 if there are none."""
    return float(np.quantile(intervals, 0.5, method="lower")) if len(intervals) else 1.0


def missing_steps(ratios: Floats) -> Ints:
    """How many rows are missing within intervals that are this many steps long."""
    # The cap keeps absurd gaps within integers; they are refused later.
    return np.where(ratios > GAP + 1e-9, np.rint(ratios.clip(2, 1e12)) - 1, 0).astype(np.int64)


def _order_rows(table: Table, keys: Keys, variables: Collection[str]) -> Sequences:
    """One table's sequences. Gaps are found later, from all the tables together."""
    layout, rows, used = table.layout, np.arange(len(table.frame)), keys.sequence + keys.time
    rest = table.without([*used, *layout.ignore, *set(table.unnamed_levels) - {*variables}])
    if not used:  # there is nothing to order by
        labels, intervals = ordering.sequence_labels(table, []), np.ones(len(rows))
        intervals[0] = np.nan
        return Sequences(rest, labels, pd.Series(rows, copy=False), intervals)
    positions, unit, times, instants = read_clock(table, keys.time, layout.time_format)
    labels = ordering.sequence_labels(table, keys.sequence)
    codes, even = pd.factorize(labels)[0], layout.even
    if keys.time and not (keys.sequence or layout.long):
        labels = pd.Series(codes := ordering.count_restarts(positions, keys.time))
    elif even and keys.time and (instants.kind == "numbers" or table.frame.duplicated(used).any()):
        positions = ordering.without_cycles(positions, codes)
    order = ordering.time_order(positions, codes)
    labels, times = (column.take(order).reset_index(drop=True) for column in (labels, times))
    table, intervals = rest.take(order), ordering.intervals_within(positions[order], codes[order])
    if keys.time:
        instants = instants._replace(values=instants.values[order])
    else:  # count from 0 in each sequence
        times = pd.Series(rows - np.maximum.accumulate(rows * np.isnan(intervals)))
    if not even and (row := int(np.argmax(intervals == 0))):
        raise InputError(
            f"{table.place(row - 1)} and {table.place(row)} have the same time, {times[row]}, "
            f"in {listing(keys.time)}; if a column tells sequences apart, give it as "
            f"{option('sequence')}; {even_advice()}"
        )
    unit = None if even else unit
    return Sequences(table, labels, times, intervals, unit, instants, time_columns=(*keys.time,))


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
    times = pd.concat([part.times for part in parts], ignore_index=True)
    # Tables with no kind of time in common count their rows. Among dates, the longest decides.
    kinds, instants = {part.clock.kind for part in parts}, Instants()
    if len(kinds) == 1 or not kinds & {"rows", "numbers"}:
        clocks = [part.clock for part in sorted(parts, key=lambda part: -len(part.labels))]
        instants = clocks[0]._replace(values=np.concatenate([part.clock.values for part in parts]))
        if instants.zone:
            zoned = [(clock.zone, clock.values) for clock in clocks if clock.zone]
            instants = instants._replace(zone=shared_zone(zoned))
    table = _join_tables([part.table for part in parts], variables)
    intervals, keys = np.concatenate([part.intervals for part in parts]), parts[0].time_columns
    return Sequences(table, labels, times, intervals, clock=instants, time_columns=keys)


def _join_tables(tables: list[Table], variables: Collection[str]) -> Table:
    """They must have the same columns, in any order. With a model, only its `variables` count."""
    columns = pd.Index([name for table in tables for name in table.frame.columns]).unique()
    for table in tables:
        lacking = columns.difference(table.frame.columns)
        if needed := sorted(lacking.intersection(variables) if variables else lacking):
            raise InputError(
                f"{table.name}: has no column of values named {listing(needed)}, as others have; "
                f"name the columns alike, or leave those out with {option('ignore', needed)}"
            )
    frame = pd.concat([table.frame for table in tables], join="inner", keys=range(len(tables)))
    sources = tuple(replace(table, frame=table.frame[[]]) for table in tables)
    return Table(frame, layout=tables[0].layout, sources=sources)


def _find_gaps(parts: list[Sequences], intervals: Floats) -> Ints:
    """A model has one length of step, so tables with the same unit of time estimate it together."""
    lengths, skipped = [len(part.labels) for part in parts], np.zeros(len(intervals), np.int64)
    for unit in dict.fromkeys(part.unit for part in parts if part.unit):
        rows = np.repeat([part.unit == unit for part in parts], lengths) & ~np.isnan(intervals)
        skipped[rows] = missing_steps(ratios := intervals[rows] / lower_median(intervals[rows]))
        if 2 * np.sum(abs(ratios - 1) <= JITTER) < len(ratios):
            cause = "most time steps are uneven, and the model takes them as equal"
            warn(f"{cause}; consider resampling, or {even_advice()}")
    return skipped
