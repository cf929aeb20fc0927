"""The designs for large graphs, with their limits lowered so that small tables take them."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from naive.search import best_for_residual, family_score

import twoslice
from twoslice.learning.limits import memory_needed
from twoslice.learning.options import Choices
from twoslice.structure.correlations import standardise_parts
from twoslice.structure.families import piece_of
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.pdag import Pdag
from twoslice.structure.rules import NO_RULES, Rules
from twoslice.structure.scores import default_penalty
from twoslice.structure.search import best_families, search
from twoslice.structure.search.annealing import _renumber
from twoslice.structure.search.runs import schedule
from twoslice.structure.search.shortlists import find_contacts
from twoslice.structure.stepwise import empty_stepwise
from twoslice.structure.wide import KEPT
from twoslice_experiments.structure.instances import generate, reaches, transitions
from twoslice_experiments.structure.learners import ours, score_edges

EDGE = ["graph", "source", "target", "lag"]
RULES = pd.DataFrame(
    [["forbid", "*", "x3", "*"], ["forbid", "x5", "*", 0], ["require", "x7", "x8", 1]],
    columns=["rule", "source", "target", "lag"],
)


def wide(data):
    return standardise_parts(data, [(np.arange(len(data)), slice(0, data.shape[1]))], 2)


def both_ways(monkeypatch, data, **options):
    """Each result with its warnings: with a matrix, and without."""
    results = []
    for limit in (10**6, 0):
        monkeypatch.setattr("twoslice.learning.design.MOST_IN_MATRIX", limit)
        with warnings.catch_warnings(record=True, action="always") as caught:
            results.append(
                (twoslice.learn(data, **options), [str(each.message) for each in caught])
            )
    return results


def skeleton(learned):
    edges = learned.edges[EDGE].itertuples(index=False)
    return {(graph, lag, *((a, b) if lag else sorted([a, b]))) for graph, a, b, lag in edges}


def test_correlations_without_a_matrix_are_numpys():
    data = np.random.default_rng(0).standard_normal((300, 40)).cumsum(axis=1) * 1e9 + 1e12
    found, expected, some = wide(data), np.corrcoef(data.T), np.array([31, 2, 17])
    assert found.among(some).matrix == pytest.approx(expected[np.ix_(some, some)], abs=1e-7)
    assert found.pairs(some, some[::-1]) == pytest.approx(expected[some, some[::-1]], abs=1e-7)
    assert found.rough(some, some - 1) == pytest.approx(expected[np.ix_(some, some - 1)], abs=1e-5)
    assert found.whole(2).matrix == pytest.approx(expected, abs=1e-7)


def test_a_pool_has_the_allowed_columns_that_best_fit_the_residual(monkeypatch):
    monkeypatch.setattr("twoslice.structure.wide.COLUMNS", 16)
    rng, size = np.random.default_rng(0), 70
    data = rng.standard_normal((200, size)) @ (np.eye(size) + rng.normal(0, 0.2, (size, size)))
    dag = Pdag(size, np.argwhere(np.triu(rng.random((size, size)) < 0.07, 1)).tolist())
    rules = Rules((), rng.random((5, 5)) < 0.2, rng.integers(5, size=size))
    arcs, scorer, found = dag.adjacency(), numeric_scorer(wide(data)), []
    for nodes in np.split(np.arange(size), 10):
        piece = piece_of(arcs, arcs.tocsc(), rules.forbidden(size), nodes)
        found += [pool.tolist() for pool in scorer.pools(piece, empty_stepwise(size, size))]
    assert sorted(pool[0] for pool in found) == list(range(size))
    for node, *rest in found:
        parents = sorted(dag.parents[node])
        allowed = [
            other
            for other in set(range(size)) - dag.parents[node]
            if not (reaches(dag, node, other) or rules.table[*rules.kinds[[node, other]]])
        ]
        assert rest == parents + best_for_residual(data, node, parents, allowed, KEPT)


def test_families_are_scored_rightly_without_a_matrix():
    data = transitions(generate("child", 0, 60, 200, 6).values)
    graph = best_families(numeric_scorer(wide(data)), 60, NO_RULES, seed=0, threads=2)
    for node in range(60, 120):
        expected = family_score(
            data, node, sorted(graph.dag().parents[node]), default_penalty(1000, 120)
        )
        assert graph.scores[node] == pytest.approx(expected, abs=0.01)


def test_a_parent_without_marginal_correlation_is_found():
    data = np.random.default_rng(0).standard_normal((1000, 300))
    data[:, 1] += data[:, 0]
    data[:, 0] -= data[:, 0].mean()
    data[:, -1] += data[:, 1] - data[:, 0]
    data[:, -1] -= data[:, 0] * (data[:, 0] @ data[:, -1]) / (data[:, 0] @ data[:, 0])
    assert abs(np.corrcoef(data[:, 0], data[:, -1])[0, 1]) < 1e-9
    assert search(numeric_scorer(wide(data)), past=299).parents[299] == {0, 1}


def test_a_node_may_have_more_parents_than_a_pool_holds():
    data = np.random.default_rng(0).standard_normal((3000, 200))
    data[:, -1] += data[:, :80].sum(axis=1)
    graph = best_families(numeric_scorer(wide(data)), 199, NO_RULES, seed=0, threads=1)
    assert sorted(graph.dag().parents[199]) == list(range(80))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lags": 2, "trend": True},
        {"knowledge": RULES, "driver": "x1"},
        {"levels": True},
        {"stability": 2, "auto": False},  # `auto` resamples by drafts, which may turn an arrow
        {"method": "pc"},
        {"factors": 1},
    ],
    ids="-".join,
)
def test_learn_finds_the_same_without_a_matrix(monkeypatch, options):
    monkeypatch.setattr("twoslice.structure.wide.NODES", 16)
    values = generate("asia", 0, 40, 12, 150).values
    (dense, warned), (sparse, also_warned) = both_ways(monkeypatch, values, **options)
    assert {edge for edge in skeleton(sparse) ^ skeleton(dense) if edge[0] == "transition"} == set()
    assert also_warned == warned
    best = [each.candidates.head(60).set_index(EDGE[1:]).score for each in (dense, sparse)]
    assert best[1].to_dict() == pytest.approx(best[0].to_dict(), rel=1e-4)


def test_odd_columns_are_named_without_a_matrix(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((60, 80))).add_prefix("x")
    table = table.assign(copy=3 - 2 * table.x7, flat=1.0, x9=table.x8 + table.x9 / 100)
    table = table.assign(counter=np.arange(60.0), x20=table.x20.mask(table.index == 5))
    (_, warned), (_, also_warned) = both_ways(monkeypatch, table, stability=0)
    assert also_warned == warned
    assert [text[:35] for text in warned if "linear" in text] == [
        "'x7' is a linear function of 'copy'"
    ]
    assert any("'flat'" in text for text in warned)
    assert any("'counter'" in text for text in warned)


@pytest.mark.parametrize("seed", range(6))
def test_linear_functions_are_found_where_only_the_lags_make_a_table_wide(monkeypatch, seed):
    monkeypatch.setattr("twoslice.learning.design.MOST_IN_MATRIX", 30)
    data = np.random.default_rng(seed).standard_normal((300, 20))
    data[:, 9], data[:, 8] = data[:, 0] + data[:, 1], data[:, 2] * 1.8 + 32
    with pytest.warns(twoslice.ResultWarning, match="'x[89]' is a linear function"):
        edges = twoslice.learn(data).edges.query("target in ['x8', 'x9'] and graph == 'transition'")
    assert (edges.source + edges.target).tolist() == ["x0x9", "x1x9", "x2x8"]


def test_memory_does_not_grow_with_the_square(monkeypatch):
    monkeypatch.setattr("twoslice.learning.design.MOST_IN_MATRIX", 0)
    monkeypatch.setattr("twoslice.structure.search.runs.WHOLE_UP_TO", 0)
    rng, peaks = np.random.default_rng(0), []
    for variables in (20, 750, 1500):  # the first loads the kernels
        tracemalloc.start()
        ours(rng.standard_normal((40, variables)), driver="x1", knowledge=RULES, stability=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2.1 * peaks[1]


def test_only_what_needs_a_matrix_is_refused_for_it(monkeypatch):
    assert 4 * 2**30 < memory_needed("search", 100_000, 2400, Choices()) < 6 * 2**30
    assert memory_needed("search", 24_000, 100, Choices()) > 4 * 24_000**2  # the initial slice's
    monkeypatch.setattr("twoslice.compute.memory.free_memory", lambda: 2**30)
    with pytest.raises(twoslice.InputError, match="rows, with factors=, need about"):
        twoslice.learn(np.ones((3, 10, 13_000)), factors=1)


@pytest.mark.parametrize("seed", range(5))
def test_a_schedule_moves_each_node_once_and_no_two_groups_touch(seed):
    rng, size = np.random.default_rng(seed), 600
    listed = np.array(
        [[node, *rng.permutation(np.delete(np.arange(size), node))[:2]] for node in range(size)],
        np.int32,
    )
    near = [
        {*row, *np.flatnonzero((listed == node).any(axis=1))} for node, row in enumerate(listed)
    ]
    moving = np.flatnonzero(rng.random(size) < 0.8)
    stages = schedule(find_contacts(listed, np.full(size, 3)), moving)
    assert sorted(node for stage in stages for node in stage.nodes) == moving.tolist()
    assert len(stages[0].shares(4)) > 2
    for stage in stages:
        shares = stage.shares(rng.integers(2, 100))
        assert np.array_equal(np.concatenate(shares), stage.nodes)
        touched = [set().union(*(near[node] for node in share)) for share in shares]
        assert sum(map(len, touched)) == len(set().union(*touched))


@pytest.mark.parametrize("size", [1, 2, 3, 4, 13, 500])
def test_a_run_renumbers_its_places_as_numpys_sort_does(size):
    rng, ladder = np.random.default_rng(0), np.arange(size) + 7.0
    places = rng.random(size)
    expected = ladder[places.argsort().argsort()]
    _renumber.interpreted(places, rng.permutation(size), ladder)
    assert np.array_equal(places, expected)


def test_moves_at_the_same_time_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr("twoslice.structure.search.runs.WHOLE_UP_TO", 0)
    monkeypatch.setattr("twoslice.structure.search.runs.LEAST_SHARE", 4)
    # With few rows, the result hangs on every draw.
    few = generate("hailfinder", 0, 300, 12, 6).values
    edges = ours(few)
    assert edges.equals(ours(few, threads=13))
    assert not edges.equals(ours(few, seed=1))
    instance = generate("alarm", 0, 300, 400, 6)
    assert score_edges(ours(instance.values, threads=9), instance)["f1_adjacent"] > 99
