"""The checks of categorical variables: longer lags, numbers as their causes, and few sequences."""

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Floats, Ints
from twoslice.errors import listing, warn
from twoslice.learning.checks.residuals import FALSE_ALARM, SAMPLED, Residuals
from twoslice.learning.drivers import constant_labels
from twoslice.learning.sums import group_numbers

MOST_SHOWN = 3
SEQUENCES_PER_GROUP = 10


def categorical_targets(residuals: Residuals) -> Ints:
    design = residuals.design
    # Without other labels, nothing could be a further parent of the class.
    chosen = design.responds & ~design.is_numeric & ~design.is_steady & design.is_label.any()
    return residuals.sample(SAMPLED, np.flatnonzero(chosen))


def scores_at_lag(residuals: Residuals, targets: Ints, lag: int) -> Floats:
    """For each target, the greatest z-score of a parent at this lag that the search would add."""
    design, result = residuals.design, np.zeros(len(targets))
    if not len(targets):
        return result
    wider = design.only(~design.is_numeric).at_lags([*design.past_lags, lag]).labelled()
    offsets = (~design.is_numeric).cumsum()[design.variables] - 1 - design.lags * len(wider.names)
    columns, dag = wider.offsets.searchsorted(offsets), residuals.fit.graph.dag
    rules = residuals.learner.knowledge._replace(required=()).rules(wider)
    scorer = wider.mixed_scorer
    for index, target in enumerate(design.past + targets):
        node, parents = columns[target], columns[sorted(dag.parents[target])]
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
    numeric, targets = design.is_numeric[design.variables], targets[design.is_label[targets]]
    sources = np.flatnonzero(numeric & ((design.lags > 0) | ~design.responds[design.variables]))
    if not (len(sources) and len(targets)):
        return ()
    numbers = design.mixed_scorer.numbers(sources)
    squares, found = numbers**2, []
    critical = -ndtri(FALSE_ALARM / (2 * len(sources) * design.state_counts[targets].sum()))
    for target in targets:
        _, parents, _, (counts,), _ = residuals.conditionals.family(target).summed
        expected = counts[group_numbers(design, parents)]
        left = np.eye(counts.shape[1])[design.values[design.rows, target].astype(int)]
        left -= expected / expected.sum(axis=1, keepdims=True)
        scores = abs(numbers @ left) / np.sqrt(np.maximum(squares @ left**2, 1e-30))
        if scores.max() > critical:
            found.append(
                (-scores.max(), design.names[target], sources[scores.max(axis=1).argmax()])
            )
    if found:
        found.sort()
        pairs = (
            f"{name!r} follows {str(design.as_parent(c))!r}" for _, name, c in found[:MOST_SHOWN]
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
    for (nodes, parents, *_), _, _ in residuals.conditionals.batches:
        sources = [source for source in design.variables[parents] if is_constant[source]]
        groups = design.state_counts[sources].prod()
        if count < SEQUENCES_PER_GROUP * groups and not is_constant[design.variables[nodes]].all():
            doubtful |= {*residuals.names(sources)}
    if doubtful:
        warn(
            f"the edges from {listing(sorted(doubtful))} rest on only {count} sequences, and any "
            "other difference between those would give such edges too"
        )
