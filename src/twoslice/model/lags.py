"""Parents in earlier steps. One that lies before the first step is read as the first step's value.

Kernels do that in one of two ways. `cell_at` redirects each reading. Or the cells are *padded*:
copies of the first step stand before it, and `put` keeps them alike.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twoslice.compute import Floats, Ints, inner_kernel, unsigned
from twoslice.model.network import Network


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


@inner_kernel
def put(cells: Floats | Ints, cell: int, value: float, start: int, size: int) -> None:
    """Set a cell, with its copies if it is in the first step, which begins at the cell `start`."""
    cells[unsigned(cell)] = value
    while size <= cell < start + size:
        cell -= size
        cells[unsigned(cell)] = value


@inner_kernel
def fill_lagged(network: Network, evidence: Floats, step: int, values: Floats) -> None:
    """Copy in the step's lagged parents, and no other cell. The step is the last of `values`."""
    size = evidence.shape[1]
    for parent in range(len(network.lagged)):
        variable, lag = unsigned(network.lagged[parent, 0]), network.lagged[parent, 1]
        cell = unsigned((network.depth - lag) * size + variable)
        values[cell] = evidence[max(step - lag, 0), variable]


def recent_sums(values: NDArray[Any], length: int) -> NDArray[Any]:
    """For each step, the sum over it and the `length - 1` steps before."""
    if length == 1:
        return values
    totals = values.cumsum()
    totals[length:] = totals[length:] - totals[:-length]
    return totals
