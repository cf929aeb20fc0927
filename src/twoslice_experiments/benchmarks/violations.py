"""One long sequence from a random network that breaks the assumptions of `learn --no-auto`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from twoslice.compute import Floats
from twoslice.compute.draws import generator
from twoslice_experiments.benchmarks import distortions

BURN_IN = 200
# The sizes of weights within a step, across steps, and on a variable's own past.
WITHIN, ACROSS, OWN_PAST = (0.4, 0.8), (0.3, 0.6), (0.2, 0.5)
FACTOR_MEMORY = (0.5, 0.9)
Links = set[tuple[int, int, int]]  # each one's source, target and lag
Distortion = Callable[[Floats, np.random.Generator], Floats]


class Violation(NamedTuple):
    description: str
    lags: int = 1
    factors: int = 0
    trends: bool = False
    period: int = 0
    noise: Distortion | None = None  # of the noise, so that children inherit it
    readings: Distortion | None = None  # of the finished values, so that they do not


VIOLATIONS = {
    "lags": Violation("Lags up to 4", lags=4),
    "factors": Violation("Three autocorrelated factors", factors=3),
    "together": Violation("Those lags and factors, trends and a season", 4, 3, True, 24),
}
# What measured columns are like. The graph is still one of two slices.
DISTORTIONS = {
    "skew": Violation("Skewed columns", readings=distortions.exponential),
    "spikes": Violation("0.4% of cells are spikes", readings=distortions.with_spikes),
    "codes": Violation("3% of half the columns are -999", readings=distortions.with_codes),
    "drift": Violation("Each level drifts", readings=distortions.with_drift),
    "steps": Violation("Two fifths of the levels step once", readings=distortions.with_steps),
    "counts": Violation("Poisson counts", readings=distortions.counts),
    "volatility": Violation("Shared volatility", noise=distortions.with_shared_volatility),
    "tails": Violation("Heavy tails", noise=distortions.with_heavy_tails),
}


def generate_with(
    violation: Violation, seed: int, variables: int, steps: int
) -> tuple[Floats, Links]:
    """The values, and the true edges.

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
    if violation.noise:
        inputs = violation.noise(inputs, rng)
    for memory in rng.uniform(*FACTOR_MEMORY, violation.factors):
        factor = distortions.autoregression(memory, len(inputs), rng)
        inputs += np.outer(factor, rng.standard_normal(variables))
    values = _respond(weights, inputs, violation.lags)[BURN_IN:]

    times, scales = np.arange(steps)[:, None], values.std(axis=0)
    if violation.trends:
        values += 3 * scales * rng.standard_normal(variables) * times / steps
    if period := violation.period:
        shape = rng.standard_normal((period, variables)).cumsum(axis=0)
        values += (scales * shape / shape.std(axis=0))[times[:, 0] % period]
    if violation.readings:
        values = violation.readings(values, rng)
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


def f1_adjacent(edges: pd.DataFrame, true: Links) -> float:
    """A lagged edge must have the right lag, and one within a step may point either way."""
    found, wanted = (
        {(a, b, lag) if lag else (min(a, b), max(a, b), 0) for a, b, lag in links}
        for links in (_links(edges), true)
    )
    return _f1(found, wanted)


def f1_arrowhead(edges: pd.DataFrame, true: Links) -> float:
    """A reversed edge is both false and missed, and one that is not oriented is missed."""
    return _f1(_links(edges[edges.oriented]), true)


def _links(edges: pd.DataFrame) -> Links:
    edges = edges[edges.graph == "transition"]
    sources, targets = (
        edges[end].str.removeprefix("x").astype(int) for end in ("source", "target")
    )
    return set(zip(sources, targets, edges.lag, strict=True))


def _f1(found: Links, wanted: Links) -> float:
    return 200 * len(found & wanted) / (len(found) + len(wanted))
