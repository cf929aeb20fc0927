"""Columns that are constant within a sequence, or count. Their own past fixes them exactly."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from twoslice.compute import Bools, Floats
from twoslice.errors import counted, listing, warn
from twoslice.learning.design import Design
from twoslice.learning.options import Choices
from twoslice.structure.independence import DETERMINED

LEAST_CYCLES = 3
ROUNDING = 1e-11  # of a driver's largest value
LEAST_RISES = 5  # of a counter
LEAST_ENDS, ENDING_CHANCE = 3, 1e-3  # of a final state; fewer or likelier ends may be an accident


def with_drivers(design: Design, drivers: list[str]) -> Design:
    """A steady driver's empty cells are filled in, as an age may be given only once.

    So are those of a label that never changes within a sequence, driver or not.
    """
    values, steady = _with_steady_labels(design)
    for name in (name for name in drivers if name not in design.categories):
        column = design.names.index(name)
        line, _ = _line(design, column)
        errors = abs(line - design.values[:, column])
        if np.ptp(line) > 0 and not (errors > ROUNDING * abs(line).max()).any():
            steady.add(name)
            known = pd.Series(~np.isnan(errors)).groupby(design.sequences).any()
            if unknown := int((~known).sum()):
                warn(
                    f"{name!r} is empty throughout {counted(unknown, 'sequence')}, and is given "
                    "its mean there, which can hide its edges and make false ones"
                )
            if np.isnan(errors[design.present]).any():
                values = values.copy()
                values[design.present, column] = line[design.present]
    empty = design.empty
    if empty is not None and not (empty := empty & np.isnan(values)).any():
        empty = None
    return replace(
        design, values=values, empty=empty, drivers=frozenset(drivers), steady=frozenset(steady)
    )


def with_counters(design: Design, choices: Choices) -> Design:
    """Notes the readings that rise or fall so evenly that their past fixes them."""
    values, rows, first = design.values, design.rows, design.rows[:LEAST_RISES]
    turns = (abs(np.diff(np.sign(values[first] - values[first - 1]), axis=0)) > 0).any(axis=0)
    counters, may_count = {}, design.is_numeric & design.responds & ~turns
    for column in np.flatnonzero(may_count) if design.past_lags else ():
        cells = pd.DataFrame({"value": values[:, column], "time": design.times})
        steps = cells.value.diff()[rows].dropna()
        spread = cells.value.groupby(design.sequences * choices.levels).std().mean()
        most = spread * (2 * DETERMINED) ** 0.5  # levels take the spread between sequences away
        if choices.trend:  # what it leaves of an uneven counter is a reading like any other
            most = min(most, ROUNDING * cells.value.abs().max())
        if len(steps) >= LEAST_RISES and steps.any() and steps.std() < most:
            rise = steps.mean()
            # A counter may rest in a gap, so those count toward its noise.
            moves = cells.dropna().groupby(design.sequences[cells.value.notna()]).diff().dropna()
            variance = ((moves.value - rise * moves.time) ** 2).sum() / moves.time.sum()
            counters[design.names[column]] = float(rise), float(variance)
    return replace(design, counters=counters)


def _with_steady_labels(design: Design) -> tuple[Floats, set[str]]:
    """The values, and the names of the labels that are constant, or go round like weekdays."""
    if not design.has_labels:
        return design.values, set()
    columns, values = np.flatnonzero(design.is_label), design.values.copy()
    groups = pd.DataFrame(values[:, columns]).groupby(design.sequences)
    least = groups.min()
    is_constant = ~(groups.max() > least).any().to_numpy()
    if unknown := columns[is_constant & least.isna().any().to_numpy()].tolist():
        warn(
            f"some sequences have no label of {listing(design.names[v] for v in unknown)}, and "
            "are given one at random, which can hide its edges and make false ones"
        )
    filled = least.to_numpy()[design.sequences[design.present]][:, is_constant]
    values[np.ix_(design.present, columns[is_constant])] = filled
    cycling = (column for column in columns.tolist() if cycle_length(design, column) > 1)
    return values, {design.names[column] for column in (*columns[is_constant], *cycling)}


def cycle_length(design: Design, variable: int) -> int:
    """After how many steps a label always comes back: 1 if it is constant, and 0 if it is free."""
    count, rows = design.state_counts[variable], design.at_lags([1]).rows
    pairs = design.values[rows - 1, variable] * count + design.values[rows, variable]
    pairs = pairs[~np.isnan(pairs)]
    before, after = np.divmod(np.unique(pairs), count)
    if (before == after).all():
        return 1
    is_cycle = len(before) == len({*before}) == len({*after}) == count
    return int(count) if is_cycle and len(pairs) >= LEAST_CYCLES * count else 0


def label_cycles(design: Design) -> dict[str, int]:
    """The `cycle_length` of each steady label."""
    names = sorted(design.steady & design.categories.keys())
    return {name: cycle_length(design, design.names.index(name)) for name in names}


def constant_labels(design: Design) -> list[str]:
    return [name for name, length in label_cycles(design).items() if length == 1]


def final_states(design: Design, variable: int) -> Bools:
    """For each state: whether no other ever follows it, and it ends sequences beyond chance."""
    cells, size = design.values[:, variable], design.state_counts[variable]
    states, sequences = cells[cells >= 0].astype(int), design.sequences[cells >= 0]
    is_last = np.diff(sequences, append=-1) != 0
    is_left = ~is_last & (np.diff(states, append=0) != 0)
    rows, ends, exits = (np.bincount(states, each, size) for each in (None, is_last, is_left))
    chance = size * bdtrc(ends - 1, rows, is_last.sum() / max(len(states), 1))
    return (exits == 0) & (ends >= LEAST_ENDS) & (chance < ENDING_CHANCE)


def constant_drivers(design: Design) -> Bools:
    """For each variable: whether it is a driver that differs only between sequences."""
    rise_of = rises(design)
    return np.array([rise_of.get(name) == 0 for name in design.names])


def rises(design: Design) -> dict[str, float]:
    """How much each steady driver rises in a step."""
    numeric = sorted(design.steady & {*design.names} - design.categories.keys())
    return {name: _line(design, design.names.index(name))[1] for name in numeric}


def _line(design: Design, column: int) -> tuple[Floats, float]:
    """The line through each sequence's first value, with one slope for all; and that slope."""
    cells, steps = design.values[:, column], np.rint(design.times)
    known = pd.DataFrame({"cell": cells, "step": steps}).dropna()
    groups = known.groupby(design.sequences[known.index])
    first = groups.first().reindex(range(design.sequences.max() + 1))
    spans = (groups.last() - first).sum()
    rise = float(spans.cell / spans.step) if spans.step else 0.0
    first = first.fillna(first.mean()).fillna(0).take(design.sequences)
    return first.cell.to_numpy() + rise * (steps - first.step.to_numpy()), rise
