"""Putting the whole model together, so that it describes the raw table."""

from dataclasses import replace

import numpy as np

from twoslice.learning.design import Design
from twoslice.learning.drivers import rises, with_steady_drivers
from twoslice.learning.fitting import Fit
from twoslice.learning.learner import Learner
from twoslice.learning.levels import between_sequences, with_levels
from twoslice.learning.redundancy import fit_functions, with_functions
from twoslice.learning.statistics import FamilyStatistics, gather
from twoslice.model.model import Model
from twoslice.structure.pdag import Pdag


def assemble(
    fit: Fit,
    raw: Design,
    transition: FamilyStatistics,
    initial: FamilyStatistics,
    learner: Learner,
    taken: set[str],
) -> tuple[Model, list[FamilyStatistics]]:
    """Also returns the statistics of the edges that the search did not see.

    Those are of the redundant readings and, with levels, of the constant drivers, whose effects
    show only between sequences.
    """
    rest = fit.whole.only(~fit.usable).at_lags(0).labelled()
    model = transition.maximise(initial, gather(rest, Pdag(rest.size), np.zeros(rest.size)))
    further = []
    if functions := fit_functions(fit.whole, fit.redundant, learner):
        model = with_functions(model, functions)
        further.append(functions)
    model = replace(with_steady_drivers(model, rises(raw)), _baseline=fit.baseline)
    if fit.levels is not None:
        numeric, levels = fit.whole.only(fit.whole.is_numeric), fit.levels[:, fit.whole.is_numeric]
        between = between_sequences(model, numeric, levels, learner)
        model = with_levels(model, numeric, levels, between, taken)
        further.append(between)
    return model, further
