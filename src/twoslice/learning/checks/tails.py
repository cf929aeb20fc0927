"""Odd values, rare events and heavy tails, and how many edges chance gives in data like these."""

from operator import call

import numpy as np
import pandas as pd

from twoslice.compute import Floats, parallel_map
from twoslice.compute.draws import generator
from twoslice.errors import listing, option, warn
from twoslice.learning.checks.residuals import ALL_UP_TO, Residuals
from twoslice.learning.design import Design
from twoslice.structure.correlations import Correlations, correlate
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.rules import Rules
from twoslice.structure.search import select_parents

SAMPLE = 64  # rows, which pick the columns worth reading whole
FAR = 20  # times the range of a column's middle 80%
LONG_STRETCH = 100  # rows, and a quarter of all
MANY_VALUES = 20  # a column with fewer may be a switch, which can well stay put
RARE = 0.05  # the share of rows in which a reading leaves its usual value
NOTABLE, HEAVY = 3.0, 15.0  # excess kurtosis: a Laplace distribution has 3, and an exponential 6
SHIFTS = 10
LEAST_SHIFT = 10  # rows between any two columns


def warn_of_oddities(design: Design, threads: int) -> None:
    """Of valid values that are probably not what the user means."""
    values, names = design.values, design.names
    if not names:
        return
    sample = values[:: max(len(values) // SAMPLE, 1)]
    extremes = [lambda: np.fmin.reduce(values), lambda: np.fmax.reduce(values)]
    least, most = parallel_map(call, extremes, threads)
    suspects = np.flatnonzero(~np.isnan(_far_values(sample, least, most)))
    far = _far_values(values[:, suspects], least[suspects], most[suspects])
    if found := [(names[i], v) for i, v in zip(suspects, far, strict=True) if not np.isnan(v)]:
        warn(
            f"a few extreme values may decide the edges of {listing(name for name, _ in found)}, "
            f"such as {found[0][1]:g} in the first; empty any faults, or declare such a code "
            f"with {option('missing')}, or take logarithms"
        )
    suspects = np.flatnonzero((sample[1:] == sample[:-1]).mean(axis=0) >= 0.2)
    if stuck := [names[index] for index in suspects if _sticks(values[:, index])]:
        warn(
            f"one value lasts for over a quarter of the rows in {listing(stuck)}; "
            "if a sensor was stuck, empty those cells"
        )


def _far_values(rows: Floats, least: Floats, most: Floats) -> Floats:
    """Each column's extreme that lies far from these rows, or NaN."""
    low, high = pd.DataFrame(rows, copy=False).quantile([0.1, 0.9]).to_numpy()
    with np.errstate(over="ignore", invalid="ignore"):
        reach = np.where(high > low, FAR * (high - low), np.inf)
        return np.select([low - least > reach, most - high > reach], [least, most], np.nan)


def _sticks(column: Floats) -> bool:
    lengths = np.diff(np.flatnonzero(np.r_[True, column[1:] != column[:-1], True]))
    long = lengths.max() > max(LONG_STRETCH, len(column) // 4)
    return long and len(np.unique(column)) > MANY_VALUES


def check_tails(residuals: Residuals) -> bool:
    """Warns of rare events and of heavy tails. Returns whether all noise is near Gaussian."""
    design, sample = residuals.design, residuals.sample(ALL_UP_TO)
    squares = residuals.innovations.take(sample, axis=1) ** 2
    spread = np.maximum(squares.sum(axis=0, dtype=float), 1e-9)
    excess = len(design.rows) * np.einsum("ij,ij->j", squares, squares) / spread**2 - 3
    # `auto` has dropped the edges that rest on a few rows.
    count = 0 if residuals.learner.auto else np.count_nonzero(excess > HEAVY)
    suspects = sample[np.argsort(-excess)[:count]]
    values = design.values.take(suspects, axis=1)[design.rows]
    is_rare = (values != np.median(values, axis=0)).mean(axis=0) <= RARE
    advice = f"{option('auto', True)} drops fragile edges, and {option('min_strength')} weak ones"
    if rare := listing(residuals.names(suspects[is_rare])):
        warn(
            f"rare events in {rare} can make edges by mere coincidence; {advice}; "
            f"give a flag as {option('categorical')}"
        )
    if heavy := listing(residuals.names(suspects[~is_rare])):
        warn(f"heavy tails in {heavy} let a few rows make false edges; {advice}")
    return bool(excess.max(initial=0) < NOTABLE + 20 / np.sqrt(len(design.rows)))


def edges_by_chance(residuals: Residuals) -> float:
    """The edges found once each reading is shifted in time by its own amount.

    That keeps each one's tails and memory, and breaks every link. A sample stands for them all.
    """
    design, learner, rows = residuals.design, residuals.learner, residuals.design.rows
    count = min(len(residuals.readings), ALL_UP_TO, len(rows) // LEAST_SHIFT)
    if count < 2:
        return 0.0
    lags, worth = np.array([*design.past_lags, 0]), round(len(rows) * design.efficiency)
    owners, past = np.tile(np.arange(count), len(lags)), count * (len(lags) - 1)
    rules = Rules((), np.triu(np.ones((len(owners),) * 2, bool)))

    def found(number: int) -> int:
        rng = generator(learner.seed, f"shift {number}")
        variables = rng.permutation(residuals.readings)[:count]
        # Even spacing keeps the shifts apart, and the jitter out of step with any season.
        spacing = len(rows) // count
        shifts = np.arange(count) * spacing + rng.integers(spacing // 2 + 1, size=count)
        steps = rows[(np.arange(len(rows))[:, None] + shifts) % len(rows)]
        cells = np.hstack([design.values[steps - lag, variables] for lag in lags])
        scorer = numeric_scorer(Correlations(correlate(cells).matrix, worth))
        scorer = scorer.with_penalty(learner.penalty(worth, design.size))
        arcs = select_parents(scorer, past, rules).arcs()
        return sum(owners[source] != owners[target] for source, target in arcs)

    pairs = len(residuals.readings) * (len(residuals.readings) - 1) / (count * (count - 1))
    return float(np.mean(parallel_map(found, range(SHIFTS), learner.threads))) * pairs
