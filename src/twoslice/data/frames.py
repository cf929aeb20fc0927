"""Arrays and DataFrames as plain columns, with no row index."""

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
from pandas.tseries.offsets import BusinessDay, BusinessHour

from twoslice.compute import Floats
from twoslice.errors import InputError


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
    """The frame with its index levels as the first columns, and the number of those columns."""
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
