"""Constants and counters, which would mislead the tests of independence."""

import numpy as np

from twoslice.compute import Bools
from twoslice.errors import listing, option, warn
from twoslice.learning.design import Design
from twoslice.structure.correlations import Measured


def usable_variables(design: Design, correlations: Measured, has_baseline: bool) -> Bools:
    """All but the numbers that are constant or count. The others are named in warnings."""
    names, past = np.array(design.names, dtype=object), design.past
    stuck = (np.bincount(design.variables, correlations.deviations == 0) > 0) & design.is_numeric
    if unexpected := [name for name in names[stuck] if name not in design.steady]:
        periodic = ", or follow a trend or season exactly" * has_baseline
        advice = f"; give one that may affect the others as {option('driver')}" * has_baseline
        cause = f"they are constant or empty{periodic}"
        warn(f"left without edges, as {cause}: {listing(unexpected)}{advice}")
    with_present = correlations.pairs(np.arange(past), past + design.variables[:past])
    counters = np.bincount(design.variables[:past], 1 - with_present <= correlations.floor) > 0
    counters &= design.responds & design.is_numeric
    if counters.any():
        warn(
            f"left without edges, as their own past fixes them: {listing(names[counters])}; "
            f"give one that may affect the others as {option('driver')}, a counter as "
            f"{option('time')}, and an identifier as {option('sequence')}"
        )
    return ~(stuck | counters)
