"""Refusing rows that may not be successive steps, with the options that would settle it."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from twoslice.compute import Ints
from twoslice.data.cells import as_text, in_natural_order, is_number, is_numeric, is_word
from twoslice.data.keys import Keys, is_time, steps_within
from twoslice.data.table import Table
from twoslice.errors import InputError, option, options, warn

OUTER_COLUMNS = 8  # keys are looked for among so many at each side of a table
FIRST_ROWS = 200  # which pick the columns worth reading whole
MOSTLY, SELDOM = 0.6, 0.05  # shares of the steps
VALUE_NAMES = r"(?i)_?(values?|val|reading|measurement)"
VARIABLE_NAMES = (
    r"(?i)_?(variable|name|key|series|field|parameter|metric|indicator|sensor|tag)(.?id)?"
)
PART_NAMES = r"(?i)h|hr|min|sec|mo|mon|mnth|dy|day|period|.*(hour|minute|second|month|quarter).*"
TIME_NAMES = rf"{PART_NAMES}|t|yr|dow|.*(year|week|day|time|step|period|frame|cycle|season).*"


def even_advice() -> str:
    return f"if each row is one step after the last whatever its time, use {option('even', True)}"


def refuse_ambiguous_rows(table: Table, keys: Keys, variables: Collection[str]) -> None:
    """Look for a key that was missed: rows may be in long format, interleaved, or newest first."""
    layout, firsts = table.layout, table.first_cells
    taken = {*keys.sequence, *keys.time, *layout.long}
    index = [name for name in firsts if name in table.unnamed_levels and name not in taken]
    others = [name for name in firsts if name not in taken and name not in index]
    outer = [n for n in others[:OUTER_COLUMNS] + others[-OUTER_COLUMNS:] if n not in variables]
    words = [name for name in outer if is_word(firsts[name])]
    whole = [name for name in outer if re.fullmatch(r"-?\d+", firsts[name])]
    # With no time column, a number that stands still for some rows may be one, as a week does.
    still = [] if keys.time else [name for name in whole if _stands_still(table, [name])]
    finest = sorted(still, key=lambda name: table.count([name]))[-1:]
    guessed = keys._replace(time=keys.time or finest)
    _check_not_long(table, guessed, words, others)
    if not layout.even:
        _check_not_interleaved(table, guessed, words + whole, is_guess=not keys.time)
    if not (keys.time or layout.even or layout.long):
        for name in index[-1:]:
            _check_index(table, name, table.groups(keys.sequence))
        _check_counters(table, [n for n in outer if is_number(firsts[n])], keys.sequence)


def _check_not_long(table: Table, keys: Keys, words: list[str], others: list[str]) -> None:
    """Refuse words that are named as variables are, or that tell apart each time's rows."""
    named = [name for name in others if re.fullmatch(VALUE_NAMES, name)]
    values = named or [name for name in others if name not in words + keys.time]
    if len(values) != 1 or len(others) >= OUTER_COLUMNS or table.layout.long:
        return
    for name in words:
        sites = [[], [other for other in words if other != name]] if keys.time else []
        fills = any(_fill_a_grid(table, keys.sequence + keys.time + more, name) for more in sites)
        if fills or (named and re.fullmatch(VARIABLE_NAMES, name) and table.count([name]) > 1):
            time = {"time": keys.time[0]} if fills and keys.time[0] in others else {}
            raise InputError(
                f"the table seems to be in long format; if the words of {name!r} name variables, "
                f"use {options(long=(name, values[0]), **time)}; if sequences, "
                f"{options(sequence=_one_or_list([*keys.sequence, name]), **time)}; if neither, "
                f"{option('categorical', name)}"
            )


def _check_not_interleaved(table: Table, keys: Keys, suspects: list[str], is_guess: bool) -> None:
    """Refuse a column that tells apart each time's rows, as shops or hours do, or takes turns."""
    labels = [*keys.sequence, *table.layout.long[:1]]
    repeats = suspects and keys.time and table.count(labels + keys.time) < len(table.frame)
    is_shared = repeats and (labels or _stands_still(table, keys.time))  # or else time restarts
    for name in (name for name in suspects if not (is_guess and re.fullmatch(TIME_NAMES, name))):
        fills = is_shared and _fill_a_grid(table, labels + keys.time, name)
        if not (fills or (is_guess and _take_turns(table.frame[name]))):
            continue
        role, remedy = "name sequences", {"sequence": _one_or_list([*keys.sequence, name])}
        if re.fullmatch(PART_NAMES, name):
            if not is_time(table, [*keys.time, name], keys.sequence):
                continue
            role, remedy = "are a part of the time", {"time": [*keys.time, name]}
        remedy |= {"time": keys.time[0]} if is_guess and fills else {}
        # A column that numbers the rows would pass for a cause of whatever drifts.
        rest = (n for n in suspects if n != name and not re.fullmatch(TIME_NAMES, n))
        counters = [other for other in rest if _counting(table, other, table.groups([])) > 0.99]
        advice = options(**remedy, ignore=counters) if counters else options(**remedy)
        cause = f"the cells of {name!r} take turns"
        raise InputError(f"{cause}; if they {role}, use {advice}; {even_advice()}")


def _check_counters(table: Table, numeric: list[str], labels: list[str]) -> None:
    """Refuse a counter that falls, unless another rises, as an age beside a remaining life."""
    sequences = table.groups(labels)
    likely = [name for name in numeric if _counting(table, name, sequences[:FIRST_ROWS])]
    shares = {name: _counting(table, name, sequences) for name in likely}
    for name, share in sorted(shares.items(), key=lambda each: each[1]):
        if share < 0 and (re.fullmatch(TIME_NAMES, name) or max(shares.values()) < 1):
            parts = [each for each in table.first_cells if re.fullmatch(TIME_NAMES, each)]
            time = parts if name in parts and parts[1:] and is_time(table, parts, labels) else name
            raise InputError(f"{name!r} counts down; {_order_advice(time)}")
        if 0 < share < 1 and not re.fullmatch(PART_NAMES, name):
            warn(f"{name!r} counts up, but skips or starts again; {_time_advice(name)}")


def _counting(table: Table, name: str, sequences: Ints) -> float:
    """The share of steps that are the usual one, with its sign; 0 if the column is no counter."""
    steps = np.sort(steps_within(table.frame[name].array[: len(sequences)], sequences))
    is_year = re.fullmatch("(?i)year|yr", name)  # it stands still for the rows of its months
    steps = steps[steps != 0] if is_year else steps
    usual = steps[len(steps) // 2] if len(steps) > (0 if is_year else 9) else 0
    share = np.mean(abs(steps - usual) <= 1e-5 * abs(usual)) if usual else 0
    return np.sign(usual) * share if share > MOSTLY else 0


def _one_or_list(names: list[str]) -> object:
    return names if names[1:] else names[0]


def _check_index(table: Table, level: str, sequences: Ints) -> None:
    """An unnamed index is not taken for the time, as its labels may mean nothing."""
    cells, first = table.frame[level], table.first_cells[level]
    if re.match(r"-?\d+ days", first):
        cells = pd.to_timedelta(as_text(cells), errors="coerce").dt.total_seconds()
    elif not is_number(first):  # such labels may have no order, so only a steady fall counts
        is_ordered = isinstance(cells.dtype, pd.CategoricalDtype | pd.IntervalDtype)
        ranks, _ = pd.factorize(cells if is_ordered else as_text(cells).map(in_natural_order), True)
        cells = pd.Series(
            ranks if np.mean(np.diff(ranks, prepend=0) < 0) > 0.9 else np.nan, cells.index
        )
    if np.sum((steps := steps_within(cells, sequences)) <= 0) > 1 + SELDOM * len(steps):
        raise InputError(f"the unnamed index often goes back or repeats; {_order_advice(level)}")
    if len(steps) and ((steps < 0).any() or np.mean(steps > 1.5 * np.median(steps)) > SELDOM):
        warn(f"{table.name}: the unnamed index skips or starts again; {_time_advice(level)}")


def _time_advice(name: object) -> str:
    return f"if it is the time, use {option('time', name)}"


def _order_advice(name: object) -> str:
    return f"sort the rows oldest first, or {_time_advice(name)}; {even_advice()}"


def _stands_still(table: Table, columns: list[str]) -> bool:
    """Whether values last for some rows, and seldom return."""
    head = Table(pd.DataFrame({name: table.frame[name].iloc[:FIRST_ROWS] for name in columns}))
    steps = (np.diff(each.groups(columns), prepend=0) for each in (head, table))
    return all(np.mean(s != 0) < MOSTLY and np.sum(s < 0) <= SELDOM * np.sum(s > 0) for s in steps)


def _fill_a_grid(table: Table, times: list[str], unit: str) -> bool:
    """Whether times have several units each, and none twice. Chance would repeat some.

    A few rows may be repeated, and two thirds of the grid may be missing.
    """
    count, kinds, pairs = map(table.count, (times, [unit], [*times, unit]))
    least = max(0.99 * len(table.frame), 1.25 * count, count * kinds / 3, 2 * kinds)
    return count > 2 and pairs >= least


def _take_turns(column: pd.Series) -> bool:
    """Whether different values come round again and again, in one order."""
    if is_numeric(column.dtype):
        cells = column.to_numpy(float, na_value=np.nan)
    else:
        cells, _ = pd.factorize(column)
    period = int(np.argmax(np.roll(cells, -1) == cells[0])) + 1
    is_round = 1 < period < len(cells) / 10 and len(pd.unique(cells[:period])) == period
    returns = (cells == np.roll(cells, period)) & (cells != np.roll(cells, 1))
    return is_round and returns.mean() > 0.9
