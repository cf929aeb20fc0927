"""A search over the orders of the variables, for the DAG with the best penalised likelihood.

Reinserting one node and reselecting the parents of those that it passes is the idea of BOSS
(Andrews et al., 2023) and FLOP (Wienöbst et al., 2025). Other packages use only these functions.
"""

from collections import Counter

import numpy as np

from twoslice.compute import Floats
from twoslice.structure.families import adopt_better, families_of
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import NO_RULES, Rules
from twoslice.structure.scores import Scorer
from twoslice.structure.search.problem import make_problem
from twoslice.structure.search.rounds import best_families
from twoslice.structure.search.scan import accept, propose


def search(
    scorer: Scorer,
    past: int = 0,
    rules: Rules = NO_RULES,
    seed: int = 0,
    threads: int = 1,
    draft: int = 0,
) -> Pdag:
    """Unless `draft` is 0, there is one round, and a node gets at most so many parents."""
    return best_families(scorer, past, rules, seed, threads, draft).dag()


def select_parents(scorer: Scorer, past: int, rules: Rules, start: Pdag | None = None) -> Pdag:
    """Each node's best parents, chosen independently. Only the rules can prevent a cycle."""
    graph = families_of(scorer.size, start.arcs() if start else (), scorer.score.most_parents)
    return propose(make_problem(scorer, past, rules, scorer.score), graph, threads=1).dag()


def add_parents(scorer: Scorer, past: int, rules: Rules, dag: Pdag, threads: int) -> Pdag:
    """The DAG with whatever further parents improve the score, and close no cycle."""
    rules = rules._replace(required=tuple(dag.arcs()))
    problem = make_problem(scorer, past, rules, scorer.score)
    graph = families_of(dag.size, rules.required, problem.score.most_parents)
    proposed = propose(problem, graph, threads)
    # `accept` goes by the gain in score, which is set here to the number of parents added.
    graph.scores[:] = proposed.scores + (proposed.counts - graph.counts)
    accept(graph, proposed)
    return graph.dag()


def try_parents(scorer: Scorer, past: int, rules: Rules, dag: Pdag, offered: list[Edge]) -> Pdag:
    """Each node reselects from its own and the offered parents together, and keeps any gain."""
    problem = make_problem(scorer, past, rules, scorer.score)
    arcs = dict.fromkeys([*rules.required, *dag.arcs()])
    allowed = (arc for arc in offered if not rules.forbids(*arc[::-1]))
    most = problem.score.most_parents + max(Counter(target for _, target in offered).values())
    graph = families_of(dag.size, arcs, most)
    accept(graph, propose(problem, graph, threads=1))
    accept(graph, propose(problem, families_of(dag.size, arcs | dict.fromkeys(allowed), most), 1))
    return graph.dag()


def combine(dags: list[Pdag], scores: list[Floats]) -> Pdag:
    """One DAG from the best parts of several, given each node's score in each."""
    most = int(np.max([len(parents) for dag in dags for parents in dag.parents]))
    best, *others = (
        families_of(dag.size, dag.arcs(), most)._replace(scores=own)
        for dag, own in zip(dags, scores, strict=True)
    )
    for other in others:
        adopt_better(best, other)
    return best.dag()
