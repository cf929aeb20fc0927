"""Finding a hidden class, the *regime*, together with the graph: structural EM.

`starts` proposes memberships, `switching` climbs from them, and `settling` searches the graph
again, given a draw of the regimes. Each number of regimes is fitted afresh, so that the number
chosen gives the same result as that number asked for.
"""

from dataclasses import replace

import numpy as np

from twoslice.compute import progress_bar
from twoslice.learning.choices import Choices
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.regimes.found import Found
from twoslice.learning.regimes.settling import THOROUGH, offered, settle
from twoslice.learning.regimes.starting_graph import starting_graph
from twoslice.learning.regimes.starts import describe, describe_levels
from twoslice.learning.regimes.switching import Switching
from twoslice.learning.statistics import gather
from twoslice.model.names import unused_names
from twoslice.structure.pdag import Pdag

PATIENCE = 2  # numbers of regimes that are tried beyond the best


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
                found = settle(problem, descriptions, dag, learner)
            else:
                found = _single(named, dag, learner)
            scores[count] = found.solution.score
            if best and scores[count] > scores[best.problem.count]:
                # A luckier search must not pass for a further regime.
                helped = offered(best, [best.problem.dag, found.problem.dag], learner)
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
    return Found(problem, problem.run_em(found.solution.following, THOROUGH), found.scores)


def _states(labels: tuple[str, ...], count: int) -> tuple[str, ...]:
    names = [f"{'regime_' * bool(labels)}{number + 1}" for number in range(count - len(labels))]
    return (*labels, *unused_names(names, labels))


def _problem(design: Design, dag: Pdag, learner: Learner) -> Switching:
    class_edges = learner.knowledge.class_edges(design) * (len(design.states) > 1)
    return Switching(design, dag, class_edges, learner.threads, Choices())


def _as_read(raw: Design, plain: Design) -> Design:
    """The readings that the search sees, before a baseline could take a regime for its own."""
    values = raw.values[:, np.isin(raw.names, plain.names)]
    centres, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    readings = plain.only(~plain.is_factor[plain.past :])
    return replace(readings, values=values, centres=centres, scales=scales)


def _single(design: Design, dag: Pdag, learner: Learner) -> Found:
    problem = _problem(design, dag, learner)
    return Found(problem, problem.step(problem.point(np.ones((len(design.rows), 1)))))
