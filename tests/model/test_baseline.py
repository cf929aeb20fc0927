"""Trends and seasons, and the kinds of time that they count in."""

import numpy as np
import pandas as pd
import pytest
from naive.models import random_document
from support.helpers import sequences_of, told

import twoslice
from twoslice import InputError, load_model
from twoslice.data.timeline import infer_timeline, times_on
from twoslice.model.baseline import read_timeline, written_origin

STEPS = np.arange(40)
DAYS = pd.date_range("2024-03-14", periods=40)
TIMES = {
    "numbers": (7 + 5 * STEPS, "numbers", 5),
    "fractions": (2020.3 + 0.1 * STEPS, "numbers", 0.1),
    "numbers that later look like dates": (199_975 + STEPS, "numbers", 1),
    "Unix seconds": (1_700_000_000 + 60 * STEPS, "numbers", 60),
    "Unix nanoseconds": (1_700_000_000_123_456_789 + 10**6 * STEPS, "numbers", 10**6),
    "durations": (pd.to_timedelta(90 + 30 * STEPS, "s"), "numbers", 30),
    "clock times": (
        pd.date_range("2024-01-01 08:00", periods=40, freq="min").strftime("%H:%M"),
        "numbers",
        60,
    ),
    "days": (DAYS, "days", 1),
    "days as text": (DAYS.strftime("%Y-%m-%d"), "days", 1),
    "days as digits": (DAYS.strftime("%Y%m%d").astype(int), "days", 1),
    "days over a change of the clocks": (DAYS.tz_localize("Europe/London"), "days", 1),
    "four weeks": (pd.date_range("2024-01-01", periods=40, freq="28D"), "weeks", 4),
    "quarter hours": (pd.date_range("2024-01-01 23:00", periods=40, freq="15min"), "minutes", 15),
    "tenths": (pd.date_range("2024-01-01 00:00:00.3", periods=40, freq="100ms"), "seconds", 0.1),
    "month ends": (pd.date_range("1960-02-29", periods=40, freq="ME"), "months", 1),
    "local months": (
        pd.date_range("2020-01", periods=40, freq="MS", tz="Europe/London"),
        "months",
        1,
    ),
    "quarters": (pd.period_range("2020Q2", periods=40, freq="Q").astype(str), "months", 3),
    "periods": (pd.period_range("1990", periods=40, freq="Y"), "months", 12),
    "business days": (pd.bdate_range("2024-01-03", periods=40), "business days", 1),
}


def table_at(times):
    return pd.DataFrame({"x": 0.0}, pd.Index(times, name="time"))


def timeline_of(kind):
    return infer_timeline(sequences_of(table_at(TIMES[kind][0][:25])))


def with_baseline(document, timeline):
    unit, _, step, _ = timeline
    wave = {"period": 7.5, "cosine": {"c0": 3}, "sine": {"c0": -1, "c1": 2}}
    entry = {"unit": unit, "origin": written_origin(timeline), "step": step}
    baseline = {"timeline": entry, "trend": {"c1": 0.5}, "waves": [wave]}
    return load_model(document | {"format": 2, "baseline": baseline})


def baseline_at(steps):
    angles = 2 * np.pi * np.asarray(steps) / 7.5
    return {"c0": 3 * np.cos(angles) - np.sin(angles), "c1": 0.5 * steps + 2 * np.sin(angles)}


DOCUMENT = random_document(np.random.default_rng(3), (2,), 2, lags=(1, 2)) | {"observed": ["c1"]}
PLAIN, DAILY = load_model(DOCUMENT), with_baseline(DOCUMENT, timeline_of("days"))


@pytest.mark.parametrize("kind", TIMES)
def test_a_later_stretch_lands_on_its_steps(kind):
    (times, unit, step), timeline = TIMES[kind], timeline_of(kind)
    assert (timeline.unit, timeline.step) == (unit, step)
    assert read_timeline(unit, str(written_origin(timeline)), step, timeline.zone) == timeline
    for rows in (slice(25), slice(28, None), slice(31, 32), slice(29, 31)):
        found = times_on(timeline, sequences_of(table_at(times[rows])))
        np.testing.assert_array_equal(found, STEPS[rows])


@pytest.mark.parametrize("kind", TIMES)
def test_a_simulated_file_decodes_at_its_phase(kind, tmp_path):
    model = with_baseline(DOCUMENT, timeline_of(kind))
    table, plain = (twoslice.simulate(each, 12, 2) for each in (model, PLAIN))
    np.testing.assert_allclose(table.c1 - plain.c1, baseline_at(plain.time)["c1"], atol=1e-12)
    table[plain.time > 2].to_csv(tmp_path / "drawn.csv", index=False)
    found = twoslice.decode(model, tmp_path / "drawn.csv").steps
    expected = twoslice.decode(PLAIN, plain[plain.time > 2]).steps
    np.testing.assert_allclose(found.p_d0_s0, expected.p_d0_s0, atol=1e-9)
    np.testing.assert_allclose(
        found.mean_c0 - expected.mean_c0, baseline_at(expected.time)["c0"], atol=1e-9
    )


def test_sequences_and_files_share_one_origin():
    sequences = sequences_of([table_at(DAYS[20:]), table_at(DAYS[3:9].astype(str))])
    times = times_on(infer_timeline(sequences), sequences)
    np.testing.assert_array_equal(times, np.append(STEPS[20:], STEPS[3:9]) - 3)


def test_a_date_and_a_clock_time_keep_the_date_on_a_single_day():
    table = pd.DataFrame({"date": "2024-03-16", "time": ["06:00", "07:00"], "x": 0.0})
    hourly = timeline_of("days")._replace(unit="hours")
    assert times_on(hourly, sequences_of(table)).tolist() == [54, 55]


def test_jitter_does_not_drift_the_step():
    times = 60 * np.arange(3000) + np.random.default_rng(0).uniform(-5, 5, 3000)
    assert infer_timeline(sequences_of(table_at(times))).step == 60


@pytest.mark.parametrize(
    "data",
    [
        table_at(DAYS[:1]),
        table_at(np.random.default_rng(0).exponential(size=50).cumsum() ** 3),
        table_at(pd.date_range("2024-01-05", periods=30, freq="bh")),
        table_at(pd.bdate_range("2024-01-07", periods=9, freq="C", weekmask="Sun Mon Tue")),
        table_at(pd.period_range("1500-01", periods=9, freq="M")),
        [table_at(DAYS), table_at(STEPS)],
        [table_at(DAYS), table_at(TIMES["month ends"][0])],
        [table_at(TIMES["business days"][0]), table_at(DAYS[2:3])],
        [table_at(STEPS), table_at(TIMES["Unix seconds"][0])],
    ],
)
def test_a_tables_own_timeline_always_takes_it(data):
    with told():
        sequences = sequences_of(data)
    times = times_on(infer_timeline(sequences), sequences)
    assert times.min() == 0
    assert all((np.diff(times[span]) >= 0).all() for span in sequences.spans())


@pytest.mark.parametrize(
    ("kind", "times", "message"),
    [
        ("days", STEPS, "from 2024-03-14 in steps of 1 day, and 0 is another kind of time"),
        ("days", TIMES["clock times"][0], "another kind of time"),
        ("days", TIMES["quarter hours"][0], "usual step is 0.0104 of those; resample"),
        ("numbers", DAYS, "another kind of time"),
        ("numbers", TIMES["Unix seconds"][0], "another kind of time"),
        ("Unix seconds", 1000 * TIMES["Unix seconds"][0], "another kind of time"),
        ("month ends", DAYS, "resample"),
        ("business days", DAYS, "2024-03-16 00:00:00 is on a weekend"),
    ],
)
def test_another_kind_of_time_is_refused(kind, times, message):
    with pytest.raises(InputError, match=message):
        times_on(timeline_of(kind), sequences_of(table_at(times)))


def test_rows_and_times_are_not_mixed_up():
    table = twoslice.simulate(DAILY, 9)
    by_rows = with_baseline(DOCUMENT, infer_timeline(sequences_of(table, even=True)))
    with pytest.raises(InputError, match="needs such a time column"):
        twoslice.decode(DAILY, table.drop(columns="time"))
    with pytest.raises(InputError, match="use even=True"):
        twoslice.decode(by_rows, table)
    expected = twoslice.decode(DAILY, table).sequences
    assert twoslice.decode(by_rows, table, even=True).sequences.equals(expected)
    assert twoslice.decode(by_rows, twoslice.simulate(by_rows, 9)).sequences.equals(expected)


def test_a_longer_step_is_gaps():
    table = twoslice.simulate(DAILY, 7)
    with told() as messages:
        found = twoslice.decode(DAILY, table[::2]).sequences.log_evidence.item()
    assert "usual step is 2 of those" in messages[0]
    table.loc[1::2, "c1"] = np.nan
    assert found == pytest.approx(twoslice.decode(DAILY, table).sequences.log_evidence.item())


def test_score_path_subtracts_the_baseline():
    table, plain = (twoslice.simulate(each, 9)[3:] for each in (DAILY, PLAIN))
    expected = twoslice.score_path(PLAIN, plain, plain.d0)
    assert twoslice.score_path(DAILY, table, table.d0) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:time skips")
def test_the_online_decoder_follows_the_time():
    table = twoslice.simulate(DAILY, 12).drop([0, 1, 6, 7])
    expected, decoder = (
        twoslice.decode(DAILY, table, online=True).steps,
        twoslice.OnlineDecoder(DAILY),
    )
    with pytest.raises(InputError, match="need the first step's 'time'"):
        decoder.step({"c1": 0.0})
    for index, (time, reading) in enumerate(zip(table.time, table.c1, strict=True)):
        row = decoder.step({"c1": reading, "time": None if index == 2 else str(time.date())})
        assert row["mean_c0"] == expected.mean_c0[index]
        with pytest.raises(InputError, match="is not after"):
            decoder.step({"time": time})


def test_a_baseline_alone_may_determine_a_reading():
    rows = {"x": [{"intercept": 0, "variance": 0}]}
    baseline = {"trend": {"x": 0.1}}
    model = load_model(
        {"format": 2, "observed": ["x"], "continuous": ["x"], "baseline": baseline}
        | {"initial": rows, "transition": rows}
    )
    decoded = twoslice.decode(model, pd.DataFrame({"x": np.arange(999) / 10}))
    assert decoded.sequences.log_evidence.item() == 0
