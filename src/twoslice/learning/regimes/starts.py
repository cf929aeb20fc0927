"""Where EM starts, and where it goes on from when it stalls.

The rows are cut into windows, and windows that look alike start in one regime. A window is
described in two ways: by the levels and spreads of its values, and by how its rows would change the
regressions, which is the gradient of their log-likelihood.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment

from twoslice.compute import Floats, spans
from twoslice.learning.design import Design
from twoslice.learning.regimes.switching import Estimate, Switching
from twoslice.learning.regimes.windows import Windows, standardised, windows_of
from twoslice.learning.regressions import Regressions, innovations

LENGTHS = (1, 4, 16, 64)  # of the windows, in rows
EDGES_PER_PIECE = 512
MERGED, SPLIT = 2, 3  # how many regimes are tried for each
MOST_SURPRISE = 4  # deviations; no single row should make a cluster


class Description(NamedTuple):
    windows: Windows
    products: Floats  # of the centred descriptions of each two windows


def describe(
    design: Design, fit: Regressions, lengths: tuple[int, ...] = LENGTHS
) -> Iterator[Description]:
    """For each length, in each of the two ways."""
    errors = innovations(fit, design).clip(-MOST_SURPRISE, MOST_SURPRISE)
    for length in lengths:
        if len((windows := windows_of(design.rows, length)).sizes):
            yield Description(windows, _products(_levels_and_spreads(design, windows)))
            yield Description(windows, _products(_gradients(design, windows, fit, errors)))


def describe_levels(design: Design) -> Iterator[Description]:
    """For values that may have empty cells."""
    for length in LENGTHS[1:3]:
        windows = windows_of(design.rows, length)
        yield Description(windows, _products(_levels_and_spreads(design, windows)))


def clustered(problem: Switching, descriptions: Iterable[Description]) -> Iterator[Floats]:
    """Memberships."""
    for memberships in _clusterings(descriptions, problem.count):
        yield _named_by_labels(memberships, problem)
    if problem.ruled_out.any():
        yield np.zeros(problem.ruled_out.shape)  # which leaves the labelled rows alone


def regrouped(problem: Switching, stalled: Estimate) -> Iterator[Floats]:
    """Memberships in which one regime has given its rows to the others, and split another."""
    memberships, log_likelihoods, _, fit, values = stalled
    best, design = memberships.argmax(axis=1), replace(problem.design, values=values)
    classes = np.zeros_like(design.classes)
    classes[design.rows] = best
    sizes = np.bincount(best, minlength=problem.count)
    ordered = np.sort(log_likelihoods, axis=1)
    losses = np.bincount(best, ordered[:, -1] - ordered[:, -2], problem.count)
    unlabelled = (regime for regime in losses.argsort().tolist() if regime not in problem.labels)
    for merged in islice(unlabelled, MERGED):
        others = np.where(np.arange(problem.count) == merged, -np.inf, log_likelihoods)
        rest = np.eye(problem.count)[np.where(best == merged, others.argmax(axis=1), best)]
        largest = (regime for regime in (-sizes).argsort().tolist() if regime != merged)
        for split in islice(largest, SPLIT):
            inside = best == split
            own = replace(design, classes=classes).take(inside)
            for halves in _clusterings(describe(own, fit, LENGTHS[2:3]), 2):
                start = rest.copy()
                start[np.ix_(inside, [split, merged])] = halves
                yield start


def _levels_and_spreads(design: Design, windows: Windows) -> Iterator[Floats]:
    values = standardised(design, windows.steps, design.past + np.flatnonzero(design.responds))
    values = np.nan_to_num(values)
    yield (levels := windows.means(values))
    yield np.sqrt((windows.means(values**2) - levels**2).clip(min=0))


def _gradients(
    design: Design, windows: Windows, fit: Regressions, errors: Floats
) -> Iterator[Floats]:
    """For the intercepts, the variances and the weights."""
    errors = errors[windows.steps] * design.responds
    yield windows.means(errors)
    yield windows.means(abs(errors))
    for edges in spans(0, len(fit.sources), EDGES_PER_PIECE):
        parents = standardised(design, windows.steps, fit.sources[edges])
        yield windows.means(errors[:, fit.targets[edges]] * parents)


def _products(parts: Iterator[Floats]) -> Floats:
    centred = (part - part.mean(axis=0) for part in parts)
    return np.asarray(sum(part @ part.T for part in centred), float)


def _clusterings(descriptions: Iterable[Description], count: int) -> Iterator[Floats]:
    """Ward's method, on as many principal components as there are clusters."""
    from scipy.cluster.hierarchy import fcluster, ward  # slow to import, and seldom needed

    for windows, products in descriptions:
        if (size := len(products)) >= 2 * count:
            variances, directions = eigh(products, subset_by_index=[size - count, size - 1])
            tree = ward(directions * np.sqrt(variances.clip(min=0)))
            yield windows.spread(np.eye(count)[fcluster(tree, count, "maxclust") - 1])


def _named_by_labels(memberships: Floats, problem: Switching) -> Floats:
    """Each cluster takes the label that it shares most rows with."""
    shared = (problem.labels[:, None] == np.arange(problem.count)).T @ memberships
    return memberships[:, linear_sum_assignment(shared, maximize=True)[1]]
