"""What an unnamed index or a column of Unix times implies about sequences and time."""

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text, comes_in_blocks, is_missing, is_name
from twoslice.data.clock import GAP, read_clock, unix_unit
from twoslice.data.dates import is_date, is_time_of_day
from twoslice.data.table import Table
from twoslice.data.values import numbers
from twoslice.errors import InputError, option, options, warn

FALLING = 0.75  # an index counts down if this share of its steps fall; if shuffled, half do
FEW_STEPS = 50  # with no more steps than this, chance could do that, so all must fall
MANY_HOLES = 0.05  # of an index's steps


def sequence_levels(table: Table) -> list[str]:
    """The levels of the index that label sequences, as `pd.concat` of a dict makes them."""
    levels = {name: table.frame[name] for name in table.index_levels if name in table.frame}
    if not levels:
        return []
    *outer, inner = levels
    last = levels[inner]
    if not outer:
        # In a file, a named inner level looks like any other column.
        saved = table.delimiter is not None and is_name(last.iloc[0]) and comes_in_blocks(last)
        return [inner] * (saved and np.all(np.diff(pd.factorize(last)[0]) >= 0).item())
    if any(is_date(levels[name].iloc[0]) for name in outer):
        if is_time_of_day(last.iloc[0]):
            outer = [name for name in outer if not is_date(levels[name].iloc[0])]
        elif is_name(last.iloc[0]):  # a panel, by date and then by unit
            outer = [name for name in levels if not is_date(levels[name].iloc[0])]
    return [name for name in outer if _labels_sequences(levels[name])]


def dated_level(table: Table, levels: list[str], sequences: Ints) -> list[str]:
    """The innermost of these levels, if it holds dates that can be the time."""
    cells = table.frame[levels[-1]] if levels else None
    if cells is None or not is_date(cells.iloc[0]) or is_missing(cells).any():
        return []
    try:
        positions = read_clock(table, levels[-1:]).positions
    except InputError as error:
        warn(f"{table.name}: the index is not taken for the time, so rows are in order: {error}")
        return []
    steps, _ = _steps(positions, sequences)
    return levels[-1:] if steps.all() or _falls(steps) else []


def unix_timestamp(table: Table, columns: list[str], sequences: Ints) -> list[str]:
    """The first of these columns, if its Unix times only rise or only fall in each sequence."""
    if not columns:
        return []
    try:
        times = numbers(table, columns[:1], "")[:, 0]
    except InputError:
        return []
    known = ~np.isnan(times)
    if not known.any() or not unix_unit(times[known]):
        return []
    steps, owners = _steps(times[known], sequences[known])
    rises, stays, falls = (
        np.bincount(owners, kind) > 0 for kind in (steps > 0, steps == 0, steps < 0)
    )
    # If times repeat or are missing, the column stays a variable, unless rows are newest first.
    clean = not stays.any() and all(map(table.is_blank, np.flatnonzero(~known).tolist()))
    return columns[:1] if not (rises & falls).any() and (clean or falls.any()) else []


def check_index_rises(table: Table, level: str, sequences: Ints) -> None:
    """Check row order by an index. It is not used as time, as its labels may mean nothing."""
    cells, outer, first = table.frame[level], table.index_levels[0], table.frame.iloc[0]
    positions = pd.to_numeric(as_text(cells), errors="coerce").to_numpy(float)
    if not (numeric := np.isfinite(positions).mean() > 0.5):
        positions = _ranks(cells)
    steps, _ = _steps(positions[known := np.isfinite(positions)], sequences[known])
    if _falls(steps) and (numeric or steps.all()):
        raise InputError(
            "the unnamed index counts down, so time may go backwards; sort the rows oldest first, "
            f"or if they are already, leave the index out with {option('ignore', level)}"
        )
    index, as_time = f"{table.name}: the unnamed index", f"give it as {option('time', level)}"
    if numeric and (steps < 0).any():
        warn(
            f"{index} starts again or goes back, yet each row is taken to follow the one above; "
            f"if they are separate runs, {as_time}; if shuffled, sort them, as sort_index() does"
        )
    elif numeric and _has_holes(steps) and _has_holes(np.diff(np.unique(positions[known]))):
        warn(f"{index} skips many numbers; if rows were dropped, {as_time}, so that they are gaps")
    elif is_name(first[level]) and str(first.get(outer)).isdigit():
        remedy = options(sequence=level, time=outer)
        warn(f"{index} has numbers and then names; if the names are the runs, use {remedy}")


def _ranks(cells: pd.Series) -> Floats:
    """Each cell's place in sorted order. Within text, 9 comes before 10."""
    if (text := as_text(cells)).str.match(r"-?\d+ days").all():
        cells = pd.to_timedelta(text, errors="coerce")
    elif not isinstance(cells.dtype, pd.CategoricalDtype | pd.IntervalDtype):
        cells = text.str.replace(r"(?<![\d.])\d+", lambda found: found[0].zfill(20), regex=True)
    return pd.factorize(cells, sort=True)[0].astype(float)


def _has_holes(steps: Floats) -> bool:
    return bool(steps.any() and np.mean(steps > GAP * np.median(steps[steps > 0])) > MANY_HOLES)


def _labels_sequences(cells: pd.Series) -> bool:
    repeats = 1 < cells.nunique() <= len(cells) / 2
    return repeats and (is_name(cells.iloc[0]) or comes_in_blocks(cells))


def _steps(positions: Floats, sequences: Ints) -> tuple[Floats, Ints]:
    """The steps from each row to the next of its sequence, and the sequence of each."""
    order = np.argsort(sequences, kind="stable")
    within = np.diff(sequences[order]) == 0
    return np.diff(positions[order])[within], sequences[order][1:][within]


def _falls(steps: Floats) -> bool:
    moves = steps[steps != 0]
    return len(moves) > 1 and bool(np.mean(moves < 0) >= (FALLING if len(moves) > FEW_STEPS else 1))
