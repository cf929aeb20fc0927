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
    return twoslice.learn(table, threads=1, **options).model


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
    assert learned_model(table).conditional("hours").regression()[:2] == (1, (1,))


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
    table = machines().eval("hours = (9 + load).cumsum()", engine="python")
    assert "hours" in {*twoslice.learn(table, threads=1).edges.target}
