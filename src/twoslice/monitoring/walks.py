"""Keeping a fault in view after a hidden random walk has absorbed it.

For each reading with walks of its own, a scalar Kalman filter tells how far its residuals have
moved them. A move that the walks would not make is *held*: added back to the residuals.
docs/monitoring.md has the rule. Sizes are in deviations of the reading's noise.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel
from twoslice.model.network import Network, walk_variances

SETTLING = 20  # a sequence's first readings only place the walks
LEAST_PACE = 0.25  # a move is over once its residuals average less
UNUSUAL, USUAL = 6.0, 3.0  # a move's size, in deviations of the walks over the same steps
HELD_STEPS = 500
# As shares of the gain: how fast a move's peak fades, while it is held and after that.
HELD_FADING, LATER_FADING = 1 / 20, 1 / 3


class Walks(NamedTuple):
    readings: Ints
    step_variances: Floats  # (readings,): of the sum of each one's walks
    moves: Floats  # (readings, 2, 7): for both kinds of residual, the state that `_held` describes


def new_walks(network: Network, hidden: Bools) -> Walks:
    readings, first, later = walk_variances(network, hidden)
    moves = np.zeros((len(readings), 2, 7))
    moves[..., 0] = first[:, None]
    return Walks(readings, later, moves)


@kernel
def hold(walks: Walks, charted: Floats) -> None:
    """In place, add the held moves to the next steps' residuals."""
    for step in range(len(charted)):
        for index, reading in enumerate(walks.readings):
            for kind in range(2):
                move, residual = walks.moves[index, kind], charted[step, kind, reading]
                charted[step, kind, reading] = _held(move, walks.step_variances[index], residual)


@inner_kernel
def _held(move: Floats, step_variance: float, residual: float) -> float:
    """Update the move by one residual, and return what is to be charted.

    `move` has the variance of the walks' estimate, and the count of residuals; the present move's
    size, variance in normal running, fading peak and steps held; and the moves taken as normal.
    """
    move[0] += step_variance
    if not math.isfinite(residual):
        return residual
    doubt, count, size, variance, peak, age, accepted = move
    gain, deviation = doubt / (1 + doubt), math.sqrt(1 + doubt)
    if not age:  # after a recovery, the walks have up to `peak` still to go
        residual = math.copysign(max(abs(residual) - peak / deviation, 0.0), residual)
    # As if the walks had been told of no reading since the move began.
    error, spread = deviation * residual + size, math.sqrt(1 + doubt + variance)
    # A spike moves the walks too, but the next reading is back where they were.
    stays = error * np.sign(size) > USUAL * deviation
    age += age > 0 or (stays and abs(size) > UNUSUAL * math.sqrt(variance))
    size, variance = size + gain * deviation * residual, variance + gain * doubt
    peak *= 1 - gain * (HELD_FADING if age else LATER_FADING)
    if age:
        residual = (error + accepted if abs(error + accepted) < abs(error) else error) / spread
        peak = max(peak, abs(size))
        near, near_former = _near(peak, variance), _near(accepted, HELD_STEPS * step_variance)
        if abs(size) < near:
            size, variance, peak, age = 0.0, 0.0, 2 * near, 0.0
        elif abs(size + accepted) < near_former:
            size, variance, peak, age, accepted = 0.0, 0.0, 2 * near_former, 0.0, 0.0
        elif age > HELD_STEPS:
            size, variance, peak, age, accepted = 0.0, 0.0, 0.0, 0.0, accepted + size
    elif count < SETTLING or abs(size) * gain * deviation < LEAST_PACE * variance:
        size = variance = 0.0
    for place, value in enumerate((gain, count + 1, size, variance, peak, age, accepted)):
        move[place] = value
    return residual


@inner_kernel
def _near(distance: float, variance: float) -> float:
    """How close to a former level the walks must come from this distance, to be back."""
    return min(USUAL * math.sqrt(variance), abs(distance) / 2)
