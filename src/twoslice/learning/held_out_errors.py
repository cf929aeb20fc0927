"""The innovations of training rows, by weights that were fitted to the other rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, parallel_map
from twoslice.learning.design import Design
from twoslice.learning.drift import drifting_lags
from twoslice.learning.drift_parts import whitened
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit
from twoslice.learning.options import Choices
from twoslice.learning.sums import group_numbers
from twoslice.model.doubt import HORIZONS

BLOCKS = 3  # few, as later rows lie further from the training rows than those do from each other
APART, NEW_ROWS = 3, 0.02  # deviations between two fits, and a share of a block
FEW_READINGS = 10
BLOCK_CELLS, BLOCK_ROWS = 150_000, (100, 10_000)  # that are scored; the least and the most


class HeldOutErrors(NamedTuple):
    transition: SliceFit  # of all rows
    design: Design  # of the rows that were scored, with any drift in its values
    scores: Floats  # (rows, variables), in the other rows' deviations. A label's is its surprise
    units: Floats  # those deviations, over the model's
    response: Floats  # (steps, variables): of a variable's error to a score of 1, drift included


def hold_out(
    fit: Fit, transition: SliceFit, refit: Callable[[Ints], SliceFit], threads: int
) -> HeldOutErrors:
    """`refit` fits the transition to some of its rows."""
    design, values = replace(transition.design, filters=()), transition.design.values
    if fit.choices.drift:
        values = np.hstack([fit.whole.values[:, fit.usable], values[:, fit.usable.sum() :]])
    cells = BLOCK_CELLS // (4 if fit.choices == Choices() else 1)  # a plain model is learned fast
    length = np.clip(cells // len(fit.whole.names), *BLOCK_ROWS)
    least = transition.by_variable(
        b.parameters.variance.min(1) ** 0.5 / 2 for b in transition.batches
    )

    def score(block: Ints) -> Floats:
        others = np.setdiff1d(design.rows[:: 1 + len(design.rows) // (10 * length)], block)
        refitted = refit(others)
        tested = replace(refitted.design, rows=block[:length], values=values, filters=())
        unseen = _scores(refitted, tested, least)
        seen = _scores(transition, replace(design, rows=tested.rows, values=values), least)
        unit = refitted.noise.clip(least) / transition.noise.clip(1e-200)
        is_new = _is_new(transition, others, tested.rows, unseen - seen / np.where(unit, unit, 1))
        return np.array(
            np.broadcast_arrays(np.where(is_new, seen, unseen), np.where(is_new, 1, unit))
        )

    blocks = np.array_split(design.rows, BLOCKS)
    scores, units = np.hstack(parallel_map(score, blocks, threads))
    scored = replace(design, rows=np.concatenate([each[:length] for each in blocks]), values=values)
    noise = transition.noise * design.is_varying
    response = np.eye(HORIZONS[-1], 1) * noise
    if fit.choices.drift:
        drifts, lags = design.is_varying, drifting_lags(design, fit.choices)
        scores[:, drifts], by_step = whitened(scores[:, drifts], scored, lags, len(response))
        response[:, drifts] = by_step * noise[drifts]
    return HeldOutErrors(transition, scored, scores, units, response)


def _is_new(transition: SliceFit, others: Ints, block: Ints, differences: Floats) -> Bools:
    """For each variable: whether the block has a state that the model knows, and the others lack.

    Among many readings, one that merely changes its ways gets a lower weight in `monitor` instead.
    """
    design, edges = transition.design, transition.edges
    known, tested = design.values[others], design.values[block]
    for label in np.flatnonzero(~design.is_numeric):
        if np.isin(tested[:, label], known[:, label], invert=True).mean() > NEW_ROWS:
            return np.ones(len(design.names), bool)
    sources = design.variables[edges.sources]
    is_switched = (np.ptp(known, axis=0) == 0)[sources] & (sources != edges.targets)
    may_be_new = np.isin(np.arange(len(design.names)), edges.targets[is_switched])
    may_be_new |= len(design.names) <= FEW_READINGS
    return may_be_new & (np.mean(abs(differences) > APART, axis=0) > NEW_ROWS)


def _scores(fit: SliceFit, design: Design, least: Floats) -> Floats:
    """But for the `least` deviations, a reading that moves in one block would have no noise."""
    residuals = np.zeros((len(design.names), len(design.rows)))
    for (nodes, discrete, continuous, *_), (chances, intercepts, weights, noise), _ in fit.batches:
        groups, variables = group_numbers(design, discrete), design.variables[nodes]
        if design.is_numeric[variables[0]]:
            terms = np.einsum("frp,fpr->fr", weights[:, groups], design.cells(continuous))
            errors = design.cells(nodes) - intercepts[:, groups] - terms
            for row, variable in zip(errors, variables if fit.design.bends else (), strict=False):
                row -= fit.design.bend(variable, design)
            residuals[variables] = errors / np.sqrt(noise).clip(least[variables, None])[:, groups]
        else:
            surprises = np.sqrt(2 * np.log(chances.max(axis=2, keepdims=True) / chances))
            residuals[variables] = surprises[0, groups, design.cells(nodes).astype(int)]
    return residuals.T
