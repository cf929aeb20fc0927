"""Where EM starts, and where it goes on from when it stalls.

The rows are cut into windows, and windows that look alike start in one regime. A window is
described in two ways: by the levels and spreads of its values, and by how its rows would change the
regressions, which is the gradient of their log-likelihood.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtri

from twoslice.compute import Floats, Ints, spans
from twoslice.learning.class_chain import ages_of
from twoslice.learning.design import Design
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.learner import Learner
from twoslice.learning.regimes.switching import RegimeFit, Switching
from twoslice.structure.pdag import Edge, Pdag

MOST_WINDOWS = 600  # clustering takes their square in memory, and their cube in time
LENGTHS = (1, 4, 16, 64)  # of the windows, in rows
EDGES_PER_PIECE = 512
MERGED, SPLIT = 2, 3  # how many regimes are tried for each
MOST_SURPRISE = 4  # deviations; no single row should make a cluster
UNSTEADY_LENGTH, MOST_UNSTEADY = 32, 2  # rows of a window, and parents of each reading


class Windows(NamedTuple):
    """Short runs of consecutive rows, within which the regime is likely to stay the same."""

    rows: int  # how many there are, in a window or not
    places: Ints  # among the rows, of those in a window
    steps: Ints  # the same, among the table's steps
    sizes: Ints

    def means(self, values: Floats) -> Floats:
        """`values` has a row for each of the steps."""
        return np.add.reduceat(values, self.sizes.cumsum() - self.sizes) / self.sizes[:, None]

    def spread(self, values: Floats) -> Floats:
        """Gives each row its window's values, or zeros."""
        by_row = np.zeros((self.rows, values.shape[1]))
        by_row[self.places] = values.repeat(self.sizes, axis=0)
        return by_row


class Description(NamedTuple):
    windows: Windows
    products: Floats  # of the centred descriptions of each two windows


def starting_graph(design: Design, dag: Pdag, learner: Learner) -> Pdag:
    """Each reading keeps as many of its strongest parents as a draft may have.

    Where dependences change over time, a search of all rows together finds many weak, false edges.
    It also misses those that cancel.
    """
    fit = fit_dag(design, dag, learner.threads)
    sources, targets, _, _, strengths = fit.edges
    ranks = np.arange(len(targets)) - targets.searchsorted(targets)
    kept = np.lexsort((-strengths, targets))[ranks < learner.draft]
    strongest = {*zip(sources[kept].tolist(), (design.past + targets[kept]).tolist(), strict=True)}
    return Pdag(dag.size, [*(strongest & {*dag.arcs()}), *_unsteady_edges(fit)])


def window_lengths(lasting: int) -> tuple[int, ...]:
    """Windows must be long enough to average over the phases of a regime that lasts."""
    return tuple(-(-lasting // parts) for parts in (8, 4, 2, 1)) if lasting else LENGTHS


def describe(design: Design, fit: SliceFit, lengths: tuple[int, ...]) -> Iterator[Description]:
    """For each length, in each of the two ways."""
    errors = replace(fit, design=design).innovations().clip(-MOST_SURPRISE, MOST_SURPRISE)
    for length in lengths:
        if len((windows := _windows_of(design.rows, length)).sizes):
            yield Description(windows, _products(_levels_and_spreads(design, windows)))
            yield Description(windows, _products(_gradients(design, windows, fit, errors)))


def describe_levels(design: Design, lengths: tuple[int, ...]) -> Iterator[Description]:
    """For values that may have empty cells."""
    for length in lengths[1:3]:
        windows = _windows_of(design.rows, length)
        yield Description(windows, _products(_levels_and_spreads(design, windows)))


def clustered(problem: Switching, descriptions: Iterable[Description]) -> Iterator[Floats]:
    """Memberships."""
    for memberships in _clusterings(descriptions, problem.count):
        yield _named_by_labels(memberships, problem)
    if problem.ruled_out.any():
        yield np.zeros(problem.ruled_out.shape)  # which leaves the labelled rows alone


def regrouped(problem: Switching, stalled: RegimeFit) -> Iterator[Floats]:
    """Memberships in which one regime has given its rows to the others, and split another."""
    memberships, log_likelihoods, *_, fit = stalled
    best, classes = memberships.argmax(axis=1), np.zeros_like(problem.step_labels)
    classes[fit.design.rows] = best
    design = fit.design.with_classes(classes)
    lengths = window_lengths(problem.learner.lasting)[2:3]
    sizes = np.bincount(best, minlength=problem.count)
    ordered = np.sort(log_likelihoods, axis=1)
    losses = np.bincount(best, ordered[:, -1] - ordered[:, -2], problem.count)
    unlabelled = (regime for regime in losses.argsort().tolist() if regime not in problem.labels)
    for merged in islice(unlabelled, MERGED):
        others = np.where(np.arange(problem.count) == merged, -np.inf, log_likelihoods)
        rest = np.eye(problem.count)[np.where(best == merged, others.argmax(axis=1), best)]
        largest = (each for each in (-sizes).argsort().tolist() if each != merged and sizes[each])
        for split in islice(largest, SPLIT):
            inside = best == split
            for halves in _clusterings(describe(design.take(inside), fit, lengths), 2):
                start = rest.copy()
                start[np.ix_(inside, [split, merged])] = halves
                yield start


def _levels_and_spreads(design: Design, windows: Windows) -> Iterator[Floats]:
    """A label's level is the share of each of its states."""
    numbers = design.past + np.flatnonzero(design.responds & design.is_numeric)
    values = np.nan_to_num(_standardised(design, windows.steps, numbers))
    yield (levels := windows.means(values))
    yield np.sqrt((windows.means(values**2) - levels**2).clip(min=0))
    for label in np.flatnonzero(design.responds & design.is_label):
        marks = design.values[windows.steps, label, None] == np.arange(design.state_counts[label])
        yield windows.means(marks / np.sqrt(np.maximum(marks.mean(axis=0), 1 / len(marks))))


def _gradients(design: Design, windows: Windows, fit: SliceFit, errors: Floats) -> Iterator[Floats]:
    """For the intercepts, the variances and the weights."""
    errors = errors[windows.steps] * (design.responds & design.is_numeric)
    has_weight = ~np.isnan(fit.edges.weights)
    sources, targets = fit.edges.sources[has_weight], fit.edges.targets[has_weight]
    yield windows.means(errors)
    yield windows.means(abs(errors))
    for edges in spans(0, len(sources), EDGES_PER_PIECE):
        parents = _standardised(design, windows.steps, sources[edges])
        yield windows.means(errors[:, targets[edges]] * parents)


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


def _unsteady_edges(fit: SliceFit) -> list[Edge]:
    """From the columns whose products with a residual keep their sign within windows.

    Without a dependence, the square of a window's sum is on average the sum of its squares.
    """
    design, dag = fit.design, fit.dag
    windows = _windows_of(design.rows, UNSTEADY_LENGTH)
    errors = fit.innovations()[windows.steps]
    columns = _standardised(design, windows.steps, np.arange(design.size))
    squared_sums = np.zeros((len(design.names), design.size), np.float32)
    for end, size in zip(windows.sizes.cumsum(), windows.sizes, strict=True):
        squared_sums += (errors[end - size : end].T @ columns[end - size : end]) ** 2
    ratios = squared_sums / np.maximum((errors**2).T @ columns**2, np.finfo(np.float32).tiny)

    ranks = np.argsort([*TopologicalSorter(dict(enumerate(dag.parents))).static_order()])
    ranks[: design.past] = -1
    ratios[ranks >= ranks[design.past :, None]] = 0
    ratios[~(design.responds & design.is_numeric)] = 0
    ratios[:, design.is_factor | ~design.is_numeric[design.variables]] = 0
    ratios[fit.edges.targets, fit.edges.sources] = 0
    count = len(windows.sizes)
    least = chdtri(count, 0.1 / design.size) / count
    return [
        (int(source), design.past + target)
        for target, by_source in enumerate(ratios)
        for source in np.argsort(-by_source)[:MOST_UNSTEADY]
        if by_source[source] > least
    ]


def _windows_of(rows: Ints, length: int) -> Windows:
    """Evenly spaced. None crosses a break, and none is under half as long as the longest."""
    of_row = np.cumsum(ages_of(rows) % length == 0) - 1
    sizes = np.bincount(of_row, minlength=1)
    full = np.flatnonzero((2 * sizes >= sizes.max()) & (sizes > 0))
    kept = full[np.linspace(0, len(full) - 1, min(len(full), MOST_WINDOWS), dtype=int)]
    places = np.flatnonzero(np.isin(of_row, kept))
    return Windows(len(rows), places, rows[places], sizes[kept])


def _standardised(design: Design, steps: Ints, columns: Ints) -> Floats:
    """Shape (steps, columns), in single precision."""
    variables = design.variables[columns]
    cells = design.values[steps[:, None] - design.lags[columns], variables]
    return ((cells - design.centres[variables]) / design.scales[variables]).astype(np.float32)
