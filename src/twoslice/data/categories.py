"""Which columns of values are categorical, and their labels."""

from collections.abc import Collection
from functools import cache

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.cells import distinct_cells
from twoslice.data.labels import MOST_CLASSES, as_labels, lookalikes, unused_categories
from twoslice.data.long_format import check_not_long
from twoslice.data.sequences import Sequences
from twoslice.data.table import Table
from twoslice.data.words import check_not_sequences, may_hold_words, read_words
from twoslice.errors import InputError, counted, listing, nearest, option, warn

MOST_CODES = 10
SAMPLE_ROWS = 50
RARE = 0.05  # of the rows


def read_categories(
    sequences: Sequences, columns: list[str], declared: Collection[str], drivers: Collection[str]
) -> dict[str, pd.Categorical]:
    """Those of `columns` that are `declared`, or hold only words. An empty one is left out."""
    table, known, given = sequences.table, set(columns), set(declared)
    if unknown := [name for name in declared if name not in known]:
        raise InputError(
            f"{option('categorical', unknown[0])}: no column of values is named {unknown[0]!r}; "
            f"{nearest(unknown[0], columns)}"
        )
    found, chosen = {}, given.union(may_hold_words(table.frame))
    dtype_of = cache(pd.CategoricalDtype)  # making one takes as long as reading a column
    for name in (name for name in columns if name in chosen):
        codes, states = _read_declared(table, name) if name in given else read_words(table, name)
        if states:
            found[name] = pd.Categorical.from_codes(codes, dtype=dtype_of(tuple(states)))
        if len(states) > 1 and name not in given and name not in drivers:
            check_not_long(table, name, codes, states, sequences.starts, sequences.has_own_times)
            check_not_sequences(sequences, name, codes, len(states))
    _check_header_is_not_repeated(table, found)
    _warn_of_labels(table, found)
    return found


def may_be_codes(values: Floats) -> Bools:
    """For each column: whether it varies among a few whole numbers. NaN is an empty cell."""
    sample = values[:: 1 + len(values) // SAMPLE_ROWS]
    found = (sample > np.floor(sample)).sum(axis=0) == 0
    rises = np.diff(np.sort(sample[:, found], axis=0), axis=0) > 0
    found[found.copy()] = rises.sum(axis=0) < MOST_CODES
    for index in np.flatnonzero(found):
        kinds = pd.unique(values[:, index])
        kinds = kinds[~np.isnan(kinds)]
        found[index] = 1 < len(kinds) <= MOST_CODES and (kinds == np.floor(kinds)).all()
    return found


def _read_declared(table: Table, name: str) -> tuple[Ints, list[str]]:
    codes, states = as_labels(*distinct_cells(table.frame[name]))
    if len(states) > MOST_CLASSES:
        raise InputError(
            f"{option('categorical', name)} must have at most {MOST_CLASSES} different labels, "
            f"and has {len(states):,}; merge some, or leave it out with {option('ignore', name)}"
        )
    return codes, states


def _check_header_is_not_repeated(table: Table, found: dict[str, pd.Categorical]) -> None:
    """Joining files leaves their headers among the rows, and only numbers would object to them."""
    if len(found) > 1 and all(name in labels.categories for name, labels in found.items()):
        named = np.array([labels == name for name, labels in found.items()])
        if (named == named[0]).all() and named.mean() < RARE:
            raise InputError(f"{table.place(named[0].argmax())} repeats the header; delete it")


def _warn_of_labels(table: Table, found: dict[str, pd.Categorical]) -> None:
    """Once for each cause, as a thousand columns may share it."""
    dtypes = table.frame.dtypes.items() if found else ()
    typed = {name for name, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)}
    alike = {name: lookalikes(labels.categories.tolist()) for name, labels in found.items()}
    unused = {name: unused_categories(table.frame[name]) for name in found if name in typed}
    for cause, labels in (
        ("these labels look alike, but are separate states", alike),
        ("these categories never occur, so the model has no such state", unused),
    ):
        if names := [name for name in labels if labels[name]]:
            rest = f"; likewise in {counted(len(names) - 1, 'other column')}" * (len(names) > 1)
            warn(f"in column {names[0]!r}, {cause}: {listing(labels[names[0]])}{rest}")
