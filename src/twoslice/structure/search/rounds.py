"""The whole search: rounds of annealing among shortlists, each followed by a scan of all."""

from itertools import count

import numpy as np

from twoslice.compute import Bools, Ints, progress_bar
from twoslice.compute.draws import generator, new_key
from twoslice.structure.families import (
    Families,
    adopt_better,
    families_of,
    topological_places,
)
from twoslice.structure.rules import Rules
from twoslice.structure.scores import TIE, Scorer
from twoslice.structure.search.exhaustive import best_dag, can_list_all
from twoslice.structure.search.problem import make_problem
from twoslice.structure.search.runs import Round, anneal
from twoslice.structure.search.scan import accept, propose
from twoslice.structure.search.shortlists import make_shortlists

# How many annealing runs each round has, and how many sweeps over the nodes each makes. The last
# pair is for all later rounds. The runs are not the thread count, which must not change the result.
ROUNDS = ((2, 5), (2, 12), (4, 12))
LEAST_MOVES = 2000  # for a run, so that a small graph gets more sweeps
# Temperatures, in penalties. A run starts hot enough to accept the loss of about four edges, which
# turning a long path round can take.
HOT, COLD = 4.0, 0.15
PATIENCE = 2  # rounds without a gain


def best_families(
    scorer: Scorer,
    past: int,
    rules: Rules,
    seed: int,
    threads: int,
    draft: int = 0,
) -> Families:
    size, rng = scorer.size, generator(seed, "search")
    score = scorer.score
    score = score._replace(most_parents=min(score.most_parents, draft or size))
    problem = make_problem(scorer, past, rules, score)
    if can_list_all(problem):
        return best_dag(problem, rules)
    graph = families_of(size, rules.required, problem.score.most_parents)
    proposed = propose(problem, graph, threads)
    blankets = proposed.adjacency()
    blankets += blankets.T
    scanned = graph.adjacency()
    order = np.append(np.arange(past), past + rng.permutation(size - past))
    active: Ints = np.arange(past, size)
    idle = 0
    with progress_bar("Searching", unit="round") as bar:
        for number in count():
            runs, sweeps = ROUNDS[min(number, len(ROUNDS) - 1)]
            sweeps = max(sweeps, LEAST_MOVES // (size - past + 10))
            places = topological_places(graph, order)
            order = places.argsort()
            lists = make_shortlists(problem, graph, blankets + proposed.adjacency(), threads)
            temperatures = score.penalty * np.append(np.geomspace(HOT, COLD, sweeps), 0)
            start = Round(problem, graph, places, active, temperatures)
            before, unsettled = graph.scores.copy(), np.zeros(size, dtype=bool)
            for found in anneal(start, lists, [new_key(rng) for _ in range(runs)], threads):
                unsettled |= adopt_better(graph, found)
            idle = 0 if (before - graph.scores).sum() > TIE else idle + 1
            # A wide table's scan may not find all of a node's parents at once.
            if not idle or problem.is_wide:
                proposed, scanned = propose(problem, graph, threads, scanned), graph.adjacency()
                unsettled |= accept(graph, proposed)
            if number + 1 >= len(ROUNDS):
                active = _with_neighbours(graph, unsettled, past)
            bar.update()
            if draft or idle == PATIENCE or not len(active):
                break
    return graph


def _with_neighbours(graph: Families, nodes: Bools, past: int) -> Ints:
    """These nodes and their neighbours. Elsewhere the runs agreed, so the graph is left alone."""
    arcs = graph.adjacency()
    return past + np.flatnonzero((nodes + arcs @ nodes + nodes @ arcs)[past:])
