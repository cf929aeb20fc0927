"""EM for conditionals that a hidden class switches, with the rest of the graph held fixed.

A point of EM is the rows' memberships and the expected changes between regimes. The BIC decides in
every M-step which variables the regime changes, so the score is a penalised one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.compute.draws import generator
from twoslice.data.categories import UNLABELLED
from twoslice.learning.baseline import remove_baseline
from twoslice.learning.class_chain import ages_of, best_path, class_log_likelihoods, smooth_classes
from twoslice.learning.design import Design, Regimes
from twoslice.learning.em.loop import Step
from twoslice.learning.families import ClassEdges, SliceFit, fit_with_class
from twoslice.learning.learner import Learner
from twoslice.learning.levels import remove_levels
from twoslice.learning.options import Choices
from twoslice.learning.regimes.lasting import lasting_path, least_cost
from twoslice.structure.pdag import Pdag

TOLERANCE = 0.1  # nats


class RegimeFit(NamedTuple):
    """The first two have shape (the design's rows, regimes)."""

    memberships: Floats
    log_likelihoods: Floats
    chain: Floats
    changes: Floats  # as in `Regimes`
    conditionals: SliceFit  # its design's values are less the baseline that suits these regimes


RegimeStep = Step[RegimeFit]


@dataclass(frozen=True, eq=False)
class Switching:
    design: Design  # its class is the regime, and has no labels
    step_labels: Ints  # (steps,): the user's labels, like `Design.classes`
    dag: Pdag
    learner: Learner
    choices: Choices  # of which the trend, seasons and levels are estimated again in each step

    @property
    def count(self) -> int:
        return len(self.design.class_states)

    @cached_property
    def class_edges(self) -> ClassEdges:
        return self.learner.knowledge.class_edges(self.design)

    @cached_property
    def ages(self) -> Ints:
        return ages_of(self.design.rows)

    @cached_property
    def labels(self) -> Ints:
        """A row without a label takes that of a step that only leads up to it."""
        design, firsts = self.design, self.ages == 0
        labels = self.step_labels[design.rows]
        for lag in range(1, design.depth + 1):
            earlier = self.step_labels[design.rows - lag]
            labels = np.where(firsts & (labels == UNLABELLED), earlier, labels)
        return labels

    @cached_property
    def ruled_out(self) -> Bools:
        labels = self.labels[:, None]
        return (labels != UNLABELLED) & (labels != np.arange(self.count))

    def point(self, memberships: Floats) -> Floats:
        """A row of zeros is left out of the first M-step."""
        known = self.ruled_out.any(axis=1, keepdims=True)
        memberships = np.where(known, ~self.ruled_out, memberships)
        later = np.flatnonzero(self.ages)
        return np.append(memberships, memberships[later - 1].T @ memberships[later])

    def by_step(self, memberships: Floats) -> Floats:
        """A step that lacks some of its lags takes those of the next row in its stretch."""
        design, firsts = self.design, self.design.rows[self.ages == 0]
        result = np.zeros((len(design.values), self.count))
        result[design.rows] = memberships
        for lag in range(1, design.depth + 1):
            result[firsts - lag] = result[firsts]
        return result

    def step(self, point: Floats) -> RegimeStep:
        rows, threads = self.design.rows, self.learner.threads
        shares, changes = np.split(point.reshape(-1, self.count), [len(rows)])
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        chain = _smoothed_chain(changes, shares[self.ages == 0].sum(axis=0), shares.sum(axis=0))
        regimes = Regimes(self.by_step(shares), changes)
        design = replace(self.design, values=self._less_baseline(regimes), regimes=regimes)
        fit = fit_with_class(design, self.dag, self.class_edges, threads)
        penalty = fit.scores.sum() - sum(batch.solution.deviances.sum() for batch in fit.batches)

        by_regime = class_log_likelihoods(fit.network(), design, ~design.is_class, threads)
        allowed = np.where(self.ruled_out, -np.inf, by_regime)
        if lasting := self.learner.lasting:
            rows = np.arange(len(rows)) + self.design.sequences[rows]  # a spell outlasts a gap
            cost = least_cost(by_regime, shares, lasting)
            path, costly = lasting_path(allowed, rows, lasting, cost)
            allowed = np.where(np.eye(self.count)[path], allowed, -np.inf)
        memberships, changes, log_likelihood = smooth_classes(allowed, rows, chain)
        return Step(
            point,
            log_likelihood - penalty / 2,
            np.append(memberships, changes),
            RegimeFit(memberships, by_regime, costly if lasting else chain, changes, fit),
            TOLERANCE,
            exact=not lasting,  # but for the weak priors
            least=0,
        )

    def _less_baseline(self, regimes: Regimes) -> Floats:
        """A trend or level that was fitted without the regimes has taken some of their effect."""
        if not (self.choices.trend or self.choices.period or self.choices.levels):
            return self.design.values
        shares = regimes.memberships
        likeliest = np.where(shares.any(axis=1), shares.argmax(axis=1), UNLABELLED)
        design, _ = remove_baseline(self.design.with_classes(likeliest), self.choices)
        if self.choices.levels:
            design, _ = remove_levels(design, design.is_factor[design.past :] | ~design.is_numeric)
        return np.where(design.is_class, np.nan, design.values)


class Found(NamedTuple):
    problem: Switching
    solution: RegimeStep
    scores: Mapping[int, float] = {}  # the penalised log-likelihood of each number of regimes tried
    is_plain: bool = False  # whether the regimes were found without the graph


def with_regimes(design: Design, found: Found, seed: int) -> Design:
    """The class gets a draw of them. Those without a label are put in order, the largest first."""
    problem, estimate = found.problem, found.solution.result
    labels, count, steps = problem.step_labels, problem.count, design.present
    sizes = estimate.memberships.sum(axis=0)
    order = np.argsort(np.where(np.isin(range(count), labels), -np.inf, -sizes), kind="stable")
    memberships, known = problem.by_step(estimate.memberships[:, order]), labels != UNLABELLED
    memberships[known] = np.eye(count)[labels[known]]

    classes, totals = np.full_like(labels, UNLABELLED), memberships[steps].cumsum(axis=1)
    draws = generator(seed, "regimes").random((len(steps), 1)) * totals[:, -1:]
    classes[steps] = np.where(totals[:, -1] > 0, (totals <= draws).sum(axis=1), UNLABELLED)
    design = design.with_class(str(design.class_column), problem.design.class_states, classes)
    return replace(design, regimes=Regimes(memberships, estimate.changes[np.ix_(order, order)]))


def label_agreement(found: Found) -> float:
    """The share of the user's labels that are decoded from the readings alone; NaN if none."""
    problem, estimate = found.problem, found.solution.result
    path = best_path(estimate.log_likelihoods, problem.design.rows, estimate.chain)
    known = problem.labels != UNLABELLED
    return float(np.mean((path == problem.labels)[known])) if known.any() else np.nan


def _smoothed_chain(changes: Floats, firsts: Floats, totals: Floats) -> Floats:
    """From counts. One more, spread evenly, keeps every regime possible after every other."""
    count = len(changes)
    usual = (totals + 1) / (totals.sum() + count)
    counts = np.vstack([changes + 1 / count, firsts + count * usual])
    return counts / counts.sum(axis=1, keepdims=True)
