"""Scoring the families of a numeric table, from its matrix of correlations."""

from dataclasses import dataclass

import numpy as np

from twoslice.compute import Floats, Ints, kernel, parallel_map, spans
from twoslice.structure.correlations import (
    AnyCorrelations,
    Correlations,
    WideCorrelations,
)
from twoslice.structure.pdag import NodeLists, Pdag
from twoslice.structure.rules import Forbidden, Rules
from twoslice.structure.scores import (
    Scorer,
    WeighedEdges,
    default_score,
    listed_edges,
)
from twoslice.structure.stepwise import (
    NODES_PER_PIECE,
    empty_stepwise,
    mark_allowed,
    rank_columns,
    regress_on,
)
from twoslice.structure.wide import WideScorer


def numeric_scorer(correlations: AnyCorrelations) -> Scorer:
    """They may be partial correlations, as from `Correlations.given`."""
    if isinstance(correlations, WideCorrelations):
        return WideScorer(correlations.size, default_score(correlations), correlations)
    return NumericScorer(correlations.size, default_score(correlations), correlations.matrix)


@dataclass(frozen=True, eq=False)
class NumericScorer(Scorer):
    matrix: Floats

    def correlations(self, threads: int) -> Correlations:
        return Correlations(self.matrix, self.score.rows)

    def weigh_edges(
        self, dag: Pdag, past: int, rules: Rules, kept: Floats, count: int, threads: int
    ) -> WeighedEdges:
        parents = dag.adjacency()
        children, forbidden = parents.tocsc(), rules.forbidden(self.size)
        lists = (parents.indptr, parents.indices), (children.indptr, children.indices)
        best, found = np.zeros((self.size, count), np.int64), np.full((self.size, count), -1.0)

        def fill(span: slice) -> None:
            nodes = np.arange(span.start, span.stop)
            _best_rejected(self.matrix, self.score.floor, forbidden, *lists, nodes, best, found)

        parallel_map(fill, spans(past, self.size, NODES_PER_PIECE), threads)
        return listed_edges(dag, best, found, kept)


@kernel
def _best_rejected(
    matrix: Floats,
    floor: float,
    forbidden: Forbidden,
    parents: NodeLists,
    children: NodeLists,
    nodes: Ints,
    best: Ints,
    strengths: Floats,
) -> None:
    """Fill each node's row of `best` with the other columns that tell most, given its parents.

    Its descendants are left out, as they would correlate with it through their paths.
    """
    size, (starts, sources) = len(matrix), parents
    work = empty_stepwise((starts[1:] - starts[:-1]).max() + 1, size)
    allowed, stack = np.empty(size, np.bool_), np.empty(size, np.int64)
    for node in nodes:
        given = sources[starts[node] : starts[node + 1]]
        mark_allowed(forbidden, children, node, allowed, stack)
        for parent in given:
            allowed[parent] = False
        regress_on(matrix, node, size, given, floor, work)
        rank_columns(work, node, floor, allowed, best[node], strengths[node])
