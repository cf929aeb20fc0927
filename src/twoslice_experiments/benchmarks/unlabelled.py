"""What the benchmarks without labels share: a score, and hmmlearn as the peer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from twoslice.compute import Floats

HMM_ITERATIONS = 200


def share_right(found: ArrayLike, true: ArrayLike) -> float:
    """Under the one-to-one naming of the states found that gets most rows right."""
    counts = pd.crosstab(np.asarray(found), np.asarray(true)).to_numpy()
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum())


def beside_last(readings: Floats, lengths: list[int]) -> Floats:
    """This lets full covariances see lagged dependences. A first row stands beside itself."""
    earlier, firsts = np.arange(len(readings)) - 1, np.cumsum(lengths) - lengths
    earlier[firsts] = firsts
    return np.hstack([readings, readings[earlier]])


def hmmlearn_starts(
    readings: Floats, lengths: list[int], states: int, covariance: str, starts: int
) -> Iterator[tuple[float, Any]]:
    """The log-likelihood and the decoded states after EM from each start."""
    from hmmlearn.hmm import GaussianHMM

    for seed in range(starts):
        peer = GaussianHMM(states, covariance, n_iter=HMM_ITERATIONS, random_state=seed)
        peer.fit(readings, lengths)
        yield peer.score(readings, lengths), peer.predict(readings, lengths)
