"""Cutting variables from their parents: to set them, or so that their readings tell nothing."""

from typing import Any

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.model.network import Network

# Every field of a network's row, for a Gaussian of infinite variance with a density of 1.
FLAT_ROW = {
    "probabilities": 0,
    "log_probabilities": -np.inf,
    "intercepts": 0,
    "weights": 0,
    "deviations": np.inf,
    "log_peaks": 0,
    "magnitudes": 0,
}
# Where readings must not be impossible, these stand for a variance and a probability of 0.
VAGUE_DEVIATION, LEAST_LOG_PROBABILITY = 1e100, -700.0


def intervene(network: Network, settings: Floats) -> Network:
    """In the transition, each variable whose setting is not NaN becomes a parentless constant."""
    if not len(chosen := np.flatnonzero(~np.isnan(settings))):
        return network
    rows, values = network.first_row[1, chosen], settings[chosen]
    certain = values[:, None] == np.arange(network.probabilities.shape[1])
    changes = {
        "discrete_counts": ((1, chosen), 0),
        "continuous_counts": ((1, chosen), 0),
        "intercepts": (rows, values),
        "deviations": (rows, 0),
        "probabilities": (rows, certain),
        "log_probabilities": (rows, np.where(certain, 0, -np.inf)),
    }
    arrays = {name: getattr(network, name).copy() for name in changes}
    for name, (place, value) in changes.items():
        arrays[name][place] = value
    return network._replace(**arrays)


def lenient(network: Network, readings: Floats, least: float = LEAST_LOG_PROBABILITY) -> Network:
    """For one step, in which these readings are possible whatever their parents are."""
    counts = np.diff(network.first_row.ravel(), append=len(network.deviations))
    exact = np.tile(~np.isnan(readings), 2).repeat(counts) & (network.deviations == 0)
    return network._replace(
        deviations=np.where(exact, VAGUE_DEVIATION, network.deviations),
        log_probabilities=np.maximum(network.log_probabilities, least),
    )


def with_flat_rows(network: Network, variables: Bools) -> Network:
    """These continuous variables lose their parents, and any reading of them has a density of 1."""
    arrays: dict[str, Any] = {}
    for name, value in FLAT_ROW.items():
        by_row = getattr(network, name)
        arrays[name] = np.concatenate([by_row, np.full_like(by_row[:1], value)])
    return network._replace(
        discrete_counts=network.discrete_counts * ~variables,
        continuous_counts=network.continuous_counts * ~variables,
        first_row=np.where(variables, len(network.deviations), network.first_row),
        **arrays,
    )
