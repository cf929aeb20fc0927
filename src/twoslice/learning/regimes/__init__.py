"""Finding a hidden class, the *regime*, together with the graph: structural EM.

`starts` proposes memberships, `switching` runs EM from them, and the graph is then searched again,
given a draw of the regimes. Each number of regimes is fitted afresh, so that the number chosen
gives the same result as that number asked for.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from twoslice.compute import Floats, Ints, parallel_map, progress_bar
from twoslice.data.categories import UNLABELLED
from twoslice.data.cells import unused_names
from twoslice.errors import InputError, option
from twoslice.learning.design import Design, Regimes
from twoslice.learning.em.loop import run_em
from twoslice.learning.families import fit_dag
from twoslice.learning.graphs import best_parts, learn_graph
from twoslice.learning.learner import Learner
from twoslice.learning.options import AUTO, Choices
from twoslice.learning.regimes import starts
from twoslice.learning.regimes.starts import Description, clustered, describe, regrouped
from twoslice.learning.regimes.switching import Found, RegimeStep, Switching, with_regimes
from twoslice.structure.pdag import Pdag, renumbered

MOST_CHOSEN = 16  # regimes
PATIENCE = 2  # numbers of regimes that are tried beyond the best
ROUNDING = 1e-9  # of a reading's range
THOROUGH = 200  # iterations of EM
ROUNDS = ((2, 4), (4, 1))  # the iterations of each, and how many starts it keeps
SEARCHES = 2
SETTLED = 0.01  # the share of rows that may change regime without a further search
BRIEF, EXTREME = 10, 2  # rows at a time, and deviations from the mean


def with_hidden_class(design: Design, regimes: int | str, taken: set[str]) -> tuple[Design, range]:
    """Also returns the numbers of regimes to try. The class's states are only the user's."""
    if design.class_column is None:
        (name,) = unused_names(["regime"], taken)
        design = design.with_class(name, (), np.full(len(design.values), UNLABELLED))
    resolutions = dict(zip(design.names, map(_resolution, design.values.T), strict=True))
    design, labels = replace(_hidden(design), resolutions=resolutions), len(design.class_states)
    if regimes == AUTO:
        return design, range(max(labels, 1), max(labels, MOST_CHOSEN) + 1)
    if int(regimes) < labels:
        raise InputError(
            f"{option('regimes', regimes)} counts the labels of "
            f"{option('class_column', design.class_column)} too, and there are {labels}"
        )
    return design, range(int(regimes), int(regimes) + 1)


def find_regimes(
    raw: Design, plain: Design, dag: Pdag, choices: Choices, learner: Learner
) -> Found:
    """`raw` has the class, with any labels. `plain` and `dag` were fitted without it."""
    learner = learner.drafting(choices.lags)
    rough = starts.starting_graph(plain, dag, learner)
    lengths = starts.window_lengths(learner.lasting)
    descriptions = [*describe(plain, fit_dag(plain, rough, learner.threads), lengths)]
    if choices.trend or choices.period or choices.levels:
        descriptions += starts.describe_levels(_as_read(raw, plain), lengths)

    def problem_of(count: int, graph: Pdag) -> Switching:
        names = [f"regime_{n}" if raw.class_states else str(n) for n in range(1, count + 1)]
        states = (*raw.class_states, *unused_names(names, raw.class_states))[:count]
        design = plain.with_class(str(raw.class_column), states, raw.classes)
        arcs = renumbered(graph.arcs(), design.columns_of(~design.is_class))
        last, present = design.columns_of(design.is_class).tolist()
        return _problem(design, raw.classes, Pdag(design.size, [*arcs, (last, present)]), learner)

    # A labelled row's likelihood includes its label's, and so has no like without regimes.
    single = None if raw.class_states else _single(problem_of(1, dag))
    scores = {1: single.solution.score} if single else {}
    best: Found | None = None
    with progress_bar("Finding regimes", unit="fit") as bar:
        for count in learner.regimes:
            usual = problem_of(count, dag)
            if count > 1:
                problem = replace(problem_of(count, rough), choices=choices)
                found = _settle(problem, descriptions, usual.dag)
                if single and 2 * _robust_gain(found, single) < found.solution.score - scores[1]:
                    shifts = _plain_regimes(replace(usual, choices=choices), descriptions)
                    found = shifts if shifts.solution.score > scores[1] else found
            else:
                found = _single(usual)
            scores[count] = found.solution.score
            if best:
                scores[count] = min(scores[count], best.solution.score + _robust_gain(found, best))
            if best and not best.is_plain and scores[count] > scores[best.problem.count]:
                # A luckier search must not pass for a further regime.
                helped = _with_best_parts(best, [best.problem.dag, found.problem.dag])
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
    if found.is_plain:  # with a graph, EM would go back to the tails
        return found
    problem = _problem(design, found.problem.step_labels, dag, learner)
    return _converged(problem, found.solution)._replace(scores=found.scores)


def _resolution(values: Floats) -> float:
    gaps = np.diff(np.sort(values[~np.isnan(values)]))
    return float(gaps[gaps > ROUNDING * gaps.sum()].min(initial=gaps.sum()))


def _hidden(design: Design) -> Design:
    """Nothing is believed of its class yet."""
    count = len(design.class_states)
    return replace(design, regimes=Regimes(np.zeros((len(design.values), count)), np.eye(count)))


def _problem(design: Design, step_labels: Ints, dag: Pdag, learner: Learner) -> Switching:
    design = _hidden(design.with_classes(np.full_like(step_labels, UNLABELLED)))
    return Switching(design, step_labels, dag, learner, Choices())


def _as_read(raw: Design, plain: Design) -> Design:
    """The readings that the search sees, before a baseline could take a regime for its own."""
    values = raw.values[:, np.isin(raw.names, plain.names)]
    centres, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    readings = plain.only(~plain.is_factor[plain.past :])
    return replace(readings, values=values, centres=centres, scales=scales)


def _single(problem: Switching) -> Found:
    return Found(problem, problem.step(problem.point(np.ones((len(problem.design.rows), 1)))))


def _converged(problem: Switching, start: RegimeStep, escaping: bool = False) -> Found:
    escapes = partial(_escapes, problem) if escaping else lambda _: ()
    return Found(problem, run_em(problem.step, start.following, THOROUGH, escapes).best)


def _from_windows(problem: Switching, descriptions: list[Description]) -> Found:
    rows = len(problem.design.rows)
    in_turn = np.eye(problem.count)[np.arange(rows) * problem.count // rows]
    start = _best_start(problem, [*clustered(problem, descriptions)] or [in_turn])
    return _converged(problem, start)


def _settle(problem: Switching, descriptions: list[Description], plain: Pdag) -> Found:
    """EM and the search take turns, until the regimes stay as they are."""
    found, kept, rows = _from_windows(problem, descriptions), plain, len(problem.design.rows)
    for search in range(SEARCHES):
        before = found.solution.result.memberships
        searched = learn_graph(_drawn(found), problem.learner)[1].dag
        found = _with_best_parts(found, [searched, kept], escaping=not search)
        kept = found.problem.dag
        if abs(found.solution.result.memberships - before).sum() < 2 * SETTLED * rows:
            break
    return found


def _robust_gain(found: Found, fewer: Found) -> float:
    """Over fewer regimes. A brief one may stand for heavy tails, so those are then cut off."""
    if found.solution.result.chain.diagonal().min() > 1 - 1 / BRIEF:
        return found.solution.score - fewer.solution.score
    ours, theirs = (_winsorised(f.problem).step(f.solution.following) for f in (found, fewer))
    return ours.score - theirs.score


def _plain_regimes(usual: Switching, descriptions: list[Description]) -> Found:
    """Those of a hidden Markov model with no other edge, but with their score under the graph."""
    last, present = usual.design.columns_of(usual.design.is_class).tolist()
    bare = replace(_winsorised(usual), dag=Pdag(usual.design.size, [(last, present)]))
    plain = _from_windows(bare, descriptions).solution
    return Found(usual, plain._replace(score=usual.step(plain.following).score), is_plain=True)


def _winsorised(problem: Switching) -> Switching:
    design = problem.design
    reach = np.where(design.is_numeric, EXTREME * design.scales, np.inf)
    values = design.values.clip(design.centres - reach, design.centres + reach)
    return replace(problem, design=replace(design, values=values))


def _with_best_parts(found: Found, dags: list[Pdag], escaping: bool = False) -> Found:
    """EM goes on with the best parts of these graphs."""
    dag = best_parts(_drawn(found), found.problem.learner, dags)
    return _converged(replace(found.problem, dag=dag), found.solution, escaping)


def _drawn(found: Found) -> Design:
    design, seed = found.solution.result.conditionals.design, found.problem.learner.seed
    return with_regimes(design, found, seed).labelled()


def _best_start(problem: Switching, memberships: list[Floats]) -> RegimeStep:
    """A race: each round keeps the best few, and runs EM further from them."""
    learner, points = problem.learner, [*map(problem.point, memberships)]
    step = replace(problem, learner=learner._replace(threads=1)).step
    for iterations, kept in ROUNDS:
        run = partial(run_em, step, most_iterations=iterations)
        runs = parallel_map(run, points, learner.threads)
        reached = sorted((each.best for each in runs), key=lambda each: -each.score)
        points = [each.following for each in reached[:kept]]
    return reached[0]


def _escapes(problem: Switching, stalled: RegimeStep) -> Iterator[Floats]:
    """Regrouping spare regimes gains up to about a nat for each variable that they change."""
    if memberships := [*regrouped(problem, stalled.result)]:
        best = _best_start(problem, memberships)
        if best.score > stalled.score + stalled.result.conditionals.class_children.sum():
            yield best.following
