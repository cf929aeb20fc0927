"""From the graph of lines to that with curves and products, and the bends that are worth having."""

from collections.abc import Set
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import entr

from twoslice.compute import Floats, Ints, parallel_map
from twoslice.learning.bends import Bender
from twoslice.learning.design import Bent, Design
from twoslice.learning.families import fit_dag
from twoslice.learning.graphs import orient, with_class_edges
from twoslice.learning.learner import Learner
from twoslice.learning.noise import PASSES, ROBUST_SHARE, has_detour, robust_scores
from twoslice.learning.refinement import directed
from twoslice.structure.curved import CurvedScorer, Regression, curved_scorer
from twoslice.structure.curved.terms import standardised
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Graph, Rules
from twoslice.structure.scores import Scorer
from twoslice.structure.search import combine, search

REACH, BLUR = 12, 4  # of a histogram: in deviations, and in bins
SPARE_PARENTS = 4  # beyond the most that any variable has with lines
LEAST_SHARE = 0.002  # of the variance that is left without it, for a bend to be worth having


class _Judged(NamedTuple):
    parents: set[int]
    score: float  # less what its noise gains by its shape
    is_shaped: bool


def with_curves(
    bender: Bender, scorer: Scorer, linear: Graph, learner: Learner
) -> tuple[Design, Scorer, Graph]:
    """The bender's design with its bends, or all as it was if none pays. Labels' edges stay."""
    design, arcs = bender.design, linear.dag.arcs()
    rules, is_numeric = learner.knowledge.rules(design), design.is_numeric[design.variables]
    given = {*rules.required}
    if design.categories:  # a weight that a label changes may average 0
        is_separate = fit_dag(design, linear.dag).is_separate[design.variables]
        kept = dict.fromkeys([*rules.required, *(arc for arc in arcs if is_separate[arc[1]])])
        rules = rules._replace(required=tuple(kept)).without_sources(~is_numeric)

    def cells(columns: Ints) -> tuple[Floats, Floats]:
        return bender.given(design.cells(columns)), bender.cells(columns)

    curved = curved_scorer(design.size, cells, bender.treat, design.worth, learner.threads)
    curved = curved.with_penalty(learner.penalty(design.worth, design.size))
    most = max(curved.score.most_parents, SPARE_PARENTS + max(map(len, linear.dag.parents)))
    curved = curved.with_most_parents(min(most, design.size))
    start = [(a, b) for a, b in arcs if a < design.past and is_numeric[a]]
    dag = search(curved, design.past, rules, learner.seed, learner.threads, learner.draft, 2, start)
    rival = [arc for arc in directed(design, linear, learner).dag.arcs() if is_numeric[arc[0]]]
    dag = _directed_by_noise(curved, design.past, rules, [dag, Pdag(dag.size, rival)])
    nodes = [node for node in range(design.past, design.size) if dag.parents[node]]
    families = parallel_map(partial(_pruned, bender, curved, rules, dag), nodes, learner.threads)
    found, bends = [arc for arc in arcs if not is_numeric[arc[0]]], dict[str, Bent]()
    for node, (parents, bent) in zip(nodes, families, strict=True):
        found += [(parent, node) for parent in parents]
        bends |= {design.names[node - design.past]: bent} if bent else {}
    if not bends:
        return design, scorer, linear
    # Away from any curve the graph of lines stays, as its search had the longer shortlists.
    costs = np.pad(np.where(np.isin(design.names, [*bends]), -design.size, 1.0), (design.past, 0))
    design = replace(design, bends=bends)
    dag = combine([linear.dag, Pdag(dag.size, found)], [0 * costs, costs])
    if kept_for_labels := {*rules.required} - given - {*design.curved_arcs}:
        fit = fit_dag(design, dag)  # a bend may have been what seemed to differ by label
        sources, targets, *_, strengths = fit.edges
        is_idle = ~fit.is_separate[targets] & (strengths**2 * design.worth < curved.score.penalty)
        for arc in kept_for_labels & {
            *zip(sources[is_idle], design.past + targets[is_idle], strict=True)
        }:
            dag.remove(*arc)
    graph = Graph(orient(design, learner, dag), chosen_dag=dag)
    return design, curved, with_class_edges(design, learner, graph)


def _reselected(scorer: CurvedScorer, rules: Rules, node: int, offered: Set[int]) -> Regression:
    required = [a for a, b in rules.required if b == node]
    others = [a for a in sorted(offered - {node, *required}) if not rules.forbids(node, a)]
    return scorer.regress(node, [*required, *others], len(required))


def _directed_by_noise(scorer: CurvedScorer, past: int, rules: Rules, dags: list[Pdag]) -> Pdag:
    """The best parts of these, with any arc turned that gains by it.

    With skewed noise, a link bends when it is regressed the wrong way round, and the search takes
    that for a gain. But the wrong way mixes two noises, so here a noise gains by its shape too.
    """

    @cache
    def judged(node: int, offered: frozenset[int]) -> _Judged:
        parents, _, score, residuals = _reselected(scorer, rules, node, offered)
        return _Judged({*parents}, score - (shape := _gain_by_shape(residuals)), shape > 0)

    def family(dag: Pdag, node: int) -> _Judged:
        return judged(node, frozenset(dag.parents[node]))

    nodes = range(past, scorer.size)
    first, second = (np.pad([family(dag, n).score for n in nodes], (past, 0)) for dag in dags)
    dag = combine(dags, [first, second + scorer.score.penalty / 10])
    fixed, unsettled = rules.directions(dag), {*nodes}
    for _ in range(PASSES):
        arcs, unsettled = [(a, b) for a, b in dag.arcs() if a >= past and unsettled & {a, b}], set()
        for a, b in arcs:
            cause, effect = family(dag, a), family(dag, b)
            is_free = not ((a, b) in fixed or unsettled & {a, b} or has_detour(dag, a, b))
            if is_free and (cause.is_shaped or effect.is_shaped):
                both = frozenset(dag.parents[a] | dag.parents[b]) - {a}
                last, earlier = judged(a, both | {b}), judged(b, both)
                if cause.score + effect.score - last.score - earlier.score > scorer.score.penalty:
                    dag.replace_parents(b, earlier.parents)
                    dag.replace_parents(a, last.parents)
                    unsettled |= {a, b}
    return dag


def _gain_by_shape(residuals: Floats) -> float:
    """The deviance that a smoothed histogram gains over a Gaussian, beyond what chance gives."""
    rows = len(residuals)
    step = 0.12 / rows ** (1 / 3)  # a histogram's best width shrinks so
    scores = (standardised(residuals) * rows**0.5).clip(-REACH, REACH)
    counts = np.bincount(((scores + REACH) / step).astype(int), minlength=int(2 * REACH / step))
    entropy = entr(gaussian_filter1d(counts / rows, BLUR)).sum()
    gain = rows * (np.log(2 * np.pi * np.e * (step**-2 + BLUR**2)) - 2 * entropy)
    return max(float(gain) - 20 - 0.6 / step, 0)  # Gaussian noise seldom gains that


def _pruned(
    bender: Bender, scorer: CurvedScorer, rules: Rules, dag: Pdag, node: int
) -> tuple[list[int], Bent | None]:
    """A bend must pass a test that allows for uneven noise, and a parent pay beside the curves."""
    parents, shapes, _, _ = _reselected(scorer, rules, node, dag.parents[node])
    if bender.design.filters:  # its level will wander on, and a curve of that would multiply it
        variables = bender.design.variables
        shapes = [shape for shape in shapes if variables[node] not in variables[[*shape]]]
    rows, penalty = scorer.score.rows, scorer.score.penalty
    least = max(ROBUST_SHARE * scorer.score.curve_penalty, LEAST_SHARE * rows)
    while shapes:
        bent, summary = bender.fit(node, parents, shapes)
        by_shape = (
            robust_scores(summary[None])[0, len(parents) :] * bender.design.efficiency / least
        )
        strengths = np.array([link.strength for link in bent.links.values()])
        by_parent = (
            -summary.shape[1] * bender.design.efficiency * np.log1p(-(strengths**2)) / penalty
        )
        by_parent[[(parent, node) in rules.required for parent in parents]] = np.inf
        if min(by_shape.min(), by_parent.min()) > 1:
            return parents, bent
        if by_parent.min() < by_shape.min():
            dropped = parents.pop(by_parent.argmin())
            shapes = [shape for shape in shapes if dropped not in shape]
        else:
            del shapes[by_shape.argmin()]
    return parents, None
