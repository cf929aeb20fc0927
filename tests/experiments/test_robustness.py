"""The benchmark of the default beside `--no-auto`: its generators, scores, peer and tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.robust_parcorr import RobustParCorr
from tigramite.pcmci import PCMCI

from twoslice_experiments.benchmarks import distortions, robustness, robustness_tables
from twoslice_experiments.benchmarks.adapters import LEARNERS, robust_pcmci_plus
from twoslice_experiments.benchmarks.auto import score_at_any_lag
from twoslice_experiments.benchmarks.violations import (
    DISTORTIONS,
    f1_adjacent,
    f1_arrowhead,
    generate_with,
)
from twoslice_experiments.config import Robustness
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import plain, score_edges

SMOKE = yaml.safe_load((Path(__file__).parents[2] / "config/smoke.yaml").read_text())
VALUES = np.random.default_rng(0).standard_normal((2000, 100))


def distorted(distort):
    return distort(VALUES, np.random.default_rng(1))


def test_spikes_and_codes_have_their_shares():
    spikes = distorted(distortions.with_spikes) - VALUES
    assert np.mean(spikes != 0) == pytest.approx(0.004, rel=0.1)
    assert np.percentile(abs(spikes[spikes != 0]), [0, 100]) == pytest.approx([3, 30], rel=0.1)
    shares = np.mean(distorted(distortions.with_codes) == -999, axis=0)
    assert np.count_nonzero(shares) == 50
    assert shares[shares > 0].mean() == pytest.approx(0.03, rel=0.1)


def test_every_level_drifts_and_two_fifths_step_once():
    paces = np.diff(distorted(distortions.with_drift) - VALUES, axis=0).std(axis=0)
    assert [paces.min(), paces.max()] == pytest.approx([0.02, 0.2], rel=0.15)
    changes = abs(np.diff(distorted(distortions.with_steps) - VALUES, axis=0)) > 1e-9
    assert np.bincount(changes.sum(axis=0)).tolist() == [60, 40]


def test_counts_are_whole_and_some_are_zero():
    counts = distorted(distortions.counts)
    assert (counts.min(), np.any(counts % 1)) == (0, False)
    assert stats.spearmanr(counts[:, 0], VALUES[:, 0]).statistic > 0.7


@pytest.mark.parametrize(
    ("distort", "is_shared"),
    [(distortions.with_shared_volatility, True), (distortions.with_heavy_tails, False)],
)
def test_both_noises_have_heavy_tails_but_only_volatility_is_shared_and_lasts(distort, is_shared):
    noise = distorted(distort)
    assert np.median(stats.kurtosis(noise)) > 1
    assert (np.corrcoef(abs(noise[1:, 0]), abs(noise[:-1, 1]))[0, 1] > 0.1) == is_shared


def test_the_scores_at_any_lag_are_the_papers_up_to_lag_1():
    instance = generate("survey", 0, 30, 8, 6)
    edges = plain(instance.values)
    found, expected = score_at_any_lag(edges, instance.transition), score_edges(edges, instance)
    assert found == pytest.approx({key: expected[key] for key in found})
    assert len({100, *found.values()}) == 4
    further = pd.concat([edges, edges.tail(1).assign(graph="transition", lag=2, oriented=True)])
    worse = score_at_any_lag(further, instance.transition)
    assert all(worse[key] < found[key] for key in found)


def test_the_peer_has_tigramites_own_graph():
    values, true = generate_with(DISTORTIONS["skew"], 1, 6, 1000)
    edges = robust_pcmci_plus(values)
    graph = PCMCI(DataFrame(values), RobustParCorr()).run_pcmciplus(pc_alpha=1e-4)["graph"]
    marked, arrows = (set(map(tuple, np.argwhere(each))) for each in (graph != "", graph == "-->"))
    assert (f1_adjacent(edges, marked), f1_arrowhead(edges, arrows)) == (100, 100)
    assert (set(edges.lag), set(edges.oriented)) == ({0, 1}, {False, True})
    assert f1_adjacent(edges, true) > 70


def test_the_search_of_the_peers_benchmark_chooses_nothing():
    values, true = generate_with(DISTORTIONS["codes"], 0, 20, 500)
    assert f1_adjacent(LEARNERS["search"](values), true) < 75


def test_a_distortion_has_a_row_for_each_method_and_the_peer_may_time_out():
    settings = Robustness(**SMOKE["benchmarks"]["robustness"], seconds=1)
    larger = settings.distortions.model_copy(update={"variables": 40, "steps": 1000})
    runs = robustness.run("codes", settings.model_copy(update={"distortions": larger}))
    table = robustness_tables.broken(runs).numbers.set_index("method")
    assert table.f1_adjacent["learn"] > 95 > 75 > table.f1_adjacent["learn --no-auto"]
    assert table.loc[robustness.PEER, ["status", "seconds"]].tolist() == ["time-out", 1]


def test_gains_are_paired_by_instance_and_the_ratio_is_of_total_times():
    rows = [
        ("asia", 0, "learn", 99, 2),
        ("asia", 0, "learn --no-auto", 98, 1),
        ("asia", 1, "learn --no-auto", 95, 3),
        ("asia", 1, "learn", 90, 3),
        ("pigs", 0, "learn", 80, 7),
        ("pigs", 0, "learn --no-auto", 79, 4),
    ]
    runs = pd.DataFrame(rows, columns=["network", "seed", "method", "f1_adjacent", "seconds"])
    runs = runs.assign(condition="clean", warned=0, f1_adjacent_true_order=np.nan)
    runs = runs.assign(f1_arrowhead=-runs.f1_adjacent, f1_arrowhead_class=0)
    table = robustness_tables.clean(runs).numbers
    assert table[["network", "runs", "gain_f1_adjacent", "ratio"]].to_numpy().tolist() == [
        ["asia", 2, -2, 1.25],
        ["pigs", 1, 1, 1.75],
        ["All", 3, -1, 1.5],
    ]
    assert table.gain_f1_arrowhead.tolist() == [2, -1, 1]
