"""A user's plan as settings: a value for each variable and step ahead, or NaN if it is not set."""

from os import PathLike

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text
from twoslice.data.clock import read_clock
from twoslice.data.dates import ISO
from twoslice.data.formats import is_frame
from twoslice.data.ordering import sequence_labels
from twoslice.data.sequences import Sequences
from twoslice.data.table import Table, read_table
from twoslice.data.values import numbers
from twoslice.errors import InputError, at, counted, nearest, option, warn
from twoslice.files import PathName
from twoslice.inference.evidence import read_variables
from twoslice.model.model import Model


def read_settings(
    model: Model,
    plan: pd.DataFrame | PathName | None,
    sequences: Sequences,
    times: pd.Series,
) -> Floats:
    """Shape (sequences, steps, variables). `times` has the steps ahead of each sequence in turn."""
    labels = sequences.labels.iloc[sequences.starts[:-1]]
    steps = len(times) // len(labels)
    settings = np.full((len(labels), steps, len(model.variables)), np.nan)
    if plan is None:
        return settings
    if not (is_frame(plan) or isinstance(plan, str | PathLike)):
        raise InputError(
            f"{option('plan')} must be a DataFrame or a file's path, not a {type(plan).__name__}"
        )
    if isinstance(plan, pd.DataFrame) and isinstance(plan.index, pd.DatetimeIndex):
        plan = plan if plan.index.name or "time" in plan else plan.rename_axis("time")
    layout = sequences.table.layout._replace(missing=())  # a plan may set any value
    table = read_table(plan, "plan", layout).named_as(model.variables)
    table = _without_blank_end(model, table.without(table.unnamed_levels))
    with at(table.name):
        keys = _find_keys(model, table, sequences)
        owners = _owners(table, keys["sequence"], labels) if "sequence" in keys else None
        places = _places(table, keys.get("ahead"), owners)
        if (length := int(places.max()) + 1) > steps:
            raise InputError(
                f"the plan is longer than the forecast: it has {length:,} steps, and "
                f"{option('steps', steps)} asks for {steps:,}; shorten it, or raise that"
            )
        values = read_variables(model, table, "correct it, or empty it to leave the step unset")
        if "time" in keys:
            pattern = sequences.clock.pattern
            rows = places if owners is None else owners * steps + places
            _warn_of_other_times(
                table, keys["time"], times.iloc[rows], None if pattern == ISO else pattern
            )
    if np.isnan(values).all():
        warn(f"{table.name}: every cell is empty, so the plan sets nothing")
    elif (
        table.delimiter is not None
        and "-" in set(table.frame.iloc[0])
        and _is_blank(model, table, 0)
    ):
        warn(
            f"{table.name}: {table.place(0)} is taken as a step that sets nothing; "
            "if it gives the units, delete it"
        )
    settings[slice(None) if owners is None else owners, places] = values
    return settings


def _without_blank_end(model: Model, table: Table) -> Table:
    """Spreadsheets save empty rows below a table."""
    length = len(table.frame)
    while table.delimiter is not None and length > 1 and _is_blank(model, table, length - 1):
        length -= 1
    return table.take(np.arange(length))


def _is_blank(model: Model, table: Table, row: int) -> bool:
    """A word for a missing value, such as "none", may be the name of a state."""
    cells = as_text(table.frame.iloc[row]).items()
    names_state = any(cell in model.discrete.get(str(name), ()) for name, cell in cells)
    return table.is_blank(row) and not names_state


def _find_keys(model: Model, table: Table, sequences: Sequences) -> dict[str, str]:
    """The columns that are no variables, by role. A misspelt name would silently set nothing."""
    roles = {sequences.labels.name: "sequence", sequences.times.name: "time"}
    roles |= {role: role for role in ("sequence", "time", "ahead")}
    keys, others = {}, [name for name in table.frame if name not in model.variables]
    for name in others:
        if role := roles.get(name, roles.get(name.lower())):
            keys[role] = name
        elif name not in sequences.columns:
            hint = nearest(name, model.variables)
            raise InputError(f"the column {name!r} is no variable of the model; {hint}")
    if len(others) == table.frame.shape[1]:
        hint = nearest("".join(others[-1:]), model.variables)
        raise InputError(f"the plan names no variable of the model; {hint}")
    if unused := [name for name in others if name not in keys.values()]:
        warn(f"{table.name}: {unused[0]!r} is no variable of the model, so it sets nothing")
    return keys


def _owners(table: Table, column: str, labels: pd.Series) -> Ints:
    """Each row's position among the sequences."""
    known, named = as_text(labels), as_text(sequence_labels(table, [column]))
    owners = pd.Index(known).get_indexer(named)
    if (owners < 0).any():
        name = named.iloc[row := int(owners.argmin())]
        raise table.fault(column, row, f"no sequence is {name!r}; {nearest(name, list(known))}")
    return owners


def _places(table: Table, ahead: str | None, owners: Ints | None) -> Ints:
    """Each row's step, from 0."""
    groups = pd.Series(np.zeros(len(table.frame)) if owners is None else owners)
    if ahead is not None:
        given = numbers(table, [ahead], "it counts the steps ahead from 1")[:, 0]
        wrong = ~(given >= 1) | (given % 1 > 0) | groups.to_frame().assign(at=given).duplicated()
        if wrong.any():
            raise table.fault(ahead, wrong.argmax(), "must name a new step ahead: 1, 2, 3, ...")
        return given.clip(max=1e15).astype(np.int64) - 1
    places = groups.groupby(groups).cumcount().to_numpy()
    # Readers drop empty rows of a sheet, and those of a lone column, which are blank lines.
    lone = table.delimiter is not None and table.frame.shape[1] == 1
    if owners is None and (lone or table.delimiter == ""):
        lines = table.frame.index.to_numpy() - table.header_line - 1
        if blank := int(lines[-1] - places[-1]):
            warn(
                f"{table.name}: has {counted(blank, f'blank {table.unit}')}, each taken as a step "
                "that sets nothing; to be sure, number the steps in a column 'ahead'"
            )
        return lines
    return places


def _warn_of_other_times(
    table: Table, column: str, expected: pd.Series, pattern: str | None
) -> None:
    """`pattern` is that of the data's times, which a few dates of a plan may leave in doubt."""
    try:
        given = read_clock(table, [column], pattern).instants.values
    except InputError:
        given = read_clock(table, [column]).instants.values
    due = read_clock(Table(expected.to_frame("time")), ["time"], pattern).instants.values
    if (differs := ~np.isclose(given, due, rtol=1e-13, atol=0)).any():
        row, times = int(differs.argmax()), as_text(table.frame[column])
        warn(
            f"{table.name}: {table.place(row)} has the time {times.iloc[row]}, but "
            f"sets the step at {expected.iloc[row]}, as row i is step i ahead"
        )
