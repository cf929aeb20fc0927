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

from twoslice.compute import Floats, Ints, inner_kernel, unsigned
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
def mean_of(
    network: Network, slice_index: int, base: int, variable: int, row: int, values: Floats
) -> float:
    mean = network.intercepts[row]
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
    parent's. `means` is scratch.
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
