"""Alarms as incidents, their causes, and changes that become normal."""

import numpy as np
import pandas as pd
import pytest
from support.helpers import told
from support.plants import CHAIN, monitored, normal, plant
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app

NOISE = plant({"x": normal(), "y": normal()})
TIME = np.arange(5000)


def with_fault(fault, gain=1):
    data = twoslice.simulate(NOISE, len(TIME), seed=1)
    return data.assign(x=gain * data.x + fault)


@pytest.mark.parametrize("fault", [3 * (TIME >= 500), -200 * (TIME >= 500)], ids=["step", "leap"])
def test_a_lasting_step_alarms_for_long_and_is_then_taken_as_normal(fault):
    data = with_fault(fault)
    found = monitored(NOISE, data)
    assert found.steps.alarm[520:1450].mean() > 0.95
    assert set(found.adapted.variable) == {"x"}
    assert 1450 < (first := found.adapted.time[0]) < 1600
    assert f"adapted to 'x', first taken as normal at {first}" in repr(found)
    assert found.steps.alarm[1700:].mean() < 0.03
    held = monitored(NOISE, data, adapt=False)
    assert held.steps.alarm[520:].mean() > 0.95
    assert held.adapted.empty


def test_more_noise_is_followed_a_little_at_a_time_and_not_for_ever():
    mild, gross = (monitored(NOISE, with_fault(0, gain)).steps.alarm for gain in (1.6, 5))
    assert mild[:1000].mean() > 0.4
    assert mild[4000:].mean() < mild[:1000].mean() / 2
    assert gross[20:3000].mean() > 0.99
    passing = with_fault(2.5 * (TIME >= 4500), 1 + 4 * (TIME < 3200))
    assert monitored(NOISE, passing).steps.alarm[4520:].all()


@pytest.mark.parametrize("slope", [0.001, 0.01])
def test_a_slow_drift_alarms_before_it_is_followed(slope):
    found = monitored(NOISE, with_fault(slope * TIME))
    assert found.steps.alarm[: found.adapted.time[0]].sum() > 900


def test_an_adopted_level_hides_no_second_step_and_its_end_is_no_fault():
    fault = 4 * (TIME < 3500) * ((TIME >= 500) + 1 * (TIME >= 2500) * (TIME < 3100))
    alarm = monitored(NOISE, with_fault(fault)).steps.alarm
    assert alarm[2510:3100].all()
    assert alarm[3150:].mean() < 0.02


def test_separate_faults_do_not_add_up_to_a_new_normal():
    found = monitored(NOISE, with_fault(4 * (TIME % 1000 >= 300)))
    assert found.steps.alarm[TIME % 1000 >= 310].all()


@pytest.mark.parametrize("value", [3.0, np.nan], ids=["frozen", "dead"])
def test_a_failed_sensor_never_becomes_normal(value):
    data = with_fault(0)
    data.loc[500:, "x"] = value
    found = monitored(NOISE, data)
    assert found.steps.alarm[510:].all()
    assert found.adapted.empty


def test_a_stream_adapts_as_the_batch_does_and_says_so():
    data = with_fault(5 * (TIME >= 100))[:1300]
    online = twoslice.OnlineMonitor(NOISE, normal=twoslice.simulate(NOISE, 3000, seed=99))
    with told() as messages:
        scores = [online.step(row)["score"] for row in data.to_dict("records")]
    found = monitored(NOISE, data)
    assert scores == found.steps.score.tolist()
    assert messages == [
        f"from {found.adapted.time.item()} on, the change in 'x' is taken as normal"
    ]


def test_close_alarms_are_one_incident_which_ends_soon_after_the_fault():
    data = with_fault(5.5 * np.isin(TIME, [100, 108, 116, 200]) + 8 * (TIME // 100 == 3))[:500]
    data.loc[[100, 108, 116, 200], "x"] = [5, -5, 5, -5]
    found = monitored(NOISE, data, false_alarms=0.001)
    assert found.alarms.start.tolist() == [100, 200, 300]
    assert (found.alarms.end - [116, 200, 399]).between(0, 35).all()


def test_causes_put_the_broken_mechanism_before_its_descendants():
    document = CHAIN.to_dict()
    document["transition"]["valve"][0]["intercept"] = 3
    broken = twoslice.simulate(twoslice.load_model(document), 300)
    data = twoslice.simulate(CHAIN, 300)
    data[200:] = (data + (broken - data).shift(200))[200:].fillna(0).to_numpy()
    found = monitored(CHAIN, data)
    alarm = found.alarms.iloc[-1]
    causes = found.causes(alarm.start, alarm.end)
    assert list(causes) == ["variable", "score"]
    assert causes.score.is_monotonic_decreasing
    assert causes.variable[0] == "valve"
    assert causes.variable[:3].tolist() == alarm.filter(like="suspect").tolist()
    assert list(found.blame) == ["sequence", "time", *CHAIN.observed]


def test_a_reading_that_was_still_is_far_from_where_it_was():
    data = twoslice.simulate(NOISE, 300).assign(x=0.0)
    data.loc[250:, ["x", "y"]] += [3.0, 3.5]
    assert monitored(NOISE, data).causes(250, 270).variable[0] == "x"


def test_causes_take_times_as_the_table_writes_them():
    data = twoslice.simulate(NOISE, 60, 2)
    data.loc[70, "x"], data.loc[71, "y"], data.loc[10, "y"] = 9, 30, 9
    days = pd.date_range("2024-01-25", periods=60)
    data["time"] = [f"{day.day}/{day.month}/{day.year}" for day in days] * 2
    found = monitored(NOISE, data)
    for start, end in [("30/1/2024", "4/2/2024"), (days[5], days[10]), ("2024-02-04",) * 2]:
        assert [found.causes(start, end, each).variable[0] for each in (0, "1")] == ["y", "x"]
    for arguments, message in [
        ((days[0], days[9]), "give one as `sequence`"),
        ((days[9], days[0], 0), "there are none"),
        (("soon", "later", 0), "soon"),
    ]:
        with pytest.raises(twoslice.InputError, match=message):
            found.causes(*arguments)


def test_the_command_says_what_it_adapted_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NOISE.save("model.yaml")
    with_fault(5 * (TIME >= 100))[:1300].to_csv("data.csv", index=False)
    for flag, count in [("", 1), ("--no-adapt", 0)]:
        result = CliRunner().invoke(app, f"monitor model.yaml data.csv --out out {flag}")
        assert result.stdout.count("adapted to 'x'") == len(pd.read_csv("out/adapted.csv")) == count
