"""Long gaps, in which the passes come to repeat themselves.

With no evidence, every step does the same to the mixture. A model that forgets its past therefore
settles: at one mixture, or in a cycle of them where branches are merged. So does the backward
message. From there on a pass copies its results. A random walk never settles, and is followed.
"""

import math

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel
from twoslice.inference.mixture.smoothing import Future
from twoslice.inference.moments import Mixture

ROUND = 64  # steps, at least, between two states with which the later ones are compared
# What a turn of a cycle may still change: a probability, or a mean in standard deviations.
SETTLED = 1e-12


def gap_edges(evidence: Floats, depth: int) -> list[int]:
    """Where the long runs of steps that see no evidence, even by a lag, begin and end in turn."""
    if len(evidence) < 2 * ROUND:
        return []
    blank = np.isnan(evidence).all(axis=1)
    runs = np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)
    runs[:, 0] += depth
    return runs[runs[:, 1] - runs[:, 0] >= 2 * ROUND].ravel().tolist()


def round_length(age: int) -> int:
    """It grows with the steps since the gap began, so that a cycle of any length is found."""
    return max(ROUND, age // 4)


@inner_kernel
def is_same_mixture(one: Mixture, other: Mixture) -> bool:
    if one.states.shape != other.states.shape or one.means.shape != other.means.shape:
        return False
    for index in range(len(one.log_weights)):
        if not abs(one.log_weights[index] - other.log_weights[index]) <= SETTLED:
            return False
        for column in range(one.states.shape[1]):
            # A state is NaN in every component or in none.
            if abs(one.states[index, column] - other.states[index, column]) > 0:
                return False
        covariance = one.covariances[index]
        for i in range(len(covariance)):
            allowed = SETTLED * math.sqrt(abs(covariance[i, i]))
            if not abs(one.means[index, i] - other.means[index, i]) <= allowed:
                return False
            for j in range(len(covariance)):
                change = abs(covariance[i, j] - other.covariances[index, i, j])
                if not change <= allowed * math.sqrt(abs(covariance[j, j])):
                    return False
    return True


def is_same_message(
    mixture: Mixture, one: tuple[Future, Floats], other: tuple[Future, Floats]
) -> bool:
    """Each is a backward message to `mixture`, with its hypotheses."""
    (future, hypotheses), (other_future, other_hypotheses) = one, other
    variances = np.abs(mixture.covariances.diagonal(axis1=1, axis2=2)).max(axis=0)
    spread = np.sqrt(variances) + np.ptp(mixture.means, axis=0)
    units = 1, spread, np.outer(spread, spread)
    return (
        hypotheses.shape == other_hypotheses.shape
        and np.allclose(hypotheses, other_hypotheses, rtol=0, atol=SETTLED)
        and all(
            (np.abs(a - b) * unit <= SETTLED).all()
            for a, b, unit in zip(future, other_future, units, strict=True)
        )
    )


def repeat_turn(rows: Floats | Ints, first: int, period: int, span: slice) -> None:
    """Fill a span of whole turns with copies of that at `first`. Unwanted rows are empty."""
    if rows.size:
        turn = rows[first : first + period].copy()
        rows[span].reshape(-1, *turn.shape)[:] = turn
