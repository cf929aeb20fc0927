"""One branch's share of the expectations, from the smoothed joint of its window."""

import math

from twoslice.compute import Floats, inner_kernel
from twoslice.inference.expectations import INPUTS, ONE, OWN, Expectations
from twoslice.inference.kalman import NOT_IN_STATE
from twoslice.inference.mixture.window import Window
from twoslice.model.conditionals import row_of
from twoslice.model.lags import variable_at
from twoslice.model.network import Network


@inner_kernel
def pull_state(window: Window, gradient: Floats, hessian: Floats, pulls: Floats) -> None:
    """Each hidden cell's covariance with the kept ones, times the Hessian and then the gradient."""
    covariance, kept = window.kalman.covariance, window.kept
    for cell in range(len(pulls)):
        for j in range(len(kept) + 1):
            pulls[cell, j] = 0
        for i in range(len(kept)):
            cross = covariance[cell, kept[i]]
            if cross:
                pulls[cell, -1] += cross * gradient[i]
                for j in range(len(kept)):
                    pulls[cell, j] += cross * hessian[i, j]


@inner_kernel
def add_branch(
    network: Network, window: Window, pulls: Floats, mass: float, means: Floats, sums: Expectations
) -> None:
    """`pulls` is from `pull_state`, and `means` is scratch for a family."""
    base, slice_index, size = window.base, window.slice_index, len(network.states)
    means[ONE] = 1
    for variable in range(size):
        row = row_of(network, slice_index, base, variable, window.values)
        if network.states[variable]:
            state = window.values[base + variable]
            if not math.isnan(state):  # or it has no children, and tells nothing of its row
                sums.counts[row, int(state)] += mass
            continue
        offsets = network.continuous_parents[slice_index, variable]
        sums.products[row, ONE, ONE] += mass
        for a in range(OWN, INPUTS + network.continuous_counts[slice_index, variable]):
            offset = variable if a == OWN else offsets[a - INPUTS]
            first, value = window.state_index[base + offset], window.values[base + offset]
            if first > NOT_IN_STATE:
                value = window.kalman.mean[first] + pulls[first, -1]
            means[a] = value - sums.centres[variable_at(offset, size)]
            for b in range(a + 1):
                sums.products[row, a, b] += mass * means[a] * means[b]
            for b in range(OWN, a + 1 if first > NOT_IN_STATE else OWN):
                second = window.state_index[base + (variable if b == OWN else offsets[b - INPUTS])]
                if second > NOT_IN_STATE:
                    sums.products[row, a, b] += mass * _covariance(window, pulls, first, second)


@inner_kernel
def _covariance(window: Window, pulls: Floats, first: int, second: int) -> float:
    covariance = window.kalman.covariance[first, second]
    for j in range(len(window.kept)):
        covariance += pulls[first, j] * window.kalman.covariance[second, window.kept[j]]
    return covariance
