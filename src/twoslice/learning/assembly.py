"""Putting the whole model together, so that it describes the raw table.

What was set aside before the search comes back: constants, counters, functions, levels and drift.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from twoslice.compute import Bools
from twoslice.learning.curve_terms import add_curves
from twoslice.learning.design import CLASS, Design
from twoslice.learning.drift import add_drift
from twoslice.learning.drivers import final_states, rises
from twoslice.learning.families import SliceFit, fit_dag, fit_families
from twoslice.learning.fitting import Fit
from twoslice.learning.learner import Learner
from twoslice.learning.levels import Conditionals, add_levels
from twoslice.learning.redundancy import REDUNDANT
from twoslice.learning.solver import STEADY_PRIOR
from twoslice.model.conditional import ZERO, Conditional, Parent, make_row
from twoslice.model.model import Model
from twoslice.structure.pdag import Pdag


def assemble(
    fit: Fit,
    raw: Design,
    initial: SliceFit,
    transition: SliceFit,
    learner: Learner,
    taken: set[str],
    shares: Collection[str] = (),
) -> tuple[Model, list[SliceFit]]:
    """Also returns the fits of the edges that the search did not see.

    Those are of the redundant readings and, with levels, of the constant drivers, whose effects
    show only between sequences. `shares` are the readings on that scale.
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
    if fit.choices.drift:
        hidden += add_drift(first, later, transition, whole.only(fit.usable), fit.choices, taken)
    has_level = whole.is_numeric & ~whole.is_counter
    if fit.levels is not None and has_level.any():
        numeric, levels = whole.only(has_level), fit.levels[:, has_level]
        by_curves = transition.design.bends_by(numeric.names, lambda b: b.levels, len(levels))
        between, names = add_levels(first, later, numeric, levels, by_curves, learner, taken)
        further.append(between)
        hidden += names
    for name, sources in fit.design.identities.items():
        further.append(identity := _fit_identity(raw, fit, name, sources))
        noise = REDUNDANT * float(np.diff(whole.values[whole.rows, whole.names.index(name)]).var())
        later[name] = identity.conditionals()[name].plus({}, variance=noise)
    baseline = add_curves(first, later, transition, fit, taken, shares)
    hidden += baseline.inputs if baseline else ()

    readings = tuple(name for name in whole.names if name != whole.class_column)
    numbers = [name for name in readings if name not in whole.categories]
    discrete = dict(sorted(whole.categories.items()))
    continuous = (*numbers, *fit.design.factors, *hidden)
    model = Model(whole.class_column, readings, discrete, continuous, (first, later), baseline)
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


def _fit_identity(raw: Design, fit: Fit, name: str, sources: list[Parent]) -> SliceFit:
    """Drawn cells and estimated levels would blur it, so it is fitted without them."""
    chosen = np.isin(raw.names, [name, *(source.name for source in sources)])
    design, unfilled = fit.whole.only(chosen), raw.only(chosen).at_lags(fit.whole.past_lags)
    columns = {design.as_parent(column): column for column in range(design.size)}
    node, *parents = (columns[each] for each in [Parent(name, 0), *sources])
    is_known = np.isfinite(unfilled.cells(np.array([node, *parents])).sum(axis=0))
    design = design if fit.baseline else replace(design, values=unfilled.values)
    return fit_families(design.take(is_known), {node: parents})
