"""From evidence, a table's or a stream's, to scores, alarms and who is to blame for them."""

from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints, parallel_map, run_brief_job, run_job
from twoslice.compute.memory import check_memory
from twoslice.data.cells import TEXT
from twoslice.errors import InputError, listing, warn
from twoslice.inference.evidence import Evidence
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.budget import BeamBudget, has_brief_steps
from twoslice.inference.posterior import UndecodableError
from twoslice.inference.stream import Arrival, check_next_steps
from twoslice.model.model import Model, links_within_step, warn_of_directions
from twoslice.monitoring.watch import Watch, Watched, follow, new_watched

BYTES_PER_CELL = 40  # a reading, its value, residual and blame, and the residual in its table
SUSPECTS = ("suspect_1", "suspect_2", "suspect_3")
HIGHEST_BLAME = 1e100  # stands for any more in a sum of squares, which would overflow


def check_table(budget: BeamBudget, evidence: Evidence) -> None:
    """Whatever is too large is refused here, before any of the work."""
    model, table = evidence.model, evidence.sequences.table
    empty = np.array(model.variables)[np.isnan(evidence.readings).all(axis=0)]
    ignored = None if evidence.known_labels else model.class_variable
    read = {*model.observed} & {*table.frame} - {ignored}
    if unread := [name for name in empty if name in read]:
        warn(f"{table.name}: not monitored, as every cell is empty: {listing(unread)}")
    for index in range(len(evidence.spans)):
        evidence.check_reach(budget, index)
    cells = (len(table.frame) + max(evidence.lengths)) * len(model.variables)
    what = f"{evidence.source}: {len(table.frame):,} rows and their residuals"
    check_memory(what, BYTES_PER_CELL * cells)
    evidence.warn_of_gaps(f" (in {table.name})")


def watch_table(start: Watch, evidence: Evidence, threads: int) -> tuple[Watched, Floats]:
    """The results by row, and each variable's longest run of repeated readings."""
    whole, size = new_watched(*evidence.readings.shape), len(evidence.model.variables)

    def watch_sequence(index: int) -> tuple[Floats, bool]:
        span, readings = evidence.spans[index], evidence.by_step(index, evidence.readings)
        values = evidence.by_step(index)
        rows = Watched(*(part[span] for part in whole))
        steps = rows if len(readings) == len(rows.blame) else new_watched(*readings.shape)
        try:
            after = follow(start, readings, values, steps)
        except UndecodableError:
            row = evidence.row_at(index, int(np.nanargmax(abs(readings))) // size)
            place = f"{evidence.source}: {evidence.sequences.table.place(row)}"
            raise InputError(f"{place} is too far out to compute; correct or empty it") from None
        if steps is not rows:
            for by_row, by_step in zip(rows, steps, strict=True):
                by_row[:] = by_step[evidence.steps[span]]
        return after.charts.most_repeats, after.budget.lost_precision

    indices = range(len(evidence.spans))
    task = "Sequences" if len(indices) > 1 else ""
    found = run_job(lambda: parallel_map(watch_sequence, indices, threads, task))
    repeats, lost = zip(*found, strict=True)
    if any(lost):
        warn(PRECISION_LOST)
    return whole, np.max(repeats, axis=0)


def result_tables(
    evidence: Evidence, watched: Watched, limit: float
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The steps, residuals and alarms of `Monitored`, and each reading's blame."""
    model, sequences = evidence.model, evidence.sequences
    scores, blame = watched.scores, watched.blame
    keys = pd.DataFrame({"sequence": sequences.labels, "time": sequences.times})
    steps = keys.assign(
        log_likelihood=watched.log_likelihoods + evidence.log_jacobians,
        score=scores,
        alarm=scores > limit,
        suspect=_suspect_names(model, blame.argmax(axis=1), scores),
    )
    names = pd.Index(model.variables)
    given = names.isin([*model.observed, *sequences.table.frame.columns])
    residuals = _columns(watched.residuals, names, given & names.isin(model.continuous))
    alarms = _alarm_table(model, steps, sequences.starts, blame)
    return steps, pd.concat([keys, residuals], axis=1), alarms, _columns(blame, names, given)


def watch_step(
    model: Model, before: Watch, arrival: Arrival, limit: float
) -> tuple[Watch, dict[str, Any]]:
    """The watch after a stream's next step, and the step's row of `Monitored.steps`."""
    readings, values = arrival.by_step(arrival.readings), arrival.by_step(arrival.values)
    run = run_brief_job if _is_brief(before, values) else run_job
    if run is run_job:
        check_next_steps(before.budget, np.vstack([before.recent, values]))
    watched = new_watched(*values.shape)
    try:
        after = run(lambda: follow(before, readings, values, watched))
    except UndecodableError:
        raise InputError("a reading is too far out to compute; correct it, or pass None") from None
    if after.budget.lost_precision and not before.budget.lost_precision:
        warn(PRECISION_LOST)
    score, log_jacobian = float(watched.scores[-1]), model.log_jacobians(arrival.readings)[0]
    return after, arrival.keys | {
        "log_likelihood": float(watched.log_likelihoods[-1] + log_jacobian),
        "score": score,
        "alarm": score > limit,
        "suspect": model.variables[watched.blame[-1].argmax()] if score else None,
    }


def total_blame(blame: Floats) -> Floats:
    """Over some rows, for each variable. Squares add up as log-likelihood ratios do."""
    return np.square(np.minimum(blame, HIGHEST_BLAME)).sum(axis=0)


def _is_brief(watch: Watch, values: Floats) -> bool:
    """Such a step is also within reach. The filter's state holds only cells that are hidden."""
    remembered = watch.filtered.means.shape[1] if watch.filtered else 0
    dimension = min(remembered + np.count_nonzero(np.isnan(values)), watch.budget.most_dimensions)
    return len(values) == 1 and has_brief_steps(
        watch.budget._replace(most_dimensions=int(dimension))
    )


def _columns(values: Floats, names: pd.Index, kept: Bools) -> pd.DataFrame:
    return pd.DataFrame(values if kept.all() else values[:, kept], columns=names[kept], copy=False)


def _suspect_names(model: Model, variables: Ints, blame: Floats) -> pd.Series:
    """Empty where the variable has no blame at all."""
    names = pd.array(model.variables, dtype=TEXT)
    return pd.Series(names.take(np.where(blame > 0, variables, -1), allow_fill=True))


def _alarm_table(model: Model, steps: pd.DataFrame, starts: Ints, blame: Floats) -> pd.DataFrame:
    """A row for each run of alarms within a sequence. Sequence i begins at the row `starts[i]`."""
    alarm, scores = steps.alarm.to_numpy(), steps.score.to_numpy()
    continues = np.append(False, np.append(alarm[1:] & alarm[:-1], False))
    continues[starts] = False
    firsts, lasts = np.flatnonzero(alarm & ~continues[:-1]), np.flatnonzero(alarm & ~continues[1:])
    runs = list(map(slice, firsts, lasts + 1))
    totals = np.zeros((len(runs), max(blame.shape[1], len(SUSPECTS))))
    for total, run in zip(totals, runs, strict=True):
        total[: blame.shape[1]] = total_blame(blame[run])
    ranked = np.argsort(-totals, axis=1, kind="stable")
    table = pd.DataFrame(
        {
            "sequence": steps.sequence.array[firsts],
            "start": steps.time.array[firsts],
            "end": steps.time.array[lasts],
            "peak": np.array([scores[run].max() for run in runs], float),
        }
    )
    for column, variables in zip(SUSPECTS, ranked.T, strict=False):
        table[column] = _suspect_names(model, variables, totals[np.arange(len(totals)), variables])
    links = links_within_step(model)
    warn_of_directions(links, "the blame on", table.suspect_1)
    joined = {name: "; ".join(edges) for name, edges in links.items()}
    return table.assign(rests_on=table.suspect_1.map(joined).astype(TEXT))
