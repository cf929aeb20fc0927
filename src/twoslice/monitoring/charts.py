"""Control charts of each variable's residuals. Its blame is the highest, in standard deviations.

docs/methods.md has the formulas. A learned model's score is at least the *breadth*, the sum of
log(1 + blame² / 4), scaled to match the highest blame at their normal median and 99th percentile.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, squared
from twoslice.inference.blame import MOST_BLAME, ORDINARY, OUTLIER, ROUNDING, SMOOTHING, WINDOW
from twoslice.model.model import NEW_LABEL

# An incident becomes normal after so many rows in alarm, each within PAUSE rows of the last. Its
# level is measured in the first half, so what becomes normal has alarmed for all the second.
INCIDENT, PAUSE, MEASURING = 1000, 200, 0.02
MOST_WIDENING, NARROWING = 1.25, 0.998  # of the noise: at once, and by a step with under half of it
# The rows of a chart: its averages; the residuals' centre and spread as adopted, and as measured.
MEAN, SQUARE, CENTRE, SPREAD, NEW_CENTRE, NEW_SPREAD = range(6)
# Those of the readings' record: the present runs, the last value, and the rows in alarm and since.
REPEATS, SILENCE, LAST, IN_ALARM, CALM = range(5)


class Norms(NamedTuple):
    """What is usual for each variable, and for the score."""

    first_step: Ints  # the first at which it is scored
    continuous: Bools
    is_constant: Bools
    weights: Floats
    runs: Floats  # (2, variables): the longest of repeats and of silence; infinite if any will do
    breadth: Floats  # as in `Normal`
    limit: float  # 0 while it is being found
    adapts: bool


class Charts(NamedTuple):
    residuals: Floats  # (2, rows, variables): for both kinds
    record: Floats  # (rows, variables). A silence is NaN until the reading has arrived


def new_charts(size: int) -> Charts:
    record = np.outer([0, np.nan, np.nan, 0, 0], np.ones(size))
    return Charts(np.tile([[0.0], [1]], (2, 3, size)), record)


@kernel
def chart(
    norms: Norms, charts: Charts, first: int, readings: Floats, residuals: Floats, adapted: Bools
) -> tuple[Floats, Floats]:
    """Update the charts from the step `first` on. Returns the blame, and the scores or else NaN."""
    (states, record), work = charts, np.empty(readings.shape[1])
    blame, scores = np.zeros(readings.shape), np.empty(len(readings))
    kinds = 1 + (np.any(residuals[:, 0] != residuals[:, 1]) or np.any(states[0] != states[1]))
    is_special = np.any(norms.is_constant | ~norms.continuous) or np.any(states[:, CENTRE])
    for step in range(len(readings)):
        for kind in range(kinds):
            if is_special:
                _recast(norms, states[kind], readings[step], residuals[step, kind], work)
            found = work if is_special else residuals[step, kind]
            count = _chart(norms, states[kind], first + step, found, work, blame[step])
        score = _score(norms, record, readings[step], blame[step])
        scores[step] = score if count or score > norms.limit else np.nan
        if norms.adapts and score > norms.limit:
            _adapt(norms, states[:kinds], record, residuals[step], blame[step], adapted[step])
            is_special |= np.any(adapted[step])
    states[1] = states[kinds - 1]
    return blame, scores


@inner_kernel
def _recast(norms: Norms, state: Floats, readings: Floats, cells: Floats, out: Floats) -> None:
    """The residuals from the nearer of the old level and any adopted one: a return is no fault."""
    for v, found in enumerate(cells):  # no deviation can measure a new label, or a moved constant
        if readings[v] == NEW_LABEL or (norms.is_constant[v] and abs(found) > ROUNDING):
            cells[v] = (-2 if found < 0 else 2) * norms.limit / norms.weights[v]
        moved = cells[v] - state[CENTRE, v]
        out[v] = (moved if abs(moved) < abs(cells[v]) else cells[v]) / state[SPREAD, v]
        if state[SQUARE, v] < 0.25:
            state[SPREAD, v] = max(state[SPREAD, v] * NARROWING, 1.0)


@inner_kernel
def _chart(norms: Norms, state: Floats, step: int, row: Floats, work: Floats, blame: Floats) -> int:
    """Returns how many residuals there are. Each part has its own loop, so that most vectorise."""
    means, squares, count = state[MEAN], state[SQUARE], 0
    for v in range(len(work)):
        work[v] = residual = row[v] if step >= norms.first_step[v] else math.nan
        blame[v] = abs(residual) if abs(residual) > blame[v] else blame[v]
        count += not math.isnan(residual)
    for v in range(len(work)):
        if abs(work[v]) > OUTLIER:
            # With log in place of log1p, the compiler would take it for every cell.
            work[v] = math.copysign(OUTLIER * (1 + math.log1p(abs(work[v]) / OUTLIER - 1)), work[v])
    for v, residual in enumerate(work):  # with no residual, the averages fade to what is expected
        is_known = math.isfinite(residual)
        means[v] += SMOOTHING * ((residual if norms.continuous[v] & is_known else 0.0) - means[v])
        squares[v] += SMOOTHING * ((squared(residual) if is_known else 1.0) - squares[v])
    for v in range(len(work)):  # the logarithm of exactly 1 would take a branch
        work[v] = math.log(max(squares[v] - squared(means[v]), 0.5))
    for v in range(len(work)):  # the root of twice the log-likelihood ratio
        variance = squares[v] - squared(means[v])
        noise = max(variance - 1 - work[v], 0.0) if variance > 1 else 0.0
        blame[v] = max(blame[v], math.sqrt(WINDOW * (squared(means[v]) + noise)))
    return count


@inner_kernel
def _score(norms: Norms, record: Floats, readings: Floats, blame: Floats) -> float:
    """Weigh the blame, and add that for being frozen or silent. Returns the row's score."""
    highest, breadth, product = 0.0, -norms.breadth[0], 1.0
    for v, reading in enumerate(readings):
        blame[v], record[CALM, v] = blame[v] * norms.weights[v], record[CALM, v] + 1
        kind = SILENCE if math.isnan(reading) else REPEATS
        goes_on = kind == SILENCE or reading == record[LAST, v]
        run = record[kind, v] = record[kind, v] + 1 if goes_on else 0.0
        if reading == NEW_LABEL:  # even in the first steps, which have no residual
            blame[v] = max(blame[v], 2 * norms.limit)
        if run > norms.runs[kind, v]:
            blame[v] = max(blame[v], (run - norms.runs[kind, v]) / (1 + norms.runs[kind, v]))
        if kind == REPEATS:
            record[LAST, v], record[SILENCE, v] = reading, 0
        highest = max(highest, blame[v])
        product *= 1 + squared(min(blame[v], MOST_BLAME) / 2)
        if product > 1e200 or v == len(blame) - 1:  # a logarithm for each would be slow
            breadth, product = breadth + math.log(product), 1.0
    return max(highest, (breadth > 0) * (norms.breadth[1] + norms.breadth[2] * breadth))


@inner_kernel
def _adapt(
    norms: Norms, states: Floats, record: Floats, residuals: Floats, blame: Floats, adapted: Bools
) -> None:
    """Count a row in alarm against the readings to blame. A failed sensor never becomes normal."""
    for v in range(len(blame)):
        is_live = record[REPEATS, v] <= norms.runs[REPEATS, v] and math.isfinite(residuals[0, v])
        if blame[v] > ORDINARY and is_live:
            count = 1 + record[IN_ALARM, v] * (record[CALM, v] <= PAUSE)
            record[IN_ALARM, v], record[CALM, v] = count % INCIDENT, 0
            adapted[v] |= count == INCIDENT
            for kind in range(len(states)):
                state, rate = states[kind, :, v], max(MEASURING, 1 / count)
                if count <= INCIDENT / 2:
                    state[NEW_CENTRE] += rate * (residuals[kind, v] - state[NEW_CENTRE])
                    spread = 1.25 * abs(residuals[kind, v] - state[NEW_CENTRE])
                    state[NEW_SPREAD] += rate * (spread - state[NEW_SPREAD])
                elif count == INCIDENT:
                    state[CENTRE] = state[NEW_CENTRE]
                    state[SPREAD] *= min(max(state[NEW_SPREAD] / state[SPREAD], 1.0), MOST_WIDENING)
