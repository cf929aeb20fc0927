"""Belief update by variational message passing (Winn and Bishop, 2005; the paper's Section 4).

Fully factorised mean field: one factor for each hidden cell, and one for each block of classes.
"""

import math

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, squared, stop_flag
from twoslice.inference.paper.terms import Terms, build_terms
from twoslice.inference.posterior import MEAN, VARIANCE, Posterior, UndecodableError, new_average
from twoslice.model.densities import padded
from twoslice.model.network import NO_CLASS, Network, class_count

TOLERANCE = 1e-7
MAX_SWEEPS = 3000
UNSETTLED = "vmp ran out of sweeps before it settled"


def variational_beliefs(
    network: Network, starts: Ints, evidence: Floats, bounds: Ints
) -> Posterior:
    classes, states = class_count(network), network.states
    state, blocks = np.arange(max(2, states.max())), new_average(network, starts, bounds).blocks
    marginals = np.empty(evidence.size * len(state) + len(evidence) * classes**2)
    cells = marginals[: evidence.size * len(state)].reshape(*evidence.shape, -1)
    pairs = marginals[cells.size :].reshape(-1, classes, classes)

    hidden, seen = np.isnan(evidence)[..., None], evidence[..., None]
    uniform = (state < states[:, None]) / np.maximum(states, 1)[:, None]
    discrete = np.where(hidden, uniform, seen == state)
    continuous = np.where(hidden, state == VARIANCE, seen * (state == MEAN))
    cells[:] = np.where(states[:, None] > 0, discrete, continuous)
    if network.target != NO_CLASS:
        chain = cells[:, network.target, :classes]
        pairs[:] = np.roll(chain, 1, axis=0)[:, :, None] * chain[:, None, :]

    free = np.isnan(evidence) | (np.arange(len(states)) == network.target)
    terms = build_terms(network, padded(network, np.nan_to_num(evidence)), free.ravel(), len(state))
    lower_bounds = _sweep(terms, network, evidence, bounds, marginals, cells, blocks, stop_flag())
    if not np.isfinite(lower_bounds[-1]):
        raise UndecodableError("the evidence is too far out to compute")
    stored = np.ascontiguousarray(cells[:, state < np.diff(starts)[:, None]])
    warnings = (UNSETTLED,) if len(lower_bounds) == MAX_SWEEPS else ()
    return Posterior(stored, starts, blocks=blocks, warnings=warnings)


@kernel
def _sweep(
    terms: Terms,
    network: Network,
    evidence: Floats,
    bounds: Ints,
    marginals: Floats,
    cells: Floats,
    blocks: Floats,
    stop: Bools,
) -> Floats:
    """Update each factor in turn until the evidence lower bound settles. Returns its history."""
    flat = cells.reshape(evidence.size, -1)  # a view of `marginals`
    cell_states = network.states[np.arange(evidence.size) % len(network.states)]
    hidden = np.isnan(evidence.ravel())
    is_class = np.arange(evidence.size) % len(network.states) == network.target
    continuous = np.flatnonzero(hidden & (cell_states == 0))
    discrete = np.flatnonzero(hidden & (cell_states > 0) & ~is_class)

    chances, energies = np.empty(len(terms.constants)), np.empty(len(terms.constants))
    _fill_chances(terms, marginals, chances)
    lower_bounds = np.empty(MAX_SWEEPS)
    for sweep in range(MAX_SWEEPS):
        bound = _update_continuous(terms, continuous, chances, flat, energies)
        bound += _update_discrete(terms, discrete, cell_states, energies, marginals, flat)
        if network.target != NO_CLASS:
            bound += _update_blocks(terms, network, evidence, bounds, energies, marginals, blocks)
        _fill_chances(terms, marginals, chances)
        for term in range(len(chances)):
            bound += chances[term] * energies[term]
        lower_bounds[sweep] = bound
        if stop[0] or (sweep and not abs(bound - lower_bounds[sweep - 1]) > TOLERANCE * abs(bound)):
            return lower_bounds[: sweep + 1]
    return lower_bounds


@kernel
def _fill_chances(terms: Terms, marginals: Floats, chances: Floats) -> None:
    starts, conditions, _ = terms.conditions
    for term in range(len(chances)):
        chance = 1.0
        for entry in range(starts[term], starts[term + 1]):
            chance *= marginals[conditions[entry]]
        chances[term] = chance


@kernel
def _update_continuous(
    terms: Terms, hidden: Ints, chances: Floats, flat: Floats, energies: Floats
) -> float:
    """Also sets `energies`: each term's mean where it applies. Returns the factors' entropy."""
    starts, in_term, slope = terms.slopes
    energies[:] = terms.constants
    residuals, entropy = terms.residuals, 0.0
    for cell in hidden:
        precision = gradient = 0.0
        for entry in range(starts[cell], starts[cell + 1]):
            weighted = chances[in_term[entry]] * slope[entry]
            precision += weighted * slope[entry]
            gradient += weighted * residuals[in_term[entry]]
        variance = 1 / precision
        for entry in range(starts[cell], starts[cell + 1]):
            residuals[in_term[entry]] -= slope[entry] * gradient * variance
            energies[in_term[entry]] -= 0.5 * squared(slope[entry]) * variance
        flat[cell, MEAN] -= gradient * variance
        flat[cell, VARIANCE] = variance
        entropy += 0.5 * math.log(2 * math.pi * math.e * variance)
    for term in range(len(energies)):
        energies[term] -= 0.5 * squared(residuals[term])
    return entropy


@kernel
def _update_discrete(
    terms: Terms, hidden: Ints, states: Ints, energies: Floats, marginals: Floats, flat: Floats
) -> float:
    entropy = 0.0
    for cell in hidden:
        for state in range(states[cell]):
            flat[cell, state] = _message(terms, energies, marginals, cell * flat.shape[1] + state)
        entropy += _softmax(flat, cell, states[cell])
    return entropy


@kernel
def _update_blocks(
    terms: Terms,
    network: Network,
    evidence: Floats,
    bounds: Ints,
    energies: Floats,
    marginals: Floats,
    blocks: Floats,
) -> float:
    steps, size = evidence.shape
    classes, width = network.states[network.target], max(2, network.states.max())
    cells_end = steps * size * width
    chain = marginals[:cells_end].reshape(steps, size, width)[:, network.target]
    pairs = marginals[cells_end:].reshape(steps, classes, classes)

    # No term has two class marginals, so these messages hold while the blocks change.
    single, double = np.empty((steps, classes)), np.empty((steps, classes, classes))
    for step in range(steps):
        seen = evidence[step, network.target]
        for a in range(classes):
            marginal = (step * size + network.target) * width + a
            possible = math.isnan(seen) or seen == a
            single[step, a] = (
                _message(terms, energies, marginals, marginal) if possible else -np.inf
            )
            for b in range(classes):
                marginal = cells_end + (step * classes + a) * classes + b
                double[step, a, b] = _message(terms, energies, marginals, marginal)

    entropy = 0.0
    folded = np.empty(blocks.shape[1])
    for block in range(len(blocks)):
        first, end = bounds[block], bounds[block + 1]
        for a in range(classes):
            for b in range(classes):
                if first:
                    single[first, b] += chain[first - 1, a] * double[first, a, b]
                if end < steps:
                    single[end - 1, a] += double[end, a, b] * chain[end, b]

        # Extend the table of log weights by one digit for each step.
        for a in range(classes):
            blocks[block, a] = single[first, a]
        count = classes
        for step in range(first + 1, end):
            for head in range(count - classes, -1, -classes):
                for a in range(classes - 1, -1, -1):
                    so_far = blocks[block, head + a]
                    for b in range(classes):
                        extended = so_far + double[step, a, b] + single[step, b]
                        blocks[block, (head + a) * classes + b] = extended
            count *= classes
        entropy += _softmax(blocks, block, count)

        # Sum the digits out again, last first, for each step's marginals.
        for code in range(count):
            folded[code] = blocks[block, code]
        for step in range(end - 1, first, -1):
            count //= classes
            for a in range(classes):
                chain[step, a] = 0
                for b in range(classes):
                    pairs[step, a, b] = 0
            for head in range(0, count, classes):
                for a in range(classes):
                    total = 0.0
                    for b in range(classes):
                        share = folded[(head + a) * classes + b]
                        pairs[step, a, b] += share
                        chain[step, b] += share
                        total += share
                    folded[head + a] = total
        for a in range(classes):
            chain[first, a] = folded[a]

    for step in bounds[1:-1]:
        for a in range(classes):
            for b in range(classes):
                pairs[step, a, b] = chain[step - 1, a] * chain[step, b]
    return entropy


@kernel
def _message(terms: Terms, energies: Floats, marginals: Floats, marginal: int) -> float:
    """The derivative of the expected log density by one entry of `marginals`."""
    total = 0.0
    for holder in range(terms.by_marginal.starts[marginal], terms.by_marginal.starts[marginal + 1]):
        term = terms.by_marginal.columns[holder]
        product = energies[term]
        for entry in range(terms.conditions.starts[term], terms.conditions.starts[term + 1]):
            other = terms.conditions.columns[entry]
            product *= marginals[other] if other != marginal else 1.0
        total += product
    return total


@kernel
def _softmax(table: Floats, row: int, count: int) -> float:
    """Turn a row's first log weights into probabilities. Returns their entropy."""
    top = -np.inf
    for index in range(count):
        top = max(top, table[row, index])
    total = expected = 0.0
    for index in range(count):
        behind = top - table[row, index]
        # Subnormal numbers would slow every later product.
        weight = math.exp(-behind) if not behind > 200 else 0.0
        table[row, index] = weight
        total += weight
        expected += weight * behind if weight else 0.0
    for index in range(count):
        table[row, index] /= total
    return math.log(total) + expected / total
