"""Which variables the mixture must keep track of, and how large it may grow."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.model.network import NO_CLASS, Network, class_count

# At an effort of 1:
COMPONENTS = 160
OPERATIONS = 4e6  # the budget of a step; each discrete state gets a component regardless
TOLERANCE = 0.02  # a merge that loses less than this is made even where there is room
HYPOTHESES = 24
LEAST_LEAD = 1e-3  # the share of a hypothesis's probability by which it must beat each rival

STORED = 2**25  # the most numbers in the lattice of one segment of steps
SEGMENT = 1000  # steps at most, which keeps Ctrl-C quick
BRIEF = 1e8  # operations
MAX_BRANCHES = 2**22
MAX_NUMBERS = 2**28  # in the covariances of one step's branches


class Plan(NamedTuple):
    network: Network
    starts: Ints  # which marginals to compute, as in `Posterior`; none, until a caller sets it
    remembered: Bools  # (variables,): the class, and parents of the next step
    enumerated: Ints  # the discrete variables with children: the class, the remembered, the rest
    components: int  # this and the rest are the constants above, scaled by the effort
    operations: float
    tolerance: float
    hypotheses: int
    least_lead: float


def make_plan(network: Network, effort: float = 1) -> Plan:
    size = len(network.states)
    given = network.given[np.arange(network.given.shape[2]) < network.given_count[..., None]]
    inputs = network.inputs[np.arange(network.inputs.shape[2]) < network.input_count[..., None]]
    offsets = np.concatenate([given, inputs])
    is_class = np.arange(size) == network.target
    remembered, is_parent = is_class.copy(), is_class.copy()
    remembered[offsets[offsets < 0]] = is_parent[offsets] = True
    enumerated = np.flatnonzero(is_parent & (network.states > 0))
    enumerated = enumerated[np.lexsort((~remembered[enumerated], ~is_class[enumerated]))]
    # Any step may turn out to be a gap, in which all that is remembered is hidden.
    fitting = STORED // (class_count(network) * (1 + remembered.sum()) ** 2)
    hypotheses = class_count(network) + math.ceil(HYPOTHESES * math.sqrt(effort))
    return Plan(
        network,
        np.zeros(size + 1, np.int64),
        remembered,
        enumerated,
        int(min(math.ceil(COMPONENTS * effort), fitting)),
        OPERATIONS * effort,
        TOLERANCE / effort**2,
        1 if network.target == NO_CLASS else hypotheses,
        LEAST_LEAD / effort,
    )


def is_within_reach(plan: Plan, evidence: Floats) -> bool:
    """A model that fits with every cell hidden, as most do, needs no pass over the evidence."""
    return not excess(plan, np.full((2, evidence.shape[1]), np.nan)) or not excess(plan, evidence)


def excess(plan: Plan, evidence: Floats) -> str:
    """How the largest step passes the limits, with one component for each discrete state; or ""."""
    branches, dimension = _most_branches(plan, evidence), _largest_dimension(plan, evidence)
    if branches > MAX_BRANCHES:
        size, limit = f"about 10^{math.log10(branches):.0f} pairs", f"{MAX_BRANCHES:,}"
    elif branches * dimension**2 > MAX_NUMBERS:
        size = f"{dimension:,} hidden continuous variables with memory, and {branches:,.0f} pairs"
        limit = f"{MAX_NUMBERS // dimension**2:,} pairs for so many"
    else:
        return ""
    return (
        f"a step has {size} of a hidden discrete state and its successor, and the limit of beam "
        f"is {limit}"
    )


def has_brief_steps(plan: Plan) -> bool:
    """Whether a step takes a small part of a second, whatever is hidden."""
    nothing = np.full((2, size := len(plan.network.states)), np.nan)
    branches, dimension = _most_branches(plan, nothing), _largest_dimension(plan, nothing)
    return max(plan.operations, branches * (size + dimension**2)) * (1 + dimension) <= BRIEF


def segment_steps(plan: Plan, evidence: Floats) -> int:
    """How many steps of the lattice may be held at once."""
    branches, dimension = _most_branches(plan, evidence), _largest_dimension(plan, evidence)
    numbers = (4 + np.count_nonzero(plan.network.states) + dimension + dimension**2) * branches
    return int(np.clip(STORED // max(numbers, plan.operations / 32 * (dimension > 0)), 1, SEGMENT))


def _most_branches(plan: Plan, evidence: Floats) -> float:
    """The most pairs of a hidden discrete state and its successor at any step."""
    hidden = np.isnan(evidence[:, plan.enumerated])
    sizes = np.log2(plan.network.states[plan.enumerated])
    pairs = hidden @ sizes
    pairs[1:] += hidden[:-1] @ (sizes * plan.remembered[plan.enumerated])
    return 2.0 ** min(pairs.max(), 1000) * (1 - 1e-12)


def _largest_dimension(plan: Plan, evidence: Floats) -> int:
    continuous = plan.remembered & (plan.network.states == 0)
    return int(np.isnan(evidence[:, continuous]).sum(axis=1).max())
