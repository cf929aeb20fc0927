"""The cells of one step and of its lagged parents, laid out as `absorb_step` takes them."""

import math

from twoslice.compute import Floats, Ints, inner_kernel
from twoslice.inference.kalman import NOT_IN_STATE
from twoslice.model.lags import fill_lagged
from twoslice.model.network import Network


@inner_kernel
def read_past(
    network: Network, evidence: Floats, step: int, values: Floats, state_index: Ints
) -> None:
    """The lagged parents, none of them in the filter's state."""
    size = evidence.shape[1]
    base = network.depth * size
    fill_lagged(network, evidence, step, values)
    for parent in range(len(network.lagged)):
        variable, lag = network.lagged[parent, 0], network.lagged[parent, 1]
        state_index[base - lag * size + variable] = NOT_IN_STATE


@inner_kernel
def read_present(
    network: Network, evidence: Floats, step: int, values: Floats, state_index: Ints, used: int
) -> int:
    """Empty continuous cells join the filter's state, after the `used`. Returns its new size."""
    base = network.depth * evidence.shape[1]
    for variable in network.order[min(step, 1)]:
        values[base + variable] = evidence[step, variable]
        state_index[base + variable] = NOT_IN_STATE
        if not network.states[variable] and math.isnan(evidence[step, variable]):
            state_index[base + variable] = used
            used += 1
    return used
