"""How far the doubt about a learned model's numbers moves its paths, by posterior draws."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.compute.draws import generator
from twoslice.forecasting.responses import step_blocks
from twoslice.model.conditional import Parent
from twoslice.model.doubt import WeightDoubt
from twoslice.model.model import LAGGED, MOST_LAG, Model, parents_first


class DrawnWeights(NamedTuple):
    """A term for each continuous variable's mean and each of its parents, parents' terms first."""

    children: Ints
    parents: Ints  # as variables; -1 for the mean
    lags: Ints
    weights: Floats
    centres: Floats  # NaN stands for the parent's value at the origin
    shifts: Floats  # (terms, draws)


def draw_weights(model: Model, draws: int, by_curves: float = 1) -> DrawnWeights:
    """Each source of doubt takes every quantile once, which leaves less error than free draws.

    The doubt about a curve's line is widened `by_curves`.
    """
    doubts, rng = model.doubt.weights if model.doubt else {}, generator(0, "doubt")
    numbers = {name: number for number, name in enumerate(model.variables)}
    scores, terms, shifts = ndtri((np.arange(draws) + 0.5) / draws), [], []
    for name in parents_first(numbers, {name: model.conditional(name) for name in numbers}):
        doubt = doubts.get(name, WeightDoubt([], [], [[0]]))
        root = np.array([row + [0] * (len(doubt.root) - len(row)) for row in doubt.root])
        mean, *drawn = root @ rng.permuted(np.tile(scores, (len(root), 1)), axis=1)
        by_parent = dict(zip(doubt.parents, drawn, strict=True))
        centres = dict(zip(doubt.parents, doubt.centres, strict=False))
        terms.append((numbers[name], -1, 0, 0.0, 0.0))
        shifts.append(mean)
        lagged = filter(None, map(LAGGED.fullmatch, doubt.parents))
        absent = {
            Parent(key["name"], int(key["lag"])): 0.0
            for key in lagged
            if key["name"] in numbers and int(key["lag"]) <= MOST_LAG
        }
        bent = {curve[0].parent for curve in model.conditional(name).curves if len(curve) == 1}
        for parent, weight in (absent | model.conditional(name).mean_weights).items():
            centre = centres.get(str(parent), np.nan)
            terms.append((numbers[name], numbers[parent.name], parent.lag, weight, centre))
            shifts.append(
                by_parent.get(str(parent), 0 * mean) * (by_curves if parent in bent else 1)
            )
    return DrawnWeights._make(map(np.array, [*zip(*terms, strict=True), shifts]))


def path_doubt(
    drawn: DrawnWeights, path: Floats, free: Bools, coverage: float, is_response: bool = False
) -> Floats:
    """Shape (2, steps, variables): the limits of the drawn paths, less the model's.

    `path` has some known steps, and then a row for each of `free`. A response is a difference.
    """
    past, size = len(path) - len(free), path.shape[1]
    cells = path[(past + np.arange(len(free))[:, None] - drawn.lags).clip(0), drawn.parents]
    if not is_response:
        cells -= np.where(np.isnan(drawn.centres), cells[0], drawn.centres)
    cells = np.where(drawn.parents < 0, not is_response, np.nan_to_num(cells))
    moves = np.zeros((min(drawn.lags.max() + 1, len(free)), size, drawn.shifts.shape[1]))
    limits, tail = np.empty((2, *free.shape)), int((1 - coverage) / 2 * moves.shape[2])
    for block in step_blocks(len(free), moves[0].size):
        found = np.zeros((block.stop - block.start, *moves[0].shape))
        _add_terms(*drawn[:4], drawn.shifts, cells[block], free[block], block.start, moves, found)
        found.sort()
        limits[:, block] = found[..., tail], found[..., -1 - tail]
    return limits


@kernel
def _add_terms(
    children: Ints,
    parents: Ints,
    lags: Ints,
    weights: Floats,
    shifts: Floats,
    cells: Floats,
    free: Bools,
    first: int,
    moves: Floats,
    found: Floats,
) -> None:
    """Fill `found` from the step `first` on. `moves` holds the steps within reach of the lags."""
    for row, totals in enumerate(found):
        step = first + row
        for term, child in enumerate(children):
            if free[row, child]:
                total, cell, lag = totals[child], cells[row, term], lags[term]
                if parents[term] < 0 or lag > step:
                    for draw in range(len(total)):
                        total[draw] += shifts[term, draw] * cell
                    continue
                source = moves[(step - lag) % len(moves)] if lag else totals
                parent, weight = source[parents[term]], weights[term]
                for draw in range(len(total)):
                    shift = shifts[term, draw]
                    total[draw] += shift * cell + (weight + shift) * parent[draw]
        kept = moves[step % len(moves)].ravel()
        for place, move in enumerate(totals.ravel()):
            kept[place] = move
