"""A column of unrelated words changes nothing among the other variables, and bars no option."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import told, transition_edges

import twoslice

ROWS = 1200
OPTIONS = [
    {},
    {"auto": False},
    {"lags": 0},
    {"lags": [2]},
    {"factors": 1},
    {"regimes": 2},
    {"trend": True, "period": 12, "levels": True},
    {"stability": 5, "min_strength": 0.1},
    {"class_column": "state"},
    {"class_column": "state", "lags": [2]},
    {"class_column": "state", "lags": 0, "factors": 1},
    {"class_column": "state", "auto": False},
]


def plant(seed, factors=0):
    """A chain within the step, which only its heavy tails direct, and a state that shifts `g`."""
    rng = np.random.default_rng(seed)
    values, state = rng.laplace(size=(ROWS, 7)), np.cumsum(rng.random(ROWS) < 0.02) % 2
    for column in (1, 2, 3):
        values[:, column] += 0.8 * values[:, column - 1]
    values[:, 4] = lfilter([1], [1, -0.6], values[:, 4])
    values[2:, 5] += 0.7 * values[:-2, 4]
    values[:, 6] += 4 * state
    values += factors * rng.normal(size=(ROWS, 1))
    table = pd.DataFrame(values, columns=[*"dcbaefg"])
    return table.assign(state=np.where(state, "on", "off"), sequence=np.arange(ROWS) // 300)


def words(seed, change):
    rng = np.random.default_rng(100 + seed)
    return rng.choice(["ash", "elm", "oak"], ROWS + 1)[np.cumsum(rng.random(ROWS) < change)]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(("seed", "change"), [(0, 1), (1, 0.1)])
def test_the_graph_stays_as_it_was(options, seed, change):
    change = change if options.get("lags", 1) else 1  # without lags, all that lasts seems related
    table = plant(seed, options.get("factors", 0))
    table = table if "class_column" in options else table.drop(columns="state")
    options = {"stability": 0} | options
    with told():
        usual, beside = (
            twoslice.learn(each, **options).edges[["graph", "source", "target", "lag", "oriented"]]
            for each in (table, table.assign(tree=words(seed, change)))
        )
    beside = beside[(beside.source != "tree") | (beside.target != "tree")]
    pd.testing.assert_frame_equal(beside.reset_index(drop=True), usual)


@pytest.mark.parametrize("seed", range(3))
def test_words_get_no_edge_to_a_number_that_seldom_jumps(seed):
    """The few jumps decide each group's slopes, which so differ by chance."""
    rng = np.random.default_rng(seed)
    on = np.cumsum(rng.random(ROWS) < 0.01) % 2
    jumps = 400 * np.diff(on, prepend=0) * rng.random(ROWS)
    table = pd.DataFrame({"on": on, "light": jumps.cumsum() + rng.normal(size=ROWS)})
    with told():
        usual, beside = map(twoslice.learn, (table, table.assign(tree=words(seed, 1))))
    assert transition_edges(beside) == transition_edges(usual)


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_a_label_that_moves_a_number_with_heavy_tails_keeps_its_edge(share):
    rng = np.random.default_rng(0)
    is_up = rng.random(ROWS) < share
    level = lfilter([1], [1, -0.8], rng.standard_t(3, ROWS) + is_up * (1 if share > 0.1 else 15))
    with told():
        learned = twoslice.learn(pd.DataFrame({"mode": np.where(is_up, "up", "down"), "x": level}))
    assert transition_edges(learned) == {("mode", "x", 0), ("x", "x", 1)}


def test_noise_directs_the_numbers_that_no_label_moves():
    table = plant(2).rename(columns={"state": "mode"})
    with told():
        edges = twoslice.learn(table, stability=0).edges.query("lag == 0 and oriented")
    assert {("d", "c"), ("c", "b"), ("b", "a")} <= set(zip(edges.source, edges.target, strict=True))


@pytest.mark.parametrize("lag", [0, 1])
def test_a_factor_is_found_beside_a_label_that_moves_numbers(lag):
    rng = np.random.default_rng(0)
    mode, factor = rng.integers(2, size=(ROWS, 1)), lfilter([1], [1, -0.7], rng.normal(size=ROWS))
    shifts = 3 * np.roll(mode, lag) * (np.arange(8) < 2)
    values = rng.normal(size=(ROWS, 8)) + factor[:, None] + shifts
    table = pd.DataFrame(values).add_prefix("x").assign(mode=np.where(mode[:, 0], "up", "down"))
    learned = twoslice.learn(table, factors=1)
    assert transition_edges(learned) == {("mode", "x0", lag), ("mode", "x1", lag)}
    assert (learned.factors.query("lag == 0").weight > 1).tolist() == [True] * 8
