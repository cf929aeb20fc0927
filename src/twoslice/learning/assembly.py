"""Putting the whole model together, so that it describes the raw table.

What was set aside before the search comes back: constants, counters, linear functions and levels.
"""

from dataclasses import replace

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.data.cells import unused_names
from twoslice.learning.design import CLASS, Design
from twoslice.learning.drivers import constant_drivers, final_states, rises
from twoslice.learning.families import SliceFit, fit_dag, fit_families
from twoslice.learning.fitting import Fit
from twoslice.learning.learner import Learner
from twoslice.learning.redundancy import REDUNDANT
from twoslice.learning.solver import STEADY_PRIOR
from twoslice.model.conditional import ZERO, Conditional, Parent, make_row
from twoslice.model.model import Model
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.search import select_parents

LEAST_SEQUENCES = 5  # to show what a constant driver does
LEAST_VARIANCE = 0.01  # of a level, as a share of the variance of its estimate

Conditionals = dict[str, Conditional]


def assemble(
    fit: Fit,
    raw: Design,
    initial: SliceFit,
    transition: SliceFit,
    learner: Learner,
    taken: set[str],
) -> tuple[Model, list[SliceFit]]:
    """Also returns the fits of the edges that the search did not see.

    Those are of the redundant readings and, with levels, of the constant drivers, whose effects
    show only between sequences.
    """
    whole, further, hidden = fit.whole, [], list[str]()
    steps = whole.without_past().labelled()
    unsearched = fit_dag(steps, Pdag(steps.size), variables=~fit.usable).conditionals()
    if fit.redundant and (functions := _fit_functions(fit, learner)).batches:
        least = dict(zip(whole.names, (REDUNDANT * whole.scales**2).tolist(), strict=True))
        for name, exact in functions.conditionals().items():
            noise = max(least[name] - exact.deviations[0] ** 2, 0)
            unsearched[name] = exact.plus({}, variance=noise)
        further.append(functions)
    first, later = initial.conditionals() | unsearched, transition.conditionals() | unsearched
    if whole.class_column is not None:
        _refit_class(first, whole.only(whole.is_class).first_steps())
        _refit_class(later, whole.only(whole.is_class).at_lags([]))
    for v in np.flatnonzero(raw.is_label if learner.regimes else ~raw.is_numeric).tolist():
        name, is_final = raw.names[v], final_states(raw, v) & bool(whole.past_lags)
        if is_final.any() and not learner.knowledge.rules(raw).forbids(raw.past + v, v):
            later[name] = _staying(later[name], Parent(name, 1), is_final, raw)
    later |= {name: ZERO.plus({Parent(name, 1): 1}, rise) for name, rise in rises(raw).items()}
    for name, (rise, variance) in whole.counters.items():
        noise = variance + REDUNDANT * rise**2  # never 0, as it may be reset one day
        later[name] = ZERO.plus({Parent(name, 1): 1}, rise, noise)
    has_level = whole.is_numeric & ~whole.is_counter
    if fit.levels is not None and has_level.any():
        numeric, levels = whole.only(has_level), fit.levels[:, has_level]
        between, hidden = _add_levels(first, later, numeric, levels, learner, taken)
        further.append(between)

    readings = tuple(name for name in whole.names if name != whole.class_column)
    numbers = [name for name in readings if name not in whole.categories]
    discrete = dict(sorted(whole.categories.items()))
    continuous = (*numbers, *fit.design.factors, *hidden)
    model = Model(whole.class_column, readings, discrete, continuous, (first, later), fit.baseline)
    return model, further


def _staying(label: Conditional, last: Parent, is_final: Bools, design: Design) -> Conditional:
    """No row shows what follows a final state, so the search may not even have taken `last`."""
    parents = tuple(dict.fromkeys([*label.discrete_parents, last]))
    sizes = [len(design.categories[parent.name]) for parent in parents]
    before, table = np.indices(sizes)[parents.index(last)].ravel(), label.probability_table()
    odds = np.repeat(table, len(before) // len(table), 0) + np.diag(is_final)[before] / STEADY_PRIOR
    rows = (make_row((row / row.sum()).tolist(), 0, [], 1) for row in odds)
    return Conditional(parents, (), tuple(rows))


def _refit_class(conditionals: Conditionals, alone: Design) -> None:
    """In place, unless the class follows other variables. The design has only the class.

    It needs none of the readings' lags, so more steps count. And first rows that are too few for a
    graph still show which classes begin a sequence.
    """
    if len(conditionals[alone.names[CLASS]].parents) == alone.past:
        conditionals |= fit_families(
            alone.labelled(), {alone.past: range(alone.past)}
        ).conditionals()


def _fit_functions(fit: Fit, learner: Learner) -> SliceFit:
    """Of the redundant readings, over every step. One with a forbidden edge is left out."""
    design = fit.whole.without_past()
    rules = learner.knowledge.rules(design)
    allowed = {
        variable: sources.tolist()
        for variable, sources in fit.redundant.items()
        if len(sources) and not rules.forbids(variable, sources).any()
    }
    return fit_families(design, allowed, learner.threads)


def _add_levels(
    initial: Conditionals,
    transition: Conditionals,
    design: Design,
    levels: Floats,
    learner: Learner,
    taken: set[str],
) -> tuple[SliceFit, list[str]]:
    """In place, each sequence's levels become hidden variables that never change.

    A level enters only its own reading's regression, so the decoder's covariance stays diagonal.
    The design has only numbers, and `levels` has shape (sequences, those).

    Returns the regressions of the levels on the constant drivers, and the levels' names.
    """
    later, first = (_intercepts(each, design.names, levels) for each in (transition, initial))
    between = _between_sequences(design, later.copy(), learner)
    on_drivers = between.conditionals()
    shortness = np.mean(1 / np.bincount(design.sequences[design.present]).clip(min=1))
    varying = [name for name in design.names if name not in design.steady]
    hidden = dict(zip(varying, unused_names([f"level_{n}" for n in varying], taken), strict=True))
    for name, offsets, first_offsets in zip(design.names, later.T, first.T, strict=True):
        if name not in hidden:
            initial[name] = initial[name].plus({}, variance=float(first_offsets.var()))
            continue
        level, (intercept, _, spread) = hidden[name], on_drivers[name].regression()
        error = shortness * np.mean(np.square(transition[name].deviations))
        initial[level] = ZERO.plus({}, variance=float(max(spread - error, LEAST_VARIANCE * error)))
        transition[level] = ZERO.plus({Parent(level, 1): 1})
        weights = on_drivers[name].mean_weights | {Parent(level, 0): 1}
        transition[name] = transition[name].plus(weights, intercept)

        # The first step has no past to build the level up, so it takes a multiple of it.
        gain = float(offsets @ first_offsets / (offsets @ offsets)) if offsets.any() else 0.0
        left = float(np.var(first_offsets - gain * offsets))
        scaled = {parent: gain * weight for parent, weight in weights.items()}
        initial[name] = initial[name].plus(scaled, gain * intercept, left)
    return between, [*hidden.values()]


def _between_sequences(whole: Design, values: Floats, learner: Learner) -> SliceFit:
    """`values` has a row for each sequence, of each regression's intercept there."""
    count, constant, first = len(values), constant_drivers(whole), whole.earliest
    values[whole.sequences[first][:, None], constant] = whole.values[first][:, constant]
    design = replace(
        whole,
        values=values,
        empty=None,
        present=whole.sequences[first],
        sequences=np.arange(count),
        preceding=np.zeros(count, np.int64),
        efficiency=1,
        centres=whole.centres * constant,
    ).without_past()
    known = learner.knowledge.rules(design)
    scorer = numeric_scorer(design.block()).with_penalty(learner.penalty(count, design.size))
    required = tuple(arc for arc in known.required if constant[arc[0]] and values[:, arc[1]].any())
    rules = known.without_sources(~constant | (count < LEAST_SEQUENCES))._replace(required=required)
    return fit_dag(design, select_parents(scorer, 0, rules, Pdag(design.size, required)))


def _intercepts(conditionals: Conditionals, names: list[str], levels: Floats) -> Floats:
    """What each regression's intercept must gain in each sequence, to give these levels."""
    columns, result = {name: index for index, name in enumerate(names)}, levels.copy()
    for name, column in columns.items():
        for parent, weight in conditionals[name].mean_weights.items():
            if parent.name in columns:
                result[:, column] -= weight * levels[:, columns[parent.name]]
    return result
