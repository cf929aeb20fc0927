"""The check for one more hidden common cause."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import eigsh

from twoslice.compute import Floats, Ints
from twoslice.diagnosis.residuals import ALL_UP_TO, Finding, Residuals
from twoslice.estimate.choices import most_factors
from twoslice.estimate.factors import fit_factors, score_without_factors
from twoslice.estimate.fitting import factor_sample
from twoslice.estimate.regressions import innovations
from twoslice.graph.pdag import Pdag
from twoslice.structure.scores import default_penalty

TRIANGLES = 0.5  # for each reading; a sparse graph has fewer
PROMISING = 1 / 3  # of its cost, that a factor must gain in the residuals to be worth fitting


def check_factors(residuals: Residuals) -> Finding | None:
    """A factor shows in the residuals, unless the graph mimics it with many triangles.

    In that case, a model with the factor is fitted to compare. Among many readings that would be
    slow, and it is enough that the factor shows without the graph's edges between readings.
    """
    choices, readings = residuals.fit.choices, len(residuals.readings)
    if (count := choices.factors + 1) > most_factors(readings):
        return None
    worth, clearest = _strongest_component(residuals, residuals.innovations)
    if worth < 1:
        is_dense = _triangles(residuals) > TRIANGLES * readings
        if not is_dense and (worth < PROMISING or readings > ALL_UP_TO):
            return None
        worth, clearest = _strongest_component(residuals, _without_links(residuals))
        if not (worth > 1 if readings > ALL_UP_TO else _scores_better(residuals, count)):
            return None
    return Finding("factors", residuals.names(clearest), choices._replace(factors=count))


def _strongest_component(residuals: Residuals, left: Floats) -> tuple[float, Ints]:
    """What a factor would gain in likelihood, over its penalty; and the readings, by loading."""
    sample, rows = residuals.sample(ALL_UP_TO), len(residuals.design.rows)
    left = left.take(sample, axis=1)
    among = (left.T @ left).astype(float) / rows
    (size,), direction = eigsh(among, 1, which="LA", v0=np.linspace(1, 2, len(among)), tol=1e-4)
    gain = rows * (size - 1 - np.log(size)) if size > 1 else 0
    cost = len(sample) * default_penalty(rows, residuals.design.size)
    return gain / cost, sample[np.argsort(-abs(direction[:, 0]))]


def _triangles(residuals: Residuals) -> float:
    """Among the edges within a step."""
    design, fit = residuals.design, residuals.regressions
    own = (design.lags[fit.sources] == 0) & ~design.is_factor[fit.sources]
    ends = fit.targets[own], design.variables[fit.sources[own]]
    arcs = csr_array((np.ones(own.sum()), ends), shape=(len(design.names),) * 2)
    return float((arcs @ arcs * arcs).sum())


def _without_links(residuals: Residuals) -> Floats:
    """The innovations given only each reading's own past, the drivers, factors and class."""
    design, variables = residuals.design, residuals.design.variables
    arcs = [
        (source, target)
        for source, target in residuals.fit.fullest_dag.arcs()
        if variables[source] == variables[target]
        or design.names[variables[source]] in design.drivers
    ]
    return innovations(
        residuals.regress(Pdag(design.size, arcs)), design, residuals.learner.threads
    )


def _scores_better(residuals: Residuals, count: int) -> bool:
    fit, learner = residuals.fit, residuals.learner
    sample = factor_sample(fit.design, learner.threads)
    score = fit.factor_score if count > 1 else score_without_factors(sample, fit.fullest_dag)
    return fit_factors(sample, learner, count, score)[1] < score
