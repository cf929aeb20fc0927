"""The keys of a table: the columns that give each row's sequence and time."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from twoslice.compute import Ints
from twoslice.data.cells import is_numeric
from twoslice.data.dates import is_date, is_time_of_day
from twoslice.data.implied import check_index_rises, dated_level, sequence_levels, unix_timestamp
from twoslice.data.summaries import without_summaries
from twoslice.data.table import Table, check_columns
from twoslice.errors import InputError, listing, option, warn


class Keys(NamedTuple):
    sequence: list[str]  # none if time going back starts a sequence; several if labels are nested
    time: list[str]  # none if the rows are in order; two for a date and a time of day


def find_keys(
    table: Table,
    sequence: str | None,
    time: str | None,
    ignored: Collection[str],
    variables: Collection[str],
) -> tuple[Table, Keys]:
    """The table without its summary rows and ignored columns, and its keys."""
    unused = {name for name in ignored if name in table.frame} - {sequence, time}
    columns = [name for name in table.frame.columns.tolist() if name not in unused]
    sequence = _named("sequence", sequence, columns, taken=time)
    time = _named("time", time, columns, taken=sequence)
    taken = {sequence, time, *variables}
    free = [name for name in columns if name not in taken]
    firsts = first_dates(table, free)
    stamps = [name for name in free if name.lower() == "timestamp"]
    levels = table.index_levels
    table = without_summaries(
        table,
        times=[*filter(None, [time]), *firsts, *stamps, *levels[-1:]],
        labels=[*filter(None, [sequence]), *levels[:-1], *sorted(unused - {*levels[-1:]})],
    ).without(unused)

    outer = [name for name in sequence_levels(table) if name in free]
    times = _time_columns(table, time, {k: v for k, v in firsts.items() if k not in outer})
    labels = outer if sequence is None else _nested_labels(table, outer, sequence, times)
    if not times:
        codes = sequence_codes(table, labels)
        spare = [name for name in table.unnamed_levels if name in free and name not in outer]
        times = dated_level(table, spare, codes) or unix_timestamp(table, stamps, codes)
        if spare and not times:
            check_index_rises(table, spare[-1], codes)
    return table, Keys(labels, times)


def sequence_codes(table: Table, columns: list[str]) -> Ints:
    if not columns:
        return np.zeros(len(table.frame), dtype=np.int64)
    return table.frame.groupby(columns, dropna=False, sort=False, observed=True).ngroup().to_numpy()


def _named(role: str, chosen: str | None, columns: list[str], taken: str | None) -> str | None:
    if chosen is not None:
        check_columns(role, [str(chosen)], columns)
        if chosen == taken:
            raise InputError(f"{option('sequence')} and {option('time')} both name {chosen!r}")
        return str(chosen)
    named = [name for name in columns if name.lower() == role and name != taken]
    if len(named) > 1:
        raise InputError(f"{listing(named)} could each be the {role}; choose with {option(role)}")
    return named[0] if named else None


def first_dates(table: Table, columns: list[str]) -> dict[str, object]:
    """The columns that begin with dates or times of day, each with the first of them."""
    dtypes = table.frame.dtypes
    others = {dtype for dtype in set(dtypes) if not is_numeric(dtype)}
    unknown = {name for name, dtype in dtypes.items() if dtype in others} if others else ()
    if not (columns := [name for name in columns if name in unknown]):
        return {}
    # Taking rows is several times as quick as taking thousands of columns of text.
    rows = [table.frame.iloc[row].to_numpy(object) for row in range(min(3, len(table.frame)))]
    heads = np.array(rows).T[table.frame.columns.get_indexer(columns)]
    return {
        name: cell
        for name, cells in zip(columns, heads, strict=True)
        for cell in cells[::-1]
        if is_date(cell) or is_time_of_day(cell)
    }


def _time_columns(table: Table, time: str | None, firsts: dict[str, object]) -> list[str]:
    """`time`, or else the only column of dates. Dates and times of day may be two columns."""
    if time is not None:
        firsts = first_dates(table, [time]) | firsts
    of_day = [name for name, cell in firsts.items() if is_time_of_day(cell)]
    days = [name for name in firsts if name not in of_day]
    if time is not None:
        of_day, days = ([time] if time in each else each for each in (of_day, days))
    if len(days) == len(of_day) == 1 and time in (None, *days, *of_day):
        return days + of_day
    if time is not None:
        return [time]
    dated = [name for name, cell in firsts.items() if is_date(cell) and _may_be_time(table, name)]
    if len(dated) > 1:
        warn(
            f"{listing(dated)} all hold dates, so rows are taken in order; "
            f"choose with {option('time')}"
        )
    return dated if len(dated) == 1 else []


def _may_be_time(table: Table, name: str) -> bool:
    """False for a DataFrame's unnamed index level, unless it is the first and has a date type."""
    if name not in table.unnamed_levels or table.delimiter is not None:
        return True
    dtype = table.frame[name].dtype
    dated = is_datetime64_any_dtype(dtype) or isinstance(dtype, pd.PeriodDtype)
    return dated and name == table.index_levels[0]


def _nested_labels(table: Table, levels: list[str], sequence: str, times: list[str]) -> list[str]:
    """`sequence`, with the index `levels` too if they tell apart rows that it and time do not."""
    own = [sequence, *times]
    if levels and sequence_codes(table, levels + own).max() > sequence_codes(table, own).max():
        return [name for name in table.frame if name in (*levels, sequence)]
    return [sequence]
