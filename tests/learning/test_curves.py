"""Links that bend are found with no option, and lines stay lines."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support.curves import demand, plant_table, town
from support.helpers import told

import twoslice
from twoslice.errors import InputError, ResultWarning
from twoslice.structure import curved

PLANT = {
    ("feed", "feed", 1): "line",
    ("feed", "yield", 1): "curve",
    ("yield", "yield", 1): "line",
    ("yield", "level", 0): "curve",
    ("feed", "waste", 2): "product",
    ("level", "waste", 1): "product",
}


def shapes(learned):
    edges = learned.edges.query("graph == 'transition'").fillna({"shape": "label"})
    return {(e.source, e.target, e.lag): e.shape for e in edges.itertuples()}


def learn(table, **options):
    return twoslice.learn(table, stability=0, **options)


def noise(rows=1000, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), columns=[*"abcy"])


@pytest.fixture(scope="module")
def table():
    return plant_table(2000)


@pytest.fixture(scope="module")
def learned(table):
    return twoslice.learn(table)


def test_every_link_has_its_shape_and_its_direction(learned):
    assert shapes(learned) == PLANT
    assert learned.edges.oriented.all()
    assert "2 through a curve" in learned.summary
    assert {(e.source, e.target, e.lag) for e in learned.candidates[:6].itertuples()} == {*PLANT}


def test_a_curves_weight_is_its_mean_slope_and_its_strength_counts_the_bend(learned, table):
    edges = learned.edges.set_index(["source", "target", "lag"])
    slope = np.mean(2 / np.cosh(table["yield"] - 0.7) ** 2)
    assert edges.weight["yield", "level", 0] == pytest.approx(slope, abs=0.05)
    assert edges.weight["feed", "yield", 1] == pytest.approx(table.feed.mean(), abs=0.05)
    assert edges.strength["feed", "yield", 1] == pytest.approx((0.5 / 0.75) ** 0.5, abs=0.04)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_options_repeat_the_run_on_any_threads(learned, table, threads, monkeypatch):
    monkeypatch.setattr(curved, "CELLS", 1)  # or one thread would take it all
    monkeypatch.setattr(curved, "NODES", 1)
    again = twoslice.learn(table, **learned.options, threads=threads)
    pd.testing.assert_frame_equal(again.edges, learned.edges)
    assert again.model.to_dict() == learned.model.to_dict()


def test_the_units_do_not_matter(learned, table):
    found = learn(table * [1e-6, 1e5, 1, 3] + [0, 1e9, -40, 0], scale={"*": "linear"})
    assert shapes(found) == PLANT
    assert found.edges.strength.to_numpy() == pytest.approx(learned.edges.strength, abs=1e-3)


def test_without_curves_there_are_lines_and_without_auto_a_warning(table):
    with pytest.warns(ResultWarning, match="seems to bend"):
        assert {*shapes(learn(table, curves=False)).values()} == {"line"}
    with pytest.warns(ResultWarning) as caught:
        twoslice.learn(table, auto=False, lags=2)
    assert any(
        "seems to bend" in (text := str(w.message)) and "curves=True" in text for w in caught
    )
    assert shapes(twoslice.learn(table, auto=False, lags=2, curves=True)) == PLANT
    with pytest.raises(InputError, match="curves"):
        twoslice.learn(table, method="pc", curves=True)


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (lambda t: t.a.shift(3) ** 2, {("a", "y", 3): "curve"}),
        (lambda t: t.a * t.b, {("a", "y", 0): "product", ("b", "y", 0): "product"}),
        (
            lambda t: 2.0 * (t.a.shift() > 0.5) + t.b.shift(),
            {("a", "y", 1): "curve", ("b", "y", 1): "line"},
        ),
        (lambda t: t.y * np.exp(t.a.shift() / 2), {}),
    ],
    ids=["square", "product", "threshold", "variance"],
)
def test_a_lone_link_is_found_though_no_line_shows_it(effect, expected):
    table = noise()
    assert shapes(learn(table.assign(y=table.y + effect(table)).dropna())) == expected


@pytest.mark.parametrize("kind", ["normal", "exponential", "uniform", "laplace"])
def test_lines_stay_lines_whatever_their_noise(kind):
    values = getattr(np.random.default_rng(0), kind)(size=(1500, 12))
    values -= values.mean()
    for column in range(1, 12):
        values[:, column] += 0.8 * values[:, column - 1]
    found = learn(values)
    assert not found.options["curves"]
    assert "curves" not in found.summary.partition("\n")[2]  # they were not even tried
    pd.testing.assert_frame_equal(learn(values, curves=True).edges, found.edges)


def test_skewed_noise_turns_no_link_beside_curves():
    values = np.random.default_rng(0).exponential(size=(2000, 8)) - 1
    for column in range(1, 8):
        cause = values[:, column - 1]
        values[:, column] += 2 * np.tanh(cause) if column % 3 == 0 else 0.7 * cause
    expected = {(f"x{n - 1}", f"x{n}", 0): "line" if n % 3 else "curve" for n in range(1, 8)}
    assert shapes(learn(values)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_a_saturation_points_from_its_cause(seed):
    table = noise(2000, seed)
    found = learn(table.assign(y=np.tanh(2 * table.a) + 0.3 * table.y))
    assert shapes(found) == {("a", "y", 0): "curve"}
    assert found.edges.oriented.all()


def test_a_curve_that_leaves_uneven_noise_settles_no_direction():
    table = noise()
    with told():
        found = learn(table.assign(y=(table.a + 0.4 * table.y).clip(0)))
    assert len(found.edges)
    assert not found.edges.query("source == 'y'").oriented.any()


def test_a_threshold_is_found_though_the_late_rows_all_lie_past_it():
    table = noise()
    level = table.a.cumsum() / 3 + np.linspace(0, 60, 1000)
    table = pd.DataFrame({"level": level, "spill": 3 * (level - level[400]).clip(0) + table.y})
    with told():
        assert shapes(learn(table))["level", "spill", 0] == "curve"


def test_a_curve_is_found_beside_thirty_lines():
    values = np.random.default_rng(0).normal(size=(1500, 32))
    values[1:, 0] += values[:-1, 2:].sum(axis=1) + 2 * values[:-1, 1] ** 2
    found = shapes(learn(values, curves=True))
    assert (len(found), found["x1", "x0", 1]) == (31, "curve")


def test_regimes_and_curves_are_not_combined(table):
    with pytest.raises(InputError, match="cannot be combined"):
        learn(table, curves=True, regimes=2)


def test_a_pickled_result_has_no_training_rows(learned, table):
    stored = pickle.dumps(learned)
    assert len(stored) < table.to_numpy().nbytes
    with pytest.raises(InputError, match="lacks the rows"):
        pickle.loads(stored).plot_link("feed", "yield")


def test_a_few_wild_rows_make_no_curve():
    table = noise().assign(y=lambda t: t.y + t.a)
    table.loc[[200, 700], ["a", "y"]] = [[7, -9], [-8, -12]]
    assert "curve" not in shapes(learn(table, curves=True, keep_outliers=True)).values()


def test_knowledge_and_a_least_strength_hold_for_curves(table):
    rules = [("forbid", "feed", "yield", 1), ("require", "waste", "level", 1)]
    found = shapes(
        learn(table, knowledge=pd.DataFrame(rules, columns=["rule", "source", "target", "lag"]))
    )
    assert ("feed", "yield", 1) not in found
    assert (found["waste", "level", 1], found["yield", "level", 0]) == ("line", "curve")
    strong = learn(table, min_strength=0.65)
    assert strong.edges.strength.min() >= 0.65
    assert shapes(strong)["feed", "yield", 1] == "curve"


def test_empty_cells_leave_the_links_and_the_noise_as_they_are(table):
    found = learn(table.mask(np.random.default_rng(0).random(table.shape) < 0.1))
    assert shapes(found).keys() == PLANT.keys()
    deviations = [found.model.conditional(name).deviations[0] for name in table]
    assert deviations == pytest.approx([0.8, 0.5, 0.4, 0.5], rel=0.1)


def test_curves_are_found_beside_labels_and_a_class_decodes_by_them():
    table, state = noise(2000, seed=3), np.arange(2000) // 50 % 2
    shift = np.random.default_rng(1).choice(["day", "night"], 2000)
    y = 0.5 * table.y + 2 * table.a**2 + state + 2 * (shift == "day")
    table = table.assign(y=y, shift=shift, state=np.array(["on", "off"])[state])
    found = learn(table, class_column="state")
    assert shapes(found) == {
        ("a", "y", 0): "curve",
        ("shift", "y", 0): "label",
        ("state", "y", 0): "label",
    }
    decoded = twoslice.decode(found.model, table)
    assert min(found.accuracy, decoded.accuracy) > 0.96
    assert decoded.sequences.exact.all()


@pytest.mark.parametrize("fault", ["drift", "levels"])
def test_a_curve_is_of_the_reading_with_its_level(fault):
    table, rng = noise(3000), np.random.default_rng(2)
    levels = (
        rng.normal(0, 0.05, (3000, 2)).cumsum(0)
        if fault == "drift"
        else rng.normal(size=(30, 2)).repeat(100, 0)
    )
    table["a"] += levels[:, 0]
    table["y"] += 2 * levels[:, 1] + table.a**2
    found = learn(table.assign(sequence=np.arange(3000) // 100) if fault == "levels" else table)
    assert found.options[fault]
    assert {key: shape for key, shape in shapes(found).items() if key[0] != key[1]} == {
        ("a", "y", 0): "curve"
    }
    x, y = found.plot_link("a", "y").axes[0].lines[0].get_data()
    assert np.polyfit(x, y, 2)[:2] == pytest.approx([1, 0], abs=0.15)


def test_a_curve_is_of_the_reading_with_its_season():
    table = town(1500)
    found = learn(table)
    assert len(found.options["period"]) == 2
    assert shapes(found) == {
        ("temperature", "load", 0): "curve",
        ("temperature", "temperature", 1): "line",
    }
    plan = pd.DataFrame({"temperature": [0.0, 10, 17, 25, 30, 17, 40]})
    ahead = twoslice.forecast(found.model, table, 7, plan=plan).steps
    expected = demand(plan.temperature, 1500 + np.arange(7))
    assert ahead.mean_load.to_numpy() == pytest.approx(expected, rel=0.025)
    assert {name.partition("_")[2] for name in ahead.columns[3:]} == {"temperature", "load"}


def test_a_link_is_drawn_over_its_partial_residuals(learned):
    (panel,) = learned.plot_link("feed", "yield").axes
    x, y = panel.lines[0].get_data()
    assert y[abs(x) < 2.5] == pytest.approx(0.5 * x[abs(x) < 2.5] ** 2 - 0.5, abs=0.2)
    x, y = panel.collections[0].get_offsets().T
    assert np.std(y - 0.5 * x**2) == pytest.approx(0.5, rel=0.05)
    low, _, high = (
        np.polyfit(*line.get_data(), 1)[0]
        for line in learned.plot_link("feed", "waste", 2).axes[0].lines
    )
    assert low < -0.5 < 0.5 < high


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (("fed", "yield"), "no variable 'fed'"),
        (("waste", "yield"), "no link from 'waste' to 'yield'; its sources are 'feed'"),
        (("feed", "yield", 2), r"lags are \[1\]"),
    ],
)
def test_a_link_that_is_not_there_is_not_drawn(learned, link, message):
    with pytest.raises(InputError, match=message):
        learned.plot_link(*link)
