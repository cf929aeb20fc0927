"""Setting variables, whatever their parents say."""

from collections.abc import Collection

import numpy as np

from twoslice.compute import Floats
from twoslice.model.model import Model, visible_variables
from twoslice.model.network import Network


def intervene(network: Network, settings: Floats) -> Network:
    """In the transition, each variable whose setting is not NaN becomes a parentless constant."""
    if not len(chosen := np.flatnonzero(~np.isnan(settings))):
        return network
    rows, values = network.first_row[1, chosen], settings[chosen]
    certain = values[:, None] == np.arange(network.probabilities.shape[1])
    changes = {
        "given_count": ((1, chosen), 0),
        "input_count": ((1, chosen), 0),
        "intercepts": (rows, values),
        "deviations": (rows, 0),
        "probabilities": (rows, certain),
        "log_probabilities": (rows, np.where(certain, 0, -np.inf)),
    }
    arrays = {name: getattr(network, name).copy() for name in changes}
    for name, (place, value) in changes.items():
        arrays[name][place] = value
    return network._replace(**arrays)


def links_within_step(model: Model, names: Collection[str]) -> list[str]:
    """The transition's edges at lag 0 between one of `names` and a variable that tables hold."""
    ends = {*names, *visible_variables(model)}
    return [
        f"{parent.name} -> {child}"
        for child, conditional in model._slices[1].items()
        for parent in conditional.parents
        if not parent.lag and {parent.name, child} <= ends
        if parent.name in names or child in names
        if child in model.discrete or parent.name not in model.discrete  # or it cannot be turned
    ]
