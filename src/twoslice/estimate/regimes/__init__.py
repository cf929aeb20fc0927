"""Finding a hidden class, the *regime*, together with the graph: structural EM.

`starts` proposes memberships, `switching` climbs from them, and the graph is then searched again,
given a draw of the regimes. Each number of regimes is fitted afresh, so that the number chosen
gives the same result as that number asked for.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, parallel_map, progress_bar
from twoslice.data.design import Design, Regimes
from twoslice.data.labels import UNLABELLED
from twoslice.estimate.choices import Choices
from twoslice.estimate.class_chain import best_path
from twoslice.estimate.classes import best_parts
from twoslice.estimate.graphs import learn_graph
from twoslice.estimate.regimes.starting_graph import starting_graph
from twoslice.estimate.regimes.starts import (
    Description,
    clustered,
    describe,
    describe_levels,
    regrouped,
)
from twoslice.estimate.regimes.switching import Solution, Switching
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag
from twoslice.model.names import unused_names
from twoslice.stats.draws import generator
from twoslice.structure.methods import Learner

THOROUGH = 200  # iterations of EM
ROUNDS = ((2, 4), (4, 1))  # the iterations of each, and how many starts it keeps
SEARCHES = 2
SETTLED = 0.01  # the share of rows that may change regime without a further search
PATIENCE = 2  # numbers of regimes that are tried beyond the best


class Found(NamedTuple):
    problem: Switching
    solution: Solution
    scores: Mapping[int, float] = {}  # the penalised log-likelihood of each number of regimes tried


def find_regimes(
    raw: Design, plain: Design, dag: Pdag, choices: Choices, learner: Learner
) -> Found:
    """`raw` has the class's name and any labels. `plain` and `dag` were fitted without them."""
    design = replace(plain, classes=raw.classes, class_column=raw.class_column, states=raw.states)
    learner = learner.drafting(choices.lags)
    rough = starting_graph(plain, dag, learner)
    descriptions = [*describe(plain, gather(plain, rough, threads=learner.threads).regressions)]
    if choices.trend or choices.period or choices.levels:
        descriptions += describe_levels(_as_read(raw, plain))
    # A labelled row's likelihood includes its label's, and so has no like without regimes.
    scores = {} if design.states else {1: _single(plain, dag, learner).solution.score}
    best: Found | None = None
    with progress_bar("Finding regimes", unit="fit") as bar:
        for count in learner.regimes:
            named = replace(design, states=_states(design.states, count))
            if count > 1:
                problem = replace(_problem(named, rough, learner), choices=choices)
                found = _settle(problem, descriptions, dag, learner)
            else:
                found = _single(named, dag, learner)
            scores[count] = found.solution.score
            if best and scores[count] > scores[best.problem.count]:
                # A luckier search must not pass for a further regime.
                helped = _offered(best, [best.problem.dag, found.problem.dag], learner)
                scores[best.problem.count] = max(scores[best.problem.count], helped.solution.score)
            if not best or scores[count] > scores[best.problem.count]:
                best = found
            bar.update()
            if count >= best.problem.count + PATIENCE:
                break
    assert best
    return best._replace(scores=scores)


def refit(found: Found, design: Design, dag: Pdag, learner: Learner) -> Found:
    """On another design with the same rows, or another graph."""
    given = found.problem.design
    design = replace(design, classes=given.classes, states=given.states, regimes=None)
    problem = _problem(design, dag, learner)
    return Found(problem, problem.climb(found.solution.following, THOROUGH), found.scores)


def with_regimes(design: Design, found: Found, seed: int) -> Design:
    """Regimes without a label are put in order of size, the largest first."""
    problem, estimate = found.problem, found.solution.result
    given, count = problem.design, problem.count
    sizes = estimate.memberships.sum(axis=0)
    order = np.argsort(
        np.where(np.isin(range(count), given.classes), -np.inf, -sizes), kind="stable"
    )
    memberships = problem.by_step(estimate.memberships[:, order])
    known = given.classes != UNLABELLED
    memberships[known] = np.eye(count)[given.classes[known]]

    steps, classes = given.present, np.full_like(given.classes, UNLABELLED)
    totals = memberships[steps].cumsum(axis=1)
    draws = generator(seed, "regimes").random((len(steps), 1)) * totals[:, -1:]
    classes[steps] = np.where(totals[:, -1] > 0, (totals <= draws).sum(axis=1), UNLABELLED)
    regimes = Regimes(memberships, estimate.chain[np.append(order, count)][:, order])
    return replace(design, classes=classes, states=given.states, regimes=regimes)


def label_agreement(found: Found) -> float:
    """The share of the user's labels that are decoded from the readings alone; NaN if none."""
    problem, estimate = found.problem, found.solution.result
    path = best_path(estimate.log_likelihoods, problem.design.rows, estimate.chain)
    known = problem.labels != UNLABELLED
    return float(np.mean((path == problem.labels)[known])) if known.any() else np.nan


def _states(labels: tuple[str, ...], count: int) -> tuple[str, ...]:
    names = [f"{'regime_' * bool(labels)}{number + 1}" for number in range(count - len(labels))]
    return (*labels, *unused_names(names, labels))


def _problem(design: Design, dag: Pdag, learner: Learner) -> Switching:
    class_edges = learner.knowledge.class_edges(design) * (len(design.states) > 1)
    return Switching(design, dag, class_edges, learner.threads, Choices())


def _as_read(raw: Design, plain: Design) -> Design:
    """The readings that the search sees, before a baseline could take a regime for its own."""
    own = raw.only(np.isin(raw.names, plain.names)).at_lags(*plain.past_lags, 0)
    centres, scales = np.nanmean(own.values, axis=0), np.nanstd(own.values, axis=0)
    return replace(own, centres=centres, scales=scales)


def _single(design: Design, dag: Pdag, learner: Learner) -> Found:
    problem = _problem(design, dag, learner)
    return Found(problem, problem.step(problem.point(np.ones((len(design.rows), 1)))))


def _settle(
    problem: Switching, descriptions: list[Description], plain: Pdag, learner: Learner
) -> Found:
    """EM and the search take turns, until the regimes stay as they are."""
    rows = len(problem.design.rows)
    in_turn = np.eye(problem.count)[np.arange(rows) * problem.count // rows]
    start = _best_start(problem, [*clustered(problem, descriptions)] or [in_turn])
    found, kept = Found(problem, problem.climb(start.following, THOROUGH)), plain
    for search in range(SEARCHES):
        before = found.solution.result.memberships
        searched = learn_graph(_drawn(found, learner), learner)[1].dag
        found = _offered(found, [searched, kept], learner, escaping=not search)
        kept = found.problem.dag
        if abs(found.solution.result.memberships - before).sum() < 2 * SETTLED * rows:
            break
    return found


def _drawn(found: Found, learner: Learner) -> Design:
    design = replace(found.problem.design, values=found.solution.result.values)
    return with_regimes(design, found, learner.seed).labelled()


def _offered(found: Found, dags: list[Pdag], learner: Learner, escaping: bool = False) -> Found:
    """EM goes on with the best parts of these graphs."""
    problem = replace(found.problem, dag=best_parts(_drawn(found, learner), learner, dags))
    escapes = partial(_escapes, problem) if escaping else lambda _: ()
    return Found(problem, problem.climb(found.solution.following, THOROUGH, escapes))


def _best_start(problem: Switching, starts: list[Floats]) -> Solution:
    """A race: each round keeps the best few, and lets them climb further."""
    serial, points = replace(problem, threads=1), [*map(problem.point, starts)]
    for iterations, kept in ROUNDS:
        reached = parallel_map(
            partial(serial.climb, iterations=iterations), points, problem.threads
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
