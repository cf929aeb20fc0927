"""The checks of regimes. EM finds as many as it is asked for, whether or not they exist."""

from itertools import compress

import numpy as np

from twoslice.compute import Floats
from twoslice.data.design import Design
from twoslice.data.labels import FEW_ROWS
from twoslice.errors import listing, option, warn
from twoslice.estimate.fitting import Fit

FLEETING = 2  # rows at a time


def sizes(design: Design) -> Floats:
    """Each regime's expected number of rows."""
    assert design.regimes is not None
    return design.regimes.memberships[design.present].sum(axis=0)


def durations(design: Design) -> Floats:
    """How many rows each regime lasts on average, by its chain. None outlasts its own rows."""
    assert design.regimes is not None
    leaving = 1 - design.regimes.chain.diagonal()
    return 1 / np.maximum(leaving, 1 / np.maximum(sizes(design), 1))


def warn_of_regimes(fit: Fit, tried: range) -> None:
    design, scores, count = fit.design, fit.regime_scores, len(fit.design.states)
    if not design.has_classes:
        return
    if scores.get(1, -np.inf) > scores[count]:
        warn(
            f"one regime fits better than {count}, given the penalty for their numbers, so these "
            f"may be chance; try {option('regimes', 'auto')}"
        )
        return
    if len(tried) > 1 and count == tried[-1]:
        warn(
            f"the fit still improved at {count} regimes, the most that are tried. The data may "
            f"drift or be non-linear, and have no true number; give {option('regimes')} a number"
        )
    if rare := listing(compress(design.states, is_rare := sizes(design) < FEW_ROWS)):
        warn(f"these regimes have under {FEW_ROWS} rows, and may be outliers or spare: {rare}")
    if fleeting := listing(compress(design.states, (durations(design) < FLEETING) & ~is_rare)):
        warn(
            f"these regimes last under {FLEETING} rows at a time, and may only stand for heavy "
            f"tails or skew: {fleeting}"
        )
