"""Scoring the families of a numeric table, from its matrix of correlations."""

from dataclasses import dataclass

from twoslice.compute import Bools, Floats, Ints, kernel
from twoslice.structure.correlations import AnyCorrelations, Correlations, WideCorrelations
from twoslice.structure.families import Families, Piece
from twoslice.structure.pdag import NodeLists, node_lists
from twoslice.structure.scores import Ranking, Score, Scorer, default_score
from twoslice.structure.stepwise import Stepwise, empty_stepwise, rank_columns, select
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

    def _reselect(self, graph: Families, required: Ints, piece: Piece) -> None:
        work = empty_stepwise(graph.parents.shape[1], self.size)
        _select_each(self.matrix, self.score, piece.nodes, piece.allowed, required, graph, work)

    def _rank(self, ranking: Ranking, piece: Piece) -> None:
        work = empty_stepwise(piece.most_parents(), self.size)
        parents, further = node_lists(piece.arcs), piece.further()
        _rank_each(self.matrix, self.score.floor, piece.nodes, parents, further, ranking, work)


@kernel
def _select_each(
    matrix: Floats,
    score: Score,
    nodes: Ints,
    allowed: Bools,
    required: Ints,
    graph: Families,
    work: Stepwise,
) -> None:
    for index, node in enumerate(nodes):
        chosen, count = graph.parents[node], graph.counts[node]
        graph.counts[node], graph.scores[node] = select(
            matrix, node, allowed[index], chosen, count, required[node], score, work
        )


@kernel
def _rank_each(
    matrix: Floats,
    floor: float,
    nodes: Ints,
    parents: NodeLists,
    further: Bools,
    ranking: Ranking,
    work: Stepwise,
) -> None:
    starts, sources = parents
    for index, node in enumerate(nodes):
        given = sources[starts[node] : starts[node + 1]]
        best, strengths = ranking.best[node], ranking.strengths[node]
        rank_columns(matrix, node, given, further[index], floor, work, best, strengths)
