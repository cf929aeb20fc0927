"""A table's columns as a model's variables."""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.data.sequences import Sequences
from twoslice.data.table import Table
from twoslice.data.timeline import times_on, with_gaps_of
from twoslice.data.values import numbers, state_numbers
from twoslice.errors import InputError, listing, nearest, option, warn
from twoslice.model.model import Model

MAX_CELLS = 200_000_000  # steps × variables, in one sequence
SHORT = 1000  # steps; a longer sequence gains nothing from sharing its preparation


def read_variables(model: Model, table: Table, advice: str = "") -> Floats:
    """Shape (rows, variables), with a discrete value as its state's number, and NaN if empty."""
    columns = set(table.frame.columns)
    values = np.full((len(table.frame), len(model.variables)), np.nan)
    for index, (name, states) in enumerate(model.discrete.items()):
        if name in columns:
            values[:, index] = state_numbers(table, name, states)
    given = {name: index for index, name in enumerate(model.continuous) if name in columns}
    advice = advice or f"correct or empty it, or leave the column out with {option('ignore')}"
    values[:, len(model.discrete) :][:, list(given.values())] = numbers(table, list(given), advice)
    return values


def place_in_time(model: Model, sequences: Sequences) -> tuple[Sequences, Floats | None]:
    """The sequences with their gaps in the model's step, and each row's baseline, if any."""
    if not (baseline := model._baseline):
        return sequences, None
    times = times_on(baseline.timeline, sequences)
    return with_gaps_of(times, sequences), baseline.at(times, model.variables)


def group_alike(sequences: Sequences, values: Floats) -> list[list[int]]:
    """The sequences' numbers, in groups that have the same gaps and empty cells."""
    groups: dict[object, list[int]] = {}
    for index, span in enumerate(sequences.spans()):
        key: object = index
        if span.stop - span.start <= SHORT:
            key = sequences.skipped[span].tobytes(), np.packbits(np.isnan(values[span])).tobytes()
        groups.setdefault(key, []).append(index)
    return list(groups.values())


def shown_steps(sequences: Sequences, span: slice, variables: int) -> Bools:
    """For each step of one sequence, whether it is a row of the table, and not in a gap."""
    steps = np.cumsum(sequences.skipped[span] + 1) - 1
    if (length := int(steps[-1]) + 1) * variables > MAX_CELLS:
        widest = span.start + int(sequences.skipped[span].argmax())
        gap = f", most of them in gaps such as that before {sequences.table.place(widest)}"
        raise InputError(
            f"has {length:,} steps{gap * (length > 2 * len(steps))}, and the limit for "
            f"{variables:,} variables is {MAX_CELLS // variables:,}; split it into shorter "
            "sequences"
        )
    shown = np.zeros(length, dtype=bool)
    shown[steps if length > len(steps) else slice(None)] = True
    return shown


def with_gaps(rows: Floats, shown: Bools) -> Floats:
    """A sequence's evidence: its rows, and NaN at the steps between them."""
    if len(rows) == len(shown):
        return rows
    evidence = np.full((len(shown), *rows.shape[1:]), np.nan)
    evidence[shown] = rows
    return evidence


def describe_conflict(model: Model, variable: int, value: float) -> str:
    """What is wrong with a reading of probability zero."""
    name = model.variables[variable]
    if name in model.discrete:
        return f"{name!r} cannot be {model.discrete[name][int(value)]!r}"
    return f"{name!r} cannot be {float(value)!r}, as it has variance 0 and is determined otherwise"


def check_overlap(model: Model, columns: list[str], known_labels: bool = False) -> None:
    known, present = set(model.variables), set(columns)
    others = [name for name in columns if name not in known]
    if known_labels and model.class_variable not in present:
        raise InputError(
            f"{option('known_labels', True)} needs the class column, {model.class_variable!r}"
        )
    if not known_labels and not (known & present) - {model.class_variable}:
        readings = [name for name in model.variables if name != model.class_variable]
        if not readings:
            raise InputError(
                f"the model has only its class, so it needs {option('known_labels', True)}"
            )
        expected = [name for name in readings if name in model.observed] or readings
        hint = f"; for {others[0]!r}, {nearest(others[0], expected)}" if others else ""
        raise InputError(
            f"no column is evidence for the model, which expects {listing(expected)}{hint}"
        )
    warn_of_absent(model, columns)


def warn_of_absent(model: Model, columns: list[str]) -> bool:
    """Warn of observed variables that have no column. Returns whether there are any."""
    present = {*columns, model.class_variable}
    if absent := [name for name in model.observed if name not in present]:
        others = sorted(set(columns) - set(model.variables))
        hint = f"; columns that it does not know are {listing(others)}" if others else ""
        warn(f"the model observes {listing(absent)}, but no column has that name{hint}")
    return bool(absent)
