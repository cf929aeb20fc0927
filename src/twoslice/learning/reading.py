"""From the user's table to its design, and the columns that are refused on the way."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from twoslice.compute import Floats, by_columns
from twoslice.data.categories import UNLABELLED, read_categories, read_class
from twoslice.data.cells import as_text, is_numeric
from twoslice.data.dates import is_date
from twoslice.data.sequences import Sequences
from twoslice.data.timeline import infer_timeline, times_on
from twoslice.data.values import numbers
from twoslice.errors import InputError, check_columns, listing, nearest, option, warn
from twoslice.learning.design import Design
from twoslice.model.model import is_reserved


def make_design(
    sequences: Sequences,
    class_column: str | None = None,
    has_regimes: bool = False,
    categorical: Collection[str] = (),
    drivers: Collection[str] = (),
    threads: int = 1,
) -> Design:
    """The design of the transitions: each step beside the one before it."""
    table = sequences.table
    if class_column is not None and class_column not in table.frame:
        check_columns("class_column", [class_column], sorted(sequences.columns))
        raise InputError(
            f"{option('class_column', class_column)} is the sequence, the time, or ignored"
        )
    names, values, categories = _read_values(sequences, class_column, categorical, drivers, threads)
    empty = by_columns(lambda part: np.isnan(values[:, part]), len(names), threads)
    blank = np.asarray(empty.all(axis=1))
    empty[blank] = False

    keys = sequences.labels if is_numeric(sequences.labels.dtype) else as_text(sequences.labels)
    ranks, _ = pd.factorize(keys, sort=True)
    steps, begins = np.arange(len(ranks)), np.diff(ranks, prepend=-1) != 0
    after_gap = ~(begins | blank) & (np.roll(blank, 1) | (sequences.skipped > 0))
    if gaps := np.count_nonzero(after_gap):
        where = f"an empty row is a gap, as before {table.place(after_gap.argmax())}"
        where = sequences.locate_longest_gap() if sequences.skipped.any() else where
        warn(f"no transition is taken across a gap in time; there are {gaps:,}; {where}")
    # By the sequences' names, so that their order in the table changes no sum and no draw.
    order = slice(None) if (np.diff(ranks) >= 0).all() else np.argsort(ranks, kind="stable")
    design = Design(
        names,
        values[order],
        empty[order] if empty.any() else None,
        present=np.flatnonzero(~blank[order]),
        sequences=ranks[order],
        preceding=(steps - np.maximum.accumulate(steps * (begins | after_gap)))[order],
        timeline=(timeline := infer_timeline(sequences)),
        times=times_on(timeline, sequences)[order],
        places=pd.DataFrame(
            {"sequence": sequences.labels.array[order], "time": sequences.times.array[order]}
        ),
        categories=categories,
        centres=np.zeros(len(names)),
        scales=np.ones(len(names)),
    ).at_lags([1])
    if class_column is not None:
        classes = read_class(table, class_column, class_column in categorical, has_regimes)
        design = design.with_class(class_column, tuple(classes.categories), classes.codes[order])
    _check_names(design, drivers)
    return design


def _read_values(
    sequences: Sequences,
    class_column: str | None,
    categorical: Collection[str],
    drivers: Collection[str],
    threads: int,
) -> tuple[list[str], Floats, dict[str, tuple[str, ...]]]:
    """The `names`, `values` and `categories` of a design, without the class."""
    table = sequences.table
    columns = [name for name in table.frame.columns.tolist() if name != class_column]
    if sequences.times.name and is_numeric(sequences.times.dtype):
        dated = (n for n in columns if is_date(table.first_cells[n]) and n not in categorical)
        if name := next(dated, None):
            raise InputError(
                f"column {name!r} holds dates; if they are a part of the time, use "
                f"{option('time', [name, sequences.times.name])}; if not, {option('ignore', name)}"
            )
    categories = read_categories(sequences, columns, {*categorical} - {class_column}, drivers)
    numeric = [name for name in columns if name not in categories]
    if constant := [name for name in categories if len(categories[name].categories) == 1]:
        warn(f"left out, as they have only one label: {listing(constant)}")
        categories = {name: categories[name] for name in categories if name not in constant}
    if not (numeric or categories):
        raise InputError("there is no column of values to learn from")
    values = numbers(table, numeric, _advice())
    if categories:
        codes = np.array([labels.codes for labels in categories.values()]).T
        values = np.hstack([values, np.where(codes == UNLABELLED, np.nan, codes)])
    # Sorting the array makes one copy of the data, where sorting the table would make two.
    names = sorted(columns := [*numeric, *categories])
    states = {name: tuple(labels.categories) for name, labels in categories.items()}
    order = pd.Index(columns).get_indexer(names)
    values = by_columns(lambda part: values[:, order[part]], len(order), threads)
    return names, np.ascontiguousarray(values), states


def _advice() -> str:
    """For a cell that is no number."""
    roles = ", ".join(map(option, ("categorical", "class_column", "sequence")))
    return (
        f"correct it, declare it with {option('missing')}, leave the column out with "
        f"{option('ignore')}, or give it as {roles} or {option('time')}"
    )


def _check_names(design: Design, drivers: Collection[str]) -> None:
    if reserved := [name for name in design.names if is_reserved(name)]:
        raise InputError(
            f"in a model, the name {listing(reserved)} would have another meaning; "
            f"rename the column, or leave it out with {option('ignore')}"
        )
    for name in drivers:
        if name == design.class_column:
            raise InputError(f"{name!r} is both {option('driver')} and {option('class_column')}")
        if name not in design.names:
            raise InputError(
                f"{option('driver', name)} is not a column of values, or is given as "
                f"{option('time')}, {option('sequence')} or {option('ignore')}; "
                f"{nearest(name, design.names)}"
            )
    if len(drivers) == np.sum(~design.is_class):
        raise InputError(f"every column is a {option('driver')}, so there is nothing to learn")
