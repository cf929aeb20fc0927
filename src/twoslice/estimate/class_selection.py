"""Choosing the form of a model with a class, by how well it decodes held-out stretches.

The form that fits best need not classify best: a reading's own past can explain away what the
class does, and a reading that drifts can mislead.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats, Ints
from twoslice.estimate.classes import ByClass, fit_chain, learn_given_class
from twoslice.estimate.regressions import SHARED, Lines, gather, solve
from twoslice.estimate.slices import TRANSITION, Task, only_required
from twoslice.inference.chain import viterbi
from twoslice.structure.methods import Graph
from twoslice.structure.rules import Rules

FORMS = ("dynamic", "static", "independent")  # the readings have any edges, lag 0 only, or none
FOLDS = 5
SLACK = 0.005  # of accuracy, which a fuller form may lose and still be chosen


class Form(NamedTuple):
    name: str
    graph: Graph
    changes: Floats  # as `fit` takes them
    accuracy: float


def choose_form(task: Task, later: Ints, measured: ByClass) -> Form:
    tried: list[Form] = []
    for name in FORMS:
        graph = learn_form(task, later[task.readings.classes[later] >= 0], measured, name)
        tried += _try_subsets(task, later, name, graph)
        if tried[0].accuracy >= 1 - SLACK:
            break
    best = max(form.accuracy for form in tried)
    return next(form for form in tried if form.accuracy >= best - SLACK)


def learn_form(task: Task, rows: Ints, measured: ByClass, name: str) -> Graph:
    if name == "independent":
        return only_required(task, TRANSITION)
    return learn_given_class(task, rows, measured, form_rules(task, name))


def form_rules(task: Task, name: str) -> Rules:
    rules, size = task.rules(TRANSITION), len(task.names)
    if name != "static":
        return rules
    forbidden = rules.forbidden_matrix(2 * size).copy()
    forbidden[size:, :size] = forbidden[:size, size:] = True
    return Rules(rules.required, forbidden & ~rules.required_matrix(2 * size))


def _try_subsets(task: Task, later: Ints, name: str, graph: Graph) -> Iterator[Form]:
    """With the class changing all the readings that it can, then the strongest half, and so on."""
    readings, count = task.readings, task.readings.class_count
    classes = readings.classes[later]
    known = classes >= 0
    folds = np.maximum(known.cumsum() - 1, 0) * FOLDS // known.sum()
    groups = (folds * count + classes)[known]
    batches = gather(readings, graph.dag, later[known], groups, FOLDS * count, task.threads)

    def trained(used: Bools) -> Lines:
        sums = (each.sums.reshape(FOLDS, count, *each.sums.shape[1:])[used] for each in batches)
        summed = [
            each._replace(sums=own.sum(axis=0)) for each, own in zip(batches, sums, strict=True)
        ]
        return solve(readings, summed, task.changes())

    whole, demanded = trained(np.ones(FOLDS, dtype=bool)), task.changes() == 1
    ranked = np.lexsort((-whole.class_strengths, whole.kinds == SHARED, ~demanded))
    affected = np.count_nonzero(whole.kinds != SHARED)
    halves = {-(-affected // 2**power) for power in range(int(affected).bit_length() + 1)}
    sizes = sorted({max(size, demanded.sum()) for size in halves}, reverse=True)
    right = np.zeros(len(sizes))
    for fold in range(FOLDS):
        rows, lines = later[folds == fold], trained(np.arange(FOLDS) != fold)
        unseen = readings.classes.copy()
        unseen[rows] = -1
        chain = fit_chain(unseen, count, rows[:0], later[folds != fold])
        evidence = _log_likelihoods(task, lines, rows, ranked, sizes)
        for index, weights in enumerate(evidence):
            right[index] += np.sum(_decode(weights, rows, *chain) == readings.classes[rows])
    for size, hits in zip(sizes, right, strict=True):
        changes = task.changes()
        changes[ranked[size:]] = 0
        yield Form(name, graph, changes, float(hits / known.sum()))


def _log_likelihoods(
    task: Task, lines: Lines, rows: Ints, ranked: Ints, sizes: list[int]
) -> Floats:
    """Shape (sizes, rows, classes): of the first so many of the ranked readings."""
    values, size = task.readings.values, len(ranked)
    pairs, counted = np.vstack([values[rows - 1].T, values[rows].T]), np.ones((size, len(rows)))
    if task.filled is not None:
        # A filled cell was drawn knowing its row's label, and would give it away.
        filled = np.vstack([task.filled[rows - 1].T, task.filled[rows].T])
        counted[filled[size:] | (abs(lines.matrix(0)) @ filled > 0)] = 0
    included = (np.argsort(ranked) < np.array(sizes)[:, None]).astype(float)
    by_class = []
    for label, (intercepts, variances) in enumerate(
        zip(lines.intercepts, lines.variances, strict=True)
    ):
        misses = pairs[size:] - lines.matrix(label) @ pairs - intercepts[:, None]
        costs = misses**2 / variances[:, None] + np.log(variances)[:, None]
        by_class.append(included @ (costs * counted))
    return -0.5 * np.stack(by_class, axis=-1)


def _decode(weights: Floats, rows: Ints, first: Floats, transitions: Floats) -> Ints:
    """Between two stretches stands a step in one more state, from which the chain starts afresh."""
    places = np.arange(len(rows)) + np.cumsum(np.diff(rows, prepend=-2) != 1)
    padded = np.full((places[-1] + 1, len(first) + 1), -np.inf)
    padded[:, -1] = 0
    padded[places] = np.pad(weights, [(0, 0), (0, 1)], constant_values=-np.inf)
    steps = np.pad(np.log(np.vstack([transitions, first])), [(0, 0), (0, 1)])
    return viterbi(padded, steps)[0][places]
