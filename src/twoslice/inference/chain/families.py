"""Each step's readings under each class: their likelihood, and their sums for EM.

`weigh_classes` and `add_families` take `steps` that are all first steps, or all later ones, a block
at a time. Their innermost loops run over those that share a row of the conditional, so that they
vectorise. A reading is left out if it is empty, which sums it out if it has no children, or if a
parent is.

A step with empty cells, or *holes*, is one step of a Kalman filter that starts from nothing. That
sums them out exactly, once for each class, where a mixture would do so for each pair of classes.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.inference.kalman import (
    NONE_RESERVED,
    KalmanFilter,
    RoundingLog,
    blend_step,
    filter_step,
    open_filter,
)
from twoslice.inference.posterior import CHILD, ONE, PARENTS, Expectations
from twoslice.model.densities import add_log_likelihoods, curve_at, curves_of, fill
from twoslice.model.network import Network

BLOCK, FOLD = 256, 16
NEGLIGIBLE = 1e-14  # a class with no more probability adds nothing to an empty cell's marginal


class _Block(NamedTuple):
    evidence: Floats  # this and the next are of all steps
    ages: Ints
    steps: Ints  # at most BLOCK
    slice_index: int


class _Family(NamedTuple):
    """One variable in a block."""

    cells: Floats  # (columns, BLOCK): as in `Expectations.products`
    rows: Ints  # (BLOCK,): of its conditional, under the first class
    scratch: Floats


@kernel
def weigh_classes(
    network: Network,
    evidence: Floats,
    ages: Ints,
    steps: Ints,
    readings: Ints,
    weights: Floats,
    logs: Floats,
) -> None:
    """Fill in the readings' log-likelihood by class, less the greatest, which goes in `logs`."""
    family = _new_family(network)
    sums = np.empty((weights.shape[1] + 1, BLOCK))  # the last: of readings that no class changes
    for start in range(0, len(steps), BLOCK):
        block = _Block(evidence, ages, steps[start : start + BLOCK], min(ages[steps[start]], 1))
        _weigh_block(network, block, readings, family, sums, weights, logs)


@kernel
def add_families(
    network: Network,
    evidence: Floats,
    ages: Ints,
    steps: Ints,
    marginals: Floats,
    sums: Expectations,
) -> None:
    """For every variable but the class, whose `marginals` are given."""
    classes, family = marginals.shape[1], _new_family(network)
    shares = np.ones((classes + 1, BLOCK))  # the last is for the readings that no class changes
    for start in range(0, len(steps), BLOCK):
        block = _Block(evidence, ages, steps[start : start + BLOCK], min(ages[steps[start]], 1))
        for label in range(classes):
            for index, step in enumerate(block.steps):
                shares[label, index] = marginals[unsigned(step), label]
        for variable in range(len(network.states)):
            if variable != network.target:
                _add_family(network, block, variable, family, shares, sums)


@kernel
def _new_family(network: Network) -> _Family:
    cells = np.ones((PARENTS + network.weights.shape[1], BLOCK))
    return _Family(cells, np.empty(BLOCK, np.int64), np.empty(2 * BLOCK))


@inner_kernel
def _weigh_block(
    network: Network,
    block: _Block,
    readings: Ints,
    family: _Family,
    sums: Floats,
    weights: Floats,
    logs: Floats,
) -> None:
    classes, prior = (
        weights.shape[1],
        network.log_probabilities[network.first_row[0, network.target]],
    )
    for label in range(classes + 1):
        fill(sums[label], 0 if block.slice_index or label == classes else prior[label])
    for variable in readings:
        _weigh_family(network, block, variable, family, sums)
    known, greatest = family.cells[CHILD], family.scratch[: len(block.steps)]
    _read(block, network.target, known)
    fill(greatest, -math.inf)
    for label in range(classes):
        for i in range(len(greatest)):
            excluded = (known[i] >= 0) & (known[i] != label)
            sums[label, i] = total = -math.inf if excluded else sums[label, i]
            greatest[i] = max(greatest[i], total)
    for label in range(classes):
        for i in range(len(greatest)):
            weights[unsigned(block.steps[i]), label] = sums[label, i] - greatest[i]
    for i in range(len(greatest)):
        logs[unsigned(block.steps[i])] = greatest[i] + sums[classes, i]


@inner_kernel
def _weigh_family(
    network: Network, block: _Block, variable: int, family: _Family, sums: Floats
) -> None:
    stride, count = _read_family(network, block, variable, family)
    cells, rows, scratch = family
    end = 0
    while end < len(block.steps):
        start, end = end, _end_of_run(rows, end, len(block.steps))
        values, means = cells[CHILD : PARENTS + count], scratch[start:end]
        for label in range(len(sums) - 1 if stride else 1):
            row, out = rows[start] + label * stride, sums[label if stride else -1, start:end]
            add_log_likelihoods(network, variable, row, values, start, means, out)


@inner_kernel
def _add_family(
    network: Network,
    block: _Block,
    variable: int,
    family: _Family,
    shares: Floats,
    sums: Expectations,
) -> None:
    stride, count = _read_family(network, block, variable, family)
    cells, rows, scratch = family
    offsets = network.continuous_parents[block.slice_index, variable]
    for i in range(len(block.steps)):
        cells[ONE, i] = 0 if math.isnan(cells[CHILD, i]) else 1
    for column in range(CHILD, PARENTS + count):
        offset = variable if column == CHILD else offsets[column - PARENTS]
        is_curve = column >= PARENTS + network.continuous_counts[block.slice_index, variable]
        centre = (
            0
            if network.states[variable] or is_curve
            else sums.centres[offset % len(network.states)]
        )
        for i in range(len(block.steps)):
            cells[column, i] = cells[column, i] - centre if cells[ONE, i] else 0
    end = 0
    while end < len(block.steps):
        start, end = end, _end_of_run(rows, end, len(block.steps))
        labels, by_label = len(shares) - 1 if stride else 1, shares[0 if stride else -1 :]
        if network.states[variable]:
            for label in range(labels):
                counts = sums.counts[rows[start] + label * stride]
                for i in range(start, end):
                    counts[unsigned(int(cells[CHILD, i]))] += by_label[label, i] * cells[ONE, i]
            continue
        for a in range(ONE, PARENTS + count):
            for b in range(a + 1):
                first, second = cells[a, start:end], cells[b, start:end]
                products = scratch[start:end]
                for i in range(len(products)):
                    products[i] = first[i] * second[i]
                for label in range(labels):
                    total = _dot(products, by_label[label, start:end], scratch[BLOCK:])
                    sums.products[rows[start] + label * stride, a, b] += total


@inner_kernel
def _read_family(
    network: Network, block: _Block, variable: int, family: _Family
) -> tuple[int, int]:
    """Returns how far one class's row lies from the next's, and how many terms a row has."""
    slice_index, size, stride = block.slice_index, len(network.states), 0
    cells, rows, scratch = family
    fill(rows[: len(block.steps)], 0)
    _read(block, variable, cells[CHILD])
    for position in range(network.discrete_counts[slice_index, variable]):
        offset = network.discrete_parents[slice_index, variable, position]
        radix, is_class = network.states[offset % size], offset == network.target
        stride = stride * radix + int(is_class)
        if not is_class:
            _read_parent(block, offset, scratch, cells[CHILD])
        for i in range(len(block.steps)):
            rows[i] = rows[i] * radix + (int(scratch[i]) if not is_class and scratch[i] > 0 else 0)
    first = network.first_row[slice_index, variable]
    count = network.continuous_counts[slice_index, variable]
    for i in range(len(block.steps)):
        rows[i] += first
    for position in range(count):
        offset = network.continuous_parents[slice_index, variable, position]
        _read_parent(block, offset, cells[PARENTS + position], cells[CHILD])
    first, end, shift = curves_of(network, slice_index, variable)
    for curve in range(first, end):
        for i, step in enumerate(block.steps):
            age = block.ages[step]
            values = block.evidence[step - age :].reshape(-1)
            cells[PARENTS + curve + shift, i] = curve_at(
                network, age * size, variable, curve, values
            )
    return stride, count + end - first


@inner_kernel
def _read_parent(block: _Block, offset: int, out: Floats, child: Floats) -> None:
    """Where it is empty, so becomes the child."""
    _read(block, offset, out)
    for i in range(len(block.steps)):
        child[i] = math.nan if math.isnan(out[i]) else child[i]


@inner_kernel
def _read(block: _Block, offset: int, out: Floats) -> None:
    """A cell before the first step is read as the first step's."""
    evidence, ages, steps, _ = block
    back, variable = divmod(offset, evidence.shape[1])
    for i in range(len(steps)):
        step = unsigned(steps[i])
        earlier = step - min(-back, ages[step]) if back else step
        out[i] = evidence[unsigned(earlier), unsigned(variable)]


@inner_kernel
def _end_of_run(rows: Ints, start: int, count: int) -> int:
    end, changes = start + 1, start > 0
    for i in range(0 if start else count):  # most blocks are one run, and this loop vectorises
        changes |= rows[i] != rows[0]
    if not changes:
        return count
    while end < count and rows[unsigned(end)] == rows[unsigned(start)]:
        end += 1
    return end


@inner_kernel
def _dot(a: Floats, b: Floats, lanes: Floats) -> float:
    """The compiler may not reorder a sum, so it vectorises only sums that run side by side."""
    width, total = len(a) // FOLD, 0.0
    for lane in range(width):
        part = 0.0
        for turn in range(FOLD):
            part += a[unsigned(turn * width) + lane] * b[unsigned(turn * width) + lane]
        lanes[lane] = part
    for lane in range(width):
        total += lanes[lane]
    for i in range(FOLD * width, len(a)):
        total += a[i] * b[i]
    return total


@kernel
def weigh_holes(
    network: Network,
    rounding_log: RoundingLog,
    evidence: Floats,
    steps: Ints,
    weights: Floats,
    logs: Floats,
) -> None:
    """As `weigh_classes`, for steps of one sequence."""
    no_cells = np.empty(0, np.int64)
    for step in steps:
        kalman = open_filter(network, rounding_log, evidence, step, no_cells, NONE_RESERVED)
        known = evidence[step, network.target]
        for label in range(weights.shape[1]):
            excluded = known >= 0 and known != label
            weight = -math.inf if excluded else _weigh_class(network, kalman, label)
            weights[step, label] = -math.inf if math.isnan(weight) else weight  # NaN is an overflow
        by_class = weights[step]
        logs[step] = by_class.max()
        by_class -= logs[step]


@kernel
def fill_holes(
    network: Network,
    rounding_log: RoundingLog,
    evidence: Floats,
    steps: Ints,
    classes: Floats,
    starts: Ints,
    marginals: Floats,
) -> None:
    """From the class's marginals to a `Posterior`'s, which must be zeros at these steps."""
    no_cells = np.empty(0, np.int64)
    for step in steps:
        kalman = open_filter(network, rounding_log, evidence, step, no_cells, NONE_RESERVED)
        total = 0.0
        for label, mass in enumerate(classes[step]):
            if mass > NEGLIGIBLE:
                total += mass
                _weigh_class(network, kalman, label)
                blend_step(network, kalman, starts, mass / total, marginals[step])


@inner_kernel
def _weigh_class(network: Network, kalman: KalmanFilter, label: int) -> float:
    """Filter the step under one class. A first step's log-likelihood includes the prior."""
    cell = kalman.base + network.target
    # Any earlier class will do, as its effect is undone below.
    kalman.values[cell - len(network.states)], kalman.values[cell] = 0, label
    joint = filter_step(network, kalman, NONE_RESERVED)
    change = network.log_probabilities[network.first_row[1, network.target], label]
    return joint - change if kalman.slice_index else joint
