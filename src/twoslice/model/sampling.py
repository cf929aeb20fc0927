"""Forward sampling, weighted by the likelihood of any evidence."""

import math

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel, unsigned
from twoslice.model.network import Network
from twoslice.stats.draws import fill_normal_quantiles, fill_uniform

Scratch = tuple[Floats, Ints]


@kernel
def sample_forward(
    network: Network, evidence: Floats, key: np.uint64, numbers: Ints, values: Floats
) -> Floats:
    """Put the key's samples of these numbers in `values`, of shape (cells, at least as many).

    `evidence` has shape (steps, variables), with NaN where hidden. Returns the log weights.
    """
    log_weights, scratch = np.zeros(len(numbers)), _scratch(len(numbers))
    for step in range(len(evidence)):
        _sample_step(network, evidence, step, key, numbers, values, log_weights, scratch)
    return log_weights


@kernel
def survivors(
    network: Network, evidence: Floats, key: np.uint64, numbers: Ints, floors: Floats
) -> Ints:
    """The samples whose log weight so far is at no step under its floor, in any order."""
    numbers, count = numbers.copy(), len(numbers)
    values = np.empty((2 * evidence.shape[1], count))
    log_weights, scratch = np.zeros(count), _scratch(count)
    for step, floor in enumerate(floors):
        _sample_step(network, evidence, step, key, numbers[:count], values, log_weights, scratch)
        for sample in range(count - 1, -1, -1):
            if log_weights[unsigned(sample)] < floor:
                count -= 1
                numbers[sample], log_weights[sample] = numbers[count], log_weights[count]
                for cell in range(len(values)):
                    values[cell, sample] = values[cell, count]
        if not count:
            break
    return numbers[:count]


@kernel
def _scratch(samples: int) -> Scratch:
    return np.empty((3, samples)), np.empty(samples, np.uint32)


@inner_kernel
def _sample_step(
    network: Network,
    evidence: Floats,
    step: int,
    key: np.uint64,
    numbers: Ints,
    values: Floats,
    log_weights: Floats,
    scratch: Scratch,
) -> None:
    """Cells wrap around in `values`, so that two steps' rows can serve a sequence of any length.

    Each innermost loop runs over the samples, so that it vectorises.
    """
    size, samples, kept = evidence.shape[1], len(numbers), len(values)
    reals, rows = scratch[0], scratch[1][:samples]
    levels, means, parameter = reals[0][:samples], reals[1][:samples], reals[2][:samples]
    part, base = min(step, 1), step * size
    for variable in network.order[part]:
        own, seen = values[(base + variable) % kept][:samples], evidence[step, variable]
        hidden = math.isnan(seen)
        if hidden:
            fill_uniform(key, base + variable, numbers, levels)
        else:
            _fill(own, seen)

        _fill(rows, 0)
        low, count = network.first_row[part, variable], 1
        for index in range(network.given_count[part, variable]):
            offset = network.given[part, variable, index]
            parent, radix = values[(base + offset) % kept], np.uint32(network.states[offset])
            count *= int(radix)
            for sample in range(samples):
                rows[sample] = rows[sample] * radix + np.int32(parent[sample])
        high = low + count

        if network.states[variable] and hidden:
            _fill(own, 0)
            for state in range(network.states[variable] - 1):
                _look_up(network.probabilities[low:high, state], rows, parameter)
                for sample in range(samples):
                    level = levels[sample] - parameter[sample]
                    levels[sample] = level
                    own[sample] += 1.0 if level > 0 else 0.0
            continue
        if network.states[variable]:
            _look_up(network.log_probabilities[low:high, int(seen)], rows, parameter)
            for sample in range(samples):
                log_weights[sample] += parameter[sample]
            continue

        _look_up(network.intercepts[low:high], rows, means)
        for index in range(network.input_count[part, variable]):
            parent = values[(base + network.inputs[part, variable, index]) % kept]
            _look_up(network.weights[low:high, index], rows, parameter)
            for sample in range(samples):
                means[sample] += parameter[sample] * parent[sample]
        _look_up(network.deviations[low:high], rows, parameter)
        if hidden:
            fill_normal_quantiles(levels, own, rows)
            for sample in range(samples):
                own[sample] = means[sample] + parameter[sample] * own[sample]
            continue
        _look_up(network.log_peaks[low:high], rows, levels)
        for sample in range(samples):
            score = (seen - means[sample]) / parameter[sample]
            log_weights[sample] += levels[sample] - 0.5 * score * score


@inner_kernel
def _look_up(by_row: Floats, rows: Ints, by_sample: Floats) -> None:
    last = len(by_row) - 1
    if last == 0:
        _fill(by_sample, by_row[0])
    elif last < 4:
        # Choosing among registers is several times as fast as gathering from memory.
        a, b, c, d = by_row[0], by_row[1], by_row[min(2, last)], by_row[last]
        for sample in range(len(rows)):
            row = rows[sample]
            by_sample[sample] = a if row == 0 else b if row == 1 else c if row == 2 else d
    else:
        for sample in range(len(rows)):
            by_sample[sample] = by_row[rows[sample]]


@inner_kernel
def _fill(by_sample: Floats | Ints, value: float) -> None:
    for sample in range(len(by_sample)):
        by_sample[sample] = value
