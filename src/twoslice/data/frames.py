"""Arrays and DataFrames as plain columns, and which of those columns are a row index."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
from pandas.tseries.offsets import BusinessDay, BusinessHour

from twoslice.compute import Floats
from twoslice.data.cells import comes_in_blocks, is_missing, is_name
from twoslice.data.dates import is_date
from twoslice.errors import InputError, check_distinct

UNNAMED = re.compile(r"|Unnamed: \d+")  # the second is pandas' name for the first


class RowIndex(NamedTuple):
    """A DataFrame's index, or one that was saved, if it has a level without a name."""

    levels: tuple[str, ...] = ()  # their columns, the outermost first
    unnamed: tuple[str, ...] = ()  # those that got a name such as "column 1"


def from_array(data: object) -> pd.DataFrame:
    expected = (
        "must be a DataFrame, a path, numbers of shape (steps, variables) or "
        "(sequences, steps, variables), or a list of these"
    )
    try:
        values: Floats = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(expected) from error
    if values.ndim not in (2, 3):
        raise InputError(f"{expected}, not of shape {values.shape}")
    names = [f"x{index}" for index in range(values.shape[-1])]
    if values.ndim == 2:
        return pd.DataFrame(values, columns=names, copy=False)
    sequences, steps, variables = values.shape
    index = pd.MultiIndex.from_product([range(sequences), range(steps)], names=["sequence", "time"])
    return pd.DataFrame(values.reshape(len(index), variables), index, names, copy=False)


def business_calendar(index: pd.Index) -> pd.DatetimeIndex | None:
    """The index's business days or hours, which are one step apart even across a weekend."""
    for level in index.levels if isinstance(index, pd.MultiIndex) else [index]:
        if isinstance(level, pd.DatetimeIndex) and isinstance(
            level.freq, BusinessDay | BusinessHour
        ):
            return level.sort_values()
    return None


def index_to_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The frame with its index in front, and how many columns that has."""
    index = frame.index
    numbers_rows = index.name is None and is_integer_dtype(index) and index.is_monotonic_increasing
    levels = [
        pd.Series(index.get_level_values(level), name="" if name is None else name)
        for level, name in enumerate([] if numbers_rows else index.names)
        if name is None or name not in frame.columns
    ]
    frame = frame.reset_index(drop=True)
    if levels:
        frame = pd.concat([*levels, frame], axis=1)
    return frame.set_axis([str(name).strip() for name in frame.columns], axis=1), len(levels)


def name_columns(frame: pd.DataFrame, depth: int = 0) -> tuple[pd.DataFrame, RowIndex]:
    """Name the columns of an index, of which `depth` are known, and drop empty margins."""
    if frame.empty:
        raise InputError("there are no rows of data")
    names = frame.columns.tolist()
    blank = [position for position, name in enumerate(names) if UNNAMED.fullmatch(name)]
    filled = [position for position in blank if not is_missing(frame.iloc[:, position]).all()]
    for position in filled:
        # A saved index comes first. Any named level before an unnamed one labels runs.
        before = (frame.iloc[:, i] for i in range(depth, position) if i not in blank)
        if all(comes_in_blocks(_unmerged(column)) for column in before):
            depth = max(depth, position + 1)
        elif not is_date(frame.iloc[0, position]):
            raise InputError(f"column {position + 1} has values, but no name")
        names[position] = f"column {position + 1}"
        while names.count(names[position]) > 1:
            names[position] += "'"
    kept = np.setdiff1d(np.arange(len(names)), np.setdiff1d(blank, filled))
    if blank:
        frame = frame.set_axis(names, axis=1).iloc[:, kept]
    check_distinct("the header has", frame.columns.tolist())
    unnamed = tuple(names[position] for position in filled if position < depth)
    if not unnamed:
        return frame, RowIndex()
    return frame, RowIndex(tuple(names[i] for i in kept[kept < depth]), unnamed)


def unmerge_levels(frame: pd.DataFrame, index: RowIndex) -> pd.DataFrame:
    """A spreadsheet merges the cells of an outer level, so only a run's first row has its label."""
    # If the inner level has a name, it is no part of `index`, whose last level then holds words.
    worded = [name for name in index.levels[-1:] if is_name(frame[name].iloc[0])]
    return frame.assign(**{name: _unmerged(frame[name]) for name in (*index.levels[:-1], *worded)})


def _unmerged(column: pd.Series) -> pd.Series:
    return column.mask(column == "").ffill() if isinstance(column.dtype, pd.StringDtype) else column
