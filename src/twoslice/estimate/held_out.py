"""Decoding labelled rows by models that were fitted without them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints, kernel, squared
from twoslice.data.design import Design
from twoslice.data.labels import UNLABELLED
from twoslice.estimate.class_chain import class_probabilities
from twoslice.estimate.regressions import Regressions, fitted_residual
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag
from twoslice.inference.chain import _forward_backward, viterbi

FOLDS = 5


class HeldOut(NamedTuple):
    """An entry for each labelled row."""

    labels: Ints
    decoded: Ints  # its class on the most probable path
    confidence: Floats  # that class's posterior probability

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.decoded == self.labels))


class Folds:
    """One graph's regressions, fitted without each fold in turn, and to all rows as `whole`."""

    def __init__(self, design: Design, dag: Pdag, class_edges: Floats, threads: int) -> None:
        labels = design.classes[design.rows]
        self.design, self.dag = design, dag
        self.of_row, known = assign_folds(labels), labels != UNLABELLED
        parts = {
            fold: gather(design.take(known & (self.of_row == fold)), dag, class_edges, threads)
            for fold in np.unique(self.of_row).tolist()
        }
        first, *others = parts.values()
        self.whole = sum(others, first)
        self.fits = {}
        for fold in parts:
            # There is one fold only if no class has two rows.
            first, *others = [part for own, part in parts.items() if own != fold] or [self.whole]
            self.fits[fold] = sum(others, first).regressions

    def hits(self, subsets: Bools) -> Bools:
        """For each subset of the readings: whether it alone decodes each row of `HeldOut` right."""
        parts = []
        for rows, chain, by_subset in self._stretches(subsets):
            labels = self.design.classes[rows]
            paths = np.array([_best_path(own, rows, chain) for own in by_subset])
            parts.append((paths == labels)[:, labels != UNLABELLED])
        return np.hstack(parts)

    def decode(self, readings: Bools) -> HeldOut:
        parts = []
        for rows, chain, (log_likelihoods,) in self._stretches(readings[None]):
            path = _best_path(log_likelihoods, rows, chain)
            confidence = _marginals(log_likelihoods, rows, chain)[np.arange(len(rows)), path]
            parts.append((self.design.classes[rows], path, confidence))
        labels, path, confidence = map(np.concatenate, zip(*parts, strict=True))
        known = labels != UNLABELLED
        return HeldOut(labels[known], path[known], confidence[known])

    def _stretches(self, subsets: Bools) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Each fold's rows, the class's chain, and log-likelihoods by subset, row and class."""
        design, labels = self.design, range(len(self.design.states))
        # A filled cell was drawn knowing its row's label, and would give it away.
        values = design.values
        values = values if design.empty is None else np.where(design.empty, np.nan, values)
        used = np.flatnonzero(subsets.any(axis=0))
        for fold, fit in self.fits.items():
            rows, training = design.rows[self.of_row == fold], design.rows[self.of_row != fold]
            unseen = design.classes.copy()
            unseen[rows] = UNLABELLED
            chain = class_probabilities(unseen, len(labels), rows[:0], training)
            by_class = [
                subsets[:, used] @ _log_densities(fit, values, rows, used, label).T
                for label in labels
            ]
            yield rows, chain, np.stack(by_class, axis=-1)


def assign_folds(labels: Ints) -> Ints:
    """Each class's rows are cut, in order, into equal parts, so that no fold takes a whole class.

    An unlabelled row goes with the last labelled one.
    """
    known = labels != UNLABELLED
    own = labels[known]
    folds = np.empty(len(own), np.int64)
    for label, count in enumerate(np.bincount(own)):
        folds[own == label] = np.arange(count) * FOLDS // count
    return folds[np.maximum(known.cumsum() - 1, 0)]


@kernel
def _log_densities(
    fit: Regressions, values: Floats, rows: Ints, variables: Ints, label: int
) -> Floats:
    """Shape (rows, variables), but for a constant. It is 0 where a family has an empty cell."""
    flat, result = values.ravel(), np.zeros((len(rows), len(variables)))
    variances = fit.variances[label]
    log_variances = np.array([math.log(variance) for variance in variances])
    for index, row in enumerate(rows):
        for place, variable in enumerate(variables):
            error = fitted_residual(fit, flat, row, variable, label)
            if not math.isnan(error):
                misfit = squared(error) / variances[variable]
                result[index, place] = -(misfit + log_variances[variable]) / 2
    return result


def _best_path(log_likelihoods: Floats, rows: Ints, chain: Floats) -> Ints:
    weights, transitions, places = _as_one_sequence(log_likelihoods, rows, chain)
    with np.errstate(divide="ignore"):
        return viterbi(weights, np.log(transitions))[0][places]


def _marginals(log_likelihoods: Floats, rows: Ints, chain: Floats) -> Floats:
    weights, transitions, places = _as_one_sequence(log_likelihoods, rows, chain)
    weights = np.exp(weights - weights.max(axis=1, keepdims=True))
    _forward_backward(weights, transitions)
    return weights[places, :-1]


def _as_one_sequence(
    log_likelihoods: Floats, rows: Ints, chain: Floats
) -> tuple[Floats, Floats, Ints]:
    """Log weights, transitions, and each row's step, with a dummy state before each stretch.

    Every class leads to that state alike, and it restarts the chain.
    """
    places = np.arange(len(rows)) + np.cumsum(np.diff(rows, prepend=-2) != 1)
    weights = np.full((places[-1] + 1, len(chain)), -np.inf)
    weights[:, -1] = 0
    weights[places] = np.pad(log_likelihoods, [(0, 0), (0, 1)], constant_values=-np.inf)
    return weights, np.pad(chain, [(0, 0), (0, 1)], constant_values=1) / 2, places
