"""Putting the whole model together, so that it describes the raw table."""

from twoslice.learning.design import CLASS, Design
from twoslice.learning.drivers import rises
from twoslice.learning.families import SliceFit, fit_dag, fit_families
from twoslice.learning.fitting import Fit
from twoslice.learning.learner import Learner
from twoslice.learning.levels import add_levels
from twoslice.learning.redundancy import fit_functions, with_least_noise
from twoslice.model.conditional import ZERO, Conditional, Parent
from twoslice.model.model import Model
from twoslice.structure.pdag import Pdag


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
    if fit.redundant and (functions := fit_functions(whole, fit.redundant, learner)).batches:
        unsearched |= with_least_noise(functions)
        further.append(functions)
    first, later = initial.conditionals() | unsearched, transition.conditionals() | unsearched
    if whole.class_column is not None:
        _refit_class(first, whole.only(whole.is_class).first_steps())
        _refit_class(later, whole.only(whole.is_class).at_lags([]))
    later |= {name: ZERO.plus({Parent(name, 1): 1}, rise) for name, rise in rises(raw).items()}
    if fit.levels is not None:
        numeric, levels = whole.only(whole.is_numeric), fit.levels[:, whole.is_numeric]
        between, hidden = add_levels(first, later, numeric, levels, learner, taken)
        further.append(between)

    readings = tuple(name for name in whole.names if name != whole.class_column)
    numbers = [name for name in readings if name not in whole.categories]
    discrete, continuous = (
        dict(sorted(whole.categories.items())),
        (*numbers, *fit.design.factors, *hidden),
    )
    model = Model(whole.class_column, readings, discrete, continuous, (first, later), fit.baseline)
    return model, further


def _refit_class(conditionals: dict[str, Conditional], alone: Design) -> None:
    """In place, unless the class follows other variables. The design has only the class.

    It needs none of the readings' lags, so more steps count. And first rows that are too few for a
    graph still show which classes begin a sequence.
    """
    if len(conditionals[alone.names[CLASS]].parents) == alone.past:
        conditionals |= fit_families(
            alone.labelled(), {alone.past: range(alone.past)}
        ).conditionals()
