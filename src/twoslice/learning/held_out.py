"""Decoding labelled rows by models that were fitted without them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.labels import UNLABELLED
from twoslice.learning.class_chain import best_path, class_probabilities, smooth_classes
from twoslice.learning.design import Design
from twoslice.learning.likelihoods import log_likelihoods
from twoslice.learning.statistics import gather
from twoslice.structure.pdag import Pdag

FOLDS = 5
# A fold often begins where its class does. So rows around it are decoded too, and not scored.
MARGIN = 100


class HeldOut(NamedTuple):
    """An entry for each labelled row."""

    labels: Ints
    decoded: Ints  # its class on the most probable path
    confidence: Floats  # that class's posterior probability

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.decoded == self.labels))


class Stretch(NamedTuple):
    """A fold, with the rows around it."""

    rows: Ints
    scored: Bools
    log_likelihoods: Floats  # (subsets of the readings, rows, classes)
    chain: Floats  # these two as in `class_chain`
    tables: Ints | None


class Folds:
    """One graph's regressions, fitted without each fold in turn, and to all rows as `whole`."""

    def __init__(self, design: Design, dag: Pdag, class_edges: Floats, threads: int) -> None:
        labels = design.classes[design.rows]
        self.design, self.dag, self.threads = design, dag, threads
        self.states = len(design.states)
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
        for rows, scored, by_subset, chain, tables in self._stretches(subsets):
            paths = np.array([best_path(own, rows, chain, tables) for own in by_subset])
            parts.append((paths == self.design.classes[rows])[:, scored])
        return np.hstack(parts)

    def decode(self, readings: Bools) -> HeldOut:
        parts = []
        for rows, scored, (by_class,), chain, tables in self._stretches(readings[None]):
            path = best_path(by_class, rows, chain, tables)
            marginals, *_ = smooth_classes(by_class, rows, chain, tables)
            confidence = marginals[np.arange(len(rows)), path]
            parts.append((self.design.classes[rows[scored]], path[scored], confidence[scored]))
        return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))

    def _stretches(self, subsets: Bools) -> Iterator[Stretch]:
        """A margin's rows are also judged by models that never saw them.

        A model favours the true class in rows that it was fitted to, and a class that seldom
        changes would carry that into the fold.
        """
        rows, folds = self.design.rows, np.unique(self.of_row).tolist()
        for fold in folds:
            held = self.of_row == fold
            near = np.convolve(held, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0
            owners = self.of_row[near]
            by_subset = np.empty((len(subsets), len(owners), self.states))
            for own in np.unique(owners).tolist():
                chosen = near & (self.of_row == own)
                by_subset[:, owners == own] = self._log_likelihoods(own, chosen, subsets)
            scored = held[near] & (self.design.classes[rows[near]] != UNLABELLED)
            yield Stretch(rows[near], scored, by_subset, *self._chain(fold, near))

    @cached_property
    def _known_values(self) -> Floats:
        """A filled cell was drawn knowing its row's label, and would give it away."""
        values, empty = self.design.values, self.design.empty
        return values if empty is None else np.where(empty, np.nan, values)

    def _log_likelihoods(self, fold: int, chosen: Bools, subsets: Bools) -> Floats:
        """Of some of the fold's rows, shaped as in `Stretch`."""
        rows = self.design.rows[chosen]
        return log_likelihoods(self.fits[fold], self._known_values, rows, subsets, self.threads)

    def _chain(self, fold: int, near: Bools) -> tuple[Floats, Ints | None]:
        classes, rows, held = self.design.classes.copy(), self.design.rows, self.of_row == fold
        classes[rows[held]] = UNLABELLED  # or the step out of the fold would tell its class
        return class_probabilities(classes, self.states, rows[:0], rows[~held]), None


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
