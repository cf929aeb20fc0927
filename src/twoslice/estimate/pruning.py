"""Dropping the edges that are too weak, or that rest on a few rows."""

import numpy as np

from twoslice.compute import Floats
from twoslice.data.design import Design
from twoslice.estimate.baseline import class_indicators
from twoslice.estimate.regressions import SEPARATE, Regressions
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag
from twoslice.structure.methods import Learner
from twoslice.structure.scores import default_penalty

ROBUST_SHARE = 0.5  # of the penalty, which a robust test must still show; it is the noisier


def prune(design: Design, dag: Pdag, learner: Learner, class_edges: Floats) -> tuple[Pdag, Floats]:
    """Also returns `class_edges`, with a 0 wherever the class is too weak.

    Each variable loses one parent at a time, as the others may then be stronger.
    """
    dag, rules = Pdag(dag.size, dag.arcs()), learner.knowledge.rules(design)
    least_score = ROBUST_SHARE * default_penalty(len(design.rows), design.size)
    unsettled = list(range(len(design.names)))
    while unsettled:
        fit, changed = gather(design, dag, class_edges, learner.threads).regressions, []
        for variable in unsettled:
            edges, target = slice(*fit.starts[variable : variable + 2]), design.past + variable
            sources = fit.sources[edges].tolist()
            margins = fit.strengths[edges] / max(learner.min_strength, 1e-9)
            is_link = design.variables[sources] != variable
            if learner.auto and is_link.any() and fit.class_effects[variable] != SEPARATE:
                robust = np.sqrt(_robust_scores(design, fit, variable) / least_score)
                margins = np.minimum(margins, np.where(is_link, robust, np.inf))
            weak = [
                (margin, source)
                for margin, source in zip(margins, sources, strict=True)
                if margin < 1
                and source in dag.parents[target]
                and (source, target) not in rules.required
            ]
            is_optional = np.isnan(class_edges[variable]) and fit.class_effects[variable]
            if weak:
                dag.remove(min(weak)[1], target)
            elif is_optional and fit.class_strengths[variable] < learner.min_strength:
                class_edges = np.where(np.arange(len(class_edges)) == variable, 0, class_edges)
            else:
                continue
            changed.append(variable)
        unsettled = changed
    return dag, class_edges


def _robust_scores(design: Design, fit: Regressions, variable: int) -> Floats:
    """Each weight's squared z-score, with a variance from leaving out each row (White's HC3)."""
    sources = fit.sources[fit.starts[variable] : fit.starts[variable + 1]]
    cells, indicators = design.cells([design.past + variable, *sources]), class_indicators(design)
    indicators = indicators[design.rows, : len(design.states) * bool(fit.class_effects[variable])]
    inputs = np.hstack([cells[:, 1:], indicators - indicators.mean(axis=0)])
    influences = inputs @ np.linalg.pinv(inputs.T @ inputs, 1e-12, hermitian=True)
    slopes = cells[:, 0] @ influences
    leverages = np.minimum(np.einsum("ij,ij->i", inputs, influences) + 1 / len(inputs), 1 - 1e-9)
    variances = ((cells[:, 0] - inputs @ slopes) / (1 - leverages)) ** 2 @ influences**2
    return (design.efficiency * slopes**2 / np.maximum(variances, 1e-300))[: len(sources)]
