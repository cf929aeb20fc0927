"""From a model and a user's table to class sequences and posteriors."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.api.evidence import check_overlap, read_variables, unroll
from twoslice.api.steps import UNDECODED, posterior_columns, step_table
from twoslice.compute import Floats, Ints, parallel_map, run_job, thread_count
from twoslice.compute.memory import check_memory
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, source_name
from twoslice.errors import InputError, at, check_count, option, warn
from twoslice.inference.beliefs import UndecodableError
from twoslice.inference.feasibility import impossibility
from twoslice.inference.mixture.plan import make_plan
from twoslice.inference.options import (
    Beam,
    check_applies,
    check_length,
    choose_decoder,
    choose_effort,
)
from twoslice.inference.solving import solve
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model
from twoslice.stats.draws import generator

FEW_EFFECTIVE_SAMPLES = 30
MISFIT = 50  # nats for each reading: what lying ten deviations out costs
MISFITTING = (
    "the readings are far from all that the model expects, so the answer is unreliable; "
    "check their units, and for codes such as -9999"
)


@dataclass(frozen=True, eq=False)
class Decoded:
    steps: pd.DataFrame
    sequences: pd.DataFrame
    accuracy: float | None  # the share of the class column's filled cells that the paths match
    _readings: pd.DataFrame  # the evidence as numbers, row by row with `steps`


class _Summary(NamedTuple):
    log_joint: float = math.nan
    log_evidence: float = math.nan
    exact: bool = False
    status: str = "ok"
    effective_samples: float = math.nan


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
    sequence: str | None = None,
    time: str | None = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Decoded:
    """Find each sequence's most probable classes, and the posteriors of all that is hidden.

    `data` is a DataFrame, a file's path, an array, or a list of these. The options are those of
    `twoslice decode`. A sequence with no answer gets the cause as its status.
    """
    check_model(model)
    decoder = choose_decoder(method, belief, group, samples, effort, online)
    threads = thread_count(threads)
    check_count("seed", seed, least=0)
    if known_labels and model.class_variable is None:
        raise InputError(f"{option('known_labels', True)} needs a model with a class")
    plan = make_plan(compile_model(model), choose_effort(effort))
    check_applies(decoder, model, plan.network)
    sequences = read_sequences(data, sequence, time, ignore, even, encoding, model.variables)
    with at(source_name(data)):
        check_overlap(model, sequences.table.frame.columns.tolist(), known_labels)
        values, classes = read_variables(model, sequences.table, known_labels)
        spans, labels = sequences.spans(), sequences.labels.iloc[sequences.starts[:-1]].tolist()
        for label, span in zip(labels, spans, strict=True):
            with at(f"sequence {label}"):
                check_length(decoder, plan, unroll(sequences, values, span).evidence)
    if gaps := sequences.describe_gaps():
        warn(gaps)
    columns = posterior_columns(model, np.isnan(np.einsum("ij->j", values)))
    longest = max(int((sequences.skipped[span] + 1).sum()) for span in spans)
    numbers = (len(values) + longest) * (len(columns.names) + len(model.variables))
    check_memory(f"{len(values):,} rows and their posteriors", 8 * numbers)
    path, posteriors = np.empty(len(values), np.int64), np.empty((len(values), len(columns.names)))
    # Threads share the sequences if there are enough, and otherwise each one's samples.
    by_sequence = isinstance(decoder, Beam) or len(spans) >= 2 * threads
    outer, inner = (threads, 1) if by_sequence else (1, threads)
    doubts: dict[int, tuple[str, ...]] = {}

    def fill(index: int) -> _Summary:
        span = spans[index]
        evidence, shown = unrolled = unroll(sequences, values, span)
        times = sequences.times.iloc[span]
        try:
            # Samplers and mean field would miss what is impossible. Beam only needs it named.
            if not isinstance(decoder, Beam) and (
                cause := impossibility(model, plan.network, unrolled, times)
            ):
                raise UndecodableError(cause)
            rng = generator(seed, f"decode {labels[index]}")
            found = solve(decoder, plan, unrolled, columns, rng, inner)
        except UndecodableError as error:
            path[span], posteriors[span] = UNDECODED, np.nan
            return _Summary(
                status=impossibility(model, plan.network, unrolled, times) or str(error)
            )
        rows = slice(None) if len(evidence) == len(times) else shown
        path[span], posteriors[span] = found.path[rows], found.posteriors[rows]
        count = evidence.size - np.count_nonzero(np.isnan(evidence))
        # A sampler that has collapsed finds even the model's own data improbable.
        collapsed = found.effective_samples < FEW_EFFECTIVE_SAMPLES
        misfit = found.log_evidence < count * (plan.network.log_peaks.min() - MISFIT) - 1
        doubts[index] = found.doubts + (MISFITTING,) * bool(misfit and not collapsed)
        return _Summary(
            found.log_joint, found.log_evidence, found.exact, "ok", found.effective_samples
        )

    task = "Sequences" * (len(spans) > 1)
    summaries = pd.DataFrame(run_job(lambda: parallel_map(fill, range(len(spans)), outer, task)))
    summaries.insert(0, "sequence", labels)
    summaries.insert(1, "steps", np.diff(sequences.starts))
    _warn_of_doubts(summaries.effective_samples, doubts.values())
    keys = {"sequence": sequences.labels, "time": sequences.times}
    steps = step_table(model, keys, path, columns, posteriors, values)
    readings = pd.DataFrame(values, columns=model.variables, copy=False)
    return Decoded(steps, summaries, _accuracy(path, classes), readings)


def _warn_of_doubts(effective_samples: pd.Series, doubts: Iterable[tuple[str, ...]]) -> None:
    total = len(effective_samples)
    if few := (effective_samples < FEW_EFFECTIVE_SAMPLES).sum():
        warn(
            f"in {few:,} of {total:,} sequences fewer than {FEW_EFFECTIVE_SAMPLES} samples carry "
            f"the weight (at worst {effective_samples.min():.1f}), so the answer is unreliable; "
            f"use {option('method', 'beam')}"
        )
    for doubt, count in sorted(Counter(chain(*doubts)).items()):
        warn(f"in {count:,} of {total:,} sequences {doubt}")


def _accuracy(path: Ints, classes: Floats) -> float | None:
    scored = np.count_nonzero((path != UNDECODED) & ~np.isnan(classes))
    return float(np.count_nonzero(path == classes) / scored) if scored else None
