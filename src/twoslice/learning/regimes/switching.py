"""EM for regressions that a hidden class switches, with the graph held fixed.

A point of the climb is the rows' memberships and the expected changes between regimes. The BIC
decides in every M-step which regressions the regime changes, so the score is a penalised one.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.labels import UNLABELLED
from twoslice.learning.baseline import remove_baseline, remove_levels
from twoslice.learning.choices import Choices
from twoslice.learning.class_chain import ages_of, smooth_classes, smoothed_chain
from twoslice.learning.design import Design, Regimes
from twoslice.learning.em.loop import Step, run_em
from twoslice.learning.likelihoods import log_likelihoods
from twoslice.learning.regressions import Regressions
from twoslice.learning.statistics import gather
from twoslice.structure.pdag import Pdag

TOLERANCE = 0.1  # nats


class Estimate(NamedTuple):
    """The first two have shape (the design's rows, regimes)."""

    memberships: Floats
    log_likelihoods: Floats
    chain: Floats
    regressions: Regressions
    values: Floats  # the design's, less the baseline that suits these regimes


Solution = Step[Estimate]


@dataclass(frozen=True, eq=False)
class Switching:
    design: Design  # its states are the regimes, and its classes any that the user gave
    dag: Pdag
    class_edges: Floats
    threads: int
    choices: Choices  # of which the trend, seasons and levels are estimated again in each step

    @property
    def count(self) -> int:
        return len(self.design.states)

    @cached_property
    def ages(self) -> Ints:
        return ages_of(self.design.rows)

    @cached_property
    def labels(self) -> Ints:
        """A row without a label takes that of a step that only leads up to it."""
        design, firsts = self.design, self.ages == 0
        labels = design.classes[design.rows]
        for lag in range(1, design.past_lags[-1] + 1):
            earlier = design.classes[design.rows - lag]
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
        for lag in range(1, design.past_lags[-1] + 1):
            result[firsts - lag] = result[firsts]
        return result

    def run_em(
        self,
        point: Floats,
        iterations: int,
        escapes: Callable[[Solution], Iterable[Floats]] = lambda _: (),
    ) -> Solution:
        return run_em(self.step, point, iterations, escapes).best

    def step(self, point: Floats) -> Solution:
        design, rows = self.design, self.design.rows
        shares, changes = np.split(point.reshape(-1, self.count), [len(rows)])
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        totals = shares.sum(axis=0)
        chain = smoothed_chain(changes, shares[self.ages == 0].sum(axis=0), totals)
        weighted = replace(design, regimes=Regimes(self.by_step(shares), chain))
        weighted = replace(weighted, values=self._less_baseline(weighted))
        fit = gather(weighted, self.dag, self.class_edges, self.threads).regressions

        everything = np.ones((1, len(design.names)), bool)
        (by_regime,) = log_likelihoods(fit, weighted.values, rows, everything, self.threads)
        allowed = np.where(self.ruled_out, -np.inf, by_regime)
        memberships, changes, log_likelihood = smooth_classes(allowed, rows, chain)
        return Step(
            point,
            log_likelihood - self._penalty(fit, totals) / 2,
            np.append(memberships, changes),
            Estimate(memberships, by_regime, chain, fit, weighted.values),
            TOLERANCE,
            exact=True,  # but for the weak priors
            least=0,
        )

    def _less_baseline(self, design: Design) -> Floats:
        """A trend or level that was fitted without the regimes has taken some of their effect."""
        assert design.regimes is not None
        shares = design.regimes.memberships
        likeliest = np.where(shares.any(axis=1), shares.argmax(axis=1), UNLABELLED)
        design, _ = remove_baseline(replace(design, classes=likeliest), self.choices)
        if self.choices.levels:
            design, _ = remove_levels(design, design.is_factor[design.past :])
        return design.values

    def _penalty(self, fit: Regressions, totals: Floats) -> float:
        """The extended BIC's: for the regressions, the choice of edges, and the chain."""
        deviance = totals @ np.log(fit.variances / self.design.scales**2).sum(axis=1)
        edges = 2 * np.log(self.dag.size) * len(fit.sources)
        chain = self.count * (self.count - 1) * np.log(totals.sum())
        return float(fit.scores.sum() - deviance + edges + chain)
