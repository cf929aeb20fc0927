"""The keys of a table: the columns that give each row's sequence and time."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text, comes_in_blocks, is_missing, is_word
from twoslice.data.clock import PARTS, read_clock
from twoslice.data.dates import COMPACT, SERIAL, formats_of, has_no_day, is_date, is_time_of_day
from twoslice.data.table import Table
from twoslice.errors import InputError, check_columns, listing, option, options, warn

STAMP_NAMES = ("timestamp", "datetime", "date")  # of Unix times, or a spreadsheet's serial dates
SUMMARY = (
    r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|all|count|n|mean|average|avg|mittelwert|median|"
    r"mode|min(?:imum)?|max(?:imum)?|range|std|sd|st(?:d|andard)?[. ]*dev(?:iation)?|"
    r"var(?:iance)?|sem|skew|kurt(?:osis)?|unique|top|freq|[0-9.]+%|.+ (?:total|average))[.:]?"
)
NUMBERED_DAY = rf"(?=\d{{8}}$){COMPACT}|{SERIAL}"  # 20241231 or 45657


class Keys(NamedTuple):
    sequence: list[str]  # none if time going back starts a sequence; several if labels are nested
    time: list[str]  # none if the rows are in order; several for the parts of a time


def find_keys(table: Table, variables: Collection[str], may_guess: bool) -> tuple[Table, Keys]:
    """The table without its summary rows and ignored columns, and its keys.

    The options come first, then columns named `sequence` and `time`, then the index and any dates.
    """
    layout, levels, firsts = table.layout, table.index_levels, table.first_cells
    for keyword in ("sequence", "time", "long"):
        check_columns(keyword, getattr(layout, keyword), firsts)
    given = {*layout.sequence, *layout.time, *layout.long}
    ignored = (set(layout.ignore) - given) & firsts.keys()
    labels = [*layout.sequence] or _named("sequence", firsts.keys() - given - ignored)
    times = [*layout.time] or _named("time", firsts.keys() - given - ignored)
    taken = {*given, *ignored, *variables, *labels, *times}
    free = [name for name in firsts if name not in taken]
    dated = [name for name in free if is_date(firsts[name]) or is_time_of_day(firsts[name])]
    stamps = [name for name in free if name.lower() in STAMP_NAMES]
    possible_times = [*times, *dated, *stamps, *levels[-1:]]
    possible_labels = [*labels, *levels[:-1], *sorted(ignored - {*levels[-1:]})]
    table = _without_summaries(table, possible_times, possible_labels)

    index = [name for name in _sequence_levels(table) if name in free]
    table = table.without(ignored)
    dated = [name for name in dated if name not in index]
    numbered = [n for n in free if n.lower() == "date" and re.fullmatch(NUMBERED_DAY, firsts[n])]
    may_join = may_guess and not (layout.time or layout.time_format)
    times = _time_columns(firsts, times, dated, numbered if may_join else [])
    # Beside a column of sequences, the index counts if it tells apart rows of the same time.
    if not labels or (index and table.count(index + labels + times) > table.count(labels + times)):
        labels = [name for name in firsts if name in index + labels]
    if may_guess and not times:  # numbers may be times: Unix times, 20241231, or year and month
        compact = [name for name in free if re.fullmatch(COMPACT, firsts[name])]
        parts = [name for part in PARTS[:5] for name in firsts if name.lower() == part]
        are_leading = parts[1:] and tuple(map(str.lower, parts)) == PARTS[: len(parts)]
        choices = [[name] for name in stamps + compact]
        choices += [parts] if are_leading and taken.isdisjoint(parts) else []
        times = next((columns for columns in choices if is_time(table, columns, labels)), [])
    if layout.time_format and not times:
        raise InputError(f"{option('time_format')} needs a column; name it with {option('time')}")
    return table, Keys(labels, times)


def is_time(table: Table, columns: list[str], labels: list[str]) -> bool:
    """Whether they make times: parts that repeat none, or numbers that mostly go one way."""
    table = table.take(np.flatnonzero(~is_missing(table.frame[columns[-1]])))
    if len(table.frame) < 2:
        return False
    try:
        positions, unit, *_ = read_clock(table, columns)
    except InputError:
        return False
    steps = steps_within(positions, table.groups([*labels, *table.layout.long[:1]]))
    if len(columns) > 1:
        return bool(steps.all())
    is_named = columns[0].lower() in STAMP_NAMES
    ends = (f"{end:.0f}" for end in (positions.min(), positions.max()))
    is_serial = is_named and all(re.fullmatch(SERIAL, end) for end in ends)
    is_orderly = bool(steps.any()) and (is_named or abs(direction(steps)) > 0.8)
    return (unit != "numbers" or is_serial) and is_orderly


def steps_within(cells: ArrayLike, sequences: Ints) -> Floats:
    """From each number to the next of its sequence."""
    order = np.argsort(sequences, kind="stable")
    steps = np.diff(pd.to_numeric(np.asarray(cells)[order], errors="coerce").astype(float))
    return steps[(np.diff(sequences[order]) == 0) & ~np.isnan(steps)]


def direction(steps: Floats) -> float:
    """From -1 if all that move go down, to 1 if they all go up."""
    return np.sign(steps).sum() / max(np.count_nonzero(steps), 1)


def _named(role: str, columns: Collection[str]) -> list[str]:
    if len(named := sorted(name for name in columns if name.lower() == role)) > 1:
        raise InputError(f"{listing(named)} could each be the {role}; use {option(role, named[0])}")
    return named


def _without_summaries(table: Table, times: Collection[str], labels: Collection[str]) -> Table:
    """Drop rows such as `Total` or `mean`, found by those words in the columns of either list."""
    found: dict[int, str] = {}
    for name in (name for name in [*labels, *times] if table.frame[name].dtype.kind in "OU"):
        cells = as_text(table.frame[name])
        summary = cells.str.fullmatch(SUMMARY, case=False).to_numpy(bool)
        if summary.any() and len(ordinary := np.flatnonzero(~summary & cells.ne("").to_numpy())):
            # A patient may be called Max, and a series Total, with many rows or not last.
            if name in labels or is_word(cells.iloc[ordinary[0]]):
                is_last = np.arange(len(cells)) > ordinary[-1]
                summary = summary & is_last & ~cells.duplicated(keep=False).to_numpy()
            found |= zip(np.flatnonzero(summary).tolist(), cells[summary], strict=True)
    if not found:
        return table
    warn(
        f"{table.name}: the rows {listing(found[row] for row in sorted(found))} sum up the others, "
        f"and are left out; the first is {table.place(min(found))}"
    )
    table = table.take(np.delete(np.arange(len(table.frame)), list(found)))
    return replace(table, frame=table.frame.infer_objects())


def _time_columns(
    firsts: dict[str, str], times: list[str], dated: list[str], numbered: list[str]
) -> list[str]:
    """`times`, or else the only column of dates. A date and a time of day belong together.

    The `numbered` columns hold numbers, which count as dates only beside a time of day.
    """
    if times[1:] and all(name.lower() in PARTS for name in times):
        return sorted(times, key=lambda name: PARTS.index(name.lower()))
    columns = times if times[1:] else [name for name in firsts if name in times + dated]
    # 10.11.12 may be either, and is a time of day beside another date.
    of_day = [name for name in columns if any(map(has_no_day, formats_of(firsts[name])))]
    days = [name for name in columns if is_date(firsts[name])]
    for day, clock in product(days + numbered, of_day):
        if day != clock and {*(times or dated)} <= {day, clock} and not days[2:]:
            return [day, clock]
    if days[1:] and not times:
        remedy = options(time=days[0], ignore=days[1:])
        raise InputError(f"{listing(days)} all hold dates; choose the time, as in {remedy}")
    return times or days


def _sequence_levels(table: Table) -> list[str]:
    """The levels of the index that label sequences, as `pd.concat` of a dict makes them."""
    frame, levels, firsts = table.frame, table.index_levels, table.first_cells
    worded = [name for name in levels if is_word(firsts[name])]
    if len(levels) == 1:  # in a file, a named inner level looks like any other column
        return [n for n in worded if table.delimiter is not None and comes_in_blocks(frame[n])]
    others = [name for name in levels if name not in worded]
    times = [name for name in others if is_date(firsts[name])] or others[-1:]
    repeated = [name for name in levels if 1 < frame[name].nunique() <= len(frame) / 2]
    return [n for n in repeated if n not in times and (n in worded or comes_in_blocks(frame[n]))]
