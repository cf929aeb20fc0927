"""Where the class is a Markov chain, and the only hidden cell that later steps depend on.

`families` weighs each step's readings under each class, and `passes` joins the steps. Several
sequences may lie end to end: a step's *age* is how many steps of its sequence come before it. The
same passes screen the changes of class for a mixture.
"""

from collections.abc import Iterable

import numpy as np

from twoslice.compute import Bools, Floats, Ints, spans
from twoslice.inference.chain.families import add_families, fill_holes, weigh_classes, weigh_holes
from twoslice.inference.chain.passes import forward_backward, viterbi
from twoslice.inference.kalman import RoundingLog
from twoslice.inference.posterior import Expectations, Posterior, checked_sum
from twoslice.model.network import (
    NO_CLASS,
    Network,
    class_count,
    class_is_chain,
    edges_of,
    has_children,
    longest_lags,
    parent_offsets,
    probability_table,
    rows_of,
)

# Scaled probabilities cannot underflow while every class can follow every other.
LEAST_TRANSITION = 1e-100
SEGMENT = 1000  # steps with empty cells in one call of a kernel, which keeps Ctrl-C quick
MANY_CLASSES = 16  # fewer have too few pairs for screening to pay
EVEN_SHARE = 0.1


def is_plain_chain(network: Network, hidden: Bools) -> bool:
    """`hidden` says which variables are hidden at any step."""
    target = network.target
    if target == NO_CLASS or hidden.sum() > hidden[target] or not class_is_chain(network):
        return False
    edges = edges_of(network)
    children_of_past = edges.children[(edges.parents == target) & (edges.lags > 0)]
    least = probability_table(network, 1, target).min()
    return set(children_of_past) <= {target} and least > LEAST_TRANSITION


def is_chain(network: Network, hidden: Bools) -> bool:
    """Whether it is a plain chain once each step's other hidden cells are summed out."""
    binding = np.where(network.states > 0, has_children(network), longest_lags(network) > 0)
    return is_plain_chain(network, hidden & binding)


def decode_chain(
    network: Network,
    rounding_log: RoundingLog,
    evidence: Floats,
    shown: Bools,
    hidden: Bools,
    starts: Ints,
    online: bool,
) -> Posterior:
    """For one sequence that `is_chain`. The steps that are not `shown` must be empty."""
    transitions, tables = _transitions(network), None
    if not shown.all():  # a gap is one change of class, by a power of the transitions
        lengths, kinds = np.unique(np.diff(np.flatnonzero(shown), prepend=-1), return_inverse=True)
        evidence, tables = evidence[shown], kinds * len(transitions)
        transitions = np.vstack([np.linalg.matrix_power(transitions, each) for each in lengths])
    ages, target = np.arange(len(evidence)), network.target
    holes = np.isnan(evidence.T[hidden & (np.arange(len(hidden)) != target)]).any(axis=0)
    holed = np.flatnonzero(holes)
    pieces = [holed[span] for span in spans(0, len(holed), SEGMENT)]
    whole = np.flatnonzero(~holes) if pieces else ages
    # The first step, unless it has a hole, goes apart from the later ones.
    weights, logs = _weigh(network, evidence, ages, np.split(whole, [0 if holes[0] else 1]))
    for steps in pieces:
        weigh_holes(network, rounding_log, evidence, steps, weights, logs)
    log_scale = checked_sum(logs)
    del logs  # the passes can then use its memory
    if online:  # the backward pass costs too little to be worth compiling a kernel without it
        likelihoods, weights = np.exp(weights, out=weights), np.empty(weights.shape)
        totals, _ = forward_backward(likelihoods, transitions, ages, tables, False, weights)
        weights /= totals[:, None]
        path, log_best = weights.argmax(axis=1), np.nan
    else:
        path, log_best = viterbi(weights, np.log(transitions), ages, tables)
        totals, _ = forward_backward(np.exp(weights, out=weights), transitions, ages, tables, False)
    log_evidence = log_scale + checked_sum(np.log(totals, out=totals))

    marginals = weights
    if starts[-1] > weights.shape[1]:
        marginals = np.zeros((len(evidence), starts[-1]))
        for steps in pieces:
            fill_holes(network, rounding_log, evidence, steps, weights, starts, marginals)
        marginals[:, starts[target] : starts[target + 1]] = weights
    if tables is not None:
        marginals, path = (by_row[shown.cumsum() - 1] for by_row in (marginals, path))
    return Posterior(marginals, starts, path, log_scale + log_best, log_evidence, exact=True)


def screen_changes(network: Network, evidence: Floats, light: float) -> tuple[Floats, ...]:
    """The factors of a `Screen` for changes that hold under `light`, by a partial likelihood.

    That likelihood is of the readings whose parents are all known. It says less than the whole,
    but on the model's own data what it all but rules out is as rarely the truth.
    """
    ages, transitions = np.arange(len(evidence)), _softened(_transitions(network))
    weights, logs = _weigh(network, evidence, ages, _by_slice(ages))
    checked_sum(logs)
    leaving, entering = np.empty(weights.shape), np.exp(weights, out=weights)
    entering[0] = _softened(entering[0] / entering[0].sum())  # these include the prior
    totals, _ = forward_backward(entering, transitions, ages, None, False, leaving)
    leaving /= totals[:, None]
    least = light / transitions.size
    entering[1:] /= least * np.einsum("ti,ij->tj", leaving[:-1], transitions)
    entering[np.isnan(evidence).all(axis=1)] = np.inf  # the steps of a gap stay alike
    return leaving, transitions, entering


def expect_chain(network: Network, evidence: Floats, ages: Ints, sums: Expectations) -> float:
    """Add to the sums, and return the log-likelihood."""
    weights, logs = _weigh(network, evidence, ages, slices := _by_slice(ages))
    log_scale = checked_sum(logs)
    np.exp(weights, out=weights)
    totals, changes = forward_backward(weights, _transitions(network), ages, None, True)
    for steps in slices:
        add_families(network, evidence, ages, steps, weights, sums)
    first, later = (
        sums.counts[rows_of(network, i, network.target), : len(changes)] for i in (0, 1)
    )
    first += weights[slices[0]].sum(axis=0)
    later += changes if len(later) > 1 else changes.sum(axis=0)  # it may ignore its past
    return log_scale + float(np.log(totals, out=totals).sum())


def _softened(probabilities: Floats) -> Floats:
    """Partly even, so that only the readings can rule a change out, and not its rarity."""
    return (1 - EVEN_SHARE) * probabilities + EVEN_SHARE / probabilities.shape[-1]


def _transitions(network: Network) -> Floats:
    return np.full((class_count(network),) * 2, probability_table(network, 1, network.target))


def _by_slice(ages: Ints) -> tuple[Ints, Ints]:
    return np.flatnonzero(ages == 0), np.flatnonzero(ages > 0)


def _weigh(
    network: Network, evidence: Floats, ages: Ints, slices: Iterable[Ints]
) -> tuple[Floats, Floats]:
    weights, logs = np.empty((len(ages), class_count(network))), np.empty(len(ages))
    readings = np.delete(np.arange(len(network.states)), network.target)
    for steps in slices:
        weigh_classes(network, evidence, ages, steps, readings, weights, logs)
    return weights, logs


def may_screen(network: Network, evidence: Floats) -> bool:
    """Only where the mixture must approximate anyway, so that an exact answer stays exact."""
    hidden = (empty := np.isnan(evidence)).any(axis=0)  # in a gap too
    return (
        class_count(network) >= MANY_CLASSES
        and is_plain_chain(network, hidden & (network.states > 0) & has_children(network))
        and _remembers_two_classes(network, empty)
    )


def _remembers_two_classes(network: Network, empty: Bools) -> bool:
    """Whether a remembered empty cell shares a family with one that the class before moved."""
    size, target = len(network.states), network.target
    slices, children, parents, lags, _ = edges_of(network)
    is_moved = np.isin(range(size), children[(slices == 1) & (parents == target) & (lags == 0)])
    unlabelled = empty & empty[:, [target]]
    remembered, earlier = unlabelled[1:] & (longest_lags(network) > 0), unlabelled[:-1] & is_moved
    for variable in np.flatnonzero(network.states == 0).tolist():
        offsets = parent_offsets(network, 1, variable)
        offsets = offsets[network.states[offsets % size] == 0]
        now, before = [variable, *offsets[offsets >= 0]], offsets[offsets // size == -1] + size
        if (remembered[:, now].any(axis=1) & earlier[:, before].any(axis=1)).any():
            return True
    return False
