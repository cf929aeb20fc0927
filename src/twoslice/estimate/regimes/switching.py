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
from twoslice.data.design import Design, Regimes
from twoslice.data.labels import UNLABELLED
from twoslice.estimate.class_chain import ages_of, smooth_classes, smoothed_chain
from twoslice.estimate.em.loop import Step, climb
from twoslice.estimate.likelihoods import log_likelihoods
from twoslice.estimate.regressions import Regressions
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag

TOLERANCE = 0.1  # nats


class Estimate(NamedTuple):
    """The arrays have shape (the design's rows, regimes)."""

    memberships: Floats
    log_likelihoods: Floats
    chain: Floats
    regressions: Regressions


Solution = Step[Estimate]


@dataclass(frozen=True, eq=False)
class Switching:
    design: Design  # its states are the regimes, and its classes any that the user gave
    dag: Pdag
    class_edges: Floats
    threads: int

    @property
    def count(self) -> int:
        return len(self.design.states)

    @cached_property
    def ages(self) -> Ints:
        return ages_of(self.design.rows)

    @cached_property
    def labels(self) -> Ints:
        return self.design.classes[self.design.rows]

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

    def climb(
        self,
        point: Floats,
        iterations: int,
        escapes: Callable[[Solution], Iterable[Floats]] = lambda _: (),
    ) -> Solution:
        return climb(self.step, point, iterations, escapes).best

    def step(self, point: Floats) -> Solution:
        design, rows = self.design, self.design.rows
        shares, changes = np.split(point.reshape(-1, self.count), [len(rows)])
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        totals = shares.sum(axis=0)
        chain = smoothed_chain(changes, shares[self.ages == 0].sum(axis=0), totals)
        by_step = np.zeros((len(design.values), self.count))
        by_step[rows] = shares
        weighted = replace(design, regimes=Regimes(by_step, chain))
        fit = gather(weighted, self.dag, self.class_edges, self.threads).regressions

        everything = np.ones((1, len(design.names)), bool)
        (by_regime,) = log_likelihoods(fit, design.values, rows, everything, self.threads)
        allowed = np.where(self.ruled_out, -np.inf, by_regime)
        memberships, changes, log_likelihood = smooth_classes(allowed, rows, chain)
        return Step(
            point,
            log_likelihood - self._penalty(fit, totals) / 2,
            np.append(memberships, changes),
            Estimate(memberships, by_regime, chain, fit),
            TOLERANCE,
            exact=True,  # but for the weak priors
            least=0,
        )

    def _penalty(self, fit: Regressions, totals: Floats) -> float:
        """The extended BIC's: for the regressions, the choice of edges, and the chain."""
        deviance = totals @ np.log(fit.variances / self.design.scales**2).sum(axis=1)
        edges = 2 * np.log(self.dag.size) * len(fit.sources)
        chain = self.count * (self.count - 1) * np.log(totals.sum())
        return float(fit.scores.sum() - deviance + edges + chain)
