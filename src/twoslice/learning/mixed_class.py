"""`class_selection` where the class is one of several categorical variables.

Its edges are then in the graph, and its chain has a table for each group of its other parents.
"""

from dataclasses import replace

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.data.labels import UNLABELLED
from twoslice.learning.class_selection import (
    SLACK,
    Candidate,
    Classifier,
    choose_among,
    reductions,
    strongest,
)
from twoslice.learning.design import Design
from twoslice.learning.held_out import Folds, assign_folds
from twoslice.learning.learner import Learner
from twoslice.learning.mixed_families import MixedFamily, gather_mixed
from twoslice.learning.statistics import FamilyStatistics, gather
from twoslice.structure.pdag import Pdag


class MixedFolds(Folds):
    """Only the class's family is fitted, and its children's."""

    def __init__(self, design: Design, dag: Pdag) -> None:
        self.node = class_node(design)
        is_known = design.classes != UNLABELLED
        labels = np.where(is_known, design.values[:, self.node - design.past], UNLABELLED).astype(
            np.int64
        )
        self.design, self.dag = replace(design, classes=labels), dag
        self.of_row = assign_folds(labels[design.rows])
        self.states, self.families = int(design.state_counts[self.node - design.past]), {}
        for fold in np.unique(self.of_row).tolist():
            held = design.rows[self.of_row == fold]
            # The step out of a fold would tell its class too.
            is_rest = ~np.isin(design.rows, [held, held + 1])
            rest = design.take(is_rest).labelled()
            rest = rest if len(rest.rows) else design.labelled()
            self.families[fold] = [
                gather_mixed(rest, np.array([*sorted(dag.parents[node]), node]))
                for node in (self.node, *sorted(dag.children[self.node]))
            ]

    def _log_likelihoods(self, fold: int, chosen: Bools, subsets: Bools) -> Floats:
        (_, *children), held = self.families[fold], self.design.take(chosen)
        by_subset = np.zeros((len(subsets), len(held.rows), self.states))
        for child in children:
            by_subset[subsets[:, child.variable]] += self._of_child(child, held)
        return by_subset

    def _chain(self, fold: int, near: Bools) -> tuple[Floats, Ints | None]:
        return self.families[fold][0].chain(self.design.take(near))

    def _of_child(self, child: MixedFamily, held: Design) -> Floats:
        """A filled cell was drawn knowing its row's label, and would give it away."""
        by_class = child.log_likelihoods(held, self.node)
        if held.empty is not None:
            own = child.columns[child.columns != self.node, None]
            by_class[held.empty[held.rows - held.lags[own], held.variables[own]].any(axis=0)] = 0
        return by_class


def class_node(design: Design) -> int:
    return design.past + design.names.index(str(design.class_column))


def choose_mixed_classifier(
    whole: Design,
    dag: Pdag,
    transition: FamilyStatistics,
    initial: FamilyStatistics,
    first_dag: Pdag,
    learner: Learner,
) -> Classifier:
    """`whole` has the rows without a label too, which are decoded and not scored."""
    design, fit, node = transition.design, transition.regressions, class_node(transition.design)
    strengths = np.full(len(design.names), np.nan)
    strengths[fit.targets[fit.sources == node]] = fit.strengths[fit.sources == node]
    fullest, is_child = MixedFolds(whole, dag), ~np.isnan(strengths)
    held_out = fullest.decode(is_child)
    if held_out.accuracy >= 1 - SLACK or not is_child.any():
        return Classifier(transition, initial, held_out)
    of_class = [arc for arc in dag.arcs() if node in arc]
    reduced = [MixedFolds(whole, own) for own in reductions(design, dag, learner, of_class)]
    required = [b - design.past for a, b in learner.knowledge.rules(design).required if a == node]
    subsets = strongest(strengths, is_child, np.isin(range(len(is_child)), required))
    cut_off, tried = _scores(design, dag, is_child, {node}), []
    for folds in (fullest, *reduced):
        scores = _scores(design, folds.dag, is_child, set())
        for needed, hits in zip(subsets, folds.hits(subsets), strict=True):
            tried.append(Candidate(hits, np.where(needed, scores, cut_off).sum(), needed, folds))
    _, _, needed, chosen = choose_among(tried, held_out)
    kept, first = _cut(design, dag, ~needed), _cut(initial.design, first_dag, is_child & ~needed)
    for child in (design.past + np.flatnonzero(needed)).tolist():
        kept.replace_parents(child, chosen.dag.parents[child])
    return Classifier(gather(design, kept), gather(initial.design, first), chosen.decode(needed))


def _scores(design: Design, dag: Pdag, variables: Bools, without: set[int]) -> Floats:
    """Of these variables' families, without some parents; 0 for the others."""
    scorer, scores = design.mixed_scorer, np.zeros(len(variables))
    for variable in np.flatnonzero(variables).tolist():
        node = design.past + variable
        scores[variable] = scorer.fit_family(node, sorted(dag.parents[node] - without)).score
    return scores


def _cut(design: Design, dag: Pdag, variables: Bools) -> Pdag:
    """A copy without the class's edges to these."""
    cut = {(class_node(design), design.past + own) for own in np.flatnonzero(variables).tolist()}
    return Pdag(dag.size, {*dag.arcs()} - cut)
