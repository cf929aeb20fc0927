"""The class's own Markov chain: estimating it, and decoding a design's rows with it.

A *chain* has row i for a step after class i, and a last row for a step that follows no other.
Where the class has other parents, it has such rows for each of their groups, and `tables` says
where each step's begin.
"""

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.inference.chain.passes import forward_backward, viterbi
from twoslice.learning.design import Design
from twoslice.model.model import Categorical, Conditional, Parent


def class_probabilities(classes: Ints, count: int, first: Ints, later: Ints) -> Floats:
    """`first` and `later` are the steps that begin a sequence, and those that follow another."""
    known = np.flatnonzero(classes >= 0)
    breaks = np.ones(len(classes), np.int64)
    breaks[later] = 0
    joined = np.diff(breaks.cumsum()[known]) == 0
    before, after, steps = (
        each[joined] for each in (classes[known[:-1]], classes[known[1:]], np.diff(known))
    )
    counts = np.zeros((count, count))
    np.add.at(counts, (before, after), 1)
    # Unlabelled steps between two labels are taken to hold at most one change.
    np.add.at(counts, (before, before), (steps - 1) / 2)
    np.add.at(counts, (after, after), (steps - 1) / 2)
    firsts = np.bincount(classes[first][classes[first] >= 0], minlength=count)
    return smoothed_chain(counts, firsts, np.bincount(classes[known], minlength=count))


def smoothed_chain(changes: Floats, firsts: Floats | Ints, totals: Floats | Ints) -> Floats:
    """From counts. One more, spread evenly, keeps every class possible after every other."""
    count = len(changes)
    usual = (totals + 1) / (totals.sum() + count)
    counts = np.vstack([changes + 1 / count, firsts + count * usual])
    return counts / counts.sum(axis=1, keepdims=True)


def class_conditionals(design: Design, name: str) -> tuple[Conditional, Conditional]:
    """In the initial slice and in the transition, from the regimes or all of the table's labels."""
    if design.regimes is not None:
        chain = design.regimes.chain
    else:
        steps = design.first_steps().rows, design.at_lags(1, 0).rows
        chain = class_probabilities(design.classes, len(design.states), *steps)
    *later, first = (Categorical(tuple(row)) for row in chain.tolist())
    return Conditional((), (), (first,)), Conditional((Parent(name, 1),), (), tuple(later))


def ages_of(rows: Ints) -> Ints:
    """How many of the rows lead up to each without a break."""
    places = np.arange(len(rows))
    return places - np.maximum.accumulate(places * (np.diff(rows, prepend=-2) != 1))


def best_path(
    log_likelihoods: Floats, rows: Ints, chain: Floats, tables: Ints | None = None
) -> Ints:
    """`log_likelihoods` has shape (rows, classes). The chain starts afresh after each break."""
    ages = ages_of(rows)
    return viterbi(_with_prior(log_likelihoods, ages, chain), np.log(chain[:-1]), ages, tables)[0]


def smooth_classes(
    log_likelihoods: Floats, rows: Ints, chain: Floats, tables: Ints | None = None
) -> tuple[Floats, Floats, float]:
    """As `best_path`, for the marginals, the expected changes and the whole log-likelihood."""
    ages = ages_of(rows)
    weights = _with_prior(log_likelihoods, ages, chain)
    greatest = weights.max(axis=1, keepdims=True)
    weights = np.exp(weights - greatest)
    totals, changes = forward_backward(weights, chain[:-1], ages, tables, True)
    return weights, changes, float(greatest.sum() + np.log(totals).sum())


def _with_prior(log_likelihoods: Floats, ages: Ints, chain: Floats) -> Floats:
    weights = log_likelihoods.copy()
    weights[ages == 0] += np.log(chain[-1])
    return weights
