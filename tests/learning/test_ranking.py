import numpy as np
import pandas as pd
import pytest
from naive.regression import partial_correlation
from support.helpers import chain_table, told

import twoslice
from twoslice.structure.scores import default_penalty
from twoslice_experiments.benchmarks.real.cases import read_case
from twoslice_experiments.benchmarks.real.ours import trial
from twoslice_experiments.benchmarks.real.scoring import average_precision
from twoslice_experiments.structure.instances import generate


def test_every_pair_is_ranked_by_its_correlation_given_the_parents():
    table = chain_table()
    candidates = twoslice.learn(table).candidates
    scores = candidates.set_index(["source", "target", "lag"]).score
    assert (len(scores), scores.index.is_unique) == (16 + 12, True)
    assert list(scores.index[:3]) == [("a", "b", 1), ("b", "c", 0), ("c", "b", 0)]
    assert candidates.stability.isna().all()
    pairs = np.hstack([table[table.time < 3][list("abcd")], table[table.time > 0][list("abcd")]])
    r = partial_correlation(pairs, 0, 6, [5])
    assert scores["a", "c", 1] == pytest.approx(
        np.sqrt(-900 * np.log(1 - r**2) / default_penalty(900, 8))
    )


def test_a_large_graph_lists_each_targets_best_and_all_its_edges():
    learned = twoslice.learn(generate("asia", 0, 208, 200, 4).values, stability=0)
    assert learned.candidates.target.value_counts().between(8, 60).all()
    edges = learned.edges.query("graph == 'transition'")
    assert len(edges.merge(learned.candidates)) == len(edges)


@pytest.mark.parametrize("shape", [(100, 5), (1, 400)])
def test_only_true_edges_are_stable(shape):
    with told():
        one, three = (
            twoslice.learn(chain_table(*shape), stability=20, threads=n).candidates for n in (1, 3)
        )
    pd.testing.assert_frame_equal(one, three, check_exact=True)
    stable = one[one.stability > 0.3]
    assert stable.iloc[:, :3].to_numpy().tolist() == [["a", "b", 1], ["b", "c", 0]]
    assert stable.stability.min() > 0.9
    assert stable.index.max() <= 2


def test_average_precision_counts_ties_together():
    true, scores = (
        np.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]]),
        np.array([[9, 3, 2], [2, 9, 2], [1, 1, 9]]),
    )
    assert average_precision(scores, true) == pytest.approx((1 + 2 / 4) / 2)


def test_dream4(public_data):
    cases = (read_case("dream4", name, public_data / "dream4") for name in ("100_1", "100_2"))
    assert np.mean([trial(case, stability=60)["value"] for case in cases]) >= 0.19
