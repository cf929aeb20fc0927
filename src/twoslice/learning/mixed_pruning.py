"""Dropping the edges from labels to numbers that rest on heavy tails.

The score takes each group's noise as Gaussian. Where it is not, a few large errors make the
groups' variances differ by chance. So that part of an edge's gain counts only as far as Koenker's
(1981) test, which assumes nothing of the tails, bears it out.
"""

import numpy as np

from twoslice.learning.design import Design
from twoslice.learning.mixed_families import gather_mixed
from twoslice.structure.mixed import MixedScorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Rules

GAUSSIAN_KURTOSIS = 3.5  # or less; a normal distribution has 3


def without_chance_variances(design: Design, rules: Rules, dag: Pdag) -> Pdag:
    """A variable loses one parent at a time. A number goes too, if it gained only beside those."""
    dag, scorer, required = Pdag(dag.size, dag.arcs()), design.mixed_scorer, set(rules.required)
    is_numeric = design.is_numeric[design.variables]
    for node in (design.past + np.flatnonzero(design.is_numeric)).tolist():
        suspects = [own for own in dag.parents[node] if not is_numeric[own]]
        while suspects := [own for own in suspects if (own, node) not in required]:
            parents = sorted(dag.parents[node])
            gain, weakest = min(
                (_gain(design, scorer, node, parents, own), own) for own in suspects
            )
            if gain > 0:
                break
            dag.remove(weakest, node)
            suspects = list(dag.parents[node])
    return dag


def _gain(design: Design, scorer: MixedScorer, node: int, parents: list[int], parent: int) -> float:
    """The score that one parent gains, less what heavy tails can explain."""
    others = [own for own in parents if own != parent]
    less, more = scorer.fit_family(node, others), scorer.fit_family(node, parents)
    gained = less.score - more.score
    if design.is_numeric[design.variables[parent]]:
        return gained
    without, whole = (gather_mixed(design, np.array([*own, node])) for own in (others, parents))
    values, (means, deviations) = design.cells(np.array([node]))[0], without.predictions()
    before = ((values - means) / deviations) ** 2
    after = ((values - whole.predictions()[0]) / deviations) ** 2
    if np.mean(before**2) <= GAUSSIAN_KURTOSIS * before.mean() ** 2:
        return gained
    by_means = -np.log(max(after.sum() / before.sum(), scorer.score.floor))
    groups, excess = whole.groups, before - before.mean()
    between = np.bincount(groups, excess) ** 2 / np.maximum(np.bincount(groups), 1)
    robust = scorer.score.rows * (by_means + between.sum() / (excess @ excess))
    return gained - max(less.deviance - more.deviance - robust, 0)
