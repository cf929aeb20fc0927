"""The transition slice, with its ranked candidates."""

from typing import NamedTuple

import pandas as pd

from twoslice.api.limits import memory_needed
from twoslice.compute import Floats, Ints
from twoslice.compute.memory import free_memory
from twoslice.data.transitions import Transitions
from twoslice.estimate.class_selection import Form, choose_form, form_rules, learn_form
from twoslice.estimate.classes import measure_by_class, orient_given_class
from twoslice.estimate.regressions import fit
from twoslice.estimate.slices import TRANSITION, Slice, Task
from twoslice.stats.correlation import Correlations
from twoslice.structure.methods import Graph
from twoslice.structure.ranking import candidate_table
from twoslice.structure.stability import resample


class Transition(NamedTuple):
    found: Slice
    candidates: pd.DataFrame
    form: Form | None  # if there is a class


def learn_transition(
    task: Task, steps: Transitions, correlations: Correlations | None, resamples: int
) -> Transition:
    """`correlations` saves measuring them again."""
    rows, size, rules = steps.labelled(steps.later), len(task.names), task.rules(TRANSITION)
    form: Form | None = None
    changes: Floats | None = None
    if steps.labels is None:
        correlations = correlations or task.measure(rows, TRANSITION).correlations
        graph = task.learner.learn(correlations, size, rules, task.threads)
    else:
        measured = measure_by_class(task, rows, TRANSITION)
        form = choose_form(task, steps.later, measured)
        correlations, graph, changes = measured.within(), form.graph, form.changes
    lines = fit(task.readings, graph.dag, rows, changes, task.threads)
    if form:
        graph = orient_given_class(graph, lines, rules)

    def relearn(task: Task, rows: Ints) -> tuple[Correlations, Graph]:
        if form is None:
            own = task.measure(rows, TRANSITION).correlations
            return own, task.learner.learn(own, size, rules, task.threads)
        measured = measure_by_class(task, rows, TRANSITION)
        graph = learn_form(task, rows, measured, form.name)
        lines = fit(task.readings, graph.dag, rows, changes)
        return measured.within(), orient_given_class(graph, lines, form_rules(task, form.name))

    votes = None
    if resamples:
        each = memory_needed(task.learner.method, size, len(rows), task.readings.class_count - 1)
        at_once = max(1, min(task.threads, int(free_memory() // each)))
        votes = resample(task._replace(threads=at_once), rows, steps.sequences, resamples, relearn)
    found = Slice(graph, lines)
    candidates = candidate_table(task.names, correlations, found, rules, votes, task.threads)
    return Transition(found, candidates, form)
