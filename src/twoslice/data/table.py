"""Whatever users pass as data, as one kind of table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import is_missing
from twoslice.data.formats import PARQUET, WORKBOOKS, read_delimited, read_parquet, read_workbook
from twoslice.data.frames import (
    RowIndex,
    business_calendar,
    from_array,
    index_to_columns,
    name_columns,
    unmerge_levels,
)
from twoslice.errors import InputError, at, nearest, option
from twoslice.files import PathName, reading

Source: TypeAlias = pd.DataFrame | Floats | PathName
Data: TypeAlias = Source | Sequence[Source]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # indexed by the number that messages give a row
    unit: str = "row"
    name: str = "data"
    delimiter: str | None = None  # "" for a sheet; None if the cells have types of their own
    index: RowIndex = field(default_factory=RowIndex)
    calendar: pd.DatetimeIndex | None = None  # business days, if the index has them

    def place(self, row: int) -> str:
        return f"{self.unit} {self.frame.index[row]}"

    def fault(self, column: str, row: int, cause: str) -> InputError:
        return InputError(f"column {column!r}, {self.place(row)}: {cause}")

    def is_blank(self, row: int) -> bool:
        return bool(is_missing(self.frame.iloc[row]).all())

    def take(self, rows: Ints) -> Self:
        if np.array_equal(rows, np.arange(len(self.frame))):
            return self
        return replace(self, frame=self.frame.iloc[rows])

    def without(self, columns: Iterable[str]) -> Self:
        """Those that it does not have are passed over."""
        dropped = [name for name in columns if name in self.frame]
        return replace(self, frame=self.frame.drop(columns=dropped)) if dropped else self

    def by_source(self) -> Iterator[tuple[Ints, "Table"]]:
        """Each file's rows, and a table of those alone."""
        yield np.arange(len(self.frame)), self


def check_columns(keyword: str, chosen: Iterable[str], columns: Iterable[str]) -> None:
    for column in chosen:
        if column not in columns:
            hint = nearest(column, list(columns))
            raise InputError(f"{option(keyword, column)}: no column is named {column!r}; {hint}")


def sources_of(data: Data) -> dict[str, Source]:
    """Each table in the data, by what messages call it."""
    if not isinstance(data, list | tuple) or _is_one_array(data):
        return {_name(data, "data"): data}
    if len(data) == 1:
        return {_name(data[0], "data"): data[0]}
    names = [_name(item, f"data[{position}]") for position, item in enumerate(data)]
    if len(sources := dict(zip(names, data, strict=True))) < len(names):
        raise InputError(f"{max(names, key=names.count)}: is given more than once")
    return sources


def source_name(data: Data) -> str:
    """What messages call the data."""
    first, *others = sources_of(data)
    return "data" if others else first


def read_table(data: Data, name: str = "data", encoding: str | None = None) -> Table:
    """Messages call the table by its path, or else by `name`. An unnamed index is left out."""
    table = read_with_index(data, name, encoding)
    return table.without(table.index.unnamed)


def read_with_index(data: Data, name: str, encoding: str | None) -> Table:
    if isinstance(data, str | PathLike):
        with reading(data) as path, at(path):
            return replace(_from_file(path, encoding), name=str(data))
    with at(name):
        frame = data if isinstance(data, pd.DataFrame) else from_array(data)
        return replace(_from_frame(frame), name=name)


def _name(source: object, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise


def _is_one_array(items: Sequence[Any]) -> bool:
    if any(isinstance(item, pd.DataFrame | str | PathLike) for item in items):
        return False
    try:
        shapes = {np.shape(item) for item in items}
    except ValueError:  # an item has rows of unequal length
        return False
    return all(len(shape) < 2 for shape in shapes) or [len(shape) for shape in shapes] == [2]


def _from_file(path: Path, encoding: str | None) -> Table:
    if path.suffix.lower() in PARQUET:
        return _from_frame(read_parquet(path))
    if path.suffix.lower() in WORKBOOKS:
        frame, index = name_columns(read_workbook(path))
        return Table(unmerge_levels(frame, index), delimiter="", index=index)
    cells, delimiter = read_delimited(path, encoding)
    frame, index = name_columns(cells)
    return Table(frame, "line", delimiter=delimiter, index=index)


def _from_frame(given: pd.DataFrame) -> Table:
    frame, index = name_columns(*index_to_columns(given))
    return Table(frame, index=index, calendar=business_calendar(given.index))
