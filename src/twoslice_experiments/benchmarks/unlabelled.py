"""What the benchmarks without labels share: scores, and hmmlearn as the peer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.special import comb

from twoslice.compute import Floats

HMM_ITERATIONS = 200


def share_right(found: ArrayLike, true: ArrayLike) -> float:
    """Under the one-to-one naming of the states found that gets most rows right."""
    counts = pd.crosstab(np.asarray(found), np.asarray(true)).to_numpy()
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum())


def balanced_accuracy(found: ArrayLike, true: ArrayLike) -> float:
    """The mean over the true states of the share of their rows right, under the best naming."""
    shares = pd.crosstab(np.asarray(found), np.asarray(true), normalize="columns").to_numpy()
    return float(shares[linear_sum_assignment(shares, maximize=True)].sum() / shares.shape[1])


def adjusted_rand_index(found: ArrayLike, true: ArrayLike) -> float:
    """Of the pairs of rows that share a state: 1 if the two agree on all, and 0 by chance."""
    counts = pd.crosstab(np.asarray(found), np.asarray(true)).to_numpy()
    both, ours, theirs = (comb(each, 2).sum() for each in (counts, counts.sum(1), counts.sum(0)))
    by_chance = ours * theirs / comb(counts.sum(), 2)
    return float((both - by_chance) / ((ours + theirs) / 2 - by_chance))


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
