"""The probability of a path that the user gives."""

from collections.abc import Iterable

import pandas as pd

from twoslice.api.evidence import (
    check_overlap,
    place_in_time,
    read_variables,
    shown_steps,
    with_gaps,
)
from twoslice.compute import run_job
from twoslice.data.layout import Codes, Names, make_layout
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, Table, source_name
from twoslice.data.values import state_numbers
from twoslice.errors import InputError, at, warn
from twoslice.inference.exact import with_path
from twoslice.inference.kalman import PRECISION_LOST
from twoslice.inference.methods import path_log_joint
from twoslice.inference.mixture.budget import make_budget
from twoslice.inference.options import check_reach, choose_effort
from twoslice.model.model import Model, check_model
from twoslice.model.network import compile_model


def score_path(
    model: Model,
    one_sequence: Data,
    labels: Iterable[object],
    *,
    effort: float | None = None,
    sequence: Names = None,
    time: Names = None,
    time_format: str | None = None,
    long: tuple[str, str] | None = None,
    missing: Codes = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
) -> float:
    """Find the probability of a given class sequence together with the readings.

    Args:
        model: A model with a class.
        one_sequence: A table of one sequence, in any form that `decode` takes.
        labels: A state for each row, in order of time as in `Decoded.steps`. None is summed out.
        effort: From 0.01 to 1,000, and 1 by default. More is slower and closer to exact.
        sequence: The column that names the sequence; by default `sequence`, if there is one.
        time: The column of times, or a list of their parts; by default `time`, or the dates.
        time_format: A `strftime` format, for times that are ambiguous or unusual.
        long: For a row for each time and variable: the column of names, and that of values.
        missing: A value that means an empty cell, or several. The model's own need no repeating.
        ignore: A column, or several, to leave out.
        even: Whether to take the rows as equally spaced, whatever their times.
        encoding: That of a text file; UTF-8 by default.

    Returns:
        log p(labels, evidence), with every other hidden variable summed out; -inf if impossible.

    Example:
        >>> import twoslice
        >>> model = twoslice.load_model("examples/season.yaml")
        >>> table = twoslice.simulate(model, length=2)
        >>> print(round(twoslice.score_path(model, table, ["winter", "spring"]), 1))
        -13.4
    """
    check_model(model)
    if (name := model.class_variable) is None:
        raise InputError("score_path needs a model with a class")
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list of states, one for each row, not {labels!r}")
    budget = make_budget(compile_model(model), choose_effort(effort))
    layout = make_layout(sequence, time, time_format, long, missing, ignore, even, encoding)
    sequences = read_sequences(one_sequence, layout, model)
    with at(source_name(one_sequence)):
        if len(spans := sequences.spans()) > 1:
            raise InputError(f"score_path takes one sequence, and there are {len(spans):,}")
        check_overlap(model, sequences.table.frame.columns.tolist())
        values = read_variables(model, sequences.table)
        sequences, baseline = place_in_time(model, sequences)
        shown = shown_steps(sequences, spans[0], len(model.variables))
    with at("labels"):
        given = Table(pd.DataFrame({name: list(labels)}, dtype=object))
        if len(given.frame) != shown.sum():
            raise InputError(f"there are {len(given.frame):,}, for {shown.sum():,} rows")
        path = with_gaps(state_numbers(given, name, model.discrete[name]), shown)
    evidence = with_gaps(values if baseline is None else values - baseline, shown)
    check_reach(budget, with_path(budget.network, evidence, path))
    if gaps := sequences.describe_gaps():
        warn(gaps)
    score = run_job(lambda: path_log_joint(budget, evidence, path))
    if budget.lost_precision:
        warn(PRECISION_LOST)
    return score
