"""A user's plan as settings: a value for each variable and step ahead, or NaN if it is not set."""

from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.data.cells import as_text
from twoslice.data.formats import is_frame
from twoslice.data.ordering import sequence_labels
from twoslice.data.sequences import Sequences
from twoslice.data.table import Table, read_table
from twoslice.data.values import numbers
from twoslice.errors import InputError, at, check_columns, counted, listing, nearest, option, warn
from twoslice.files import PathName
from twoslice.inference.evidence import read_variables
from twoslice.model.model import Model

ROUNDING = 1e-13  # of a time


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
        # Each pair of a sequence and a row that applies to it.
        count = len(table.frame)
        if owners is None:
            indices, rows = np.divmod(np.arange(len(labels) * count), count)
        else:
            indices, rows = owners, np.arange(count)
        if "time" in keys:
            places = _places_by_time(table, keys["time"], indices, rows, sequences, times)
        elif isinstance(plan, pd.DataFrame) and not keys:
            places = _places_by_index(plan.index, times.iloc[:steps])[rows]
        else:
            places = _places(table, keys.get("ahead", [""])[0], owners)[rows]
        if (length := int(places.max()) + 1) > steps:
            raise InputError(
                f"the plan is longer than the forecast: it has {length:,} steps, and "
                f"{option('steps', steps)} asks for {steps:,}; shorten it, or raise that"
            )
        values = read_variables(model, table, "correct it, or empty it to leave the step unset")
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
    _check_shares(model, values)
    is_due = places >= 0
    settings[indices[is_due], places[is_due]] = values[rows[is_due]]
    return settings


def check_triggers(model: Model, settings: Floats) -> None:
    """No label has a number as a parent, so it would silently ignore a plan that moves one."""
    planned = {*np.compress(~np.isnan(settings).all(axis=(0, 1)), model.variables).tolist()}
    for label, number in model.doubt.triggers.items() if model.doubt and planned else ():
        causes = [number] * (number in model.continuous and label not in planned)
        for name in causes:  # it grows as it is read
            if name in planned:
                raise InputError(
                    f"the plan moves {number!r}, which sets off the label {label!r}, and the model "
                    f"cannot follow that; set {label!r} in the plan, or cut {number!r} into labels"
                )
            parents = model.conditional(name).continuous_parents
            causes += {parent.name for parent in parents}.difference(causes)


def _check_shares(model: Model, values: Floats) -> None:
    """Past its bounds a share's scale soars, and so would whatever follows it by a line."""
    for index, scale in model.scales_of(model.variables):
        name, cells = model.variables[index], values[:, index]
        low, high = scale.numbers if scale.kind == "share" else (-np.inf, np.inf)
        if not ((cells < low) | (cells > high)).any():
            continue
        for child in map(model.conditional, model.continuous):
            lines = {*child.continuous_parents} - {curve[0].parent for curve in child.curves}
            if any(parent.name == name and child.mean_weights[parent] for parent in lines):
                raise InputError(
                    f"the plan sets {name!r} outside its scale, {scale}; if it can go there, learn "
                    f"with {option('scale', {name: 'linear'})}"
                )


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


def _find_keys(model: Model, table: Table, sequences: Sequences) -> dict[str, list[str]]:
    """The columns that are no variables, by role. A misspelt name would silently set nothing."""
    roles = {sequences.labels.name: "sequence"} | dict.fromkeys(sequences.time_columns, "time")
    roles |= {role: role for role in ("sequence", "time", "ahead")}
    keys: dict[str, list[str]] = {}
    others = [name for name in table.frame if name not in model.variables]
    for name in others:
        if role := roles.get(name, roles.get(name.lower())):
            keys.setdefault(role, []).append(name)
        elif name not in sequences.columns:
            hint = nearest(name, model.variables)
            raise InputError(f"the column {name!r} is no variable of the model; {hint}")
    if len(others) == table.frame.shape[1]:
        hint = nearest("".join(others[-1:]), model.variables)
        raise InputError(f"the plan names no variable of the model; {hint}")
    if unused := [name for name in others if not any(name in each for each in keys.values())]:
        warn(f"{table.name}: {unused[0]!r} is no variable of the model, so it sets nothing")
    if {*keys.get("time", ())} & {*sequences.time_columns}:
        check_columns("time", sequences.time_columns, others)
        keys["time"] = [*sequences.time_columns]
    return keys


def _owners(table: Table, columns: list[str], labels: pd.Series) -> Ints:
    """Each row's position among the sequences."""
    known, named = as_text(labels), as_text(sequence_labels(table, columns))
    owners = pd.Index(known).get_indexer(named)
    if (owners < 0).any():
        name = named.iloc[row := int(owners.argmin())]
        raise table.fault(columns[0], row, f"no sequence is {name!r}; {nearest(name, [*known])}")
    return owners


def _places(table: Table, ahead: str, owners: Ints | None) -> Ints:
    """Each row's step, from 0."""
    groups = pd.Series(np.zeros(len(table.frame)) if owners is None else owners)
    if ahead:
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


def _places_by_index(index: pd.Index, times: pd.Series) -> Ints:
    """An index may hold the next times, or steps from 1, or from 0. Any other says nothing."""
    in_order = np.arange(len(index))
    if index.dtype.kind not in "iu" or not index.is_unique or (index == in_order).all():
        return in_order
    by_time = pd.Index(times).get_indexer(index)
    if by_time.min() >= 0:
        return by_time
    if index.is_monotonic_increasing and index[0] >= 0 and index[-1] < len(times) + (index[0] > 0):
        if ((places := index.to_numpy() - (index[0] > 0)) != in_order).any():
            steps = listing(places + 1)
            warn(f"by its index, the plan sets the steps {steps}; reset it to start at step 1")
        return places
    if by_time.max() >= 0:
        raise InputError(f"its index has {index[by_time.argmin()]}, which is no step ahead")
    return in_order


def _places_by_time(
    table: Table,
    columns: list[str],
    indices: Ints,
    rows: Ints,
    sequences: Sequences,
    times: pd.Series,
) -> Ints:
    """For each pair of a sequence and a row; -1 if its time is ahead of another sequence only."""
    given = sequences.positions_of(replace(table, frame=table.frame[columns]))[rows]
    steps = len(times) // (len(sequences.starts) - 1)
    due = sequences.positions_of(Table(times.to_frame("time"))).reshape(-1, steps)
    places, order = np.empty_like(rows), np.argsort(indices, kind="stable")
    for pairs in np.split(order, 1 + np.flatnonzero(np.diff(indices[order]))):
        earliest = given[pairs] - ROUNDING * abs(given[pairs])
        places[pairs] = due[indices[pairs[0]]].searchsorted(earliest)
    places[~np.isclose(due[indices, places.clip(max=steps - 1)], given, ROUNDING, 0)] = -1
    is_repeated = pd.MultiIndex.from_arrays([indices, places]).duplicated() & (places >= 0)
    wrong = (np.bincount(rows, places >= 0) == 0) | (np.bincount(rows, is_repeated) > 0)
    if wrong.any():
        row = int(wrong.argmax())
        ahead = times.iloc[indices[rows == row][0] * steps :]
        span = f"{ahead.iloc[0]} to {ahead.iloc[steps - 1]}"
        raise table.fault(columns[0], row, f"must name one of the steps ahead, from {span}, once")
    return places
