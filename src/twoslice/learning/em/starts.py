"""Other points for EM to go on from: random ones, and those with a tiny variance lifted."""

from collections.abc import Iterator

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.learning.em.coordinates import Coordinates
from twoslice.model.network import row_owners
from twoslice.model.parameters import Parameters

LIFTS = (1e-1, 1e-3)  # shares of a variable's variance
MOST_LIFTED = 8  # variables


def random_start(
    coordinates: Coordinates, spreads: Floats, sequences: list[Floats], rng: np.random.Generator
) -> Parameters:
    """Each regression passes through a random step, which the readings of one state share."""
    given, variables, network = coordinates.given, coordinates.variables, coordinates.network
    places = np.arange(len(variables)) - network.first_row[row_owners(network)]
    lengths = np.array([len(evidence) for evidence in sequences])
    chosen = rng.choice(len(sequences), places.max() + 1, p=lengths / lengths.sum())
    steps = np.array([rng.choice(sequences[index]) for index in chosen])
    steps = np.where(np.isnan(steps), rng.normal(coordinates.centres, spreads, steps.shape), steps)
    shrunk = given.weights * rng.random(given.weights.shape)
    weights = np.where(coordinates.free.weights, shrunk, given.weights)
    inherited = np.einsum("ij,ij->i", weights, steps[places[:, None], coordinates.inputs])
    variance = spreads[variables] ** 2 * rng.uniform(0.1, 1, len(variables))
    draws = rng.exponential(size=given.probabilities.shape) / given.probabilities.shape[1]
    return Parameters(
        given.probabilities + draws,
        steps[places, variables] - inherited,
        weights,
        np.where(variance > 0, variance, given.variance),
    )


def lifted(
    coordinates: Coordinates, numbers: Parameters, spreads: Floats, hidden: Bools
) -> Iterator[Parameters]:
    """Beside a hidden variable, a variance near 0 explains its own posterior, and never grows."""
    variables, whole = coordinates.variables, spreads[coordinates.variables] ** 2
    touched = hidden[variables] | (hidden[coordinates.inputs] & (numbers.weights != 0)).any(axis=1)
    tiny = np.flatnonzero(
        coordinates.free.variance & touched & (numbers.variance < LIFTS[-1] * whole)
    )
    ranked = variables[tiny[np.argsort(numbers.variance[tiny] / whole[tiny])]]
    for variable in [*dict.fromkeys(ranked.tolist())][:MOST_LIFTED]:
        rows = tiny[variables[tiny] == variable]
        for share in LIFTS:
            variance = numbers.variance.copy()
            variance[rows] = share * whole[rows]
            yield numbers._replace(variance=variance)
