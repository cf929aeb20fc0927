"""Each sequence's levels, as hidden variables that never change.

A level enters only its own reading's regression, so the decoder's covariance stays diagonal.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from twoslice.compute import Floats
from twoslice.data.cells import unused_names
from twoslice.errors import listing, option, warn
from twoslice.learning.design import Design
from twoslice.learning.drivers import constant_drivers, constant_labels
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.learner import Learner
from twoslice.model.conditional import ZERO, Conditional, Parent
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.search import select_parents

LEAST_SEQUENCES = 5  # to show what a constant driver does
LEAST_MEMORIES = 8  # in a sequence's length, at one lag
LEAST_VARIANCE = 0.01  # of a level, as a share of the variance of its estimate

Conditionals = dict[str, Conditional]


def warn_of_levels(transition: SliceFit) -> None:
    """A level cannot be told from a reading's memory unless the sequence is much longer."""
    design, edges = transition.design, transition.edges
    memories = np.where(design.variables[edges.sources] == edges.targets, edges.weights, 0)
    carried = np.bincount(edges.targets, memories, len(design.names))
    length = len(design.present) / len(design.earliest)
    is_short = length * (1 - carried.clip(min=0)) < LEAST_MEMORIES * design.depth**0.5
    names = [*compress(design.names, is_short & design.responds & design.is_numeric)]
    if names and design.past_lags:
        warn(
            f"sequences of about {length:.0f} steps are short for {option('levels', True)}: the "
            f"weights on the past of {listing(names)} are too low by more than their errors say, "
            "and weak lagged edges may be false"
        )
    if names := constant_labels(design):
        warn(
            f"{option('levels', True)} takes up what a label that never changes does to the level "
            f"of a number, so such edges from {listing(names)} are missed"
        )


def add_levels(
    initial: Conditionals,
    transition: Conditionals,
    design: Design,
    levels: Floats,
    learner: Learner,
    taken: set[str],
) -> tuple[SliceFit, list[str]]:
    """In place. The design has only numbers, and `levels` has shape (sequences, those).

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
    required = known.without_sources(~constant).required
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
