"""What stays the same throughout a search."""

from typing import NamedTuple

import numpy as np

from twoslice.compute import Floats, Ints, spans
from twoslice.structure.correlations import WideCorrelations
from twoslice.structure.mixed import MixedScorer
from twoslice.structure.mixed.columns import Columns
from twoslice.structure.mixed.memo import Memo, empty_memo
from twoslice.structure.mixed.selection import Selection, empty_selection
from twoslice.structure.rules import Forbidden, Rules
from twoslice.structure.scores import Score, Scorer
from twoslice.structure.stepwise import NODES_PER_PIECE


class Problem(NamedTuple):
    matrix: Floats
    standardised: Floats
    columns: Columns | None
    past: int
    score: Score
    required: Ints  # (nodes,): how many of each one's parents are required
    forbidden: Forbidden
    memo: Memo | None  # if any column is categorical

    @property
    def size(self) -> int:
        return len(self.required)

    @property
    def is_wide(self) -> bool:
        return len(self.standardised) > 0

    def wide(self) -> WideCorrelations:
        return WideCorrelations(self.standardised, self.score.rows, np.empty(0), np.empty(0))

    def pieces(self) -> list[slice]:
        return spans(self.past, self.size, NODES_PER_PIECE)

    def selection(self, candidates: int) -> Selection | None:
        """None for a numeric table. numba then leaves out the branches that would use one."""
        if self.columns is None or self.memo is None:
            return None
        return empty_selection(self.columns, self.score, self.memo, candidates)


def make_problem(scorer: Scorer, past: int, rules: Rules, score: Score) -> Problem:
    targets = np.array([target for _, target in rules.required], dtype=np.int64)
    required = np.bincount(targets, minlength=scorer.size)
    score = score._replace(most_parents=max(score.most_parents, int(required.max())))
    columns = scorer.columns if isinstance(scorer, MixedScorer) else None
    memo = None if columns is None else empty_memo(scorer.size)
    found = scorer.correlations(1)
    if isinstance(found, WideCorrelations):
        arrays = np.empty((0, 0)), found.standardised
    else:
        arrays = found.matrix, np.empty((0, 0), np.float32)
    return Problem(*arrays, columns, past, score, required, rules.forbidden(scorer.size), memo)
