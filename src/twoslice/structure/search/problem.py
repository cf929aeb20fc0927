"""What stays the same throughout a search."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Ints, spans
from twoslice.structure.correlations import Correlations
from twoslice.structure.mixed.memo import Memo, empty_memo
from twoslice.structure.mixed.selection import Selection, empty_selection
from twoslice.structure.rules import Forbidden, Rules
from twoslice.structure.scores import Score
from twoslice.structure.stepwise import NODES_PER_PIECE


class Problem(NamedTuple):
    correlations: Correlations
    past: int
    score: Score
    required: Ints  # (nodes,): how many of each one's parents are required
    forbidden: Forbidden
    memo: Memo | None  # if any column is categorical

    @property
    def size(self) -> int:
        return self.correlations.size

    def pieces(self) -> list[slice]:
        return spans(self.past, self.size, NODES_PER_PIECE)

    def selection(self, candidates: int) -> Selection | None:
        """None for a numeric table. numba then leaves out the branches that would use one."""
        if self.correlations.columns is None or self.memo is None:
            return None
        return empty_selection(self.correlations.columns, self.score, self.memo, candidates)


def make_problem(correlations: Correlations, past: int, rules: Rules, score: Score) -> Problem:
    targets = np.array([target for _, target in rules.required], dtype=np.int64)
    required = np.bincount(targets, minlength=correlations.size)
    score = score._replace(most_parents=max(score.most_parents, int(required.max())))
    memo = None if correlations.columns is None else empty_memo(correlations.size)
    return Problem(correlations, past, score, required, rules.forbidden(correlations.size), memo)
