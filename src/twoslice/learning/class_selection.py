"""Choosing which of the data's edges a model with a class keeps, by decoding held-out rows.

The model that fits best need not classify best: a reading's own past can explain away what the
class does, and a reading that drifts can mislead. So the class may be cut off from some readings,
and the rest may lose parents. A reading that is cut off has one density under every class, so its
parents cannot affect decoding, and it keeps them all.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.learning.design import Design
from twoslice.learning.held_out import Folds, HeldOut
from twoslice.learning.learner import Learner
from twoslice.learning.regressions import UNAFFECTED
from twoslice.learning.statistics import FamilyStatistics, gather
from twoslice.structure.pdag import Edge, Pdag

SLACK = 0.005  # accuracies that differ by less count as equal


class Classifier(NamedTuple):
    transition: FamilyStatistics
    initial: FamilyStatistics
    held_out: HeldOut


class Candidate(NamedTuple):
    hits: Bools  # the held-out rows that it decodes right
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
        Folds(design, own, class_edges, threads) for own in reductions(design, dag, learner, [])
    ]
    cut_off = replace(transition, class_edges=np.zeros_like(class_edges)).regressions.scores
    tried = [each for folds in (fullest, *reduced) for each in _candidates(folds, cut_off)]
    _, _, needed, folds = choose_among(tried, held_out)
    is_needed = np.pad(needed, (design.past, 0))
    arcs = [(a, b) for a, b in dag.arcs() if not is_needed[b] or a in folds.dag.parents[b]]
    class_edges = np.where(needed, class_edges, 0)
    kept = gather(design.labelled(), Pdag(dag.size, arcs), class_edges, threads)
    return Classifier(kept, replace(initial, class_edges=class_edges), folds.decode(needed))


def choose_among(tried: list[Candidate], fullest: HeldOut) -> Candidate:
    """One of those that decode as well as the best, but for luck.

    If the data's graph, which gave `fullest`, makes about as many mistakes as it expects, it is
    trusted: the best fit is taken, within two standard errors. Otherwise each reading that the
    class changes is one more that can mislead: the fewest are taken, within one.
    """
    best = max(tried, key=lambda each: each.hits.sum())
    # Mistakes come in runs, so the independent trials are the spells of a class, not its rows.
    spells = np.flatnonzero(np.diff(fullest.labels, prepend=-1))

    def is_luck(shortfalls: Floats, errors: int) -> bool:
        by_spell = np.add.reduceat(shortfalls - shortfalls.mean(), spells)
        return shortfalls.sum() <= max(SLACK * len(shortfalls), errors * np.linalg.norm(by_spell))

    is_trusted = is_luck(fullest.confidence - (fullest.decoded == fullest.labels), 2)
    close = [each for each in tried if is_luck(1.0 * best.hits - each.hits, 2 if is_trusted else 1)]
    return min(close, key=lambda each: (0 if is_trusted else each.needed.sum(), each.score))


def _candidates(folds: Folds, cut_off: Floats) -> Iterator[Candidate]:
    """`cut_off` is each reading's BIC with all its parents but the class."""
    fit = folds.whole.regressions
    subsets = strongest(fit.class_strengths, fit.class_effects > 0, folds.whole.class_edges == 1)
    for needed, hits in zip(subsets, folds.hits(subsets), strict=True):
        yield Candidate(hits, np.where(needed, fit.scores, cut_off).sum(), needed, folds)


def reductions(design: Design, dag: Pdag, learner: Learner, kept: list[Edge]) -> Iterator[Pdag]:
    """The graph's edges within the step, and then none. The required and `kept` always stay."""
    required = learner.knowledge.rules(design).required
    within_step = [(source, target) for source, target in dag.arcs() if source >= design.past]
    for arcs in (within_step, []):
        yield Pdag(dag.size, [*arcs, *required, *kept])


def strongest(strengths: Floats, is_changed: Bools, required: Bools) -> Bools:
    """A row for all the readings that the class changes, for the strongest half, and so on."""
    ranked = np.lexsort((-strengths, ~is_changed, ~required))
    affected = int(is_changed.sum())
    halves = {-(-affected // 2**power) for power in range(affected.bit_length() + 1)}
    sizes = np.array(sorted({max(size, required.sum()) for size in halves}, reverse=True))
    return np.argsort(ranked) < sizes[:, None]
