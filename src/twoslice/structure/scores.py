"""How a variable's set of parents is scored, and all that the search asks of a table."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, betaincinv

from twoslice.compute import Floats, Ints
from twoslice.structure.correlations import AnyCorrelations
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Rules

MOST_PARENTS = 128
MOST_MIXED_PARENTS = 24  # in a table with categorical columns
MOST_REQUIRED = 48  # parents of one variable
ROWS_PER_PARENT = 5
CHANCE_PARENT = 0.05  # the most that a variable may risk of getting an unrelated parent
TIE = 1e-6  # scores closer than this are equal


class Score(NamedTuple):
    """A node scores rows × log(residual variance) + penalty × parents. Lower is better."""

    rows: int
    penalty: float
    most_parents: int
    floor: float  # a variance under this is rounding


class WeighedEdges(NamedTuple):
    sources: Ints
    targets: Ints
    strengths: Floats  # absolute partial correlations, or those with the same z-score


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    """Scores the families of one table: a `NumericScorer`, `WideScorer` or `MixedScorer`."""

    size: int  # columns
    score: Score

    def with_penalty(self, penalty: float) -> Self:
        return replace(self, score=self.score._replace(penalty=penalty))

    @abstractmethod
    def correlations(self, threads: int) -> AnyCorrelations:
        """Among all columns."""

    @abstractmethod
    def weigh_edges(
        self, dag: Pdag, past: int, rules: Rules, kept: Floats, count: int, threads: int
    ) -> WeighedEdges:
        """Each node's `count` strongest rejected parents, and then the DAG's own edges.

        Each is weighed given the node's parents. Its descendants are left out, as they would
        correlate with it through their paths. `kept` has the strengths that regressions found for
        the DAG's edges, by target and then by source.
        """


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


def listed_edges(dag: Pdag, best: Ints, strengths: Floats, kept: Floats) -> WeighedEdges:
    """From a row for each target, in which a negative strength marks an unused place."""
    listed, (targets, sources) = strengths >= 0, dag.adjacency().nonzero()
    return WeighedEdges(
        np.append(best[listed], sources),
        np.append(np.nonzero(listed)[0], targets),
        np.append(strengths[listed], kept),
    )
