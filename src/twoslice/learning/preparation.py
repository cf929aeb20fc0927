"""Getting a design ready to learn from: every cell filled, and each variable's units known.

Constants and counters would mislead the search, and are left out of it.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from twoslice.compute import Bools
from twoslice.errors import InputError, listing, option, warn
from twoslice.learning.design import Design
from twoslice.learning.imputation import fill_at_random, redraw
from twoslice.learning.learner import Learner
from twoslice.structure.correlations import Measured

MOSTLY = 0.6  # of a label's cells
FEW_PAIRS = 0.1  # the share of transitions in which a number is known at both ends
EXTREME = 1e140  # a model holds variances, which are squares


def prepare(design: Design, learner: Learner) -> tuple[Design, Measured]:
    """Also returns the correlations of all its columns, which are costly and needed again."""
    if design.empty is not None:
        design = fill_at_random(design, design.empty, learner.seed)
    correlations = design.block(threads=learner.threads)
    centres, deviations = correlations.means[design.past :], np.zeros(len(design.names))
    np.maximum.at(deviations, design.variables, correlations.deviations)
    scales = np.where(deviations == 0, np.maximum(abs(centres), 1), deviations)
    if (extreme := ~(abs(np.log(scales)) < np.log(EXTREME))).any():
        names = listing(np.array(design.names, dtype=object)[extreme])
        raise InputError(f"the values of {names} are too large or too small; rescale them")
    design = replace(design, centres=centres, scales=scales)
    if design.empty is None or not design.empty_share:
        return design, correlations
    holes = design.empty[design.present].mean(axis=0) * design.is_label
    if sparse := [*compress(design.names, holes > MOSTLY)]:
        warn(
            f"most labels of {listing(sparse)} are missing, and their draws can hide their edges; "
            "if some sequences have them, learn from those alone"
        )
    constant = _constants(design, correlations)
    later = design.at_lags([1]).rows
    in_pairs = (~(design.empty[later] | design.empty[later - 1])).mean(axis=0)
    if rare := listing(
        compress(design.names, (in_pairs < FEW_PAIRS) & design.is_numeric & ~constant)
    ):
        warn(
            f"rarely or never known in two steps running: {rare}; their edges rest mostly on "
            "drawn values, and may be missed or false; if they are read at a slower rate, "
            "learn from the rows that have them"
        )
    del correlations  # the rounds need its memory
    redraw(design, learner, design.empty & ~constant)
    return design, design.block(threads=learner.threads)


def usable_variables(design: Design, correlations: Measured, has_baseline: bool) -> Bools:
    """All but the numbers that are constant or count. The others are named in warnings."""
    names, past = np.array(design.names, dtype=object), design.past
    constant = _constants(design, correlations)
    if unexpected := [name for name in names[constant] if name not in design.steady]:
        cause, advice = "they are constant or empty", ""
        if has_baseline:
            cause += ", or follow a trend or season exactly"
            advice = f"; give one that may affect the others as {option('driver')}"
        warn(f"left without edges, as {cause}: {listing(unexpected)}{advice}")
    with_present = correlations.pairs(np.arange(past), past + design.variables[:past])
    is_fixed = design.variables[:past][1 - with_present <= correlations.floor]
    counters = np.isin(range(len(names)), is_fixed) | design.is_counter
    counters &= design.responds & design.is_numeric
    if counters.any():
        warn(
            f"left without edges, as their own past fixes them: {listing(names[counters])}; "
            f"give one that may affect the others as {option('driver')}, a counter as "
            f"{option('time')}, and an identifier as {option('sequence')}"
        )
    return ~(constant | counters)


def _constants(design: Design, correlations: Measured) -> Bools:
    """For each variable: whether it is a number that, at some lag, has one value in all rows."""
    return (np.bincount(design.variables, correlations.deviations == 0) > 0) & design.is_numeric
