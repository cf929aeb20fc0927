"""Spikes that the rest of the table contradicts: additive outliers (Fox, JRSS B 34, 1972).

A cell that surprises, given its reading's last value, is ordinary noise, an event or a glitch.
Other readings and the next step follow an event, and ignore a glitch. How common each kind is in
the table is estimated by EM, and settles the cells that nothing could follow.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri, pdtrc

from twoslice.compute import Bools, Floats, Ints, by_columns, parallel_map, spans
from twoslice.compute.threads import BLOCK_COLUMNS
from twoslice.learning.design import Design

SAMPLE = 128  # rows
BATCH = 16  # columns that are weighed together
NOTABLE = 3.0  # deviations
CAP = 10  # times a column's usual surprise: the most that one adds to its deviation
FALSE_ALARM = 1e-3  # that Gaussian noise is looked at closely
NEIGHBOURS, LINKED = 6, 4  # other columns in a regression, and the standard errors of each link
FOLLOWED = 4.5  # standard errors, at least
OWN_LAGS, REACH = 3, 8  # the longest at which a reading follows itself, and another follows it
AROUND = 7  # steps on either side, which show a spell of greater noise
SLACK = 0.25  # of the expected response to an event, as the regression is rough
LONELY = 0.6  # the share of events that no other reading shows in their step
MEET = 0.02  # the chance that a glitch has another beside it, which looks like an event
TAIL = 2.5  # the power by which larger events are rarer
PRIOR_CELLS, PRIOR_LOG_SIZE = 3, 1.5  # of glitches, whose sizes are in units of NOTABLE
MANY = 20  # sequences, whose first steps may then have a spread of their own
LEAST_PEAKS = 4  # of a season


def find_spikes(design: Design, threads: int) -> Bools:
    """For each cell. A large glitch can hide one near it, so the rest is searched once more."""
    if (is_spike := _search(design, design.values, threads)).any():
        is_spike |= _search(design, np.where(is_spike, np.nan, design.values), threads)
        # A sale price leaves no trace in later prices, and only all sales together show its effect.
        pulses = np.sign(np.nan_to_num(np.diff(design.values, axis=0, prepend=np.nan))) * is_spike
        for variable, is_followed in followed_lags(design, is_spike, pulses).items():
            is_spike[:, variable] &= ~is_followed.any()
    return is_spike


@np.errstate(all="ignore")
def followed_lags(design: Design, is_odd: Bools, pulses: Floats) -> dict[int, Bools]:
    """For each variable with odd cells, by lag: whether another follows its `pulses` of 1 or -1."""
    labels, variables = design.indicators(), np.flatnonzero(is_odd.any(axis=0))
    labels[np.isnan(design.values[:, ~design.is_numeric]).any(axis=1)] = np.nan
    values = np.hstack([np.where(is_odd | ~design.is_numeric, np.nan, design.values), labels])
    surprises = _surprises(design, values)[0].T.clip(-NOTABLE, NOTABLE)
    signs, sizes = csr_array(pulses[:, variables].T), np.zeros((REACH + 1, len(variables)))
    for each in map(np.nan_to_num, (surprises, np.diff(values, axis=0, prepend=np.nan))):
        scores = np.nan_to_num((each - each.mean(0)) / each.std(0)).clip(-FOLLOWED, FOLLOWED)
        for lag in range(REACH + 1):
            sums = abs(signs @ np.roll(scores, -lag, axis=0))
            sums[np.arange(len(variables)), variables] = 0
            sizes[lag] = np.maximum(sizes[lag], sums.max(axis=1))
    counts, least = abs(signs).sum(axis=1), -ndtri(FALSE_ALARM / REACH / values.shape[1])
    is_followed = sizes > np.maximum(max(least, FOLLOWED) * np.sqrt(counts), counts)
    return dict(zip(variables.tolist(), is_followed.T, strict=True))


def _search(design: Design, values: Floats, threads: int) -> Bools:
    variables = np.flatnonzero(design.is_numeric)
    if design.categories:
        values = np.hstack([values[:, variables], design.indicators()])
    jumps = by_columns(lambda part: _largest_jumps(design, values[:, part]), len(values.T), threads)
    jumps = jumps[: len(variables)] * ~design.is_steady[variables]
    order = np.argsort(-jumps, kind="stable")[: np.count_nonzero(jumps)]
    by_chance = 4 * values.size * ndtr(-jumps[order])  # both tails, and twice to be safe
    is_spike = np.zeros(design.values.shape, bool)
    if (pdtrc(np.arange(len(order)), by_chance) < FALSE_ALARM).any():
        parts = (values[:, block] for block in spans(0, values.shape[1], BLOCK_COLUMNS))
        surprises = np.hstack(parallel_map(partial(_surprises, design), parts, threads))
        steps, columns = _glitches(design, surprises, order)
        is_spike[steps, variables[columns]] = True
    return is_spike


@np.errstate(all="ignore")
def _largest_jumps(design: Design, values: Floats) -> Floats:
    """Each column's, in deviations of its moves. Many first steps may follow another law."""
    rows = design.rows[design.preceding[design.rows] > 1]
    rows = rows if len(rows) > MANY and len(design.earliest) >= MANY else design.rows
    jumps = np.diff(values, axis=0)[rows - 1]
    np.fmax(np.abs(jumps, out=jumps), 0, out=jumps)
    return np.nan_to_num(0.8 * jumps.max(axis=0) / jumps.sum(axis=0) * (jumps > 0).sum(axis=0))


@np.errstate(all="ignore")  # a constant has no deviation, and so only NaN
def _surprises(design: Design, values: Floats) -> Floats:
    """What a first-order autoregression leaves from one step back, and from two.

    The shape is (2, columns, steps). The unit is a robust deviation of the steps in which a reading
    moves, so a flag or rain is no surprise. A cell without a past is set against all values.
    """
    sample, is_first = design.rows[:: 1 + len(design.rows) // SAMPLE], design.preceding == 0
    left = np.subtract(values.T, _quantile(values[sample].T, 0.5), order="C")
    now, before, past = left[:, sample], left[:, sample - 1], np.roll(left, 1, axis=1)
    past[:, is_first] = np.nan
    ratios = _quantile(abs(now - before), 0.75) / _quantile(abs(now + before), 0.75)
    memories = np.nan_to_num(2 / (1 + ratios**2) - 1)
    is_move, is_fresh = abs(left - past) > 0, np.isnan(past)
    past[is_fresh] = 0
    left -= memories * past
    usual = _quantile(abs(left[:, sample]), 0.9)
    sizes = np.fmin(abs(left), np.where(usual > 0, CAP * usual, np.inf))
    deviations = 1.25 * (np.where(is_move, sizes, 0).sum(axis=1) / is_move.sum(axis=1))[:, None]
    spreads = np.fmax(deviations, _quantile(abs(now), 0.9) / 1.645)
    if is_first.sum() >= MANY:
        spreads = np.fmax(spreads, _quantile(abs(left[:, is_first]), 0.9) / 1.645)
    left /= np.where(is_fresh, spreads, deviations)
    skipping = left + np.where(is_fresh, 0, memories * np.roll(left, 1, axis=1))
    return np.array([left, skipping], np.float32).clip(-1e6, 1e6)


def _quantile(values: Floats, level: float) -> Floats:
    """Of each row's known cells. numpy's own is slow where there is a NaN."""
    places = level * (~np.isnan(values)).sum(axis=1, keepdims=True)
    return np.take_along_axis(np.sort(values), places.astype(int), axis=1)


def _glitches(design: Design, surprises: Floats, order: Ints) -> Ints:
    """Their steps and columns. Once a batch of columns has none, those after it are spared."""
    clipped = np.where(np.isnan(surprises[0]), 0, surprises[0].clip(-NOTABLE, NOTABLE))
    clipped -= clipped.mean(axis=1, keepdims=True)
    clipped /= np.maximum(np.linalg.norm(clipped, axis=1, keepdims=True), 1e-9)
    steps, suspects = clipped.shape[1], []
    for span in spans(0, len(order), BATCH):
        columns = order[span]
        links = [abs(np.roll(clipped[columns], k, 1) @ clipped.T) for k in range(-1, REACH + 1)]
        for column, by_lag in zip(columns, np.stack(links, axis=1), strict=True):
            by_lag[:, column] = 0
            link, lags = by_lag.max(axis=0), 1 + by_lag[2:].argmax(axis=0)
            count = min(NEIGHBOURS, steps // 50, np.sum(link > LINKED / steps**0.5))
            suspects.append(_weigh(design, surprises, column, np.argsort(-link)[:count], lags))
        *places, sizes, beside, after = np.hstack(suspects)
        expected = design.regimes is not None  # one that is kept would get a regime of its own
        chances = _glitch_chances(sizes, beside, after, steps * len(suspects), expected)
        found = np.array(places, int)[:, chances > 0.5]
        if not np.isin(found[1], columns).any():
            break
    return found


def _weigh(design: Design, surprises: Floats, column: int, others: Ints, lags: Ints) -> Floats:
    """A column's notable cells, as five rows.

    They hold each one's step, column and size, and how much likelier the cells beside it and
    after it are if it is a glitch. Each column would follow this one at its entry of `lags`.
    """

    def at(rows: Floats, offset: int) -> Floats:
        is_joined = np.roll(design.preceding, -max(offset, 0)) >= abs(offset)
        return np.where(is_joined, np.roll(rows, -offset, axis=-1), np.nan)

    errors, skipping = surprises[:, column]
    sizes = np.minimum(abs(errors), abs(skipping))  # so a glitch's echo has none
    past = [at(errors, -lag) for lag in range(1, 1 + OWN_LAGS)]
    near = [at(surprises[0, others], offset) for offset in (-1, 0)]
    near += [at(surprises[0, other], lags[other]) for other in others]
    cells = np.vstack([*past, *near, at(skipping, 1), errors], dtype=float)
    cells[-2, at(sizes, 1) > np.maximum(NOTABLE, SLACK * sizes)] = np.nan  # two in a row
    is_known = ~np.isnan(cells)
    cells[~is_known] = 0
    # Shrinking a whole row limits its pull, and keeps what a rare flag does to a reading.
    rows = cells[:, design.rows]
    weights = 1 / np.maximum(abs(rows).max(axis=0) / NOTABLE, 1) ** 2
    factor = np.linalg.cholesky(np.cov(rows, aweights=weights) + 1e-4 * np.eye(len(rows)))

    steps = np.flatnonzero((sizes > NOTABLE) & ~_is_seasonal(np.nan_to_num(errors)))
    around = errors.take(steps[:, None] + np.arange(-AROUND, AROUND + 1), mode="wrap")
    volatility = np.maximum(np.median(abs(np.nan_to_num(around)), axis=1), 1)
    if design.class_column is not None:
        by_class = pd.Series(abs(errors)).groupby(design.classes).transform("median").to_numpy()
        volatility = np.maximum(volatility, by_class[steps])
    suspects = cells[:, steps] / volatility
    # Each term is what one more predictor adds: the own past, the others, and the next step.
    slopes = factor[-1, :-1, None] * is_known[:-1, steps]
    terms = slopes * np.linalg.solve(factor, suspects)[:-1]
    left, variance, ratios = suspects[-1], factor[-1] @ factor[-1], []
    for part in np.split(np.arange(len(terms)), [OWN_LAGS, len(terms) - len(others) - 1]):
        response, explained = terms[part].sum(axis=0), (slopes[part] ** 2).sum(axis=0)
        share = explained / variance
        spread = explained * (1 - share) + (SLACK * share * left) ** 2
        ratio = _density(response, explained) / _density(response - share * left, spread)
        is_real = share > 0.02 + (20 + len(part)) / len(weights)  # and no mere overfit
        ratios.append(np.where(is_real, ratio, 1))
        left, variance = left - response, variance - explained
    sizes = np.maximum(abs(suspects[-1]), NOTABLE)
    return np.array([steps, np.full(len(steps), column), sizes, *ratios[1:]])


def _is_seasonal(errors: Floats) -> Bools:
    """Whether a like surprise lies one period away, where many peaks have one period."""
    peaks = np.sign(errors) * (abs(errors) > NOTABLE)
    pairs = np.fft.irfft(abs(np.fft.rfft(peaks, 2 * len(peaks))) ** 2)[2 : len(peaks) // 2].round()
    if pairs.max() < LEAST_PEAKS + abs(peaks).sum() / 8:
        return np.zeros(len(peaks), bool)
    before, after = (np.roll(errors, sign * (2 + pairs.argmax())) for sign in (1, -1))
    return np.maximum(before * errors, after * errors) > errors**2 / 3


def _density(errors: Floats, variances: Floats) -> Floats:
    """Of Student's t with 4 degrees."""
    variances = variances + 1e-12
    return 0.375 * (1 + errors**2 / variances / 4) ** -2.5 / np.sqrt(variances)


def _glitch_chances(sizes: Floats, beside: Floats, after: Floats, cells: int, prior: int) -> Floats:
    """Events thin out with their size, as a heavy tail does. Glitches have a size of their own."""
    logs, is_contradicted = np.log(sizes / NOTABLE), beside * after > 1
    as_noise = 0.8 * cells * sizes * np.exp(-(sizes**2) / 2) / (beside * after)
    as_event = TAIL * np.exp(-TAIL * logs) * (LONELY + (1 - LONELY) / (beside + MEET)) / after
    glitch, event = np.full((2, len(sizes)), 1 / 3)
    for _ in range(50):
        votes = glitch * is_contradicted
        total = votes.sum()
        centre = (votes @ logs + PRIOR_CELLS * PRIOR_LOG_SIZE) / (total + PRIOR_CELLS)
        spread = (votes @ (logs - centre) ** 2 + PRIOR_CELLS) / (total + PRIOR_CELLS)
        glitch = (total + prior) * _density(logs - centre, spread)
        event = (event.sum() - event + 1) * as_event  # so that no cell vouches for itself
        glitch, event = np.array([glitch, event]) / (glitch + event + as_noise)
    return glitch
