"""The checks of categorical variables: for a longer lag, and for a number as their cause."""

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Floats, Ints
from twoslice.diagnosis.residuals import FALSE_ALARM, SAMPLED, Residuals
from twoslice.errors import listing, warn
from twoslice.model.model import Parent
from twoslice.structure.mixed.scoring import scorer_of, weigh_columns

MOST_SHOWN = 3


def categorical_targets(residuals: Residuals) -> Ints:
    design = residuals.design
    changes = np.array([name not in design.steady for name in design.names])
    return residuals.sample(SAMPLED, np.flatnonzero(design.responds & ~design.is_numeric & changes))


def scores_at_lag(residuals: Residuals, targets: Ints, lag: int) -> Floats:
    """For each target, the greatest z-score of a parent at this lag that the search would add."""
    design, result = residuals.design, np.zeros(len(targets))
    if not len(targets):
        return result
    wider = design.only(~design.is_numeric).at_lags(*design.past_lags, lag, 0)
    places, lags = (~design.is_numeric).cumsum() - 1, [*np.unique(wider.lags)[::-1]]
    forbidden = residuals.learner.knowledge._replace(required=()).rules(wider).forbidden
    scorer = scorer_of(wider)
    for index, target in enumerate(targets):
        *parents, node = (
            lags.index(design.lags[column]) * len(wider.names) + places[design.variables[column]]
            for column in residuals.statistics.mixed[target].columns
        )
        others = np.flatnonzero((wider.lags == lag) & ~forbidden[node])
        weights = weigh_columns(scorer, node, np.array(parents, np.int64), others)[len(parents) :]
        result[index] = np.sqrt(weights[weights[:, 2] > 0, 1].max(initial=0))
    return result


def warn_of_numeric_causes(residuals: Residuals) -> None:
    """Where the model is right, no earlier number helps to predict a label."""
    design, targets = residuals.design, categorical_targets(residuals)
    numeric = design.is_numeric[design.variables]
    sources = np.flatnonzero(numeric & (design.lags > 0))
    if not (len(sources) and len(targets)):
        return
    numbers = design.columns.numbers[design.columns.places[sources]]
    squares, found = numbers**2, []
    critical = -ndtri(FALSE_ALARM / (2 * len(sources) * design.state_counts[targets].sum()))
    for target in targets:
        left = residuals.statistics.mixed[target].errors_by_state()
        scores = abs(numbers @ left) / np.sqrt(np.maximum(squares @ left**2, 1e-30))
        if scores.max() > critical:
            found.append(
                (-scores.max(), design.names[target], sources[scores.max(axis=1).argmax()])
            )
    if found:
        found.sort()
        pairs = (
            f"{name!r} follows {str(Parent(design.names[design.variables[c]], design.lags[c]))!r}"
            for _, name, c in found[:MOST_SHOWN]
        )
        warn(
            f"{', '.join(pairs)}, but a categorical variable has only categorical parents, so "
            f"edges from {listing(name for _, name, _ in found)} to numbers may be turned round, "
            "and those into it missed; cut such a number into labels, or write a flag as 0 and 1"
        )
