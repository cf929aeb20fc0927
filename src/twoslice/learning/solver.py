"""From the sums of families to their conditionals, for a batch of one shape at a time."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import xlogy

from twoslice.compute import Bools, Floats, Ints
from twoslice.learning.design import Design
from twoslice.learning.sums import group_numbers, state_counts
from twoslice.model.batch import ConditionalBatch
from twoslice.model.conditional import Parameters

RIDGE = 1e-12
REGIME_PRIOR = 2  # rows
STEADY_PRIOR = 1e-4  # rows, in place of one, for a label that its own past fixes
# Shares of a variable's variance over all rows. The second is for one that never moved.
LEAST_VARIANCE, STUCK_VARIANCE = 1e-10, 1e-4


class Summed(NamedTuple):
    """Families with the same discrete parents, and equally many continuous ones."""

    nodes: Ints  # as columns of the design, like the next two
    discrete_parents: Ints
    continuous_parents: Ints  # (families, parents)
    sums: Floats  # (families, groups, ...): from `sum_products`, or from `count_states`
    least_variances: Floats  # (families,)


class Solution(NamedTuple):
    """Every array has a first axis of families."""

    deviances: Floats  # -2 log-likelihood, but for a constant
    sizes: Ints  # how many parameters are free
    is_separate: Bools  # whether the groups' regressions differ in more than their intercepts
    is_stuck: Bools  # (families, groups): whether the variable never moved there
    freedom: Floats  # (families, groups): the residuals' degrees of freedom
    weight_variances: Floats  # (families, groups, continuous parents): of the estimates


class Solved(NamedTuple):
    summed: Summed
    parameters: Parameters  # each part has the leading axes (families, groups)
    solution: Solution

    def take(self, chosen: Bools) -> "Solved":
        nodes, discrete, continuous, sums, least = self.summed
        return Solved(
            Summed(nodes[chosen], discrete, continuous[chosen], sums[chosen], least[chosen]),
            Parameters._make(part[chosen] for part in self.parameters),
            Solution._make(part[chosen] for part in self.solution),
        )

    def bic(self, design: Design) -> Floats:
        return self.solution.deviances + self.solution.sizes * np.log(len(design.rows))

    def without(self, design: Design, parent: int) -> "Solved":
        """With one discrete parent fewer, whose groups are pooled."""
        _, parents, _, sums, _ = self.summed
        by_parent = sums.reshape(len(sums), *state_counts(design, parents), *sums.shape[2:])
        pooled = by_parent.sum(axis=1 + parents.tolist().index(parent))
        pooled = pooled.reshape(len(sums), -1, *sums.shape[2:])
        fewer = self.summed._replace(discrete_parents=parents[parents != parent], sums=pooled)
        return solve(design, fewer)

    def over_groups(self, design: Design) -> tuple[Floats, Floats, Floats]:
        """By continuous parent: the mean weights, their errors, and the partial correlations."""
        weights, (*_, is_separate, _, freedom, variances) = self.parameters.weights, self.solution
        counts = self.summed.sums[0].reshape(weights.shape[1], -1)[:, 0]
        shares = counts / max(counts.sum(), 1)
        # Each group's own weight is an independent estimate, and a shared one is the same for all.
        mixing = np.where(is_separate[:, None], shares**2, shares)
        errors = np.sqrt(np.einsum("fg,fgp->fp", mixing, variances) / design.efficiency)
        explained = weights**2 / (weights**2 + variances * freedom[..., None])
        return shares @ weights, errors, np.sqrt(shares @ explained)

    def covariances(self, design: Design) -> tuple[Floats, Floats]:
        """The parents' means, and the covariance of the mean there and the weights, over groups."""
        nodes, _, parents, sums, _ = self.summed
        variables, counts = design.variables[np.column_stack([nodes, parents])], sums[0, :, 0, 0]
        scales, rows = design.scales[variables], counts.sum()
        means, scatter = _centred(sums, scales[:, None])
        scatter = scatter.sum(axis=1) + LEAST_VARIANCE * rows * np.eye(variables.shape[1])
        centres = counts / rows @ means * scales + design.centres[variables]
        scatter[:, 0], scatter[..., 0], scatter[:, 0, 0], scales[:, 0] = 0, 0, rows, 1
        noise = self.parameters.variance @ counts / rows / design.efficiency
        precision = np.linalg.inv(scatter) / scales[:, None] / scales[..., None]
        return centres[:, 1:], noise[:, None, None] * precision

    def by_state(self, design: Design, parent: int) -> tuple[Floats, Floats]:
        """The first family's weights and deviation, averaged within each state of a parent."""
        parents, counts = self.summed.discrete_parents, self.summed.sums[0, :, 0, 0]
        by_parent = np.indices(state_counts(design, parents).tolist())
        states = by_parent[parents.tolist().index(parent)].ravel()
        shares = (states == np.arange(states.max() + 1)[:, None]) * (counts + 1e-9)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares @ self.parameters.weights[0], np.sqrt(shares @ self.parameters.variance[0])

    def conditionals(self, design: Design) -> ConditionalBatch:
        nodes, discrete, continuous, *_ = self.summed
        offsets = design.offsets
        return ConditionalBatch(
            offsets[nodes], offsets[discrete], offsets[continuous], self.parameters
        )

    def predict(self, design: Design, place: int = 0) -> tuple[Floats, Floats]:
        """The mean and the deviation of one of the variables, in each row."""
        groups = group_numbers(design, self.summed.discrete_parents)
        parents = design.cells(self.summed.continuous_parents[place])
        return self.conditionals(design).predict(place, groups, parents)


def solve(design: Design, summed: Summed) -> Solved:
    is_numeric = design.is_numeric[design.variables[summed.nodes[0]]]
    return Solved(summed, *(_regress if is_numeric else _normalise)(design, summed))


def _normalise(design: Design, summed: Summed) -> tuple[Parameters, Solution]:
    """Each group has one more row, spread like all rows, so that no state is impossible."""
    counts, variable = summed.sums, design.variables[summed.nodes[0]]
    (_, groups, states), totals = counts.shape, counts.sum(axis=2, keepdims=True)
    has_memory = variable in design.variables[summed.discrete_parents]
    prior = STEADY_PRIOR if design.is_steady[variable] and has_memory else 1
    usual = counts.sum(axis=1) + 1
    if design.is_class[variable]:
        # A class that starts no sequence is still likely to start the next, if it is common.
        usual, prior = design.class_shares, 1 if has_memory else states
    probabilities = (counts + prior * usual / usual.sum()) / (totals + prior)
    zeros, no_weights = np.zeros((1, groups)), np.empty((1, groups, 0))
    return Parameters(probabilities, zeros, no_weights, zeros + 1), Solution(
        deviances=2 * (xlogy(totals, totals).sum((1, 2)) - xlogy(counts, counts).sum((1, 2))),
        sizes=np.array([groups * (states - 1)]),
        is_separate=np.array([False]),
        is_stuck=zeros.astype(bool),
        freedom=totals[..., 0],
        weight_variances=no_weights,
    )


class _LeastSquares(NamedTuple):
    """In standard units. The leading axes are (families, groups), or 1 for what those share."""

    slopes: Floats
    intercepts: Floats
    variances: Floats
    deviances: Floats  # (families,)
    is_stuck: Bools
    freedom: Floats
    slope_variances: Floats

    def where(self, chosen: Bools, other: Self) -> "_LeastSquares":
        """The chosen families from this fit, and the rest from the other."""
        return _LeastSquares(
            *(np.where(chosen, a.T, b.T).T for a, b in zip(self, other, strict=True))
        )


def _regress(design: Design, summed: Summed) -> tuple[Parameters, Solution]:
    """The groups share their weights and variance, or each has its own, as the BIC prefers."""
    variables = design.variables[np.column_stack([summed.nodes, summed.continuous_parents])]
    centres, scales = design.centres[variables[:, None]], design.scales[variables[:, None]]
    families, columns = variables.shape  # the variable, and then its continuous parents
    counts = summed.sums[0, :, 0, 0]  # the rows in each group, which are the same for every family
    groups, rows = len(counts), counts.sum()
    floors = summed.least_variances[:, None] / scales[..., 0] ** 2
    means, scatter = _centred(summed.sums, scales)
    if not counts.all():  # an empty group gets the overall means
        means[:, counts == 0] = (counts / rows @ means)[:, None]

    within = scatter.sum(axis=1, keepdims=True)
    freedom = np.full((families, 1), rows - counts.clip(max=1).sum())  # an empty group takes none
    fit = _least_squares(means, within, freedom, counts, floors)
    sizes = np.full(families, columns + groups)  # the weights, one variance, and the intercepts
    is_separate = np.zeros(families, bool)
    if groups > 1:
        # A group with too few rows for its own regression borrows the rest from all groups.
        # A regime always borrows a little, or it could shrink on to rows that are all alike.
        least_rows = 2 * (columns + 1)
        borrowed = np.maximum(least_rows - counts, REGIME_PRIOR if design.regimes else 0)
        shrunk = scatter + (borrowed / rows)[:, None, None] * within
        separate = _least_squares(means, shrunk, (counts + borrowed - 1)[None], counts, floors)
        extra = (groups - 1) * columns
        is_separate = fit.deviances - separate.deviances > extra * np.log(rows)
        fit, sizes = separate.where(is_separate, fit), sizes + extra * is_separate

    units = scales[..., :1] / scales[..., 1:]  # of the weights
    weights = fit.slopes * units
    intercepts = (
        fit.intercepts * scales[..., 0] + centres[..., 0] - np.vecdot(weights, centres[..., 1:])
    )
    variances = fit.variances * scales[..., 0] ** 2
    weight_variances = fit.slope_variances * units**2
    return (
        Parameters(np.empty((families, groups, 0)), intercepts, weights, variances),
        Solution(fit.deviances, sizes, is_separate, fit.is_stuck, fit.freedom, weight_variances),
    )


def _centred(sums: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Means, and sums of products about them, in standard units."""
    counts = np.where(sums[..., :1, 0] > 0, sums[..., :1, 0], 1)
    means = sums[..., 1:, 0] / counts / scales
    products = sums[..., 1:, 1:] / scales[..., None, :] / scales[..., None]
    return means, products - counts[..., None] * means[..., None] * means[..., None, :]


def _least_squares(
    means: Floats, scatter: Floats, freedom: Floats, counts: Floats, floors: Floats
) -> _LeastSquares:
    """`scatter` and its degrees of `freedom` are each group's, or pooled as those of one group."""
    width = scatter.shape[-1] - 1
    among, shared, total = scatter[..., 1:, 1:], scatter[..., 1:, 0], scatter[..., 0, 0]
    precision = np.linalg.inv(among + RIDGE * max(freedom.max(), 1) * np.eye(width))
    slopes = np.vecdot(precision, shared[..., None, :])
    intercepts = means[..., 0] - np.vecdot(slopes, means[..., 1:])
    freedom = np.maximum(freedom - width, 1)
    is_stuck = total < RIDGE * freedom
    left = (total - np.vecdot(slopes, shared)) / freedom
    left = np.maximum(left, np.where(is_stuck, STUCK_VARIANCE, LEAST_VARIANCE))
    variances = np.maximum(left, floors)
    deviances = ((np.log(variances) + left / variances - 1) * counts).sum(axis=1)
    slope_variances = left[..., None] * abs(precision.diagonal(axis1=-2, axis2=-1))
    return _LeastSquares(
        slopes, intercepts, variances, deviances, is_stuck, freedom, slope_variances
    )
