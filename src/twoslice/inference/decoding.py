"""Decoding a table's sequences, into the two tables of `Decoded`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints, parallel_map, run_job
from twoslice.compute.draws import generator
from twoslice.compute.memory import check_memory
from twoslice.data.table import Table
from twoslice.data.values import state_numbers
from twoslice.errors import InputError, at, check_distinct, option, warn
from twoslice.inference.evidence import MISFITTING, Evidence
from twoslice.inference.exact import with_path
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.methods import (
    Decoder,
    batch_size,
    decode_batch,
    decode_sequence,
    path_log_joint,
)
from twoslice.inference.mixture.budget import BeamBudget, is_within_reach
from twoslice.inference.mixture.fading import with_fading
from twoslice.inference.options import check_length, check_reach, mean_field
from twoslice.inference.outliers import FAR, Outliers, find_outliers, without_spikes
from twoslice.inference.posterior import (
    MEAN,
    VARIANCE,
    Posterior,
    UndecodableError,
    hidden_variables,
    marginal_starts,
)
from twoslice.model.model import Model

UNDECODED = -1  # the class on the path of a sequence that has no answer
SHORT = 1000  # steps; a longer sequence gains nothing from sharing its preparation
FEW_EFFECTIVE_SAMPLES = 30


@dataclass
class _Rows:
    """The answers for all the table's rows. Each sequence fills in its own."""

    starts: Ints  # as in `Posterior`, for the variables that any row hides
    path: Ints
    marginals: Floats


class _Outcome(NamedTuple):
    """A sequence's cells of `Decoded.sequences`, and in the last two, what to warn of."""

    log_joint: float = np.nan
    log_evidence: float = np.nan
    exact: bool = False
    status: str = "ok"
    effective_samples: float = np.nan
    warnings: tuple[str, ...] = ()
    outliers: Outliers | None = None


def decode_table(
    decoder: Decoder, budget: BeamBudget, evidence: Evidence, threads: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, Ints]:
    """Returns `Decoded.steps`, `Decoded.sequences` and each row's class.

    Every method takes the model's network from `budget`, and only `beam` uses the rest of it.
    """
    model, count = evidence.model, len(evidence.values)
    batches = _checked_batches(decoder, budget, evidence)
    evidence.warn_of_gaps()

    # One array holds all rows' marginals, and `starts` says where each variable's columns begin.
    starts = marginal_starts(budget.network, hidden_variables(evidence.empty))
    columns = name_columns(model, starts)
    floats = (count + max(evidence.lengths)) * (len(columns) + len(model.variables))
    check_memory(f"{count:,} rows and their posteriors", 8 * floats)
    rows = _Rows(starts, np.empty(count, np.int64), np.empty((count, len(columns))))

    # Threads share the sequences if there are enough, and otherwise each one's samples.
    by_sequence = decoder.method == "beam" or len(evidence.spans) >= 2 * threads
    sequence_threads, sample_threads = (threads, 1) if by_sequence else (1, threads)
    work = partial(_decode_alike, decoder, budget, evidence, rows, sample_threads, seed)
    task = "Sequences" if len(evidence.spans) > 1 else ""
    by_batch = run_job(lambda: parallel_map(work, batches, sequence_threads, task))
    by_index = dict(zip(chain(*batches), chain(*by_batch), strict=True))
    outcomes = [by_index[index] for index in range(len(by_index))]

    _warn_of_sequences(outcomes)
    _warn_of_outliers(evidence, outcomes)
    readings = evidence.readings
    finish_marginals(model, starts, rows.marginals, readings, evidence.empty, evidence.times)
    return _step_table(evidence, rows, columns), _sequence_table(evidence, outcomes), rows.path


def class_column(evidence: Evidence) -> Floats:
    """Each row's state number, or NaN. It is empty if there are no labels, or they are evidence."""
    model, table = evidence.model, evidence.sequences.table
    if not (name := model.class_variable) or name not in table.frame or evidence.known_labels:
        return np.empty(0)
    with at(evidence.source):
        return state_numbers(table, name, model.discrete[name])


def accuracy(path: Ints, labels: Floats) -> float | None:
    scored = len(labels) and np.count_nonzero((path != UNDECODED) & ~np.isnan(labels))
    return float(np.count_nonzero(path == labels) / scored) if scored else None


def log_joint_of(budget: BeamBudget, evidence: Evidence, labels: list[object]) -> float:
    """log p(labels, readings), for a table of one sequence and a label for each of its rows."""
    name = evidence.model.variables[budget.network.target]
    with at("labels"):
        if len(labels) != len(evidence.values):
            raise InputError(f"there are {len(labels):,}, for {len(evidence.values):,} rows")
        table = Table(pd.DataFrame({name: labels}, dtype=object))
        path = evidence.by_step(0, state_numbers(table, name, evidence.model.discrete[name]))
    values, budget = evidence.by_step(0), budget.watching_precision()
    check_reach(budget, with_path(budget.network, values, path))
    evidence.warn_of_gaps()
    shown = evidence.shown(0)
    log_joint = run_job(lambda: path_log_joint(with_fading(budget, values, shown), values, path))
    if budget.lost_precision:
        warn(PRECISION_LOST)
    return log_joint + float(evidence.log_jacobians.sum())


def name_columns(model: Model, starts: Ints) -> dict[str, int]:
    """Each column's entry among marginals with these starts. The class's columns come first."""
    columns: list[tuple[str, int]] = []
    ranked = sorted(enumerate(model.variables), key=lambda each: each[1] != model.class_variable)
    for variable, name in ranked:
        names = [f"p_{name}_{state}" for state in model.discrete.get(name, ())]
        entries = range(starts[variable], starts[variable + 1])
        columns += zip(names or [f"mean_{name}", f"sd_{name}"], entries, strict=False)
    headings = [model.class_variable, *(name for name, _ in columns)]
    check_distinct("the model's names would give the output column", headings)
    return dict(columns)


def finish_marginals(
    model: Model, starts: Ints, marginals: Floats, readings: Floats, empty: Bools, times: Floats
) -> None:
    """In place: the table's units, deviations for variances, and readings without rounding."""
    stored, discrete = np.flatnonzero(np.diff(starts)), len(model.discrete)
    for variable in stored[stored < discrete].tolist():
        chances = marginals[:, starts[variable] : starts[variable + 1]]
        seen = np.flatnonzero(~empty[:, variable])
        seen = seen[~np.isnan(chances[seen, 0])]  # a sequence with no answer stays empty
        np.minimum(chances, 1, out=chances)
        chances[seen] = readings[seen, variable, None] == np.arange(chances.shape[1])
    if continuous := stored[stored >= discrete].tolist():
        means, spreads = (marginals[:, starts[discrete] + part :: 2] for part in (MEAN, VARIANCE))
        names, given = [model.variables[each] for each in continuous], readings[:, continuous]
        shifts = model.baseline_at(times, names)
        means[:], spreads[:] = model.restore_moments(means, np.sqrt(spreads), shifts, names)
        read = ~(np.isnan(given) | np.isnan(spreads))
        means[read], spreads[read] = given[read], 0


def _checked_batches(decoder: Decoder, budget: BeamBudget, evidence: Evidence) -> list[list[int]]:
    """The sequences' positions, in batches that have the same gaps and empty cells."""
    groups: dict[object, list[int]] = {}
    for index, span in enumerate(evidence.spans):
        key: object = index
        if span.stop - span.start <= SHORT:
            holes = np.packbits(evidence.empty[span])
            key = evidence.steps[span].tobytes(), holes.tobytes()
        groups.setdefault(key, []).append(index)
    batches = []
    for alike in groups.values():
        # The checks see only which cells are hidden, so the first sequence stands for the rest.
        first, values = alike[0], evidence.by_step(alike[0])
        if decoder.method == "beam" and not is_within_reach(budget, values):
            instead = "" if decoder.online else mean_field(budget.network, len(values))
            evidence.check_reach(budget, first, instead=instead)
        with at(evidence.place(first)):
            check_length(decoder, budget, values)
        can_share = len(alike) > 1 and evidence.shown(first).all()
        size = batch_size(decoder, budget.network, values) if can_share else 1
        batches += [alike[start : start + size] for start in range(0, len(alike), size)]
    return batches


def _decode_alike(
    decoder: Decoder,
    budget: BeamBudget,
    evidence: Evidence,
    rows: _Rows,
    threads: int,
    seed: int,
    batch: list[int],
) -> list[_Outcome]:
    """Decode the sequences together where that is possible, and the rest one by one."""
    shown, stack = evidence.shown(batch[0]), [evidence.by_step(index) for index in batch]
    together = decode_batch(budget, np.array(stack)) if len(batch) > 1 else {}
    outcomes, hidden = [], hidden_variables(evidence.empty[evidence.spans[batch[0]]])

    def decode(index: int, values: Floats) -> Posterior:
        rng = generator(seed, f"decode {evidence.labels[index]}")
        return decode_sequence(decoder, budget, values, rng, threads, shown, hidden)

    for place, (index, values) in enumerate(zip(batch, stack, strict=True)):
        span = evidence.spans[index]
        try:
            found = together.get(place) or decode(index, values)
            outcome = _judged(budget, evidence, index, values, found)
            seen = None if decoder.online else found
            mended = without_spikes(evidence.model, budget.network, values, seen)
            if mended is not values:  # the scores stay those of the readings as they are
                found = decode(index, mended)
                path = np.where(shown, found.path, np.nan)
                faded = with_fading(budget, values, shown)
                joint = path_log_joint(faded, values, path) if seen else np.nan
                outcome = outcome._replace(log_joint=joint)
            outcomes.append(outcome)
            _copy_rows(found, shown, rows, span)
        except UndecodableError as error:
            status = str(error)
            if conflict := evidence.find_conflict(budget, index):
                time, cause = evidence.sequences.times.iloc[conflict[0]], conflict[1]
                status = f"impossible evidence at step {time}: {cause}"
            outcomes.append(_Outcome(status=status))
            rows.path[span], rows.marginals[span] = UNDECODED, np.nan
    return outcomes


def _judged(
    budget: BeamBudget, evidence: Evidence, index: int, values: Floats, found: Posterior
) -> _Outcome:
    log_evidence, samples = found.log_evidence, found.effective_samples
    warnings, outliers = found.warnings, None
    # A sampler that has collapsed finds even the model's own data improbable.
    if not samples < FEW_EFFECTIVE_SAMPLES:
        outliers = find_outliers(budget.network, values, found)
        if evidence.is_misfit(index, log_evidence):
            warnings += (MISFITTING,)
    return _Outcome(found.log_joint, log_evidence, found.exact, "ok", samples, warnings, outliers)


def _copy_rows(found: Posterior, shown: Bools, rows: _Rows, span: slice) -> None:
    """From a sequence's steps to its rows of the table, in which more variables may be hidden."""
    steps = slice(None) if span.stop - span.start == len(shown) else shown
    if found.marginals.shape == rows.marginals.shape and len(shown) == span.stop - span.start:
        rows.path, rows.marginals = found.path, found.marginals  # the only sequence needs no copy
        return
    entries: slice | Bools = slice(None)
    if found.starts[-1] != rows.starts[-1]:
        rows.marginals[span] = 0
        entries = np.repeat(np.diff(found.starts) > 0, np.diff(rows.starts))
    rows.path[span], rows.marginals[span, entries] = found.path[steps], found.marginals[steps]


def _step_table(evidence: Evidence, rows: _Rows, columns: dict[str, int]) -> pd.DataFrame:
    keys = {"sequence": evidence.sequences.labels, "time": evidence.sequences.times}
    if name := evidence.model.class_variable:
        states = pd.array(evidence.model.discrete[name], dtype="str")
        keys[name] = states.take(rows.path, allow_fill=rows.path.min() == UNDECODED)
    entries = list(columns.values())
    marginals = rows.marginals if entries == sorted(entries) else rows.marginals[:, entries]
    # Names come last, as joining tables by name would be much of a short sequence's time.
    parts = [pd.Series(key, copy=False) for key in keys.values()]
    table = pd.concat([*parts, pd.DataFrame(marginals, copy=False)], axis=1, ignore_index=True)
    table.columns = [*keys, *columns]
    return table


def _sequence_table(evidence: Evidence, outcomes: Sequence[_Outcome]) -> pd.DataFrame:
    first_rows = evidence.sequences.starts
    table: dict[str, Any] = {"sequence": evidence.labels, "steps": np.diff(first_rows)}
    table |= zip(_Outcome._fields, map(list, zip(*outcomes, strict=True)), strict=True)
    del table["warnings"], table["outliers"]
    log_jacobians = np.add.reduceat(evidence.log_jacobians, first_rows[:-1])
    table |= {name: log_jacobians + table[name] for name in ("log_joint", "log_evidence")}
    return pd.DataFrame(table, copy=False)


def _warn_of_sequences(outcomes: Sequence[_Outcome]) -> None:
    total, samples = len(outcomes), (each.effective_samples for each in outcomes)
    if few := [count for count in samples if count < FEW_EFFECTIVE_SAMPLES]:
        warn(
            f"in {len(few):,} of {total:,} sequences fewer than {FEW_EFFECTIVE_SAMPLES} samples "
            f"carry the weight (at worst {min(few):.1f}), so the answer is unreliable; "
            f"use {option('method', 'beam')}"
        )
    counts = Counter(warning for each in outcomes for warning in each.warnings)
    for warning, count in sorted(counts.items()):
        warn(f"in {count:,} of {total:,} sequences {warning}")


def _warn_of_outliers(evidence: Evidence, outcomes: Sequence[_Outcome]) -> None:
    if not (found := {i: each.outliers for i, each in enumerate(outcomes) if each.outliers}):
        return
    index, furthest = max(found.items(), key=lambda item: item[1].distance)
    time = evidence.sequences.times.iloc[evidence.row_at(index, furthest.step)]
    total = sum(each.total for each in found.values())
    others = f", the furthest of {total:,} readings beyond {FAR:g}" if total > 1 else ""
    warn(
        f"at step {time} of sequence {evidence.labels[index]}, "
        f"{evidence.model.variables[furthest.variable]!r} is {furthest.distance:,.3g} standard "
        f"deviations from anything that the model expects{others}; such readings can decide "
        "the answer for the steps around them, so empty any cell that is a glitch"
    )
