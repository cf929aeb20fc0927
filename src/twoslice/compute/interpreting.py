"""What a kernel sees in place of numpy when it runs as plain Python.

numpy's vectorised routines round differently from numba's loops. With these, both ways of running a
kernel give the same bits, so that a tie between two answers falls the same way.
"""

import math
from types import SimpleNamespace

import numpy as np

from twoslice.compute.arrays import Floats


def _exp(values: Floats) -> Floats:
    return np.array([math.exp(value) for value in values.tolist()])


def _log(values: Floats) -> Floats:
    return np.array([math.log(value) if value else -math.inf for value in values.tolist()])


def _sum(values: Floats, axis: int = 0) -> Floats:
    """Add the terms in order, as numba does. numpy adds them pairwise."""
    return values.cumsum(axis).take(-1, axis)


NUMPY = SimpleNamespace(**vars(np) | {"exp": _exp, "log": _log, "sum": _sum})
