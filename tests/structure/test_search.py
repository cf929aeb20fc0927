import numpy as np
import pytest
from naive.search import best_score, family_score
from scipy.stats import pearsonr
from support.helpers import correlations_of, interpret_kernels

from twoslice.compute import run_job
from twoslice.structure.correlations import correlate
from twoslice.structure.equivalence import arcs_on_cycles
from twoslice.structure.families import adopt_better, families_of
from twoslice.structure.numeric import numeric_scorer
from twoslice.structure.rules import NO_RULES
from twoslice.structure.scores import chance, default_penalty
from twoslice.structure.search import best_families, search
from twoslice_experiments.structure.conditions import generate_under
from twoslice_experiments.structure.instances import generate, reaches
from twoslice_experiments.structure.learners import ours, score_edges


def scored(correlations, past=0):
    return best_families(numeric_scorer(correlations), past, NO_RULES, seed=0, threads=1)


def random_data(rng, columns, rows):
    weights = np.triu(rng.uniform(-1.2, 1.2, (columns, columns)), 1)
    weights *= rng.random(weights.shape) < rng.uniform(0.2, 0.9)
    return rng.standard_normal((rows, columns)) @ np.linalg.inv(np.eye(columns) - weights)


def gap_to_the_optimum(seed):
    """Of a small graph, against plain enumeration."""
    rng = np.random.default_rng(seed)
    past, later = [(0, 6), (0, 5), (3, 3), (0, 6), (4, 4), (0, 3)][seed % 6]
    rows = [60, 300, 3000][seed // 6 % 3]
    data = random_data(rng, past + later, rows)[:, [*range(past), *past + rng.permutation(later)]]
    penalty = np.log(rows) + 2 * np.log(past + later)
    dag = search(numeric_scorer(correlations_of(data)), past, seed=seed)
    found = sum(
        family_score(data, node, dag.parents[node], penalty) for node in range(past, dag.size)
    )
    assert not arcs_on_cycles(dag)
    return found - best_score(data, past, penalty)


@pytest.mark.parametrize("seed", range(60))
def test_dynamic_programming_reaches_the_optimum(seed):
    assert gap_to_the_optimum(seed) == pytest.approx(0, abs=1e-6)


def test_annealing_reaches_the_optimum_of_small_graphs(monkeypatch):
    monkeypatch.setattr("twoslice.structure.search.exhaustive.MOST_COLUMNS", 0)
    gaps = np.array([gap_to_the_optimum(seed) for seed in range(60)])
    assert gaps.min() > -1e-6
    assert np.mean(gaps < 1e-6) >= 0.9


def test_annealing_mostly_reaches_the_optimum_at_ten_columns(monkeypatch):
    rng, gaps = np.random.default_rng(0), []
    for _ in range(30):
        correlations = correlations_of(random_data(rng, 10, 2000))
        best = scored(correlations).scores.sum()
        with monkeypatch.context() as patch:
            patch.setattr("twoslice.structure.search.exhaustive.MOST_COLUMNS", 0)
            gaps.append(scored(correlations).scores.sum() - best)
    assert min(gaps) > -0.01
    assert np.mean(np.array(gaps) < 0.01) >= 0.8


def test_each_family_is_scored_rightly_and_no_single_change_helps():
    data = random_data(np.random.default_rng(0), 25, 2000)
    graph, penalty = scored(correlations_of(data), past=8), default_penalty(2000, 25)
    dag = graph.dag()
    for node in range(8, 25):
        expected = family_score(data, node, dag.parents[node], penalty)
        assert graph.scores[node] == pytest.approx(expected, abs=1e-4)
        for other in (other for other in range(25) if not reaches(dag, node, other)):
            assert family_score(data, node, dag.parents[node] ^ {other}, penalty) > expected - 1e-4


@pytest.mark.parametrize("seed", range(20))
def test_the_better_parts_of_two_dags_form_a_dag(seed):
    rng, graphs = np.random.default_rng(seed), []
    for _ in range(2):
        order = rng.permutation(12)
        arcs = order[np.argwhere(np.triu(rng.random((12, 12)) < 0.15, 1))]
        graphs.append(families_of(12, arcs.tolist(), 12)._replace(scores=rng.random(12)))
    best = min(graph.scores.sum() for graph in graphs)
    adopt_better(*graphs)
    assert not arcs_on_cycles(graphs[0].dag())
    assert graphs[0].scores.sum() <= best + 1e-12


@pytest.mark.parametrize("network", ["alarm", "hailfinder", "mildew", "degree5", "hubs", "long"])
def test_hard_networks_are_recovered_alike_on_any_threads(network):
    stored = network in ("alarm", "hailfinder", "mildew")
    instance = generate(network, 0, 200, 1000, 6) if stored else generate_under(network, 0, 200)
    edges = ours(instance.values)
    assert score_edges(edges, instance)["f1_adjacent"] > 99
    assert edges.equals(ours(instance.values, threads=5))


def test_single_precision_finds_the_same_graph(monkeypatch):
    """Compiling the search again would take minutes. The `scaling` benchmark runs it compiled."""
    values = generate("asia", 0, 8, 200, 4).values
    expected = ours(values)
    interpret_kernels(monkeypatch)
    monkeypatch.setattr("twoslice.structure.correlations.MOST_IN_DOUBLE", 10)
    assert run_job(lambda: correlate(np.eye(11))).matrix.dtype == np.float32
    assert ours(values).equals(expected)


@pytest.mark.parametrize("rows", [9, 5000])
def test_the_chance_of_an_edge_is_pearsons_p_value(rows):
    a, b = np.random.default_rng(0).standard_normal((2, rows))
    r, p_value = pearsonr(a, b)
    assert chance(rows, -rows * np.log(1 - r**2)) == pytest.approx(p_value)
    assert chance(rows, default_penalty(rows, 2000)) <= 0.0500001 / 2000
