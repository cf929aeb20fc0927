"""Each sequence's levels, as hidden variables that never change.

A level enters only its own reading's regression, so the decoder's covariance stays diagonal.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from twoslice.compute import Floats
from twoslice.errors import listing, option, warn
from twoslice.learning.design import Design
from twoslice.learning.drivers import constant_drivers, constant_labels
from twoslice.learning.learner import Learner
from twoslice.learning.statistics import FamilyStatistics, gather
from twoslice.model.model import Conditional, Gaussian, Model, Parent, Slice
from twoslice.model.names import unused_names
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.search import select_parents

LEAST_SEQUENCES = 5  # to show what a constant driver does
LEAST_MEMORIES = 8  # in a sequence's length, at one lag
LEAST_VARIANCE = 0.01  # of a level, as a share of the variance of its estimate


def warn_of_short_sequences(transition: FamilyStatistics) -> None:
    """A level cannot be told from a reading's memory unless the sequence is much longer."""
    design, fit = transition.design, transition.regressions
    own = design.variables[fit.sources] == fit.targets
    carried = np.bincount(
        fit.targets, np.where(own, fit.weights.mean(axis=0), 0), len(design.names)
    )
    length = len(design.present) / len(design.earliest)
    is_short = length * (1 - carried.clip(min=0)) < LEAST_MEMORIES * design.past_lags[-1] ** 0.5
    if names := [*compress(design.names, is_short & design.responds & design.is_numeric)]:
        warn(
            f"sequences of about {length:.0f} steps are short for {option('levels', True)}: the "
            f"weights on the past of {listing(names)} are too low by more than their errors say, "
            "and weak lagged edges may be false"
        )


def warn_of_steady_labels(design: Design) -> None:
    if names := constant_labels(design):
        warn(
            f"{option('levels', True)} takes up what a label that never changes does to the level "
            f"of a number, so such edges from {listing(names)} are missed"
        )


def between_sequences(
    model: Model, whole: Design, levels: Floats, learner: Learner
) -> FamilyStatistics:
    """A row for each sequence: each regression's intercept there, on the constant drivers."""
    count, constant = len(levels), constant_drivers(whole)
    values = _intercepts(model._slices[1], whole.names, levels)
    first = whole.earliest
    values[whole.sequences[first][:, None], constant] = whole.values[first][:, constant]
    steps, zeros = np.arange(count), np.zeros(count, np.int64)
    design = replace(
        whole, values=values, empty=None, present=whole.sequences[first], sequences=steps
    )
    design = replace(design.without_class(), preceding=zeros, classes=zeros)
    design = replace(design, efficiency=1, centres=whole.centres * constant).at_lags(0)
    among = [edge for edge in learner.knowledge.required if not {*edge} & model.discrete.keys()]
    known = learner.knowledge._replace(required=tuple(among)).rules(design)
    scorer = numeric_scorer(design.block()).with_penalty(learner.penalty(count, design.size))
    required = known.without_sources(~constant).required
    rules = known.without_sources(~constant | (count < LEAST_SEQUENCES))._replace(required=required)
    return gather(design, select_parents(scorer, 0, rules, Pdag(design.size, required)))


def with_levels(
    model: Model, whole: Design, levels: Floats, between: FamilyStatistics, taken: set[str]
) -> Model:
    initial, transition = map(dict, model._slices)
    later, first = (_intercepts(each, whole.names, levels) for each in (transition, initial))
    drivers = between.regressions.conditionals(between.design)
    shortness = np.mean(1 / np.bincount(whole.sequences[whole.present]).clip(min=1))
    varying = [name for name in whole.names if name not in whole.steady]
    hidden = dict(zip(varying, unused_names([f"level_{n}" for n in varying], taken), strict=True))
    for column, name in enumerate(whole.names):
        own, start = later[:, column], first[:, column]
        if name not in hidden:
            initial[name] = _extended(initial[name], (), (), 0, float(start.var()))
            continue
        level, (row,) = hidden[name], drivers[name].rows
        assert isinstance(row, Gaussian)
        inputs, weights = (
            (*drivers[name].continuous_parents, Parent(level, 0)),
            np.array([*row.weights, 1]),
        )
        error = shortness * np.mean([each.variance for each in _rows(transition[name])])
        variance = float(max(row.variance - error, LEAST_VARIANCE * error))
        initial[level] = Conditional((), (), (Gaussian(0.0, (), variance),))
        transition[level] = Conditional((), (Parent(level, 1),), (Gaussian(0.0, (1.0,), 0.0),))
        transition[name] = _extended(transition[name], inputs, weights, row.intercept, 0)
        # The first step has no past to build the level up, so it takes a multiple of it.
        gain = float(own @ start / (own @ own)) if own.any() else 0.0
        left = float(np.var(start - gain * own))
        initial[name] = _extended(initial[name], inputs, gain * weights, gain * row.intercept, left)
    continuous = (*model.continuous, *hidden.values())
    return replace(model, continuous=continuous, _slices=(initial, transition))


def _intercepts(conditionals: Slice, names: list[str], levels: Floats) -> Floats:
    """What each regression's intercept must gain in each sequence, to give these levels."""
    columns, result = {name: index for index, name in enumerate(names)}, levels.copy()
    for name, column in columns.items():
        weights = np.mean([row.weights for row in _rows(conditionals[name])], axis=0)
        for parent, weight in zip(conditionals[name].continuous_parents, weights, strict=True):
            if parent.name in columns:
                result[:, column] -= weight * levels[:, columns[parent.name]]
    return result


def _rows(conditional: Conditional) -> list[Gaussian]:
    return [row for row in conditional.rows if isinstance(row, Gaussian)]


def _extended(
    conditional: Conditional,
    inputs: tuple[Parent, ...],
    weights: Floats | tuple[()],
    intercept: float,
    variance: float,
) -> Conditional:
    """With more inputs, and so much more intercept and variance."""
    rows = tuple(
        Gaussian(
            row.intercept + intercept, (*row.weights, *map(float, weights)), row.variance + variance
        )
        for row in _rows(conditional)
    )
    return Conditional(conditional.discrete_parents, conditional.continuous_parents + inputs, rows)
