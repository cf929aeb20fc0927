"""`learn` with no option, on tables like those that people measure."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import told
from support.series import everything, learn, links, table, unrelated

import twoslice
from twoslice.learning import auto
from twoslice_experiments.benchmarks.violations import (
    DISTORTIONS,
    Violation,
    f1_adjacent,
    f1_arrowhead,
    generate_with,
)
from twoslice_experiments.structure.conditions import generate_under

LEAST_F1 = {"skew": 98, "spikes": 98, "codes": 98, "drift": 95, "steps": 95, "counts": 85}


@pytest.mark.parametrize("kind", LEAST_F1)
def test_distorted_readings_keep_their_graph(kind):
    values, true = generate_with(DISTORTIONS[kind], 71, 100, 2000)
    edges = learn(values)[0].edges
    assert f1_adjacent(edges, true) >= LEAST_F1[kind]
    assert f1_arrowhead(edges, true) >= LEAST_F1[kind] - 4


def test_a_sound_table_gets_one_fit_and_no_resample(monkeypatch):
    values, _ = generate_with(Violation("Sound"), 71, 50, 1000)
    plain, fits, fit_choices = twoslice.learn(values, auto=False), [], auto.fit_choices
    monkeypatch.setattr(auto, "fit_choices", lambda *a, **k: fits.append(a) or fit_choices(*a, **k))
    learned = twoslice.learn(values)
    assert (len(fits), learned.options["stability"]) == (1, 0)
    assert learned.edges.equals(plain.edges)


@pytest.mark.parametrize("method", ["pef", "pc"])
def test_the_papers_methods_choose_nothing(method):
    learned, _ = learn(mixed_faults(), method=method)
    assert (learned.options["drift"], len(learned.set_aside)) == (False, 0)
    assert "scale" not in learned.options


def test_a_rise_that_has_ended_is_no_trend():
    rng = np.random.default_rng(2)
    values = unrelated(rng, 4, 900) + np.minimum(np.arange(900), 500)[:, None] / 50
    learned, _ = learn(table(values))
    assert (learned.options["trend"], links(learned)) == (False, set())


@pytest.mark.parametrize("count", [5, 15, 40])
def test_a_drift_that_all_readings_share_makes_no_edges(count):
    rng = np.random.default_rng(count)
    walk = 0.1 * rng.standard_normal((1200, 1)).cumsum(axis=0)
    values = unrelated(rng, count, 1200) + walk * rng.uniform(0.5, 1.5, count)
    assert len(links(learn(table(values), stability=0)[0])) <= count // 10


@pytest.mark.parametrize("shape", ["sine", "random"])
@pytest.mark.parametrize("seed", [11, 12])
def test_a_smooth_simulation_has_its_one_edge(shape, seed):
    rng, times = np.random.default_rng(seed), np.arange(1500)
    phase, noise = (
        times % (period := rng.integers(40, 150)) / period,
        rng.normal(0, 1e-3, (4, 1500)),
    )
    shapes = {
        "sine": np.sin(2 * np.pi * phase),
        "random": lfilter([3], np.poly([0.97] * 2), noise[3]),
    }
    heater = shapes[shape] + noise[0]
    room = lfilter([1], [1, -0.9], 0.1 * np.append(0, heater[:-1]) + noise[1] / 3)
    other = np.cos(2 * np.pi * times / rng.uniform(400, 1500)) + noise[2]
    learned, _ = learn(pd.DataFrame({"heater": heater, "room": room, "other": other}))
    assert links(learned) == {("heater", "room", 1)}


def test_a_flag_that_goes_round_keeps_its_edge():
    closed = 1.0 * (np.arange(1400) % 7 >= 5)
    sales = unrelated(np.random.default_rng(0), 1, 1400, 0)[:, 0] - 3 * closed
    learned, _ = learn(pd.DataFrame({"closed": closed, "sales": sales}))
    assert [{*link[:2]} for link in links(learned)] == [{"closed", "sales"}]


def mixed_faults():
    """Drift in every reading, and a skewed one, spikes and a code among them."""
    values, _ = generate_with(DISTORTIONS["drift"], 5, 12, 1500)
    values[:, 3] = np.exp(values[:, 3] / values[:, 3].std())
    values[100::270, 5] += 30 * values[:, 5].std()
    values[7::41, 8] = -999
    return pd.DataFrame(values).add_prefix("x").assign(time=range(1500))


@pytest.mark.parametrize("make", [mixed_faults, lambda: everything(np.random.default_rng(3))])
def test_units_names_and_orders_do_not_matter(make):
    data, rng = make(), np.random.default_rng(0)
    readings = [*data.filter(like="x")]
    names = {name: f"y{n}" for name, n in zip(readings, rng.permutation(99), strict=False)}
    other = data.assign(**{name: data[name] * 10 ** rng.uniform(-3, 3) for name in readings})
    other = other.rename(columns=names).sample(frac=1, random_state=0)
    other = other.sample(frac=1, random_state=0, axis=1).reset_index(drop=True)

    def result(learned, rename):
        edges = learned.edges.replace(rename).query("graph == 'transition'")
        arrows = {
            (a, b, lag) if oriented else frozenset([a, b])
            for a, b, lag, oriented in edges[["source", "target", "lag", "oriented"]].to_numpy()
        }
        choices = {key: value for key, value in learned.options.items() if key != "scale"}
        cells = learned.set_aside.replace(rename)
        return arrows, choices, {*zip(cells.time, cells.variable, strict=True)}

    assert result(learn(data)[0], names) == result(learn(other)[0], {})


def test_the_options_repeat_the_run():
    learned, _ = learn(mixed_faults())
    again, _ = learn(mixed_faults(), **learned.options)
    assert again.edges.equals(learned.edges)
    assert again.model.to_dict() == learned.model.to_dict()


def test_raising_the_federal_funds_rate_raises_that_of_treasury_bills(public_data):
    learned, warnings = learn(public_data / "fred-md/transformed.xlsx", stability=0)
    assert "'T1YFFM' is a linear function" in warnings
    assert learned.options["factors"] == 0
    with told():
        effects = twoslice.effects(learned.model, "FEDFUNDS", 1)
    now, later = effects.query("target == 'TB3MS'").effect  # the data may put either rate first
    assert now >= 0
    assert now + later > 0.05


@pytest.mark.parametrize("seed", range(3))
def test_a_few_large_events_hide_no_lag(seed):
    rng = np.random.default_rng(seed)
    values = unrelated(rng, 2, 800, memory=0)
    values[rng.choice(790, 10), 0] += 12
    values[5:, 1] += 0.5 * values[:-5, 0]
    assert links(learn(table(values))[0]) == {("x0", "x1", 5)}


@pytest.mark.parametrize("seed", range(3))
def test_one_price_leads_another_by_its_change(seed):
    changes = unrelated(np.random.default_rng(seed), 2, 600, memory=0)
    changes[1:, 1] += 0.6 * changes[:-1, 0]
    assert links(learn(table(changes.cumsum(axis=0)))[0]) == {("x0", "x1", 1), ("x0", "x1", 2)}


def test_a_running_total_has_just_its_two_terms_whatever_the_lags():
    cases = np.random.default_rng(0).poisson(4, 600)
    edges = learn(pd.DataFrame({"cases": cases, "total": cases.cumsum()}), lags=3)[0].edges
    assert edges.query("target == 'total'").weight.tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize("seed", range(3))
def test_a_short_table_gets_the_trend_that_spares_its_false_edges(seed):
    values = unrelated(np.random.default_rng(seed), 3, 72) + np.arange(72)[:, None] * [0.3, 0.2, 0]
    assert links(learn(table(values))[0]) == set()


def test_a_cause_that_is_all_season_keeps_its_effect():
    noise = unrelated(np.random.default_rng(1), 2, 600, memory=0)
    level = 100 - 2 * (np.arange(600) % 45) + noise[:, 0] / 2
    tank = pd.DataFrame({"level": level, "pressure": 0.1 * np.roll(level, 1) + noise[:, 1]})
    assert links(learn(tank)[0]) == {("level", "pressure", 1)}


def test_a_remedy_that_fails_leaves_the_fit_before_it():
    wave = np.sin(np.arange(486) * np.pi / 12)[:, None]
    with told():  # the first rows lack their lags, and the model has no noise to allow for that
        ahead = twoslice.forecast(learn(wave[:480])[0].model, wave[:480], 6).steps.mean_x0
    assert ahead.tolist() == pytest.approx(wave[480:, 0], abs=1e-3)


def test_steep_trends_are_taken_where_the_rows_are_few():
    values = unrelated(np.random.default_rng(1), 40, 100)
    values[:, :30] += np.arange(100)[:, None] / 10
    learned, _ = learn(table(values), stability=0)
    assert learned.options["trend"]
    assert len(links(learned)) < 5


def test_a_label_that_moves_a_number_does_not_hide_a_factor():
    rng = np.random.default_rng(1)
    values, is_on = unrelated(rng, 9) + unrelated(rng, 1, memory=0.7), rng.random(600) < 0.5
    values[:, 0] += 2 * is_on
    learned, _ = learn(table(values).assign(valve=np.where(is_on, "on", "off")), stability=0)
    assert learned.options["factors"] == 1
    assert {link[:2] for link in links(learned)} == {("valve", "x0")}


def test_a_dense_true_graph_is_not_taken_for_a_factor():
    values = generate_under("degree6", 0, 100).values
    assert twoslice.learn(values).edges.equals(twoslice.learn(values, auto=False).edges)
