"""Whatever users pass as data, as one kind of table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data import formats
from twoslice.data.cells import comes_in_blocks, is_missing, is_name
from twoslice.data.dates import is_date
from twoslice.data.text import HEADER_LINE
from twoslice.errors import InputError, at, check_distinct, nearest, option
from twoslice.files import PathName, reading

Source: TypeAlias = pd.DataFrame | Floats | PathName
Data: TypeAlias = Source | Sequence[Source]

UNNAMED = re.compile(r"|Unnamed: \d+")  # an empty name, or what pandas calls one


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # indexed by row number, or by (source, row number) if there are `sources`
    unit: str = "row"  # what messages call a row
    name: str = "data"
    delimiter: str | None = None  # "" for an Excel sheet; None if the cells are typed, not text
    index_levels: tuple[str, ...] = ()  # the columns of a row index that has an unnamed level
    unnamed_levels: tuple[str, ...] = ()  # those of them that were given a name such as "column 1"
    calendar: pd.DatetimeIndex | None = None  # business days, if the index has them
    sources: tuple["Table", ...] = ()  # the tables that were stacked into this one, emptied
    header_line: int = 0  # of a text file or a sheet

    def place(self, row: int) -> str:
        if not self.sources:
            return f"{self.unit} {self.frame.index[row]}"
        source, number = self.frame.index[row]
        return f"{self.sources[source].unit} {number} of {self.sources[source].name}"

    def fault(self, column: str, row: int, cause: str) -> InputError:
        digits = self.frame.head(2).map(lambda cell: bool(re.match(r"\W*\d", str(cell))))
        if row == 0 and digits.shape[1] > 1 and digits.any(axis=1).tolist() == [False, True]:
            cause = f"{cause.split('; ')[0]}; if this row gives the units, delete it"
        return InputError(f"column {column!r}, {self.place(row)}: {cause}")

    def is_blank(self, row: int) -> bool:
        return bool(is_missing(self.without(self.unnamed_levels).frame.iloc[row]).all())

    def take(self, rows: Ints) -> Self:
        if np.array_equal(rows, np.arange(len(self.frame))):
            return self
        return replace(self, frame=self.frame.iloc[rows])

    def without(self, columns: Iterable[str]) -> Self:
        """Drop these columns, if the table has them."""
        dropped = [name for name in columns if name in self.frame]
        return replace(self, frame=self.frame.drop(columns=dropped)) if dropped else self

    def by_source(self) -> Iterator[tuple[Ints, Self]]:
        """Each source's rows, and a table of those alone."""
        if self.sources:
            for source, rows in self.frame.groupby(level=0).indices.items():
                yield rows, replace(self.take(rows), delimiter=self.sources[source].delimiter)
        else:
            yield np.arange(len(self.frame)), self


def check_columns(keyword: str, chosen: Iterable[str], columns: Iterable[str]) -> None:
    for column in chosen:
        if column not in columns:
            hint = nearest(column, list(columns))
            raise InputError(f"{option(keyword, column)}: no column is named {column!r}; {hint}")


def sources_of(data: Data) -> dict[str, Source]:
    """Each table in the data, by what messages call it."""
    items = data if isinstance(data, list | tuple) and not _is_one_array(data) else [data]
    names = [f"data[{position}]" for position in range(len(items))] if items[1:] else ["data"]
    for position, item in enumerate(items):
        if isinstance(item, str | PathLike):
            names[position] = str(item)
    if len(sources := dict(zip(names, items, strict=True))) < len(names):
        raise InputError(f"{max(names, key=names.count)}: is given more than once")
    return sources


def source_name(data: Data) -> str:
    """What messages call the data."""
    first, *others = sources_of(data)
    return "data" if others else first


def read_table(data: Data, name: str = "data", encoding: str | None = None) -> Table:
    """Messages call the table by its path, or else by `name`. An unnamed index is left out."""
    table = read_with_index(data, name, encoding)
    return table.without(table.unnamed_levels)


def read_with_index(data: Data, name: str, encoding: str | None) -> Table:
    if isinstance(data, str | PathLike):
        with reading(data) as path, at(path):
            return replace(_from_file(path, encoding), name=str(data))
    with at(name):
        frame = data if isinstance(data, pd.DataFrame) else formats.from_array(data)
        return replace(_from_frame(frame), name=name)


def _is_one_array(items: Sequence[Any]) -> bool:
    if any(isinstance(item, pd.DataFrame | str | PathLike) for item in items):
        return False
    try:
        shapes = {np.shape(item) for item in items}
    except ValueError:  # an item has rows of unequal length
        return False
    return all(len(shape) < 2 for shape in shapes) or [len(shape) for shape in shapes] == [2]


def _from_file(path: Path, encoding: str | None) -> Table:
    if path.suffix.lower() in formats.PARQUET:
        return _from_frame(formats.read_parquet(path))
    if path.suffix.lower() in formats.WORKBOOKS:
        cells = formats.read_workbook(path)
        sheet = Table(cells, delimiter="", header_line=cells.attrs.pop(HEADER_LINE))
        return _unmerge_levels(_name_columns(sheet))
    cells, delimiter = formats.read_delimited(path, encoding)
    header_line = cells.attrs.pop(HEADER_LINE)
    return _name_columns(Table(cells, "line", delimiter=delimiter, header_line=header_line))


def _from_frame(given: pd.DataFrame) -> Table:
    frame, depth = formats.index_to_columns(given)
    return _name_columns(Table(frame, calendar=formats.business_calendar(given.index)), depth)


def _name_columns(table: Table, depth: int = 0) -> Table:
    """Name or drop the unnamed columns. The first `depth` columns are known to be a row index."""
    if (frame := table.frame).empty:
        raise InputError("there are no rows of data")
    names = frame.columns.tolist()
    blank = [position for position, name in enumerate(names) if UNNAMED.fullmatch(name)]
    filled = [position for position in blank if not is_missing(frame.iloc[:, position]).all()]
    for position in filled:
        # A saved index comes first, and any named level before an unnamed one labels sequences.
        before = (frame.iloc[:, i] for i in range(depth, position) if i not in blank)
        if all(comes_in_blocks(_filled_down(column)) for column in before):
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
    levels = tuple(names[i] for i in kept[kept < depth]) if unnamed else ()
    return replace(table, frame=frame, index_levels=levels, unnamed_levels=unnamed)


def _unmerge_levels(table: Table) -> Table:
    """Excel merges the equal cells of an outer index level, so only the first has the label."""
    frame, levels = table.frame, table.index_levels
    # A named inner level is not among `levels`. The last of them is then outer, and holds words.
    outer = [*levels[:-1], *(name for name in levels[-1:] if is_name(frame[name].iloc[0]))]
    return replace(table, frame=frame.assign(**{name: _filled_down(frame[name]) for name in outer}))


def _filled_down(column: pd.Series) -> pd.Series:
    return column.mask(column == "").ffill() if isinstance(column.dtype, pd.StringDtype) else column
