"""Whether a fit's assumptions hold, and the choices that would make them hold."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from twoslice.errors import listing, option, options, warn
from twoslice.learning.checks.baselines import check_levels, check_trend
from twoslice.learning.checks.categories import (
    categorical_targets,
    numeric_causes,
    warn_of_few_sequences,
)
from twoslice.learning.checks.factors import check_factors, may_choose_factor
from twoslice.learning.checks.lags import check_lags
from twoslice.learning.checks.residuals import Finding, Residuals
from twoslice.learning.checks.seasons import check_seasons
from twoslice.learning.checks.tails import NOTABLE, edges_by_chance, kurtosis, rare_and_heavy

LEAST_ROWS = 30  # with fewer, no check could show anything
FAULTS = {
    "levels": "each sequence has its own level of {}",
    "trend": "there is a trend in {}",
    "period": "there is a season in {}",
    "factors": "a hidden common cause seems to move {}",
    "lags": "the model's lags miss an earlier influence on {}",
}


class Diagnosis(NamedTuple):
    faults: tuple[str, ...] = ()  # the keywords of the options that would help
    by_chance: float = 0.0  # false edges in shifted data; 0 where the theory's number serves
    checked: int = 0  # readings
    turned: tuple[str, ...] = ()  # labels whose edges to numbers may be turned round


def diagnose(residuals: Residuals, objections: Mapping[str, str]) -> Diagnosis:
    """Warns of each fault. A missing baseline would pass for factors and lags, so it hides them.

    `objections` says, by keyword, why an option would be refused for this table.
    """
    if len(residuals.design.rows) < LEAST_ROWS:
        return Diagnosis()
    findings: list[Finding] = []
    for stage in ((check_levels, check_trend, check_seasons), (check_factors, check_lags)):
        findings = findings or [found for check in stage if (found := check(residuals))]
    learner = residuals.learner
    for keyword, names, remedy in findings:
        harm = "missed or false" if keyword == "lags" else "false"
        changes = residuals.fit.choices.changes_to(remedy)
        advice = "try " + options(**{key: remedy.keywords()[key] for key in changes})
        if refused := [objections[key] for key in changes if key in objections]:
            advice = refused[0]
        elif keyword == "factors" and not may_choose_factor(residuals):
            advice += ", which is never chosen for you among so few readings"
        elif not learner.auto:
            advice += f" or {option('auto', True)}"
        warn(f"{FAULTS[keyword].format(listing(names))}, so edges may be {harm}; {advice}")

    turned = numeric_causes(residuals)
    warn_of_few_sequences(residuals)
    excess = kurtosis(residuals)
    rare, heavy = rare_and_heavy(residuals, excess)
    advice = (
        "a robust test has dropped the most fragile"
        if learner.auto
        else f"{option('auto', True)} drops fragile edges, and {option('min_strength')} weak ones"
    )
    if rare:
        warn(
            f"rare events in {listing(rare)} can make edges by mere coincidence; {advice}; "
            f"give a flag as {option('categorical')}"
        )
    if heavy:
        warn(f"heavy tails in {listing(heavy)} let a few rows make false edges; {advice}")
    is_gaussian = excess.max(initial=0) < NOTABLE + 20 / np.sqrt(len(residuals.design.rows))
    by_chance = edges_by_chance(residuals) if findings or not (is_gaussian or learner.auto) else 0.0
    faults = tuple(finding.keyword for finding in findings)
    checked = len(residuals.targets) + int(
        residuals.design.is_label[categorical_targets(residuals)].sum()
    )
    return Diagnosis(faults, by_chance, checked, turned)
