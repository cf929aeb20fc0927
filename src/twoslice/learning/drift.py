"""Levels and seasons that wander or step: out of the values, and then into the model.

One filter, the same for every reading, takes the slow part out and leaves the weights as they
were. In the model, the intercept of each reading that drifts is a hidden random walk.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.data.cells import unused_names
from twoslice.learning.design import Design
from twoslice.learning.drift_parts import fit_walks
from twoslice.learning.dynamics import respond
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.graphs import learn_graph
from twoslice.learning.learner import Learner
from twoslice.learning.levels import Conditionals, intercepts_for
from twoslice.learning.options import Choices
from twoslice.model.conditional import ZERO, Parent
from twoslice.structure.scores import default_penalty

RATES = (0.005, 0.015, 0.04, 0.1, 0.2, 0.4)  # of an exponential average
DRAFT_RATE, MOST_SHARED_RATE = 0.15, 0.3
MOST_EXPLAINED = 0.9  # by drift, of the variance of any of a reading's regressions
LEAST_STEPS = 50  # in an average sequence. In fewer, drift passes for a level
LEAST_ROUNDS = 8  # of a season, in an average sequence

# By lag, which is 1 for the level and a period for a season: each variable's rate, or 0.
Drift = dict[int, Floats]


def may_drift(design: Design) -> bool:
    return len(design.present) >= LEAST_STEPS * len(design.earliest)


def drifting_lags(design: Design, choices: Choices) -> list[int]:
    length = len(design.present) / len(design.earliest)
    return [1, *(int(p) for p in choices.period if p % 1 == 0 and p * LEAST_ROUNDS <= length)]


def followed(values: Floats, design: Design, steps: Ints, lag: int, rate: float) -> Floats:
    """For each of the steps, the exponential average of those a multiple of `lag` before it."""
    ends = np.flatnonzero(np.diff(design.sequences[steps], prepend=-1, append=-1))
    phases, averages = np.rint(design.times[steps]).astype(np.int64) % lag, np.empty(values.shape)
    cells, workspace = np.ascontiguousarray(values, float), np.empty((lag + 1, values.shape[1]))
    _average(cells, ends, phases, rate, workspace, averages)
    return averages


@kernel
def _average(
    cells: Floats, ends: Ints, phases: Ints, rate: float, latest: Floats, averages: Floats
) -> None:
    """`latest` has a row for each phase, and last the mean that stands in for an empty cell."""
    lag, width = len(latest) - 1, cells.shape[1]
    for sequence in range(len(ends) - 1):
        first, end = ends[sequence], ends[sequence + 1]
        early = math.ceil(min(lag / rate, (end - first) / 2))  # so no step of them is held out
        for column in range(width):
            total, count = 0.0, 0
            for cell in cells[first : first + early, column]:
                if not math.isnan(cell):
                    total, count = total + cell, count + 1
            for phase in range(lag + 1):
                latest[phase, column] = total / count if count else math.nan
        for row in range(first, end):
            average = latest[phases[row]]
            for column in range(width):
                cell = cells[row, column]
                averages[row, column] = average[column]
                cell = latest[lag, column] if math.isnan(cell) else cell
                average[column] = (1 - rate) * average[column] + rate * cell


def follow(errors: Floats, design: Design, lags: list[int], known: Bools) -> tuple[Floats, Drift]:
    """What is left of the rows' errors by the averages that predict the `known` ones best."""
    drift, allowance = Drift(), np.exp(-default_penalty(known.sum(), design.size) / known.sum())
    for lag in lags:
        best, least = errors.copy(), allowance * errors[known].var(axis=0) * design.is_varying
        drift[lag] = np.zeros(len(least))
        for rate in RATES:
            left = errors - followed(errors, design, design.rows, lag, rate)
            wins = (squares := known @ np.square(left) / known.sum()) < least
            best[:, wins], least[wins], drift[lag][wins] = left[:, wins], squares[wins], rate
        errors = best
    return errors, drift


def remove_drift(design: Design, choices: Choices, learner: Learner) -> Design:
    """Every cell must be filled."""
    draft = _filtered(design, 1, DRAFT_RATE).labelled()
    dag = learn_graph(draft, learner.drafting(choices.lags))[1].dag
    filtered = design
    for lag, rates in _drift(fit_dag(draft, dag), design, choices).items():
        if rates.any():
            # Drift that is left makes false edges, and the cost of too high a rate is made good.
            shared = min(2 * np.quantile(rates[rates > 0], 0.9), MOST_SHARED_RATE)
            fit = fit_dag(_filtered(filtered, lag, shared).labelled(), dag, learner.threads)
            filtered = _refilled(fit, lag, shared, filtered)
    # Linked readings need the same filter. A group without drift is better off with none.
    if choices.curves:  # the lines do not show all links
        return filtered
    drifts = np.any([*_drift(fit_dag(design.labelled(), dag), design, choices).values()], axis=0)
    ends = design.variables[np.array(dag.arcs(), int).reshape(-1, 2).T]
    links = csr_array((np.ones(ends.shape[1]), ends), (len(drifts), len(drifts)))
    groups = connected_components(links, directed=False)[1]
    values = np.where(np.isin(groups, groups[drifts]), filtered.values, design.values)
    return replace(filtered, values=values)


def _drift(fit: SliceFit, unfiltered: Design, choices: Choices) -> Drift:
    errors, design = _errors(fit, unfiltered), fit.design
    return follow(errors, design, drifting_lags(design, choices), np.ones(len(errors), bool))[1]


def _errors(fit: SliceFit, unfiltered: Design) -> Floats:
    """With their drift. They are 0 for a variable that can have none."""
    design = fit.design
    factors = design.values[:, len(unfiltered.names) :]
    values = np.hstack([unfiltered.values, factors])
    errors, _ = fit.residuals(replace(design, values=values, filters=()))
    errors[:, np.isin(design.names, [*design.identities, *design.factors]) | ~design.is_varying] = 0
    return errors


def _filtered(design: Design, lag: int, rate: float) -> Design:
    """What the labels and the steady drivers do stays, however slowly they change."""
    steps, values = design.present, design.values.copy()
    steady = design.values[:, design.is_steady & design.is_numeric]
    cells = np.hstack([design.values, design.indicators(), steady])[steps]
    slow = followed(cells, design, steps, lag, rate)
    count, quick = len(design.names), cells - slow
    terms, slopes = quick[:, count:], np.linalg.lstsq(quick[:, count:], quick[:, :count])[0]
    # A slope rests on the few rows where a label changes, but would look certain in all the rest.
    noises = (quick[:, :count] - terms @ slopes).var(axis=0)
    variances = np.outer(np.linalg.pinv(terms.T @ terms).diagonal(), noises)
    slopes *= slopes**2 > default_penalty(len(steps), design.size) * variances
    slow = slow[:, :count] - slow[:, count:] @ slopes
    values[steps] -= (slow - slow.mean(axis=0)) * design.is_varying
    return replace(design, values=values)


def _refilled(fit: SliceFit, lag: int, rate: float, unfiltered: Design) -> Design:
    """The filter also took the slow part of the system's own noise, which would make false edges.

    The fastest part of the innovations stands in for it: turning every other sign makes that slow.
    """
    design, steps = fit.design, fit.design.present
    shocks = np.zeros_like(design.values)
    shocks[design.rows] = fit.residuals(design)[0] * design.is_varying
    signs = 1 - 2 * (np.rint(design.times[steps, None]) // lag % 2)
    shocks = followed(shocks[steps] * signs, design, steps, lag, rate)
    slow = respond(fit, shocks[..., None], design.preceding[steps])[..., 0]
    values = design.values.copy()
    values[steps] += slow - slow.mean(axis=0)
    efficiency, filters = design.efficiency * (1 - rate / 2), (*design.filters, (lag, rate))
    return replace(unfiltered, values=values, efficiency=efficiency, filters=filters)


def add_drift(
    initial: Conditionals,
    transition: Conditionals,
    fit: SliceFit,
    whole: Design,
    choices: Choices,
    taken: set[str],
) -> list[str]:
    """In place, the hidden random walks, whose names are returned.

    `whole` has the readings of the transition's `fit`, with their drift.
    """
    design, names, hidden = fit.design, whole.names, list[str]()
    removed = (whole.values - design.values[:, : len(names)])[design.present]
    # The end of a random walk has twice the variance of its course, and later tables start there.
    later, first = (intercepts_for(each, names, removed) for each in (transition, initial))
    later -= design.bends_by(names, lambda bent: bent.slow, len(design.values))[design.present]
    later, first = 2 * later.var(axis=0), 2 * first.var(axis=0)
    for variable in np.flatnonzero(whole.is_varying).tolist():
        initial[names[variable]] = initial[names[variable]].plus(
            {}, variance=float(first[variable])
        )
    parts, variances = fit_walks(_errors(fit, whole), design, drifting_lags(design, choices))
    for variable in np.flatnonzero(variances[1]).tolist():  # the parts were in its noise
        noises = np.square((reading := transition[names[variable]]).deviations)
        excess = min(noises.mean() - variances[0, variable], MOST_EXPLAINED * noises.min())
        transition[names[variable]] = reading.plus({}, variance=-float(excess))
    for part, steps in zip(parts, variances[1:], strict=True):
        chosen, (lag, persistence) = np.flatnonzero(steps).tolist(), part
        walks = unused_names([f"{part.prefix}_{names[variable]}" for variable in chosen], taken)
        for variable, walk in zip(chosen, walks, strict=True):
            name, step = names[variable], float(steps[variable])
            start = step / (1 - persistence**2 or 1) + float(later[variable]) * (part == (1, 1))
            initial[walk] = ZERO.plus({}, variance=start)
            transition[walk] = ZERO.plus({Parent(walk, lag): persistence}, variance=step)
            transition[name] = transition[name].plus({Parent(walk, 0): 1})
        hidden += walks
    return hidden
