"""The benchmark of links that bend: its simulator, scores, peers and tables."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from twoslice_experiments import sources
from twoslice_experiments.benchmarks import curve_tables, curves, pcmci
from twoslice_experiments.benchmarks.mechanisms import (
    SHAPES,
    Simulated,
    Term,
    count_shapes,
    score_links,
    simulate,
    small_system,
)
from twoslice_experiments.benchmarks.real import lorenz96
from twoslice_experiments.benchmarks.real.cases import files, read_case
from twoslice_experiments.config import Curves

CONFIG = Path(__file__).parents[2] / "config"


def drawn(*terms, noise="gaussian", rows=20000):
    return simulate(terms, 3, rows, np.random.default_rng(0), noise).values.T


def fitted(child, *columns):
    """Each column's weight in deviations of the residuals, and those, given the own past."""
    design = np.column_stack([*columns, np.roll(child, 1), np.ones(len(child))])[2:]
    weights = np.linalg.lstsq(design, child[2:])[0]
    residuals = child[2:] - design @ weights
    return abs(weights * design.std(axis=0))[:-2] / residuals.std(), residuals / residuals.std()


def edge_table(*rows):
    table = pd.DataFrame(rows, columns=["source", "target", "lag", "oriented", "shape"])
    return table.assign(graph="transition")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("lag", [0, 2])
def test_a_link_has_its_shape_at_its_lag_and_no_other(shape, lag):
    child, parent, _ = drawn(Term(0, ((1, lag),), shape))
    terms = [function(np.roll(parent, each)) for each in range(3) for function in SHAPES.values()]
    weights, _ = fitted(child, *terms)
    true = lag * len(SHAPES) + [*SHAPES].index(shape)
    assert 0.45 < weights[true] < 1.05
    assert np.delete(weights, true).max() < 0.15


def test_two_shapes_have_no_linear_part_and_only_one_is_straight():
    parent = np.random.default_rng(0).standard_normal(100000)
    linear = {name: np.corrcoef(parent, each(parent))[0, 1] ** 2 for name, each in SHAPES.items()}
    assert [name for name, share in linear.items() if share < 0.001] == ["square", "cosine"]
    assert [name for name, share in linear.items() if share > 0.9] == ["line"]


def test_a_product_has_no_effect_of_either_parent_alone():
    a, b, child = drawn(Term(2, ((0, 0), (1, 1)), "product"))
    (product, *alone), _ = fitted(child, a * np.roll(b, 1), a, np.roll(b, 1))
    assert 0.45 < product < 1.05
    assert max(alone) < 0.03


def test_a_link_through_the_variance_leaves_the_mean_alone():
    parent, child, _ = drawn(Term(1, ((0, 1),), "variance"))
    before = np.roll(parent, 1)
    weights, residuals = fitted(child, before, before**2)
    assert weights.max() < 0.03
    assert 6 < residuals[before[2:] > 1].std() / residuals[before[2:] < -1].std() < 9


@pytest.mark.parametrize(
    ("noise", "skew", "kurtosis"), [("gaussian", 0, 3), ("skewed", 2, 9), ("uniform", 0, 1.8)]
)
def test_the_noise_has_its_moments(noise, skew, kurtosis):
    _, residuals = fitted(drawn(noise=noise)[0])
    assert np.mean(residuals**3) == pytest.approx(skew, abs=0.15)
    assert np.mean(residuals**4) == pytest.approx(kurtosis, rel=0.15)


def test_a_network_has_the_papers_links_in_equal_shares_of_the_shapes():
    true = curves.on_network("additive", "child", 100, 300, 0)
    links = {link: shape for link, shape in true.shapes.items() if link[0] != link[1]}
    assert 160 < len(links) <= 166  # 5 copies of 25 arcs, a tenth more, and then a fifth more
    assert set(Counter(links.values()).values()) <= {27, 28}
    assert {lag for _, _, lag in links} == {0, 1, 2}
    assert true.values.std(axis=0) == pytest.approx(np.ones(100))
    assert set(curves.on_network("skewed", "child", 20, 100, 0).shapes.values()) == {"line"}


def test_the_default_finds_the_links_that_lines_miss(monkeypatch):
    monkeypatch.setattr(curves, "isolated", lambda work, *arguments: work(*arguments))
    monkeypatch.setattr(curves, "WARM_UP_VARIABLES", 1)
    size = {"variables": 8, "networks": ["asia"]}
    settings = yaml.safe_load((CONFIG / "paper.yaml").read_text())["benchmarks"]["curves"]
    runs = curves.run("additive", Curves(**settings | {"sizes": [size], "rows": 1000}))
    default, plain = curve_tables.networks(runs).numbers.itertuples()
    assert default.f1_adjacent > 90 > plain.f1_adjacent
    assert default.edges_called_curves > 25
    assert default.lines_called_curves == plain.edges_called_curves == 0


def test_the_lagged_table_has_each_row_beside_the_two_before():
    assert curves.lagged(np.arange(4)[:, None]).tolist() == [[2, 1, 0], [3, 2, 1]]


def test_scores_leave_out_the_own_past_and_count_bent_lines():
    shapes = {(0, 0, 1): "line", (0, 1, 0): "line", (1, 2, 2): "square", (0, 2, 1): "line"}
    edges = edge_table(
        ("x0", "x0", 1, True, "line"),
        ("x1", "x0", 0, True, "curve"),  # reversed
        ("x1", "x2", 2, True, "curve"),
        ("x0", "x2", 2, True, "product"),  # at the wrong lag
        ("x2", "x2", 2, True, "line"),  # false
    )
    true = Simulated(np.zeros((0, 3)), shapes)
    scores = {"true_links": 3, "f1_adjacent": 400 / 7, "f1_arrowhead": 200 / 7}
    assert score_links(edges, true) == pytest.approx(scores)
    assert count_shapes(edges, true) == {"edges": 5, "bent_edges": 3, "lines": 2, "bent_lines": 1}


@pytest.mark.filterwarnings("ignore")
def test_cmiknn_sees_a_square_that_parcorr_misses():
    values = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    values[1:, 1] += 6 * values[:-1, 0] ** 2
    pair = values[:-1, :1], values[1:, 1:]
    levels = [
        pcmci.independence_test(name).run_test_raw(*pair)[1] for name in ("cmiknn", "parcorr")
    ]
    assert levels[0] <= pcmci.ALPHA < levels[1]


def test_an_edit_to_a_learner_reruns_no_peer():
    imported = sources._import_graph().find_upstream_modules(pcmci.__name__)
    assert {name.split(".")[1] for name in imported if name.startswith("twoslice.")} == {"compute"}


def test_small_systems_have_their_links():
    shapes = {
        kind: Counter(small_system(kind, 5, 50, 0).shapes.values()) - Counter(line=5)
        for kind in ("additive", "product", "variance")
    }
    assert shapes["additive"] == dict.fromkeys(SHAPES, 1)
    assert (shapes["product"], shapes["variance"]) == ({"product": 6}, {"variance": 4})


def test_the_table_says_where_a_peer_wins_or_does_not_finish():
    runs = pd.DataFrame(
        [
            ("additive", "learn", "ok", 0.5, 100, 100),
            ("variance", "learn", "ok", 0.2, 50, 0),
            ("additive", "peer", "time-out", 240, np.nan, np.nan),
            ("variance", "peer", "ok", 30, 50, 40),
        ],
        columns=["kind", "method", "status", "seconds", "f1_adjacent", "f1_arrowhead"],
    )
    table = curve_tables.peers(runs.assign(part="peers", variables=5, rows=400, seed=0))
    assert list(table.numbers.ratio) == [1, 480, 1, 150]
    assert list(table.numbers.leads) == ["", "", "", "F1 Arr"]
    assert list(table.numbers.status) == ["ok", "not finished", "ok", "ok"]
    assert "only 2 instances" in table.caption


def test_shares_of_curves_are_pooled_and_times_are_paired_by_size():
    runs = pd.DataFrame(
        [
            (100, "learn", 3, 1, 100),
            (100, "learn", 5, 0, 300),
            (100, "learn --no-curves", 2, 0, 100),
            (1000, "learn", 30, 0, 1000),
            (1000, "learn --no-curves", 10, 0, 1000),
        ],
        columns=["size", "method", "seconds", "bent_lines", "lines"],
    )
    same = {"rows": 2000, "f1_adjacent": 100, "peak_gib": 1, "edges": 1, "bent_edges": 0}
    runs = runs.assign(part="networks", kind="additive", correlation_seconds=0.5, **same)
    numbers = curve_tables.networks(runs).numbers
    assert list(numbers.lines_called_curves) == [0.25, 0, 0, 0]
    assert list(numbers.ratio_to_no_curves) == [2, 1, 3, 1]
    assert list(numbers.ratio_to_corrcoef) == [8, 4, 60, 20]


def test_lorenz96_is_read_with_causes_as_sources(tmp_path):
    values = np.random.default_rng(0).standard_normal((3, 500))
    values[0, 1:] += values[2, :-1] ** 2
    np.savez(tmp_path / "planted.npz", X_np=values, Gref=[[1, 0, 1], [0, 1, 0], [0, 0, 1]])
    found = lorenz96.trial(read_case("lorenz96", "planted", tmp_path))
    assert [found[key] for key in ("area", "f1", "links", "true_links")] == [1, 1, 1, 1]
    assert "curves" in found["chosen"]
    table = curve_tables.lorenz96(pd.DataFrame([found | {"part": "lorenz96"}]))
    assert table.rows[0][2:6] == ["1.000", "1.000", "1", "1"]


def test_every_lorenz96_file_has_a_source():
    names = yaml.safe_load((CONFIG / "paper.yaml").read_text())["benchmarks"]["curves"]["lorenz96"]
    assert len(set(files("lorenz96", names)) & set(pd.read_csv(CONFIG / "sources.csv").file)) == 4


@pytest.mark.skipif("TWOSLICE_DATA" not in os.environ, reason="TWOSLICE_DATA is not set")
def test_a_lorenz96_variable_depends_on_two_before_it_and_one_after():
    case = read_case("lorenz96", "F_10_T_250", Path(os.environ["TWOSLICE_DATA"], "lorenz96"))
    assert case.values.shape == (1, 250, 10)
    assert set(case.links.source[case.links.target == "x5"]) == {"x3", "x4", "x5", "x6"}
