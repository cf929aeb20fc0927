"""What `auto` and `min_strength` do to a graph after the search."""

from dataclasses import replace

import numpy as np

from twoslice.compute import Floats
from twoslice.learning.classes import orient_given_class
from twoslice.learning.design import Design
from twoslice.learning.directions import direct_by_noise
from twoslice.learning.learner import Learner
from twoslice.learning.pruning import drop_fragile, drop_weak
from twoslice.learning.regressions import innovations
from twoslice.learning.statistics import gather
from twoslice.structure.equivalence import equivalence_class
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import Graph
from twoslice.structure.scores import Scorer
from twoslice.structure.search import try_parents

PASSES = 3


def refine_transition(
    design: Design, scorer: Scorer, graph: Graph, learner: Learner
) -> tuple[Graph, Floats]:
    """As `refine`, but `auto` first looks for readings that follow another's change."""
    if learner.auto and not (design.has_classes or design.categories):
        graph = replace(graph, chosen_dag=_with_changes(design, scorer, graph.dag, learner))
    return refine(design, graph, learner, learner.knowledge.class_edges(design))


def refine(
    design: Design, graph: Graph, learner: Learner, class_edges: Floats
) -> tuple[Graph, Floats]:
    """Also returns `class_edges`, with a 0 wherever the class is too weak."""
    if not (learner.auto or learner.min_strength):
        return graph, class_edges
    dag, rules = graph.dag, learner.knowledge.rules(design, by_kind=False)
    decided: set[Edge] = set()
    doubtful: set[Edge] = set()
    if learner.auto and not design.categories:
        dag, decided, doubtful = direct_by_noise(design, dag, rules)
        dag = drop_fragile(design, dag, learner, class_edges)
    if learner.min_strength:
        dag, class_edges = drop_weak(design, dag, learner, class_edges)
    arcs = set(dag.arcs())
    if design.has_classes:
        bare = replace(graph, pattern=Pdag(dag.size), chosen_dag=dag)
        pattern = orient_given_class(design, learner, bare, class_edges, decided & arcs).pattern
    else:
        pattern = equivalence_class(dag, design.past, rules.directions(dag) | decided & arcs)
    for arc in doubtful & arcs:
        pattern.link(*arc)
    return replace(graph, pattern=pattern, chosen_dag=dag), class_edges


def _with_changes(design: Design, scorer: Scorer, dag: Pdag, learner: Learner) -> Pdag:
    """A reading may follow another's change, and no single lag of it, so the search misses it.

    Their innovations then correlate, and all lags of the one are offered together to the other.
    """
    rules, penalty = learner.knowledge.rules(design), scorer.score.penalty
    for _ in range(PASSES):
        fit = gather(design, dag, threads=learner.threads).regressions
        left = innovations(fit, design, learner.threads)
        shared = (left.T @ left) ** 2
        for lag in design.past_lags:
            shared += (left[lag:].T @ left[:-lag]) ** 2
        shared[fit.targets, design.variables[fit.sources]] = 0
        np.fill_diagonal(shared, 0)
        targets = np.flatnonzero(shared.max(axis=1) > penalty * len(design.rows))
        offered = [
            (column, design.past + target)
            for target in targets.tolist()
            for column in np.flatnonzero(design.variables == shared[target].argmax()).tolist()
        ]
        better = try_parents(scorer, design.past, rules, dag, offered) if offered else dag
        if better == dag:
            break
        dag = better
    return dag
