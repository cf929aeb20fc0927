"""The keys of a table: the columns that give each row's sequence and time."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.data.cells import comes_in_blocks, is_missing, is_word
from twoslice.data.clock import PARTS, read_clock
from twoslice.data.dates import COMPACT, formats_of, has_no_day, is_date, is_time_of_day
from twoslice.data.summaries import without_summaries
from twoslice.data.table import Table
from twoslice.errors import InputError, check_columns, listing, option, options

STAMP_NAMES = ("timestamp", "datetime", "date")  # of Unix times, or a spreadsheet's serial dates


class Keys(NamedTuple):
    sequence: list[str]  # none if time going back starts a sequence; several if labels are nested
    time: list[str]  # none if the rows are in order; several for the parts of a time


def find_keys(table: Table, variables: Collection[str], may_guess: bool) -> tuple[Table, Keys]:
    """The table without its summary rows and ignored columns, and its keys."""
    layout, levels, firsts = table.layout, table.index_levels, table.first_cells
    for keyword in ("sequence", "time", "long"):
        check_columns(keyword, getattr(layout, keyword), firsts)
    given = {*layout.sequence, *layout.time, *layout.long}
    unused = (set(layout.ignore) - given) & firsts.keys()
    labels = [*layout.sequence] or _named("sequence", firsts.keys() - given - unused)
    times = [*layout.time] or _named("time", firsts.keys() - given - unused)
    taken = {*given, *unused, *variables, *labels, *times}
    free = [name for name in firsts if name not in taken]
    dated = [name for name in free if is_date(firsts[name]) or is_time_of_day(firsts[name])]
    stamps = [name for name in free if name.lower() in STAMP_NAMES]
    worded = [*labels, *levels[:-1], *sorted(unused - {*levels[-1:]})]
    table = without_summaries(table, [*times, *dated, *stamps, *levels[-1:]], worded)

    outer, table = [name for name in _sequence_levels(table) if name in free], table.without(unused)
    times = _time_columns(firsts, times, [name for name in dated if name not in outer])
    # Beside a column of sequences, the index counts if it tells apart rows of the same time.
    if not labels or (outer and table.count(outer + labels + times) > table.count(labels + times)):
        labels = [name for name in firsts if name in outer + labels]
    if may_guess and not times:
        compact = [name for name in free if re.fullmatch(COMPACT, firsts[name])]
        parts = [name for part in PARTS[:5] for name in firsts if name.lower() == part]
        are_leading = parts[1:] and tuple(map(str.lower, parts)) == PARTS[: len(parts)]
        choices = [[name] for name in stamps + compact]
        choices += [parts] if are_leading and taken.isdisjoint(parts) else []
        times = next((columns for columns in choices if is_time(table, columns, labels)), [])
    if layout.time_format and not times:
        raise InputError(f"{option('time_format')} needs a column; name it with {option('time')}")
    return table, Keys(labels, times)


def _named(role: str, columns: Collection[str]) -> list[str]:
    if len(named := sorted(name for name in columns if name.lower() == role)) > 1:
        raise InputError(f"{listing(named)} could each be the {role}; use {option(role, named[0])}")
    return named


def _time_columns(firsts: dict[str, str], times: list[str], dated: list[str]) -> list[str]:
    """`times`, or else the only column of dates. A date and a time of day belong together."""
    if times[1:] and all(name.lower() in PARTS for name in times):
        return sorted(times, key=lambda name: PARTS.index(name.lower()))
    columns = times if times[1:] else [name for name in firsts if name in times + dated]
    # 10.11.12 may be either, and is a time of day beside another date.
    of_day = [name for name in columns if any(map(has_no_day, formats_of(firsts[name])))]
    days = [name for name in columns if is_date(firsts[name])]
    for day, clock in product(days, of_day):
        if day != clock and {*(times or dated)} <= {day, clock} and not days[2:]:
            return [day, clock]
    if days[1:] and not times:
        remedy = options(time=days[0], ignore=days[1:])
        raise InputError(f"{listing(days)} all hold dates; choose the time, as in {remedy}")
    return times or days


def is_time(table: Table, columns: list[str], labels: list[str]) -> bool:
    """Whether they make times: parts that repeat none, or numbers that mostly go one way."""
    with suppress(InputError):
        if len(rows := np.flatnonzero(~is_missing(table.frame[columns[-1]]))) > 1:
            positions, unit, *_ = read_clock(table := table.take(rows), columns)
            sequences = table.groups([*labels, *table.layout.long[:1]])
            steps = pd.Series(positions).groupby(sequences).diff().dropna()
            is_named = columns[0].lower() in STAMP_NAMES
            is_serial = is_named and 10_000 < positions.min() < positions.max() < 80_000
            is_orderly = steps.any() and (is_named or abs(np.sign(steps[steps != 0]).mean()) > 0.8)
            return steps.all() if columns[1:] else (unit != "numbers" or is_serial) and is_orderly
    return False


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
