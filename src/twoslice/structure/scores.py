"""How a variable's set of parents is scored, and all that the search asks of a table."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betainc, betaincinv

from twoslice.compute import Bools, Floats, Ints, parallel_map, spans
from twoslice.structure.correlations import AnyCorrelations
from twoslice.structure.families import NODES_PER_PIECE, Families, Piece, piece_of
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Rules

MOST_PARENTS = 128
MOST_MIXED_PARENTS = 24  # in a table with categorical columns
MOST_REQUIRED = 48  # parents of one variable
ROWS_PER_PARENT = 5
CHANCE_PARENT = 0.05  # the most that a variable may risk of getting an unrelated parent


class Score(NamedTuple):
    """A node scores rows × log(residual variance) + penalty × parents. Lower is better."""

    rows: int
    penalty: float
    most_parents: int
    floor: float  # a variance under this is rounding
    terms: int = 1  # of each column
    curve_penalty: float = 0.0  # for those beyond its line


class Ranking(NamedTuple):
    """A strength is an absolute partial correlation, or the one with the same z-score."""

    best: Ints  # (columns, count): each one's strongest rejected parents
    strengths: Floats  # the same shape; negative in an unused place
    kept: Floats  # the strengths of the DAG's own edges, by target and then by source


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    """Scores the families of one table: numeric, wide, curved or mixed."""

    size: int  # columns
    score: Score
    proposes_from_all: ClassVar[bool] = True  # or else from the few columns that seem best
    shortlisted: ClassVar[int] = 64  # the most candidates beside a node's parents

    def with_penalty(self, penalty: float) -> Self:
        return replace(self, score=self.score._replace(penalty=penalty))

    def with_most_parents(self, most: int) -> Self:
        return replace(self, score=self.score._replace(most_parents=most))

    def rough(self) -> Self:
        """One whose proposals may stop short of the best, if that saves time."""
        return self

    def propose(self, graph: Families, nodes: Ints, rules: Rules, threads: int) -> Families:
        """The graph with parents for these nodes that are no worse than those they have.

        Each node chooses as if the others kept theirs, so together they may form cycles.
        """
        proposed = graph.copy()
        reselect = partial(self._reselect, proposed, rules.required_counts(self.size))
        self._in_pieces(reselect, graph.adjacency(), nodes, rules, threads)
        return proposed

    def weigh_edges(
        self, dag: Pdag, past: int, rules: Rules, kept: Floats, count: int, threads: int
    ) -> tuple[Ints, Ints, Floats]:
        """Sources, targets and strengths: each node's `count` best rejected edges, then the DAG's.

        Each is weighed given the node's parents. Its descendants are left out, as they would
        correlate with it through their paths. `kept` is as in `Ranking`, from regressions.
        """
        arcs, shape = dag.adjacency(), (self.size, count)
        ranking = Ranking(np.zeros(shape, np.int64), np.full(shape, -1.0), kept.copy())
        nodes = np.arange(past, self.size)
        self._in_pieces(partial(self._rank, ranking), arcs, nodes, rules, threads)
        listed, (targets, sources) = ranking.strengths >= 0, arcs.nonzero()
        return (
            np.append(ranking.best[listed], sources),
            np.append(listed.nonzero()[0], targets),
            np.append(ranking.strengths[listed], ranking.kept),
        )

    def score_sets(self, members: Bools, wanted: Bools, required: Bools) -> Floats:
        """Each node's score with each set of parents, and infinity where that is not `wanted`.

        These three have shape (sets, columns), and a set's number has a bit for each member.
        `required` is from `Rules.required_matrix`.
        """
        size, score = self.size, self.score
        padded = self.correlations(1).whole(1).matrix + score.floor * np.eye(size)
        minors = np.where(members[:, :, None] & members[:, None, :], padded, np.eye(size))
        volumes, counts = np.linalg.slogdet(minors)[1], members.sum(axis=1, keepdims=True)
        with_node = np.arange(len(members))[:, None] | 1 << np.arange(size)
        scores = score.rows * (volumes[with_node] - volumes[:, None]) + score.penalty * counts
        return np.where(wanted, scores, np.inf)

    def fill_blocks(
        self, among: AnyCorrelations, columns: Ints, counts: Ints, blocks: Floats
    ) -> None:
        """As `Correlations.fill_blocks`, for the columns' terms. `among` are its `correlations`."""
        among.fill_blocks(columns, counts, blocks)

    @property
    def rows_read(self) -> int:
        """To score one family. Correlations need none."""
        return 0

    def selection(self, candidates: int) -> Any:
        """A thread's workspace for `select_mixed`, or None if correlations are enough."""
        return None

    @abstractmethod
    def correlations(self, threads: int) -> AnyCorrelations:
        """Among all columns."""

    @abstractmethod
    def _reselect(self, graph: Families, required: Ints, piece: Piece) -> None:
        """Improve each node's family in place. So many of its first parents are `required`."""

    @abstractmethod
    def _rank(self, ranking: Ranking, piece: Piece) -> None:
        """Fill in each node's part."""

    def _in_pieces(
        self,
        work: Callable[[Piece], None],
        arcs: csr_array,
        nodes: Ints,
        rules: Rules,
        threads: int,
    ) -> None:
        piece = partial(piece_of, arcs, arcs.tocsc(), rules.forbidden(self.size))
        self._share_out(lambda span: work(piece(nodes[span])), len(nodes), threads)

    def _share_out(self, work: Callable[[slice], None], count: int, threads: int) -> None:
        parallel_map(work, spans(0, count, NODES_PER_PIECE), threads)


def default_score(correlations: AnyCorrelations) -> Score:
    return score_for(correlations.rows, correlations.size, MOST_PARENTS, correlations.floor)


def score_for(rows: int, columns: int, most_parents: int, floor: float) -> Score:
    most_parents = min(most_parents, columns, max(1, rows // ROWS_PER_PARENT))
    return Score(rows, default_penalty(rows, columns), most_parents, floor)


def default_penalty(rows: int, columns: int) -> float:
    """The extended BIC's. Under about 40 rows it lets in too much, and an exact test is used."""
    exact = -rows * math.log(betaincinv(max(rows / 2 - 1, 0.5), 0.5, CHANCE_PARENT / columns))
    return max(math.log(rows) + 2 * math.log(columns), exact)


def chance(rows: int, penalty: float) -> float:
    """The probability that an unrelated column is worth the penalty."""
    return betainc(rows / 2 - 1, 0.5, math.exp(-penalty / rows))
