"""The simulator: forward sampling, with each sample weighted by the likelihood of any evidence."""

import math

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.compute.draws import fill_normal_quantiles, fill_uniform, new_key
from twoslice.model.densities import fill, log_density, look_up, predict_samples, rows_of_samples
from twoslice.model.network import Network


def draw_sequences(
    network: Network, length: int, count: int, rng: np.random.Generator, known: Floats | None = None
) -> Floats:
    """Every variable's values, shape (count, length, variables). `known` is from `Model.blank`."""
    known = np.full((length, len(network.states)), np.nan) if known is None else known
    values = np.empty((known.size, count))
    sample_forward(network, known, slice(0, length), new_key(rng), np.arange(count), values)
    return values.T.reshape(count, *known.shape)


@kernel
def sample_forward(
    network: Network, evidence: Floats, steps: slice, key: np.uint64, numbers: Ints, values: Floats
) -> Floats:
    """Fill a column of `values`, shape (cells, samples), for each number. Returns the log weights.

    `values` must hold any steps before `steps`. A sample depends only on the key and its number, so
    it can be drawn again.
    """
    log_weights = np.zeros(len(numbers))
    scratch = np.empty((3, len(numbers))), np.empty(len(numbers), np.uint32)
    for step in range(steps.start, steps.stop):
        _sample_step(network, evidence, step, key, numbers, values, log_weights, scratch)
    return log_weights


@kernel
def survivors(
    network: Network, evidence: Floats, key: np.uint64, numbers: Ints, floors: Floats
) -> tuple[Ints, Floats]:
    """The samples whose log weight never falls under a step's floor: numbers and log weights."""
    numbers, count = numbers.copy(), len(numbers)
    values = np.empty((min(network.depth + 1, len(evidence)) * evidence.shape[1], count))
    log_weights = np.zeros(count)
    scratch = np.empty((3, count)), np.empty(count, np.uint32)
    for step, floor in enumerate(floors):
        _sample_step(network, evidence, step, key, numbers[:count], values, log_weights, scratch)
        for sample in range(count - 1, -1, -1):
            if not log_weights[unsigned(sample)] >= floor:
                count -= 1
                numbers[sample], log_weights[sample] = numbers[count], log_weights[count]
                for cell in range(len(values)):
                    values[cell, sample] = values[cell, count]
        if not count:
            break
    order = np.argsort(numbers[:count])
    return numbers[order], log_weights[order]


@inner_kernel
def _sample_step(
    network: Network,
    evidence: Floats,
    step: int,
    key: np.uint64,
    numbers: Ints,
    values: Floats,
    log_weights: Floats,
    scratch: tuple[Floats, Ints],
) -> None:
    """Cells wrap around in `values`, so that room for a step and its lags serves any length."""
    samples, slice_index, base = len(numbers), min(step, 1), step * evidence.shape[1]
    reals, picks = scratch[0], scratch[1][:samples]
    means, parameter, levels = reals[0][:samples], reals[1][:samples], reals[2][:samples]
    for variable in network.order[slice_index]:
        drawn, seen = values[(base + variable) % len(values)][:samples], evidence[step, variable]
        hidden = math.isnan(seen)
        if hidden:
            fill_uniform(key, base + variable, numbers, levels)
        else:
            fill(drawn, seen)
        rows = rows_of_samples(network, slice_index, base, variable, values, picks)

        if network.states[variable] and hidden:
            fill(drawn, 0)
            for state in range(network.states[variable] - 1):
                look_up(network.probabilities[rows, state], picks, parameter)
                for sample in range(samples):
                    level = levels[sample] - parameter[sample]
                    levels[sample] = level
                    drawn[sample] += 1.0 if level > 0 else 0.0
            continue
        if network.states[variable]:
            look_up(network.log_probabilities[rows, int(seen)], picks, parameter)
            for sample in range(samples):
                log_weights[sample] += parameter[sample]
            continue

        predict_samples(network, slice_index, base, variable, values, picks, reals)
        look_up(network.deviations[rows], picks, parameter)
        if hidden:
            fill_normal_quantiles(levels, drawn, picks)
            for sample in range(samples):
                drawn[sample] = means[sample] + parameter[sample] * drawn[sample]
            continue
        look_up(network.log_peaks[rows], picks, levels)
        for sample in range(samples):
            error = seen - means[sample]
            log_weights[sample] += log_density(levels[sample], parameter[sample], error)
