"""The graph among the readings, given a class."""

from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.regressions import SEPARATE, Regressions
from twoslice.learning.statistics import gather
from twoslice.structure.correlations import Correlations, normalised
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.search import add_parents, combine

LEAST_ROWS_ALONE = 50  # for a class to have edges of its own


class ClassCorrelations(NamedTuple):
    pooled: Correlations  # of an indicator of each class but the largest, and then of the design
    alone: list[Correlations]  # within each class that has enough rows, the largest first
    indicators: int

    def given_class(self) -> Correlations:
        count, rows = self.indicators, self.pooled.rows
        return Correlations(self.pooled.given(np.arange(count)).matrix[count:, count:].copy(), rows)


def correlate_by_class(design: Design, threads: int) -> ClassCorrelations:
    """Given any factors."""
    classes, factors = design.classes[design.rows], np.flatnonzero(design.is_factor)
    labels, counts = np.unique(classes, return_counts=True)
    ranked = np.argsort(-counts, kind="stable")
    shares, indicators = counts[ranked] / len(classes), len(labels) - 1
    centres, scales = design.centres[design.variables], design.scales[design.variables]
    covariance = np.zeros((indicators + design.size,) * 2)
    means, alone = [], []
    for label, share, marks in zip(labels[ranked], shares, np.eye(len(labels)), strict=True):
        own = design.take(classes == label).whole_block(threads)
        weights = own.deviations / scales * np.sqrt(share)
        covariance[indicators:, indicators:] += own.matrix * np.outer(weights, weights)
        means.append(np.append(marks[1:], (own.means - centres) / scales))
        alone += [own.given(factors)] if own.rows >= LEAST_ROWS_ALONE else []
    offsets = means - shares @ means
    covariance += (offsets.T * shares) @ offsets
    pooled = normalised(covariance, max(round(len(classes) * design.efficiency), 3))
    return ClassCorrelations(pooled.given(indicators + factors), alone, indicators)


def learn_given_class(design: Design, learner: Learner, correlations: ClassCorrelations) -> Graph:
    """A class can shift a reading, which all rows together show, or change a dependence.

    Such a dependence may cancel over all rows, so each class alone may add parents.
    """
    rules, (pooled, alone, count) = learner.knowledge.rules(design), correlations

    def widened(arcs: list[tuple[int, int]]) -> Pdag:
        dag = Pdag(design.size, [*rules.required, *arcs])
        for own in alone:
            dag = add_parents(numeric_scorer(own), design.past, rules, dag, learner.threads)
        return dag

    # The indicators count as columns of the past, which can be parents and have none.
    found = learner.learn(numeric_scorer(pooled), count + design.past, rules.after(count))
    dag = widened(arcs := [(a - count, b - count) for a, b in found.dag.arcs() if a >= count])
    was_widened = len(dag.arcs()) > len(arcs)
    if alone and (was_widened or SEPARATE in _fit(design, learner, dag).class_effects):
        # The added edges' directions were not searched, and pooled rows can show false edges.
        largest = learner.learn(numeric_scorer(alone[0]), design.past, rules)
        dag = best_parts(design, learner, [dag, widened(largest.dag.arcs())])
    links = [(a - count, b - count) for a, b in found.pattern.links()]
    return Graph(Pdag(dag.size, links=links), complete=found.complete, chosen_dag=dag)


def orient_given_class(
    design: Design,
    learner: Learner,
    graph: Graph,
    class_edges: Floats,
    decided: Set[Edge] = frozenset(),
) -> Graph:
    """Direct more edges, by counting the class as a parent. The learner's links stay undirected."""
    dag, effects = graph.dag, gather(design, graph.dag, class_edges).regressions.class_effects
    arcs = [(a + 1, b + 1) for a, b in dag.arcs()]
    arcs += [(0, 1 + design.past + node) for node in np.flatnonzero(effects).tolist()]
    known = [(a + 1, b + 1) for a, b in learner.knowledge.rules(design).directions(dag) | decided]
    pattern = equivalence_class(Pdag(dag.size + 1, arcs), design.past + 1, known)
    oriented = [(a - 1, b - 1) for a, b in pattern.arcs() if a]
    oriented = [(a, b) for a, b in oriented if b not in graph.pattern.linked[a]]
    return replace(graph, pattern=Pdag(dag.size, oriented, dag.skeleton()), chosen_dag=dag)


def best_parts(design: Design, learner: Learner, dags: list[Pdag]) -> Pdag:
    """One DAG from those parts of several that score best given the class."""
    return combine(dags, [_scores(design, learner, each) for each in dags])


def _fit(design: Design, learner: Learner, dag: Pdag) -> Regressions:
    return gather(design, dag, learner.knowledge.class_edges(design), learner.threads).regressions


def _scores(design: Design, learner: Learner, dag: Pdag) -> Floats:
    """Each column's extended BIC, from regressions that know the class."""
    fit = _fit(design, learner, dag)
    return np.pad(fit.scores + 2 * np.log(dag.size) * np.diff(fit.starts), (design.past, 0))
