"""Repeated values that are no readings: codes for an empty cell, and a sensor that sticks."""

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.spikes import followed_lags

RECURS = 3  # times
LEAST_VALUES = 6  # a column with fewer is a switch, whose every value is far from the others
FAR = 2.5  # interquartile ranges from the median
MOST_NEAR = 3  # values near a code, such as itself and other codes
ENDS = 0.02  # the share of a column's readings that is its start, or its end
LEAST_RUN = 8  # steps
AROUND = 20  # runs on either side, which show a reading's noise
MOST_TIES = 0.25  # of those steps; with more, rounding hides the noise
FALSE_ALARM = 1e-3


def find_fillers(design: Design) -> Bools:
    """The cells of values that recur far from all others, and that no other variable follows."""
    values, is_filler = design.values, np.zeros(design.values.shape, bool)
    repeats = np.maximum(*((values == end.reduce(values)).sum(0) for end in (np.fmin, np.fmax)))
    for suspect in np.flatnonzero((repeats >= RECURS) & design.is_varying):
        is_filler[:, suspect] = np.isin(values[:, suspect], _isolated(values[:, suspect]))
    if not is_filler.any():
        return is_filler
    # A logger that fails writes one value in every column. A flag that says "off" is no such thing.
    numbers = values[:, design.is_numeric]
    is_blank = is_filler.any(axis=1) & (np.fmin.reduce(numbers.T) == np.fmax.reduce(numbers.T))
    is_blank &= (np.isfinite(numbers).sum(axis=1) > 1) & ~(numbers[~is_blank] == 1).all(0).any()
    is_filler[is_blank] = design.is_numeric & ~np.isnan(values[is_blank])
    # A machine that is switched off moves other readings, or a label, as it stops and starts.
    edges = np.diff(1.0 * is_filler, axis=0, prepend=0)
    edges[1:][edges[:-1] > 0] = 0  # the end of a single step shows nothing new
    for variable, is_followed in followed_lags(design, is_filler, edges).items():
        column, cells = values[:, variable], is_filler[:, variable]
        codes, seen = codes_among(column, cells), np.cumsum(~cells & ~np.isnan(column))
        if is_followed[: 2 if codes else None].any():  # later, a season may seem to follow a code
            cells[:] = False
        elif 2 * cells[abs(seen - seen[-1] / 2) < (0.5 - ENDS) * seen[-1]].sum() < cells.sum():
            cells &= is_blank | np.isin(column, codes)  # any other opens or closes it, as a level
    return is_filler


def codes_among(column: Floats, is_filler: Bools) -> tuple[float, ...]:
    """The fillers that no reading could equal. To take any other for a code would hide a fault."""
    low, high = (end.reduce(column[~is_filler], initial=0) for end in (np.fmin, np.fmax))
    return tuple(
        value
        for value in np.unique(column[is_filler]).tolist()
        if f"{value:f}".startswith(("999", "-99")) or not 10 * low <= value <= 100 * max(high, -low)
    )


def _isolated(column: Floats) -> Floats:
    levels, counts = np.unique(column := column[~np.isnan(column)], return_counts=True)
    if len(levels) < LEAST_VALUES:
        return levels[:0]
    # By the root, so that a code may fill much of the column and still not move the quartiles.
    ranks = np.sqrt(counts).cumsum()
    low, middle, high = levels[ranks.searchsorted(ranks[-1] * np.array([0.25, 0.5, 0.75]))]
    reach = abs(levels - middle) / 3
    near = levels.searchsorted(levels + reach) - levels.searchsorted(levels - reach)
    starts, lengths = _runs(column)
    entries = np.unique(column[starts], return_counts=True)[1]
    recurs = np.maximum(entries, counts / np.median(lengths)) >= RECURS
    return levels[recurs & (near <= MOST_NEAR) & (3 * reach > FAR * (high - low))]


def find_stuck(design: Design) -> Bools:
    """The cells in which a reading repeats itself for longer than its noise allows."""
    same, is_stuck = design.values[2::2] == design.values[:-2:2], np.zeros_like(design.values, bool)
    suspects = (same[2:] & same[1:-1] & same[:-2]).any(axis=0)  # as every such run shows
    for variable in np.flatnonzero(suspects & design.is_numeric & design.responds):
        steps = np.flatnonzero(~np.isnan(design.values[:, variable]))
        starts, lengths = _runs(design.values[steps, variable])
        levels, long = design.values[steps[starts], variable], np.flatnonzero(lengths >= LEAST_RUN)
        # A floor, a ceiling or a value that it rests at again and again is a state of the system.
        _, kinds, rests = np.unique(levels[long], return_inverse=True, return_counts=True)
        is_inside = (levels.min() < levels[long]) & (levels[long] < levels.max())
        for run in long[is_inside & (rests[kinds] < RECURS)]:
            near = np.r_[max(run - AROUND, 0) : run, run + 1 : min(run + AROUND + 1, len(starts))]
            ties = 1 - len(near) / (lengths[near].sum() + 1)
            turns = np.count_nonzero(np.diff(np.sign(np.diff(levels[near]))))  # a ramp has none
            chance = len(steps) * ties ** (lengths[run] / 2)  # halved, as ties come in spells
            if ties < MOST_TIES and turns > AROUND / 3 and chance < FALSE_ALARM:
                is_stuck[steps[starts[run] + 1 : starts[run] + lengths[run]], variable] = True
    return is_stuck


def _runs(column: Floats) -> tuple[Ints, Ints]:
    """The starts and lengths of the runs of one value."""
    starts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]])
    return starts, np.diff(starts, append=len(column))
