"""Choosing which of the data's edges a model with a class keeps, by decoding held-out rows.

The model that fits best need not classify best: a reading's own past can explain away what the
class does, and a reading that drifts can mislead. So the class may be cut off from some readings,
and the rest may lose parents. A reading that is cut off has one density under every class, so its
parents cannot affect decoding, and it keeps them all.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.data.design import Design
from twoslice.estimate.held_out import Folds, HeldOut
from twoslice.estimate.regressions import UNAFFECTED, Regressions
from twoslice.estimate.statistics import FamilyStatistics, gather
from twoslice.graph.pdag import Pdag
from twoslice.structure.methods import Learner

SLACK = 0.005  # accuracies that differ by less count as equal


class Classifier(NamedTuple):
    transition: FamilyStatistics
    initial: FamilyStatistics
    held_out: HeldOut


class Candidate(NamedTuple):
    accuracy: float
    score: float  # the whole model's BIC
    needed: Bools  # the readings that the class may change
    folds: Folds  # whose graph gives those their parents


def choose_classifier(
    design: Design,
    dag: Pdag,
    transition: FamilyStatistics,
    initial: FamilyStatistics,
    learner: Learner,
) -> Classifier:
    """From the data's graph and its statistics."""
    class_edges, threads = transition.class_edges, learner.threads
    fullest = Folds(design, dag, class_edges, threads)
    held_out = fullest.decode(transition.regressions.class_effects != UNAFFECTED)
    if held_out.accuracy >= 1 - SLACK:
        return Classifier(transition, initial, held_out)
    reduced = [
        Folds(design, own, class_edges, threads) for own in _reductions(design, dag, learner)
    ]
    cut_off = replace(transition, class_edges=np.zeros_like(class_edges)).regressions.scores
    tried = [each for folds in (fullest, *reduced) for each in _candidates(folds, cut_off)]
    _, _, needed, folds = _choose(tried, held_out)
    is_needed = np.pad(needed, (design.past, 0))
    arcs = [(a, b) for a, b in dag.arcs() if not is_needed[b] or a in folds.dag.parents[b]]
    class_edges = np.where(needed, class_edges, 0)
    kept = gather(design.labelled(), Pdag(dag.size, arcs), class_edges, threads)
    return Classifier(kept, replace(initial, class_edges=class_edges), folds.decode(needed))


def _choose(tried: list[Candidate], fullest: HeldOut) -> Candidate:
    """`fullest` is how the data's graph decodes.

    If that makes no more mistakes than it expects, another can well beat it by luck alone, and the
    best fit within that luck is taken. Otherwise its densities are wrong, each reading that the
    class changes is one more that can mislead, and the fewest that decode as well are taken.
    """
    best, expected = max(each.accuracy for each in tried), 1 - fullest.confidence.mean()
    # Two standard errors. Mistakes come in runs, so each spell of a class counts as one trial.
    spells = 1 + np.count_nonzero(np.diff(fullest.labels))
    luck = max(SLACK, 2 * expected / math.sqrt(spells))
    if 1 - fullest.accuracy <= expected + luck:
        close = (each for each in tried if each.accuracy >= best - luck)
        return min(close, key=lambda each: each.score)
    close = (each for each in tried if each.accuracy >= best - SLACK)
    return min(close, key=lambda each: (each.needed.sum(), each.score))


def _candidates(folds: Folds, cut_off: Floats) -> Iterator[Candidate]:
    """`cut_off` is each reading's BIC with all its parents but the class."""
    fit = folds.whole.regressions
    subsets = _strongest(fit, folds.whole.class_edges == 1)
    for needed, accuracy in zip(subsets, folds.accuracies(subsets), strict=True):
        yield Candidate(accuracy, np.where(needed, fit.scores, cut_off).sum(), needed, folds)


def _reductions(design: Design, dag: Pdag, learner: Learner) -> Iterator[Pdag]:
    """The graph's edges within the step, and then none. Required edges always stay."""
    required = learner.knowledge.rules(design).required
    within_step = [(source, target) for source, target in dag.arcs() if source >= design.past]
    for arcs in (within_step, []):
        yield Pdag(dag.size, [*arcs, *required])


def _strongest(fit: Regressions, required: Bools) -> Bools:
    """A row for all the readings that the class changes, for the strongest half, and so on."""
    ranked = np.lexsort((-fit.class_strengths, fit.class_effects == UNAFFECTED, ~required))
    affected = int(np.count_nonzero(fit.class_effects))
    halves = {-(-affected // 2**power) for power in range(affected.bit_length() + 1)}
    sizes = np.array(sorted({max(size, required.sum()) for size in halves}, reverse=True))
    return np.argsort(ranked) < sizes[:, None]
