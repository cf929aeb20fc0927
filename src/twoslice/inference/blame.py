"""From the blame in normal rows to what is usual, for `learn` and for `monitor` alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, by_columns
from twoslice.model.model import Model
from twoslice.model.normal import Normal

SMOOTHING = 0.1  # the newest residual's weight in the moving averages
WINDOW = 2 / SMOOTHING - 1  # a plain mean of this many has the same variance
OUTLIER = 4.0  # a residual beyond this enters them by its logarithm, so a spike is soon forgotten
MOST_BLAME = 1e6  # stands for any more in a sum of squares, which could overflow
ORDINARY, ROUNDING = 3.0, 1e-5  # the blame of a Gaussian reading in 1% of rows; that of a constant
SELDOM, NEVER = 0.1, 1e12  # a share of the normal steps; a number of steps


def describe_normal(
    model: Model, names: Sequence[str], readings: Floats, blame: Floats, is_broad: bool
) -> tuple[Normal, Floats]:
    """Also returns the scores. The blame, which is overwritten, may be of only some rows."""
    is_empty = np.isnan(readings)
    filled = pd.DataFrame(readings).ffill().bfill().to_numpy() if is_empty.any() else readings
    ties = (filled[1:] == filled[:-1]) & ~is_empty[1:]
    is_move, counts = ~(ties | is_empty[1:]), len(ties) - np.count_nonzero(is_empty[1:], axis=0)
    repeats, moves = _longest_runs(ties, is_move), np.count_nonzero(is_move, axis=0)
    repeats[repeats > SELDOM * counts] = NEVER  # too few such runs to tell how long they get
    highs = np.sort(blame.T)[:, int(0.99 * len(blame))].clip(ROUNDING, MOST_BLAME)
    # One reading with rare, large moves would otherwise raise the limit over the others' faults.
    ratios = np.quantile(highs.clip(ORDINARY), 0.5, method="lower") / highs
    weights, is_seldom = np.maximum(ratios, (2 * ratios) ** 2).clip(max=1), moves < SELDOM * counts
    for v in np.flatnonzero((highs < 1) & (moves > 1)).tolist():
        weights[v] = _function_weight(model, names[v], filled[:, v])
    if (is_seldom := is_seldom & (moves > 0)).any():
        weights[is_seldom & np.isin(names, _drivers(model))] = 0

    np.multiply(blame.clip(max=MOST_BLAME, out=blame), weights, out=blame)
    scores, start, low, slope = blame.max(axis=1), 0.0, 0.0, 0.0
    if is_broad and np.ptp(breadth := np.log1p(np.square(blame / 2)).sum(axis=1)):
        (start, end), (low, high) = np.quantile([breadth, scores], [0.5, 0.99], axis=1).T.tolist()
        slope = (high - low) / max(end - start, ROUNDING)
        scores = np.maximum(scores, (breadth > start) * (low + slope * (breadth - start)))
    weighted, repeated, silent = (
        {names[v]: float(values[v]) for v in np.flatnonzero(values != usual).tolist()}
        for values, usual in ((weights, 1), (repeats, 0), (_longest_runs(is_empty, ~is_empty), 0))
    )
    constants = np.compress((repeats > 0) & (moves == 0) & (highs == ROUNDING), names).tolist()
    return Normal([start, low, slope], constants, weighted, repeated, silent), scores


def table_checksum(readings: Floats, is_numeric: Bools, threads: int = 1) -> float:
    def total(columns: slice) -> Floats:
        return np.fmax(sizes := abs(readings[:, columns]), 0, sizes).sum(axis=0)

    return float(by_columns(total, len(is_numeric), threads)[is_numeric].sum())


def _longest_runs(marks: Bools, ends: Bools) -> Floats:
    """For each column, the most marks with no end among them."""
    longest = np.zeros(marks.shape[1])
    for column in np.flatnonzero(marks.any(axis=0)):
        longest[column] = np.bincount(ends[:, column].cumsum(), marks[:, column]).max()
    return longest


def _function_weight(model: Model, name: str, readings: Floats) -> float:
    """An exact relation among readings may be off by their last digit, and be none the worse."""
    conditional, step = model.conditional(name), np.diff(readings).std()
    if not (step and {each.name for each in conditional.continuous_parents} - {name}):
        return 1
    gaps = np.diff(np.unique(readings))
    tolerance = np.clip(2 * gaps[gaps > 1e-9 * gaps.max()].min(), step / 100, step / 10)
    return min(max(conditional.deviations) / tolerance or 1, 1)


def _drivers(model: Model) -> list[str]:
    """The numbers with noise that drive others, and have no parent but their own past."""
    others = {v: {p.name for p in model.conditional(v).parents} - {v} for v in model.variables}
    roots = (name for name in set().union(*others.values()) if not others[name])
    return [name for name in roots if min(model.conditional(name).deviations, default=0)]
