"""A search over the orders of the variables, for the DAG with the best penalised likelihood.

Reinserting one node and reselecting the parents of those that it passes is the idea of BOSS
(Andrews et al., 2023) and FLOP (Wienöbst et al., 2025).
"""

from collections import Counter
from collections.abc import Iterable
from itertools import count

import numpy as np

from twoslice.compute import Bools, Floats, Ints, progress_bar
from twoslice.compute.draws import generator, new_key
from twoslice.structure.families import (
    TIE,
    Families,
    accept,
    adopt_better,
    families_of,
    topological_places,
)
from twoslice.structure.pdag import Edge, Pdag
from twoslice.structure.rules import NO_RULES, Rules
from twoslice.structure.scores import Scorer
from twoslice.structure.search.exhaustive import best_dag, can_list_all
from twoslice.structure.search.runs import RoundStart, anneal
from twoslice.structure.search.shortlists import make_shortlists

# How many annealing runs each round has, and how many sweeps over the nodes each makes. The last
# pair is for all later rounds. The runs are not the thread count, which must not change the result.
ROUNDS = ((2, 5), (2, 12), (4, 12))
LEAST_MOVES = 2000  # for a run, so that a small graph gets more sweeps
# Temperatures, in penalties. A run starts hot enough to accept the loss of about four edges, which
# turning a long path round can take.
HOT, COLD = 4.0, 0.15
PATIENCE = 2  # rounds without a gain
CROWDED = 5  # parents of an average node


def search(
    scorer: Scorer,
    past: int = 0,
    rules: Rules = NO_RULES,
    seed: int = 0,
    threads: int = 1,
    draft: int = 0,
    hasty: int = 0,
    start: Iterable[Edge] = (),
) -> Pdag:
    """Unless `draft` is 0, there is one round, and a node gets at most so many parents.

    Unless `hasty` is 0, the search gives up on a graph that `is_crowded` after so many rounds. It
    begins with the arcs of `start`, which come from the past.
    """
    return best_families(scorer, past, rules, seed, threads, draft, hasty, start).dag()


def is_crowded(dag: Pdag, past: int) -> bool:
    """As where the model is wrong, and false edges make up for it."""
    return sum(map(len, dag.parents)) > CROWDED * (dag.size - past)


def best_families(
    scorer: Scorer,
    past: int,
    rules: Rules,
    seed: int,
    threads: int,
    draft: int = 0,
    hasty: int = 0,
    start: Iterable[Edge] = (),
) -> Families:
    """Rounds of annealing among shortlists, each followed by a scan of all columns."""
    size, rng = scorer.size, generator(seed, "search")
    if draft:
        scorer = scorer.with_most_parents(min(scorer.score.most_parents, draft))
    scorer = _with_room(scorer, rules)
    if can_list_all(scorer):
        return best_dag(scorer, past, rules)
    arcs, most = dict.fromkeys([*rules.required, *start]), scorer.score.most_parents
    counts = Counter(target for _, target in arcs)
    graph = families_of(
        size,
        dict.fromkeys([*rules.required, *(arc for arc in arcs if counts[arc[1]] <= most)]),
        most,
    )
    nodes: Ints = np.arange(past, size)
    # Without edges, a node has no descendants, so it proposes its Markov blanket.
    proposed, scanned = scorer.rough().propose(graph, nodes, rules, threads), graph.adjacency()
    blankets = proposed.adjacency()
    blankets += blankets.T
    correlations = scorer.correlations(threads)
    order = np.append(np.arange(past), rng.permutation(nodes))
    active, due, idle = nodes, nodes, 0
    with progress_bar("Searching", unit="round") as bar:
        for number in count():
            runs, sweeps = ROUNDS[min(number, len(ROUNDS) - 1)]
            sweeps = max(sweeps, LEAST_MOVES // (size - past + 10))
            places = topological_places(graph, order)
            order = places.argsort()
            favoured = blankets + proposed.adjacency()
            lists = make_shortlists(correlations, past, rules, graph, favoured, threads)
            lists.counts.clip(max=1 + graph.counts + scorer.shortlisted, out=lists.counts)
            temperatures = scorer.score.penalty * np.append(np.geomspace(HOT, COLD, sweeps), 0)
            opening = RoundStart(scorer, correlations, graph, places, nodes, active, temperatures)
            before, unsettled = graph.scores.copy(), np.zeros(size, dtype=bool)
            for found in anneal(opening, lists, [new_key(rng) for _ in range(runs)], threads):
                unsettled |= adopt_better(graph, found)
            idle = 0 if (before - graph.scores).sum() > TIE else idle + 1
            if not scorer.proposes_from_all:
                # A scan within pools may not find all of a node's parents at once. But it is
                # costly, so it passes over the nodes whose edges are as at the last.
                arcs = graph.adjacency()
                due = np.intersect1d(nodes, (arcs != scanned).nonzero()) if number else nodes
                scanned = arcs
            if not (idle and scorer.proposes_from_all):
                proposed = scorer.propose(graph, due, rules, threads)
                unsettled |= accept(graph, proposed)
            if number + 1 >= len(ROUNDS):
                active = _with_neighbours(graph, unsettled, past)
            bar.update()
            is_settled = idle == PATIENCE or not len(active)
            if draft or is_settled or (0 < hasty <= number + 1 and is_crowded(graph.dag(), past)):
                break
    return graph


def select_parents(scorer: Scorer, past: int, rules: Rules, start: Pdag | None = None) -> Pdag:
    """Each node's best parents, chosen independently. Only the rules can prevent a cycle."""
    scorer = _with_room(scorer, rules)
    graph = families_of(scorer.size, start.arcs() if start else (), scorer.score.most_parents)
    return scorer.propose(graph, np.arange(past, scorer.size), rules, threads=1).dag()


def add_parents(scorer: Scorer, past: int, rules: Rules, dag: Pdag, threads: int) -> Pdag:
    """The DAG with whatever further parents improve the score, and close no cycle."""
    rules = rules._replace(required=tuple(dag.arcs()))
    scorer = _with_room(scorer, rules)
    graph = families_of(dag.size, rules.required, scorer.score.most_parents)
    proposed = scorer.propose(graph, np.arange(past, dag.size), rules, threads)
    # `accept` goes by the gain in score, which is set here to the number of parents added.
    graph.scores[:] = proposed.scores + (proposed.counts - graph.counts)
    accept(graph, proposed)
    return graph.dag()


def try_parents(
    scorer: Scorer,
    past: int,
    rules: Rules,
    dag: Pdag,
    offered: list[Edge],
    only_offered: bool = False,
) -> Pdag:
    """Each node reselects from its own and the offered parents together, and keeps any gain."""
    scorer, nodes = _with_room(scorer, rules), np.arange(past, dag.size)
    if only_offered:
        nodes = np.intersect1d(nodes, [target for _, target in offered])
    arcs = dict.fromkeys([*rules.required, *dag.arcs()])
    allowed = dict.fromkeys(arc for arc in offered if not rules.forbids(*arc[::-1]))
    most = scorer.score.most_parents + max(Counter(target for _, target in offered).values())
    graph = families_of(dag.size, arcs, most)
    for start in (graph, families_of(dag.size, arcs | allowed, most)):
        accept(graph, scorer.propose(start, nodes, rules, threads=1))
    return graph.dag()


def combine(dags: list[Pdag], scores: list[Floats]) -> Pdag:
    """One DAG from the best parts of several, given each node's score in each."""
    most = int(np.max([len(parents) for dag in dags for parents in dag.parents]))
    best, *others = (
        families_of(dag.size, dag.arcs(), most)._replace(scores=by_node)
        for dag, by_node in zip(dags, scores, strict=True)
    )
    for other in others:
        adopt_better(best, other)
    return best.dag()


def _with_room(scorer: Scorer, rules: Rules) -> Scorer:
    """A copy that lets each node have its required parents."""
    most_required = int(rules.required_counts(scorer.size).max())
    return scorer.with_most_parents(max(scorer.score.most_parents, most_required))


def _with_neighbours(graph: Families, nodes: Bools, past: int) -> Ints:
    """These nodes and their neighbours. Elsewhere the runs agreed, so the graph is left alone."""
    (sources, targets), marked = graph.arcs(), nodes.copy()
    marked[sources[nodes[targets]]] = marked[targets[nodes[sources]]] = True
    return past + np.flatnonzero(marked[past:])
