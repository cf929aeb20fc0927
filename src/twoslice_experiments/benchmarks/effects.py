"""How often the bands of `effects` hold the true response, in small simulated systems."""

import warnings
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.api.forecast import effects
from twoslice.api.learn import learn
from twoslice.compute import Floats
from twoslice.errors import ResultWarning
from twoslice_experiments.config import Monitoring

NAMES = [*"abcd"]  # the first is raised
STEPS, SETTLING = 8, 200
SIZES = 0.25, 0.5  # of a link's weight


class LinearSystem(NamedTuple):
    """Every link takes a step or more, so that no direction is in doubt."""

    links: list[tuple[str, str, int]]  # source, target and lag
    memory: tuple[float, float] = (0.3, 0.7)  # the range of each variable's weight on its past
    noise: Callable[..., Floats] = np.random.Generator.standard_normal

    def draw_weights(self, rng: np.random.Generator) -> Floats:
        """By lag from 1, target and source."""
        weights = np.zeros((max(lag for *_, lag in self.links), len(NAMES), len(NAMES)))
        weights[0] = np.diag(rng.uniform(*self.memory, len(NAMES)))
        for source, target, lag in self.links:
            size = rng.uniform(*SIZES) * rng.choice([-1, 1])
            weights[lag - 1, NAMES.index(target), NAMES.index(source)] = size
        return weights


CHAIN = [("a", "b", 1), ("b", "c", 1), ("c", "d", 1)]
SYSTEMS = {
    "A chain": LinearSystem(CHAIN),
    "A long memory": LinearSystem(CHAIN[:1], memory=(0.85, 0.95)),
    "Feedback": LinearSystem([*CHAIN[:2], ("b", "a", 1)], memory=(0.2, 0.45)),
    "Two delayed paths": LinearSystem([("a", "b", 2), ("b", "c", 1), ("a", "c", 3)]),
    "Heavy tails": LinearSystem(CHAIN, noise=lambda rng, size: rng.standard_t(4, size)),
}


def respond(weights: Floats, shocks: Floats) -> Floats:
    """The values, by step and variable, of a system that was at rest."""
    lags = len(weights)
    values = np.vstack([np.zeros((lags, shocks.shape[1])), shocks])
    for step in range(lags, len(values)):
        values[step] += np.einsum("lts,ls->t", weights[::-1], values[step - lags : step])
    return values[lags:]


def trial(system: LinearSystem, rows: int, rng: np.random.Generator) -> dict[str, float]:
    weights = system.draw_weights(rng)
    values = respond(weights, system.noise(rng, (SETTLING + rows, len(NAMES))))[SETTLING:]
    model = learn(pd.DataFrame(values, columns=NAMES), threads=1).model
    found = effects(model, NAMES[0], STEPS).set_index(["ahead", "target"])
    found = found.loc[list(product(range(1, STEPS + 1), NAMES))]
    impulse = np.zeros((STEPS + 1, len(NAMES)))
    impulse[0, 0] = 1
    true = respond(weights, impulse)[1:].ravel()
    held = (found.lower <= true) & (true <= found.upper)
    return {
        "held": held[true != 0].mean(),
        "zeros_held": held[true == 0].mean(),
        "width": (found.upper - found.lower)[true != 0].mean(),
    }


def run(_: str, settings: Monitoring) -> pd.DataFrame:
    rng, grid = np.random.default_rng(0), settings.effects
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        return pd.DataFrame(
            {"kind": name, "rows": rows} | trial(SYSTEMS[name], rows, rng)
            for name, rows, _ in product(SYSTEMS, grid.rows, range(grid.simulations))
        )
