"""Finding where discrete evidence has probability zero, which samplers and mean field cannot."""

import math
from functools import cache

import numpy as np
import pandas as pd

from twoslice.api.evidence import Unrolled
from twoslice.compute import Floats
from twoslice.model.model import Model
from twoslice.model.network import Network

MAX_COMBINATIONS = 20_000
HIDDEN = -1

States = tuple[int, ...]  # of the discrete variables; 0 where it cannot matter


def impossibility(model: Model, network: Network, unrolled: Unrolled, times: pd.Series) -> str:
    """Where the evidence becomes impossible, or nothing."""
    if not (fault := _first_impossible(network, unrolled.evidence)):
        return ""
    step, variable = fault
    name = model.variables[variable]
    state = model.discrete[name][int(unrolled.evidence[step, variable])]
    time = times.iloc[unrolled.shown[:step].sum()]
    return f"impossible evidence at step {time}: {name!r} cannot be {state!r}"


def _first_impossible(network: Network, evidence: Floats) -> tuple[int, int] | None:
    """The first step and variable that no history can reach.

    None if there is none, or if more than `MAX_COMBINATIONS` of states must be followed at once.
    """
    size, count = len(network.states), int(np.count_nonzero(network.states))
    given = {
        (part, variable): network.given[part, variable, : network.given_count[part, variable]]
        for part in (0, 1)
        for variable in range(count)
    }
    tables = {
        key: network.probabilities[network.first_row[key] :][
            : network.states[offsets].prod(), : network.states[key[1]]
        ]
        for key, offsets in given.items()
    }
    # A variable with no zero in its table can be in any state, whatever its parents are.
    limited = {key for key, table in tables.items() if not table.all()}
    parents = {int(offset) for key in limited for offset in given[key]}
    needed = {offset % size for offset in parents}
    if not limited or np.isnan(evidence[:, :count]).all():
        return None

    def options(part: int, variable: int, past: States, now: States) -> list[int]:
        if (part, variable) not in limited:
            return list(range(network.states[variable]))
        row = 0
        for offset in given[part, variable]:
            row = row * network.states[offset] + (past if offset < 0 else now)[offset % size]
        return np.flatnonzero(tables[part, variable][row]).tolist()

    @cache
    def advance(
        part: int, pasts: frozenset[States], seen: States
    ) -> frozenset[States] | int | None:
        """The states that the next step may follow; or the variable at fault."""
        reached = {(past, (0,) * count) for past in pasts}
        for variable in network.order[part, :count].tolist():
            reached = {
                (past, (*now[:variable], state * (variable in needed), *now[variable + 1 :]))
                for past, now in reached
                for state in options(part, variable, past, now)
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
