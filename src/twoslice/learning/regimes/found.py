"""Regimes that EM has found, and how they become a design's class."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twoslice.compute.draws import generator
from twoslice.data.labels import UNLABELLED
from twoslice.learning.class_chain import best_path
from twoslice.learning.design import Design, Regimes
from twoslice.learning.regimes.switching import Solution, Switching


class Found(NamedTuple):
    problem: Switching
    solution: Solution
    scores: Mapping[int, float] = {}  # the penalised log-likelihood of each number of regimes tried


def with_regimes(design: Design, found: Found, seed: int) -> Design:
    """Regimes without a label are put in order of size, the largest first."""
    problem, estimate = found.problem, found.solution.result
    given, count = problem.design, problem.count
    sizes = estimate.memberships.sum(axis=0)
    order = np.argsort(
        np.where(np.isin(range(count), given.classes), -np.inf, -sizes), kind="stable"
    )
    memberships = problem.by_step(estimate.memberships[:, order])
    known = given.classes != UNLABELLED
    memberships[known] = np.eye(count)[given.classes[known]]

    steps, classes = given.present, np.full_like(given.classes, UNLABELLED)
    totals = memberships[steps].cumsum(axis=1)
    draws = generator(seed, "regimes").random((len(steps), 1)) * totals[:, -1:]
    classes[steps] = np.where(totals[:, -1] > 0, (totals <= draws).sum(axis=1), UNLABELLED)
    regimes = Regimes(memberships, estimate.chain[np.append(order, count)][:, order])
    return replace(design, classes=classes, states=given.states, regimes=regimes)


def label_agreement(found: Found) -> float:
    """The share of the user's labels that are decoded from the readings alone; NaN if none."""
    problem, estimate = found.problem, found.solution.result
    path = best_path(estimate.log_likelihoods, problem.design.rows, estimate.chain)
    known = problem.labels != UNLABELLED
    return float(np.mean((path == problem.labels)[known])) if known.any() else np.nan
