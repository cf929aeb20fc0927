import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import sequences_of
from support.series import learn, links, table, unrelated

import twoslice
from twoslice.learning.drift import followed
from twoslice.learning.reading import make_design


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def wandering(rng, steps=1500):
    """x0[t-1] -> x1 with weight 0.6, and a level of its own for each of six readings."""
    values = unrelated(rng, 6, steps)
    values[1:, 1] += 0.6 * values[:-1, 0]
    return table(values + 0.1 * rng.standard_normal(values.shape).cumsum(axis=0))


@pytest.mark.parametrize("lag", [1, 7])
def test_the_averages_are_those_of_a_loop(rng, lag):
    values, rate = rng.standard_normal((120, 2)), 0.25
    design = make_design(sequences_of(table(values, 2)))
    expected = np.empty_like(values)
    values[[2, 80], 1] = np.nan  # the early mean stands in
    for first in (0, 60):
        early = np.nanmean(values[first : first + int(lag / rate)], axis=0)
        averages, cells = [early] * lag, np.where(np.isnan(values), early, values)
        for step in range(60):
            expected[first + step] = average = averages[step % lag]
            averages[step % lag] = average + rate * (cells[first + step] - average)
    assert followed(values, design, design.present, lag, rate) == pytest.approx(expected)


def test_drift_is_chosen_and_leaves_the_link_its_weight(rng):
    learned, warnings = learn(wandering(rng), stability=0)
    assert (learned.options["drift"], links(learned), warnings) == (True, {("x0", "x1", 1)}, "")
    (weight,) = learned.edges.query("source == 'x0' and target == 'x1'").weight
    assert weight == pytest.approx(0.6, abs=0.08)


def test_without_it_the_graph_is_wrong_and_a_warning_says_why(rng):
    learned, warnings = learn(wandering(rng), drift=False, trend=False, factors=0, lags=1)
    assert len(links(learned)) > 3
    assert "there is drift" in warnings or "there is a trend" in warnings


def test_drift_costs_steady_readings_no_edge_and_adds_no_hidden_variable(rng):
    values = unrelated(rng, 6, 1500)
    values[1:, 1] += 0.6 * values[:-1, 0]
    learned, _ = learn(table(values), drift=True)
    assert links(learned) == {("x0", "x1", 1)}
    assert len(learned.model.variables) == 6


def test_a_forecast_stays_at_a_new_level(rng):
    values, jumps = 50 + unrelated(rng, 6, 500), rng.uniform(4, 8, 6)
    values[350:] += jumps
    model = learn(table(values))[0].model
    last = twoslice.forecast(model, table(values), 30).steps.filter(like="mean_x").iloc[-1]
    assert abs(last.to_numpy() - 50 - jumps).mean() < 1


def test_a_step_is_not_extended_as_a_trend(rng):
    values = unrelated(rng, 6, 900)
    values[400:] += 4
    assert not learn(table(values))[0].options["trend"]


def test_intervals_hold_on_later_rows_and_the_file_keeps_the_model(rng, tmp_path):
    data = wandering(rng, 3000)
    learn(data[:1500], stability=0)[0].model.save(tmp_path / "model.yaml")
    model = twoslice.load_model(tmp_path / "model.yaml")
    hits = []
    for origin in range(1600, 2980, 20):
        last = twoslice.forecast(model, data[:origin], 10).steps.iloc[-1]
        lower, upper = (last.filter(like=end).to_numpy(float) for end in ("lower_x", "upper_x"))
        actual = data.filter(like="x").iloc[origin + 9].to_numpy()
        hits.append((lower < actual) & (actual < upper))
    assert 0.91 < np.mean(hits) < 0.99


def test_a_season_may_change_its_shape(rng):
    shapes = 2 * rng.standard_normal((6, 3)) + 0.2 * rng.standard_normal((300, 6, 3)).cumsum(axis=0)
    data = pd.DataFrame(shapes.reshape(-1, 3) + unrelated(rng, 3, 1800, 0)).add_prefix("x")
    learned, _ = learn(data, period=6, drift=True, lags=1, factors=0)
    ahead = twoslice.forecast(learned.model, data, 6).steps.filter(like="mean_x").to_numpy()
    assert abs(ahead - shapes[-1]).mean() < abs(shapes.mean(axis=0) - shapes[-1]).mean() / 2


def test_long_lags_with_large_weights_that_cancel_do_not_explode(rng):
    values = unrelated(rng, 3, 2000)
    values[:, 1] = lfilter([1], [1, -1.2, 0.8], values[:, 1])
    values[:, 2] += 3 * values[:, 1]
    data = table(values + 0.1 * rng.standard_normal(values.shape).cumsum(axis=0))
    edges = learn(data, drift=True, lags=2, stability=0)[0].edges
    assert len(edges) < 10
    memory = edges.query("source == target and source != 'x0' and lag == 2").weight
    assert memory.min() == pytest.approx(-0.8, abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_steady_reading_with_a_long_memory_gets_no_drift_from_the_others(seed):
    rng = np.random.default_rng(seed)
    data = wandering(rng, 800).assign(calm=unrelated(rng, 1, 800, memory=0.9)[:, 0])
    model = learn(data, stability=0)[0].model
    assert ("drift_x0" in model.variables, "drift_calm" in model.variables) == (True, False)


@pytest.mark.parametrize("effect", [0, 4])
def test_a_slow_label_gets_just_its_true_edge(rng, effect):
    data, is_on = wandering(rng), np.cumsum(rng.random(1500) < 0.006) % 2
    data = data.assign(x5=data.x5 + effect * is_on, mode=np.where(is_on, "on", "off"))
    found = links(learn(data, stability=0)[0])
    assert {target for source, target, _ in found if source == "mode"} == (
        {"x5"} if effect else set()
    )


def test_growth_does_not_pile_up_from_one_sequence_to_the_next(rng):
    runs = [wandering(rng, 60).assign(sequence=number) for number in range(150)]
    runs = [run.assign(x2=lfilter([1], [1, -1.08], unrelated(rng, 1, 60)[:, 0])) for run in runs]
    assert ("x0", "x1", 1) in links(learn(pd.concat(runs), drift=True, auto=False)[0])


def test_short_sequences_are_refused_it(rng):
    with pytest.raises(twoslice.InputError, match="50 or more steps"):
        learn(table(unrelated(rng, 2), 60), drift=True)
