"""Each variable's regression on its parents, under each class, in the user's units."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, inner_kernel, kernel, parallel_map, spans
from twoslice.learning.design import Design
from twoslice.model.gaussian import residual
from twoslice.model.model import Conditional, Gaussian, Parent

# What the class changes in a regression: nothing, the intercept, or every parameter.
UNAFFECTED, SHIFTED, SEPARATE = 0, 1, 2
RIDGE = 1e-12
ROWS_PER_PIECE = 512
REGIME_PRIOR = 2  # rows
# Shares of a variable's variance over all rows. The second is for one that never moved.
LEAST_VARIANCE, STUCK_VARIANCE = 1e-10, 1e-4


class Regressions(NamedTuple):
    """Variable v has the edges `starts[v]:starts[v + 1]`."""

    starts: Ints
    sources: Ints  # (edges,): a column of the design
    offsets: Ints  # (edges,): where that column lies in the values
    weights: Floats  # (classes, edges)
    strengths: Floats  # (edges,): absolute partial correlations, given the class too
    errors: Floats  # (edges,): the standard error of a weight's mean over the rows
    intercepts: Floats  # (classes, variables)
    variances: Floats
    class_effects: Ints  # (variables,): UNAFFECTED, SHIFTED or SEPARATE
    class_strengths: Floats  # (variables,): the root of the share of variance due to the class
    scores: Floats  # (variables,): the BIC

    @property
    def targets(self) -> Ints:
        """Each edge's variable."""
        return np.repeat(np.arange(len(self.scores)), np.diff(self.starts))

    def conditionals(self, design: Design) -> dict[str, Conditional]:
        starts, weights = self.starts.tolist(), self.weights.tolist()
        intercepts, variances = self.intercepts.T.tolist(), self.variances.T.tolist()
        sources = (design.names[variable] for variable in design.variables[self.sources].tolist())
        parents = list(map(Parent, sources, design.lags[self.sources].tolist()))
        conditionals = {}
        for node, name in enumerate(design.names):
            edges = slice(starts[node], starts[node + 1])
            given = (Parent(str(design.class_column), 0),) if self.class_effects[node] else ()
            rows = tuple(
                Gaussian(intercepts[node][label], tuple(own[edges]), variances[node][label])
                for label, own in enumerate(weights if given else weights[:1])
            )
            conditionals[name] = Conditional(given, tuple(parents[edges]), rows)
        return conditionals

    def stuck_within_class(self, design: Design) -> Bools:
        """Shape (classes, variables)."""
        floored = np.isclose(self.variances, STUCK_VARIANCE * design.scales**2, rtol=1e-9, atol=0)
        return floored & (self.class_effects != UNAFFECTED)


@inner_kernel
def fitted_residual(fit: Regressions, flat: Floats, step: int, variable: int, label: int) -> float:
    """`flat` is the design's values, flattened."""
    first, end, base = fit.starts[variable], fit.starts[variable + 1], step * len(fit.scores)
    weights, offsets = fit.weights[label, first:end], fit.offsets[first:end]
    return residual(flat, base, variable, fit.intercepts[label, variable], weights, offsets)


def innovations(fit: Regressions, design: Design, threads: int = 1) -> Floats:
    """Shape (steps, variables), in standard deviations and single precision; 0 outside the rows."""
    result: Floats = np.zeros_like(design.values, np.float32)

    def fill(span: slice) -> None:
        _fill_innovations(fit, design.values, design.rows[span], design.classes, result)

    parallel_map(fill, spans(0, len(design.rows), ROWS_PER_PIECE), threads)
    return result


@kernel
def _fill_innovations(
    fit: Regressions, values: Floats, rows: Ints, classes: Ints, result: Floats
) -> None:
    flat, scales = values.ravel(), 1 / np.sqrt(fit.variances)
    for row in rows:
        for variable, scale in enumerate(scales[classes[row]]):
            result[row, variable] = scale * fitted_residual(fit, flat, row, variable, classes[row])


def regress(
    design: Design, families: list[Ints], sums: list[Floats], class_edges: Floats, classes: int
) -> Regressions:
    """From the fields of `FamilyStatistics`. Further families, without sums, only get room."""
    size = len(design.names)
    starts = np.zeros(size + 1, np.int64)
    for columns in families:
        starts[design.variables[columns[:, -1]] + 1] = columns.shape[1] - 1
    starts = starts.cumsum()
    result = Regressions(
        starts,
        sources=np.zeros(starts[-1], np.int64),
        offsets=np.empty(starts[-1], np.int64),
        weights=np.empty((classes, starts[-1])),
        strengths=np.empty(starts[-1]),
        errors=np.empty(starts[-1]),
        intercepts=np.empty((classes, size)),
        variances=np.empty((classes, size)),
        class_effects=np.empty(size, np.int64),
        class_strengths=np.empty(size),
        scores=np.empty(size),
    )
    for columns, own_sums in zip(families, sums, strict=False):
        _fill(result, design, columns, own_sums, class_edges)
    return result._replace(offsets=design.offsets[result.sources])


def _fill(
    result: Regressions, design: Design, columns: Ints, sums: Floats, class_edges: Floats
) -> None:
    """For families of one size: fit each effect that the class may have, and keep the best."""
    classes, width, nodes = len(sums), columns.shape[1] - 1, design.variables[columns[:, -1]]
    centres, scales = (each[design.variables[columns]] for each in (design.centres, design.scales))
    counts = sums[:, 0, 0, 0]
    rows, shares = counts.sum(), counts / counts.sum()
    means, scatter = _centred(sums, scales)
    overall, total = _centred(sums.sum(axis=0, keepdims=True), scales)
    means[counts == 0] = overall
    within = scatter.sum(axis=0, keepdims=True)
    fits = [_least_squares(overall, total, np.array([rows - 1]), classes)]
    if classes > 1:
        # A class with too few rows for its own regression borrows the rest from all classes.
        # A regime always borrows a little, or it could shrink on to rows that are all alike.
        borrowed = np.maximum(2 * (width + 2) - counts, REGIME_PRIOR * (design.regimes is not None))
        own = scatter + borrowed[:, None, None, None] * within / rows
        fits.append(_least_squares(means, within, np.array([rows - classes]), classes))
        fits.append(_least_squares(means, own, counts + borrowed - 1, classes))
    slopes, intercepts, variances, strengths, errors = map(np.stack, zip(*fits, strict=True))
    if design.regimes is not None:
        # Or a spare regime would pay for itself by making a flag an exact function of its past.
        variances[SHIFTED:][variances[SHIFTED:] <= LEAST_VARIANCE] = STUCK_VARIANCE

    parameters = np.array([width + 2, width + 1 + classes, classes * (width + 2)])[: len(fits)]
    deviances = np.einsum("k,ekn->en", counts, np.log(variances))
    scores = deviances + parameters[:, None] * np.log(rows)
    scores[SHIFTED:] += 2 * np.log(len(design.names))  # as for any other edge
    barred = np.where(np.arange(len(fits))[:, None] == UNAFFECTED, 1, 0) == class_edges[nodes]
    effects = np.where(barred, np.inf, scores).argmin(axis=0)

    def chosen(by_effect: Floats) -> Floats:
        return by_effect[effects, :, np.arange(len(nodes))].swapaxes(0, 1)

    edges = result.starts[nodes, None] + np.arange(width)
    weights = chosen(slopes) * scales[:, -1:] / scales[:, :-1]
    result.sources[edges], result.weights[:, edges] = columns[:, :-1], weights
    result.strengths[edges] = np.sqrt(np.einsum("k,knp->np", shares, chosen(strengths) ** 2))
    # Each class's own weight is an independent estimate, and a shared one is the same for all.
    mixing = np.where(effects == SEPARATE, shares[:, None] ** 2, shares[:, None])
    spread = np.einsum("kn,knp->np", mixing, chosen(errors) ** 2) / design.efficiency
    result.errors[edges] = np.sqrt(spread) * scales[:, -1:] / scales[:, :-1]
    shifts = centres[:, -1] - (weights * centres[:, :-1]).sum(axis=2)
    result.intercepts[:, nodes] = chosen(intercepts) * scales[:, -1] + shifts
    result.variances[:, nodes] = chosen(variances) * scales[:, -1] ** 2
    picked = effects, np.arange(len(nodes))
    result.class_effects[nodes], result.scores[nodes] = effects, scores[picked]
    gained = (deviances[picked] - deviances[UNAFFECTED]).clip(max=0)
    result.class_strengths[nodes] = np.sqrt(-np.expm1(gained / rows))


def _centred(sums: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Means, and sums of products about them, in standard units."""
    counts = np.where(sums[..., :1, 0] > 0, sums[..., :1, 0], 1)
    means = sums[..., 1:, 0] / counts / scales
    products = sums[..., 1:, 1:] / scales[:, None, :] / scales[:, :, None]
    return means, products - counts[..., None] * means[..., None] * means[..., None, :]


def _least_squares(means: Floats, scatter: Floats, freedom: Floats, classes: int) -> list[Floats]:
    """Slopes, intercepts, variances, strengths and errors, each with a first axis of classes."""
    width = scatter.shape[-1] - 1
    among, shared, total = scatter[..., :-1, :-1], scatter[..., :-1, -1], scatter[..., -1, -1]
    precision = np.linalg.inv(among + RIDGE * max(freedom.max(), 1) * np.eye(width))
    slopes = np.einsum("...ij,...j->...i", precision, shared)
    freedom = np.maximum(freedom - width, 1)[:, None]
    stuck = total < RIDGE * freedom
    left = (total - (slopes * shared).sum(axis=-1)) / freedom
    variances = np.maximum(left, np.where(stuck, STUCK_VARIANCE, LEAST_VARIANCE))
    noise = (variances * freedom)[..., None] * abs(precision.diagonal(axis1=-2, axis2=-1))
    intercepts = means[..., -1] - (slopes * means[..., :-1]).sum(axis=-1)
    strengths, errors = (
        abs(slopes) / np.sqrt(slopes**2 + noise),
        np.sqrt(noise / freedom[..., None]),
    )
    parts = slopes, intercepts, variances, strengths, errors
    return [np.broadcast_to(part, (classes, *part.shape[1:])) for part in parts]
