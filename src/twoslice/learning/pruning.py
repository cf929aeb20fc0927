"""Dropping the edges that are too weak, or that rest on a few rows.

A variable loses one parent at a time, as the others may then be stronger.
"""

import numpy as np

from twoslice.compute import Floats
from twoslice.learning.batches import Batches, influences
from twoslice.learning.design import Design
from twoslice.learning.learner import Learner
from twoslice.learning.regressions import SEPARATE
from twoslice.learning.statistics import gather
from twoslice.structure.pdag import Pdag
from twoslice.structure.scores import default_penalty

ROBUST_SHARE = 0.5  # of the penalty, which a robust test must still show; it is the noisier


def drop_fragile(design: Design, dag: Pdag, learner: Learner, class_edges: Floats) -> Pdag:
    """Each edge between two variables must pass a test that allows for uneven noise."""
    dag, required = Pdag(dag.size, dag.arcs()), set(learner.knowledge.rules(design).required)
    least = ROBUST_SHARE * default_penalty(len(design.rows), design.size) / design.efficiency
    tested, batches = design.responds, Batches(design)
    if design.has_classes:  # a weight that the class changes may average 0
        tested = tested & (gather(design, dag, class_edges).regressions.class_effects != SEPARATE)
    targets = (design.past + np.flatnonzero(tested)).tolist()
    while families := [[node, *sorted(dag.parents[node])] for node in targets if dag.parents[node]]:
        targets = []
        for places, cells in batches.of(families):
            for place, scores in zip(places, robust_scores(cells).tolist(), strict=True):
                target, *sources = families[place]
                if fragile := [
                    (score, source)
                    for score, source in zip(scores, sources, strict=True)
                    if score < least
                    and design.variables[source] != design.variables[target]
                    and (source, target) not in required
                ]:
                    dag.remove(min(fragile)[1], target)
                    targets.append(target)
    return dag


def drop_weak(
    design: Design, dag: Pdag, learner: Learner, class_edges: Floats
) -> tuple[Pdag, Floats]:
    """Also returns `class_edges`, with a 0 wherever the class is too weak."""
    dag, required = Pdag(dag.size, dag.arcs()), set(learner.knowledge.rules(design).required)
    while True:
        fit = gather(design, dag, class_edges, learner.threads).regressions
        weak = np.flatnonzero(
            (fit.strengths < learner.min_strength) & ~design.is_factor[fit.sources]
        )
        weak = weak[np.argsort(-fit.strengths[weak], kind="stable")]
        arcs = zip(
            fit.sources[weak].tolist(), (design.past + fit.targets[weak]).tolist(), strict=True
        )
        weakest = {target: source for source, target in arcs if (source, target) not in required}
        for target, source in weakest.items():
            dag.remove(source, target)
        if not weakest:
            is_weak = np.isnan(class_edges) & (fit.class_strengths < learner.min_strength)
            if not fit.class_effects[is_weak].any():
                return dag, class_edges
            class_edges = np.where(is_weak, 0, class_edges)


def robust_scores(cells: Floats) -> Floats:
    """Each slope's squared z-score, with a variance from leaving out each row in turn (HC3).

    `cells` has shape (families, columns, rows), and a family's first column is its target.
    """
    output, inputs = cells[:, :1], cells[:, 1:]
    shares = influences(inputs)
    slopes = output @ shares.mT
    leverages = np.minimum((inputs * shares).sum(axis=1, keepdims=True), 1 - 1e-6)
    # Without a row that alone decides a slope, nothing predicts that row's output.
    is_alone = leverages + 1 / cells.shape[2] > 0.99
    errors = np.where(is_alone, output, (output - slopes @ inputs) / (1 - leverages))
    variances = errors**2 @ (shares**2).mT
    return (slopes**2 / np.maximum(variances, 1e-300))[:, 0]
