"""From a table's transitions to a task: complete, and without the columns that can have no edge."""

from typing import NamedTuple

import numpy as np

from twoslice.api.knowledge import Knowledge
from twoslice.compute import Bools
from twoslice.data.transitions import Transitions
from twoslice.errors import InputError, listing, warn
from twoslice.estimate.imputation import fill_at_random, redraw
from twoslice.estimate.regressions import Readings
from twoslice.estimate.screening import usable_variables
from twoslice.estimate.slices import TRANSITION, Task
from twoslice.stats.correlation import Correlations, Moments, measure
from twoslice.structure.methods import Learner

EXTREME = 1e140  # a model holds variances, which are squares


class Prepared(NamedTuple):
    task: Task
    isolated: Task
    correlations: Correlations | None  # of all the task's transitions, if already at hand


def prepare(steps: Transitions, learner: Learner, knowledge: Knowledge, threads: int) -> Prepared:
    empty = None
    if steps.empty_share:
        steps = steps._replace(values=steps.values.copy())  # the job may have to start again
        empty = fill_at_random(steps, learner.seed)
    moments = measure(steps.values, [steps.later - 1, steps.later], threads)
    whole = Task(steps.names, _readings(steps, moments), learner, knowledge, threads, empty)
    if empty is not None:
        share = f"{steps.empty_share:.1%} of the cells"
        warn(f"{share} are empty, and are filled with draws from the fitted model")
        moving = moments.deviations.reshape(2, -1).all(axis=0)
        del moments
        redraw(whole, steps, empty & moving)
        moments = whole.measure(steps.later, TRANSITION)
    usable = usable_variables(steps.names, moments.correlations, moments.deviations)
    correlations = moments.correlations if usable.all() else None
    return Prepared(_only(whole, usable), _only(whole, ~usable), correlations)


def _readings(steps: Transitions, moments: Moments) -> Readings:
    centres, deviations = (
        moments.means[len(steps.names) :],
        moments.deviations.reshape(2, -1).max(axis=0),
    )
    scales = np.where(deviations == 0, np.maximum(abs(centres), 1), deviations)
    if extreme := [
        steps.names[index] for index in np.flatnonzero(~(abs(np.log(scales)) < np.log(EXTREME)))
    ]:
        raise InputError(
            f"the values of {listing(extreme)} are too large or too small; rescale them"
        )
    if steps.labels is None:
        return Readings(steps.values, centres, scales**2, np.zeros(len(steps.values), np.int64), 1)
    return Readings(steps.values, centres, scales**2, steps.labels.codes, len(steps.labels.states))


def _only(task: Task, columns: Bools) -> Task:
    if columns.all():
        return task
    values, centres, spreads, classes, count = task.readings
    readings = Readings(
        values.compress(columns, axis=1), centres[columns], spreads[columns], classes, count
    )
    names = [name for name, kept in zip(task.names, columns, strict=True) if kept]
    filled = None if task.filled is None else task.filled[:, columns]
    return task._replace(names=names, readings=readings, filled=filled)
