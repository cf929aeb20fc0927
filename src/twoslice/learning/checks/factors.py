"""The check for one more hidden common cause."""

import numpy as np
from scipy.sparse.linalg import eigsh

from twoslice.compute import Floats
from twoslice.learning.checks.residuals import ALL_UP_TO, DENSE, Finding, Residuals
from twoslice.learning.factors import FactorSample, fit_factors, most_factors
from twoslice.learning.fitting import factor_score
from twoslice.learning.label_graph import moved_by_labels
from twoslice.structure.scores import default_penalty

# A factor is worth a fit at so many `triangles`, or at a component that pays for so many edges.
# Real noise always shares a little, so further factors need more.
FIRST_HINTS, FURTHER_HINTS = (DENSE, 1), (3 * DENSE, 8)
# Among fewer readings, a factor mimics almost any graph, and any noise of measurement.
SPARE_READINGS = 3  # beyond those that `most_factors` asks for
OVER_NOISE = 2  # times what the strongest component of pure noise would gain


def check_factors(residuals: Residuals) -> Finding | None:
    """A factor shows in the residuals' strongest component, or the graph mimics it with triangles.

    Unless the component alone pays for the factor, a model with it is fitted to compare.
    """
    design, choices, sample = residuals.design, residuals.fit.choices, residuals.sample(ALL_UP_TO)
    if (count := choices.factors + 1) > most_factors(len(residuals.readings)):
        return None
    left, rows = residuals.innovations.take(sample, axis=1), len(design.rows)
    among = (left.T @ left).astype(float) / rows
    (size,), direction = eigsh(among, 1, which="LA", v0=np.linspace(1, 2, len(among)), tol=1e-4)
    gain, by_noise = _gain(size, rows), _gain((1 + np.sqrt(len(sample) / rows)) ** 2, rows)
    penalty = default_penalty(rows, design.size)
    loadings: Floats | None = direction[:, 0]
    triangles, edges = FURTHER_HINTS if choices.factors else FIRST_HINTS
    is_dense = residuals.triangles > triangles
    # A search that gave up on such a graph is reason enough for a trial.
    is_clear = is_dense and not residuals.fit.graph.complete
    if gain < by_noise + len(sample) * penalty and not is_clear:
        if design.is_wide:  # a fit to compare needs a matrix
            return None
        # Its factor would stand in for those.
        if design.bends or moved_by_labels(design, residuals.fit.graph.dag):
            return Finding(sample, choices._replace(factors=count)) if is_dense else None
        if not is_dense and gain < OVER_NOISE * by_noise + edges * penalty:
            return None
        sample, loadings = residuals.targets, _loadings_if_better(residuals, count)
    if loadings is None:
        return None
    moved = np.count_nonzero(abs(loadings) > abs(loadings).max() / 4)
    return Finding(sample[np.argsort(-abs(loadings))[:moved]], choices._replace(factors=count))


def may_choose_factor(residuals: Residuals) -> bool:
    """Whether there are readings enough for `auto` to take one more."""
    return residuals.fit.choices.factors < most_factors(len(residuals.readings) - SPARE_READINGS)


def _gain(variance: float, rows: int) -> float:
    """Twice the log-likelihood gained by letting one direction have this variance, and not 1."""
    return rows * (variance - 1 - np.log(variance)) if variance > 1 else 0.0


def _loadings_if_better(residuals: Residuals, count: int) -> Floats | None:
    """How much each target moves with so many factors, if they improve the score."""
    fit, learner = residuals.fit, residuals.learner
    sample = FactorSample(fit.design, fit.graph.dag, learner.threads)
    score = factor_score(fit, sample)
    values, new_score = fit_factors(sample, learner, count, enough=score)
    shared = residuals.series.T @ values[fit.design.present]
    return np.linalg.norm(shared, axis=1) if new_score < score else None
