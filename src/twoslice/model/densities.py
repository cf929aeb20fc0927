"""How kernels read a conditional: its parents' cells, the row that they pick, and its density.

`values` holds cells, and the variable's step begins at the cell `base`. A parent that lies before
the first step is read as the first step's value. Either `cell_at` redirects each reading, or the
cells are *padded*: copies of the first step stand before it, and `put` keeps them alike.

The sampler and the chain have versions whose innermost loops run over many samples or steps. Those
vectorise, which a call for each does not.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twoslice.compute import Floats, Ints, inner_kernel, large_inner_kernel, unsigned
from twoslice.model.network import Network

AGREEMENT = 1e-9  # a determined reading may be off by this share of the terms that determine it


@inner_kernel
def variable_at(offset: int, size: int) -> int:
    """A parent's variable, as an index that may be negative. Lags 0 and 1 need no division."""
    return offset if offset >= -size else offset % size


@inner_kernel
def cell_at(base: int, offset: int, size: int) -> int:
    return base + offset if base + offset >= 0 else offset % size


def padded(network: Network, table: NDArray[Any]) -> NDArray[Any]:
    """A new flat array, from shape (steps, variables). The second step reaches back furthest."""
    return np.concatenate([table[:1].repeat(network.depth - 1, axis=0), table]).ravel()


def recent_sums(values: NDArray[Any], length: int) -> NDArray[Any]:
    """For each step, the sum over it and the `length - 1` steps before."""
    if length == 1:
        return values
    totals = values.cumsum()
    totals[length:] = totals[length:] - totals[:-length]
    return totals


@inner_kernel
def put(cells: Floats | Ints, cell: int, value: float, start: int, size: int) -> None:
    """Set a cell, with its copies if it is in the first step, which begins at the cell `start`."""
    cells[unsigned(cell)] = value
    while size <= cell < start + size:
        cell -= size
        cells[unsigned(cell)] = value


@inner_kernel
def row_of(network: Network, slice_index: int, base: int, variable: int, values: Floats) -> int:
    """The discrete parents' states are the digits of the row's number."""
    row = 0
    for position in range(network.discrete_counts[slice_index, variable]):
        offset = network.discrete_parents[slice_index, variable, position]
        radix = network.states[variable_at(offset, len(network.states))]
        row = row * radix + int(values[unsigned(base + offset)])
    return unsigned(row + network.first_row[slice_index, variable])


@inner_kernel
def row_span(network: Network, slice_index: int, variable: int) -> slice:
    """All the rows of the variable's conditional."""
    first, count = network.first_row[slice_index, variable], 1
    for position in range(network.discrete_counts[slice_index, variable]):
        offset = network.discrete_parents[slice_index, variable, position]
        count *= network.states[variable_at(offset, len(network.states))]
    return slice(first, first + count)


@inner_kernel
def term_of(network: Network, row: int, position: int, parent: float) -> float:
    """What a continuous parent with this value adds to the mean."""
    return network.weights[row, position] * parent


@inner_kernel
def curves_of(network: Network, slice_index: int, variable: int) -> tuple[int, int, int]:
    """Its first curve, the end of them, and the step from a curve's number to its weight's."""
    first, end = network.curve_spans[variable, 0], network.curve_spans[variable, 1]
    return first, end if slice_index else first, network.continuous_counts[1, variable] - first


@large_inner_kernel
def interpolate(points: Floats, value: float) -> float:
    low, high = 0, points.shape[1] - 1
    if not points[0, low] < value < points[0, high]:
        return value if math.isnan(value) else points[1, low if value <= points[0, low] else high]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if value < points[0, middle] else (middle, high)
    share = (value - points[0, low]) / (points[0, high] - points[0, low])
    return points[1, low] + share * (points[1, high] - points[1, low])


@inner_kernel
def curve_cell(network: Network, base: int, variable: int, position: int, cells: int) -> int:
    """Of a parent, among so many cells that wrap around."""
    cell = cell_at(base, network.continuous_parents[1, variable, position], len(network.states))
    return cell if cell < cells else cell % cells


@inner_kernel
def argument_of(network: Network, base: int, variable: int, parents: Ints, values: Floats) -> float:
    """Where one side of a curve is read. `parents` is its entry of `curve_parents`."""
    value = values[curve_cell(network, base, variable, parents[0], len(values))]
    if parents[1] >= 0:
        value -= values[curve_cell(network, base, variable, parents[1], len(values))]
    return value


@inner_kernel
def curve_at(network: Network, base: int, variable: int, curve: int, values: Floats) -> float:
    height = 1.0
    for side, parents in enumerate(network.curve_parents[curve]):
        if parents[0] >= 0:
            argument = argument_of(network, base, variable, parents, values)
            height *= interpolate(network.curve_points[curve, side], argument)
    return height


@inner_kernel
def bend_of(
    network: Network, slice_index: int, base: int, variable: int, row: int, values: Floats
) -> float:
    """What the curves add to the mean."""
    (first, end, shift), total = curves_of(network, slice_index, variable), 0.0
    for curve in range(first, end):
        total += term_of(
            network, row, curve + shift, curve_at(network, base, variable, curve, values)
        )
    return total


@inner_kernel
def mean_of(
    network: Network, slice_index: int, base: int, variable: int, row: int, values: Floats
) -> float:
    mean = network.intercepts[row] + bend_of(network, slice_index, base, variable, row, values)
    for position in range(network.continuous_counts[slice_index, variable]):
        cell = base + network.continuous_parents[slice_index, variable, position]
        mean += term_of(network, row, position, values[unsigned(cell)])
    return mean


@inner_kernel
def residual_of(
    network: Network, slice_index: int, base: int, variable: int, row: int, values: Floats
) -> float:
    mean = mean_of(network, slice_index, base, variable, row, values)
    return values[unsigned(base + variable)] - mean


@inner_kernel
def rounding_of(
    network: Network, slice_index: int, base: int, variable: int, row: int, values: Floats
) -> float:
    """The largest residual that is put down to rounding, in a row of variance 0."""
    magnitude = network.magnitudes[row]
    magnitude += abs(bend_of(network, slice_index, base, variable, row, values))
    for position in range(network.continuous_counts[slice_index, variable]):
        cell = base + network.continuous_parents[slice_index, variable, position]
        magnitude += abs(term_of(network, row, position, values[unsigned(cell)]))
    return AGREEMENT * magnitude


@inner_kernel
def log_agreement(error: float, rounding: float) -> float:
    """The log probability of a reading that is determined."""
    return 0.0 if abs(error) <= rounding else -math.inf


@inner_kernel
def log_density(log_peak: float, deviation: float, error: float) -> float:
    score = error / deviation
    return log_peak - 0.5 * score * score


@inner_kernel
def surprise_of(network: Network, row: int, state: int) -> float:
    """For a discrete reading: the residual of a Gaussian one that is as far below its peak."""
    peak = -math.inf
    for log_probability in network.log_probabilities[row]:
        peak = max(peak, log_probability)
    return math.sqrt(2 * (peak - network.log_probabilities[row, state]))


@inner_kernel
def add_log_likelihoods(
    network: Network,
    variable: int,
    row: int,
    family: Floats,
    first: int,
    means: Floats,
    out: Floats,
) -> None:
    """For several steps that pick this row. An empty reading adds nothing to `out`.

    From the column `first` on, `family` has the variable's values, and below those each continuous
    parent's and each curve's. `means` is scratch.
    """
    values = family[0, first : first + len(out)]
    if network.states[variable]:
        for i in range(len(out)):
            if not math.isnan(values[i]):
                out[i] += network.log_probabilities[row, unsigned(int(values[i]))]
        return
    fill(means, network.intercepts[row])
    for position in range(len(family) - 1):
        parent = family[1 + position, first : first + len(out)]
        for i in range(len(out)):
            means[i] += term_of(network, row, position, parent[i])
    peak, deviation = network.log_peaks[row], network.deviations[row]
    if deviation:
        for i in range(len(out)):
            density = log_density(peak, deviation, values[i] - means[i])
            out[i] += 0 if math.isnan(values[i]) else density
        return
    for i in range(len(out)):
        magnitude = network.magnitudes[row]
        for position in range(len(family) - 1):
            magnitude += abs(term_of(network, row, position, family[1 + position, first + i]))
        if not math.isnan(values[i]):
            out[i] += log_agreement(values[i] - means[i], AGREEMENT * magnitude)


@inner_kernel
def rows_of_samples(
    network: Network, slice_index: int, base: int, variable: int, values: Floats, picks: Ints
) -> slice:
    """Returns the variable's rows, and puts each sample's place among them in `picks`."""
    fill(picks, 0)
    for position in range(network.discrete_counts[slice_index, variable]):
        offset = network.discrete_parents[slice_index, variable, position]
        parent = values[cell_at(base, offset, len(network.states)) % len(values)]
        radix = np.uint32(network.states[variable_at(offset, len(network.states))])
        for sample in range(len(picks)):
            picks[sample] = picks[sample] * radix + np.int32(parent[sample])
    return row_span(network, slice_index, variable)


@inner_kernel
def predict_samples(
    network: Network,
    slice_index: int,
    base: int,
    variable: int,
    values: Floats,
    picks: Ints,
    out: Floats,
) -> None:
    """Put each sample's mean in `out[0]`, after `rows_of_samples`. `out[1]` is scratch."""
    means, weights = out[0][: len(picks)], out[1][: len(picks)]
    rows = row_span(network, slice_index, variable)
    look_up(network.intercepts[rows], picks, means)
    for position in range(network.continuous_counts[slice_index, variable]):
        offset = network.continuous_parents[slice_index, variable, position]
        parent = values[cell_at(base, offset, len(network.states)) % len(values)]
        look_up(network.weights[rows, position], picks, weights)
        for sample in range(len(picks)):
            means[sample] += weights[sample] * parent[sample]
    first, end, shift = curves_of(network, slice_index, variable)
    for curve in range(first, end):
        look_up(network.weights[rows, curve + shift], picks, weights)
        for side, positions in enumerate(network.curve_parents[curve]):
            position, less = positions[0], positions[1]
            cells = values[curve_cell(network, base, variable, position, len(values))]
            others = values[curve_cell(network, base, variable, less, len(values))]
            for sample in range(len(picks) if position >= 0 else 0):
                argument = cells[sample] - (others[sample] if less >= 0 else 0.0)
                weights[sample] *= interpolate(network.curve_points[curve, side], argument)
        for sample in range(len(picks)):
            means[sample] += weights[sample]


@inner_kernel
def look_up(by_row: Floats, picks: Ints, by_sample: Floats) -> None:
    last = len(by_row) - 1
    if last == 0:
        fill(by_sample, by_row[0])
    elif last < 4:
        # Choosing among registers is several times as fast as gathering from memory.
        a, b, c, d = by_row[0], by_row[1], by_row[min(2, last)], by_row[last]
        for sample in range(len(picks)):
            row = picks[sample]
            by_sample[sample] = a if row == 0 else b if row == 1 else c if row == 2 else d
    else:
        for sample in range(len(picks)):
            by_sample[sample] = by_row[picks[sample]]


@inner_kernel
def fill(by_sample: Floats | Ints, value: float) -> None:
    for sample in range(len(by_sample)):
        by_sample[sample] = value
