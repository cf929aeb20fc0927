"""Choosing from the data: learn a draft, check it, take the remedy, and repeat."""

from collections.abc import Callable, Collection

from twoslice.compute import progress_bar
from twoslice.data.design import Design
from twoslice.diagnosis.baselines import check_levels, check_seasons, check_trend
from twoslice.diagnosis.factors import check_factors
from twoslice.diagnosis.lags import check_lags
from twoslice.diagnosis.residuals import Residuals
from twoslice.errors import silenced
from twoslice.estimate.choices import Choices, most_factors
from twoslice.estimate.fitting import fit_choices
from twoslice.structure.methods import Learner

MOST_DRAFTS = 30
# Among fewer readings, a factor mimics almost any graph, and any noise of measurement.
SPARE_READINGS = 3  # beyond those that `most_factors` asks for


def choose(
    raw: Design,
    given: Choices,
    free: Collection[str],
    learner: Learner,
    is_affordable: Callable[[Choices], bool],
) -> Choices:
    """`free` names the fields of `given` that may change."""
    choices, tried = given, set[Choices]()
    with silenced(), progress_bar("Choosing the model", unit="draft") as bar:
        while choices not in tried and len(tried) < MOST_DRAFTS:
            tried.add(choices)
            fit, _ = fit_choices(raw, choices, learner.drafting(choices.lags), set(raw.names))
            mended = _mended(Residuals(fit, learner, thorough=True), free)
            choices = mended if is_affordable(mended) else choices
            bar.update()
    if "lags" not in free:
        return fit.choices
    used = {int(fit.design.lags[source]) for source, _ in fit.fullest_dag.arcs()} - {0}
    return fit.choices._replace(lags=tuple(sorted({*given.lags, *used})))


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
