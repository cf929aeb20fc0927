"""Each sequence's own levels: out of the values before the search, and into the model after it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.cells import unused_names
from twoslice.learning.design import Design
from twoslice.learning.drivers import constant_drivers
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.learner import Learner
from twoslice.model.conditional import ZERO, Conditional, Parent
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.search import select_parents

LEAST_SEQUENCES = 5  # to show what a constant driver does
LEAST_VARIANCE = 0.01  # of a level, as a share of the variance of its estimate

Conditionals = dict[str, Conditional]


def remove_levels(design: Design, kept: Bools) -> tuple[Design, Floats]:
    """Also returns each sequence's level less their mean, which is 0 for the `kept` variables.

    Subtracting a short sequence's own mean would make its steps correlate negatively (Nickell's
    bias). The mean of its second half removes most of that, and costs two rows' worth of data.
    """
    steps, sequences = design.present, design.sequences[design.present]
    plain = design.values[steps]
    if design.categories:
        marks = design.indicators()
        plain -= marks[steps] @ slopes_on(design, np.empty((len(marks), 0)), True)[: marks.shape[1]]
    table = pd.DataFrame(plain, copy=False)
    groups, every = table.groupby(sequences), range(design.sequences.max() + 1)
    # The half is of the steps that the fitted rows and their lags cover, on average.
    unused = design.depth - np.mean(design.past_lags or 1)
    is_late = groups.cumcount() - groups.cumcount(ascending=False) >= unused
    means = groups.mean().reindex(every)
    late_means = table[is_late].groupby(sequences[is_late]).mean().reindex(every).fillna(means)
    varies = (table.max() > table.min()).to_numpy()  # or rounding would make a constant vary
    levels, shifts = (
        (each - means.mean()).fillna(0).to_numpy() * (varies & ~kept)
        for each in (means, late_means)
    )
    efficiency = design.efficiency * len(steps) / (len(steps) + 2 * groups.ngroups)
    values = design.values - shifts[design.sequences]
    return replace(design, values=values, efficiency=efficiency), levels


def slopes_on(design: Design, terms: Floats, levels: bool) -> Floats:
    """Each variable's regression on the terms, and then on the class and the steady drivers.

    Those are there lest a term be credited with what they do. Empty cells are left out.
    """
    steady = design.values[:, design.is_steady & design.is_numeric]
    steady = steady / np.maximum(np.nanstd(steady, axis=0), np.finfo(float).tiny)
    inputs = np.hstack([terms, design.indicators(), steady])[design.present]
    outputs, groups = design.values[design.present], design.sequences[design.present] * levels

    def solve(rows: Bools | slice, columns: Ints) -> Floats:
        centred = within(inputs[rows], groups[rows])
        inverse = np.linalg.pinv(centred.T @ centred, 1e-10, hermitian=True)
        fitted = outputs[rows][:, columns] if len(columns) > 1 else outputs[:, columns][rows]
        return inverse @ (centred.T @ (fitted - fitted[:1]))

    known, slopes = ~np.isnan(outputs), np.zeros((inputs.shape[1], len(design.names)))
    whole = np.flatnonzero(known.all(axis=0))
    slopes[:, whole] = solve(slice(None), whole)
    for variable in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
        slopes[:, [variable]] = solve(known[:, variable], np.array([variable]))
    return slopes


def within(values: Floats, groups: Ints) -> Floats:
    """Less the mean of each group of rows."""
    return values - pd.DataFrame(values, copy=False).groupby(groups).transform("mean").to_numpy()


def add_levels(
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
