"""What a learned model makes of a sequence's own past, before it forecasts from there."""

from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints
from twoslice.errors import counted, warn
from twoslice.inference.evidence import Evidence
from twoslice.model.doubt import relative_moves
from twoslice.model.model import Model

UNKNOWN_PASTS = 4  # times the longest lag, in which the model forgets how a sequence began
GLITCH = 2  # times the largest move in training
RECENT = 500  # steps


def with_unknown_past(evidence: Evidence, depth: int) -> Evidence:
    """A sequence that is shorter than the lags gets empty steps first, which widen its forecast."""
    added = UNKNOWN_PASTS * depth * (np.array(evidence.lengths) < depth)
    return replace(
        evidence, steps=evidence.steps + added.repeat(np.diff(evidence.sequences.starts))
    )


def without_glitches(evidence: Evidence) -> Evidence:
    """A jump far beyond any in training counts only if another reading or the next bears it out."""
    model, sequences = evidence.model, evidence.sequences
    usual, largest, _ = _training_moves(model)
    jumps = np.diff(evidence.values, axis=0, prepend=np.nan)
    jumps[sequences.starts[:-1]] = np.nan
    if not (abs(jumps) > GLITCH * largest).any():
        return evidence
    owners = np.arange(len(evidence.spans)).repeat(np.diff(sequences.starts))
    sizes = pd.DataFrame(abs(jumps)).groupby(owners).transform("median").to_numpy() / usual
    jumps /= largest * np.fmax(sizes, 1)
    is_large, after = abs(jumps) > 1, np.roll(jumps, -1, axis=0)
    is_alone = (is_large | np.roll(is_large, 1, axis=0)).sum(axis=1, keepdims=True) == 1
    is_glitch = (abs(jumps) > GLITCH) & is_alone & ~(abs(jumps + after) > abs(jumps) / 2)
    is_glitch &= ~np.roll(is_glitch, 1, axis=0)  # the way back
    if is_glitch.any():
        row, variable = np.argwhere(is_glitch)[-1]
        warn(
            f"{evidence.source}: the forecast leaves out {counted(is_glitch.sum(), 'reading')} "
            f"that jumped further than any in training, such as {model.variables[variable]!r} in "
            f"{sequences.table.place(row)}; a jump counts once the next row bears it out"
        )
    return replace(evidence, values=np.where(is_glitch, np.nan, evidence.values))


def own_spreads(model: Model, values: Floats, ends: Ints) -> Floats:
    """Shape (ends, continuous variables): how much more the sequence moves than training did.

    It may have grown wilder of late. But a calm spell says little, so it is never taken as calmer
    than a training sequence was. A model with labels has its own account of such differences.
    """
    if model.discrete or not model.doubt:
        return np.ones((len(ends), len(model.continuous)))
    usual, _, least = _training_moves(model)
    moves = abs(np.diff(values, axis=0, prepend=np.nan))
    sums = np.array([np.nancumsum(moves, axis=0), np.cumsum(~np.isnan(moves), axis=0)])
    whole, starts = sums[:, ends - 1], sums[:, (ends - 1 - RECENT).clip(0)]
    sizes = [relative_moves(totals, counts, usual) for totals, counts in (whole, whole - starts)]
    return np.fmax(np.fmax(*sizes), least)


def _training_moves(model: Model) -> Floats:
    moves = model.doubt.moves if model.doubt else {}
    return np.transpose([moves.get(name, [np.nan, np.nan, 1]) for name in model.variables])
