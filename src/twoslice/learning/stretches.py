"""How far a model's errors on held-out rows pass those that it expects, some steps ahead.

A forecast's error is the response to the innovations after its origin, so no forecast is made.
"""

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints, by_columns
from twoslice.learning.cleaning import SPIKE, Cleaned
from twoslice.learning.design import Design
from twoslice.learning.dynamics import respond
from twoslice.learning.held_out_errors import HeldOutErrors
from twoslice.learning.sums import group_sums
from twoslice.model.doubt import COVERAGES, HORIZONS, half_width, relative_moves, rounded, shrunk
from twoslice.model.scales import Scale

FEWEST_ORIGINS, MOST_ORIGINS = 200, 2000
MOST_CELLS = 2_000_000  # origins × steps × variables
SHOCKS = 64  # that are followed apart; more share a column
LEAST_STRETCH = 0.05  # a logarithm, under which a variable is left out


def measure_moves(
    design: Design, values: Floats, scored: Ints, threads: int
) -> tuple[dict[str, list[float]], Floats]:
    """As `Doubt.moves`; and by scored row and variable, its sequence's moves over the usual."""
    rows = design.rows[design.rows > 0]
    counts = np.bincount(sequences := design.sequences[rows], minlength=design.sequences.max() + 1)

    def measure(columns: slice) -> Floats:
        moves = abs(values[rows, columns] - values[rows - 1, columns])
        totals = group_sums(moves, sequences, len(counts))
        usual = np.sqrt(1 / counts.clip(1) @ totals**2 / len(rows))  # as the noise is pooled
        sizes = relative_moves(totals, counts[:, None].astype(float), usual)
        numbers = rounded(np.array([usual, moves.max(axis=0), sizes.min(axis=0)]))
        return np.vstack([numbers, sizes[design.sequences[scored]]])

    numbers, sizes = np.split(by_columns(measure, values.shape[1], threads), [3])
    varying, lists = np.flatnonzero(design.is_varying & (numbers[0] > 0)), numbers.T.tolist()
    return {design.names[v]: lists[v] for v in varying}, sizes


def measure_stretches(
    held_out: HeldOutErrors, cleaned: Cleaned, far: bool
) -> dict[str, list[list[float]]]:
    """As `Doubt.stretches`, and only one step ahead unless `far`."""
    transition, design, scores, _, response = held_out
    count, size = scores.shape
    later = pd.Series(design.rows).groupby(design.rows - np.arange(count)).cumcount(False)
    most = min(count / 4, later.quantile(0.75), MOST_CELLS / FEWEST_ORIGINS / size) if far else 1
    horizons = np.array([each for each in HORIZONS if each <= max(most, 1)])
    response = response[: (steps := horizons[-1])]
    origins = np.flatnonzero(later >= steps - 1)
    origins = origins[:: 1 + len(origins) // min(MOST_ORIGINS, MOST_CELLS // (steps * size))]
    variables = np.arange(size)[:, None]
    shocks = scores[origins + np.arange(steps)[:, None, None], variables]
    for step in reversed(range(steps)):
        shocks[step] = np.einsum("sv,svo->vo", response[step::-1], shocks[: step + 1])
    misses = abs(respond(transition, shocks)[horizons - 1])
    _add_spikes(misses, design, cleaned)

    # Shocks that share a column have mixed signs, so that their products cancel.
    apart = (variables % SHOCKS == np.arange(min(size, SHOCKS))) * np.sign(np.cos(variables**2))
    squares = np.square(respond(transition, response[..., None] * apart)).sum(axis=2)
    expected = np.sqrt(np.cumsum(squares, axis=0)[horizons - 1]).clip(1e-200)
    levels, widths = np.array(COVERAGES)[:, None, None], half_width(COVERAGES)[:, None, None]
    ratios = np.quantile(misses, COVERAGES, axis=2) / widths / expected
    # Origins within one horizon of each other share their errors.
    trials = np.minimum(len(origins), 2 * count / (1 + horizons))[:, None]
    # The variance of the logarithm of a Gaussian quantile.
    variances = levels * (1 - levels) / trials * np.pi / 2 * np.exp(widths**2) / widths**2
    ratios = shrunk(ratios, variances)
    matters = (abs(np.log(ratios)) > LEAST_STRETCH).any(axis=(0, 1)) & design.is_varying
    return {design.names[v]: ratios.T[v].round(2).tolist() for v in np.flatnonzero(matters)}


def _add_spikes(misses: Floats, design: Design, cleaned: Cleaned) -> None:
    """In place of as large a share of the origins. Spikes were set aside, but will come again."""
    aside = cleaned.set_aside
    is_spike = (aside.reason == SPIKE) & aside.variable.isin(design.names)
    for name, spikes in aside[is_spike].groupby("variable").value:
        variable, share = design.names.index(str(name)), len(spikes) / len(design.present)
        values = cleaned.scales.get(str(name), Scale()).apply(spikes.to_numpy())
        levels = np.linspace(0, 1, round(share * misses.shape[2]))
        sizes = np.quantile(abs(values - design.centres[variable]), levels)
        misses[:, variable, : len(levels)] = sizes
