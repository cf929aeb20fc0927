"""The benchmark on public data: its readers, peers, scores and tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from statsmodels.tsa.api import VAR

from twoslice_experiments.benchmarks.real import methods, ours, peers, tables
from twoslice_experiments.benchmarks.real.cases import LinkedRuns, files, read_case
from twoslice_experiments.benchmarks.real.scoring import score
from twoslice_experiments.config import check_config

CONFIG = Path(__file__).parents[2] / "config"


def planted(runs=1, steps=600, within=0.0):
    """c drives a a step later, and a may drive b at once. The noise is not Gaussian."""
    values = np.random.default_rng(0).uniform(-1, 1, (runs, steps, 3))
    values[:, 1:, 0] += 0.8 * values[:, :-1, 2]
    values[:, :, 1] += within * values[:, :, 0]
    links = pd.DataFrame([("c", "a"), ("a", "b")][: 1 + bool(within)], columns=["source", "target"])
    return LinkedRuns(
        "planted", [pd.DataFrame(run * [1, 50, 0.1], columns=[*"abc"]) for run in values], links
    )


def test_every_file_of_the_paper_config_has_a_source():
    config = check_config(yaml.safe_load((CONFIG / "paper.yaml").read_text()))
    needed = {file for item in config.benchmarks.real_data.cases.items() for file in files(*item)}
    assert len(needed) == 105
    assert needed <= set(pd.read_csv(CONFIG / "sources.csv").file)


@pytest.mark.parametrize(
    ("benchmark", "name", "shape", "lag", "count", "link"),
    [
        ("finance", "20_1A", (1, 4000, 25), 1, 18, ("S2", "S23")),
        ("finance", "40_1_3", (1, 4000, 25), 3, 40, ("S1", "S21")),
        ("netsim", "1", (1, 200, 5), 1, 5, ("0", "4")),
        ("dream4", "100_1", (10, 21, 100), 1, 176, ("G1", "G2")),
        ("rivers", "danube", (1, 1095, 3), 1, 1, ("kempten", "dillingen")),
    ],
)
def test_the_public_files_are_read(public_data, benchmark, name, shape, lag, count, link):
    case = read_case(benchmark, name, public_data / benchmark)
    true = case.square(case.links)
    source, target = case.runs[0].columns.get_indexer(link)
    assert (case.values.shape, case.longest_lag) == (shape, lag)
    assert np.isfinite(case.values).all()
    assert (true.sum() - true.trace(), true[source, target], true[target, source]) == (count, 1, 0)


def test_pairs_count_at_their_best_lag_and_without_self_links():
    rows = [("c", "a", 1), ("c", "a", 5), ("b", "a", 3), ("a", "a", 9)]
    case = planted(within=1)
    scores = case.square(pd.DataFrame(rows, columns=["source", "target", "score"]))
    found = score(scores, scores > 4, case.square(case.links) + np.eye(3))
    assert found == pytest.approx(
        {"value": (1 + 2 / 6) / 2, "f1": 2 / 3, "links": 1, "true_links": 2}
    )


def test_grangers_statistic_is_that_of_statsmodels():
    values = planted(steps=60).values
    fit, found = VAR(values[0]).fit(2), methods.granger(values, lags=2, ridge=0)
    for source, target in [(2, 0), (0, 2), (1, 0)]:
        expected = fit.test_causality(target, source).test_statistic
        assert found.scores[source, target] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("benchmark", "name"),
    [(benchmark, name) for benchmark in ("netsim", "dream4") for name in peers.grids(benchmark)],
)
def test_a_peer_finds_planted_links_in_their_direction(benchmark, name):
    method, grid = peers.grids(benchmark)[name]
    setting = {key: values[0] for key, values in grid.items()}
    within = 0.8 * (setting.get("least_lag") == 0)
    case = planted(20, 20) if benchmark == "dream4" else planted(within=within)
    rows = pd.DataFrame(peers.trials(method, setting, [case], limit=60))
    expected = (1 / 6, 2 / 7) if name == "All pairs" else (1, 1)
    assert (rows.value.max(), rows.f1.max()) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", peers.grids("dream4"))
def test_no_peer_joins_separate_runs(name):
    method, grid = peers.grids("dream4")[name]
    setting = {key: values[0] + 1 if key == "lags" else values[0] for key, values in grid.items()}
    values = planted(20, 20).values
    found, reordered = (method(runs, **setting).scores for runs in (values, values[::-1]))
    assert reordered == pytest.approx(found, abs=1e-6)


def test_our_links_are_scored_in_their_direction():
    found = ours.trial(planted(within=0.8))
    assert (found["value"], found["f1"], found["links"]) == (1, 1, 2)


def test_the_chosen_text_has_drift_scales_and_cells_set_aside():
    table = planted().runs[0].assign(b=lambda table: np.exp(table.b / 50))
    table.loc[::50, "c"] = -999
    case = planted()._replace(runs=[table])
    chosen = ours.trial(case, drift=True, scale={"*": "linear", "b": "log"}, stability=0)["chosen"]
    assert chosen == "lags 1, drift, log scale for 1, 12 cells set aside"
    assert ours.trial(case, auto=False)["chosen"] == ""


def test_a_time_out_is_a_result_and_ends_its_setting():
    def slow(_):
        for _ in range(10**9):
            pass

    rows = peers.trials(slow, {}, [planted(), planted()], limit=0.01)
    assert [(row["status"], row["seconds"]) for row in rows] == [("time-out", 0.01)]


def test_a_peer_has_its_best_setting_for_each_measure_and_its_wins_are_named():
    rows = [
        ("1", "learn", None, 0.7, 0.5, "ok"),
        ("2", "learn", None, 0.7, 0.5, "ok"),
        ("1", "peer", "ranks", 0.8, 0.1, "ok"),
        ("2", "peer", "ranks", 0.4, 0.1, "ok"),
        ("1", "peer", "reports", 0.1, 0.4, "ok"),
        ("2", "peer", "reports", 0.5, 0.8, "ok"),
        ("1", "peer", "slow", 1, 1, "ok"),
        ("2", "peer", "slow", None, None, "time-out"),
        ("1", "late", "slow", None, None, "time-out"),
    ]
    runs = pd.DataFrame(rows, columns=["case", "method", "setting", "value", "f1", "status"])
    runs = runs.assign(data="netsim")
    means = tables.links(runs).numbers.set_index("method")
    assert list(means.loc["peer", ["average_precision", "f1"]]) == pytest.approx([0.6, 0.6])
    assert list(means.loc["peer", ["for_value", "for_f1", "wins"]]) == ["ranks", "reports", "F1"]
    assert means.for_f1["late"] == "time-out"
    wins = tables.files(runs).numbers.dropna(subset="wins")[["case", "method", "wins"]]
    assert wins.to_numpy().tolist() == [["1", "peer", "average precision"], ["2", "peer", "F1"]]
