"""The model that comes out: with and without a class, and from tables with empty cells."""

import numpy as np
import pandas as pd
import pytest
from naive.regression import partial_correlation
from support.helpers import chain_table, told, transition_edges

import twoslice
from twoslice.data.sequences import read_sequences
from twoslice.learning.gibbs import find_children, sweep
from twoslice.learning.reading import make_design
from twoslice.learning.sums import count_states
from twoslice.model.network import compile_model
from twoslice_experiments.benchmarks.fitting import flipping_sensors
from twoslice_experiments.structure.instances import generate
from twoslice_experiments.structure.learners import ours, score_edges


def learn(table, **options):
    with told() as messages:
        return twoslice.learn(table, **options), "\n".join(messages)


def shifted_table(labels=("off", "on"), rows=3000):
    """The class moves a, a moves b, and c is noise."""
    rng = np.random.default_rng(0)
    classes = np.cumsum(rng.random(rows) < 0.05) % len(labels)
    a, b, c = rng.standard_normal((3, rows))
    a += 3 * classes
    return pd.DataFrame({"a": a, "b": 100 + 2 * (a + b), "c": c, "k": np.array(labels)[classes]})


def test_the_regressions_are_least_squares_in_the_users_units():
    table = chain_table().eval("b = 5 + 1000 * b")
    (row,) = twoslice.learn(table).model._slices[1]["b"].rows
    earlier, later = table.a[table.time < 3].to_numpy(), table.b[table.time > 0].to_numpy()
    (slope, intercept), (squares,), *_ = np.polyfit(earlier, later, 1, full=True)
    assert (row.intercept, *row.weights, row.variance) == pytest.approx(
        (intercept, slope, squares / 898)
    )


def test_strength_is_given_the_other_parents():
    values = np.random.default_rng(0).standard_normal((2000, 2, 3))
    values[:, 1, 2] += values[:, 1, 0] - 0.5 * values[:, 1, 1]
    edges = twoslice.learn(values).edges.query("graph == 'transition'")
    assert list(zip(edges.source, edges.target, strict=True)) == [("x0", "x2"), ("x1", "x2")]
    expected = [partial_correlation(values[:, 1], 2, parent, [1 - parent]) for parent in (0, 1)]
    np.testing.assert_allclose(edges.strength, np.abs(expected))


def test_simulating_and_learning_again_recovers_the_graph_and_its_weights():
    first = twoslice.learn(generate("asia", 0, 32, 1000, 6).values)
    second = twoslice.learn(twoslice.simulate(first.model, 6, 5000))
    both = first.edges.merge(second.edges, on=["graph", "source", "target", "lag"])
    assert len(first.edges) == len(both) >= len(second.edges) - 1  # one may come by chance
    np.testing.assert_allclose(both.weight_y, both.weight_x, atol=0.05)


@pytest.mark.parametrize("method", ["search", "pef", "pc"])
def test_the_class_changes_only_what_it_acts_on(method):
    table = shifted_table()
    learned, _ = learn(table, class_column="k", method=method)
    assert transition_edges(learned) == {("k", "a", 0), ("a", "b", 0)}
    assert learned.edges.query("graph == 'transition'").oriented.all()
    off, on = learned.model._slices[1]["a"].rows
    assert (off.intercept, on.intercept) == pytest.approx(tuple(table[1:].groupby("k").a.mean()))
    assert learned.accuracy == pytest.approx(
        twoslice.decode(learned.model, table).accuracy, abs=0.005
    )
    assert learned.accuracy > 0.98


def test_a_class_that_changes_only_dependences_is_found():
    table, flipped = flipping_sensors(60, 4000)
    learned, _ = learn(table.head(3000), class_column="state", stability=2)
    assert flipped <= {
        target for source, target, _ in transition_edges(learned) if source == "state"
    }
    assert twoslice.decode(learned.model, table.tail(1000)).accuracy > 0.97


@pytest.mark.parametrize(
    "labels", [("0", "1"), ("no", "yes"), ("wet", "none", "damp"), ("10", "9", "2020-01")]
)
def test_labels_come_back_as_they_were_typed(labels, tmp_path):
    table = shifted_table(labels)
    table.to_csv(tmp_path / "table.csv", index=False)
    model = learn(tmp_path / "table.csv", class_column="k")[0].model
    model.save(tmp_path / "model.yaml")
    before, after = (
        twoslice.decode(m, table) for m in (model, twoslice.load_model(tmp_path / "model.yaml"))
    )
    assert set(after.steps.k) == set(labels)
    assert after.steps.equals(before.steps)
    assert after.accuracy > 0.97


def test_rows_may_lack_a_label_and_cells_a_value():
    table, rng = shifted_table((0, 1)), np.random.default_rng(1)
    learned, _ = learn(table.mask(rng.random(table.shape) < [0.1, 0.1, 0.1, 0.6]), class_column="k")
    assert learned.model.discrete == {"k": ("0", "1")}
    assert transition_edges(learned) == {("k", "a", 0), ("a", "b", 0)}
    assert learned.model._slices[1]["k"].rows[0].probabilities[0] == pytest.approx(0.95, abs=0.015)


def test_the_chain_counts_no_step_between_sequences():
    table = pd.DataFrame({"sequence": [*"aaabbb"], "k": [0, 0, 0, 1, None, 1], "x": range(6)})
    with told():
        design = make_design(read_sequences(table), "k").labelled()
    np.testing.assert_array_equal(count_states(design, np.array([0]), 2), [[2, 0], [0, 2]])


def class_probabilities(learned, name):
    return np.array([row["probabilities"] for row in learned.model.to_dict()[name]["k"]])


def in_spells(sequences):
    """Each sequence of 30 steps has class 1 from its step 3 to its step 9."""
    steps = np.arange(30 * sequences)
    classes = np.isin(steps % 30, range(3, 10)).astype(int)
    noise = np.random.default_rng(0).standard_normal(len(steps))
    return pd.DataFrame({"sequence": steps // 30, "k": classes, "x": noise + 2 * classes})


def test_the_chain_counts_the_steps_that_lack_the_readings_lags():
    learned, _ = learn(in_spells(20), class_column="k", lags=[6])
    changes = class_probabilities(learned, "transition")[[0, 1], [1, 0]]
    np.testing.assert_allclose(changes, [1 / 22, 1 / 7], rtol=0.05)


def test_a_long_stretch_without_labels_is_no_spell_of_a_class():
    table = in_spells(60).drop(columns="sequence")
    learned, _ = learn(table.assign(k=table.k.drop(range(305, 1500))), class_column="k")
    assert class_probabilities(learned, "transition")[1, 0] == pytest.approx(1 / 7, rel=0.1)


def test_a_change_between_blank_rows_still_counts():
    steps = np.arange(3000)
    labels = pd.Series(steps // 100 % 2).where(abs(steps % 100 - 50) < 44)
    table = pd.DataFrame({"k": labels, "x": np.random.default_rng(0).standard_normal(3000)})
    learned, _ = learn(table, class_column="k")
    assert class_probabilities(learned, "transition")[0, 1] == pytest.approx(0.01, rel=0.1)


def test_first_rows_that_are_too_few_for_a_graph_show_the_first_class():
    learned, _ = learn(in_spells(18), class_column="k")
    assert class_probabilities(learned, "initial")[0, 1] == pytest.approx(2 * 7 / 30 / 20, rel=0.05)


def test_combinations_of_labels_that_never_occur_do_not_raise_the_variance():
    rng = np.random.default_rng(0)
    labels, noise = rng.integers(8, size=200), rng.standard_normal(200)
    table = pd.DataFrame({"a": labels, "b": (labels + 1) % 8, "x": labels + noise})
    rules = pd.DataFrame({"rule": "require", "source": ["a", "b"], "target": "x", "lag": 0})
    learned, _ = learn(table, categorical=["a", "b"], knowledge=rules, lags=0)
    later = table[1:]
    squares = np.square(later.x - later.groupby("a").x.transform("mean")).sum()
    variance = learned.model.to_dict()["transition"]["x"][0]["variance"]
    assert variance == pytest.approx(squares / (len(later) - 8))


def test_a_class_in_the_last_row_and_a_reading_stuck_in_one_class():
    table = shifted_table().assign(c=lambda t: t.c.where(t.k == "on", 0))
    table.loc[len(table) - 1, "k"] = "odd"
    learned, messages = learn(table, class_column="k")
    assert "lean on the others: 'odd'" in messages
    assert "constant in the class 'off', and given a small variance there: 'c'" in messages
    decoded = twoslice.decode(learned.model, shifted_table())
    assert np.isfinite(decoded.steps.select_dtypes("number")).all().all()
    assert np.isfinite(decoded.sequences.log_joint.item())


def test_a_tenth_of_the_cells_may_be_empty():
    instance = generate("child", 0, 200, 1000, 6)
    instance.values[np.random.default_rng(0).random(instance.values.shape) < 0.1] = np.nan
    assert score_edges(ours(instance.values), instance)["f1_adjacent"] > 99


@pytest.mark.parametrize("method", ["search", "pef", "pc"])
def test_a_mostly_or_wholly_empty_column_loses_no_row(method):
    table = chain_table().assign(d=lambda t: t.d.where(t.index % 5 == 0), e=np.nan)
    learned, _ = learn(table, method=method)
    assert (learned.transitions, transition_edges(learned)) == (900, {("a", "b", 1), ("b", "c", 0)})
    assert "36.0% of cells empty" in str(learned)
    assert table.d.isna().sum() == 960


def test_a_cell_is_redrawn_from_its_exact_conditional():
    """x is 1 + 0.5 x[t-1] with variance 2, y is -3 x with variance 4, and x is empty at step 1."""
    x = {"intercept": 1, "weights": {"x[t-1]": 0.5}, "variance": 2}
    y = {"intercept": 0, "weights": {"x": -3}, "variance": 4}
    slices = {"initial": {"x": [x | {"weights": {}}], "y": [y]}, "transition": {"x": [x], "y": [y]}}
    network = compile_model(twoslice.load_model({"format": 3, "continuous": ["x", "y"]} | slices))
    precision = 1 / 2 + 9 / 4 + 0.25 / 2
    mean = ((1 + 0.5 * 2) / 2 - 3 * 5 / 4 + 0.5 * (7 - 1) / 2) / precision
    follows, cells = np.array([0, 1, 1, 0]), np.array([[1, 0]])
    for noise in np.array([[0.0], [1.0]]):
        values = np.array([[2.0, 0], [99, 5], [7, 0]])
        sweep(network, find_children(network), follows, values, cells, noise)
        assert values[1, 0] == pytest.approx(mean + noise[0] / np.sqrt(precision))


def test_filled_cells_do_not_give_the_held_out_labels_away():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=2000)
    table = pd.DataFrame(
        {"k": classes, "x": 4 * classes + rng.normal(size=2000), "y": rng.normal(size=2000)}
    )
    learned, _ = learn(table.assign(x=table.x.mask(rng.random(2000) < 0.6)), class_column="k")
    assert learned.accuracy == pytest.approx(0.4 * 0.977 + 0.6 * 0.5, abs=0.04)
