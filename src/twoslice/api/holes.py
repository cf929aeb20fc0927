"""Refusing steps that hide too much for `beam`, with their place and what to do."""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.data.sequences import Sequences
from twoslice.errors import InputError
from twoslice.inference.mixture.budget import BeamBudget, excess, first_excess, is_within_reach

SMALLER_MODEL = "a model with fewer hidden variables or shorter lags"


def check_holes(
    budget: BeamBudget,
    sequences: Sequences,
    span: slice,
    shown: Bools,
    evidence: Floats,
    *,
    first: int = 0,
    instead: str = "",
) -> None:
    """For the sequence in the rows `span`. `evidence` has its steps from `first` on.

    `instead` is a method that takes them as they are.
    """
    if is_within_reach(budget, evidence):
        return
    other = f", or use {instead}" * bool(instead)
    unread = np.where(np.isnan(evidence).all(axis=0), np.nan, 0)
    if excess(budget, np.tile(unread, (min(len(evidence), budget.network.depth + 1), 1))):
        raise InputError(f"{excess(budget, evidence)}; use {instead or SMALLER_MODEL}")
    step = first_excess(budget, evidence)
    place = sequences.table.place(span.start + int(shown[: first + step].sum()))
    if shown[max(first + step - budget.network.depth, 0) : first + step + 1].all():
        place = f"at {place}"
        advice = "fill in cells, or drop such rows and split the sequence there"
    else:
        place = f"at the gap before {place}"
        advice = "split the sequence at its gaps"
    raise InputError(f"{place}, {excess(budget, evidence[: step + 1])}; {advice}{other}")


def check_next_steps(budget: BeamBudget, evidence: Floats) -> None:
    """For a stream."""
    if not is_within_reach(budget, evidence):
        raise InputError(
            f"{excess(budget, evidence)}; give more readings, start afresh after a gap, or "
            f"use {SMALLER_MODEL}"
        )
