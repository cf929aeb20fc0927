"""Naming the first reading that makes the evidence impossible."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.inference.feasibility import first_impossible
from twoslice.inference.kalman import watching_precision
from twoslice.inference.mixture.budget import BeamBudget, is_within_reach
from twoslice.inference.mixture.lattice import filter_while_possible
from twoslice.inference.moments import Mixture
from twoslice.model.network import is_noiseless


class Conflict(NamedTuple):
    step: int
    variable: int


def first_conflict(budget: BeamBudget, evidence: Floats) -> Conflict | None:
    """None if none is found, as where a reading is only too far out to compute."""
    network, found = budget.network, first_impossible(budget.network, evidence)
    # Variances of 0 and longer lags need the filter, which is slower.
    if network.depth > 1 or is_noiseless(network).any():
        found = filter_conflict(budget, evidence[: found[0] + 1] if found else evidence) or found
    return Conflict(*found) if found else None


def filter_conflict(
    budget: BeamBudget, evidence: Floats, first: int = 0, prior: Mixture | None = None
) -> Conflict | None:
    """Filter to the first impossible step, and find how many of its readings are too many."""
    if not is_within_reach(budget, evidence):
        return None
    network, no_marginals = watching_precision(budget.network), np.zeros((0, 0))
    budget = budget._replace(network=network)
    before, logs, _ = filter_while_possible(budget, evidence, first, prior, no_marginals)
    if logs.min() > -math.inf:
        return None
    step = int(logs.argmin())
    order, recent = network.order[min(step, 1)], evidence[max(step - network.depth, 0) : step + 1]
    can_fail = (network.states > 0) | is_noiseless(network)[min(step, 1)]
    suspects = order[(can_fail & ~np.isnan(evidence[step]))[order]]

    def with_only(count: int) -> Floats:
        fewer = recent.copy()
        fewer[-1, suspects[count:]] = np.nan
        return fewer

    def is_impossible(count: int) -> bool:
        found = filter_while_possible(
            budget, with_only(count), len(recent) - 1, before, no_marginals
        )
        return not found[1][-1] > -math.inf

    if not is_within_reach(budget, with_only(0)):
        return None
    count = bisect_left(range(len(suspects)), True, key=is_impossible)
    return Conflict(step, int(suspects[count - 1])) if count else None
