"""The checks of categorical variables: longer lags, numbers as their causes, and few sequences."""

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Floats, Ints
from twoslice.errors import listing, warn
from twoslice.learning.checks.residuals import FALSE_ALARM, SAMPLED, Residuals
from twoslice.learning.drivers import constant_labels
from twoslice.model.model import Parent

MOST_SHOWN = 3
SEQUENCES_PER_GROUP = 10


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
    rules = residuals.learner.knowledge._replace(required=()).rules(wider)
    scorer = wider.mixed_scorer
    for index, target in enumerate(targets):
        *parents, node = (
            lags.index(design.lags[column]) * len(wider.names) + places[design.variables[column]]
            for column in residuals.statistics.mixed[target].columns
        )
        others = np.flatnonzero((wider.lags == lag) & ~rules.forbids(node, np.arange(wider.size)))
        _, surprises, gains = (
            each[len(parents) :] for each in scorer.weigh_columns(node, parents, others)
        )
        result[index] = np.sqrt(surprises[gains > 0].max(initial=0))
    return result


def numeric_causes(residuals: Residuals) -> tuple[str, ...]:
    """Where the model is right, no earlier number, and no driver, helps to predict a label.

    Returns the labels for which one does, and warns of them.
    """
    design, targets = residuals.design, categorical_targets(residuals)
    numeric = design.is_numeric[design.variables]
    sources = np.flatnonzero(numeric & ((design.lags > 0) | ~design.responds[design.variables]))
    if not (len(sources) and len(targets)):
        return ()
    numbers = design.mixed_scorer.numbers(sources)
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
            "and those into it missed; cut such a number into labels"
        )
    return tuple(name for _, name, _ in found)


def warn_of_few_sequences(residuals: Residuals) -> None:
    """The evidence on a label that never changes is the sequences, and the score counts rows."""
    design, doubtful = residuals.design, set()
    is_constant = np.isin(design.names, constant_labels(design))
    count = len(np.unique(design.sequences[design.rows]))
    for variable, family in residuals.statistics.mixed.items():
        sources = [own for own in design.variables[family.columns] if is_constant[own]]
        groups = design.state_counts[sources].prod()
        if count < SEQUENCES_PER_GROUP * groups and not is_constant[variable]:
            doubtful |= {design.names[own] for own in sources}
    if doubtful:
        warn(
            f"the edges from {listing(sorted(doubtful))} rest on only {count} sequences, and any "
            "other difference between those would give such edges too"
        )
