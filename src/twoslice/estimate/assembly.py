"""Putting the whole model together, so that it describes the raw table."""

from dataclasses import replace

import numpy as np

from twoslice.data.design import Design
from twoslice.estimate.drivers import rises, with_steady_drivers
from twoslice.estimate.fitting import Fit
from twoslice.estimate.levels import between_sequences, with_levels
from twoslice.estimate.statistics import FamilyStatistics, gather
from twoslice.graph.pdag import Pdag
from twoslice.model.model import Model
from twoslice.structure.methods import Learner


def assemble(
    fit: Fit,
    raw: Design,
    transition: FamilyStatistics,
    initial: FamilyStatistics,
    learner: Learner,
    taken: set[str],
) -> tuple[Model, FamilyStatistics | None]:
    """With levels, also returns what the constant drivers do: it shows only between sequences."""
    rest = fit.whole.only(~fit.usable).at_lags(0).labelled()
    model = transition.maximise(initial, gather(rest, Pdag(rest.size), np.zeros(rest.size)))
    model = replace(with_steady_drivers(model, rises(raw)), _baseline=fit.baseline)
    if fit.levels is None:
        return model, None
    between = between_sequences(model, fit.whole, fit.levels, learner)
    return with_levels(model, fit.whole, fit.levels, between, taken), between
