"""Finding the first reading that makes the evidence impossible, which samplers cannot tell."""

import math
from bisect import bisect_left
from functools import cache
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.inference.mixture.budget import BeamBudget, is_within_reach
from twoslice.inference.mixture.lattice import filter_while_possible
from twoslice.inference.posterior import Mixture
from twoslice.model.network import Network, is_noiseless, parent_offsets, probability_table

MAX_COMBINATIONS = 20_000
HIDDEN = -1

States = tuple[int, ...]  # of the discrete variables; 0 where it cannot matter


class Conflict(NamedTuple):
    step: int
    variable: int


def first_conflict(budget: BeamBudget, evidence: Floats) -> Conflict | None:
    """None if none is found, as where a reading is only too far out to compute."""
    network, found = budget.network, first_impossible(budget.network, evidence)
    # Variances of 0 and longer lags need the filter, which is slower.
    if network.depth > 1 or is_noiseless(network).any():
        found = filter_conflict(budget, evidence[: found.step + 1] if found else evidence) or found
    return found


def filter_conflict(
    budget: BeamBudget, evidence: Floats, first: int = 0, prior: Mixture | None = None
) -> Conflict | None:
    """Filter to the first impossible step, and find how many of its readings are too many."""
    if not is_within_reach(budget, evidence):
        return None
    network, budget = budget.network, budget.watching_precision().without_marginals()
    out, before, _ = filter_while_possible(budget, evidence, first, prior)
    if out.log_likelihoods.min() > -math.inf:
        return None
    step = int(out.log_likelihoods.argmin())
    order, recent = network.order[min(step, 1)], evidence[max(step - network.depth, 0) : step + 1]
    can_fail = (network.states > 0) | is_noiseless(network)[min(step, 1)]
    suspects = order[(can_fail & ~np.isnan(evidence[step]))[order]]

    def with_only(count: int) -> Floats:
        fewer = recent.copy()
        fewer[-1, suspects[count:]] = np.nan
        return fewer

    def is_impossible(count: int) -> bool:
        found, *_ = filter_while_possible(budget, with_only(count), len(recent) - 1, before)
        return not found.log_likelihoods[-1] > -math.inf

    if not is_within_reach(budget, with_only(0)):
        return None
    count = bisect_left(range(len(suspects)), True, key=is_impossible)
    return Conflict(step, int(suspects[count - 1])) if count else None


def first_impossible(network: Network, evidence: Floats) -> Conflict | None:
    """The first discrete reading that no values of the hidden discrete variables allow.

    None if there is none, or if more than `MAX_COMBINATIONS` of states must be followed at once.
    A parent at a lag above 1 may be in any state, so what only such a parent rules out is missed.
    """
    size, count = len(network.states), int(np.count_nonzero(network.states))
    tables, near_parents = {}, {}
    for key in np.ndindex(2, count):
        offsets = parent_offsets(network, *key)
        older = tuple(np.flatnonzero(offsets < -size).tolist())
        tables[key] = probability_table(network, *key).max(axis=older)
        near_parents[key] = offsets[offsets >= -size].tolist()
    # A variable with no zero in its table can be in any state, whatever its parents are.
    limited = {key for key, table in tables.items() if not table.all()}
    parents = {offset for key in limited for offset in near_parents[key]}
    needed = {offset % size for offset in parents}
    if not limited or np.isnan(evidence[:, :count]).all():
        return None

    def possible(key: tuple[int, int], past: States, now: States) -> list[int]:
        if key not in limited:
            return list(range(network.states[key[1]]))
        row = tuple((past if offset < 0 else now)[offset % size] for offset in near_parents[key])
        return np.flatnonzero(tables[key][row]).tolist()

    @cache
    def next_states(
        slice_index: int, pasts: frozenset[States], seen: States
    ) -> frozenset[States] | int | None:
        """The states that this step can be in, or else the variable that has none left."""
        reached = {(past, (0,) * count) for past in pasts}
        for variable in network.order[slice_index, :count].tolist():
            reached = {
                (past, (*now[:variable], state if variable in needed else 0, *now[variable + 1 :]))
                for past, now in reached
                for state in possible((slice_index, variable), past, now)
                if seen[variable] in (HIDDEN, state)
            }
            if not reached or len(reached) > MAX_COMBINATIONS:
                return None if reached else variable
        return frozenset(
            tuple(state if variable - size in parents else 0 for variable, state in enumerate(now))
            for _, now in reached
        )

    pasts: frozenset[States] = frozenset([()])
    for step, seen in enumerate(np.nan_to_num(evidence[:, :count], nan=HIDDEN).astype(int)):
        result = next_states(min(step, 1), pasts, tuple(seen.tolist()))
        if not isinstance(result, frozenset):
            return None if result is None else Conflict(step, result)
        pasts = result
    return None
