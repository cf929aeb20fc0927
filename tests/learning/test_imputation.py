"""The draws of a table's empty cells, and the rounds that they are part of."""

import numpy as np
import pandas as pd
import pytest
from naive.imputation import sweep
from scipy.signal import lfilter
from support.helpers import told

import twoslice
from twoslice.data.sequences import read_sequences
from twoslice.learning import gibbs
from twoslice.learning.gibbs import find_children, find_holes
from twoslice.learning.imputation import fill_at_random, redraw
from twoslice.learning.learner import Learner
from twoslice.learning.reading import make_design
from twoslice.structure.pdag import Pdag
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import ours, score_edges


def filled_design(rows):
    """With lags 1 and 3, a gap, a long hole, and a class that some rows lack."""
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=rows)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).cumsum(axis=0), columns=list("abc"))
    table = table.assign(b=table.b + 50 * classes * table.a, k=classes)
    table = table.mask(rng.random(table.shape) < 0.15)
    table.loc[12] = table.loc[20:25, "a"] = np.nan
    with told():
        design = make_design(read_sequences(table), "k").at_lags([1, 3])
    return fill_at_random(design, design.empty, 0)


def test_a_sweep_is_that_of_the_whole_density():
    design, learner = filled_design(40), Learner("search")
    # The columns are a, b, c at lag 3, and then k, a, b, c at lags 1 and 0.
    later = Pdag(11, [(3, 7), (0, 8), (4, 8), (8, 9), (1, 10), (5, 10), (8, 10)])
    initial = learner.fit(design.without_past().labelled(), Pdag(4, [(2, 1), (2, 3)]))
    transition = learner.fit(design.labelled(), later)
    assert transition.class_children.any()
    [(cells, _)], slices = find_holes(design, design.empty & design.is_numeric)
    values = np.nan_to_num(design.values)  # in the gap
    noise = np.random.default_rng(0).normal(size=len(cells))
    conditionals, network = (
        (initial.conditionals(), transition.conditionals()),
        transition.network(initial),
    )
    expected = sweep(values, cells, noise, design.names, conditionals, slices, design.categories)
    gibbs.sweep(network, find_children(network), slices, values, cells, noise)
    np.testing.assert_allclose(values, expected, atol=1e-6)


def test_pieces_hold_every_cell_and_only_neighbours_share_a_regression(monkeypatch):
    monkeypatch.setattr(gibbs, "CELLS_PER_PIECE", 1)
    design = filled_design(100)
    pieces = [cells for cells, _ in find_holes(design, design.empty).pieces]
    cells = [cell for cell in np.argwhere(design.empty).tolist() if cell[0] in design.present]
    assert sorted(np.vstack(pieces).tolist()) == cells
    for early, late in zip(pieces, pieces[2:], strict=False):
        assert (late[:, :1] - early[:, 0] > 3).all()


def test_the_draws_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(gibbs, "CELLS_PER_PIECE", 60)
    one, three = filled_design(200), filled_design(200)
    redraw(one, Learner("search"), one.empty)
    redraw(three, Learner("search", threads=3), three.empty)
    np.testing.assert_array_equal(one.values, three.values)


def test_a_third_of_the_cells_may_be_empty():
    instance = generate("alarm", 0, 37, 500, 6)
    instance.values[np.random.default_rng(0).random(instance.values.shape) < 1 / 3] = np.nan
    assert score_edges(ours(instance.values), instance)["f1_adjacent"] > 97


@pytest.mark.parametrize("kept", ["second", "third", "fifth at random"])
def test_a_number_that_is_rarely_read_keeps_its_memory_and_is_named(kept):
    rng, steps = np.random.default_rng(0), np.arange(3000)
    values = lfilter([1], [1, -0.95], rng.standard_normal((3000, 4)), axis=0)
    holes = {"second": steps % 2 > 0, "third": steps % 3 > 0}.get(kept, rng.random(3000) < 0.8)
    values[holes, 0] = np.nan
    with pytest.warns(twoslice.ResultWarning) as caught:
        (row,) = twoslice.learn(values).model.to_dict()["transition"]["x0"]
    assert row["weights"] == pytest.approx({"x0[t-1]": 0.95}, abs=0.02)
    assert row["variance"] == pytest.approx(1, abs=0.2)
    assert any("two steps running: 'x0';" in str(each.message) for each in caught)


def test_rows_without_a_label_help_to_fill_the_cells():
    rng = np.random.default_rng(0)
    values = lfilter([1], [1, -0.95], rng.standard_normal((2000, 6)), axis=0)
    table = pd.DataFrame(values).add_prefix("x").mask(holes := rng.random(values.shape) < 0.2)
    table["k"] = pd.Series(np.arange(2000) // 500 % 2)[100::200]
    with told():
        design = make_design(read_sequences(table), "k")
    design = fill_at_random(design, design.empty, 0)
    redraw(design, Learner("search"), design.empty)
    assert (design.values[:, 1:] - values)[holes].std() < 1.3  # 1.1 with the true model
