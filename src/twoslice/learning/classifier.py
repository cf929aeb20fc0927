"""Choosing which of the data's edges a model with a class keeps, by decoding held-out rows.

The model that fits best need not classify best: a reading's own past can explain away what the
class does, and a reading that drifts can mislead. So the class may be cut off from some readings,
and the rest may lose parents. A reading that is cut off has one density under every class, so it
keeps all its parents.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.learning.assembly import assemble
from twoslice.learning.design import CLASS, Design
from twoslice.learning.families import SliceFit, fit_dag
from twoslice.learning.fitting import Fit
from twoslice.learning.held_out import Folds, HeldOut, Stretches
from twoslice.learning.learner import Learner
from twoslice.model.model import Model
from twoslice.structure.pdag import Pdag

SLACK = 0.005  # accuracies that differ by less count as equal


class Classifier(NamedTuple):
    initial: SliceFit
    transition: SliceFit
    held_out: HeldOut


class Candidate(NamedTuple):
    hits: Bools  # the held-out rows that it decodes right
    score: float  # the whole model's BIC
    needed: Bools  # the readings that the class changes
    folds: Folds | Stretches  # whose graph gives those their parents


def choose_classifier(
    fit: Fit, raw: Design, initial: SliceFit, later: SliceFit, learner: Learner, taken: set[str]
) -> Classifier:
    """From the fits of the data's graphs. The arguments are those of `assemble`."""
    design, labelled, threads = fit.design, later.design, learner.threads

    def slices(graph: SliceFit, needed: Bools, rows: Design) -> tuple[SliceFit, SliceFit]:
        dag = _changing_only(later, needed)
        for node in (design.past + np.flatnonzero(needed)).tolist():
            dag.replace_parents(node, graph.dag.parents[node])
        first = learner.with_class_children(design, needed).fit(
            initial.design, _changing_only(initial, needed)
        )
        return first, fit_dag(rows, dag, threads)

    def build(graph: SliceFit, needed: Bools, rows: Design) -> Model:
        return assemble(fit, raw, *slices(graph, needed, rows), learner, taken)[0]

    levels = (fit.choices.levels + fit.choices.drift) * design.is_numeric.sum()
    hidden = design.is_factor.sum() + levels

    def folds_of(graph: SliceFit) -> Folds | Stretches:
        if hidden or design.bends:
            return Stretches(raw, graph, build, hidden, threads)
        return Folds(design, graph, threads)

    fullest = folds_of(later)
    held_out = fullest.decode(later.class_children)
    if held_out.accuracy >= 1 - SLACK:
        return Classifier(initial, later, held_out)
    if design.bends:  # they can stand in for the class, so they must clearly beat the best lines
        straight = fit_dag(replace(labelled, bends={}), later.dag, threads)
        plain = replace(fit, design=replace(design, bends={}))
        lines = choose_classifier(plain, raw, initial, straight, learner, taken)
        rival = folds_of(lines.transition).decode(lines.transition.class_children)
        gains = 1.0 * (held_out.decoded == held_out.labels) - (rival.decoded == rival.labels)
        return lines if _is_luck(held_out, gains, 2) else Classifier(initial, later, held_out)

    reduced = [learner.fit(labelled, dag) for dag in _reductions(later, learner)]
    nobody = np.zeros(len(design.names), bool)
    cut_off = fit_dag(labelled, _changing_only(later, nobody), threads).scores
    required = learner.knowledge.class_edges(design).required
    graphs = [fullest, *(folds_of(each) for each in reduced if each.dag != later.dag)]
    tried = [each for folds in graphs for each in _candidates(folds, cut_off, required)]
    _, _, needed, folds = _choose_among(tried, held_out)
    return Classifier(*slices(folds.whole, needed, labelled), folds.decode(needed))


def _choose_among(tried: list[Candidate], fullest: HeldOut) -> Candidate:
    """One of those that decode as well as the best, but for luck.

    If the data's graph, which gave `fullest`, makes about as many mistakes as it expects, it is
    trusted: the best fit is taken, within two standard errors. Otherwise each reading that the
    class changes is one more that can mislead: the fewest are taken, within one.
    """
    best = max(tried, key=lambda each: each.hits.sum())
    is_luck = partial(_is_luck, fullest)
    if isinstance(best.folds, Stretches):  # in these, even poor models come close to the best
        return tried[0] if is_luck(1.0 * best.hits - tried[0].hits, 1) else best
    is_trusted = is_luck(fullest.confidence - (fullest.decoded == fullest.labels), 2)
    close = [each for each in tried if is_luck(1.0 * best.hits - each.hits, 2 if is_trusted else 1)]
    return min(close, key=lambda each: (0 if is_trusted else each.needed.sum(), each.score))


def _is_luck(held_out: HeldOut, shortfalls: Floats, errors: int) -> bool:
    """Mistakes come in runs, so the independent trials are the spells of a class, not its rows."""
    spells = np.flatnonzero(np.diff(held_out.labels, prepend=-1))
    by_spell = np.add.reduceat(shortfalls - shortfalls.mean(), spells)
    return shortfalls.sum() <= max(SLACK * len(shortfalls), errors * np.linalg.norm(by_spell))


def _candidates(folds: Folds | Stretches, cut_off: Floats, required: Bools) -> Iterator[Candidate]:
    """The class changes all its children, the strongest half of them, and so on.

    `cut_off` is each reading's BIC with all its parents but the class.
    """
    fit, is_child = folds.whole, folds.whole.class_children
    strengths, from_class = np.zeros(len(is_child)), fit.edges.sources == fit.design.past + CLASS
    strengths[fit.edges.targets[from_class]] = fit.edges.strengths[from_class]
    ranked, count = np.lexsort((-strengths, ~is_child, ~required)), int(is_child.sum())
    halves = {-(-count // 2**power) for power in range(count.bit_length() + 1)}
    sizes = np.array(sorted({max(size, required.sum()) for size in halves}, reverse=True))
    subsets, scores = np.argsort(ranked) < sizes[:, None], fit.scores
    for needed, hits in zip(subsets, folds.hits(subsets), strict=True):
        yield Candidate(hits, np.where(needed, scores, cut_off).sum(), needed, folds)


def _reductions(fit: SliceFit, learner: Learner) -> Iterator[Pdag]:
    """The graph's edges within the step, and then none. The required and the class's stay."""
    design, arcs = fit.design, fit.dag.arcs()
    of_class = [arc for arc in arcs if design.past + CLASS in arc]
    for kept in ([arc for arc in arcs if arc[0] >= design.past], []):
        yield Pdag(design.size, [*kept, *of_class, *learner.knowledge.rules(design).required])


def _changing_only(fit: SliceFit, children: Bools) -> Pdag:
    """The fit's DAG, without the class's edges to other variables than these."""
    past = fit.design.past
    arcs = [(a, b) for a, b in fit.dag.arcs() if a != past + CLASS or children[b - past]]
    return Pdag(fit.dag.size, arcs)
