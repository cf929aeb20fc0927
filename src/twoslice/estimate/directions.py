"""Directions within a step, from noise that is not Gaussian (Hyvärinen and Smith, JMLR 14, 2013).

Regressing the wrong way round mixes two noises, and a mixture is nearer to a Gaussian.
"""

from functools import cache

import numpy as np

from twoslice.compute import Floats
from twoslice.compute.jobs import check_stop
from twoslice.data.design import Design
from twoslice.estimate.baseline import class_indicators
from twoslice.graph.pdag import Edge, Pdag
from twoslice.structure.rules import Rules

# Evidence is twice a log-likelihood ratio.
DECISIVE = 10.0
# A Gaussian fit tells a direction only from the other parents, and so only if the model is right.
# In series that are noisy or sampled slowly it is often confident and wrong, so it counts for less.
GAUSSIAN_SHARE = 0.05
PASSES = 5
# Of Hyvärinen's approximation to the entropy.
TAILS_WEIGHT, SKEW_WEIGHT, GAUSSIAN_LOG_COSH = 79.047, 7.4129, 0.37457


def direct_by_noise(design: Design, dag: Pdag, rules: Rules) -> tuple[Pdag, set[Edge], set[Edge]]:
    """The DAG with some arcs turned; the arcs that the noise decides; and those left in doubt."""
    original, dag = dag, Pdag(dag.size, dag.arcs())
    given = tuple(np.flatnonzero(design.is_factor).tolist())
    indicators = class_indicators(design)[design.rows]

    def left(columns: list[int], parents: frozenset[int]) -> Floats:
        cells = design.cells([*columns, *sorted(parents), *given])
        inputs = np.hstack([cells[:, len(columns) :], indicators - indicators.mean(axis=0)])
        outputs = cells[:, : len(columns)]
        return outputs - inputs @ np.linalg.lstsq(inputs.T @ inputs, inputs.T @ outputs, 1e-12)[0]

    @cache
    def misfit(node: int, parents: frozenset[int]) -> float:
        return len(design.rows) * float(np.log(left([node], parents).var() + 1e-12))

    @cache
    def noise_evidence(source: int, target: int, others: frozenset[int]) -> float:
        return _pairwise_evidence(*left([source, target], others).T)

    evidence: dict[Edge, float] = {}
    fixed = rules.directions(dag)
    for _ in range(PASSES):
        before, evidence = dag.arcs(), {}
        for source, target in (arc for arc in before if arc[0] >= design.past and arc not in fixed):
            check_stop()
            if _has_detour(dag, source, target):
                continue
            old = {node: frozenset(dag.parents[node]) for node in (source, target)}
            new = _reversed_parents(design, dag, source, target, rules)
            noise = noise_evidence(source, target, (old[source] | old[target]) - {source})
            gaussian = sum(misfit(node, new[node]) - misfit(node, old[node]) for node in old)
            is_covered = old[target] - {source} == old[source]
            if -noise > (DECISIVE if is_covered else max(GAUSSIAN_SHARE * gaussian, 0)):
                for node in old:
                    for parent in old[node] - new[node]:
                        dag.remove(parent, node)
                for node in old:
                    for parent in new[node]:
                        dag.orient(parent, node)
                source, target, noise = target, source, -noise
            evidence[source, target] = noise
        if dag.arcs() == before:
            break
    decided = {arc for arc, noise in evidence.items() if noise > DECISIVE}
    turned = {(a, b) for a, b in dag.arcs() if b in original.parents[a]}
    opposed = {arc for arc, noise in evidence.items() if noise < -DECISIVE}
    return dag, decided, (turned | opposed) - decided


def _pairwise_evidence(first: Floats, second: Floats) -> float:
    """For the first as the cause of the second, over the other way round."""
    first, second = (each / (each.std() or 1) for each in (first, second))
    slope = first @ second / len(first)
    forward = _negentropy(first) + _negentropy(second - slope * first)
    backward = _negentropy(second) + _negentropy(first - slope * second)
    return 2 * len(first) * (forward - backward)


def _negentropy(values: Floats) -> float:
    """How far they are from a Gaussian. Their mean must be 0."""
    values = values / (values.std() or 1)
    tails = (
        np.mean(abs(values) + np.log1p(np.exp(-2 * abs(values)))) - np.log(2) - GAUSSIAN_LOG_COSH
    )
    skew = np.mean(values * np.exp(-(values**2) / 2))
    return float(TAILS_WEIGHT * tails**2 + SKEW_WEIGHT * skew**2)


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
) -> dict[int, frozenset[int]]:
    """Both nodes' parents with the arc turned. The source's lags turn with it, where they may."""
    own, other = (np.flatnonzero(design.variables == design.variables[n]) for n in (source, target))
    moved = {
        old: new
        for old, new in zip(own.tolist(), other.tolist(), strict=True)
        if old in dag.parents[target]
        and (old, target) not in rules.required
        and new not in dag.parents[source]
        and not (len(rules.forbidden) and rules.forbidden[source, new])
    }
    return {
        source: frozenset(dag.parents[source] | {*moved.values()}),
        target: frozenset(dag.parents[target] - {*moved}),
    }
