"""What every method returns."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.inference.moments import Mixture
from twoslice.model.network import Network

IMPOSSIBLE = "the evidence is impossible, or too far out to compute"


class UndecodableError(Exception):
    """One sequence has no answer. The message is its status."""


class Posterior(NamedTuple):
    """What is known of one sequence. A method leaves out what it does not compute."""

    marginals: Floats  # (steps, entries): a variable's probabilities, or its MEAN and VARIANCE
    starts: Ints  # variable v has the entries `starts[v]:starts[v + 1]`, which may be none
    path: Ints = np.empty(0, np.int64)  # each step's class; it means nothing in a gap
    log_joint: float = math.nan  # log p(path, evidence)
    log_likelihoods: Floats = np.empty(0)  # of each step, given those before it
    log_total: float | None = None  # log p(evidence), where it is not the sum of those
    filtered: Mixture | None = None  # the last step's state, from which a filter can go on
    # Of a belief update: each block's joint, with its classes as the digits of the column's number.
    blocks: Floats = np.empty((0, 0))
    exact: bool = False
    effective_samples: float = math.nan
    warnings: tuple[str, ...] = ()

    @property
    def log_evidence(self) -> float:
        """The sum of the steps' log-likelihoods, unless `log_total` stands in for it."""
        return checked_sum(self.log_likelihoods) if self.log_total is None else self.log_total


def marginal_starts(network: Network, hidden: Bools) -> Ints:
    """`Posterior.starts`, with entries for the class and the hidden variables alone."""
    stored = hidden | (np.arange(len(hidden)) == network.target)
    return np.append(0, (np.where(network.states, network.states, 2) * stored).cumsum())


def checked_sum(log_likelihoods: Floats) -> float:
    """Raises `UndecodableError` if the steps together have probability zero."""
    with np.errstate(over="ignore"):
        total = float(log_likelihoods.sum())
    if not total > -math.inf:
        raise UndecodableError(IMPOSSIBLE)
    return total
