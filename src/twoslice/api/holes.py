"""Refusing steps that hide too much for `beam`, with their place and what to do."""

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.data.sequences import Sequences
from twoslice.errors import InputError
from twoslice.inference.mixture.plan import Plan, excess, first_excess, is_within_reach

SMALLER_MODEL = "a model with fewer hidden variables or shorter lags"


def check_holes(
    plan: Plan,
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
    if is_within_reach(plan, evidence):
        return
    other = f", or use {instead}" * bool(instead)
    unread = np.where(np.isnan(evidence).all(axis=0), np.nan, 0)
    if excess(plan, np.tile(unread, (min(len(evidence), plan.network.depth + 1), 1))):
        raise InputError(f"{excess(plan, evidence)}; use {instead or SMALLER_MODEL}")
    step = first_excess(plan, evidence)
    place = sequences.table.place(span.start + int(shown[: first + step].sum()))
    if shown[max(first + step - plan.network.depth, 0) : first + step + 1].all():
        place = f"at {place}"
        advice = "fill in cells, or drop such rows and split the sequence there"
    else:
        place = f"at the gap before {place}"
        advice = "split the sequence at its gaps"
    raise InputError(f"{place}, {excess(plan, evidence[: step + 1])}; {advice}{other}")


def check_next_steps(plan: Plan, evidence: Floats) -> None:
    """For a stream."""
    if not is_within_reach(plan, evidence):
        raise InputError(
            f"{excess(plan, evidence)}; give more readings, start afresh after a gap, or "
            f"use {SMALLER_MODEL}"
        )
