"""The best regimes and graph that can be found, for one number of regimes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from twoslice.compute import Floats, parallel_map
from twoslice.learning.classes import best_parts
from twoslice.learning.design import Design
from twoslice.learning.graphs import learn_graph
from twoslice.learning.learner import Learner
from twoslice.learning.regimes.found import Found, with_regimes
from twoslice.learning.regimes.starts import (
    Description,
    clustered,
    regrouped,
)
from twoslice.learning.regimes.switching import Solution, Switching
from twoslice.structure.pdag import Pdag

THOROUGH = 200  # iterations of EM
ROUNDS = ((2, 4), (4, 1))  # the iterations of each, and how many starts it keeps
SEARCHES = 2
SETTLED = 0.01  # the share of rows that may change regime without a further search


def settle(
    problem: Switching, descriptions: list[Description], plain: Pdag, learner: Learner
) -> Found:
    """EM and the search take turns, until the regimes stay as they are."""
    rows = len(problem.design.rows)
    in_turn = np.eye(problem.count)[np.arange(rows) * problem.count // rows]
    start = _best_start(problem, [*clustered(problem, descriptions)] or [in_turn])
    found, kept = Found(problem, problem.run_em(start.following, THOROUGH)), plain
    for search in range(SEARCHES):
        before = found.solution.result.memberships
        searched = learn_graph(_drawn(found, learner), learner)[1].dag
        found = offered(found, [searched, kept], learner, escaping=not search)
        kept = found.problem.dag
        if abs(found.solution.result.memberships - before).sum() < 2 * SETTLED * rows:
            break
    return found


def offered(found: Found, dags: list[Pdag], learner: Learner, escaping: bool = False) -> Found:
    """EM goes on with the best parts of these graphs."""
    problem = replace(found.problem, dag=best_parts(_drawn(found, learner), learner, dags))
    escapes = partial(_escapes, problem) if escaping else lambda _: ()
    return Found(problem, problem.run_em(found.solution.following, THOROUGH, escapes))


def _drawn(found: Found, learner: Learner) -> Design:
    design = replace(found.problem.design, values=found.solution.result.values)
    return with_regimes(design, found, learner.seed).labelled()


def _best_start(problem: Switching, starts: list[Floats]) -> Solution:
    """A race: each round keeps the best few, and lets them climb further."""
    serial, points = replace(problem, threads=1), [*map(problem.point, starts)]
    for iterations, kept in ROUNDS:
        reached = parallel_map(
            partial(serial.run_em, iterations=iterations), points, problem.threads
        )
        reached.sort(key=lambda each: -each.score)
        points = [each.following for each in reached[:kept]]
    return reached[0]


def _escapes(problem: Switching, stalled: Solution) -> Iterator[Floats]:
    """Regrouping spare regimes gains up to about a nat for each variable that they change."""
    if starts := [*regrouped(problem, stalled.result)]:
        best, effects = _best_start(problem, starts), stalled.result.regressions.class_effects
        if best.score > stalled.score + np.count_nonzero(effects):
            yield best.following
