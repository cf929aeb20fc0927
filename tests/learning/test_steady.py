"""Columns whose next value is certain."""

import numpy as np
import pandas as pd
import pytest
from support.helpers import told

import twoslice


@pytest.fixture(autouse=True)
def quietly():
    with told():
        yield


def machines(count=1, steps=200, rise=1.0, seed=0):
    """Each has run for another time before its first row."""
    rng, time = np.random.default_rng(seed), np.tile(np.arange(steps), count)
    hours = rng.integers(5000, size=count).repeat(steps) + rise * time
    load = rng.normal(size=len(time))
    columns = {"load": load, "heat": load + rng.normal(size=len(time)), "hours": hours}
    return pd.DataFrame({"sequence": np.arange(count).repeat(steps), "time": time, **columns})


def learned_model(table, **options):
    return twoslice.learn(table, threads=1, stability=0, **options).model


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize(
    ("rise", "options"),
    [(1, {}), (-0.1, {}), (1e6, {"period": 7}), (1, {"trend": True}), (1, {"lags": [2]})],
)
def test_a_counter_counts_on(count, rise, options):
    table = machines(count, rise=rise)
    model = learned_model(table, levels=count > 1, **options)
    ahead = twoslice.forecast(model, table[table.sequence == count - 1], 3, threads=1).steps
    counted = (ahead.mean_hours - table.hours.iloc[-1]) / rise
    assert counted.tolist() == pytest.approx([1, 2, 3], abs=1e-6)
    assert np.diff(twoslice.simulate(model, 30).hours) == pytest.approx(rise, rel=0.01)


def test_a_counter_may_have_empty_cells_and_rest_in_a_gap():
    table = machines()
    table = table.assign(
        time=table.time + 9 * (table.time > 90), hours=table.hours.mask(table.time % 7 == 2)
    )
    rise, weights, variance = learned_model(table).conditional("hours").regression()
    assert (rise, weights) == (1, (1,))
    assert variance == pytest.approx(9**2 / 208, rel=0.02)  # or every gap would be a vast surprise


def test_without_lags_a_counter_is_a_reading_like_any_other():
    table = machines().eval("load = load + hours / 20")
    edges = twoslice.learn(table, lags=0, trend=False, threads=1).edges
    assert {"hours", "load"} in map(set, zip(edges.source, edges.target, strict=True))


def test_a_steep_trend_keeps_the_edges_of_what_it_leaves():
    table = machines(steps=2000, rise=1000.0)
    table["hours"] += (table.load + table.heat.to_numpy()[::-1]).shift(fill_value=0)
    model = learned_model(table, trend=True)
    assert ("load", 1) in model.conditional("hours").parents


def test_counters_of_different_rates_go_on_from_their_last_values():
    table = machines(10, 40).eval("hours = 1e6 * sequence + time * (1 + sequence / 10)")
    ahead = twoslice.forecast(learned_model(table), table[:40], 1, threads=1).steps
    assert ahead.lower_hours.item() < 40 < ahead.upper_hours.item() < 42


def test_a_counter_may_be_rounded():
    model = learned_model(machines(steps=3000, rise=1 / 60).round(4))
    assert model.conditional("hours").regression()[:2] == (pytest.approx(1 / 60, rel=1e-4), (1,))


def test_a_counter_raises_an_alarm_only_when_it_stops():
    table = machines(steps=600)
    model, later = learned_model(table[:300]), table[300:].reset_index(drop=True)
    later.loc[280:, "hours"] = later.hours[279]
    alarms = twoslice.monitor(model, later, normal=table[:300], threads=1).steps.alarm
    assert alarms[:280].mean() < 0.1
    assert alarms[280:].all()


def test_a_running_total_keeps_its_cause():
    table = machines().assign(hours=lambda table: (9 + table.load).cumsum())
    edges = twoslice.learn(table, threads=1).edges
    assert len(edges[(edges.source == "hours") != (edges.target == "hours")])


def customers(stages, count=200, seed=0):
    """Each leaves with a chance of 0.1 in a step, and then has no more rows."""
    rng = np.random.default_rng(seed)
    lives = [[*rng.choice(stages, steps), "left"] for steps in rng.geometric(0.1, count)]
    table = pd.Series(lives, name="stage").explode().rename_axis("sequence").reset_index()
    return table.assign(use=rng.normal(size=len(table)) - 2 * (table.stage == "left"))


def chance_of(state, model, start, steps):
    history = pd.DataFrame({"stage": [start], "use": 0.0})
    ahead = twoslice.forecast(model, history, steps, threads=1).steps
    return ahead[f"p_stage_{state}"].iloc[-1]


@pytest.mark.parametrize("stages", [["active"], ["basic", "plus"]])
@pytest.mark.parametrize("options", [{}, {"class_column": "stage"}, {"lags": 2}])
def test_a_state_that_ends_its_sequence_stays(stages, options):
    model = learned_model(customers(stages), **options)
    assert chance_of("left", model, stages[0], 20) == pytest.approx(1 - 0.9**20, abs=0.05)


def test_a_final_state_may_be_repeated_and_can_be_left_in_new_data():
    table = customers(["basic", "plus"])
    model = learned_model(pd.concat([table, table.tail(1)], ignore_index=True))
    assert 0.999 < chance_of("left", model, "left", 1) < 1


@pytest.mark.parametrize(("count", "steps", "rare"), [(1, 5000, 1), (20, 200, 2), (300, 4, 3)])
def test_a_rare_label_in_a_last_row_is_no_trap(count, steps, rare):
    table = machines(count, steps).rename(columns={"load": "use"})[["sequence", "time", "use"]]
    stage = np.random.default_rng(1).choice(["x", "y"], len(table))
    stage[steps - 1 : rare * steps : steps] = "z"
    assert chance_of("z", learned_model(table.assign(stage=stage)), "z", 1) < 0.1


def test_a_final_state_gets_no_forbidden_memory():
    rule = pd.DataFrame([{"rule": "forbid", "source": "stage", "target": "stage", "lag": 1}])
    assert not learned_model(customers(["active"]), knowledge=rule).conditional("stage").parents
