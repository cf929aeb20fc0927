"""One long sequence from a random network that breaks the assumptions of plain `learn`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads `signal` on use: that takes a second, and most jobs import this file
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from twoslice.compute import Floats
from twoslice.compute.draws import generator

BURN_IN = 200
# The sizes of weights within a step, across steps, and on a variable's own past.
WITHIN, ACROSS, OWN_PAST = (0.4, 0.8), (0.3, 0.6), (0.2, 0.5)
FACTOR_MEMORY = (0.5, 0.9)


class Violation(NamedTuple):
    description: str
    lags: int = 1
    factors: int = 0
    trends: bool = False
    period: int = 0


VIOLATIONS = {
    "lags": Violation("Lags up to 4", lags=4),
    "factors": Violation("Three autocorrelated factors", factors=3),
    "together": Violation("Those lags and factors, trends and a season", 4, 3, True, 24),
}


def generate_with(
    violation: Violation, seed: int, variables: int, steps: int
) -> tuple[Floats, set[tuple[int, int, int]]]:
    """The values, and each true edge's source, target and lag.

    A variable has its own past, and on average one parent within the step and one in an earlier.
    """
    rng = generator(seed, violation.description)
    order = rng.permutation(variables)
    pairs = np.sort(rng.integers(variables, size=(variables, 2)), axis=1)
    within = [(a, b, 0) for a, b in order[pairs].tolist() if a != b]
    ends = rng.integers([0, 0, 1], [variables, variables, violation.lags + 1], (variables, 3))
    across = [(a, b, lag) for a, b, lag in ends.tolist() if a != b]
    weights = {edge: rng.choice([-1, 1]) * rng.uniform(*WITHIN) for edge in within}
    weights |= {edge: rng.choice([-1, 1]) * rng.uniform(*ACROSS) for edge in across}
    weights |= {(node, node, 1): rng.uniform(*OWN_PAST) for node in range(variables)}

    inputs = rng.standard_normal((BURN_IN + steps, variables))
    for memory in rng.uniform(*FACTOR_MEMORY, violation.factors):
        noise = rng.standard_normal(len(inputs))
        factor = scipy.signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)
        inputs += np.outer(factor, rng.standard_normal(variables))
    values = _respond(weights, inputs, violation.lags)[BURN_IN:]

    times, scales = np.arange(steps)[:, None], values.std(axis=0)
    if violation.trends:
        values += 3 * scales * rng.standard_normal(variables) * times / steps
    if period := violation.period:
        shape = rng.standard_normal((period, variables)).cumsum(axis=0)
        values += (scales * shape / shape.std(axis=0))[times[:, 0] % period]
    return values, set(weights)


def _respond(weights: dict[tuple[int, int, int], float], inputs: Floats, lags: int) -> Floats:
    """Each variable's equation is divided by the length of its weights, which keeps it stable."""
    size = inputs.shape[1]
    (sources, targets, delays), sizes = np.transpose(list(weights)), np.array([*weights.values()])
    lengths = np.sqrt(1 + np.bincount(targets, sizes**2))
    slopes = csr_array(
        (sizes / lengths[targets], (targets, (lags - delays) * size + sources)),
        shape=(size, (lags + 1) * size),
    )
    solver = splu((eye_array(size) - slopes[:, -size:]).tocsc())
    past, values = slopes[:, :-size], inputs / lengths
    for step in range(lags, len(values)):
        values[step] = solver.solve(values[step] + past @ values[step - lags : step].ravel())
    return values


def f1_adjacent(edges: pd.DataFrame, true: set[tuple[int, int, int]]) -> float:
    """A lagged edge must have the right lag, and one within a step may point either way."""
    edges = edges[edges.graph == "transition"]
    ends = (edges[end].str.removeprefix("x").astype(int) for end in ("source", "target"))
    found, wanted = (
        {(a, b, lag) if lag else (min(a, b), max(a, b), 0) for a, b, lag in links}
        for links in (zip(*ends, edges.lag, strict=True), true)
    )
    return 200 * len(found & wanted) / (len(found) + len(wanted))
