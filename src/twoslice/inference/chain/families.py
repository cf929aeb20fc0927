"""Each reading given its parents, under each class: its likelihood, and its sums for EM.

`steps` are all first steps, or all later ones. They are taken a block at a time, and the innermost
loops run over those that share a row of the conditional, so that they vectorise. A reading is left
out if it is empty, which sums it out if it has no children, or if a continuous parent is.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.inference.expectations import INPUTS, ONE, OWN, Expectations
from twoslice.model.conditionals import AGREEMENT, fill, log_agreement, log_density
from twoslice.model.network import Network

BLOCK, FOLD = 256, 16


class _Family(NamedTuple):
    """One variable in a block of steps."""

    cells: Floats  # (columns, BLOCK): as in `Expectations.products`
    rows: Ints  # (BLOCK,): of its conditional, under the first class
    scratch: Floats


@kernel
def weigh_classes(
    network: Network, evidence: Floats, ages: Ints, steps: Ints, weights: Floats, logs: Floats
) -> None:
    """Fill in each step's log-likelihood by class, less the greatest, which goes in `logs`."""
    target, classes, family = network.target, weights.shape[1], _new_family(network)
    sums = np.empty((classes + 1, BLOCK))  # the last is of the readings that no class changes
    for start in range(0, len(steps), BLOCK):
        block = steps[start : start + BLOCK]
        slice_index, sums[:] = min(ages[block[0]], 1), 0
        for label in range(0 if slice_index else classes):
            sums[label] = network.log_probabilities[network.first_row[0, target], label]
        for variable in range(len(network.states)):
            if variable != target:
                _weigh_family(network, evidence, ages, block, variable, family, sums)
        for index, step in enumerate(block):
            known, greatest = evidence[step, target], -math.inf
            for label in range(classes):
                if known >= 0 and known != label:
                    sums[label, index] = -math.inf
                greatest = max(greatest, sums[label, index])
            for label in range(classes):
                weights[unsigned(step), label] = sums[label, index] - greatest
            logs[unsigned(step)] = greatest + sums[classes, index]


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
        block = steps[start : start + BLOCK]
        for label in range(classes):
            for index, step in enumerate(block):
                shares[label, index] = marginals[unsigned(step), label]
        for variable in range(len(network.states)):
            if variable != network.target:
                _add_family(network, evidence, ages, block, variable, family, shares, sums)


@kernel
def _new_family(network: Network) -> _Family:
    cells = np.ones((INPUTS + network.weights.shape[1], BLOCK))
    return _Family(cells, np.empty(BLOCK, np.int64), np.empty(2 * BLOCK))


@inner_kernel
def _weigh_family(
    network: Network,
    evidence: Floats,
    ages: Ints,
    block: Ints,
    variable: int,
    family: _Family,
    sums: Floats,
) -> None:
    stride, inputs = _read_family(network, evidence, ages, block, variable, family)
    cells, rows, scratch = family
    end = 0
    while end < len(block):
        start, end = end, _end_of_run(rows, end, len(block))
        values, means = cells[OWN, start:end], scratch[start:end]
        for label in range(len(sums) - 1 if stride else 1):
            row, out = rows[start] + label * stride, sums[label if stride else -1, start:end]
            if network.states[variable]:
                for i in range(len(out)):
                    if not math.isnan(values[i]):
                        out[i] += network.log_probabilities[row, unsigned(int(values[i]))]
                continue
            fill(means, network.intercepts[row])
            for position in range(inputs):
                weight, parent = network.weights[row, position], cells[INPUTS + position, start:end]
                for i in range(len(out)):
                    means[i] += weight * parent[i]
            peak, deviation = network.log_peaks[row], network.deviations[row]
            if deviation:
                for i in range(len(out)):
                    density = log_density(peak, deviation, values[i] - means[i])
                    out[i] += 0 if math.isnan(values[i]) else density
                continue
            for i in range(len(out)):
                size = network.magnitudes[row]
                for position in range(inputs):
                    size += abs(
                        network.weights[row, position] * cells[INPUTS + position, start + i]
                    )
                if not math.isnan(values[i]):
                    out[i] += log_agreement(values[i] - means[i], AGREEMENT * size)


@inner_kernel
def _add_family(
    network: Network,
    evidence: Floats,
    ages: Ints,
    block: Ints,
    variable: int,
    family: _Family,
    shares: Floats,
    sums: Expectations,
) -> None:
    stride, inputs = _read_family(network, evidence, ages, block, variable, family)
    cells, rows, scratch = family
    offsets = network.continuous_parents[min(ages[block[0]], 1), variable]
    for i in range(len(block)):
        cells[ONE, i] = 0 if math.isnan(cells[OWN, i]) else 1
    for column in range(OWN, INPUTS + inputs):
        offset = variable if column == OWN else offsets[column - INPUTS]
        centre = 0 if network.states[variable] else sums.centres[offset % len(network.states)]
        for i in range(len(block)):
            cells[column, i] = cells[column, i] - centre if cells[ONE, i] else 0
    end = 0
    while end < len(block):
        start, end = end, _end_of_run(rows, end, len(block))
        labels, own = len(shares) - 1 if stride else 1, shares[0 if stride else -1 :]
        if network.states[variable]:
            for label in range(labels):
                counts = sums.counts[rows[start] + label * stride]
                for i in range(start, end):
                    counts[unsigned(int(cells[OWN, i]))] += own[label, i] * cells[ONE, i]
            continue
        for a in range(ONE, INPUTS + inputs):
            for b in range(a + 1):
                products, first, second = (
                    scratch[start:end],
                    cells[a, start:end],
                    cells[b, start:end],
                )
                for i in range(len(products)):
                    products[i] = first[i] * second[i]
                for label in range(labels):
                    total = _dot(products, own[label, start:end], scratch[BLOCK:])
                    sums.products[rows[start] + label * stride, a, b] += total


@inner_kernel
def _read_family(
    network: Network, evidence: Floats, ages: Ints, block: Ints, variable: int, family: _Family
) -> tuple[int, int]:
    """Returns how far one class's row lies from the next's, and the number of inputs."""
    slice_index, size, stride = min(ages[block[0]], 1), len(network.states), 0
    cells, rows, scratch = family
    fill(rows[: len(block)], 0)
    for offset in network.discrete_parents[
        slice_index, variable, : network.discrete_counts[slice_index, variable]
    ]:
        radix, is_class = network.states[offset % size], offset == network.target
        stride = stride * radix + int(is_class)
        if not is_class:
            _read(evidence, ages, block, offset, scratch)
        for i in range(len(block)):
            rows[i] = rows[i] * radix + (0 if is_class else int(scratch[i]))
    first, inputs = (
        network.first_row[slice_index, variable],
        network.continuous_counts[slice_index, variable],
    )
    for i in range(len(block)):
        rows[i] += first
    _read(evidence, ages, block, variable, cells[OWN])
    for position in range(inputs):
        offset = network.continuous_parents[slice_index, variable, position]
        _read(evidence, ages, block, offset, cells[INPUTS + position])
        for i in range(len(block)):
            cells[OWN, i] = math.nan if math.isnan(cells[INPUTS + position, i]) else cells[OWN, i]
    return stride, inputs


@inner_kernel
def _read(evidence: Floats, ages: Ints, block: Ints, offset: int, out: Floats) -> None:
    """A cell before the first step is read as the first step's."""
    back, variable = divmod(offset, evidence.shape[1])
    for i in range(len(block)):
        step = unsigned(block[i])
        out[i] = evidence[
            unsigned(step - min(-back, ages[step]) if back else step), unsigned(variable)
        ]


@inner_kernel
def _end_of_run(rows: Ints, start: int, count: int) -> int:
    end = start + 1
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
