"""The graph among numbers, given a class: from their correlations within each of its states."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Ints
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.structure.correlations import Correlations, normalised
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Edge, Pdag, renumbered
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer
from twoslice.structure.search import add_parents, combine

LEAST_ROWS_ALONE = 50  # for a class to have edges of its own


class ClassCorrelations(NamedTuple):
    pooled: Correlations  # of an indicator of each class but the largest, and then of the readings
    alone: list[Correlations]  # within each class that has enough rows, the largest first
    indicators: int


def search_given_class(design: Design, learner: Learner) -> tuple[Scorer, Graph]:
    """A class can shift a reading, which all rows together show, or change a dependence.

    Such a dependence may cancel over all rows, so each class alone may add parents. Of the class's
    own edges, the graph has only the required.
    """
    readings, columns = design.only(design.is_numeric), design.columns_of(design.is_numeric)
    pooled, alone, count = _correlate(readings, design.classes[design.rows], learner.threads)
    rules, required = learner.knowledge.rules(readings), learner.knowledge.rules(design).required

    def widened(arcs: list[Edge]) -> Pdag:
        dag = Pdag(readings.size, [*rules.required, *arcs])
        for within in alone:
            dag = add_parents(numeric_scorer(within), readings.past, rules, dag, learner.threads)
        return Pdag(design.size, [*required, *renumbered(dag.arcs(), columns)])

    # The indicators count as columns of the past, which can be parents and have none.
    found = learner.learn(numeric_scorer(pooled), count + readings.past, rules.after(count))
    dag = widened(arcs := [(a - count, b - count) for a, b in found.dag.arcs() if a >= count])
    was_widened = len(dag.arcs()) > len({*required, *renumbered(arcs, columns)})
    if alone and (was_widened or learner.fit(design, dag).is_separate.any()):
        # The added edges' directions were not searched, and pooled rows can show false edges.
        largest = learner.learn(numeric_scorer(alone[0]), readings.past, rules)
        dag = best_parts(design, learner, [dag, widened(largest.dag.arcs())])
    links = renumbered([(a - count, b - count) for a, b in found.pattern.links()], columns)

    given_class = np.eye(design.size)
    given_class[np.ix_(columns, columns)] = pooled.given(np.arange(count)).matrix[count:, count:]
    scorer = numeric_scorer(Correlations(given_class, pooled.rows))
    return scorer, Graph(Pdag(dag.size, links=links), complete=found.complete, chosen_dag=dag)


def best_parts(design: Design, learner: Learner, dags: list[Pdag]) -> Pdag:
    """One DAG from those parts of several that score best given the class."""
    scores = [np.pad(learner.fit(design, dag).scores, (design.past, 0)) for dag in dags]
    return combine(dags, scores)


def _correlate(design: Design, classes: Ints, threads: int) -> ClassCorrelations:
    """Given any factors. `classes` are those of the rows."""
    factors = np.flatnonzero(design.is_factor)
    labels, counts = np.unique(classes, return_counts=True)
    ranked = np.argsort(-counts, kind="stable")
    shares, indicators = counts[ranked] / len(classes), len(labels) - 1
    centres, scales = design.centres[design.variables], design.scales[design.variables]
    covariance = np.zeros((indicators + design.size,) * 2)
    means, alone = [], []
    for label, share, marks in zip(labels[ranked], shares, np.eye(len(labels)), strict=True):
        within = design.take(classes == label).whole_block(threads)
        weights = within.deviations / scales * np.sqrt(share)
        covariance[indicators:, indicators:] += within.matrix * np.outer(weights, weights)
        means.append(np.append(marks[1:], (within.means - centres) / scales))
        if indicators and within.rows >= LEAST_ROWS_ALONE:
            alone.append(within.given(factors))
    offsets = means - shares @ means
    covariance += (offsets.T * shares) @ offsets
    pooled = normalised(covariance, max(round(len(classes) * design.efficiency), 3))
    return ClassCorrelations(pooled.given(indicators + factors), alone, indicators)
