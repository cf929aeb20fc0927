"""Each variable's regression on its parents, under each class, in the user's units."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoslice.compute import Bools, Floats, Ints, kernel, parallel_map, spans, unsigned
from twoslice.graph.pdag import Pdag

# What the class changes: nothing, the intercept, or every parameter.
SHARED, SHIFTED, SEPARATE = 0, 1, 2
RIDGE = 1e-12
# Shares of a variable's variance over all rows. The second is for one that never moved.
LEAST_VARIANCE, STUCK_VARIANCE = 1e-10, 1e-4
PIECES = 8


class Readings(NamedTuple):
    values: Floats  # (rows, variables), with no NaN in the rows that are used
    centres: Floats  # (variables,)
    spreads: Floats  # (variables,): a variance, above zero
    classes: Ints  # (rows,): 0 if there is no class, and negative if unknown
    class_count: int


class Lines(NamedTuple):
    """Variable v has the edges `starts[v]:starts[v + 1]`."""

    starts: Ints
    sources: Ints  # (edges,): a variable; less the number of variables if in the previous step
    weights: Floats  # (classes, edges)
    strengths: Floats  # (edges,): absolute partial correlations, given the class too
    intercepts: Floats  # (classes, variables)
    variances: Floats
    kinds: Ints  # (variables,)
    costs: Floats  # (variables,): the BIC of the chosen kind
    class_strengths: Floats  # (variables,): the root of the share of variance due to the class

    def matrix(self, label: int) -> csr_array:
        """Shape (variables, 2 × variables): the weights on the previous step, then on its own."""
        size = len(self.kinds)
        return csr_array((self.weights[label], self.sources + size, self.starts), (size, 2 * size))


class Batch(NamedTuple):
    """Variables with equally many parents."""

    nodes: Ints
    families: Ints  # (nodes, parents + 1): as in `Lines.sources`, and then the node
    sums: Floats  # (groups, nodes, parents + 2, parents + 2): of products of 1 and the family


def gather(
    readings: Readings, dag: Pdag, rows: Ints, groups: Ints, count: int, threads: int = 1
) -> list[Batch]:
    """`groups` puts each of the rows in one of `count`."""
    size = readings.values.shape[1]
    past = dag.size - size
    parents = [sorted(dag.parents[past + node]) for node in range(size)]
    counts = np.array([len(own) for own in parents])

    nodes = [np.flatnonzero(counts == width) for width in np.unique(counts)]
    families = [np.array([[*parents[node], past + node] for node in own]) - past for own in nodes]

    def add_up(span: slice) -> list[Floats]:
        return [
            _sum_products(readings.values, readings.centres, rows[span], groups[span], count, own)
            for own in families
        ]

    parts = parallel_map(add_up, spans(0, len(rows), -(-len(rows) // PIECES)), threads)
    sums = (np.sum(own, axis=0) for own in zip(*parts, strict=True))
    return list(map(Batch, nodes, families, sums))


def fit(
    readings: Readings, dag: Pdag, rows: Ints, changes: Floats | None = None, threads: int = 1
) -> Lines:
    """`changes` is 1 where the class must change a regression, 0 where it may not, else NaN."""
    classes = readings.classes[rows]
    return solve(
        readings, gather(readings, dag, rows, classes, readings.class_count, threads), changes
    )


def solve(readings: Readings, batches: list[Batch], changes: Floats | None = None) -> Lines:
    """From sums whose groups are the classes."""
    size, classes = len(readings.centres), readings.class_count
    starts = np.zeros(size + 1, np.int64)
    for batch in batches:
        starts[batch.nodes + 1] = batch.families.shape[1] - 1
    starts = starts.cumsum()
    lines = Lines(
        starts,
        np.empty(starts[-1], np.int64),
        np.empty((classes, starts[-1])),
        np.empty(starts[-1]),
        np.empty((classes, size)),
        np.empty((classes, size)),
        np.empty(size, np.int64),
        np.empty(size),
        np.empty(size),
    )
    for batch in batches:
        _solve_batch(readings, batch, np.full(size, np.nan) if changes is None else changes, lines)
    return lines


def _solve_batch(readings: Readings, batch: Batch, changes: Floats, lines: Lines) -> None:
    nodes, families, sums = batch
    classes, width = len(sums), families.shape[1] - 1
    scales = np.sqrt(readings.spreads[families])
    counts = sums[:, 0, 0, 0]
    rows, shares = counts.sum(), counts / counts.sum()
    means, scatter = _centred(sums, scales)
    overall, total = _centred(sums.sum(axis=0, keepdims=True), scales)
    means[counts == 0] = overall
    within = scatter.sum(axis=0, keepdims=True)
    # A class with too few rows for its own regression borrows the rest from all classes.
    borrowed = np.maximum(2 * (width + 2) - counts, 0)
    options = [(overall, total, np.array([rows - 1]))]
    if classes > 1:
        own = scatter + borrowed[:, None, None, None] * within / rows
        options += [
            (means, within, np.array([rows - classes])),
            (means, own, counts + borrowed - 1),
        ]
    fitted = [_regress(*option, classes) for option in options]
    slopes, intercepts, variances, strengths = map(np.stack, zip(*fitted, strict=True))

    parameters = np.array([width + 2, width + 1 + classes, classes * (width + 2)])[: len(fitted)]
    misfit = np.einsum("k,okn->on", counts, np.log(variances))
    costs = misfit + parameters[:, None] * np.log(rows)
    costs[SHIFTED:] += 2 * np.log(len(readings.centres))  # as for any other edge
    barred = np.where(np.arange(len(fitted))[:, None] == SHARED, 1, 0) == changes[nodes]
    kinds = np.where(barred, np.inf, costs).argmin(axis=0)

    def chosen(by_kind: Floats) -> Floats:
        return by_kind[kinds, :, np.arange(len(nodes))].swapaxes(0, 1)

    edges = lines.starts[nodes, None] + np.arange(width)
    centres = readings.centres[families]
    weights = chosen(slopes) * scales[:, -1:] / scales[:, :-1]
    lines.sources[edges], lines.weights[:, edges] = families[:, :-1], weights
    lines.strengths[edges] = np.sqrt(np.einsum("k,knp->np", shares, chosen(strengths) ** 2))
    shifts = centres[:, -1] - (weights * centres[:, :-1]).sum(axis=2)
    lines.intercepts[:, nodes] = chosen(intercepts) * scales[:, -1] + shifts
    lines.variances[:, nodes] = chosen(variances) * scales[:, -1] ** 2
    picked = kinds, np.arange(len(nodes))
    lines.kinds[nodes], lines.costs[nodes] = kinds, costs[picked]
    lines.class_strengths[nodes] = np.sqrt(
        -np.expm1((misfit[picked] - misfit[SHARED]).clip(max=0) / rows)
    )


def _centred(sums: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Means, and sums of products about them, in standard units."""
    counts = np.maximum(sums[..., :1, 0], 1)
    means = sums[..., 1:, 0] / counts / scales
    products = sums[..., 1:, 1:] / scales[:, None, :] / scales[:, :, None]
    return means, products - counts[..., None] * means[..., None] * means[..., None, :]


def _regress(means: Floats, scatter: Floats, freedom: Floats, classes: int) -> list[Floats]:
    """Slopes, intercepts, variances and strengths, each with a first axis of all classes."""
    width = scatter.shape[-1] - 1
    among, shared, total = scatter[..., :-1, :-1], scatter[..., :-1, -1], scatter[..., -1, -1]
    precision = np.linalg.inv(among + RIDGE * max(freedom.max(), 1) * np.eye(width))
    slopes = np.einsum("...ij,...j->...i", precision, shared)
    freedom = np.maximum(freedom - width, 1)[:, None]
    stuck = total < RIDGE * freedom
    left = (total - (slopes * shared).sum(axis=-1)) / freedom
    variances = np.maximum(left, np.where(stuck, STUCK_VARIANCE, LEAST_VARIANCE))
    doubts = (variances * freedom)[..., None] * abs(precision.diagonal(axis1=-2, axis2=-1))
    intercepts = means[..., -1] - (slopes * means[..., :-1]).sum(axis=-1)
    parts = slopes, intercepts, variances, abs(slopes) / np.sqrt(slopes**2 + doubts)
    return [np.broadcast_to(part, (classes, *part.shape[1:])) for part in parts]


def stuck_within_class(readings: Readings, lines: Lines) -> Bools:
    """Shape (classes, variables)."""
    floored = np.isclose(lines.variances, STUCK_VARIANCE * readings.spreads, rtol=1e-9, atol=0)
    return floored & (lines.kinds != SHARED)


@kernel
def _sum_products(
    values: Floats, centres: Floats, rows: Ints, groups: Ints, count: int, families: Ints
) -> Floats:
    """The innermost loops run over the nodes, so that they vectorise."""
    flat, size = values.ravel(), values.shape[1]
    nodes, width = len(families), families.shape[1] + 1
    cells, shifts = np.ones((width, nodes)), np.zeros((width, nodes))
    offsets = np.zeros((width, nodes), np.int64)
    for i in range(1, width):
        for node in range(nodes):
            offsets[i, node] = families[node, i - 1]
            shifts[i, node] = centres[offsets[i, node]]
    sums = np.zeros((count, width, width, nodes))
    for index, row in enumerate(rows):
        for i in range(1, width):
            for node in range(nodes):
                cells[i, node] = flat[unsigned(row * size + offsets[i, node])] - shifts[i, node]
        own = sums[groups[index]]
        for i in range(width):
            for j in range(i + 1):
                for node in range(nodes):
                    own[i, j, node] += cells[i, node] * cells[j, node]
    for group in range(count):
        for i in range(width):
            for j in range(i):
                for node in range(nodes):
                    sums[group, j, i, node] = sums[group, i, j, node]
    return sums.transpose(0, 3, 1, 2)
