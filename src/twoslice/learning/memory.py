"""A reading's longer memory: lags that are each too faint for an edge, and tell together.

They are its own, and the first few of its parents within the step. Their weights have a Gaussian
prior, whose width the data choose (Litterman, JBES 4, 1986). They are in the model alone.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from twoslice.compute import Floats
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit, fit_families
from twoslice.learning.learner import Learner
from twoslice.learning.options import Choices
from twoslice.learning.solver import Solved, solve
from twoslice.model.model import LAGGED

OWN_LAGS, PARENTS_LAGS = 12, 4
WIDTHS = np.array([1e-6, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6])  # of a weight at lag 1. The first is none
LEAST_GAIN = 2  # in deviance, for one reading
SPELL = 25  # rows that share a variance
LEAST_ROWS, LEAST_KEPT = 100, 0.85  # the second is a share of the rows
LEAST_NOISE = 1e-3  # of a reading's deviation
SINGULAR = -1e9  # stands for the log of 0, which a parent that is constant in these rows gives


def with_memory(fit: SliceFit, choices: Choices, learner: Learner) -> SliceFit | None:
    """On a design with more lags, or None if the readings together gain too little by them."""
    design = fit.design
    wider = design.at_lags({*design.past_lags, *range(1, OWN_LAGS + 1)})
    wider = wider.take(np.isin(wider.rows, design.rows))
    is_followed = choices.drift or choices.levels or choices.factors  # by hidden variables
    if is_followed or any(map(LAGGED.fullmatch, design.names)):  # such a name could clash
        return None
    if len(wider.rows) < max(LEAST_ROWS, LEAST_KEPT * len(design.rows)):
        return None
    columns, rules = wider.offsets.searchsorted(design.offsets), learner.knowledge.rules(wider)
    kept = {
        int(columns[n]): columns[[*fit.dag.parents[n]]] for n in range(design.past, design.size)
    }
    is_noisy, fuller = design.is_varying & (fit.noise > LEAST_NOISE * design.scales), {}
    for node in (wider.past + np.flatnonzero(is_noisy)).tolist():
        within = wider.offsets[kept[node][kept[node] >= wider.past]]
        lagged = [
            within[is_noisy[within]] - lag * len(is_noisy) for lag in range(1, PARENTS_LAGS + 1)
        ]
        lagged.append(wider.offsets[node] - len(is_noisy) * np.arange(1, OWN_LAGS + 1))
        added = wider.offsets.searchsorted(np.concatenate(lagged))
        if design.names[node - wider.past] not in design.identities:
            fuller[node] = np.union1d(kept[node], added[~rules.forbids(node, added)]).tolist()

    batches, gains = [], np.zeros(len(design.names))
    for batch in fit_families(wider, fuller, learner.threads).batches:
        (nodes, _, sources, *_), sums = batch.summed, _calm_sums(wider, batch)
        is_added = [~np.isin(row, kept[node]) for node, row in zip(nodes, sources, strict=True)]
        units = wider.scales[wider.variables[sources]] / wider.scales[nodes - wider.past, None]
        precisions = np.pad(wider.lags[sources] ** 1.5 * units**2 * is_added, [(0, 0), (2, 0)])
        ridges = precisions * (fit.noise[nodes - wider.past, None] / WIDTHS[:, None, None]) ** 2
        deviances = _deviances(sums, ridges)
        gains[nodes - wider.past] = deviances[0] - deviances.min(axis=0)
        ridge = ridges[deviances.argmin(axis=0), np.arange(len(nodes))] / sums.shape[1]
        shrunk = batch.summed._replace(sums=sums + ridge[:, None, None] * np.eye(ridge.shape[1]))
        solved = solve(wider, shrunk)
        solved.parameters.variance[:] = batch.parameters.variance  # of wild rows and calm alike
        batches.append(solved.take(gains[nodes - wider.past] > LEAST_GAIN))
    cost = LEAST_GAIN * len(fuller) + learner.penalty(len(design.rows), design.size)
    if gains.sum() <= cost:
        return None
    others = {n: each.tolist() for n, each in kept.items() if gains[n - wider.past] <= LEAST_GAIN}
    batches += fit_families(wider, others, learner.threads).batches
    return SliceFit(wider, [batch for batch in batches if len(batch.summed.nodes)])


def _calm_sums(design: Design, batch: Solved) -> Floats:
    """The batch's sums, in which the rows of a wild spell count for less."""
    nodes, discrete, sources, sums, _ = batch.summed
    sums = sums.copy()
    for family, columns in enumerate(() if len(discrete) else np.column_stack([nodes, sources])):
        cells = design.cells(columns)
        cells[0] -= design.bend(design.variables[columns[0]])
        squares = (cells[0] - batch.predict(design, family)[0]) ** 2
        weights = 1 / (uniform_filter1d(squares, SPELL) + squares.mean())
        cells = np.vstack(
            [np.ones_like(weights), cells - design.centres[design.variables[columns], None]]
        )
        sums[family] = cells * weights / weights.mean() @ cells.T
    return sums


def _deviances(sums: Floats, ridges: Floats) -> Floats:
    """Shape (widths, families): -2 log marginal likelihood, but for a constant."""
    totals = sums[..., :1] / np.sqrt(sums[..., :1, :1].clip(1))
    scatter = (sums - totals * totals.mT).sum(axis=1) + ridges[..., None] * np.eye(ridges.shape[2])
    logs = (np.linalg.slogdet(scatter[..., first:, first:])[1] for first in (1, 2))
    whole, among = (each.clip(SINGULAR) for each in logs)
    prior = np.log(np.where(ridges, ridges, 1)).sum(axis=2)
    return sums[0, :, 0, 0].sum() * (whole - among) + among - prior
