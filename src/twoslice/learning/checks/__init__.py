"""Whether a fit's assumptions hold, and the choices that would make them hold."""

from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from twoslice.errors import listing, option, options, warn
from twoslice.learning.checks.baselines import check_drift, check_levels, check_seasons, check_trend
from twoslice.learning.checks.curves import check_curves
from twoslice.learning.checks.factors import check_factors, may_choose_factor
from twoslice.learning.checks.lags import check_lags
from twoslice.learning.checks.residuals import FALSE_ALARM, Finding, Residuals
from twoslice.learning.checks.tails import check_tails, edges_by_chance
from twoslice.learning.drivers import constant_labels
from twoslice.learning.sums import group_numbers

LEAST_ROWS = 30  # with fewer, no check could show anything
MOST_SHOWN = 3  # numbers that cause labels
SEQUENCES_PER_GROUP = 10
# By the keyword of the option that helps: the check, and what it finds.
FAULTS = {
    "levels": (check_levels, "each sequence has its own level of {}"),
    "trend": (check_trend, "there is a trend in {}"),
    "period": (check_seasons, "there is a season in {}"),
    "drift": (check_drift, "there is drift in the level of {}"),
    "factors": (check_factors, "a hidden common cause seems to move {}"),
    "lags": (check_lags, "the model's lags miss an earlier influence on {}"),
    "curves": (check_curves, "a link to {} seems to bend"),
}
BASELINES = ("levels", "trend", "period", "drift")


class Diagnosis(NamedTuple):
    faults: tuple[str, ...] = ()  # the keywords of the options that would help
    by_chance: float = 0.0  # false edges in shifted data; 0 where the theory's number serves
    checked: int = 0  # readings
    turned: Mapping[str, str] = {}  # by label whose edges may be turned, a number that it follows


def find_faults(residuals: Residuals, keywords: Iterable[str]) -> dict[str, Finding]:
    return {key: found for key in keywords if (found := FAULTS[key][0](residuals))}


def diagnose(residuals: Residuals, objections: Mapping[str, str], settled: Set[str]) -> Diagnosis:
    """Warns of each fault. A missing baseline would pass for factors and lags, so it hides them.

    `objections` says, by keyword, why an option would be refused for this table. The `settled`
    keywords are not checked.
    """
    if len(residuals.design.rows) < LEAST_ROWS:
        return Diagnosis()
    keywords = [keyword for keyword in FAULTS if keyword not in settled]
    findings = find_faults(residuals, [each for each in keywords if each in BASELINES])
    findings = findings or find_faults(residuals, [k for k in keywords if k not in BASELINES])
    learner = residuals.learner
    for keyword, (variables, remedy) in findings.items():
        harm = "missed or false" if keyword in ("lags", "curves") else "false"
        changes = residuals.fit.choices.changes_to(remedy)
        advice = "try " + options(**{key: remedy.keywords()[key] for key in changes})
        if refused := [objections[key] for key in changes if key in objections]:
            advice = refused[0]
        elif keyword == "factors" and not may_choose_factor(residuals):
            advice += ", which is never chosen for you among so few readings"
        elif not learner.auto and residuals.design.class_column is None:
            advice += f", or leave out {option('auto', False)}"
        fault = FAULTS[keyword][1].format(listing(residuals.names(variables)))
        warn(f"{fault}, so edges may be {harm}; {advice}")

    turned = _numeric_causes(residuals)
    _warn_of_few_sequences(residuals)
    # `auto` has dropped the edges that rest on a few rows.
    tails_are_safe = learner.auto or check_tails(residuals)
    by_chance = edges_by_chance(residuals) if findings or not tails_are_safe else 0.0
    labels = int(residuals.design.is_label[residuals.label_targets].sum())
    return Diagnosis(tuple(findings), by_chance, len(residuals.targets) + labels, turned)


def _numeric_causes(residuals: Residuals) -> dict[str, str]:
    """Where the model is right, no earlier number, and no driver, helps to predict a label.

    Returns the labels for which one does, each with that number, and warns of them.
    """
    design, targets = residuals.design, residuals.label_targets
    numeric, targets = design.is_numeric[design.variables], targets[design.is_label[targets]]
    sources = np.flatnonzero(numeric & ((design.lags > 0) | ~design.responds[design.variables]))
    if not (len(sources) and len(targets)):
        return {}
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
            cause = design.as_parent(sources[scores.max(axis=1).argmax()])
            found.append((-scores.max(), design.names[target], cause))
    if found:
        found.sort()
        pairs = (f"{name!r} follows {str(cause)!r}" for _, name, cause in found[:MOST_SHOWN])
        warn(
            f"{', '.join(pairs)}, but a categorical variable has only categorical parents, so "
            f"edges from {listing(name for _, name, _ in found)} to numbers may be turned round, "
            "and those into it missed; cut such a number into labels"
        )
    return {name: cause.name for _, name, cause in found}


def _warn_of_few_sequences(residuals: Residuals) -> None:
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
