"""What a learned model makes of a sequence's own past, before it forecasts from there."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoslice.compute import Floats, Ints
from twoslice.errors import counted, warn
from twoslice.inference.evidence import Evidence
from twoslice.model.doubt import relative_moves
from twoslice.model.model import Model

UNKNOWN_PASTS = 4  # times the longest lag, in which the model forgets how a sequence began
GLITCH = 2  # times the largest move in training
AROUND = 5  # rows, whose median is where a reading should be
RECENT = 500  # steps


def with_unknown_past(evidence: Evidence, depth: int) -> Evidence:
    """A sequence that is shorter than the lags gets empty steps first, which widen its forecast."""
    added = UNKNOWN_PASTS * depth * (np.array(evidence.lengths) < depth)
    return replace(
        evidence, steps=evidence.steps + added.repeat(np.diff(evidence.sequences.starts))
    )


def without_glitches(evidence: Evidence) -> Evidence:
    """A jump far beyond any in training counts only once the next readings bear it out."""
    model, sequences, values = evidence.model, evidence.sequences, evidence.values
    usual, largest, _ = _training_moves(model)
    jumps = np.fmax.reduce(_moves(carried_forward(values)), initial=0)
    if not len(wild := np.flatnonzero(jumps > GLITCH * largest)):
        return evidence
    owners = np.arange(len(evidence.spans)).repeat(np.diff(sequences.starts))
    by_sequence = pd.DataFrame(values[:, wild]).groupby(owners)
    sizes = by_sequence.diff().abs().groupby(owners).transform("median").to_numpy() / usual[wild]
    around = by_sequence.rolling(AROUND, 3, center=True).median().to_numpy()
    is_glitch = np.zeros(values.shape, bool)
    is_glitch[:, wild] = abs(values[:, wild] - around) > GLITCH * largest[wild] * np.fmax(sizes, 1)
    if is_glitch.any():
        row, variable = np.argwhere(is_glitch)[-1]
        warn(
            f"{evidence.source}: the forecast leaves out {counted(is_glitch.sum(), 'reading')} "
            f"that jumped further than any in training, such as {model.variables[variable]!r} in "
            f"{sequences.table.place(row)}; a jump counts once later rows bear it out"
        )
    return replace(evidence, values=np.where(is_glitch, np.nan, evidence.values))


def own_spreads(model: Model, values: Floats, ends: Ints) -> Floats:
    """Shape (ends, continuous variables): how much more the sequence moves than training did.

    It may have grown wilder of late. But a calm spell says little, so it is never taken as calmer
    than a training sequence was. A model with labels has its own account of such differences.
    """
    if model.discrete or not model.doubt:
        return np.ones((len(ends), len(model.continuous)))
    usual, largest, least = _training_moves(model)
    moves = _moves(values)
    is_known = ~np.isnan(moves)
    # A few jumps are no spread. The median takes long, and counts only where it passes the usual.
    caps = np.where(np.isnan(largest), np.inf, largest)
    wilder = 2 * (moves > usual).sum(axis=0) >= np.maximum(is_known.sum(axis=0), 1)
    for column in np.flatnonzero(wilder):
        caps[column] *= max(np.median(moves[is_known[:, column], column]) / usual[column], 1)
    np.fmax(np.minimum(moves, caps, out=moves), 0, out=moves)
    bounds = np.array([ends - 1, (ends - 1 - RECENT).clip(0)])
    whole, starts = np.stack([_sums_before(part, bounds) for part in (moves, is_known)], axis=1)
    sizes = [relative_moves(totals, counts, usual) for totals, counts in (whole, whole - starts)]
    return np.fmax(np.fmax(*sizes), least)


def carried_forward(values: Floats) -> Floats:
    """Each empty cell takes the last value before it."""
    is_empty = np.isnan(values)
    if (is_empty == is_empty[0]).all():
        return values
    return pd.DataFrame(values).ffill().to_numpy()


def _moves(values: Floats) -> Floats:
    """The size of each step's move to the next."""
    moves = np.diff(values, axis=0)
    return np.abs(moves, out=moves)


def _sums_before(rows: NDArray[Any], bounds: Ints) -> Floats:
    """For each bound, the sum of so many rows."""
    cuts = np.unique(bounds)
    parts = [rows[start:stop].sum(axis=0) for start, stop in pairwise([0, *cuts])]
    return np.cumsum(parts, axis=0)[cuts.searchsorted(bounds)]


def _training_moves(model: Model) -> Floats:
    moves = model.doubt.moves if model.doubt else {}
    return np.transpose([moves.get(name, [np.nan, np.nan, 1]) for name in model.variables])
