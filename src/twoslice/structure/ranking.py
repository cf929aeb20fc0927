"""Kept and rejected transition edges, as the rows of `candidates.csv`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from twoslice.compute import Floats, Ints, kernel, parallel_map, squared
from twoslice.estimate.regressions import Lines
from twoslice.estimate.slices import Slice
from twoslice.graph.pdag import Pdag
from twoslice.stats.correlation import Correlations
from twoslice.stats.selection import default_score, new_regression, regress_on
from twoslice.structure.rules import Rules
from twoslice.structure.search.families import Families, families_of
from twoslice.structure.search.problem import Problem, pose
from twoslice.structure.search.scan import mark_allowed

EVERY_PAIR_UP_TO = 200  # variables
BEST_FOR_EACH = 8
WITHIN_STEP = 0.5  # an edge at lag 0 needs more assumptions than one that time directs
NEVER_CHOSEN = 0.05  # in place of a stability of 0, so that the evidence still ranks


class Votes(NamedTuple):
    """Shares of resamples, by [target, source] column."""

    chosen: csr_array  # by the learner; an edge that it cannot direct counts half each way
    lagged: csr_array  # as a predictor from the previous step alone: 0 to 2, at two penalties


def candidate_table(
    names: list[str],
    correlations: Correlations,
    found: Slice,
    rules: Rules,
    votes: Votes | None,
    threads: int,
) -> pd.DataFrame:
    size = len(names)
    targets, sources, strengths = _pairs(correlations, found.graph.dag, found.lines, rules, threads)
    lagged = sources < size
    evidence = _in_penalties(correlations, strengths)
    score, stability = evidence * np.where(lagged, 1, WITHIN_STEP), np.full(len(targets), np.nan)
    if votes is None:
        against = np.array(found.graph.pattern.arcs(), np.int64).reshape(-1, 2) @ [2 * size, 1]
        score[np.isin(targets * 2 * size + sources, against)] /= 2
    elif len(targets):
        stability = votes.chosen[targets, sources]
        score = score * (stability + NEVER_CHOSEN) + votes.lagged[targets, sources]
    # Rounding makes ties of what differs only in the last bits.
    order = np.lexsort((sources, targets, -score.astype(np.float32)))
    labels = pd.array(names, dtype="str")
    return pd.DataFrame(
        {
            "source": labels.take(sources[order] % size),
            "target": labels.take(targets[order] - size),
            "lag": lagged[order].astype(np.int64),
            "score": score[order],
            "stability": stability[order],
        }
    )


def _pairs(
    correlations: Correlations, dag: Pdag, lines: Lines, rules: Rules, threads: int
) -> tuple[Ints, Ints, Floats]:
    """Targets, sources, and their partial correlations given the target's parents.

    A descendant would correlate through its path, so a pair at lag 0 is judged from the ends that
    it does not descend from, by the weaker.
    """
    columns, size = dag.size, dag.size // 2
    problem = pose(correlations, size, rules._replace(required=()), default_score(correlations))
    kept_targets = size + np.repeat(np.arange(size), np.diff(lines.starts))
    arcs = zip((lines.sources + size).tolist(), kept_targets.tolist(), strict=True)
    graph = families_of(columns, arcs, int(np.diff(lines.starts).max()) + 1)
    children = graph.adjacency().tocsc()
    width = columns if size <= EVERY_PAIR_UP_TO else BEST_FOR_EACH
    best, strengths = np.zeros((columns, width), np.int64), np.full((columns, width), -1.0)

    def fill(nodes: slice) -> None:
        near = children.indptr, children.indices
        _best_rejected(problem, graph, *near, nodes.start, nodes.stop, best, strengths)

    parallel_map(fill, problem.pieces(), threads)
    listed = strengths >= 0
    targets = np.append(np.nonzero(listed)[0], kept_targets)
    sources = np.append(best[listed], lines.sources + size)
    values = np.append(strengths[listed], lines.strengths)
    mirrored = sources >= size
    if len(rules.forbidden):
        mirrored &= ~rules.forbidden[sources, targets]
    keys = np.append(targets * columns + sources, (sources * columns + targets)[mirrored])
    values = np.append(values, values[mirrored])
    order = np.lexsort((values, keys))
    weakest = order[np.diff(keys[order], prepend=-1) > 0]
    return *np.divmod(keys[weakest], columns), values[weakest]


@kernel
def _best_rejected(
    problem: Problem,
    graph: Families,
    starts: Ints,
    children: Ints,
    first: int,
    end: int,
    best: Ints,
    strengths: Floats,
) -> None:
    size, floor = len(problem.matrix), problem.score.floor
    work = new_regression(graph.parents.shape[1], size)
    allowed, stack = np.empty(size, np.bool_), np.empty(size, np.int64)
    for node in range(first, end):
        parents = graph.parents[node, : graph.counts[node]]
        mark_allowed(problem, starts, children, node, allowed, stack)
        for parent in parents:
            allowed[parent] = False
        regress_on(problem.matrix, node, size, parents, floor, work)
        own, left = strengths[node], max(work.variance[node], floor)
        for column in range(size):
            square = squared(work.covariance[column]) / (left * max(work.variance[column], floor))
            if square > own[-1] and allowed[column]:
                place = len(own) - 1
                while place and own[place - 1] < square:
                    own[place], best[node, place] = own[place - 1], best[node, place - 1]
                    place -= 1
                own[place], best[node, place] = square, column
        for place in range(len(own)):
            if own[place] > 0:
                own[place] = np.sqrt(own[place])


def _in_penalties(correlations: Correlations, strengths: Floats) -> Floats:
    """A z-score, in units of the one at which `search` takes an edge."""
    unexplained = np.maximum(1 - strengths**2, correlations.floor)
    return np.sqrt(
        abs(correlations.rows * np.log(unexplained)) / default_score(correlations).penalty
    )
