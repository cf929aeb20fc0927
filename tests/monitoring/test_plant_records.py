"""Records as a plant gives them: with a set point, a late start, a dead sensor."""

import numpy as np
import pandas as pd
import pytest
from support.helpers import told

import twoslice

MODEL = twoslice.load_model(
    {
        "format": 1,
        "observed": ["valve", "flow"],
        "continuous": ["valve", "flow"],
        "initial": {name: [{"intercept": 0, "variance": 1}] for name in ("valve", "flow")},
        "transition": {
            "valve": [{"intercept": 0, "weights": {"valve[t-1]": 1}, "variance": 0.1}],
            "flow": [{"intercept": 0, "weights": {"flow[t-1]": 1, "valve": 1}, "variance": 1}],
        },
    }
)


def record(seed):
    rng = np.random.default_rng(seed)
    valve = 3 * rng.standard_normal(50).repeat(20)
    return pd.DataFrame({"valve": valve, "flow": 50 + np.cumsum(valve + rng.standard_normal(1000))})


def test_a_set_point_does_not_set_the_limit_and_a_late_start_is_no_alarm():
    data = record(1)
    data.loc[0, "flow"] = None
    data.loc[500:, "flow"] += 7
    with told() as messages:
        found = twoslice.monitor(MODEL, data, normal=record(0))
    assert any("set points" in message and "'valve'" in message for message in messages)
    assert found.steps.alarm[500]
    assert not found.steps.alarm[:5].any()
    assert set(found.alarms.suspect_1) == {"flow"}


def test_a_sensor_without_readings_is_named():
    with told() as messages:
        twoslice.monitor(MODEL, record(1).assign(flow=np.nan), normal=record(0))
    assert any("not monitored, as every cell is empty: 'flow'" in message for message in messages)


def test_a_stream_refuses_another_sequence():
    with told():
        online = twoslice.OnlineMonitor(MODEL, normal=record(0))
    online.step({"sequence": "a", "flow": 1.0})
    with pytest.raises(twoslice.InputError, match="changes from 'a' to 'b'"):
        online.step({"sequence": "b", "flow": 1.0})
