"""Decoding labelled rows by models that were fitted without them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.categories import UNLABELLED
from twoslice.errors import warn
from twoslice.learning.class_chain import best_path, class_log_likelihoods, smooth_classes
from twoslice.learning.design import CLASS, Design
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.sums import group_numbers
from twoslice.model.network import probability_table

FOLDS = 5
# A fold often begins where its class does. So rows around it are decoded too, and not scored.
MARGIN = 100
SURE = 0.99
# Errors come in runs, so a model that is right can pass its own share of them by chance.
EXCESS, LEAST_WRONG = 2, 10


class HeldOut(NamedTuple):
    """An entry for each labelled row."""

    labels: Ints
    decoded: Ints  # its class on the most probable path
    confidence: Floats  # that class's posterior probability

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.decoded == self.labels))

    @property
    def sure(self) -> tuple[int, int]:
        """How many rows were decoded with a probability over SURE, and how many wrongly."""
        is_sure = self.confidence > SURE
        return int(is_sure.sum()), int((self.decoded != self.labels)[is_sure].sum())

    def warn_if_overconfident(self) -> None:
        sure, wrong = self.sure
        if wrong >= max(LEAST_WRONG, EXCESS * (1 - SURE) * sure):
            warn(
                f"the class's probabilities are overconfident: of the held-out rows decoded with a "
                f"probability over {SURE}, {wrong / sure:.1%} are wrong; judge a decoded class by "
                "the summary's confusion table"
            )


class Fold(NamedTuple):
    """With the rows around it."""

    near: Bools  # among the design's rows
    scored: Bools  # among those
    chain: Floats  # these two as in `class_chain`
    tables: Ints


class Folds:
    """The families of the class and of its children, fitted without each fold in turn."""

    def __init__(self, design: Design, whole: SliceFit, threads: int) -> None:
        """The design has the unlabelled rows too, which are decoded and not scored."""
        self.design, self.whole, self.threads = design, whole, threads
        self.labels = design.classes[design.rows]
        self.of_row, self.networks = assign_folds(self.labels), {}
        for fold in np.unique(self.of_row).tolist():
            rest = design.take(self.of_row != fold).labelled()
            rest = rest if len(rest.rows) else whole.design  # if no class has two rows
            fitted = whole.class_children | design.is_class
            self.networks[fold] = fit_dag(rest, whole.dag, threads, fitted).network()

    def hits(self, subsets: Bools) -> Bools:
        """Whether each subset of the readings alone decodes each row of `HeldOut` right.

        Each subset must hold the next.
        """
        by_class = np.zeros((len(self.labels), len(self.design.class_states)))
        folds, hits = [*self._folds()], []
        for added in np.diff(subsets[::-1], axis=0, prepend=False):
            by_class += self._log_likelihoods(added)
            paths = [
                best_path(by_class[near], self.design.rows[near], chain, tables)[scored]
                == self.labels[near][scored]
                for near, scored, chain, tables in folds
            ]
            hits.append(np.concatenate(paths))
        return np.array(hits[::-1])

    def decode(self, readings: Bools) -> HeldOut:
        by_class, parts = self._log_likelihoods(readings), []
        for near, scored, chain, tables in self._folds():
            rows = self.design.rows[near]
            path = best_path(by_class[near], rows, chain, tables)
            marginals, *_ = smooth_classes(by_class[near], rows, chain, tables)
            confidence = marginals[np.arange(len(rows)), path]
            parts.append((self.labels[near][scored], path[scored], confidence[scored]))
        return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _unseen(self) -> Design:
        """Without the labels, and the filled cells: each was drawn knowing its row's label."""
        design = self.design
        hidden = design.is_class if design.empty is None else design.is_class | design.empty
        return replace(design, values=np.where(hidden, np.nan, design.values))

    def _log_likelihoods(self, readings: Bools) -> Floats:
        """Shape (rows, classes). A margin's rows are also judged by models that never saw them.

        A model favours the true class in rows that it was fitted to, and a class that seldom
        changes would carry that into the fold.
        """
        by_class = np.empty((len(self.labels), len(self.design.class_states)))
        for fold, network in self.networks.items():
            held = self._unseen.take(self.of_row == fold)
            by_class[self.of_row == fold] = class_log_likelihoods(
                network, held, readings, self.threads
            )
        return by_class

    def _folds(self) -> Iterator[Fold]:
        design, states = self.design, len(self.design.class_states)
        parents = np.array(sorted(self.whole.dag.parents[design.past + CLASS]))
        is_last_class = design.variables[parents] == CLASS
        for fold, network in self.networks.items():
            held = self.of_row == fold
            near = np.convolve(held, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0
            table = np.moveaxis(probability_table(network, 1, CLASS), is_last_class.argmax(), -2)
            chain = np.vstack([table.reshape(-1, states), design.class_shares])
            tables = states * group_numbers(design.take(near), parents[~is_last_class])
            yield Fold(near, (held & (self.labels != UNLABELLED))[near], chain, tables)


def assign_folds(labels: Ints) -> Ints:
    """Each class's rows are cut, in order, into equal parts, so that no fold takes a whole class.

    An unlabelled row goes with the last labelled one.
    """
    known = labels != UNLABELLED
    given = labels[known]
    folds = np.empty(len(given), np.int64)
    for label, count in enumerate(np.bincount(given)):
        folds[given == label] = np.arange(count) * FOLDS // count
    return folds[np.maximum(known.cumsum() - 1, 0)]
