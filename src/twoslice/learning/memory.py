"""A reading's longer memory: own lags that are each too faint for an edge, and tell together.

Their weights have a Gaussian prior, whose width the data choose (Litterman, JBES 4, 1986). They are
in the model alone.
"""

import numpy as np

from twoslice.compute import Floats
from twoslice.learning.families import SliceFit, fit_families
from twoslice.learning.learner import Learner
from twoslice.learning.options import Choices
from twoslice.learning.solver import Solved, solve

REACH = 12  # lags
WIDTHS = np.array([1e-6, 0.03, 0.06, 0.12, 0.25, 0.5])  # of a weight at lag 1. The first is none
LEAST_GAIN = 6  # in deviance, which one reading in a hundred passes by chance
LEAST_ROWS, LEAST_KEPT = 100, 0.85  # the second is a share of the rows


def with_memory(fit: SliceFit, choices: Choices, learner: Learner) -> SliceFit | None:
    """On a design with more lags, or None if the readings together gain too little by them."""
    design = fit.design
    if choices.drift or choices.levels or choices.factors:  # those hidden variables remember
        return None
    wider = design.at_lags({*design.past_lags, *range(1, REACH + 1)}).labelled()
    if len(wider.rows) < max(LEAST_ROWS, LEAST_KEPT * len(design.rows)):
        return None
    columns, rules = wider.offsets.searchsorted(design.offsets), learner.knowledge.rules(wider)
    parents = {
        int(columns[n]): {*columns[[*fit.dag.parents[n]]].tolist()}
        for n in range(design.past, design.size)
    }
    fuller = {}
    for variable in np.flatnonzero(
        design.is_varying & ~np.isin(design.names, [*design.identities])
    ).tolist():
        node, lagged = (
            wider.past + variable,
            np.flatnonzero(wider.variables == variable)[-1 - REACH : -1],
        )
        fuller[node] = {*parents[node], *lagged[~rules.forbids(node, lagged)].tolist()}

    batches, gains = [], np.zeros(len(design.names))
    for batch in fit_families(wider, fuller, learner.threads).batches:
        nodes, _, sources, sums, _ = batch.summed
        is_new = [
            [each not in parents[node] for each in row]
            for node, row in zip(nodes, sources, strict=True)
        ]
        lags = np.pad(wider.lags[sources] * np.array(is_new, int), [(0, 0), (2, 0)])
        ridges = (
            batch.parameters.variance.mean(axis=1, keepdims=True)
            * lags
            / WIDTHS[:, None, None] ** 2
        )
        deviances = _deviances(batch, ridges)
        gains[nodes - wider.past] = deviances[0] - deviances.min(axis=0)
        ridge = ridges[deviances.argmin(axis=0), np.arange(len(nodes))] / sums.shape[1]
        shrunk = batch.summed._replace(sums=sums + ridge[:, None, None] * np.eye(lags.shape[1]))
        batches.append(solve(wider, shrunk).take(gains[nodes - wider.past] > LEAST_GAIN))
    if gains.max() < LEAST_GAIN or gains.sum() - len(fuller) < learner.penalty(
        len(design.rows), design.size
    ):
        return None
    others = {
        node: each for node, each in parents.items() if gains[node - wider.past] <= LEAST_GAIN
    }
    batches += fit_families(wider, others, learner.threads).batches
    return SliceFit(wider, [batch for batch in batches if len(batch.summed.nodes)])


def _deviances(batch: Solved, ridges: Floats) -> Floats:
    """Shape (widths, families): -2 log marginal likelihood, but for a constant."""
    sums = batch.summed.sums
    totals = sums[..., :1] / np.sqrt(sums[..., :1, :1].clip(1))
    scatter = (
        (sums - totals * totals.mT).sum(axis=1) + ridges[..., None] * np.eye(ridges.shape[2])
    )[..., 1:, 1:]
    whole, among = (np.linalg.slogdet(each)[1] for each in (scatter, scatter[..., 1:, 1:]))
    prior = np.log(np.where(ridges, ridges, 1)).sum(axis=2)
    return sums[0, :, 0, 0].sum() * (whole - among) + among - prior
