"""Several files or DataFrames as one table, in which each keeps its own sequences."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import pandas as pd

from twoslice.compute import Ints
from twoslice.data.cells import TEXT, as_text, is_numeric
from twoslice.data.ordering import Ordered
from twoslice.data.table import Source, Table
from twoslice.errors import InputError, listing, option


@dataclass(frozen=True)
class Joined(Table):
    """The frame is indexed by each row's source, and by its number there."""

    sources: tuple[Table, ...] = ()  # without their cells

    def place(self, row: int) -> str:
        source, number = self.frame.index[row]
        return f"{self.sources[source].unit} {number} of {self.sources[source].name}"

    def by_source(self) -> Iterator[tuple[Ints, Table]]:
        for source, rows in self.frame.groupby(level=0).indices.items():
            yield rows, replace(self.take(rows), delimiter=self.sources[source].delimiter)


def join_tables(tables: list[Table], variables: Collection[str]) -> Table:
    """They must have the same columns, or the same of a model's `variables`, in any order."""
    dtypes = [table.frame.dtypes.to_dict() for table in tables]
    for table, own in zip(tables, dtypes, strict=True):
        _check_has(table, tables[0], dtypes[0].keys() - own.keys(), variables)
        _check_has(tables[0], table, own.keys() - dtypes[0].keys(), variables)
    shared = [name for name in dtypes[0] if all(name in own for own in dtypes)]
    common = {
        name: float if all(map(is_numeric, kinds)) else TEXT
        for name in shared
        if len(kinds := {own[name] for own in dtypes}) > 1
    }
    frames = [
        table.frame[shared].astype(common) if common else table.frame[shared] for table in tables
    ]
    sources = tuple(replace(table, frame=pd.DataFrame()) for table in tables)
    return Joined(pd.concat(frames, keys=range(len(frames))), sources=sources)


def join_labels(parts: list[Ordered], sources: list[Source]) -> pd.Series:
    """A file's name or an item's position, and then any label that the sequence has there."""
    names = [Path(s).name if isinstance(s, str | PathLike) else i for i, s in enumerate(sources)]
    if len(set(names)) < len(names):
        names = [part.table.name for part in parts]
    outer = pd.Series(names).repeat([len(part.labels) for part in parts]).reset_index(drop=True)
    if not any(part.labelled or part.labels.iloc[-1] for part in parts):
        return outer
    inner = pd.concat([as_text(part.labels) for part in parts], ignore_index=True)
    return as_text(outer) + ":" + inner


def _check_has(table: Table, other: Table, lacking: set[str], variables: Collection[str]) -> None:
    if needed := sorted(lacking.intersection(variables) if variables else lacking):
        raise InputError(
            f"{table.name}: has no column of values named {listing(needed)}, as {other.name} has; "
            f"name the columns alike, or leave out those that differ with {option('ignore')}"
        )
