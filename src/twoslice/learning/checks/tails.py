"""Rare events and heavy tails, and how many edges chance gives in data like these."""

import numpy as np

from twoslice.compute import parallel_map
from twoslice.compute.draws import generator
from twoslice.errors import listing, option, warn
from twoslice.learning.checks.residuals import ALL_UP_TO, Residuals
from twoslice.structure.correlations import Correlations, correlate
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.rules import Rules
from twoslice.structure.search import select_parents

RARE = 0.05  # the share of rows in which a reading leaves its usual value
NOTABLE, HEAVY = 3.0, 15.0  # excess kurtosis: a Laplace distribution has 3, and an exponential 6
SHIFTS = 10
LEAST_SHIFT = 10  # rows between any two columns


def check_tails(residuals: Residuals) -> bool:
    """Warns of rare events and of heavy tails. Returns whether all noise is near Gaussian."""
    design, sample = residuals.design, residuals.sample(ALL_UP_TO)
    squares = residuals.innovations.take(sample, axis=1) ** 2
    spread = np.maximum(squares.sum(axis=0, dtype=float), 1e-9)
    excess = len(design.rows) * np.einsum("ij,ij->j", squares, squares) / spread**2 - 3
    suspects = sample[np.argsort(-excess)[: np.count_nonzero(excess > HEAVY)]]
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
