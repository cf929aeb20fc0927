"""What raises an alarm, what does not, and who is blamed."""

import numpy as np
import pandas as pd
import pytest
from support.plants import CHAIN, EVERYTHING, monitored, normal, plant

import twoslice
from twoslice import InputError, ResultWarning
from twoslice_experiments.benchmarks import monitoring
from twoslice_experiments.benchmarks.real import fault_tables, faults
from twoslice_experiments.config import Monitoring

pytestmark = pytest.mark.filterwarnings("ignore:time skips")


def test_the_broken_mechanism_is_blamed_and_not_its_descendants():
    document = CHAIN.to_dict()
    document["transition"]["valve"][0]["intercept"] = 2.5
    found = monitored(CHAIN, twoslice.simulate(twoslice.load_model(document), 60))
    assert found.steps.alarm[15:].all()
    assert set(found.steps.suspect[15:]) == {"valve"}
    last = found.alarms.iloc[-1]
    assert (last.end, last.peak, last.suspect_1) == (59, found.steps.score.max(), "valve")


@pytest.mark.parametrize(
    ("fault", "rows"),
    [
        (lambda room: room + 12 * (room.index == 100), slice(100, 101)),
        (lambda room: room + 0.1 * np.maximum(room.index - 100, 0), slice(280, 300)),
        (lambda room: room.where(room.index < 100, room[100]), slice(108, 300)),
    ],
    ids=["spike", "drift", "frozen"],
)
def test_a_fault_is_noticed(fault, rows):
    data = twoslice.simulate(CHAIN, 300)
    assert not monitored(CHAIN, data).steps.alarm[rows].all()
    steps = monitored(CHAIN, data.assign(room=fault(data.room))).steps[rows]
    assert steps.alarm.all()
    assert set(steps.suspect) == {"room"}


def test_a_wild_reading_is_soon_forgotten():
    data = twoslice.simulate(CHAIN, 200)
    usual = monitored(CHAIN, data).steps
    data.loc[100, "room"] = -9999
    assert monitored(CHAIN, data).steps.alarm[160:].equals(usual.alarm[160:])


def test_a_reading_that_is_usually_held_is_frozen_only_when_held_for_longer():
    model = plant({"x": normal()})
    usual, data = (twoslice.simulate(model, 1000, seed=seed) for seed in (1, 2))
    for table in (usual, data):
        table.loc[100:130, "x"] = 0.0
    data.loc[500:, "x"] = 0.0
    alarm = twoslice.monitor(model, data, normal=usual).steps.alarm
    assert not alarm[105:130].any()
    assert alarm[700:].all()


def test_a_strong_common_cause_hides_neither_its_own_fault_nor_a_readings():
    readings = {name: normal({"factor": 10}) for name in "abcde"}
    model = plant({"factor": normal()} | readings, hidden=["factor"])
    data = twoslice.simulate(model, 100)
    data.loc[30:59, "c"] += 2.5
    data.loc[95, list(readings)] += 100
    steps = monitored(model, data).steps
    assert steps.alarm[[59, 95]].all()
    assert steps.suspect[59] == "c"


def test_first_steps_and_those_after_a_gap_raise_no_more_alarms_than_others():
    """The records start midway, far from what the initial slice expects."""
    model = plant({"x": normal({"x[t-5]": 0.99}, intercept=1), "y": normal({"x[t-1]": 3})})
    data = twoslice.simulate(model, 340, 100)
    data = data[data.time.between(300, 314) | (data.time >= 325)]
    steps = monitored(model, data).steps
    assert steps.alarm[steps.time < 306].mean() < 0.02
    assert steps.alarm[steps.time.between(325, 330)].mean() < 0.02


def test_a_change_of_class_is_no_fault_but_an_impossible_label_is():
    rows = [
        {"given": {"mode": mode}} | normal(intercept=mean)[0]
        for mode, mean in (("a", 0), ("b", 50))
    ]
    chain = [("a", [0.999, 0.001]), ("b", [0, 1])]
    model = twoslice.load_model(
        {"format": 1, "class": "mode", "observed": ["x"], "continuous": ["x"]}
        | {"discrete": {"mode": ["a", "b"]}}
        | {"initial": {"mode": [{"probabilities": [1, 0]}], "x": rows}}
        | {
            "transition": {
                "mode": [{"given": {"mode[t-1]": s}, "probabilities": p} for s, p in chain],
                "x": rows,
            }
        }
    )
    data = pd.DataFrame({"mode": [*"aabbaa"], "x": [0.1, -0.5, 50.2, 49.5, 0.3, -0.2]})
    assert not monitored(model, data[:4]).steps.alarm.any()
    steps = monitored(model, data, known_labels=True).steps
    assert (steps.score[4], steps.suspect[4]) == (np.inf, "mode")
    assert np.isfinite(steps.log_likelihood.drop(4)).all()


def test_a_counter_that_jumps_is_one_alarm():
    data = twoslice.simulate(EVERYTHING, 100)
    before = monitored(EVERYTHING, data)
    data.loc[50:, "count"] -= 7
    data.loc[50:, "b"] -= 0.07
    found = monitored(EVERYTHING, data)
    jump = found.steps.loc[50]
    assert (jump.log_likelihood, jump.score, jump.suspect) == (-np.inf, np.inf, "count")
    assert found.residuals["count"][49:52].tolist() == [0, -np.inf, 0]
    np.testing.assert_allclose(found.steps.score[70:], before.steps.score[70:], atol=0.2)
    with pytest.raises(InputError, match=r"impossible in the model.*'count'"):
        twoslice.monitor(EVERYTHING, data, normal=data, false_alarms=0.001)


def test_the_limit_gives_the_share_of_false_alarms():
    usual = twoslice.simulate(CHAIN, 5000)
    assert twoslice.monitor(CHAIN, usual, normal=usual, false_alarms=0.03).steps.alarm.sum() == 150
    with pytest.warns(ResultWarning, match="own simulation"):
        assert 0.02 < twoslice.monitor(CHAIN, usual, false_alarms=0.03).steps.alarm.mean() < 0.04
    with pytest.warns(ResultWarning, match="at least 100 normal rows"):
        twoslice.monitor(CHAIN, usual, normal=usual[:50])


def test_an_alarm_ends_with_its_sequence_and_names_the_links_that_it_rests_on():
    model = plant({"x": normal(), "y": normal({"x": 1}), "z": normal()})
    data = twoslice.simulate(model, 8, 2)
    data.loc[5:7, "y"] += 30
    data.loc[9:, "z"] += 30
    with pytest.warns(ResultWarning, match="blame on 'y' rests on the direction.*'x -> y'"):
        alarms = monitored(model, data).alarms
    found = alarms[["sequence", "start", "end", "suspect_1", "rests_on"]].fillna("")
    assert found.to_numpy().tolist() == [[0, 5, 7, "y", "x -> y"], [1, 1, 7, "z", ""]]


def test_blame_beats_raw_z_scores():
    found = monitoring.run("shift", Monitoring.model_construct(variables=60, trials=40)).iloc[0]
    assert found.blamed >= 0.95
    assert max(found.raw_last, found.raw_mean) < found.blamed


def test_public_faults_are_found(public_data):
    cases = {"tennessee-eastman": [f"{fault:02}" for fault in range(1, 12)], "skab": range(16)}
    runs = pd.concat(
        faults.run(data, list(map(str, names)), public_data / data).assign(data=data)
        for data, names in cases.items()
    )
    plant_means, pump_means = (
        table(runs).numbers.query("case == 'Mean'").set_index("method")
        for table in fault_tables.FAULT_TABLES.values()
    )
    assert plant_means.missed["monitor"] <= 0.2
    assert plant_means.false_alarms["monitor"] <= 0.035  # one run of alarms is 0.02
    assert pump_means.area["monitor"] >= 0.87
    ahead = plant_means.false_alarms.round(3) < plant_means.false_alarms.round(3)["monitor"]
    assert plant_means.wins.fillna("").str.contains("false alarms").tolist() == ahead.tolist()


def test_the_area_under_the_roc_curve_counts_ties_as_halves():
    assert faults.area_under_roc(np.array([1, 2, 2, 3]), np.array([0, 0, 1, 1]) > 0) == 3.5 / 4
