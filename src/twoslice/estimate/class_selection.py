"""Choosing among models with a class, by how well each decodes held-out stretches of rows.

The model that fits best need not classify best: a reading's own past can explain away what the
class does, and a reading that drifts can mislead.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, kernel, squared
from twoslice.data.design import Design
from twoslice.data.labels import UNLABELLED
from twoslice.estimate.class_chain import class_probabilities
from twoslice.estimate.classes import (
    DEPENDENCES,
    correlate_by_class,
    learn_given_class,
    orient_given_class,
)
from twoslice.estimate.regressions import UNAFFECTED, Regressions, fitted_residual
from twoslice.estimate.statistics import gather
from twoslice.graph.pdag import Pdag
from twoslice.inference.chain.passes import viterbi
from twoslice.stats.correlation import Correlations
from twoslice.structure.methods import Learner
from twoslice.structure.rules import Graph

FOLDS = 5
SLACK = 0.005  # of accuracy, which a fuller model may lose and still be chosen


class Classifier(NamedTuple):
    dependence: str  # one of DEPENDENCES
    graph: Graph
    class_edges: Floats  # for each reading: 1 if the class must change it, 0 if it must not, or NaN
    accuracy: float
    fullest_dag: Pdag  # that of ANY_EDGES


def choose_classifier(design: Design, learner: Learner) -> tuple[Correlations, Classifier]:
    """The correlations given the class, and the best model. Unlabelled rows are not scored."""
    labelled = design.labelled()
    correlations = correlate_by_class(labelled, learner.threads)
    tried: list[Classifier] = []
    for dependence in DEPENDENCES:
        graph = learn_given_class(labelled, learner, correlations, dependence)
        for class_edges, accuracy in _cross_validate(design, learner, graph):
            fullest = tried[0].graph.dag if tried else graph.dag
            tried.append(Classifier(dependence, graph, class_edges, accuracy, fullest))
        if tried[0].accuracy >= 1 - SLACK:
            break
    best = max(each.accuracy for each in tried)
    chosen = next(each for each in tried if each.accuracy >= best - SLACK)
    graph = orient_given_class(labelled, learner, chosen.graph, chosen.class_edges)
    return correlations.given_class(), chosen._replace(graph=graph)


def _cross_validate(
    design: Design, learner: Learner, graph: Graph
) -> Iterator[tuple[Floats, float]]:
    """Held-out accuracy as the class changes all readings, the strongest half, and so on."""
    known = design.classes[design.rows] != UNLABELLED
    folds = np.maximum(known.cumsum() - 1, 0) * FOLDS // known.sum()
    class_edges = learner.knowledge.class_edges(design)
    parts = [
        gather(design.take(known & (folds == fold)), graph.dag, class_edges, learner.threads)
        for fold in range(FOLDS)
    ]
    whole, demanded = sum(parts[1:], parts[0]).regressions, class_edges == 1
    ranked = np.lexsort((-whole.class_strengths, whole.class_effects == UNAFFECTED, ~demanded))
    affected = np.count_nonzero(whole.class_effects)
    halves = {-(-affected // 2**power) for power in range(int(affected).bit_length() + 1)}
    sizes = np.array(sorted({max(size, demanded.sum()) for size in halves}, reverse=True))
    included = np.argsort(ranked) < sizes[:, None]

    # A filled cell was drawn knowing its row's label, and would give it away.
    values = (
        design.values if design.empty is None else np.where(design.empty, np.nan, design.values)
    )
    right, labels = np.zeros(len(sizes)), range(len(design.states))
    for fold in range(FOLDS):
        first, *others = parts[:fold] + parts[fold + 1 :]
        rows, fit = design.rows[folds == fold], sum(others, first).regressions
        unseen = design.classes.copy()
        unseen[rows] = UNLABELLED
        chain = class_probabilities(unseen, len(labels), rows[:0], design.rows[folds != fold])
        by_class = [included @ _log_densities(fit, values, rows, label).T for label in labels]
        for index, evidence in enumerate(np.stack(by_class, axis=-1)):
            right[index] += np.sum(_best_classes(evidence, rows, chain) == design.classes[rows])
    for readings, hits in zip(included, right, strict=True):
        yield np.where(readings, class_edges, 0), float(hits / known.sum())


@kernel
def _log_densities(fit: Regressions, values: Floats, rows: Ints, label: int) -> Floats:
    """Shape (rows, variables), but for a constant. It is 0 where a family has an empty cell."""
    flat, result = values.ravel(), np.zeros((len(rows), values.shape[1]))
    log_variances = np.log(fit.variances[label])
    for index, row in enumerate(rows):
        for variable, variance in enumerate(fit.variances[label]):
            error = fitted_residual(fit, flat, row, variable, label)
            if not math.isnan(error):
                result[index, variable] = -(squared(error) / variance + log_variances[variable]) / 2
    return result


def _best_classes(evidence: Floats, rows: Ints, chain: Floats) -> Ints:
    """Viterbi over stretches of rows. A dummy state between two stretches restarts the chain."""
    places = np.arange(len(rows)) + np.cumsum(np.diff(rows, prepend=-2) != 1)
    padded = np.full((places[-1] + 1, len(chain)), -np.inf)
    padded[:, -1] = 0
    padded[places] = np.pad(evidence, [(0, 0), (0, 1)], constant_values=-np.inf)
    return viterbi(padded, np.pad(np.log(chain), [(0, 0), (0, 1)]))[0][places]
