"""The graph among the readings given a class, and the class's own chain."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints
from twoslice.estimate.regressions import SHARED, Lines, fit
from twoslice.estimate.slices import Task
from twoslice.graph.equivalence import equivalence_class
from twoslice.graph.pdag import Pdag
from twoslice.stats.correlation import Correlations, Moments
from twoslice.stats.selection import MOST_PARENTS, default_score
from twoslice.structure.methods import Graph
from twoslice.structure.rules import Rules
from twoslice.structure.search.families import Families, adopt_better, families_of
from twoslice.structure.search.problem import pose
from twoslice.structure.search.scan import grant, scan

LEAST_ROWS_ALONE = 50  # for a class to have edges of its own


class ByClass(NamedTuple):
    pooled: Correlations  # first a column that marks each class but the largest, then the readings
    alone: list[Correlations]  # of each class with enough rows, the largest first
    marks: int

    def within(self) -> Correlations:
        """The readings' correlations given the class."""
        matrix, marks = self.pooled.matrix, self.marks
        slopes = np.linalg.solve(matrix[:marks, :marks], matrix[:marks, marks:])
        return _normalised(
            matrix[marks:, marks:] - matrix[marks:, :marks] @ slopes, self.pooled.rows
        )


class Chain(NamedTuple):
    first: Floats
    transitions: Floats


def measure_by_class(task: Task, rows: Ints, slices: int) -> ByClass:
    classes = task.readings.classes[rows]
    labels, counts = np.unique(classes, return_counts=True)
    ranked = np.argsort(-counts, kind="stable")
    shares, marks = counts[ranked] / len(rows), len(labels) - 1
    scales = np.tile(np.sqrt(task.readings.spreads), slices)
    covariance = np.zeros((marks + len(scales),) * 2)
    means, alone = [], []
    for label, share, mark in zip(labels[ranked], shares, np.eye(len(labels)), strict=True):
        own: Moments = task.measure(rows[classes == label], slices)
        weights = own.deviations / scales * np.sqrt(share)
        covariance[marks:, marks:] += own.correlations.matrix * np.outer(weights, weights)
        means.append(
            np.append(mark[1:], (own.means - np.tile(task.readings.centres, slices)) / scales)
        )
        alone += [own.correlations] * (own.correlations.rows >= LEAST_ROWS_ALONE)
    offsets = means - shares @ means
    covariance += (offsets.T * shares) @ offsets
    return ByClass(_normalised(covariance, len(rows)), alone, marks)


def learn_given_class(task: Task, rows: Ints, measured: ByClass, rules: Rules) -> Graph:
    """A class can shift a reading, which all rows together show, or change a dependence.

    Such a dependence may cancel over all rows, so each class alone may add parents.
    """
    pooled, alone, marks = measured
    past = pooled.size - marks - len(task.names)
    marked = task.learner.learn(pooled, marks + past, _behind_marks(rules, marks), task.threads)
    dag = Pdag(
        pooled.size - marks, [(a - marks, b - marks) for a, b in marked.dag.arcs() if a >= marks]
    )
    best = _widened(task, rows, dag, alone, rules)
    if alone and best.counts.sum() > len(dag.arcs()):
        # The directions of those edges were not searched.
        largest = task.learner.learn(alone[0], past, rules, task.threads)
        adopt_better(best, _widened(task, rows, largest.dag, alone, rules))
    dag = best.dag()
    links = [(a - marks, b - marks) for a, b in marked.pattern.links()]
    return Graph(dag, Pdag(dag.size, links=links), marked.complete)


def orient_given_class(graph: Graph, lines: Lines, rules: Rules) -> Graph:
    """The class is one more parent, which tells directions apart. The learner's links stay."""
    dag, past = graph.dag, graph.dag.size - len(lines.kinds)
    arcs = [(a + 1, b + 1) for a, b in dag.arcs()]
    arcs += [(0, 1 + past + node) for node in np.flatnonzero(lines.kinds != SHARED).tolist()]
    known = [(a + 1, b + 1) for a, b in rules.directions(dag)]
    pattern = equivalence_class(Pdag(dag.size + 1, arcs), past + 1, known)
    oriented = [(a - 1, b - 1) for a, b in pattern.arcs() if a]
    oriented = [(a, b) for a, b in oriented if b not in graph.pattern.linked[a]]
    return graph._replace(pattern=Pdag(dag.size, oriented, dag.skeleton()))


def fit_chain(classes: Ints, count: int, first: Ints, later: Ints) -> Chain:
    """One more observation, spread evenly, keeps every class possible after every other."""
    known = np.flatnonzero(classes >= 0)
    breaks = np.ones(len(classes), np.int64)
    breaks[later] = 0
    joined = np.diff(breaks.cumsum()[known]) == 0
    before, after, steps = (
        each[joined] for each in (classes[known[:-1]], classes[known[1:]], np.diff(known))
    )
    counts = np.full((count, count), 1 / count)
    np.add.at(counts, (before, after), 1)
    # Unlabelled steps between two labels are taken to hold at most one change.
    np.add.at(counts, (before, before), (steps - 1) / 2)
    np.add.at(counts, (after, after), (steps - 1) / 2)
    usual = (np.bincount(classes[known], minlength=count) + 1) / (len(known) + count)
    starts = np.bincount(classes[first][classes[first] >= 0], minlength=count) + count * usual
    return Chain(starts / starts.sum(), counts / counts.sum(axis=1, keepdims=True))


def _widened(
    task: Task, rows: Ints, dag: Pdag, alone: list[Correlations], rules: Rules
) -> Families:
    """The DAG with each class's own parents added, scored by regressions that know the class."""
    past = dag.size - len(task.names)
    arcs = dict.fromkeys([*rules.required, *dag.arcs()])
    for correlations in alone:
        held = np.bincount([target for _, target in arcs], minlength=dag.size)
        problem = pose(
            correlations, past, rules._replace(required=tuple(arcs)), default_score(correlations)
        )
        graph = families_of(dag.size, arcs, problem.score.most_parents)
        wishes = scan(problem, graph, task.threads)
        graph.scores[:] = wishes.scores + (wishes.counts - held)
        grant(graph, wishes)
        arcs |= dict.fromkeys(graph.dag().arcs())
    lines = fit(task.readings, Pdag(dag.size, arcs), rows, task.changes(), task.threads)
    graph = families_of(dag.size, arcs, min(dag.size, 2 * MOST_PARENTS))
    graph.scores[past:] = lines.costs + 2 * np.log(dag.size) * graph.counts[past:]
    return graph


def _behind_marks(rules: Rules, marks: int) -> Rules:
    required = tuple((a + marks, b + marks) for a, b in rules.required)
    return Rules(required, np.pad(rules.forbidden, (marks * bool(len(rules.forbidden)), 0)))


def _normalised(covariance: Floats, rows: int) -> Correlations:
    variances = covariance.diagonal()
    scales = 1 / np.sqrt(np.where(variances > 1e-12, variances, np.inf))
    covariance *= scales
    covariance *= scales[:, None]
    np.fill_diagonal(covariance, 1)
    return Correlations(covariance, rows)
