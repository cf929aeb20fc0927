"""The checks of regimes. EM finds as many as it is asked for, whether or not they exist."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.categories import FEW_ROWS
from twoslice.errors import counted, listing, option, warn
from twoslice.learning.class_chain import ages_of
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit
from twoslice.learning.fitting import Fit

FLEETING = 2  # rows at a time
STUCK = 0.9  # the share of a regime's rows in which a reading has one value
AGREEING = 0.9  # the share of the labels


def sizes(design: Design) -> Floats:
    """Each regime's expected number of rows."""
    assert design.regimes is not None
    return design.regimes.memberships[design.rows].sum(axis=0)


def durations(design: Design) -> Floats:
    """The mean length of each regime's spells, which end with their sequence; 0 if it has none."""
    likeliest, count = _likeliest(design), len(design.class_states)
    begins = (ages_of(design.rows) == 0) | (np.diff(likeliest, prepend=-1) != 0)
    rows, spells = (np.bincount(each, minlength=count) for each in (likeliest, likeliest[begins]))
    return rows / np.maximum(spells, 1)


def warn_of_regimes(fit: Fit, transition: SliceFit, raw: Design, tried: range, most: int) -> None:
    """`most` is the number of regimes that would be tried, given enough rows and memory."""
    assert fit.regimes
    design, (scores, agreement), count = fit.design, fit.regimes, len(fit.design.class_states)
    if count == tried[-1] < most:
        warn(f"the rows, or the memory, allow no more than {counted(count, 'regime')} to be tried")
    elif count == tried[-1] > tried[0]:
        warn(
            f"the fit still improved at {count} regimes, the most that are tried. The data may "
            f"drift or be non-linear, and have no true number; give {option('regimes')} a number"
        )
    is_needless = scores.get(1, -np.inf) > scores[count]
    if fit.choices.factors and (is_needless or count == 1 < most):
        warn(
            "a hidden factor can stand in for regimes that shift several readings; compare with "
            f"{option('factors', 0)}"
        )
    if is_needless:
        warn(
            f"one regime fits better than {count}, given the penalty for their numbers, so these "
            f"may be chance; try {option('regimes', 'auto')}"
        )
    elif count > 1 and not transition.class_children.any():
        warn(f"the regimes change no reading, and so mean nothing; leave out {option('regimes')}")
    elif count > 1:
        _warn_of_each(design, raw, transition.class_children)
    if agreement < AGREEING:
        warn(
            f"only {agreement:.1%} of the labels are decoded from the readings, as the regimes "
            f"follow something else; to decode the labels, leave out {option('regimes')}"
        )


def _warn_of_each(design: Design, raw: Design, is_changed: Bools) -> None:
    if rare := listing(compress(design.class_states, is_rare := sizes(design) < FEW_ROWS)):
        warn(f"these regimes have under {FEW_ROWS} rows, and may be outliers or spare: {rare}")
    if fleeting := listing(
        compress(design.class_states, (durations(design) < FLEETING) & ~is_rare)
    ):
        warn(
            f"these regimes last under {FLEETING} rows at a time, and may only stand for heavy "
            f"tails or skew: {fleeting}"
        )
    if stuck := listing(sorted({*_stuck(design, raw, is_changed)})):
        warn(
            f"a regime may mean only that one of these keeps its value: {stuck}. Empty the cells "
            f"of a stuck sensor, and give a flag as {option('driver')} or {option('ignore')}"
        )


def _stuck(design: Design, raw: Design, is_changed: Bools) -> Iterator[str]:
    likeliest = _likeliest(design)
    readings = np.isin(raw.names, [*compress(design.names, is_changed & design.is_numeric)])
    for regime in np.flatnonzero(np.bincount(likeliest) >= FEW_ROWS):
        values = raw.values[design.rows[likeliest == regime]]
        middle = np.partition(values, len(values) // 2, axis=0)[len(values) // 2]
        yield from compress(raw.names, readings & ((values == middle).mean(axis=0) >= STUCK))


def _likeliest(design: Design) -> Ints:
    assert design.regimes is not None
    return design.regimes.memberships[design.rows].argmax(axis=1)
