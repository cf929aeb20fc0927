"""A first fill for a number that is often empty, from its own memory.

Independent draws would hide that memory, and with few known neighbours EM is very slow to find it.
"""

import numpy as np
import pandas as pd

from twoslice.compute import Floats, Ints

MEMORIES = 1 - np.geomspace(1, 1e-5, 120)  # the autocorrelations that are tried
LEAST_GAIN = 5.0  # in log-likelihood, over no memory


def bridged(
    known: Floats, sequences: Ints, labels: Ints, rng: np.random.Generator
) -> Floats | None:
    """A draw of the NaN cells from a first-order autoregression about each class's mean.

    It is None if the known cells show no memory.
    """
    seen = np.flatnonzero(~np.isnan(known))
    if len(seen) < 2:
        return None
    means = pd.Series(known).groupby(labels).transform("mean").fillna(known[seen].mean()).to_numpy()
    scale = (known - means)[seen].std()
    if not 0 < scale < np.inf:
        return None
    scores = (known - means) / scale
    if not (memory := _memory(scores, seen, sequences)):
        return None
    from scipy.signal import lfilter  # slow to import, and rarely needed

    noise = rng.standard_normal(len(known))
    noise[1:] *= np.sqrt(1 - memory**2)
    free = lfilter([1], [1, -memory], noise)

    # The free draw is moved to pass through the known cell on either side.
    steps = np.flatnonzero(np.isnan(known))
    places = seen.searchsorted(steps) + np.array([[-1], [0]])
    ends = seen.take(places, mode="clip")
    is_end = (places >= 0) & (places < len(seen)) & (sequences[ends] == sequences[steps])
    shared = is_end * memory ** abs(ends - steps)
    weights = shared * (1 - shared[::-1] ** 2) / (1 - shared.prod(axis=0) ** 2)
    drawn = free[steps] + (weights * (scores - free)[ends]).sum(axis=0)
    filled = known.copy()
    filled[steps] = means[steps] + scale * drawn
    return filled


def _memory(scores: Floats, seen: Ints, sequences: Ints) -> float:
    """The likeliest autocorrelation. It is taken for positive, as even spacing hides the sign."""
    pairs = np.diff(sequences[seen]) == 0
    earlier, later = scores[seen[:-1][pairs]], scores[seen[1:][pairs]]
    distances, groups, counts = np.unique(
        np.diff(seen)[pairs], return_inverse=True, return_counts=True
    )
    before, both, after = (
        np.bincount(groups, own) for own in (earlier**2, earlier * later, later**2)
    )
    shared = MEMORIES[:, None] ** distances
    misses = (after - 2 * shared * both + shared**2 * before) / (1 - shared**2)
    losses = (counts * np.log1p(-(shared**2)) + misses).sum(axis=1) / 2
    return float(MEMORIES[losses.argmin()]) if losses[0] - losses.min() > LEAST_GAIN else 0.0
