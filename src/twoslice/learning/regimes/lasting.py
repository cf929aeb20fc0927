"""Regimes that last: a switch costs so much that no phase within a regime is worth one.

A regime's model is wrong for a whole phase on end, and so overstates the evidence for leaving it.
"""

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.inference.chain import LEAST_TRANSITION
from twoslice.learning.class_chain import ages_of, best_path

SHORTEST = 0.5  # spell, as a share of the rows that a regime should last
# In nats: the most that keeps `decode` on its quickest route, and that a probability can hold.
QUICK_COST, MOST_COST = int(-np.log(LEAST_TRANSITION)), 600
DOUBLINGS = 12  # at most, as labels may demand a short spell


def least_cost(log_likelihoods: Floats, shares: Floats, lasting: int) -> float:
    """Of a switch: between the closest regimes, the shortest spell just pays for its two."""
    sizes = shares.sum(axis=0)
    means = (shares.T @ log_likelihoods)[np.ix_(sizes > 0, sizes > 0)] / sizes[sizes > 0, None]
    gain = (means.diagonal()[:, None] - means)[~np.eye(len(means), dtype=bool)].min(initial=np.inf)
    return float(np.clip(SHORTEST * lasting * gain / 2, np.log1p(lasting), QUICK_COST))


def lasting_path(logs: Floats, rows: Ints, lasting: int, least: float) -> tuple[Ints, Floats]:
    """The best path, and its chain, once the cost has been doubled until no spell is short."""
    is_first, count = ages_of(rows) == 0, logs.shape[1]
    for cost in least * 2 ** np.arange(DOUBLINGS):
        path = best_path(logs / cost, rows, _even_chain(count, 1))
        begins = np.flatnonzero(is_first | (np.diff(path, prepend=-1) != 0))
        is_cut_off = is_first[begins[:-1]] | is_first[begins[1:]]  # by an end of its sequence
        if (is_cut_off | (np.diff(begins) >= SHORTEST * lasting)).all():
            break
    return path, _even_chain(count, min(cost, MOST_COST))


def _even_chain(count: int, cost: float) -> Floats:
    odds = np.where(np.eye(count + 1, count), 1, np.exp(-cost))
    return odds / odds.sum(axis=1, keepdims=True)
