"""Finding where discrete evidence has probability zero, which samplers and mean field cannot."""

import math
from functools import cache

import numpy as np

from twoslice.compute import Floats
from twoslice.model.conditionals import probability_table
from twoslice.model.network import Network

MAX_COMBINATIONS = 20_000
HIDDEN = -1

States = tuple[int, ...]  # of the discrete variables; 0 where it cannot matter


def first_impossible(network: Network, evidence: Floats) -> tuple[int, int] | None:
    """The first step and variable that no history can reach.

    None if there is none, or if more than `MAX_COMBINATIONS` of states must be followed at once.
    A parent at a lag above 1 may be in any state, so what only such a parent rules out is missed.
    """
    size, count = len(network.states), int(np.count_nonzero(network.states))
    tables, given = {}, {}
    for key in np.ndindex(2, count):
        offsets = network.discrete_parents[key][: network.discrete_counts[key]]
        older = tuple(np.flatnonzero(offsets < -size).tolist())
        tables[key] = probability_table(network, *key).max(axis=older)
        given[key] = offsets[offsets >= -size].tolist()
    # A variable with no zero in its table can be in any state, whatever its parents are.
    limited = {key for key, table in tables.items() if not table.all()}
    parents = {offset for key in limited for offset in given[key]}
    needed = {offset % size for offset in parents}
    if not limited or np.isnan(evidence[:, :count]).all():
        return None

    def possible(key: tuple[int, int], past: States, now: States) -> list[int]:
        if key not in limited:
            return list(range(network.states[key[1]]))
        row = tuple((past if offset < 0 else now)[offset % size] for offset in given[key])
        return np.flatnonzero(tables[key][row]).tolist()

    @cache
    def advance(
        slice_index: int, pasts: frozenset[States], seen: States
    ) -> frozenset[States] | int | None:
        """The states that this step can be in, or else the variable that has none left."""
        reached = {(past, (0,) * count) for past in pasts}
        for variable in network.order[slice_index, :count].tolist():
            reached = {
                (past, (*now[:variable], state * (variable in needed), *now[variable + 1 :]))
                for past, now in reached
                for state in possible((slice_index, variable), past, now)
                if seen[variable] in (HIDDEN, state)
            }
            if not reached or len(reached) > MAX_COMBINATIONS:
                return None if reached else variable
        remembered = [variable - size in parents for variable in range(count)]
        return frozenset(
            tuple(map(math.prod, zip(now, remembered, strict=True))) for _, now in reached
        )

    pasts: frozenset[States] = frozenset([()])
    for step, seen in enumerate(np.nan_to_num(evidence[:, :count], nan=HIDDEN).astype(int)):
        result = advance(min(step, 1), pasts, tuple(seen.tolist()))
        if not isinstance(result, frozenset):
            return None if result is None else (step, result)
        pasts = result
    return None
