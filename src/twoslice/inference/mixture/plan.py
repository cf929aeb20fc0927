"""What a model's variables are to the lattice, and how large the lattice may grow."""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.model.network import NO_CLASS, Network, class_count

# At an effort of 1:
COMPONENTS = 160
OPERATIONS = 4e6  # for one step, unless one component for each discrete state takes more
TOLERANCE = 0.02  # a cheaper merge is made even where there is room
HYPOTHESES = 24
LEAST_LEAD = 1e-3  # the share of a hypothesis that must lie above each rival

STORED = 2**25  # numbers, in the lattice of a segment of steps
SEGMENT = 1000  # steps at most, which keeps Ctrl-C quick
MAX_BRANCHES = 2**22
MAX_NUMBERS = 2**28  # in the covariances of one step's branches


class Plan(NamedTuple):
    network: Network
    remembered: Bools  # (variables,): the class, and parents of the next step
    enumerated: Ints  # the discrete variables with children: the class, then the other remembered
    components: int
    operations: float
    tolerance: float
    hypotheses: int
    least_lead: float


def make_plan(network: Network, effort: float = 1) -> Plan:
    size = len(network.states)
    offsets = np.concatenate(
        [
            parents[np.arange(parents.shape[2]) < counts[..., None]]
            for parents, counts in (
                (network.given, network.given_count),
                (network.inputs, network.input_count),
            )
        ]
    )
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
        remembered,
        enumerated,
        int(min(math.ceil(COMPONENTS * effort), fitting)),
        OPERATIONS * effort,
        TOLERANCE / effort**2,
        1 if network.target == NO_CLASS else hypotheses,
        LEAST_LEAD / effort,
    )


class Extent(NamedTuple):
    """The largest step, with one component for each discrete state."""

    branches: float  # pairs of a hidden discrete state and its successor
    dimension: int  # hidden continuous variables with memory

    @property
    def within_reach(self) -> bool:
        return self.branches <= MAX_BRANCHES and self.branches * self.dimension**2 <= MAX_NUMBERS


def extent(plan: Plan, evidence: Floats) -> Extent:
    states, hidden = plan.network.states, np.isnan(evidence[:, plan.enumerated])
    sizes = np.log2(states[plan.enumerated])
    pairs = hidden @ sizes
    pairs[1:] += hidden[:-1] @ (sizes * plan.remembered[plan.enumerated])
    dimension = np.isnan(evidence[:, plan.remembered & (states == 0)]).sum(axis=1).max()
    return Extent(2.0 ** min(pairs.max(), 1000) * (1 - 1e-12), int(dimension))


def is_within_reach(plan: Plan, evidence: Floats) -> bool:
    """Most models are, with everything hidden, which saves a pass over the evidence."""
    nothing = np.full((2, evidence.shape[1]), np.nan)
    return extent(plan, nothing).within_reach or extent(plan, evidence).within_reach


def segment_steps(plan: Plan, evidence: Floats) -> int:
    """How many steps of the lattice may be held at once."""
    branches, dimension = extent(plan, evidence)
    numbers = (4 + np.count_nonzero(plan.network.states) + dimension + dimension**2) * branches
    return int(np.clip(STORED // max(numbers, plan.operations / 32 * (dimension > 0)), 1, SEGMENT))
