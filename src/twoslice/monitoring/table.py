"""A table's sequences, read and then watched. `monitor` does this to its data and to `normal`."""

from typing import NamedTuple

import numpy as np

from twoslice.api.evidence import (
    check_overlap,
    place_in_time,
    read_variables,
    shown_steps,
    with_gaps,
)
from twoslice.api.holes import check_holes
from twoslice.compute import Bools, Floats, parallel_map, run_job
from twoslice.compute.memory import check_memory
from twoslice.data.sequences import Sequences
from twoslice.errors import InputError, at, listing, warn
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.budget import BeamBudget
from twoslice.inference.posterior import UndecodableError
from twoslice.model.model import Model
from twoslice.model.network import NO_CLASS
from twoslice.monitoring.watch import Watch, Watched, follow, new_watched

BYTES_PER_CELL = 40  # a reading, its evidence, residual and blame, and the residual in its table


class TableReadings(NamedTuple):
    sequences: Sequences
    values: Floats  # (rows, variables), with NaN where hidden
    baseline: Floats | None
    shown: list[Bools]  # for each sequence's steps, whether they are rows


def read_for_monitor(
    model: Model, budget: BeamBudget, sequences: Sequences, known_labels: bool
) -> TableReadings:
    """Whatever is too large is refused here, before any of the work."""
    check_overlap(model, sequences.table.frame.columns.tolist(), known_labels)
    target, table = budget.network.target, sequences.table
    if target != NO_CLASS and not known_labels:
        table = table.without([model.variables[target]])
    values = read_variables(model, table)
    empty = np.array(model.variables)[np.isnan(values).all(axis=0)]
    if unread := [name for name in empty if name in table.frame and name in model.observed]:
        warn(f"{sequences.table.name}: not monitored, as every cell is empty: {listing(unread)}")
    sequences, baseline = place_in_time(model, sequences)
    shown = []
    for span in sequences.spans():
        with at(f"sequence {sequences.labels.iloc[span.start]}"):
            shown.append(shown_steps(sequences, span, len(model.variables)))
            check_holes(budget, sequences, span, shown[-1], with_gaps(values[span], shown[-1]))
    cells = (len(values) + max(map(len, shown))) * len(model.variables)
    check_memory(f"{len(values):,} rows and their residuals", BYTES_PER_CELL * cells)
    if gaps := sequences.describe_gaps():
        warn(f"{gaps} (in {sequences.table.name})")
    return TableReadings(sequences, values, baseline, shown)


def watch_table(start: Watch, table: TableReadings, threads: int) -> tuple[Watched, Floats]:
    """The results by row, and each variable's longest run of repeated readings."""
    sequences, values, baseline, _ = table
    whole = new_watched(*values.shape)

    def watch_rows(piece: tuple[slice, Bools]) -> tuple[Floats, bool]:
        span, shown = piece
        own = None if baseline is None else with_gaps(baseline[span], shown)
        gapless, rows = shown.all(), Watched(*(part[span] for part in whole))
        steps = rows if gapless else new_watched(len(shown), values.shape[1])
        try:
            after = follow(start, with_gaps(values[span], shown), own, steps)
        except UndecodableError:
            row, _ = divmod(int(np.nanargmax(abs(values[span]))), values.shape[1])
            place = sequences.table.place(span.start + row)
            raise InputError(f"{place} is too far out to compute; correct or empty it") from None
        if not gapless:
            for by_row, by_step in zip(rows, steps, strict=True):
                by_row[:] = by_step[shown]
        return after.charts.most_repeats, after.budget.lost_precision

    pieces = list(zip(sequences.spans(), table.shown, strict=True))
    task = "Sequences" * (len(pieces) > 1)
    repeats, lost = zip(
        *run_job(lambda: parallel_map(watch_rows, pieces, threads, task)), strict=True
    )
    if any(lost):
        warn(PRECISION_LOST)
    return whole, np.max(repeats, axis=0)
