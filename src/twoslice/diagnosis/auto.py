"""Choosing from the data: learn a graph, check it, take the remedy, and repeat."""

from collections.abc import Callable, Collection

from twoslice.compute import progress_bar
from twoslice.data.design import Design
from twoslice.diagnosis.baselines import check_levels, check_trend
from twoslice.diagnosis.factors import check_factors
from twoslice.diagnosis.lags import check_lags
from twoslice.diagnosis.residuals import Residuals
from twoslice.diagnosis.seasons import check_seasons
from twoslice.errors import held_warnings, warn
from twoslice.estimate.choices import Choices, most_factors
from twoslice.estimate.fitting import Fit, fit_choices
from twoslice.stats.correlation import Correlations
from twoslice.structure.methods import Learner

MOST_FITS = 30
# Among fewer readings, a factor mimics almost any graph, and any noise of measurement.
SPARE_READINGS = 3  # beyond those that `most_factors` asks for


def fit_best(
    raw: Design,
    given: Choices,
    free: Collection[str],
    learner: Learner,
    taken: set[str],
    is_affordable: Callable[[Choices], bool],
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
                choices = mended if is_affordable(mended) else choices
                bar.update()
    assert last is not None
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
    has_room = choices.factors < most_factors(len(residuals.readings) - SPARE_READINGS)
    for stage in (
        {"levels": check_levels, "trend": check_trend, "period": check_seasons},
        {"factors": check_factors} if has_room else {},
        {"lags": check_lags},
    ):
        findings = [check(residuals) for keyword, check in stage.items() if keyword in free]
        if remedies := {f.keyword: getattr(f.remedy, f.keyword) for f in findings if f}:
            return choices._replace(**remedies)
    return choices
