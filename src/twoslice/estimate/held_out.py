"""Decoding labelled rows by models that were fitted without them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.design import Design
from twoslice.data.labels import UNLABELLED
from twoslice.estimate.class_chain import best_path, class_probabilities, smooth_classes
from twoslice.estimate.likelihoods import log_likelihoods
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag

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
    tables: Ints | None = None


class Folds:
    """One graph's regressions, fitted without each fold in turn, and to all rows as `whole`."""

    def __init__(self, design: Design, dag: Pdag, class_edges: Floats, threads: int) -> None:
        labels = design.classes[design.rows]
        self.design, self.dag, self.threads = design, dag, threads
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
        design = self.design
        # A filled cell was drawn knowing its row's label, and would give it away.
        values = design.values
        values = values if design.empty is None else np.where(design.empty, np.nan, values)
        for fold, fit in self.fits.items():
            held = self.of_row == fold
            near = with_margin(held)
            rows, training = design.rows[near], design.rows[~held]
            scored = held[near] & (design.classes[rows] != UNLABELLED)
            chain = class_probabilities(design.classes, len(design.states), rows[:0], training)
            by_subset = log_likelihoods(fit, values, rows, subsets, self.threads)
            yield Stretch(rows, scored, by_subset, chain)


def with_margin(held: Bools) -> Bools:
    return np.convolve(held, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0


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
