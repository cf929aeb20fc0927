"""The whole of `twoslice.learn`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from twoslice.api.edges import edge_table
from twoslice.api.knowledge import Knowledge, read_knowledge
from twoslice.api.limits import check_size, check_steps
from twoslice.api.summary import summarise
from twoslice.compute import one_blas_thread, parallel_map, rare_collections, run_job, thread_count
from twoslice.data.oddities import warn_of_oddities
from twoslice.data.sequences import read_sequences
from twoslice.data.table import Data, source_name
from twoslice.data.transitions import Transitions, find_transitions
from twoslice.errors import InputError, at, check_count, listing, option, warn
from twoslice.estimate.classes import fit_chain
from twoslice.estimate.initial import initial_shortage, learn_initial
from twoslice.estimate.preparation import prepare
from twoslice.estimate.regressions import fit, stuck_within_class
from twoslice.estimate.slices import Slice, Task
from twoslice.estimate.statistics import assemble
from twoslice.estimate.transition import learn_transition
from twoslice.files import PathName
from twoslice.graph.pdag import Pdag
from twoslice.model.model import Model
from twoslice.stats.independence import critical_correlation, critical_z
from twoslice.structure.methods import Learner, choose_learner

STRONG = 0.5  # a correlation that any useful amount of data should show
MOST_SIDE_BY_SIDE = 3000  # variables; with more, memory matters and Python's share does not


@dataclass(frozen=True, eq=False)
class Learned:
    edges: pd.DataFrame
    candidates: pd.DataFrame
    model: Model
    transitions: int  # how many pairs of consecutive steps were used
    accuracy: float | None  # on held-out stretches, if there is a class
    complete: bool  # False if `max_tests` cut a search short
    summary: str  # for people: its wording may change


def learn(
    data: Data,
    *,
    method: str = "search",
    class_column: str | None = None,
    knowledge: pd.DataFrame | PathName | None = None,
    stability: int = 0,
    alpha: float | None = None,
    fusion_alpha: float | None = None,
    base_learner: str | None = None,
    max_tests: float | None = None,
    sequence: str | None = None,
    time: str | None = None,
    ignore: str | Iterable[str] = (),
    even: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Learned:
    """Learn the initial and the transition graph, rank the candidate edges, and fit a model.

    `data` is a DataFrame, a file's path, an array, or a list of these. The options are those of
    `twoslice learn`.
    """
    learner = choose_learner(method, alpha, fusion_alpha, base_learner, max_tests, seed)
    threads = thread_count(threads)
    check_count("stability", stability, least=0)
    class_column = None if class_column is None else str(class_column)
    sequences = read_sequences(
        data, sequence, time, ignore, even, encoding, class_column=class_column
    )
    columns = sequences.columns
    with at(source_name(data)):
        rows, variables = sequences.table.frame.shape
        check_size(method, variables - (class_column is not None), rows)
        steps = find_transitions(sequences, class_column)
        del sequences  # at 10,000 variables, each copy of the data counts
        if steps.labels:
            check_size(method, len(steps.names), rows, len(steps.labels.states))
        check_steps(steps, stability)
    known = read_knowledge(knowledge, steps.names, class_column, columns, encoding)
    warn_of_oddities(steps, threads)
    with at(source_name(data)), rare_collections():
        return run_job(lambda: _learn(steps, learner, known, stability, threads))


@one_blas_thread()
def _learn(
    steps: Transitions, learner: Learner, knowledge: Knowledge, resamples: int, threads: int
) -> Learned:
    task, isolated, correlations = prepare(steps, learner, knowledge, threads)
    if not task.names:
        raise InputError("no column varies from step to step, so there is nothing to learn")
    size, used = len(task.names), len(steps.labelled(steps.later))
    chance = learner.chance(used, 2 * size)
    _warn_if_few(used, chance)
    if threads > 1 and not (steps.labels or resamples) and _are_alike_in_cost(task, steps):
        # Each graph's Python then runs beside the other's kernels.
        half = task._replace(threads=threads // 2)
        jobs: list[Callable[[], Any]] = [
            partial(learn_transition, half, steps, correlations, resamples),
            partial(learn_initial, half, steps, None),
        ]
        (transition, candidates, form), initial = parallel_map(call, jobs, len(jobs))
    else:
        transition, candidates, form = learn_transition(task, steps, correlations, resamples)
        del correlations
        initial = learn_initial(task, steps, form)
    complete = transition.graph.complete and initial.graph.complete
    if not complete:
        warn(
            f"PC-Stable stopped before it would pass {learner.max_tests:,} tests, so some edges "
            f"may be indirect; raise {option('max_tests')} or lower {option('alpha')}"
        )

    labels, readings, chain = steps.labels, task.readings, None
    if labels:
        chain = fit_chain(labels.codes, len(labels.states), steps.first, steps.later)
        _warn_if_stuck(task, transition, labels.states)
    rest = []
    if isolated.names:
        unchanged, rows = np.zeros(len(isolated.names)), steps.labelled(steps.present)
        rest = [(isolated.names, fit(isolated.readings, Pdag(len(unchanged)), rows, unchanged))]
    first, later = ([(task.names, each.lines), *rest] for each in (initial, transition))
    model = assemble(first, later, labels, chain)

    counts = np.bincount(
        readings.classes[steps.labelled(steps.later)], minlength=readings.class_count
    )
    slices = {"initial": initial, "transition": transition}
    edges = edge_table(task.names, slices, model.class_variable, counts / used)
    pairs = size * size + size * (size - 1) // 2
    summary = summarise(
        steps,
        isolated.names,
        edges,
        candidates,
        chance * pairs,
        form,
        initial_shortage(task, steps),
    )
    return Learned(
        edges, candidates, model, used, form.accuracy if form else None, complete, summary
    )


def _are_alike_in_cost(task: Task, steps: Transitions) -> bool:
    searched = task.learner.method == "search" and len(task.names) <= MOST_SIDE_BY_SIDE
    return searched and 10 * len(steps.first) >= len(steps.later)


def _warn_if_few(rows: int, chance: float) -> None:
    weakest = critical_correlation(critical_z(chance), rows, 0)
    if weakest > STRONG:
        warn(f"{rows} transitions can show little: only correlations above {weakest:.2f} are found")


def _warn_if_stuck(task: Task, transition: Slice, states: tuple[str, ...]) -> None:
    for state, stuck in zip(
        states, stuck_within_class(task.readings, transition.lines), strict=True
    ):
        if stuck.any():
            names = listing(task.names[index] for index in np.flatnonzero(stuck))
            warn(f"constant in the class {state!r}, and given a small variance there: {names}")
