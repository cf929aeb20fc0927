"""Finding a hidden class, the *regime*, together with the graph: structural EM.

`starts` proposes memberships, `switching` climbs from them, and the graph is then searched again,
given a draw of the regimes. Each number of regimes is fitted afresh, so that the number chosen
gives the same result as that number asked for.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, parallel_map, progress_bar
from twoslice.data.design import Design, Regimes
from twoslice.data.labels import UNLABELLED
from twoslice.estimate.graphs import learn_graph
from twoslice.estimate.regimes.starts import clustered, regrouped
from twoslice.estimate.regimes.switching import Solution, Switching
from twoslice.estimate.regimes.unsteady import with_unsteady_edges
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag
from twoslice.model.names import unused_names
from twoslice.stats.draws import generator
from twoslice.structure.methods import Learner

THOROUGH = 200  # iterations of EM
ROUNDS = ((2, 4), (4, 1))  # the iterations of each, and how many starts it keeps
SEARCHES = 2
PATIENCE = 2  # numbers of regimes that are tried beyond the best


class Found(NamedTuple):
    problem: Switching
    solution: Solution
    scores: dict[int, float]  # the penalised log-likelihood of each number of regimes tried


def find_regimes(design: Design, dag: Pdag, learner: Learner) -> Found:
    """The design has the class's name and any labels. `dag` was learned without them."""
    plain = design.without_class()
    wider = with_unsteady_edges(plain, dag, gather(plain, dag, threads=learner.threads).regressions)
    alone = _single(plain, dag, learner)
    scores: dict[int, float] = {}
    with progress_bar("Finding regimes", unit="fit") as bar:
        for count in learner.regimes:
            named = replace(design, states=_states(design.states, count))
            found = _best_of(named, wider, learner) if count > 1 else _single(named, dag, learner)
            scores[count] = found[1].score
            if (best := max(scores, key=scores.__getitem__)) == count:
                problem, solution = found
            bar.update()
            if count >= best + PATIENCE:
                break
    # A labelled row's likelihood includes its label's, and so has no like without regimes.
    return Found(problem, solution, scores if design.states else {1: alone[1].score} | scores)


def refit(found: Found, design: Design, dag: Pdag, learner: Learner) -> Found:
    """On another design with the same rows, or another graph."""
    given = found.problem.design
    design = replace(design, classes=given.classes, states=given.states, regimes=None)
    problem = _problem(design, dag, learner)
    return Found(problem, problem.climb(found.solution.following, THOROUGH), found.scores)


def with_regimes(design: Design, found: Found, seed: int) -> Design:
    """Regimes without a label are put in order of size, the largest first.

    A step that lacks some of its lags takes the memberships of the next row in its stretch.
    """
    problem, estimate = found.problem, found.solution.result
    given, count = problem.design, problem.count
    sizes = estimate.memberships.sum(axis=0)
    order = np.argsort(
        np.where(np.isin(range(count), given.classes), -np.inf, -sizes), kind="stable"
    )
    memberships = np.zeros((len(given.values), count))
    memberships[given.rows] = estimate.memberships[:, order]
    firsts = given.rows[problem.ages == 0]
    for lag in range(1, given.past_lags[-1] + 1):
        memberships[firsts - lag] = memberships[firsts]
    known = given.classes != UNLABELLED
    memberships[known] = np.eye(count)[given.classes[known]]

    steps, classes = given.present, np.full_like(given.classes, UNLABELLED)
    totals = memberships[steps].cumsum(axis=1)
    draws = generator(seed, "regimes").random((len(steps), 1)) * totals[:, -1:]
    classes[steps] = np.where(totals[:, -1] > 0, (totals <= draws).sum(axis=1), UNLABELLED)
    regimes = Regimes(memberships, estimate.chain[np.ix_([*order, count], order)])
    return replace(design, classes=classes, states=given.states, regimes=regimes)


def _states(labels: tuple[str, ...], count: int) -> tuple[str, ...]:
    names = [f"{'regime_' * bool(labels)}{number + 1}" for number in range(count - len(labels))]
    return (*labels, *unused_names(names, labels))


def _problem(design: Design, dag: Pdag, learner: Learner) -> Switching:
    class_edges = learner.knowledge.class_edges(design) * (len(design.states) > 1)
    return Switching(design, dag, class_edges, learner.threads)


def _single(design: Design, dag: Pdag, learner: Learner) -> tuple[Switching, Solution]:
    problem = _problem(design, dag, learner)
    return problem, problem.step(problem.point(np.ones((len(design.rows), 1))))


def _best_of(design: Design, dag: Pdag, learner: Learner) -> tuple[Switching, Solution]:
    problem = _problem(design, dag, learner)
    pooled = gather(design.without_class(), dag, threads=learner.threads).regressions
    in_turn = np.arange(len(design.rows)) * problem.count // len(design.rows)
    starts = [*clustered(problem, pooled)] or [np.eye(problem.count)[in_turn]]
    solution = problem.climb(_best_start(problem, starts), THOROUGH)
    for search in range(SEARCHES):
        drawn = with_regimes(design, Found(problem, solution, {}), learner.seed)
        problem = replace(problem, dag=learn_graph(drawn.labelled(), learner)[1].dag)
        escapes = partial(_escapes, problem) if not search else lambda _: ()
        solution = problem.climb(solution.following, THOROUGH, escapes)
    return problem, solution


def _best_start(problem: Switching, starts: list[Floats]) -> Floats:
    """A race: each round keeps the best few, and lets them climb further."""
    serial, points = replace(problem, threads=1), [*map(problem.point, starts)]
    for iterations, kept in ROUNDS:
        reached = parallel_map(partial(serial.climb, iterations=iterations), points, problem.threads)
        points = [each.following for each in sorted(reached, key=lambda each: -each.score)[:kept]]
    return points[0]


def _escapes(problem: Switching, stalled: Solution) -> Iterator[Floats]:
    if starts := [*regrouped(problem, stalled.result)]:
        yield _best_start(problem, starts)
