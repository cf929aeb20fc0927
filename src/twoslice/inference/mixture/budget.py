"""Which variables the mixture must keep track of, and how large it may grow."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.compute.memory import check_memory
from twoslice.inference.kalman import MOST_CANCELLATION, RoundingLog, new_rounding_log
from twoslice.model.densities import recent_sums
from twoslice.model.network import NO_CLASS, Network, class_count, has_children, longest_lags

# At an effort of 1:
COMPONENTS = 160
OPERATIONS = 4e6  # the budget of a step; each discrete state gets a component regardless
TOLERANCE = 0.02  # a merge that loses less than this is made even where there is room
HYPOTHESES = 24  # beside one for each value of the remembered classes, up to MOST_CONTEXTS
LEAST_LEAD = 1e-3  # the share of a hypothesis's probability by which it must beat each rival
LIGHT = 1e-4  # the changes of class that screening rules out at a step hold less than this

MOST_CONTEXTS = 256
STORED = 2**25  # the most numbers in the lattice of one segment of steps
SEGMENT = 1000  # steps at most, which keeps Ctrl-C quick
BRIEF = 1e8  # operations
MAX_BRANCHES = 2**22
MAX_NUMBERS = 2**28  # in the covariances of one step's branches
MAX_DISCRETE_VALUES = 2**28  # in those branches


class Screen(NamedTuple):
    """Which changes of class the filter need not follow, by a rough pass over the sequence.

    The product of a change's three factors is its probability, in units of the least that is
    worth following.
    """

    applies: bool
    leaving: Floats = np.empty((0, 0))  # (steps, classes): for the earlier class, at its step
    transitions: Floats = np.empty((0, 0))
    entering: Floats = np.empty((0, 0))  # (steps, classes): for the later class, at its step


class BeamBudget(NamedTuple):
    network: Network
    starts: Ints  # which marginals to compute, as in `Posterior`; none, until a caller sets it
    reach: Ints  # (variables,): each one's longest lag as a parent; at least 1 for the class
    enumerated: Ints  # the discrete variables with children: the class, the remembered, the rest
    most_branches: float  # this and the next are `_extent` where every cell is hidden
    most_dimensions: int
    components: int  # this and the rest are the constants above, scaled by the effort
    operations: float
    tolerance: float
    hypotheses: int
    least_lead: float
    light: float
    screen: Screen
    rounding_log: RoundingLog  # the one part that the filter changes
    fading: Floats = np.empty(0)  # by step, from `with_fading`; if it is empty, all 1

    def watching_precision(self) -> "BeamBudget":
        """A copy for one run of the filter, after which `lost_precision` can be read."""
        return self._replace(rounding_log=RoundingLog(*(part.copy() for part in self.rounding_log)))

    def without_marginals(self) -> "BeamBudget":
        return self._replace(starts=np.zeros_like(self.starts))

    @property
    def lost_precision(self) -> bool:
        return bool(self.rounding_log.cancellation[0] > MOST_CANCELLATION)


def make_budget(network: Network, effort: float = 1) -> BeamBudget:
    size = len(network.states)
    is_class = np.arange(size) == network.target
    reach = np.maximum(longest_lags(network), is_class)
    remembered = reach > 0
    enumerated = np.flatnonzero((has_children(network) | is_class) & (network.states > 0))
    enumerated = enumerated[np.lexsort((~remembered[enumerated], ~is_class[enumerated]))]
    classes = class_count(network)
    # Any step may turn out to be a gap, in which all that is remembered is hidden.
    fitting = STORED // (classes * (1 + remembered.sum()) ** 2)
    contexts = max(classes, min(classes ** int(reach[network.target]), MOST_CONTEXTS))
    hypotheses = contexts + math.ceil(HYPOTHESES * math.sqrt(effort))
    return BeamBudget(
        network,
        np.zeros(size + 1, np.int64),
        reach,
        enumerated,
        float(_count(np.log2(network.states[enumerated]) @ (1 + reach[enumerated]))),
        int(reach[network.states == 0].sum()),
        int(min(math.ceil(COMPONENTS * effort), fitting)),
        OPERATIONS * effort,
        TOLERANCE / effort**2,
        1 if network.target == NO_CLASS else hypotheses,
        LEAST_LEAD / effort,
        LIGHT / effort,
        Screen(applies=False),
        new_rounding_log(network),
    )


def is_within_reach(budget: BeamBudget, evidence: Floats) -> bool:
    return not excess(budget, evidence)


def excess(budget: BeamBudget, evidence: Floats) -> str:
    """How the largest step passes the limits, with one component for each discrete state; or ""."""
    # A model that fits with every cell hidden, as most do, needs no pass over the evidence.
    if not _excess(budget, budget.most_branches, budget.most_dimensions):
        return ""
    return _excess(budget, *_extent(budget, evidence))


def first_excess(budget: BeamBudget, evidence: Floats) -> int:
    """The step with which the evidence passes the limits."""
    pairs, dimensions = np.maximum.accumulate(step_sizes(budget, evidence), axis=1).tolist()
    steps = range(len(evidence))
    return bisect_left(
        steps, True, key=lambda i: bool(_excess(budget, pairs[i], int(dimensions[i])))
    )


def _excess(budget: BeamBudget, branches: float, dimension: int) -> str:
    # A branch holds every discrete variable's value, hidden or not.
    discrete = max(int(np.count_nonzero(budget.network.states)), 1)
    most_pairs = min(MAX_BRANCHES, MAX_DISCRETE_VALUES // discrete)
    if branches > most_pairs:
        count = f"{branches:,.0f}" if branches < 1e7 else f"about 10^{math.log10(branches):.0f}"
        size, limit = f"{count} pairs", f"{most_pairs:,}"
    elif branches * dimension**2 > MAX_NUMBERS:
        size = f"{dimension:,} hidden continuous variables with memory, and {branches:,.0f} pairs"
        limit = f"{MAX_NUMBERS // dimension**2:,} pairs for so many"
    else:
        return ""
    return (
        f"a step has {size} of a hidden discrete state and its successor, and the limit of beam "
        f"is {limit}"
    )


def has_brief_steps(budget: BeamBudget) -> bool:
    """Whether a step takes a small part of a second, whatever is hidden."""
    size, branches, dimension = len(budget.reach), budget.most_branches, budget.most_dimensions
    return max(budget.operations, branches * (size + dimension**2)) * (1 + dimension) <= BRIEF


def segment_steps(budget: BeamBudget, evidence: Floats) -> int:
    """How many steps of the lattice may be held at once."""
    surely = _segment_steps(budget, budget.most_branches, budget.most_dimensions)
    enough = surely >= min(len(evidence), SEGMENT)  # which saves a pass over the evidence
    return surely if enough else _segment_steps(budget, *_extent(budget, evidence))


def _segment_steps(budget: BeamBudget, branches: float, dimension: int) -> int:
    discrete = int(np.count_nonzero(budget.network.states))
    numbers = (4 + discrete + dimension + dimension**2) * branches
    if dimension:  # a state may then have as many components as the operations allow
        numbers = max(numbers, budget.operations / 32)
    return int(np.clip(STORED // numbers, 1, SEGMENT))


def check_storage(budget: BeamBudget, evidence: Floats) -> None:
    """Refuse to smooth if memory cannot hold a mixture for each segment."""
    if len(evidence) * budget.most_dimensions**2 > STORED:
        dimensions = _remembered(budget, evidence, budget.network.states == 0)
        numbers = np.square(dimensions[:: segment_steps(budget, evidence)]).sum()
        check_memory(f"the hidden variables of {len(evidence):,} steps", 8 * numbers)


def step_sizes(budget: BeamBudget, evidence: Floats) -> tuple[Floats, Floats]:
    """Each step's pairs of a hidden discrete state and its successor, and its dimension."""
    bits = np.log2(np.maximum(budget.network.states, 1))
    pairs = np.isnan(evidence[:, budget.enumerated]) @ bits[budget.enumerated]
    pairs[1:] += _remembered(budget, evidence, bits)[:-1]
    return _count(pairs), _remembered(budget, evidence, budget.network.states == 0)


def _extent(budget: BeamBudget, evidence: Floats) -> tuple[float, int]:
    pairs, dimensions = step_sizes(budget, evidence)
    return float(pairs.max()), int(dimensions.max())


def _remembered(budget: BeamBudget, evidence: Floats, sizes: Floats | Bools) -> Floats:
    """For each step, the total size of the hidden cells that the next step must know of."""
    totals, counted = np.zeros(len(evidence)), (sizes > 0) & (budget.reach > 0)
    for reach in set(budget.reach[counted].tolist()):
        alike = counted & (budget.reach == reach)
        totals += recent_sums(np.isnan(evidence[:, alike]) @ sizes[alike].astype(float), reach)
    return totals


def _count(bits: Floats) -> Floats:
    return 2.0 ** np.minimum(bits, 1000) * (1 - 1e-9)
