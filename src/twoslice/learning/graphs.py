"""The graph of one slice, by the quickest route that the table's kinds of variable allow."""

from collections.abc import Set
from dataclasses import replace

from twoslice.compute import Bools
from twoslice.learning.class_graph import search_given_class
from twoslice.learning.design import Design
from twoslice.learning.label_graph import labels_act_on_numbers, search_mixed
from twoslice.learning.learner import Learner
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Edge, Pdag, renumbered
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer


def learn_graph(design: Design, learner: Learner) -> tuple[Scorer, Graph]:
    """Also returns a scorer of the design's columns. Every row must have a class, if any has."""
    scorer: Scorer
    if design.has_labels:
        scorer, graph = design.mixed_scorer, _learn_with_labels(design, learner)
    elif design.class_column is not None:
        scorer, graph = search_given_class(design, learner)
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


def _learn_with_labels(design: Design, learner: Learner) -> Graph:
    """Labels have only labels as parents. So unless one acts on a number, there are two graphs.

    That of the numbers then comes from their correlations, just as if there were no labels.
    """
    numbers = design.is_numeric | design.is_class
    if design.is_numeric.any():
        draft = _learn_among(design, learner.drafting(design.past_lags), numbers)
        if not labels_act_on_numbers(design, learner.knowledge.rules(design), draft.dag):
            parts = [_learn_among(design, learner, each) for each in (numbers, ~design.is_numeric)]
            dag = Pdag(design.size, [arc for part in parts for arc in part.dag.arcs()])
            oriented = [arc for part in parts for arc in part.pattern.arcs()]
            return Graph(Pdag(design.size, oriented, dag.skeleton()), chosen_dag=dag)
    dag = search_mixed(design, learner)
    return Graph(orient(design, learner, dag), chosen_dag=dag)


def _learn_among(design: Design, learner: Learner, variables: Bools) -> Graph:
    """Of the pattern, only the arcs are kept."""
    graph, columns = learn_graph(design.only(variables), learner)[1], design.columns_of(variables)
    pattern, dag = (
        Pdag(design.size, renumbered(each.arcs(), columns)) for each in (graph.pattern, graph.dag)
    )
    return Graph(pattern, chosen_dag=dag)
