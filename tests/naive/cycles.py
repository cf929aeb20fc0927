"""Where a list of mixtures comes back to its first."""

import numpy as np


def turn_of_cycle(mixtures, tolerance=1e-12):
    """After how many steps, or 0 if never."""
    first = mixtures[0]
    deviations = np.sqrt(np.einsum("kii->ki", first.covariances))
    units = 1, deviations, np.einsum("ki,kj->kij", deviations, deviations)

    def numbers(mixture):
        return mixture.log_weights, mixture.means, mixture.covariances

    for steps, other in enumerate(mixtures[1:], start=1):
        if np.array_equal(first.states, other.states, equal_nan=True) and all(
            (abs(a - b) <= tolerance * unit).all()
            for a, b, unit in zip(numbers(first), numbers(other), units, strict=True)
        ):
            return steps
    return 0
