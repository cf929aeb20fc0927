"""Whatever users pass as data, as one kind of table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_numeric_dtype

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.dates import is_date
from twoslice.data.spelling import MISSING
from twoslice.data.text import read_text
from twoslice.errors import InputError, at, check_distinct, nearest
from twoslice.files import PathName, reading

Data: TypeAlias = pd.DataFrame | Floats | PathName | Sequence[pd.DataFrame | Floats | PathName]
PARQUET = (".parquet", ".pq")
SPREADSHEETS = (".xlsx", ".xls", ".ods")
UNNAMED = r"|Unnamed: \d+"  # the second is pandas' name for the first


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # indexed by the number that messages give a row
    unit: str = "row"
    semicolons: bool = False  # then a comma within a number is decimal

    def place(self, row: int) -> str:
        return f"{self.unit} {self.frame.index[row]}"

    def fault(self, column: str, row: int, cause: str) -> InputError:
        return InputError(f"column {column!r}, {self.place(row)}: {cause}")

    def take(self, rows: Ints) -> "Table":
        if np.array_equal(rows, np.arange(len(self.frame))):
            return self
        return replace(self, frame=self.frame.iloc[rows])

    def check_columns(self, option: str, columns: Iterable[str]) -> None:
        for column in columns:
            if column not in self.frame:
                hint = nearest(column, self.frame.columns.tolist())
                raise InputError(f"--{option}: no column is named {column!r}; {hint}")

    def without(self, columns: Iterable[str]) -> "Table":
        dropped = list(columns)
        return replace(self, frame=self.frame.drop(columns=dropped)) if dropped else self


def source_name(data: Data) -> str:
    """What messages call the data."""
    if isinstance(data, list) and len(data) == 1 and isinstance(data[0], str | PathLike):
        return str(data[0])
    return str(data) if isinstance(data, str | PathLike) else "data"


def read_table(data: Data, name: str = "data", encoding: str | None = None) -> Table:
    """Messages call the table by its path, or else by `name`."""
    if isinstance(data, str | PathLike):
        with reading(data) as path, at(path):
            return _named(_from_file(path))
    with at(name):
        return _named(_from_frame(data if isinstance(data, pd.DataFrame) else _from_array(data)))


def as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip()


def is_missing(column: pd.Series) -> Bools:
    if is_numeric_dtype(column):
        return column.isna().to_numpy()
    return as_text(column).str.lower().isin(MISSING).to_numpy()


def _from_file(path: Path) -> Table:
    if path.suffix.lower() in SPREADSHEETS:
        raise InputError("spreadsheets are not read; save the sheet as CSV UTF-8")
    if path.suffix.lower() in PARQUET:
        try:
            return _from_frame(pd.read_parquet(path))
        except pa.ArrowException as error:
            raise InputError("not a Parquet file, or a damaged one") from error
    frame, layout = read_text(path)
    return Table(frame, "line", semicolons=layout.delimiter == ";")


def _from_frame(frame: pd.DataFrame) -> Table:
    """Named levels of the index become columns, and so does an index of dates."""
    dated = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    levels = [
        pd.Series(frame.index.get_level_values(level), name="" if name is None else name)
        for level, name in enumerate(frame.index.names)
        if name not in frame.columns and (name is not None or dated)
    ]
    frame = frame.reset_index(drop=True)
    if levels:
        frame = pd.concat([*levels, frame], axis=1)
    return Table(frame.set_axis([str(name).strip() for name in frame.columns], axis=1))


def _from_array(data: object) -> pd.DataFrame:
    expected = "must be a DataFrame, a path, or numbers of shape (sequences, steps, variables)"
    try:
        values: Floats = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(expected) from error
    if values.ndim != 3:
        raise InputError(f"{expected}, not {values.shape}")
    sequences, steps, variables = values.shape
    index = pd.MultiIndex.from_product([range(sequences), range(steps)], names=["sequence", "time"])
    names = [f"x{index}" for index in range(variables)]
    return pd.DataFrame(values.reshape(len(index), variables), index, names, copy=False)


def _named(table: Table) -> Table:
    """Drop a saved index and empty margins. An index of dates stays, as the time."""
    frame = table.frame
    if frame.empty:
        raise InputError("there are no rows of data")
    names = frame.columns.tolist()
    unnamed = [re.fullmatch(UNNAMED, name) is not None for name in names]
    dropped = np.array(unnamed)
    for index in np.flatnonzero(unnamed):
        column = frame.iloc[:, index]
        if is_date(column.iloc[0]):
            names[index], dropped[index] = f"column {index + 1}", False
        elif not all(unnamed[:index]) and not is_missing(column).all():
            raise InputError(f"column {index + 1} has values, but no name")
    if any(unnamed):
        frame = frame.set_axis(names, axis=1).loc[:, ~dropped]
    check_distinct("the header has", frame.columns)
    return replace(table, frame=frame)
