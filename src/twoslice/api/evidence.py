"""A table's columns as a model's variables."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.sequences import Sequences
from twoslice.data.table import Table
from twoslice.data.values import numbers, state_numbers
from twoslice.errors import InputError, listing, nearest, option, warn
from twoslice.model.model import Model

MAX_CELLS = 200_000_000  # steps × variables, in one sequence


class Readings(NamedTuple):
    values: Floats  # (rows, variables): NaN where hidden
    classes: Floats  # (rows,): what the class column says, or NaN


class Unrolled(NamedTuple):
    """One sequence, with the steps that its gaps skip put back."""

    evidence: Floats  # (steps, variables)
    shown: Bools  # (steps,): which are rows of the table


def read_variables(model: Model, table: Table, known_labels: bool = False) -> Readings:
    """Without `known_labels`, the class is hidden whatever its column says."""
    columns = set(table.frame.columns)
    values = np.full((len(table.frame), len(model.variables)), np.nan)
    for index, (name, states) in enumerate(model.discrete.items()):
        if name in columns:
            values[:, index] = state_numbers(table, name, states)
    given = {name: index for index, name in enumerate(model.continuous) if name in columns}
    advice = f"correct or empty it, or leave the column out with {option('ignore')}"
    values[:, len(model.discrete) :][:, list(given.values())] = numbers(table, list(given), advice)
    classes = np.full(len(values), np.nan)
    if model.class_variable is not None and not known_labels:
        target = model.variables.index(model.class_variable)
        classes, values[:, target] = values[:, target].copy(), np.nan
    return Readings(values, classes)


def unroll(sequences: Sequences, values: Floats, span: slice) -> Unrolled:
    steps: Ints = np.cumsum(sequences.skipped[span] + 1) - 1
    length, size = int(steps[-1]) + 1, values.shape[1]
    if length * size > MAX_CELLS:
        widest = span.start + int(sequences.skipped[span].argmax())
        gap = f", most of them in gaps such as that before {sequences.table.place(widest)}"
        raise InputError(
            f"has {length:,} steps{gap * (length > 2 * len(steps))}, and the limit for "
            f"{size:,} variables is {MAX_CELLS // size:,}; split it into shorter sequences"
        )
    if length == len(steps):
        return Unrolled(values[span], np.ones(length, dtype=bool))
    unrolled = Unrolled(np.full((length, size), np.nan), np.zeros(length, dtype=bool))
    unrolled.evidence[steps], unrolled.shown[steps] = values[span], True
    return unrolled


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
    """Returns whether it warned."""
    present = {*columns, model.class_variable}
    if absent := [name for name in model.observed if name not in present]:
        others = sorted(set(columns) - set(model.variables))
        hint = f"; columns that it does not know are {listing(others)}" if others else ""
        warn(f"the model observes {listing(absent)}, but no column has that name{hint}")
    return bool(absent)
