"""The sufficient statistics of families, summed over a design's rows.

A *family* is a variable and its parents. A *group* is the rows that agree in the states of some
discrete columns, and groups are numbered as a conditional's rows are.
"""

import numpy as np
from scipy.sparse import csc_array

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans, unsigned
from twoslice.data.categories import UNLABELLED
from twoslice.learning.design import CLASS, Design

MOST_PIECES = 8  # of the rows; not the thread count, on which the sums must not depend
LEAST_PRODUCTS = 200_000  # that are worth a piece
NEGLIGIBLE = 1e-8  # a membership
FURTHEST_LABELS = 10  # times the median distance between two labels


def state_counts(design: Design, discrete: Ints) -> Ints:
    return design.state_counts[design.variables[discrete]]


def group_numbers(design: Design, discrete: Ints) -> Ints:
    """Each row's group."""
    return _strides(design, discrete) @ design.cells(discrete).astype(np.int64)


def group_sums(values: Floats, groups: Ints, count: int = 0) -> Floats:
    """Of the rows, for at least `count` groups. numpy's `reduceat` takes ten times as long."""
    shape = max(count, groups.max(initial=0) + 1), len(groups)
    return csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), shape) @ values


def count_states(design: Design, discrete_parents: Ints, node: int) -> Floats:
    """Shape (groups, states), for a categorical variable."""
    family = np.append(discrete_parents, node)
    shape = state_counts(design, family)
    if design.is_class[design.variables[node]] and design.past:
        return _count_class_changes(design, family).reshape(-1, shape[-1])
    _, groups, weights = _grouped_rows(design, family)
    return np.bincount(groups, weights, shape.prod()).astype(float).reshape(-1, shape[-1])


def sum_products(
    design: Design, discrete_parents: Ints, batches: list[Ints], threads: int
) -> list[Floats]:
    """For numeric variables that have the same discrete parents.

    A batch has shape (families, columns), with the variable and then its continuous parents. Its
    sums have shape (families, groups, 1 + columns, 1 + columns). They are of the products of a
    constant 1 and the columns, each less its centre.
    """
    values, variables, lags = design.values, design.variables, design.lags
    if design.bends:  # each variable less its bends is a further column, which stands as the target
        count, straight = len(design.names), values.copy()
        for variable in np.flatnonzero(np.isin(design.names, [*design.bends])).tolist():
            straight[design.rows, variable] -= design.bend(variable)
        values, variables = np.hstack([values, straight]), np.r_[variables, count : 2 * count]
        lags, batches = np.pad(lags, (0, count)), [b + count * (b == b[:, :1]) for b in batches]
    # A product that several families share is summed once. Place 0 is the constant.
    columns = np.unique(np.concatenate([batch.ravel() for batch in batches]))
    places = [np.zeros((len(batch), 1 + batch.shape[1]), np.int64) for batch in batches]
    for batch, each in zip(batches, places, strict=True):
        each[:, 1:] = 1 + columns.searchsorted(batch)
    width = len(columns) + 1
    codes = [
        np.maximum(each[:, None], each[..., None]) * width
        + np.minimum(each[:, None], each[..., None])
        for each in places
    ]
    distinct = np.unique(np.concatenate([each.ravel() for each in codes]))
    pairs = np.array(np.divmod(distinct, width), np.uint32)
    offsets = (variables - lags * values.shape[1])[columns]
    centres = design.centres.take(variables[columns], mode="wrap")
    rows, groups, weights = _grouped_rows(design, discrete_parents)

    def add_up(span: slice) -> Floats:
        sums = np.zeros((state_counts(design, discrete_parents).prod(), len(distinct)))
        _add_products(
            values, offsets, centres, pairs, rows[span], groups[span], weights[span], sums
        )
        return sums

    count = len(rows)
    pieces = min(1 + count * len(distinct) // LEAST_PRODUCTS, MOST_PIECES)
    sums = np.sum(parallel_map(add_up, spans(0, count, -(-count // pieces)), threads), axis=0)
    return [sums[:, distinct.searchsorted(each)].swapaxes(0, 1) for each in codes]


def _strides(design: Design, discrete: Ints) -> Ints:
    """What each column's next state adds to the number of the group."""
    counts = state_counts(design, discrete)
    return counts.prod() // counts.cumprod()


def _grouped_rows(design: Design, discrete: Ints) -> tuple[Ints, Ints, Floats]:
    """Rows, groups and weights: a row stands in each group that it may be in, by its chance."""
    is_regime = design.is_class[design.variables[discrete]]
    if design.regimes is None or not is_regime.any():
        return design.rows, group_numbers(design, discrete), np.ones(len(design.rows))
    memberships, strides = design.regimes.memberships[design.rows], _strides(design, discrete)
    places, regimes = np.nonzero(memberships > NEGLIGIBLE)
    by_others = strides[~is_regime] @ design.cells(discrete[~is_regime]).astype(np.int64)
    groups = by_others[places] + strides[is_regime] * regimes
    return design.rows[places], groups, memberships[places, regimes]


def _count_class_changes(design: Design, family: Ints) -> Floats:
    """Labels may be sparse, so each is paired with the last one before it.

    The unlabelled steps between the two are taken to hold at most one change, at their end. A
    stretch that is far longer than most may hold many, so only a part of its length counts.
    """
    if design.regimes is not None:
        return design.regimes.changes
    classes, rows = design.classes, design.rows
    labelled_steps = np.where(classes == UNLABELLED, -1, np.arange(len(classes)))
    last = np.append(-1, np.maximum.accumulate(labelled_steps))[rows]
    is_fitted = design.preceding < design.depth  # a label that is held out must tell nothing
    is_fitted[rows] = True
    distances = rows - last
    paired = is_fitted[last] & (distances <= design.preceding[rows])
    if distances.max(initial=0, where=paired) > FURTHEST_LABELS:
        distances = np.minimum(distances, FURTHEST_LABELS * np.median(distances[paired]))
    cells, before = design.take(paired).cells(family), classes[last[paired]]
    cells[(design.variables[family] == CLASS) & (design.lags[family] == 1)] = before
    changing = _strides(design, family) @ cells.astype(np.int64)
    staying, size = changing + before - classes[rows[paired]], state_counts(design, family).prod()
    stays = np.bincount(staying, distances[paired] - 1, size).astype(float)
    return np.bincount(changing, minlength=size) + stays


@kernel
def _add_products(
    values: Floats,
    offsets: Ints,
    centres: Floats,
    pairs: Ints,
    rows: Ints,
    groups: Ints,
    weights: Floats,
    sums: Floats,
) -> None:
    """`sums` has shape (groups, pairs). `pairs` has two rows, of places among 1 and the columns."""
    cells, products = np.empty(1 + len(offsets)), np.empty(pairs.shape[1])
    flat, size, cells[0] = values.reshape(-1), values.shape[1], 1
    for entry in range(len(rows)):
        if not entry or rows[entry] != rows[entry - 1]:
            for column in range(len(offsets)):
                cell = unsigned(rows[entry] * size + offsets[column])
                cells[1 + column] = flat[cell] - centres[column]
            for pair in range(len(products)):
                products[pair] = cells[pairs[0, pair]] * cells[pairs[1, pair]]
        totals, weight = sums[groups[entry]], weights[entry]
        for pair in range(len(products)):
            totals[pair] += weight * products[pair]
