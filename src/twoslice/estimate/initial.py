"""The initial slice."""

import numpy as np

from twoslice.api.limits import LEAST_ROWS
from twoslice.data.transitions import Transitions
from twoslice.estimate.class_selection import Form
from twoslice.estimate.classes import learn_given_class, measure_by_class, orient_given_class
from twoslice.estimate.regressions import fit
from twoslice.estimate.slices import INITIAL, Slice, Task, only_required

LEAST_ROWS_OF_EACH_CLASS = 20


def learn_initial(task: Task, steps: Transitions, form: Form | None) -> Slice:
    """With too few first rows, the readings start independently, as they are over all rows."""
    rows, rules = steps.labelled(steps.first), task.rules(INITIAL)
    if initial_shortage(task, steps):
        graph, rows = only_required(task, INITIAL), steps.labelled(steps.present)
    elif form is None:
        graph = task.learner.learn(task.measure(rows, INITIAL).correlations, 0, rules, task.threads)
    elif form.name == "independent":
        graph = only_required(task, INITIAL)
    else:
        graph = learn_given_class(task, rows, measure_by_class(task, rows, INITIAL), rules)
    lines = fit(task.readings, graph.dag, rows, form.changes if form else None, task.threads)
    return Slice(orient_given_class(graph, lines, rules) if form else graph, lines)


def initial_shortage(task: Task, steps: Transitions) -> str:
    """Why no initial graph can be learned, or nothing."""
    rows = steps.labelled(steps.first)
    if len(rows) < LEAST_ROWS:
        return f"it takes the first rows of {LEAST_ROWS} or more sequences, not {len(rows)}"
    counts = np.bincount(task.readings.classes[rows])
    # A class that starts no sequence needs no first rows.
    if steps.labels and counts.max() < LEAST_ROWS_OF_EACH_CLASS * len(steps.labels.states):
        return f"{len(rows)} first rows are too few for {len(steps.labels.states)} classes"
    return ""
