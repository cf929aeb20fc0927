"""The kernels and the search, against plain twins and pgmpy."""

import numpy as np
import pandas as pd
import pytest
from naive.mixed import best_score, family_score
from support.helpers import interpret_kernels

import twoslice
from twoslice.compute import run_job
from twoslice.data.sequences import read_sequences
from twoslice.learning.gibbs import draw_cells, find_holes
from twoslice.learning.knowledge import Knowledge
from twoslice.learning.reading import make_design
from twoslice.model.network import compile_model
from twoslice.structure.equivalence import arcs_on_cycles
from twoslice.structure.mixed import mixed_scorer
from twoslice.structure.mixed.columns import MOST_GROUPS, NO_COLUMN
from twoslice.structure.mixed.scoring import DEVIANCE, PARAMETERS, SCORE
from twoslice.structure.search import best_families, search


def random_table(states, rows, seed):
    """Each column depends on one or two before it, and maybe on a lag. 0 states is numeric."""
    rng, values = np.random.default_rng(seed), np.zeros((rows + 1, len(states)))
    for node, count in enumerate(states):
        parents = [values[:, p] for p in rng.permutation(node)[: rng.integers(1, 3)]]
        parents = [np.roll(each, rng.integers(2)) for each in parents]
        groups = sum(each * 9**i for i, each in enumerate(parents) if not (each % 1).any())
        groups = (groups + np.zeros(rows + 1)).astype(int)
        if count:
            chances = rng.dirichlet(np.ones(count), 81)[groups].cumsum(axis=1)
            values[:, node] = (rng.random((rows + 1, 1)) > chances).sum(axis=1)
            values[:count, node] = range(count)
            continue
        noise = rng.normal(size=81)[groups] + rng.normal(size=rows + 1)
        values[:, node] = sum(rng.normal(size=81)[groups] * p for p in parents) + noise
    return pd.DataFrame(values).add_prefix("x")


def design_of(states, rows, seed=0):
    labels = [f"x{node}" for node, count in enumerate(states) if count]
    design = make_design(read_sequences(random_table(states, rows, seed)), categorical=labels)
    return design, design.cells(np.arange(design.size)).T, design.state_counts[design.variables]


def fits_of(design, node, parents, candidates):
    return design.mixed_scorer.fit_with_each(node, parents, candidates)


@pytest.mark.parametrize("rows", [70, 1100])
def test_a_family_with_each_candidate_scores_as_its_twin(rows):
    """Few cells and many, and groups that are empty, small and large."""
    design, table, states = design_of([2, 3, 9, 8, 0, 0, 0], rows)
    rng, penalty = np.random.default_rng(0), design.mixed_scorer.score.penalty
    for node in np.tile(np.arange(design.past, design.size), 3):
        allowed = [c for c in rng.permutation(14) if c != node and (states[c] or not states[node])]
        parents, candidates = np.split(allowed, [rng.integers(3)])
        expected = [
            family_score(table, states, node, [*parents, *added], penalty)
            for added in (*candidates[:, None], [])
        ]
        scorer, tried = design.mixed_scorer, [*candidates, NO_COLUMN]
        whole = [scorer.fit_family(node, [*parents, added]).score for added in candidates]
        assert whole == pytest.approx(expected[:-1], abs=1e-4)
        groups = states[parents].clip(min=1).prod() * np.append(states[candidates], 0)
        expected = np.where(groups > rows // 3, np.nan, expected)
        found = fits_of(design, node, parents, tried)[:, SCORE]
        assert found == pytest.approx(expected, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("parents", [[], [5], [0, 3], [1, 4, 6, 7]])
def test_a_scan_gives_the_same_bits_as_one_candidate_at_a_time(parents):
    """Or the memo would make a graph depend on the threads."""
    design = design_of([3, 3, 2, 8, 9, *[0] * 11], 1003)[0]
    others = [column for column in range(31) if column not in parents]
    singly = [fits_of(design, 31, parents, [other])[0] for other in others]
    assert np.array_equal(fits_of(design, 31, parents, others), singly, equal_nan=True)


@pytest.mark.parametrize("slopes_differ", [False, True])
def test_a_numbers_errors_are_those_of_its_regressions(slopes_differ):
    rng = np.random.default_rng(0)
    label, (a, b, noise) = rng.integers(3, size=600), rng.normal(size=(3, 600))
    value = label + a + (1 + slopes_differ * label) * (b + a + noise)
    table = np.column_stack([label, a, b + a, 2 * a, value])
    scorer = mixed_scorer(table, np.array([3, 0, 0, 0, 0]), 600)
    marks = np.eye(3)[label]
    slopes = [marks * a[:, None], marks * b[:, None]] if slopes_differ else [a, b]
    inputs = np.column_stack([marks, *slopes])
    expected = (value - inputs @ np.linalg.lstsq(inputs, value)[0]) / value.std()
    variances = (expected**2 @ marks / marks.sum(0))[label] if slopes_differ else expected.var()
    errors, deviations = scorer.errors(4, [0, 1, 2, 3])
    assert errors == pytest.approx(expected, abs=1e-6)
    assert deviations**2 == pytest.approx(variances)


@pytest.mark.parametrize("node_states", [0, 9])
def test_a_family_with_more_groups_than_the_search_allows_scores_as_its_twin(node_states):
    """A class can join parents that already make the most groups."""
    rng, states = np.random.default_rng(0), np.array([8, 8, 8, 8, 3, node_states])
    table = rng.integers(9, size=(300, 6)) % np.where(states, states, 9).astype(float)
    scorer, parents = mixed_scorer(table, states, 300), list(range(5))
    assert states[parents].prod() > MOST_GROUPS
    without, whole = (
        family_score(table, states, 5, each, scorer.score.penalty)
        for each in (parents[:4], parents)
    )
    assert scorer.fit_family(5, parents).score == pytest.approx(whole)
    assert scorer.weigh_columns(5, parents).score_gained[4] == pytest.approx(without - whole)


def test_a_set_that_makes_too_many_groups_has_no_score():
    states = np.array([9] * 7 + [0])
    table = np.random.default_rng(0).integers(9, size=(300, 8)).astype(float)
    members = np.tri(8, k=-1, dtype=bool)
    wanted = np.tile(states == 0, (8, 1))
    scores = mixed_scorer(table, states, 300).score_sets(members, wanted, np.zeros((8, 8), bool))
    assert np.isfinite(scores[:, 7]).tolist() == [True] * 3 + [False] * 5


def test_the_likelihood_and_the_bic_are_pgmpys():
    from pgmpy.structure_score import BIC, LogLikelihood

    design, table, states = design_of([2, 3, 4, 3], 800)
    frame = pd.DataFrame(table.astype(int)).rename(columns=str).astype("category")
    for node, parents in [(4, []), (5, [4]), (6, [1, 5]), (7, [0, 2, 6])]:
        ((deviance, parameters),) = fits_of(design, node, parents, [NO_COLUMN])[
            :, [DEVIANCE, PARAMETERS]
        ]
        deviance += 2 * 800 * np.log(states[node])
        family = str(node), tuple(map(str, parents))
        assert deviance == pytest.approx(-2 * LogLikelihood(frame).local_score(*family))
        bic = deviance + parameters * np.log(800)
        assert bic == pytest.approx(-2 * BIC(frame).local_score(*family))


def test_the_probabilities_are_pgmpys_with_the_same_prior():
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    table = random_table([2, 3, 4, 3], 3000, 1).astype(int)
    network = twoslice.to_pgmpy(twoslice.learn(table, categorical=list(table)).model, steps=2)
    steps = table[:-1].add_suffix("[0]").reset_index(drop=True)
    steps = steps.join(table[1:].add_suffix("[1]").reset_index(drop=True)).astype(str)
    theirs = DiscreteBayesianNetwork(network.edges)
    theirs.add_nodes_from(network.nodes)
    prior = {}
    for node in network.nodes:
        totals = steps[node].value_counts().sort_index().to_numpy() + 1
        groups = network.get_cpds(node).get_values().shape[1]
        prior[node] = np.tile(totals[:, None] / totals.sum(), groups)
    theirs.fit(steps, DiscreteBayesianEstimator(prior_type="dirichlet", pseudo_counts=prior))
    assert len(network.edges) >= 3
    for node in table.add_suffix("[1]"):
        assert network.get_cpds(node).__eq__(theirs.get_cpds(node), atol=1e-12)


@pytest.mark.parametrize("states", [[2, 3, 2], [3, 2, 0], [2, 0, 0]])
@pytest.mark.parametrize("most_listed", [12, 0])
def test_the_search_finds_the_best_graph(states, most_listed, monkeypatch):
    monkeypatch.setattr("twoslice.structure.search.exhaustive.MOST_COLUMNS", most_listed)
    for seed in range(3):
        design, table, kinds = design_of(states, 400, seed)
        penalty = design.mixed_scorer.score.penalty
        dag = search(design.mixed_scorer, design.past, Knowledge().rules(design))
        found = sum(family_score(table, kinds, n, dag.parents[n], penalty) for n in range(3, 6))
        assert not arcs_on_cycles(dag)
        assert found == pytest.approx(best_score(table, kinds, 3, penalty), abs=1e-4)


def scored(design, threads=1):
    return best_families(design.mixed_scorer, design.past, Knowledge().rules(design), 0, threads)


def test_annealing_mostly_reaches_the_optimum_at_twelve_columns(monkeypatch):
    designs = [design_of([2, 3, 3, 2, 0, 0], 1000, seed)[0] for seed in range(10)]
    best = [scored(design).scores[6:].sum() for design in designs]
    monkeypatch.setattr("twoslice.structure.search.exhaustive.MOST_COLUMNS", 0)
    gaps = np.array([scored(design).scores[6:].sum() for design in designs]) - best
    assert gaps.min() > -1e-6
    assert np.mean(gaps < 1e-6) >= 0.8


def test_threads_do_not_change_the_graph():
    design = design_of([2, 3, 4, 2, 3, 0, 0, 0, 0, 0], 600)[0]
    one, three = scored(design), scored(design, 3)
    assert one.dag() == three.dag()
    assert (one.scores == three.scores).all()


def test_plain_python_gives_the_same_bits(monkeypatch):
    design = design_of([3, 9, 0, 0], 250)[0]

    def run():
        cases = (5, [0], [1, NO_COLUMN]), (7, [0, 2], [1, 3]), (7, [1, 2], [0, 3, 4, 5, 6] * 5)
        fits = [fits_of(design, *case) for case in cases]
        return np.concatenate([*fits, design.mixed_scorer.errors(7, [0, 2])], axis=None)

    compiled = run()
    interpret_kernels(monkeypatch)
    assert np.array_equal(run_job(run), compiled)


def test_empty_cells_are_drawn_from_their_posterior():
    """`decode` is the twin: it enumerates where Gibbs sampling draws."""
    table = random_table([2, 3, 0, 0], 2000, 3)
    model = twoslice.learn(table, categorical=["x0", "x1"]).model
    piece = table[:6].copy()
    piece.loc[2, "x0"] = piece.loc[3, "x1"] = piece.loc[3, "x2"] = np.nan
    expected = twoslice.decode(model, piece).steps
    copies = [piece] * 2000 + [table[:50]]
    sequences = read_sequences(pd.concat(dict(enumerate(copies))), declared=["x0", "x1"])
    design = make_design(sequences, categorical=["x0", "x1"])
    design.values[design.empty] = 0
    holes, rng = find_holes(design, design.empty), np.random.default_rng(0)
    for _ in range(60):
        draw_cells(compile_model(model), design.values, holes, rng, threads=1)
    drawn = design.values[:12_000].reshape(2000, 6, 4)
    assert drawn[:, 2, 0].mean() == pytest.approx(expected.p_x0_1[2], abs=0.04)
    assert (drawn[:, 3, 1] == 2).mean() == pytest.approx(expected.p_x1_2[3], abs=0.04)
    assert drawn[:, 3, 2].mean() == pytest.approx(expected.mean_x2[3], abs=expected.sd_x2[3] / 12)
    assert drawn[:, 3, 2].std() == pytest.approx(expected.sd_x2[3], rel=0.06)
