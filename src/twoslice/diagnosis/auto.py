"""Choosing from the data: learn a graph, check it, take the remedy, and repeat."""

from collections.abc import Callable, Collection

from twoslice.compute import progress_bar
from twoslice.data.design import Design
from twoslice.diagnosis.baselines import check_levels, check_trend
from twoslice.diagnosis.factors import check_factors, may_choose_factor
from twoslice.diagnosis.lags import check_lags
from twoslice.diagnosis.residuals import ALL_UP_TO, Residuals
from twoslice.diagnosis.seasons import check_seasons
from twoslice.errors import held_warnings, warn
from twoslice.estimate.choices import Choices
from twoslice.estimate.fitting import Fit, factor_score, fit_choices
from twoslice.stats.correlation import Correlations
from twoslice.structure.methods import Learner

MOST_FITS = 30


def fit_best(
    raw: Design,
    given: Choices,
    free: Collection[str],
    learner: Learner,
    taken: set[str],
    is_possible: Callable[[Choices], bool],
) -> tuple[Fit, Correlations]:
    """As `fit_choices` would give for the best choices. `free` names those that may change.

    While a baseline or a factor is missing, a whole search is slow, so drafts come first. Their
    own errors would pass for missing lags, which are therefore judged on whole searches.
    """
    choices, tried = given, set[Choices]()
    with progress_bar("Choosing the model", unit="fit") as bar:
        for is_draft, keywords in ((True, {*free} - {"lags"}), (False, {*free})):
            tried.discard(choices)
            while keywords and choices not in tried and len(tried) < MOST_FITS + (not is_draft):
                tried.add(choices)
                last = None  # its correlations may fill much of the memory
                each = learner.drafting(choices.lags) if is_draft else learner
                with held_warnings() as messages:
                    last = fit_choices(raw, choices, each, taken)
                    mended = _mended(Residuals(last[0], learner, thorough=True), keywords)
                if is_possible(mended):
                    choices = mended
                elif len(keywords) > 1:  # the other remedies may still be possible
                    keywords -= {[*choices.changes_to(mended)][-1]}
                    tried.discard(choices)
                bar.update()
    assert last is not None
    if "factors" in free and last[0].choices.lags != given.lags and len(raw.names) <= ALL_UP_TO:
        # A factor may have stood in for the lags that came after it.
        while last[0].choices.factors:
            fewer = last[0].choices._replace(factors=last[0].choices.factors - 1)
            with held_warnings() as others:
                simpler = fit_choices(raw, fewer, learner, taken)
            if factor_score(simpler[0], learner) > last[0].factor_score:
                break
            last, messages = simpler, others
    fit = last[0]
    used = {int(fit.design.lags[source]) for source, _ in fit.fullest_dag.arcs()} - {0}
    if (lags := tuple(sorted({*given.lags, *used}))) != fit.choices.lags:
        del last
        return fit_choices(raw, fit.choices._replace(lags=lags), learner, taken)
    for message in messages:
        warn(message)
    return last


def _mended(residuals: Residuals, free: Collection[str]) -> Choices:
    """A fault can pass for those of later stages, so it is mended first."""
    choices = residuals.fit.choices
    for stage in (
        {"levels": check_levels, "trend": check_trend, "period": check_seasons},
        {"factors": check_factors} if may_choose_factor(residuals) else {},
        {"lags": check_lags},
    ):
        findings = (check(residuals) for keyword, check in stage.items() if keyword in free)
        remedies = [choices.changes_to(finding.remedy) for finding in findings if finding]
        allowed = (item for own in remedies if own.keys() <= {*free} for item in own.items())
        if changes := dict(allowed):
            return choices._replace(**changes)
    return choices
