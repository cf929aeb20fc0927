"""Reading a variable's conditional: the row that its discrete parents pick, and its residual.

`values` holds cells, and the variable's step begins at the cell `base`. The sampler has versions
whose innermost loops run over the samples: they vectorise, which a call for each sample does not.
"""

import math

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, unsigned
from twoslice.model.gaussian import residual
from twoslice.model.lags import cell_at, variable_at
from twoslice.model.network import Network

AGREEMENT = 1e-9  # a determined reading may be off by this share of the terms that determine it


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
def rows_of_samples(
    network: Network, slice_index: int, base: int, variable: int, values: Floats, rows: Ints
) -> slice:
    """Returns the variable's rows, and puts each sample's place among them in `rows`."""
    fill(rows, 0)
    first, count = network.first_row[slice_index, variable], 1
    for position in range(network.discrete_counts[slice_index, variable]):
        offset = network.discrete_parents[slice_index, variable, position]
        parent = values[cell_at(base, offset, len(network.states)) % len(values)]
        radix = np.uint32(network.states[variable_at(offset, len(network.states))])
        count *= int(radix)
        for sample in range(len(rows)):
            rows[sample] = rows[sample] * radix + np.int32(parent[sample])
    return slice(first, first + count)


def probability_table(network: Network, slice_index: int, variable: int) -> Floats:
    """A discrete variable's rows, with an axis for each parent and a last one for itself."""
    own = slice_index, variable
    shape = network.states[
        network.discrete_parents[own][: network.discrete_counts[own]] % len(network.states)
    ]
    rows = network.probabilities[network.first_row[own] :][: shape.prod()]
    return rows[:, : network.states[variable]].reshape(*shape, -1)


@inner_kernel
def residual_of(
    network: Network, slice_index: int, base: int, variable: int, row: int, values: Floats
) -> float:
    count, offsets = (
        network.continuous_counts[slice_index, variable],
        network.continuous_parents[0, 0, :0],
    )
    if count:  # slicing takes a fifth of the time of a reading with no continuous parent
        offsets = network.continuous_parents[slice_index, variable, :count]
    return residual(values, base, variable, network.intercepts[row], network.weights[row], offsets)


@inner_kernel
def rounding_of(
    network: Network, slice_index: int, base: int, variable: int, row: int, values: Floats
) -> float:
    """The largest residual that is put down to rounding, in a row of variance 0."""
    magnitude = network.magnitudes[row]
    for position in range(network.continuous_counts[slice_index, variable]):
        parent = values[
            unsigned(base + network.continuous_parents[slice_index, variable, position])
        ]
        magnitude += abs(network.weights[row, position] * parent)
    return AGREEMENT * magnitude


@inner_kernel
def log_agreement(error: float, rounding: float) -> float:
    """The log probability of a reading that is determined."""
    return 0.0 if abs(error) <= rounding else -math.inf


@inner_kernel
def predict_samples(
    network: Network, own: slice, rows: Ints, offsets: Ints, base: int, values: Floats, out: Floats
) -> None:
    """Put what `residual` subtracts in `out[0]`, for each sample. `out[1]` is scratch."""
    means, weights = out[0][: len(rows)], out[1][: len(rows)]
    look_up(network.intercepts[own], rows, means)
    for position in range(len(offsets)):
        parent = values[cell_at(base, offsets[position], len(network.states)) % len(values)]
        look_up(network.weights[own, position], rows, weights)
        for sample in range(len(rows)):
            means[sample] += weights[sample] * parent[sample]


@inner_kernel
def log_density(log_peak: float, deviation: float, error: float) -> float:
    score = error / deviation
    return log_peak - 0.5 * score * score


@inner_kernel
def look_up(by_row: Floats, rows: Ints, by_sample: Floats) -> None:
    last = len(by_row) - 1
    if last == 0:
        fill(by_sample, by_row[0])
    elif last < 4:
        # Choosing among registers is several times as fast as gathering from memory.
        a, b, c, d = by_row[0], by_row[1], by_row[min(2, last)], by_row[last]
        for sample in range(len(rows)):
            row = rows[sample]
            by_sample[sample] = a if row == 0 else b if row == 1 else c if row == 2 else d
    else:
        for sample in range(len(rows)):
            by_sample[sample] = by_row[rows[sample]]


@inner_kernel
def fill(by_sample: Floats | Ints, value: float) -> None:
    for sample in range(len(by_sample)):
        by_sample[sample] = value
