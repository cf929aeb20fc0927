"""Directions within a step, from noise that is not Gaussian (Hyvärinen and Smith, JMLR 14, 2013).

Regressing the wrong way round mixes two noises, and a mixture is nearer to a Gaussian.
"""

import numpy as np

from twoslice.compute import Floats
from twoslice.learning.batches import Batches, residuals
from twoslice.learning.design import Design
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Rules
from twoslice.structure.scores import default_penalty

# A Gaussian fit tells a direction only from the other parents, and so only if the model is right.
# In series that are noisy or sampled slowly it is often confident and wrong, so it counts for less.
GAUSSIAN_SHARE = 0.05
PASSES = 20  # a variable's arcs turn one in each
# Of Hyvärinen's approximation to the entropy.
TAILS_WEIGHT, SKEW_WEIGHT, GAUSSIAN_LOG_COSH = 79.047, 7.4129, 0.37457


def direct_by_noise(design: Design, dag: Pdag, rules: Rules) -> tuple[Pdag, set[Edge], set[Edge]]:
    """The DAG with some arcs turned; the arcs that the noise decides; and those left in doubt."""
    original, dag, batches = dag, Pdag(dag.size, dag.arcs()), Batches(design)
    # Evidence is twice a log-likelihood ratio, and decides if it would pay for an edge.
    fixed, decisive = rules.directions(dag), default_penalty(len(design.rows), design.size)
    evidence: dict[Edge, float] = {}
    unsettled = set(range(design.past, design.size))
    for _ in range(PASSES):
        arcs = [arc for arc in dag.arcs() if arc[0] >= design.past and arc not in fixed]
        arcs = [(a, b) for a, b in arcs if {a, b} & unsettled and not _has_detour(dag, a, b)]
        # Given both ends' other parents, the two directions fit alike if the noise is Gaussian.
        pairs = [[a, b, *sorted((dag.parents[a] | dag.parents[b]) - {a})] for a, b in arcs]
        for places, cells in batches.of(pairs):
            found = pairwise_evidence(residuals(cells, 2))
            evidence.update(zip((arcs[place] for place in places), found.tolist(), strict=True))
        opposed = sorted((arc for arc in arcs if evidence[arc] < 0), key=evidence.__getitem__)
        turns = [_reversed_parents(design, dag, *arc, rules) for arc in opposed]
        unsettled = set()
        for (a, b), turn, loss in zip(opposed, turns, _losses(batches, dag, turns), strict=True):
            is_covered = dag.parents[b] - {a} == dag.parents[a]
            is_worth = -evidence[a, b] > (decisive if is_covered else GAUSSIAN_SHARE * loss)
            if is_worth and not {a, b} & unsettled and not _has_detour(dag, a, b):
                for node, parents in turn.items():
                    dag.replace_parents(node, parents)
                evidence[b, a] = -evidence.pop((a, b))
                unsettled |= {a, b}
    decided = {arc for arc, noise in evidence.items() if noise > decisive}
    doubtful = {
        (a, b) for a, b in evidence if b in original.parents[a] or evidence[a, b] < -decisive
    }
    return dag, decided, doubtful - decided


def pairwise_evidence(pairs: Floats) -> Floats:
    """For the first of each pair as the cause of the second. The shape is (pairs, 2, rows)."""
    pairs = _standardised(pairs)
    slopes = pairs.prod(axis=1, keepdims=True).mean(axis=2, keepdims=True)
    by_cause = _negentropy(pairs) + _negentropy(_standardised(pairs[:, ::-1] - slopes * pairs))
    return 2 * pairs.shape[2] * (by_cause[:, 0] - by_cause[:, 1])


def _standardised(values: Floats) -> Floats:
    return values / np.maximum(values.std(axis=-1, keepdims=True), 1e-12)


def _negentropy(values: Floats) -> Floats:
    """How far each series is from a Gaussian."""
    log_cosh = abs(values) + np.log1p(np.exp(-2 * abs(values))) - np.log(2)
    skew = (values * np.exp(-(values**2) / 2)).mean(axis=-1)
    return TAILS_WEIGHT * (log_cosh.mean(axis=-1) - GAUSSIAN_LOG_COSH) ** 2 + SKEW_WEIGHT * skew**2


def _losses(batches: Batches, dag: Pdag, turns: list[dict[int, set[int]]]) -> Floats:
    """How much worse the Gaussian fit would be after each turn."""
    families = [
        [node, *sorted(parents)]
        for turn in turns
        for node in turn
        for parents in (turn[node], dag.parents[node])
    ]
    misfits = np.empty(len(families))
    for places, cells in batches.of(families):
        misfits[places] = cells.shape[2] * np.log(residuals(cells, 1)[:, 0].var(axis=1) + 1e-12)
    return misfits.reshape(-1, 4) @ [1, -1, 1, -1]


def _has_detour(dag: Pdag, source: int, target: int) -> bool:
    """Whether another path joins the two, so that turning their arc would close a cycle."""
    seen = dag.children[source] - {target}
    frontier = list(seen)
    while frontier and target not in seen:
        fresh = dag.children[frontier.pop()] - seen
        seen |= fresh
        frontier += fresh
    return target in seen


def _reversed_parents(
    design: Design, dag: Pdag, source: int, target: int, rules: Rules
) -> dict[int, set[int]]:
    """Both nodes' parents with the arc turned. The source's lags turn with it, where they may."""
    moved = {
        old: new
        for old in dag.parents[target]
        if design.variables[old] == design.variables[source]
        and (new := old + target - source) not in dag.parents[source]
        and (old, target) not in rules.required
        and not rules.forbids(source, new)
    }
    return {
        target: dag.parents[target] - {*moved},
        source: dag.parents[source] | {*moved.values()},
    }
