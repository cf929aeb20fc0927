"""Decoding labelled rows by models that were fitted without them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from twoslice.compute import Bools, Floats, Ints, parallel_map
from twoslice.data.categories import UNLABELLED
from twoslice.errors import warn
from twoslice.inference.methods import Decoder, decode_sequence
from twoslice.inference.mixture.budget import BeamBudget, is_within_reach, make_budget
from twoslice.inference.posterior import UndecodableError
from twoslice.learning.class_chain import best_path, class_log_likelihoods, smooth_classes
from twoslice.learning.design import CLASS, Design
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.sums import group_numbers
from twoslice.model.model import Model
from twoslice.model.network import compile_model, probability_table

FOLDS = 5
# A fold often begins where its class does. So rows around it are decoded too, and not scored.
MARGIN = 100
# The steps in all `Stretches` are as many as WORK allows, within these bounds.
LEAST_STEPS, MOST_STEPS, WORK = 200, 4000, 20_000_000
EFFORT = 0.1  # with many levels, the usual effort is ten times slower, and gains little
SURE = 0.99
# Errors come in runs, so a model that is right can pass its own share of them by chance.
EXCESS, LEAST_WRONG = 2, 10

Build = Callable[[SliceFit, Bools, Design], Model]  # from a graph, the class's children and rows


class HeldOut(NamedTuple):
    """An entry for each labelled row that was held out."""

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


class Stretches:
    """In place of `Folds` for factors or levels, which were estimated with the labels' help.

    The decoder must infer them anew, so it gets an even sample of stretches, each as a sequence.
    """

    def __init__(
        self, raw: Design, whole: SliceFit, build: Build, hidden: int, threads: int
    ) -> None:
        self.raw, self.whole, self.build, self.threads = raw, whole, build, threads
        steps, labels, classes = raw.present, raw.classes, len(raw.class_states)
        cost = classes * (10 * len(raw.names) + hidden**2)  # of a step, as the decoder counts it
        most = np.clip(WORK // cost, LEAST_STEPS, MOST_STEPS)
        length = np.clip(min(len(steps), MOST_STEPS) // (FOLDS * classes), 2, most)
        cut = np.split(steps, np.flatnonzero(raw.preceding[steps] % length == 0)[1:])
        cut = sorted((w for w in cut if labels[w].max() >= 0), key=lambda w: labels[w].max())
        stride = max(round(sum(map(len, cut)) / most), 1)
        cut = cut[::stride]  # a sample needs fewer folds, to leave as many rows to fit
        folds = assign_folds(np.array([labels[w].max() for w in cut])) // stride
        self.folds = [[*compress(cut, folds == fold)] for fold in np.unique(folds)]

    def hits(self, subsets: Bools) -> Bools:
        return np.array([each.decoded == each.labels for each in map(self.decode, subsets)])

    def decode(self, readings: Bools) -> HeldOut:
        design, parts = self.whole.design, []
        for stretches in self.folds:
            rest = design.take(~np.isin(design.rows, np.concatenate(stretches)))
            model = self.build(self.whole, readings, rest if len(rest.rows) else design)
            work = partial(self._decode, model, make_budget(compile_model(model), EFFORT))
            parts += parallel_map(work, stretches, self.threads)
        labels, path, confidence = map(np.concatenate, zip(*parts, strict=True))
        return HeldOut(*(each[labels != UNLABELLED] for each in (labels, path, confidence)))

    def _decode(self, model: Model, budget: BeamBudget, steps: Ints) -> HeldOut:
        raw, labels = self.raw, self.raw.classes[steps]
        table = pd.DataFrame(raw.values[steps], columns=raw.names).drop(columns=raw.names[CLASS])
        values = model.encode(table.reindex(columns=model.variables).to_numpy(), raw.times[steps])
        with suppress(UndecodableError):
            if is_within_reach(budget, values := np.array(values, order="C")):
                found = decode_sequence(Decoder("beam"), budget, values, np.random.default_rng(0))
                entries = found.starts[budget.network.target] + found.path
                return HeldOut(labels, found.path, found.marginals[range(len(steps)), entries])
        return HeldOut(labels, 0 * labels, np.zeros(len(steps)))  # no answer, so a guess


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
