"""The selection among lines, curves and products, against plain regressions."""

from itertools import pairwise, product

import numpy as np
import pytest

from twoslice.structure.curved import curved_scorer
from twoslice.structure.curved.terms import orthonormal_bends, standardised
from twoslice.structure.rules import Rules
from twoslice.structure.search import search

ROWS = 600


def scorer_of(cells):
    return curved_scorer(len(cells), lambda at: (cells[at], cells[at]), np.asarray, ROWS, 1)


def plain_score(scorer, cells, node, parents, shapes):
    cells = standardised(cells)
    terms = [np.ones(ROWS), *cells[list(parents)]]
    for first, *second in shapes:
        terms += (
            [cells[first] * cells[second[0]]] if second else [*orthonormal_bends(cells[[first]])[0]]
        )
    left = cells[node] - np.linalg.lstsq(np.transpose(terms), cells[node])[0] @ terms
    score = scorer.score
    costs = [score.penalty if shape[1:] else score.curve_penalty for shape in shapes]
    return ROWS * np.log(left @ left) + score.penalty * len(parents) + sum(costs)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("has_matrix", [True, False])
def test_the_selection_is_the_best_of_all_choices_of_lines_and_curves(
    seed, has_matrix, monkeypatch
):
    monkeypatch.setattr("twoslice.structure.curved.MOST_IN_MATRIX", 100 * has_matrix)
    rng = np.random.default_rng(seed)
    cells = rng.normal(size=(5, ROWS))
    cells[2] += 0.7 * cells[1]
    cells[0] += rng.uniform(0, 1, 3) @ [cells[1] ** 2, np.tanh(2 * cells[2]), cells[3]]
    scorer, scores = scorer_of(cells), {}
    for kinds in product(range(3), repeat=4):
        parents = tuple(at for at, kind in enumerate(kinds, 1) if kind)
        shapes = tuple((at,) for at, kind in enumerate(kinds, 1) if kind == 2)
        scores[parents, shapes] = plain_score(scorer, cells, 0, parents, shapes)
    found = scorer.regress(0, [4], 0, [1, 2, 3])
    assert (tuple(sorted(found.parents)), tuple(sorted(found.shapes))) == min(
        scores, key=scores.get
    )
    assert found.score == pytest.approx(min(scores.values()), abs=1e-3)


def test_a_product_brings_its_two_parents_and_a_fixed_parent_stays():
    cells = np.random.default_rng(0).normal(size=(6, ROWS))
    cells[0] += cells[2] * cells[4]
    found = (scorer := scorer_of(cells)).regress(0, [1, 3], 1, partners=[2, 4, 5])
    assert (sorted(found.parents), found.shapes) == ([1, 2, 4], [(2, 4)])
    assert found.score == pytest.approx(
        plain_score(scorer, cells, 0, [1, 2, 4], [(2, 4)]), abs=1e-3
    )


@pytest.mark.parametrize(("values", "bends"), [(1, 0), (2, 0), (3, 1), (4, 2), (50, 4)])
def test_a_reading_has_no_more_bends_than_its_values_allow(values, bends):
    cells = standardised(1.0 * np.random.default_rng(0).integers(values, size=(1, ROWS)))
    (terms,) = orthonormal_bends(cells)
    assert np.sort(np.linalg.eigvalsh(terms @ terms.T)) == pytest.approx(
        1.0 * (np.arange(4) >= 4 - bends)
    )
    assert terms @ cells[0] == pytest.approx(0, abs=1e-9)


def test_a_chain_of_curves_is_directed_whatever_the_order_of_its_columns():
    rng = np.random.default_rng(1)
    cells, order = rng.normal(size=(14, ROWS)), rng.permutation(14).tolist()
    for cause, effect in pairwise(order):
        cells[effect] += 1.5 * np.cos(1.3 * cells[cause] + cause)
    found = search(scorer_of(cells), 0, Rules())
    assert found.arcs() == sorted(pairwise(order))
