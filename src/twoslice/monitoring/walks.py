"""Keeping a fault in view after a hidden random walk has absorbed it.

For each reading with walks of its own, a scalar Kalman filter tells how far its residuals have
moved them. A move that the walks would not make is *held*: added back to the residuals.
It is held once it is `UNUSUAL`, lasts and leads away from the walks' usual level, or has crept
nearly as far. It ends when it is back near where it began, and the return is no second alarm.
Sizes are in deviations of the reading's noise.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel
from twoslice.model.network import Network, walk_variances
from twoslice.monitoring.residuals import LEFT_OUT, PREDICTED

SETTLING = 20  # a sequence's first readings only place the walks
LEAST_PACE = 0.25  # a move is over once its residuals average less
UNUSUAL, USUAL = 6.0, 3.0  # a move's size, in deviations of the walks over the same steps
HELD_STEPS = 500
MEMORY = 1000  # of the walks' usual level, in steps
# As shares of the gain: how fast a move's peak fades, while it is held and after that.
HELD_FADING, LATER_FADING = 1 / 20, 1 / 3


class Walks(NamedTuple):
    readings: Ints
    step_variances: Floats  # (readings,): of the sum of each one's walks
    moves: Floats  # (readings, 8): the state that `_held` describes


def new_walks(network: Network, hidden: Bools) -> Walks:
    readings, first, later = walk_variances(network, hidden)
    return Walks(readings, later, np.pad(first[:, None], [(0, 0), (0, 7)]))


@kernel
def hold(walks: Walks, limit: float, adapts: bool, charted: Floats, adapted: Bools) -> None:
    """In place, add the held moves to the next steps' residuals, and mark any taken as normal.

    It is the left-out residual that moves a walk, whatever hidden causes the readings share.
    """
    for step in range(len(charted)):
        for index, reading in enumerate(walks.readings):
            move, variance = walks.moves[index], walks.step_variances[index]
            predicted, left_out = charted[step, :, reading]
            held, adapted[step, reading] = _held(
                move, variance, max(UNUSUAL, limit), adapts, left_out
            )
            charted[step, LEFT_OUT, reading] = held
            if (held - left_out) * predicted < 0:  # or the walks' return would show in the other
                rest = max(abs(predicted) - abs(held - left_out), 0.0)
                charted[step, PREDICTED, reading] = math.copysign(rest, predicted)


@inner_kernel
def _held(
    move: Floats, step_variance: float, unusual: float, adapts: bool, residual: float
) -> tuple[float, bool]:
    """Update the move by one residual. Returns what is to be charted, and whether it is now normal.

    `move` has the variance of the walks' estimate, and the count of residuals; the present move's
    size, variance in normal running, fading peak and steps held; the moves taken as normal; and
    how far the walks are from their usual level.
    """
    move[0] += step_variance
    if not math.isfinite(residual):
        return residual, False
    doubt, count, size, variance, peak, age, accepted, away = move
    gain, deviation, is_normal = doubt / (1 + doubt), math.sqrt(1 + doubt), False
    if not age and abs(away) > 0.8 * unusual * math.sqrt(step_variance * MEMORY / 2):
        size, variance, age = away, step_variance * MEMORY / 2, 1.0  # it crept there
    away += gain * deviation * residual
    if not age:  # after a recovery, the walks have up to `peak` still to go
        away *= (count >= SETTLING) * (1 - 1 / min(count + 1, MEMORY))
        residual = math.copysign(max(abs(residual) - peak / deviation, 0.0), residual)
    # As if the walks had been told of no reading since the move began.
    error, spread = deviation * residual + size, math.sqrt(1 + doubt + variance)
    # A spike moves the walks too, but the next reading is back where they were.
    stays = error * np.sign(size) > USUAL * deviation and abs(away) > abs(size) / 2
    age += age > 0 or (stays and abs(size) > unusual * math.sqrt(variance))
    size, variance = (
        size + gain * deviation * residual,
        variance + gain * doubt * (age <= HELD_STEPS),
    )
    peak *= 1 - gain * (HELD_FADING if age else LATER_FADING)
    if age:
        residual = (error + accepted if abs(error + accepted) < abs(error) else error) / spread
        peak = max(peak, abs(size))
        near, near_former = _near(peak, variance), _near(accepted, HELD_STEPS * step_variance)
        if abs(size) < near or abs(away) < near / 2:
            size, variance, peak, age, away = 0.0, 0.0, 2 * near, 0.0, 0.0
        elif abs(size + accepted) < near_former:
            size, variance, peak, age, accepted, away = 0.0, 0.0, 2 * near_former, 0.0, 0.0, 0.0
        elif adapts and age > HELD_STEPS + SETTLING:
            is_normal, accepted = True, accepted + size
            size = variance = peak = age = away = 0.0
    elif count < SETTLING or abs(size) * gain * deviation < LEAST_PACE * variance:
        size = variance = 0.0
    for place, value in enumerate((gain, count + 1, size, variance, peak, age, accepted, away)):
        move[place] = value
    return residual, is_normal


@inner_kernel
def _near(distance: float, variance: float) -> float:
    """How close to a former level the walks must come from this distance, to be back."""
    return min(USUAL * math.sqrt(variance), abs(distance) / 2)
