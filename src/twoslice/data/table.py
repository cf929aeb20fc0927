"""Whatever users pass as data becomes a `Table`. Their options for reading it are a `Layout`."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from twoslice.compute import Floats, Ints
from twoslice.data import formats
from twoslice.data.cells import (
    MISSING,
    TEXT,
    comes_in_blocks,
    is_missing,
    matching_names,
    meaning,
    unused_names,
)
from twoslice.data.dates import is_date
from twoslice.data.text import TextOptions
from twoslice.errors import InputError, at, check_distinct, listed, option
from twoslice.files import PathName, reading

Source: TypeAlias = pd.DataFrame | Floats | PathName  # or a table of polars or Arrow
Data: TypeAlias = Source | Sequence[Source]
Names: TypeAlias = str | Iterable[str] | None
Codes: TypeAlias = str | float | Iterable[str | float] | None

UNNAMED = re.compile(r"|Unnamed: \d+|__null_dask_index__")  # blank, or pandas' or Dask's filler
FIRST_ROWS = 50  # in which a column's first filled cell is looked for
OPAQUE = (bytes, list, dict, set, np.ndarray)  # cannot be compared, so they become text


class Layout(NamedTuple):
    """All but `labels` are options of every function that reads a table."""

    sequence: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    time_format: str | None = None
    long: tuple[str, ...] = ()  # the column of variables' names, and that of their values
    missing: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    even: bool = False
    encoding: str | None = None
    labels: tuple[str, ...] = ()  # columns that stay text, as 007 and 1.10 may be labels


PLAIN = Layout()


def make_layout(*in_order: Any, **by_name: Any) -> Layout:
    """From the options as users give them: a value or a list for each tuple, in the same order."""
    given = Layout(*in_order, **by_name)._asdict()
    for key, default in Layout._field_defaults.items():
        given[key] = tuple(map(str, listed(given[key]))) if default == () else given[key]
    if (layout := Layout(**given)).even not in (True, False):
        raise InputError(f"even must be True or False, not {layout.even!r}")
    if len(layout.long) not in (0, 2):
        raise InputError(f"{option('long')} takes the column of names and that of values")
    check_distinct("the options name the column", layout.sequence + layout.time + layout.long)
    return layout


@dataclass(frozen=True)
class Table:
    """Cells, and what is known of their source, so that a message can name a cell's place."""

    frame: pd.DataFrame  # indexed by row number, or by (source, row number) if there are `sources`
    delimiter: str | None = None  # "" for an Excel sheet; None if the cells are typed, not text
    header_line: int = 0  # of a text file or a sheet
    decimal_mark: str = ""  # of a text file, if it is known
    unit: str = "row"  # what messages call a row
    name: str = "data"
    layout: Layout = PLAIN
    index_levels: tuple[str, ...] = ()  # the columns of a row index that has an unnamed level
    unnamed_levels: tuple[str, ...] = ()  # those of them that were given a name such as "column 1"
    calendar: pd.DatetimeIndex | None = None  # the index, if it has a `freq`
    sources: tuple["Table", ...] = ()  # the tables that were stacked, without their columns

    def place(self, row: int) -> str:
        if not self.sources:
            return f"{self.unit} {self.frame.index[row]}"
        source, number = self.frame.index[row]
        return f"{self.sources[source].unit} {number} of {self.sources[source].name}"

    def fault(self, column: str, row: int, cause: str) -> InputError:
        return InputError(f"column {column!r}, {self.place(row)}: {cause}")

    @cached_property
    def first_cells(self) -> dict[str, str]:
        """Each column's first filled cell as text, which hints at its role; "" if none is near."""
        # Taking a row is much quicker than taking thousands of columns.
        firsts = {name: _text(cell) for name, cell in self.frame.iloc[0].to_dict().items()}
        for name in [name for name, cell in firsts.items() if cell.lower() in MISSING]:
            cells = map(_text, islice(self.frame[name].array, FIRST_ROWS))
            firsts[name] = next((cell for cell in cells if cell.lower() not in MISSING), "")
        return firsts

    def groups(self, columns: list[str]) -> Ints:
        """Rows that agree in these columns get one number, in order of first appearance."""
        codes = np.zeros(len(self.frame), dtype=np.int64)
        for name in columns:
            codes = pd.factorize(codes * (len(codes) + 1) + pd.factorize(self.frame[name])[0])[0]
        return codes

    def count(self, columns: list[str]) -> int:
        """The number of `groups`."""
        return int(self.groups(columns).max()) + 1

    def is_blank(self, row: int) -> bool:
        return bool(is_missing(self.without(self.unnamed_levels).frame.iloc[row]).all())

    def distinct_cells(self, column: str) -> tuple[Ints, list[str]]:
        """Each row's position among the cells as text, with "" for a code of a missing value."""
        cells, missing = self.frame[column], set(map(meaning, self.layout.missing))
        # Among objects, True would be taken for 1, and a list cannot be hashed.
        codes, found = (cells.astype(TEXT) if cells.dtype == object else cells).array.factorize()
        found = found.categories.array[found.codes] if isinstance(found, pd.Categorical) else found
        found = found if isinstance(found.dtype, pd.StringDtype) else pd.Series(found).astype(TEXT)
        texts = [*(text.strip() for text in found.tolist()), ""]  # an empty cell's code is -1
        return codes, ["" if missing and meaning(text) in missing else text for text in texts]

    def named_as(self, variables: Collection[str]) -> Self:
        """A variable that has no column takes the only one that differs just in letter case."""
        given = {*self.layout.ignore, *self.layout.time, *self.layout.long, *self.layout.sequence}
        names = matching_names({*self.frame} - given, variables) if variables else {}
        return replace(self, frame=self.frame.rename(columns=names)) if names else self

    def take(self, rows: Ints) -> Self:
        if np.array_equal(rows, np.arange(len(self.frame))):
            return self
        return replace(self, frame=self.frame.iloc[rows])

    def without(self, columns: Iterable[str]) -> Self:
        """Drop these columns, if the table has them."""
        dropped = [name for name in columns if name in self.frame]
        return replace(self, frame=self.frame.drop(columns=dropped)) if dropped else self


def sources_of(data: Data) -> dict[str, Source]:
    """Each table in the data, by what messages call it."""
    items = data if isinstance(data, list | tuple) and not _is_one_array(data) else [data]
    names = [f"data[{position}]" for position in range(len(items))] if items[1:] else ["data"]
    for position, item in enumerate(items):
        names[position] = str(item) if isinstance(item, str | PathLike) else names[position]
    check_distinct("the data have", names)
    return dict(zip(names, items, strict=True))


def source_name(data: Data) -> str:
    """What messages call the data."""
    first, *others = sources_of(data)
    return "data" if others else first


def read_table(data: Data, name: str = "data", layout: Layout = PLAIN) -> Table:
    """Messages call the table by its path, or else by `name`."""
    if not isinstance(data, str | PathLike):
        with at(name):
            return replace(_from_frame(formats.to_frame(data)), name=name, layout=layout)
    with reading(data) as path, at(path):
        return replace(_from_file(path, layout), name=str(data), layout=layout)


def _is_one_array(items: Sequence[Any]) -> bool:
    if any(formats.is_frame(item) or isinstance(item, str | PathLike) for item in items):
        return False
    try:
        shapes = {np.shape(item) for item in items}
    except ValueError:  # an item has rows of unequal length
        return False
    return all(len(shape) < 2 for shape in shapes) or [len(shape) for shape in shapes] == [2]


def _from_file(path: Path, layout: Layout) -> Table:
    if path.suffix.lower() in formats.PARQUET or path.is_dir():
        return _from_frame(formats.read_parquet(path))
    if path.suffix.lower() in formats.WORKBOOKS:
        return _name_columns(Table(*formats.read_workbook(path)))
    texts = ["sequence", *layout.labels, *layout.sequence, *layout.long[:1]]
    if layout.time_format:  # it may need leading zeros
        texts += ["time", *layout.time]
    options = TextOptions(layout.encoding, {name.lower() for name in texts}, layout.missing)
    return _name_columns(Table(*formats.read_delimited(path, options), unit="line"))


def _from_frame(given: pd.DataFrame) -> Table:
    """The levels of the index become the first columns, unless they only number the rows."""
    index, frame = given.index, given.reset_index(drop=True)
    is_rising = index.name is None and index.dtype.kind in "iu" and index.is_monotonic_increasing
    only_counts = is_rising and index.is_unique
    if only_counts and not isinstance(index, pd.RangeIndex):
        only_counts = not np.diff(index, 2).any()
    levels = [
        pd.Series(index.get_level_values(level), name="" if name is None else name)
        for level, name in enumerate([] if only_counts else index.names)
        if name is None or name not in frame.columns
    ]
    frame = pd.concat([*levels, frame], axis=1) if levels else frame
    frame.columns = [str(name).strip() for name in frame.columns.tolist()]
    for place in np.flatnonzero(list(map(is_object_dtype, frame.dtypes.tolist()))):
        if isinstance(next(iter(frame.iloc[:FIRST_ROWS, place].dropna()), ""), OPAQUE):
            frame.isetitem(place, frame.iloc[:, place].map(repr, na_action="ignore"))
    regular = (each for each in getattr(index, "levels", [index]) if getattr(each, "freq", None))
    calendar = next((each.sort_values() for each in regular if each.dtype.kind == "M"), None)
    return _name_columns(Table(frame, calendar=calendar), len(levels))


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
        elif not is_date(str(frame.iloc[0, position]).strip()):
            raise InputError(f"column {position + 1} has values, but no name")
        (names[position],) = unused_names([f"column {position + 1}"], names)
    kept = np.delete(np.arange(len(names)), [*{*blank} - {*filled}])
    frame = frame.set_axis(names, axis=1).iloc[:, kept] if blank else frame
    check_distinct("the header has", frame.columns.tolist())
    unnamed = tuple(names[position] for position in filled if position < depth)
    levels = tuple(names[i] for i in kept[kept < depth]) if unnamed else ()
    for name in levels if table.delimiter == "" else ():
        # Excel merges the equal cells of an index level, so only the first has the label.
        frame = frame.assign(**{name: _filled_down(frame[name])})
    return replace(table, frame=frame, index_levels=levels, unnamed_levels=unnamed)


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _filled_down(column: pd.Series) -> pd.Series:
    return column.mask(column == "").ffill() if isinstance(column.dtype, pd.StringDtype) else column
