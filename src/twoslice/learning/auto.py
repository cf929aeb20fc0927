"""Choosing from the data: learn a graph, check it, take the remedy, and repeat."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from twoslice.compute import progress_bar
from twoslice.errors import held_warnings, warn
from twoslice.learning.checks import BASELINES, find_faults
from twoslice.learning.checks.factors import may_choose_factor
from twoslice.learning.checks.residuals import ALL_UP_TO, Residuals
from twoslice.learning.design import Design
from twoslice.learning.factors import FactorSample
from twoslice.learning.fitting import Fit, factor_score, fit_choices
from twoslice.learning.learner import Learner
from twoslice.learning.options import Choices
from twoslice.structure.scores import Scorer

MOST_FITS = 30


class Trial(NamedTuple):
    fit: Fit
    scorer: Scorer
    warnings: list[str]  # held back, as only the chosen fit's concern the user


def fit_best(
    raw: Design,
    given: Choices,
    free: Collection[str],
    learner: Learner,
    taken: set[str],
    is_possible: Callable[[Choices], bool],
) -> tuple[Fit, Scorer]:
    """As `fit_choices` would give for the best choices. `free` names those that may change."""

    def attempt(choices: Choices, is_draft: bool = False) -> Trial:
        with held_warnings() as messages:
            each = learner.drafting(choices.lags) if is_draft else learner
            return Trial(*fit_choices(raw, choices, each, taken), messages)

    best = _follow_remedies(attempt, given, free, learner, is_possible)
    if "factors" in free and best.fit.choices.lags != given.lags and len(raw.names) <= ALL_UP_TO:
        best = _with_fewest_factors(attempt, best, learner)
    used = {int(best.fit.design.lags[source]) for source, _ in best.fit.graph.dag.arcs()}
    used &= {*best.fit.choices.lags}
    choices = best.fit.choices._replace(lags=tuple(sorted({*given.lags, *used})))
    if choices != best.fit.choices:
        del best  # its correlations may fill much of the memory
        best = attempt(choices)
    for message in best.warnings:
        warn(message)
    return best.fit, best.scorer


def _follow_remedies(
    attempt: Callable[[Choices, bool], Trial],
    choices: Choices,
    free: Collection[str],
    learner: Learner,
    is_possible: Callable[[Choices], bool],
) -> Trial:
    """Fit, check and mend, until no check objects.

    While a baseline or a factor is missing, a whole search is slow, so drafts come first. Their
    own errors would pass for missing lags, which are therefore judged on whole searches.
    """
    tried = set[Choices]()
    with progress_bar("Choosing the model", unit="fit") as bar:
        for is_draft, keywords in ((True, {*free} - {"lags"}), (False, {*free})):
            tried.discard(choices)
            while keywords and choices not in tried and len(tried) < MOST_FITS + (not is_draft):
                tried.add(choices)
                last = None  # its correlations may fill much of the memory
                last = attempt(choices, is_draft)
                mended = _mended(Residuals(last.fit, learner, thorough=True), keywords)
                if mended == choices or is_possible(mended):
                    choices = mended
                elif len(keywords) > 1:  # the other remedies may still be possible
                    keywords -= {[*choices.changes_to(mended)][-1]}
                    tried.discard(choices)
                bar.update()
    assert last is not None
    return last


def _with_fewest_factors(
    attempt: Callable[[Choices], Trial], best: Trial, learner: Learner
) -> Trial:
    """A factor may have stood in for the lags that came after it."""
    while count := best.fit.choices.factors:
        simpler = attempt(best.fit.choices._replace(factors=count - 1))
        sample = FactorSample(simpler.fit.design, simpler.fit.graph.dag, learner.threads)
        if factor_score(simpler.fit, sample) > best.fit.factor_score:
            break
        best = simpler
    return best


def _mended(residuals: Residuals, free: Collection[str]) -> Choices:
    """A fault can pass for those of later stages, so it is mended first."""
    choices = residuals.fit.choices
    for stage in (BASELINES, ["factors"] if may_choose_factor(residuals) else [], ["lags"]):
        findings = find_faults(residuals, (keyword for keyword in stage if keyword in free))
        remedies = [choices.changes_to(finding.remedy) for finding in findings.values()]
        allowed = (item for each in remedies if each.keys() <= {*free} for item in each.items())
        if changes := dict(allowed):
            return choices._replace(**changes)
    return choices
