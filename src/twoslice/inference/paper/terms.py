"""The unrolled log density as a sum of terms, one for each row of each cell's conditional.

A term holds if some discrete cells are in given states, and is then a constant minus half a
squared residual. Under mean field, the chance that it holds is a product of *marginals*: entries
of one flat array. That array is `Beliefs.cells`, and then for each step the joint of the previous
and the present class, which a block can make dependent.
"""

import math
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel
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
    offsets: Floats  # the residual when every continuous cell is 0
    conditions: Sparse  # by term: its marginals
    by_marginal: Sparse  # the transpose
    slopes: Sparse  # by continuous cell: its coefficient in each term's residual


@kernel
def unroll(network: Network, steps: int, width: int) -> Terms:
    """`width` is the last dimension of `Beliefs.cells`."""
    states, size = network.states, len(network.states)
    classes = 1 if network.target == NO_CLASS else states[network.target]
    pairs_start = steps * size * width
    constants, offsets = [0.0][:0], [0.0][:0]
    conditions, slopes = [(0, 0, 0.0)][:0], [(0, 0, 0.0)][:0]
    for cell in range(steps * size):
        step, variable = divmod(cell, size)
        part, base = min(step, 1), step * size
        given = network.given[part, variable, : network.given_count[part, variable]]
        inputs = network.inputs[part, variable, : network.input_count[part, variable]]
        scope = np.append(given, variable) if states[variable] else given
        paired = network.target in scope and network.target - size in scope
        for combination in range(states[scope].prod()):
            term, rest, pair = len(constants), combination, 0
            for offset in scope[::-1]:
                rest, state = divmod(rest, int(states[offset]))
                if paired and offset % size == network.target:
                    pair += state * (classes if offset < 0 else 1)
                else:
                    conditions.append((term, (base + offset) * width + state, 1.0))
            if paired:
                conditions.append((term, pairs_start + step * classes**2 + pair, 1.0))

            row, state = divmod(combination, max(states[variable], 1))
            row += network.first_row[part, variable]
            if states[variable]:
                constants.append(
                    math.log(max(network.probabilities[row, state], LEAST_PROBABILITY))
                )
                offsets.append(0.0)
                continue
            scale = 1 / network.deviations[row]
            constants.append(network.log_peaks[row])
            offsets.append(-network.intercepts[row] * scale)
            slopes.append((cell, term, scale))
            for position, offset in enumerate(inputs):
                if network.weights[row, position]:
                    slopes.append((base + offset, term, -network.weights[row, position] * scale))
    transposed = [(marginal, term, one) for term, marginal, one in conditions]
    return Terms(
        np.array(constants),
        np.array(offsets),
        _sparse(conditions, len(constants)),
        _sparse(transposed, pairs_start + steps * classes**2),
        _sparse(slopes, steps * size),
    )


@kernel
def _sparse(entries: list[tuple[int, int, float]], rows: int) -> Sparse:
    counts = np.zeros(rows + 1, np.int64)
    for row, _, _ in entries:
        counts[row + 1] += 1
    sparse = Sparse(counts.cumsum(), np.empty(len(entries), np.uint32), np.empty(len(entries)))
    free = sparse.starts.copy()
    for row, column, value in entries:
        sparse.columns[free[row]], sparse.values[free[row]] = column, value
        free[row] += 1
    return sparse
