"""From a model and a user's table to class sequences and posteriors."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from twoslice.api.evidence import (
    check_overlap,
    describe_conflict,
    group_alike,
    place_in_time,
    read_variables,
    shown_steps,
    with_gaps,
)
from twoslice.api.holes import check_holes
from twoslice.api.showing import Shown, Variables
from twoslice.api.steps import UNDECODED, copy_rows, finish_marginals, name_columns, step_table
from twoslice.compute import Bools, Floats, Ints, parallel_map, run_job, thread_count
from twoslice.compute.draws import generator
from twoslice.compute.memory import check_memory
from twoslice.data.layout import Codes, Names, make_layout
from twoslice.data.sequences import Sequences, read_sequences
from twoslice.data.table import Data, source_name
from twoslice.errors import InputError, at, check_count, option, warn
from twoslice.inference.batches import batch_size, decode_batch
from twoslice.inference.conflicts import first_conflict
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.budget import BeamBudget, is_within_reach, make_budget
from twoslice.inference.options import (
    check_applies,
    check_length,
    choose_decoder,
    choose_effort,
    mean_field,
)
from twoslice.inference.outliers import FAR, Outliers, find_outliers
from twoslice.inference.posterior import Posterior, UndecodableError, marginal_starts
from twoslice.model.model import Model, check_model
from twoslice.model.network import NO_CLASS, compile_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEW_EFFECTIVE_SAMPLES = 30
MISFIT = 50  # nats for each reading: the cost of lying ten standard deviations out
MISFITTING = (
    "the readings are far from all that the model expects, so the answer is unreliable; "
    "check their units, and for codes such as -9999"
)


@dataclass(frozen=True, eq=False)
class Decoded(Shown):
    """What `decode` returns; see its example. docs/decoding.md explains the columns.

    Attributes:
        steps: For each row of the data, its class on the path and the hidden variables' marginals.
        sequences: For each sequence, its `log_joint`, `log_evidence` and `status`, among others.
        accuracy: The share of the class column's filled cells that the paths match, or None.
    """

    steps: pd.DataFrame
    sequences: pd.DataFrame
    accuracy: float | None
    _readings: pd.DataFrame = field(repr=False)  # the evidence as numbers, row by row with `steps`
    _labels: Floats = field(repr=False)  # the class column likewise, where it is not evidence
    _follows_gap: Bools = field(repr=False)
    _model: Model = field(repr=False)

    def plot(self, variables: Variables = None, *, sequence: object = None) -> "Figure":
        """Draw one sequence's decoded classes beside its labels, with readings and posteriors.

        Args:
            variables: One or several, up to 24. By default, the four readings that say most of
                the class, and three hidden variables.
            sequence: Its label. By default, the first that has an answer.

        Returns:
            A matplotlib figure.

        Example:
            >>> import twoslice
            >>> model = twoslice.load_model("examples/season.yaml")
            >>> decoded = twoslice.decode(model, twoslice.simulate(model, length=50))
            >>> figure = decoded.plot("humidity_sensor")
        """
        return self._draw("decoded", variables, sequence)


class _Batch(NamedTuple):
    members: list[int]  # the sequences' numbers
    shown: Bools


def decode(
    model: Model,
    data: Data,
    *,
    method: str = "beam",
    effort: float | None = None,
    online: bool = False,
    known_labels: bool = False,
    belief: str | None = None,
    group: int | None = None,
    samples: int | None = None,
    sequence: Names = None,
    time: Names = None,
    time_format: str | None = None,
    long: tuple[str, str] | None = None,
    missing: Codes = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Decoded:
    """Find each sequence's most probable classes, and the posteriors of all that is hidden.

    Args:
        model: From `load_model` or `learn`.
        data: A DataFrame, a file's path, an array, or a list of these, with a row for each step.
        method: "beam" for any length, "exact" for few steps, "grouped" or "iterative".
        effort: From 0.01 to 1,000, and 1 by default. More makes beam slower and closer to exact.
        online: Whether each row of beam's result uses only the evidence up to its own step.
        known_labels: Whether the class column is evidence. Otherwise it only gives the accuracy.
        belief: For grouped and iterative: "is" (importance sampling; the default), "vmp", "exact".
        group: How many steps' classes grouped takes as one variable; 2 by default.
        samples: How many "is" draws in each belief update; 10,000 by default.
        sequence: The column that tells sequences apart; by default `sequence`, if there is one.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model's own need no repeating.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of text files; UTF-8 by default.
        threads: All cores by default. It changes no result.
        seed: The seed of the draws of "is".

    Returns:
        A `Decoded`. A sequence with no answer gets the cause as its status.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/finances.yaml")
        >>> twoslice.decode(model, twoslice.simulate(model, length=2)).steps.situation.tolist()
        ['good', 'bad']
    """
    check_model(model)
    decoder = choose_decoder(method, belief, group, samples, effort, online)
    threads = thread_count(threads)
    check_count("seed", seed, least=0)
    if known_labels and model.class_variable is None:
        raise InputError(f"{option('known_labels', True)} needs a model with a class")
    budget = make_budget(compile_model(model), choose_effort(effort))
    check_applies(decoder, model, budget.network)
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    sequences = read_sequences(data, layout, model)
    with at(source_name(data)):
        check_overlap(model, sequences.table.frame.columns.tolist(), known_labels)
        values = read_variables(model, sequences.table)
        sequences, baseline = place_in_time(model, sequences)
        classes = np.full(len(values), np.nan)
        if (target := budget.network.target) != NO_CLASS and not known_labels:
            classes[:], values[:, target] = values[:, target], np.nan
        spans, labels = sequences.spans(), sequences.labels.iloc[sequences.starts[:-1]].tolist()
        batches: list[_Batch] = []
        for alike in group_alike(sequences, values):
            with at(f"sequence {labels[alike[0]]}"):
                batches += _checked_batches(decoder, budget, sequences, values, alike)
    if gaps := sequences.describe_gaps():
        warn(gaps)
    starts = marginal_starts(budget.network, np.isnan(np.einsum("ij->j", values)))
    columns, longest = name_columns(model, starts), max(len(batch.shown) for batch in batches)
    numbers = (len(values) + longest) * (len(columns) + len(model.variables))
    check_memory(f"{len(values):,} rows and their posteriors", 8 * numbers)
    path, marginals = np.empty(len(values), np.int64), np.zeros((len(values), len(columns)))
    # Threads share the sequences if there are enough, and otherwise each one's samples.
    by_sequence = method == "beam" or len(spans) >= 2 * threads
    outer, inner = (threads, 1) if by_sequence else (1, threads)
    warnings: dict[int, tuple[str, ...]] = {}
    outliers: dict[int, Outliers] = {}  # by the row of each sequence's furthest

    rows: dict[int, dict[str, object]] = {}
    least_log_density = budget.network.log_peaks.min() - MISFIT

    def evidence_of(index: int, shown: Bools) -> Floats:
        span = spans[index]
        return with_gaps(values[span] if baseline is None else values[span] - baseline[span], shown)

    def decode_together(batch: _Batch) -> None:
        stack = [evidence_of(index, batch.shown) for index in batch.members]
        answers = decode_batch(budget, np.array(stack)) if stack[1:] else {}
        for turn, index in enumerate(batch.members):
            rows[index] = decode_rows(index, batch.shown, stack[turn], answers.get(turn))

    def decode_rows(
        index: int, shown: Bools, evidence: Floats, found: Posterior | None
    ) -> dict[str, object]:
        """Fills in one sequence's rows, and returns its row of `Decoded.sequences`."""
        span = spans[index]
        try:
            if found is None:
                rng = generator(seed, f"decode {labels[index]}")
                found = decode_sequence(decoder, budget, evidence, rng, inner, shown)
            status, log_evidence = "ok", found.log_evidence
        except UndecodableError as error:
            empty = np.full((len(shown), len(columns)), np.nan)
            found = Posterior(empty, starts, np.full(len(shown), UNDECODED))
            status, log_evidence = str(error), np.nan
            if conflict := first_conflict(budget, evidence):
                row = span.start + int(shown[: conflict.step].sum())
                cause = describe_conflict(model, conflict.variable, values[row, conflict.variable])
                status = f"impossible evidence at step {sequences.times.iloc[row]}: {cause}"
        copy_rows(found, shown, starts, path[span], marginals[span])
        count = np.count_nonzero(~np.isnan(evidence))
        # A sampler that has collapsed finds even the model's own data improbable.
        collapsed = found.effective_samples < FEW_EFFECTIVE_SAMPLES
        misfit = log_evidence < count * least_log_density - 1
        warnings[index] = found.warnings + (MISFITTING,) * bool(misfit and not collapsed)
        is_sound = status == "ok" and not collapsed
        if is_sound and (far := find_outliers(budget.network, evidence, found)):
            outliers[span.start + int(shown[: far.step].sum())] = far
        scores = {"log_joint": found.log_joint, "log_evidence": log_evidence, "exact": found.exact}
        return scores | {"status": status, "effective_samples": found.effective_samples}

    task = "Sequences" * (len(spans) > 1)
    run_job(lambda: parallel_map(decode_together, batches, outer, task))
    summaries = pd.DataFrame([rows[index] for index in range(len(spans))])
    summaries.insert(0, "sequence", labels)
    summaries.insert(1, "steps", np.diff(sequences.starts))
    _warn_of_sequences(summaries.effective_samples, warnings.values())
    if outliers:
        _warn_of_outliers(model, sequences, outliers)
    finish_marginals(model, starts, marginals, values, baseline)
    keys = {"sequence": sequences.labels, "time": sequences.times}
    steps = step_table(model, keys, path, columns, marginals)
    readings = pd.DataFrame(values, columns=model.variables, copy=False)
    accuracy, follows_gap = _accuracy(path, classes), sequences.skipped > 0
    return Decoded(steps, summaries, accuracy, readings, classes, follows_gap, model)


def _checked_batches(
    decoder: Decoder, budget: BeamBudget, sequences: Sequences, values: Floats, alike: list[int]
) -> list[_Batch]:
    """The checks see only which cells are hidden, so the first sequence stands for the rest."""
    span = slice(*sequences.starts[alike[0] : alike[0] + 2].tolist())
    shown = shown_steps(sequences, span, values.shape[1])
    evidence = with_gaps(values[span], shown)
    if decoder.method == "beam" and not is_within_reach(budget, evidence):
        instead = "" if decoder.online else mean_field(budget.network, len(shown))
        check_holes(budget, sequences, span, shown, evidence, instead=instead)
    check_length(decoder, budget, evidence)
    size = batch_size(decoder, budget.network, evidence) if alike[1:] and shown.all() else 1
    return [_Batch(alike[first : first + size], shown) for first in range(0, len(alike), size)]


def _warn_of_sequences(effective_samples: pd.Series, warnings: Iterable[tuple[str, ...]]) -> None:
    total = len(effective_samples)
    if few := (effective_samples < FEW_EFFECTIVE_SAMPLES).sum():
        warn(
            f"in {few:,} of {total:,} sequences fewer than {FEW_EFFECTIVE_SAMPLES} samples carry "
            f"the weight (at worst {effective_samples.min():.1f}), so the answer is unreliable; "
            f"use {option('method', 'beam')}"
        )
    for warning, count in sorted(Counter(chain(*warnings)).items()):
        warn(f"in {count:,} of {total:,} sequences {warning}")


def _warn_of_outliers(model: Model, sequences: Sequences, outliers: dict[int, Outliers]) -> None:
    row = max(sorted(outliers), key=lambda row: outliers[row].distance)
    total = sum(each.total for each in outliers.values())
    others = f", the furthest of {total:,} readings beyond {FAR:g}" if total > 1 else ""
    warn(
        f"at step {sequences.times.iloc[row]} of sequence {sequences.labels.iloc[row]}, "
        f"{model.variables[outliers[row].variable]!r} is {outliers[row].distance:,.3g} standard "
        f"deviations from anything that the model expects{others}; one such reading can decide "
        "the answer for the steps around it, so empty its cell if it is a glitch"
    )


def _accuracy(path: Ints, classes: Floats) -> float | None:
    scored = np.count_nonzero((path != UNDECODED) & ~np.isnan(classes))
    return float(np.count_nonzero(path == classes) / scored) if scored else None
