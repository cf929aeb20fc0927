"""Choosing from the data: learn a draft, check it, take the remedy, and repeat."""

from collections.abc import Collection

import numpy as np

from twoslice.compute import progress_bar
from twoslice.data.design import Design
from twoslice.diagnosis.baselines import check_levels, check_seasons, check_trend
from twoslice.diagnosis.factors import check_factors
from twoslice.diagnosis.lags import check_lags
from twoslice.diagnosis.residuals import Residuals
from twoslice.errors import silenced
from twoslice.estimate.choices import Choices
from twoslice.estimate.fitting import Fit, fit_choices
from twoslice.estimate.statistics import gather
from twoslice.structure.methods import Learner

# A fault can pass for those of later stages, so it is mended first.
STAGES = (
    {"levels": check_levels, "trend": check_trend, "period": check_seasons},
    {"factors": check_factors},
    {"lags": check_lags},
)
MOST_DRAFTS = 30


def choose(raw: Design, given: Choices, free: Collection[str], learner: Learner) -> Choices:
    """`free` names the fields of `given` that may change."""
    learner, choices, tried = learner._replace(draft=True), given, set()
    with silenced(), progress_bar("Choosing the model", unit="draft") as bar:
        while choices not in tried and len(tried) < MOST_DRAFTS:
            tried.add(choices)
            fit, _ = fit_choices(raw, choices, learner, set(raw.names))
            choices = _mended(residuals_of(fit, learner, thorough=True), free)
            bar.update()
    used = {int(fit.design.lags[source]) for source, _ in fit.fullest_dag.arcs()} - {0}
    return fit.choices._replace(lags=tuple(sorted({*given.lags, *used})))


def residuals_of(fit: Fit, learner: Learner, thorough: bool) -> Residuals:
    design = fit.design.labelled()
    class_edges = learner.knowledge.class_edges(design)
    statistics = gather(design, fit.fullest_dag, class_edges, learner.threads)
    return Residuals(fit, statistics.regressions, learner, thorough)


def _mended(residuals: Residuals, free: Collection[str]) -> Choices:
    for stage in STAGES:
        findings = [check(residuals) for keyword, check in stage.items() if keyword in free]
        if remedies := {f.keyword: getattr(f.remedy, f.keyword) for f in findings if f}:
            return residuals.fit.choices._replace(**remedies)
    return residuals.fit.choices
