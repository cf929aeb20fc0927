"""On a table of numbers, which all three scorers can take, they agree with plain regressions."""

import numpy as np
import pytest
from naive.regression import partial_correlation
from naive.search import family_score

from twoslice.structure.correlations import correlate, standardise_parts
from twoslice.structure.families import families_of
from twoslice.structure.mixed import mixed_scorer
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import Rules

ROWS, SIZE = 500, 6
DAG = Pdag(SIZE, [(0, 2), (1, 2), (2, 3), (1, 4), (3, 5)])
NOT_FROM_0_TO_4 = Rules((), np.outer(np.arange(SIZE) == 4, np.arange(SIZE) == 0))
DATA = np.random.default_rng(0).standard_normal((ROWS, SIZE)) @ np.linalg.inv(
    np.eye(SIZE) - 0.7 * DAG.adjacency().toarray().T
)
SCORERS = {
    "numeric": lambda: numeric_scorer(correlate(DATA)),
    "wide": lambda: numeric_scorer(standardise_parts(DATA, [(np.arange(ROWS), slice(0, SIZE))], 1)),
    "mixed": lambda: mixed_scorer(DATA, np.zeros(SIZE, int), ROWS),
}


@pytest.fixture(params=SCORERS)
def scorer(request):
    return SCORERS[request.param]()


def test_the_true_parents_are_proposed_again_with_their_score(scorer):
    graph = families_of(SIZE, [arc for arc in DAG.arcs() if arc != (1, 4)], SIZE)
    proposed = scorer.propose(graph, np.arange(2, SIZE), NOT_FROM_0_TO_4, threads=2)
    for node in (4, 5):
        expected = family_score(DATA, node, DAG.parents[node], scorer.score.penalty)
        assert proposed.dag().parents[node] == DAG.parents[node]
        assert proposed.scores[node] == pytest.approx(expected, abs=1e-3)


def test_edges_are_weighed_by_partial_correlation_but_for_descendants_and_forbidden(scorer):
    def strength(source, target):
        return abs(partial_correlation(DATA, source, target, [*DAG.parents[target] - {source}]))

    kept = np.array([strength(*arc) for arc in sorted(DAG.arcs(), key=lambda arc: arc[::-1])])
    sources, targets, found = scorer.weigh_edges(DAG, 2, NOT_FROM_0_TO_4, kept, SIZE, threads=2)
    candidates = {2: [0, 1, 4], 3: [0, 1, 2, 4], 4: [1, 2, 3, 5], 5: [0, 1, 2, 3, 4]}
    expected = {(a, b): strength(a, b) for b in candidates for a in candidates[b]}
    assert dict(zip(zip(sources, targets, strict=True), found, strict=True)) == pytest.approx(
        expected, abs=1e-5
    )


def test_a_column_gains_what_the_two_families_scores_differ_by():
    scorer = SCORERS["mixed"]()
    scores = [scorer.fit_family(2, parents).score for parents in ([1], [0], [0, 1], [0, 1, 4])]
    assert scores[2] == pytest.approx(family_score(DATA, 2, [0, 1], scorer.score.penalty))
    gains = [scores[0] - scores[2], scores[1] - scores[2], scores[2] - scores[3]]
    assert scorer.weigh_columns(2, [0, 1], [4]).score_gained == pytest.approx(gains)
