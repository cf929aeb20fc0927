"""What `auto` does after the search: directions from the noise, fragile edges, and changes."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support import series
from support.series import links, unrelated

ALONE = {"lags": 1, "factors": 0, "trend": False, "period": 0, "levels": False, "stability": 0}
ALONE |= {"scale": {"*": "linear"}}
SIZE, ROWS = 30, 1500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def learn(data, **options):
    return series.learn(data, **ALONE | options)[0]


def arrows(learned):
    edges = learned.edges.query("lag == 0 and oriented")
    return set(zip(edges.source, edges.target, strict=True))


def tree(rng, noise, memory):
    """Readings at variance 1, each with a parent among the earlier ones; and the true arrows."""
    values, true = noise / noise.std(axis=0), set()
    for child in range(1, SIZE):
        parent = rng.integers(child)
        values[:, child] += rng.choice([-0.7, 0.7]) * values[:, parent]
        values[:, child] = lfilter([1], [1, -memory], values[:, child])
        values[:, child] /= values[:, child].std()
        true.add((f"x{parent}", f"x{child}"))
    return values, true


VOLATILITIES = {
    "wandering": lambda rng: np.exp(0.17 * unrelated(rng, 1, ROWS, memory=0.97)),
    "regimes": lambda rng: 1 + 2 * (np.arange(ROWS)[:, None] % 400 < 100),
    "by row": lambda rng: rng.chisquare(4, (ROWS, 1)) ** -0.5,
}
MEASURES = {
    "counts": lambda rng, x: rng.poisson(np.exp(2 + 0.6 * x)) * 1.0,
    "bent": lambda rng, x: np.exp(x * rng.uniform(0.05, 0.4, SIZE)),
    "rounded": lambda _, x: x.round(),
    "spikes": lambda rng, x: x + 6 * (rng.random(x.shape) < 0.002),
}


@pytest.mark.parametrize("memory", [0, 0.4])
@pytest.mark.parametrize("kind", VOLATILITIES)
def test_a_shared_volatility_turns_no_arrow(rng, kind, memory):
    values, true = tree(rng, rng.standard_normal((ROWS, SIZE)) * VOLATILITIES[kind](rng), memory)
    found, plain = arrows(learn(values)), arrows(learn(values, auto=False))
    assert found - true <= plain
    assert not memory or len(found & true) >= len(plain & true) - 1


@pytest.mark.parametrize("kind", MEASURES)
def test_a_shape_that_comes_from_measuring_turns_no_arrow(rng, kind):
    values, true = tree(rng, rng.standard_normal((ROWS, SIZE)), 0.4)
    values = MEASURES[kind](rng, values)
    assert arrows(learn(values, curves=False)) & true >= arrows(learn(values, auto=False)) & true


@pytest.mark.parametrize("share", [0, 0.2, 0.5])
def test_skewed_noise_directs_a_tree_whatever_its_signs(rng, share):
    signs = np.where(np.arange(SIZE) % 10 < 10 * share, -1, 1)
    values, true = tree(rng, signs * rng.exponential(size=(ROWS, SIZE)), 0)
    assert arrows(learn(values)) == true


def test_independent_shapes_show_through_a_shared_volatility(rng):
    noise = (rng.exponential(size=(ROWS, SIZE)) - 1) * VOLATILITIES["regimes"](rng)
    values, true = tree(rng, noise, 0)
    found = arrows(learn(values))
    assert found <= true
    assert len(found) >= 0.8 * len(true)


def test_gaussian_noise_is_only_screened(rng, monkeypatch):
    monkeypatch.delattr("twoslice.learning.refinement._heed_noise")
    monkeypatch.delattr("twoslice.learning.refinement.try_parents")
    values, _ = tree(rng, rng.standard_normal((ROWS, SIZE)), 0.4)
    pd.testing.assert_frame_equal(learn(values).edges, learn(values, auto=False).edges)


def test_rare_flags_make_no_edges(rng):
    flags = (rng.random((1000, 30)) < 0.005) * 1.0
    assert len(links(learn(flags))) <= 1 < len(links(learn(flags, auto=False)))


def test_a_flag_that_follows_another_keeps_its_edge(rng):
    flags = (rng.random((20_000, 5)) < 0.001) * 1.0
    flags[1:, 1] += flags[:-1, 0] * (rng.random(19_999) < 0.9)
    assert links(learn(flags)) == {("x0", "x1", 1)}


def test_one_wild_row_makes_no_edge_though_the_sample_misses_it(rng):
    values = rng.standard_normal((20_000, 20))
    values[12_345, :2] = 40
    assert (len(links(learn(values, auto=False))), links(learn(values))) == (1, set())


def test_a_link_to_a_change_is_found_beside_a_label(rng):
    walk, values = unrelated(rng, 1, 1000, memory=0.995)[:, 0], unrelated(rng, 5, 1000, memory=0)
    values[2:, 0] += 0.3 * np.diff(walk)[:-1]
    data = series.table(np.column_stack([walk, values])).assign(a=rng.choice(["on", "off"], 1000))
    assert links(learn(data, lags=2)) == {("x0", "x1", 1), ("x0", "x1", 2)}


def test_a_wide_design_gets_its_directions(rng, monkeypatch):
    monkeypatch.setattr("twoslice.learning.design.MOST_IN_MATRIX", 10)
    values, true = tree(rng, rng.uniform(size=(ROWS, SIZE)), 0)
    assert arrows(learn(values)) == true


@pytest.mark.parametrize("is_misfit", [False, True])
def test_a_faint_link_has_no_direction_in_a_model_that_fails_a_check(rng, is_misfit):
    noise = rng.normal(size=(40, 20_000))  # with so many readings, it is seen to be Gaussian
    frame = pd.DataFrame(noise[4:].T).add_prefix("x").assign(a=noise[0])
    frame["b"] = lfilter([1], [1, -0.9], noise[1] + 0.08 * frame.a)
    frame["c"] = lfilter([1], [1, -0.5], noise[2] + frame.a)
    frame["d"] = lfilter([1], [1, 0, 0, -0.5 * is_misfit], noise[3] + 0.03 * frame.b)  # at lag 3
    rule = pd.DataFrame([{"rule": "forbid", "source": "d", "target": "b", "lag": 0}])
    found = arrows(learn(frame, knowledge=rule))
    assert found == {("a", "c"), ("b", "d"), *[("a", "b")] * (not is_misfit)}
