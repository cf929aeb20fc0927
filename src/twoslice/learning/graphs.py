"""The graph of one slice, with or without a class."""

import numpy as np

from twoslice.compute import Floats
from twoslice.learning.classes import correlate_by_class, learn_given_class, orient_given_class
from twoslice.learning.design import Design
from twoslice.learning.interactions import with_interactions
from twoslice.learning.learner import Learner
from twoslice.learning.mixed_pruning import without_chance_variances
from twoslice.learning.refinement import refine, refine_transition
from twoslice.learning.statistics import FamilyStatistics, gather
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer
from twoslice.structure.search import search

LEAST_ROWS = 5
LEAST_ROWS_OF_EACH_CLASS = 20


def learn_graph(
    design: Design, learner: Learner, class_edges: Floats | None = None
) -> tuple[Scorer, Graph]:
    """The scorer and the graph, given any class. Every row must have a label."""
    if not design.has_classes:
        scorer = design.scorer(learner.threads)
        if design.categories:
            return scorer, _learn_mixed(design, scorer, learner)
        rules = learner.knowledge.rules(design)
        return scorer, learner.learn(scorer, design.past, rules)
    by_class = correlate_by_class(design, learner.threads)
    graph = learn_given_class(design, learner, by_class)
    if class_edges is None:
        class_edges = learner.knowledge.class_edges(design)
    return numeric_scorer(by_class.given_class()), orient_given_class(
        design, learner, graph, class_edges
    )


def _learn_mixed(design: Design, scorer: Scorer, learner: Learner) -> Graph:
    """That no label has a numeric parent is only assumed, so it orients no edge."""
    rules, options = learner.knowledge.rules(design), (learner.seed, learner.threads, learner.draft)
    dag = search(scorer, design.past, rules, *options)
    dag = with_interactions(design, rules, dag)
    dag = without_chance_variances(design, rules, dag)
    known = learner.knowledge.rules(design, by_kind=False).directions(dag)
    return Graph(equivalence_class(dag, design.past, known), chosen_dag=dag)


def learn_refined(design: Design, learner: Learner) -> tuple[Scorer, Graph]:
    scorer, graph = learn_graph(design, learner)
    return scorer, refine_transition(design, scorer, graph, learner)[0]


def initial_slice(
    design: Design, learner: Learner, class_edges: Floats
) -> tuple[Graph, FamilyStatistics, str]:
    """Also says why its graph is not learned, if so. All rows then stand in for the first."""
    first = design.first_steps().labelled()
    if shortage := _too_few(first):
        first = design.at_lags(0).labelled()
        graph = Graph(Pdag(first.size, learner.knowledge.rules(first).required))
        learner = learner._replace(auto=False)
    else:
        _, graph = learn_graph(first, learner, class_edges)
    graph, class_edges = refine(first, graph, learner, class_edges)
    return graph, gather(first, graph.dag, class_edges, learner.threads), shortage


def _too_few(first: Design) -> str:
    """Why no initial graph can be learned from these, or nothing."""
    least = LEAST_ROWS * (1 + len(first.factors))  # each factor is in every regression
    if (count := len(first.rows)) < least:
        labelled = "labelled " * (first.class_column is not None and first.regimes is None)
        return f"it takes the {labelled}first rows of {least} or more sequences, not {count}"
    # A class that starts no sequence needs no first rows.
    commonest, classes = np.bincount(first.classes[first.rows]).max(), len(first.states)
    if first.has_classes and commonest < LEAST_ROWS_OF_EACH_CLASS * classes:
        return f"{count} first rows are too few for {classes} classes"
    return ""
