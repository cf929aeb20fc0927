"""Decoding a design's rows, by the passes that `decode` makes over a chain.

A *chain* has row i for a step after class i, and a last row for a step that follows no other.
Where the class has other parents, it has such rows for each of their groups, and `tables` says
where each step's begin.
"""

import numpy as np

from twoslice.compute import Bools, Floats, Ints, parallel_map, spans
from twoslice.inference.chain.families import weigh_classes
from twoslice.inference.chain.passes import forward_backward, viterbi
from twoslice.learning.design import Design
from twoslice.model.network import Network

ROWS_PER_PIECE = 1024


def class_log_likelihoods(
    network: Network, design: Design, readings: Bools, threads: int
) -> Floats:
    """Shape (rows, classes). The class's cells must be NaN. Any other NaN drops its families."""
    steps, variables = len(design.values), np.flatnonzero(readings)
    weights, logs = np.empty((steps, len(design.class_states))), np.empty(steps)

    def weigh(span: slice) -> None:
        rows = design.rows[span]
        weigh_classes(network, design.values, design.preceding, rows, variables, weights, logs)

    parallel_map(weigh, spans(0, len(design.rows), ROWS_PER_PIECE), threads)
    return weights[design.rows] + logs[design.rows, None]


def ages_of(rows: Ints) -> Ints:
    """How many of the rows lead up to each without a break."""
    places = np.arange(len(rows))
    return places - np.maximum.accumulate(places * (np.diff(rows, prepend=-2) != 1))


def best_path(
    log_likelihoods: Floats, rows: Ints, chain: Floats, tables: Ints | None = None
) -> Ints:
    """`log_likelihoods` has shape (rows, classes). The chain starts afresh after each break."""
    ages = ages_of(rows)
    return viterbi(_with_prior(log_likelihoods, ages, chain), np.log(chain[:-1]), ages, tables)[0]


def smooth_classes(
    log_likelihoods: Floats, rows: Ints, chain: Floats, tables: Ints | None = None
) -> tuple[Floats, Floats, float]:
    """As `best_path`, for the marginals, the expected changes and the whole log-likelihood."""
    ages = ages_of(rows)
    weights = _with_prior(log_likelihoods, ages, chain)
    greatest = weights.max(axis=1, keepdims=True)
    weights = np.exp(weights - greatest)
    totals, changes = forward_backward(weights, chain[:-1], ages, tables, True)
    return weights, changes, float(greatest.sum() + np.log(totals).sum())


def _with_prior(log_likelihoods: Floats, ages: Ints, chain: Floats) -> Floats:
    weights = log_likelihoods.copy()
    weights[ages == 0] += np.log(chain[-1])
    return weights
