"""From evidence, a table's or a stream's, to scores, alarms and who is to blame for them."""

import math
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints, kernel, parallel_map, run_brief_job, run_job
from twoslice.compute.memory import check_memory
from twoslice.data.cells import TEXT
from twoslice.errors import InputError, listing, warn
from twoslice.inference.blame import MOST_BLAME
from twoslice.inference.evidence import Evidence
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.mixture.budget import BeamBudget, has_brief_steps
from twoslice.inference.posterior import UndecodableError
from twoslice.inference.stream import Arrival, check_next_steps
from twoslice.model.model import Model, links_within_step, warn_of_directions
from twoslice.monitoring.watch import Watch, Watched, follow, new_watched

BYTES_PER_CELL = 40  # a reading, its value, residual and blame, and the residual in its table
SUSPECTS = ("suspect_1", "suspect_2", "suspect_3")
JOINED = 10  # rows under the limit within one alarm, at most: the memory of the charts
BEFORE, WIDE = 500, 100  # rows that show what was usual; variables, past which those are thinned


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


def watch_table(start: Watch, evidence: Evidence, threads: int) -> Watched:
    """The results by row."""
    whole, size = new_watched(*evidence.readings.shape), len(evidence.model.variables)

    def watch_sequence(index: int) -> bool:
        span, readings = evidence.spans[index], evidence.by_step(index, evidence.readings)
        values = evidence.by_step(index)
        rows = Watched._make(part[span] for part in whole)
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
        return after.budget.lost_precision

    indices = range(len(evidence.spans))
    task = "Sequences" if len(indices) > 1 else ""
    if any(run_job(lambda: parallel_map(watch_sequence, indices, threads, task))):
        warn(PRECISION_LOST)
    return whole


def result_tables(evidence: Evidence, watched: Watched, limit: float) -> dict[str, pd.DataFrame]:
    """Those of `Monitored`."""
    model, sequences = evidence.model, evidence.sequences
    scores, blame = np.fmax(watched.scores, 0), watched.blame
    keys = pd.DataFrame({"sequence": sequences.labels, "time": sequences.times})
    steps = keys.assign(
        log_likelihood=watched.log_likelihoods + evidence.log_jacobians,
        score=scores,
        alarm=scores > limit,
        suspect=_suspect_names(model, blame.argmax(axis=1), scores),
        scored=~np.isnan(watched.scores),
    )
    names = pd.Index(model.variables)
    given = names.isin([*model.observed, *sequences.table.frame.columns])
    residuals = _columns(watched.residuals, names, given & names.isin(model.continuous))
    rows, variables = np.divmod(np.flatnonzero(watched.adapted), len(names))
    return {
        "steps": steps,
        "residuals": pd.concat([keys, residuals], axis=1),
        "alarms": _alarm_table(evidence, steps, blame),
        "blame": pd.concat([keys, _columns(blame, names, given)], axis=1),
        "adapted": keys.iloc[rows].assign(variable=names[variables]).reset_index(drop=True),
    }


def watch_step(model: Model, before: Watch, arrival: Arrival) -> tuple[Watch, dict[str, Any]]:
    """The watch after a stream's next step, and the step's row of `Monitored.steps`."""
    readings, values = arrival.by_step()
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
    if names := watched.adapted.any() and listing(compress(model.variables, watched.adapted[-1])):
        warn(f"from {arrival.keys['time']} on, the change in {names} is taken as normal")
    return after, arrival.keys | {
        "log_likelihood": float(watched.log_likelihoods[-1] + log_jacobian),
        "score": score if score > 0 else 0.0,
        "alarm": score > before.norms.limit,
        "suspect": model.variables[watched.blame[-1].argmax()] if score > 0 else None,
        "scored": score >= 0,
    }


def rank_causes(evidence: Evidence, blame: pd.DataFrame, times: Any, label: object) -> pd.DataFrame:
    """As `Monitored.causes`."""
    sequences, names, readings = evidence.sequences, evidence.model.variables, evidence.readings
    start, end = map(sequences.position_of, times)
    is_chosen = (blame.sequence.astype(str) == str(label)) | (label is None)
    rows = np.flatnonzero(is_chosen & pd.Series(sequences.positions).between(start, end).array)
    if blame.sequence.iloc[rows].nunique() != 1:
        cause = "give one as `sequence`" if len(rows) else "there are none"
        raise InputError(f"the rows from {times[0]} to {times[1]} must be of one sequence; {cause}")
    cells = np.array(blame.reindex(columns=names, fill_value=0.0), order="C")
    (scores,) = run_job(lambda: _causes(cells, readings, rows[:1], rows[-1:], sequences.starts))
    ranking = pd.DataFrame({"variable": names, "score": scores})[np.isin(names, blame.columns)]
    return ranking.sort_values("score", ascending=False, kind="stable", ignore_index=True)


@kernel
def _causes(blame: Floats, readings: Floats, firsts: Ints, lasts: Ints, starts: Ints) -> Floats:
    """A cause has a broken mechanism, as its descendants have not, and is far from where it was."""
    scores, size = np.zeros((len(firsts), blame.shape[1])), blame.shape[1]
    for number, first in enumerate(firsts):
        origin = max(starts[np.searchsorted(starts, first, "right") - 1], first - BEFORE)
        counts, centres, squares = np.zeros(size), np.zeros(size), np.zeros(size)
        for row in range(origin, first, 1 + size // WIDE):
            for v, cell in enumerate(readings[row]):
                error = cell - centres[v] if math.isfinite(cell) else 0.0
                counts[v] += math.isfinite(cell)
                centres[v] += error / max(counts[v], 1.0)
                squares[v] += error * error * (1 - 1 / max(counts[v], 1.0))
        for row in range(first, lasts[number] + 1):
            for v, cell in enumerate(readings[row]):
                distance = abs(cell - centres[v]) / math.sqrt(squares[v] / counts[v])
                if distance == math.inf and not squares[v]:  # as if this row were among the others
                    distance = math.sqrt(counts[v])
                distance = distance if counts[v] > 3 and distance < math.inf else 0.0
                scores[number, v] += min(blame[row, v], MOST_BLAME) * (1 + distance)
    return scores


def _is_brief(watch: Watch, values: Floats) -> bool:
    """Such a step is also within reach. The filter's state holds only cells that are hidden."""
    remembered = watch.filtered.means.shape[1] if watch.filtered else 0
    dimension = min(remembered + np.count_nonzero(np.isnan(values)), watch.budget.most_dimensions)
    budget = watch.budget._replace(most_dimensions=int(dimension))
    return len(values) == 1 and has_brief_steps(budget)


def _columns(values: Floats, names: pd.Index, kept: Bools) -> pd.DataFrame:
    return pd.DataFrame(values if kept.all() else values[:, kept], columns=names[kept], copy=False)


def _suspect_names(model: Model, variables: Ints, blame: Floats) -> pd.Series:
    """Empty where the variable has no blame at all."""
    names = pd.array(model.variables, dtype=TEXT)
    return pd.Series(names.take(np.where(blame > 0, variables, -1), allow_fill=True))


def _alarm_table(evidence: Evidence, steps: pd.DataFrame, blame: Floats) -> pd.DataFrame:
    """A row for each incident: the alarms of a sequence that lie close together."""
    model, starts, rows = evidence.model, evidence.sequences.starts, np.flatnonzero(steps.alarm)
    begins = np.diff(starts.searchsorted(rows, "right"), prepend=0) > 0
    begins |= np.diff(evidence.steps[rows], prepend=0) > JOINED + 1
    firsts, lasts = rows[begins], rows[np.roll(begins, -1)]
    totals = run_job(lambda: _causes(blame, evidence.readings, firsts, lasts, starts))
    totals = np.pad(totals, [(0, 0), (0, len(SUSPECTS))])
    ranked = np.argsort(-totals, axis=1, kind="stable")
    table = steps.iloc[firsts, :2].set_axis(["sequence", "start"], axis=1)
    table = table.reset_index(drop=True).assign(end=steps.time.array[lasts])
    table["peak"] = np.maximum.reduceat(steps.score.to_numpy()[rows], np.flatnonzero(begins))
    for column, variables in zip(SUSPECTS, ranked.T, strict=False):
        table[column] = _suspect_names(model, variables, totals[np.arange(len(totals)), variables])
    links = links_within_step(model)
    warn_of_directions(links, "the blame on", table.suspect_1)
    joined = {name: "; ".join(edges) for name, edges in links.items()}
    return table.assign(rests_on=table.suspect_1.map(joined).astype(TEXT))
