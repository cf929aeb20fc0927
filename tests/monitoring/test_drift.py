"""Following slow change must not hide a fault."""

import pickle

import numpy as np
import pandas as pd
import pytest
from naive.monitoring import held_residuals
from support.plants import monitored, normal, plant

import twoslice
from twoslice.model.network import compile_model
from twoslice.monitoring.walks import hold, new_walks

pytestmark = pytest.mark.filterwarnings("ignore:time skips", "ignore:the blame on")
TIME, RUNS = np.arange(1300), 10


def walk(name, gain, lag=1):
    return {name: normal({f"{name}[t-{lag}]": 1}, gain**2 / (1 - gain))}


def drifting(gain, seasonal_gain=0):
    walks = walk("slow", gain) | (walk("daily", seasonal_gain, 6) if seasonal_gain else {})
    first = {name: normal(variance=1) for name in walks}
    return plant(walks | {"x": normal(dict.fromkeys(walks, 1))}, hidden=walks, initial=first)


def between(start, end):
    return (start <= TIME) & (end > TIME)


def alarms(model, fault):
    """The share of the runs that alarm, by step."""
    data = twoslice.simulate(model, len(TIME), RUNS, seed=1)
    data["x"] += np.tile(fault, RUNS)
    return monitored(model, data).steps.groupby("time").alarm.mean().to_numpy()


def walks_of(model):
    return new_walks(compile_model(model), ~np.isin(model.variables, model.observed))


@pytest.mark.parametrize(
    ("gains", "size"), [((0.015,), 4), ((0.1,), -10), ((0.4,), 40), ((0.04, 0.2), 8)]
)
@pytest.mark.parametrize("length", [60, 300, 490, 800])
def test_a_step_alarms_for_500_rows_and_its_end_does_not(gains, size, length):
    found = alarms(drifting(*gains), size * between(100, 100 + length))
    assert found[110 : 100 + min(length, 500)].min() == 1
    assert found[160 + length :].mean() < 0.06
    if length > 500:
        assert found[680:900].mean() < 0.06


def test_a_drift_that_levels_off_alarms_until_it_is_undone():
    found = alarms(drifting(0.04), np.interp(TIME, [100, 250, 500, 600], [0, 8, 8, 0]))
    assert found[200:540].min() == 1
    assert found[650:].mean() < 0.03


def test_a_fault_may_begin_and_end_among_empty_cells():
    fault = np.where(between(90, 130) | between(380, 460), np.nan, 12 * between(100, 400))
    found = alarms(drifting(0.1), fault)
    assert found[135:380].min() == 1
    assert found[500:].mean() < 0.03


def test_a_fault_that_comes_again_alarms_again():
    found = alarms(drifting(0.1), 10 * (between(100, 200) | between(300, 700)))
    assert found[260:300].mean() < 0.05
    assert found[305:700].min() == 1


@pytest.mark.parametrize("fault", [15 * (TIME == 100), 8 + 0 * TIME], ids=["spike", "start"])
def test_neither_a_spike_nor_a_distant_start_is_held(fault):
    assert alarms(drifting(0.1), fault)[160:600].mean() < 0.03


@pytest.mark.parametrize("gains", [(0.015,), (0.1,), (0.4,), (0.04, 0.2)])
def test_wandering_as_the_model_says_keeps_the_share_of_false_alarms(gains):
    assert 0.003 < alarms(drifting(*gains), 0 * TIME).mean() < 0.02


@pytest.mark.parametrize(("gain", "slope"), [(0.015, 0.003), (0.1, 0.02)])
def test_a_drift_that_creeps_as_slowly_as_the_walk_moves_alarms_for_500_rows(gain, slope):
    data = twoslice.simulate(drifting(gain), 3000, RUNS, seed=1)
    data["x"] += slope * (data.time - 500).clip(0)
    found = monitored(drifting(gain), data)
    assert (
        found.alarms.eval("end - start").groupby(found.alarms.sequence).max() >= 500
    ).sum() == RUNS


def test_a_held_step_says_when_it_became_normal_unless_it_never_may():
    data = twoslice.simulate(drifting(0.04), 3000, seed=1)
    data.loc[100:, "x"] += 10
    found, held = (monitored(drifting(0.04), data, adapt=adapt) for adapt in (True, False))
    assert found.adapted.variable.tolist() == ["x"]
    assert 600 <= found.adapted.time[0] <= 650
    assert held.steps.alarm[100:].all()
    assert held.adapted.empty


def test_a_common_cause_is_no_move_of_a_readings_walk():
    walks = {key: row for name in "abcd" for key, row in walk(f"slow_{name}", 0.2).items()}
    readings = {name: normal({f"slow_{name}": 1, "load": 4}) for name in "abcd"}
    model = plant(walks | {"load": normal()} | readings, hidden=[*walks, "load"])
    data = twoslice.simulate(model, 700, seed=1)
    data.loc[100:129, [*"abcd"]] += 40
    alarm = monitored(model, data).steps.alarm
    assert alarm[100:130].all()
    assert alarm[250:].mean() < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_a_learned_drift_needs_no_normal_table_to_hold_a_step(seed):
    data = twoslice.simulate(drifting(0.04), 3000, seed=seed)
    later = data[2000:].assign(x=data.x + 6 * (data.time >= 2200))
    found = twoslice.monitor(twoslice.learn(data[:2000], drift=True).model, later)
    assert found.steps.alarm[205:705].all()
    assert found.adapted.time[0] >= 2700


def test_a_learned_drift_hides_no_step():
    data = twoslice.simulate(drifting(0.1), 2700, seed=2)
    model = twoslice.learn(data[:2000], drift=True).model
    assert "drift_x" in model.variables
    later = data[2000:].assign(x=data.x + 10 * data.time.between(2100, 2499))
    alarm = twoslice.monitor(model, later, normal=data[:2000]).steps.alarm.to_numpy()
    assert alarm[105:500].all()
    assert alarm[560:].mean() < 0.05


def test_online_rows_equal_the_batchs():
    model = drifting(0.1, 0.2)
    data = twoslice.simulate(model, 160)
    data.loc[40:99, "x"] += 10
    data.loc[[45, 101], "x"] = np.nan
    online, scores = twoslice.OnlineMonitor(model, normal=twoslice.simulate(model, 200)), []
    for row in data.to_dict("records"):
        online = pickle.loads(pickle.dumps(online))
        scores.append(online.step(row)["score"])
    assert scores == monitored(model, data, 200).steps.score.tolist()
    assert scores[99] > 15


def test_a_held_residual_is_from_the_level_before_the_fault():
    model, values = drifting(0.1), np.append(np.zeros(50), np.linspace(9, 12, 200))
    found = monitored(model, pd.DataFrame({"time": range(251), "x": [np.nan, *values]}))
    expected = held_residuals(values, 0.1**2 / 0.9, 50)
    for kernel in (hold, hold.interpreted):
        charted = found.residuals.x.to_numpy()[1:, None, None] * np.ones((2, 2))
        kernel(walks_of(model), 4.0, True, charted, np.zeros((len(charted), 2), bool))
        np.testing.assert_allclose(charted[:, 1, 1], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("others", "hidden"),
    [
        (walk("p", 0.1), []),
        (walk("p", 0), ["p"]),
        ({"p": normal({"p[t-1]": 0.9})}, ["p"]),
        (walk("p", 0.1) | {"y": normal({"p": 1})}, ["p"]),
    ],
    ids=["read", "level", "factor", "shared"],
)
def test_no_other_parent_is_a_readings_own_walk(others, hidden):
    assert not len(walks_of(plant(others | {"x": normal({"p": 1})}, hidden)).readings)
