"""The log density (the paper's Equation 1) as a sum of terms, for `variational`.

There is a term for each row of each cell's conditional that the readings leave open. It applies if
some discrete cells are in given states, and is then a constant minus half a squared residual. Under
mean field, the chance that it applies is a product of entries of one flat array, `marginals`. That
has `width` entries for each cell, and then each step's joint of the previous and the present class.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.model.densities import cell_at, put, residual_of, row_of
from twoslice.model.network import NO_CLASS, Network

# Mean field starts from uniform beliefs, under which one log 0 would rule out every state.
LEAST_PROBABILITY = 1e-12


class Sparse(NamedTuple):
    """Entries `starts[i]:starts[i + 1]` are row i."""

    starts: Ints
    columns: Ints
    values: Floats


class Terms(NamedTuple):
    constants: Floats
    residuals: Floats  # in standard deviations, at the cells' current means
    conditions: Sparse  # by term: its marginals
    by_marginal: Sparse  # the transpose
    slopes: Sparse  # by continuous cell: its coefficient in each term's residual


@kernel
def build_terms(network: Network, values: Floats, free: Bools, width: int) -> Terms:
    """`values` is padded, and has each cell's reading or first mean.

    The `free` cells, those of the class and the hidden ones, are overwritten if discrete.
    """
    states, size = network.states, len(network.states)
    start = (network.depth - 1) * size
    steps = (len(values) - start) // size
    classes = 1 if network.target == NO_CLASS else states[network.target]
    pairs_start = steps * size * width
    constants, residuals = [0.0][:0], [0.0][:0]
    conditions, slopes = [(0, 0, 0.0)][:0], [(0, 0, 0.0)][:0]  # empty, but typed for numba
    for cell in range(steps * size):
        step, variable = divmod(cell, size)
        slice_index, base = min(step, 1), step * size
        count = network.discrete_counts[slice_index, variable]
        discrete_parents = network.discrete_parents[slice_index, variable, :count]
        scope = np.append(discrete_parents, variable) if states[variable] else discrete_parents
        scope = _distinct_cells(scope, base, size) if 0 < step < network.depth else scope
        scope = scope[free[base + scope]]
        paired = network.target in scope and network.target - size in scope
        for combination in range(states[scope % size].prod()):
            term, rest, pair = len(constants), combination, 0
            for offset in scope[::-1]:
                rest, state = divmod(rest, int(states[offset % size]))
                put(values, start + base + offset, state, start, size)
                if paired and offset % size == network.target:
                    pair += state * (classes if offset < 0 else 1)
                else:
                    conditions.append((term, (base + offset) * width + state, 1.0))
            if paired:
                conditions.append((term, pairs_start + step * classes**2 + pair, 1.0))

            row = row_of(network, slice_index, start + base, variable, values)
            if states[variable]:
                probability = network.probabilities[row, int(values[start + cell])]
                constants.append(math.log(max(probability, LEAST_PROBABILITY)))
                residuals.append(0.0)
                continue
            scale = 1 / network.deviations[row]
            constants.append(network.log_peaks[row])
            error = residual_of(network, slice_index, start + base, variable, row, values)
            residuals.append(scale * error)
            slopes.append((cell, term, scale))
            for position in range(network.continuous_counts[slice_index, variable]):
                offset = network.continuous_parents[slice_index, variable, position]
                if network.weights[row, position]:
                    parent = cell_at(base, offset, size)
                    slopes.append((parent, term, -network.weights[row, position] * scale))
    transposed = [(marginal, term, one) for term, marginal, one in conditions]
    return Terms(
        np.array(constants),
        np.array(residuals),
        _sparse(conditions, len(constants)),
        _sparse(transposed, pairs_start + steps * classes**2),
        _sparse(slopes, steps * size),
    )


@kernel
def _distinct_cells(offsets: Ints, base: int, size: int) -> Ints:
    """The offsets, each only once, after those before the first step are moved to it."""
    distinct, count = np.empty(len(offsets), np.int64), 0
    for offset in offsets:
        distinct[count] = cell_at(base, offset, size) - base
        count += distinct[count] not in distinct[:count]
    return distinct[:count]


@kernel
def _sparse(entries: list[tuple[int, int, float]], rows: int) -> Sparse:
    """Entries in the same place must follow each other in their row. The last gets their sum."""
    counts = np.zeros(rows + 1, np.int64)
    for row, _, _ in entries:
        counts[row + 1] += 1
    sparse = Sparse(counts.cumsum(), np.empty(len(entries), np.uint32), np.empty(len(entries)))
    free = sparse.starts.copy()
    for row, column, value in entries:
        place = free[row]
        sparse.columns[place], sparse.values[place] = column, value
        if place > sparse.starts[row] and sparse.columns[place - 1] == column:
            sparse.values[place] += sparse.values[place - 1]
            sparse.values[place - 1] = 0
        free[row] += 1
    return sparse
