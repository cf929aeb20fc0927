"""The graph of one slice, by the quickest route that the table's kinds of variable allow."""

from collections.abc import Iterator, Set
from dataclasses import replace

import numpy as np

from twoslice.compute import Bools, Ints
from twoslice.learning.design import Design
from twoslice.learning.label_graph import labels_act_on_numbers, moved_by_labels, search_mixed
from twoslice.learning.learner import Learner
from twoslice.structure.correlations import Correlations, normalised
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Edge, Pdag, renumbered
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer
from twoslice.structure.search import add_parents, combine

LEAST_ROWS_ALONE = 50  # for a class to have edges of its own


def learn_graph(design: Design, learner: Learner) -> tuple[Scorer, Graph]:
    """Also returns a scorer of the design's columns. Every row must have a class, if any has."""
    scorer: Scorer
    if design.has_labels:
        scorer, graph = design.mixed_scorer, _learn_with_labels(design, learner)
    elif design.class_column is not None:
        scorer, graph = _learn_given_class(design, learner)
    else:
        scorer = numeric_scorer(design.correlations(learner.threads))
        graph = learner.learn(scorer, design.past, learner.knowledge.rules(design))
    return scorer, with_class_edges(design, learner, graph)


def with_class_edges(design: Design, learner: Learner, graph: Graph) -> Graph:
    """Those that the graph's families gain by. The learner's links stay undirected."""
    if design.class_column is None:
        return graph
    dag = learner.fit(design, graph.dag).dag
    pattern = orient(design, learner, dag)
    for a, b in graph.pattern.links():
        if dag.adjacent(a, b):
            pattern.link(a, b)
    return replace(graph, pattern=pattern, chosen_dag=dag)


def orient(design: Design, learner: Learner, dag: Pdag, decided: Set[Edge] = frozenset()) -> Pdag:
    """The DAG's pattern. That no label has a numeric parent is assumed, and orients nothing."""
    known = learner.knowledge.rules(design, by_kind=False).directions(dag) | decided
    for node in design.columns_of(design.is_class)[-1:].tolist():
        known |= {(node, b) for b in dag.children[node] if design.is_numeric[design.variables[b]]}
    return equivalence_class(dag, design.past, known)


def best_parts(design: Design, learner: Learner, dags: list[Pdag]) -> Pdag:
    """One DAG from those parts of several that score best given the class."""
    scores = [np.pad(learner.fit(design, dag).scores, (design.past, 0)) for dag in dags]
    return combine(dags, scores)


def _learn_with_labels(design: Design, learner: Learner) -> Graph:
    """Labels have only labels as parents. So unless one acts on a number, there are two graphs.

    That of the numbers then comes from their correlations, just as if there were no labels.
    """
    if not design.is_numeric.any():
        dag = search_mixed(design, learner)
        return Graph(orient(design, learner, dag), chosen_dag=dag)
    numbers = design.is_numeric | design.is_class
    if any(_labels_seem_to_act(design, learner, numbers)):
        dag = search_mixed(design, learner)
        if moved_by_labels(design, dag):  # or else the test misled
            return Graph(orient(design, learner, dag), chosen_dag=dag)
    parts = [_learn_among(design, learner, each) for each in (numbers, ~design.is_numeric)]
    dag = Pdag(design.size, [arc for part in parts for arc in part.dag.arcs()])
    oriented = [arc for part in parts for arc in part.pattern.arcs()]
    return Graph(Pdag(design.size, oriented, dag.skeleton()), chosen_dag=dag)


def _labels_seem_to_act(design: Design, learner: Learner, numbers: Bools) -> Iterator[bool]:
    """Beside each number's own past, which is quickly told, and then beside a draft's parents."""
    rules, lagged = learner.knowledge.rules(design), design.columns_of(design.is_numeric)
    lagged = lagged[lagged < design.past]
    nodes = design.past + design.variables[lagged]
    memories = Pdag(design.size, zip(lagged.tolist(), nodes.tolist(), strict=True))
    yield labels_act_on_numbers(design, rules, memories)
    draft = _learn_among(design, learner.drafting(design.past_lags), numbers)
    yield labels_act_on_numbers(design, rules, draft.dag)


def _learn_among(design: Design, learner: Learner, variables: Bools) -> Graph:
    """Of the pattern, only the arcs are kept."""
    graph, columns = learn_graph(design.only(variables), learner)[1], design.columns_of(variables)
    pattern, dag = (
        Pdag(design.size, renumbered(each.arcs(), columns)) for each in (graph.pattern, graph.dag)
    )
    return Graph(pattern, chosen_dag=dag)


def _learn_given_class(design: Design, learner: Learner) -> tuple[Scorer, Graph]:
    """A class can shift a reading, which all rows together show, or change a dependence.

    Such a dependence may cancel over all rows, so each class alone may add parents. Of the class's
    own edges, the graph has only the required.
    """
    readings, columns = design.only(design.is_numeric), design.columns_of(design.is_numeric)
    pooled, alone = _correlate(readings, design.classes[design.rows], learner.threads)
    count = pooled.size - readings.size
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


def _correlate(
    design: Design, classes: Ints, threads: int
) -> tuple[Correlations, list[Correlations]]:
    """Over all rows, and within each class that has enough, the largest first; given any factors.

    The first has an indicator of each class but the largest, and then the design's columns.
    `classes` are those of the rows.
    """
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
    return pooled.given(indicators + factors), alone
