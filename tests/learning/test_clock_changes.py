"""People's habits follow the clocks as they change, and the sun does not."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import yaml
from support.helpers import told
from support.series import learn, links, unrelated

import twoslice
from twoslice.data.dates import parse_dates

TIMES = pd.date_range("2023-02-01", "2023-11-02", freq="h", tz="Europe/Berlin")
HOUR, SOLAR_HOUR = TIMES.hour.to_numpy(), TIMES.tz_convert("UTC").hour.to_numpy()
SEASONS = pd.DataFrame(
    {
        "traffic": 9.0 * np.isin(HOUR, [7, 8]),
        "office": 9.0 * ((HOUR >= 8) & (HOUR < 17)),
        "panels": 12 * np.sin(2 * np.pi * (SOLAR_HOUR - 5) / 24).clip(0),
        "backup": 9.0 * (SOLAR_HOUR == 3),
        "load": 9.0 * (HOUR >= 18) + 4 * np.cos(2 * np.pi * SOLAR_HOUR / 24),
    }
)
TABLE = (SEASONS + unrelated(np.random.default_rng(0), 5, len(TIMES))).assign(time=TIMES)
SPRING, AUTUMN = TABLE[: 100 * 24], TABLE[-12 * 24 : -6 * 24]  # the clocks go back on 29 October


@pytest.fixture(scope="module")
def learned():
    return learn(SPRING)[0]


def worst_error(model, past):
    """Of the forecast's later steps, which are all season."""
    ahead = twoslice.forecast(model, past, steps=96).steps[24:]
    truth = SEASONS.loc[past.index[-1] + 1 :][24:96]
    return max(abs(ahead[f"mean_{name}"].to_numpy() - truth[name]).max() for name in truth)


def test_one_season_and_no_edges_are_found(learned):
    assert learned.options["period"] == [24]
    assert not learned.options["drift"]
    assert not links(learned)


def test_a_stored_model_forecasts_across_the_next_change(learned, tmp_path):
    learned.model.save(tmp_path / "model.yaml")
    assert worst_error(twoslice.load_model(tmp_path / "model.yaml"), AUTUMN) < 1


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
def test_later_times_may_have_no_zone_or_another(learned, zone):
    times = AUTUMN.time.dt.tz_convert(zone) if zone else AUTUMN.time.dt.tz_localize(None)
    assert worst_error(learned.model, AUTUMN.assign(time=times)) < 1


@pytest.mark.parametrize("pattern", [None, "%d.%m.%Y %H:%M %z"])
def test_a_files_offsets_tell_the_zone(tmp_path, pattern):
    SPRING[::-1].to_csv(tmp_path / "table.csv", index=False, date_format=pattern)
    found, _ = learn(tmp_path / "table.csv", time_format=pattern)
    assert worst_error(found.model, AUTUMN) < 1


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M+02:00"])
def test_the_times_ahead_change_with_the_clocks(learned, pattern):
    past = AUTUMN.assign(time=AUTUMN.time.dt.strftime(pattern))
    ahead = twoslice.forecast(learned.model, past, steps=96).steps
    assert {*ahead.time[ahead.mean_traffic > 5].str[11:13]} == {"07", "08"}
    last = ahead.time.iloc[-1]
    planned = twoslice.forecast(
        learned.model, past, steps=96, plan=pd.DataFrame({"time": [last], "office": [50.0]})
    )
    assert planned.steps.mean_office.iloc[-1] == pytest.approx(50)


def test_any_of_several_files_may_tell_the_zone(tmp_path):
    parts = {"1": TABLE[: 45 * 24], "2": TABLE[45 * 24 : 60 * 24], "3": TABLE[60 * 24 : 100 * 24]}
    for name, part in parts.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    found, _ = learn(sorted(tmp_path.iterdir()))
    assert worst_error(found.model, AUTUMN) < 1


@pytest.fixture
def winter_and_summer(tmp_path):
    """Two files, each with one offset."""
    TABLE[: 50 * 24].to_csv(tmp_path / "1.csv", index=False)
    TABLE[60 * 24 : 100 * 24].to_csv(tmp_path / "2.csv", index=False)
    return sorted(tmp_path.iterdir())


def test_daily_files_with_offsets_keep_their_midnights(tmp_path):
    days = pd.date_range("2023-01-01", "2023-12-31", tz="Europe/Berlin")
    table = pd.DataFrame({"time": days, "x": np.random.default_rng(0).normal(size=len(days))})
    table[:212].to_csv(tmp_path / "1.csv", index=False)
    table[212:].to_csv(tmp_path / "2.csv", index=False)
    files = sorted(tmp_path.iterdir())
    ahead = twoslice.forecast(learn(files)[0].model, files, steps=1).steps
    assert ahead.time.tolist() == ["2023-08-01 00:00:00+02:00", "2024-01-01 00:00:00+01:00"]


def test_a_file_in_utc_beside_a_local_one_tells_of_no_change(winter_and_summer):
    winter = TABLE[: 20 * 24]
    winter.assign(time=winter.time.dt.tz_convert("UTC")).to_csv(winter_and_summer[0], index=False)
    assert learn(winter_and_summer, period=24, auto=False)[0].model.timeline.zone == "UTC+02:00"


def test_the_clocks_may_change_between_two_files(winter_and_summer, of_winter):
    assert worst_error(learn(winter_and_summer)[0].model, AUTUMN) < 1
    with refused_offset():
        twoslice.forecast(of_winter, winter_and_summer, steps=1)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Adelaide", "America/St_Johns"])
@pytest.mark.parametrize("pattern", [None, "%d.%m.%Y %H:%M %z"])
def test_any_offset_is_stored_and_another_refused(tmp_path, zone, pattern):
    table = TABLE.assign(time=TIMES.tz_convert(zone))
    before, after = tmp_path / "before.csv", tmp_path / "after.csv"
    table[: 30 * 24].to_csv(before, index=False, date_format=pattern)
    table[100 * 24 : 110 * 24].to_csv(after, index=False, date_format=pattern)
    learn(before, time_format=pattern, period=24, auto=False)[0].model.save(tmp_path / "model.yaml")
    model = twoslice.load_model(tmp_path / "model.yaml")
    (time,) = twoslice.forecast(model, before, steps=1, time_format=pattern).steps.time
    assert pd.to_datetime(time, format=pattern).isoformat() == table.time[30 * 24].isoformat()
    with pytest.raises(twoslice.InputError, match="if the clocks have changed"):
        twoslice.forecast(model, after, steps=1, time_format=pattern)


def test_rows_after_a_change_that_tell_nothing_leave_seasons_with_the_clocks():
    offices = SEASONS.office.to_numpy()[:, None] + unrelated(
        np.random.default_rng(1), 8, len(TIMES)
    )
    table = pd.DataFrame(offices, TIMES).add_prefix("office")
    found, messages = learn(table[:"2023-03-26 05:00"])
    assert "the clocks has only 3 rows" in messages
    assert "clocks" not in learn(table[:"2023-03-28 05:00"])[1]
    ahead = twoslice.forecast(found.model, table[:"2023-05-10 00:00"], steps=24).steps
    assert ((ahead.filter(like="mean_office") > 5).idxmax() == 7).all()


@pytest.mark.parametrize("zone", ["Europe/Berlin", None])
def test_business_hours_keep_their_times(zone):
    hours = pd.date_range("2023-01-02", "2023-03-01", freq="bh", tz="Europe/Berlin")
    table = pd.DataFrame({"x": 5.0 * (hours.hour == 11)}, hours)
    table += unrelated(np.random.default_rng(0), 1, len(hours))
    model = learn(table, period=24, auto=False)[0].model
    assert twoslice.simulate(model, length=1).time[0] == hours[0]
    later = table.set_axis(pd.date_range("2023-01-02", "2023-03-01", freq="bh", tz=zone))
    assert twoslice.forecast(model, later[:-3], steps=1).steps.time[0] == later.index[-3]


@pytest.fixture(scope="module")
def of_winter(tmp_path_factory):
    file = tmp_path_factory.mktemp("clocks") / "winter.csv"
    TABLE[: 50 * 24].to_csv(file, index=False)
    return learn(file)[0].model


def refused_offset():
    return pytest.raises(twoslice.InputError, match=r"offset \+02:00, and the model's \+01:00")


def test_a_model_of_one_offset_takes_that_or_utc(of_winter):
    local = TABLE[: 52 * 24]
    with told() as messages:
        first, second = (
            twoslice.forecast(of_winter, past, steps=24).steps.mean_traffic
            for past in (local, local.assign(time=local.time.dt.tz_convert("UTC")))
        )
    assert not messages
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("past", [AUTUMN, TABLE], ids=["at the end", "in the middle"])
def test_a_model_of_one_offset_refuses_another(of_winter, past):
    with refused_offset():
        twoslice.forecast(of_winter, past, steps=1)


@pytest.mark.parametrize("online", [twoslice.OnlineDecoder, twoslice.OnlineMonitor])
@pytest.mark.parametrize("written", [str, pd.Timestamp])
def test_a_stream_is_refused_once_its_offset_changes(of_winter, online, written):
    rows = TABLE[TABLE.time >= "2023-03-26 01:00+01:00"][:2].to_dict("records")
    before, after = (row | {"time": written(row["time"])} for row in rows)
    stream = online(of_winter)
    stream.step(before)
    with refused_offset():
        stream.step(after)


@pytest.mark.parametrize("zone", ["America/New_York", "America/Halifax", "Australia/Sydney"])
@pytest.mark.parametrize("step", ["6h", "D", "MS"])
def test_offsets_as_text_are_the_same_instants(zone, step):
    times = pd.Series(pd.date_range("2018-01-01", "2023-01-01", freq=step, tz=zone))
    dates, _ = parse_dates(times.astype(str))
    assert (dates == times).all()
    assert step != "6h" or dates.astype(str).equals(times.astype(str))


@pytest.mark.parametrize("last", ["2023-01-01T03:00Z", "9999-12-31T23:59:59+01:00"])
def test_offsets_that_do_not_change_name_no_zone(last):
    cells = pd.Series([f"2023-01-01T0{hour}:00+00:00" for hour in range(3)] + [last])
    assert not isinstance(parse_dates(cells)[0].dt.tz, ZoneInfo)


def test_before_any_change_seasons_follow_the_clocks():
    table = TABLE[["time", "traffic", "office"]]
    found, _ = learn(table[: 50 * 24])
    ahead = twoslice.forecast(found.model, table[: 60 * 24], steps=24).steps
    np.testing.assert_allclose(ahead.mean_traffic[6:], SEASONS.traffic[60 * 24 :][6:24], atol=1)


def test_simulated_rows_have_the_zone(learned):
    drawn = twoslice.simulate(learned.model, length=len(SPRING))
    assert drawn.time.astype(str).tolist() == SPRING.time.astype(str).tolist()
    assert (drawn.traffic - SEASONS.traffic[: len(drawn)]).std() < 1.5


@pytest.mark.parametrize(
    ("timeline", "message"),
    [
        ({"zone": "Europe/Nowhere"}, "such as Europe/Berlin"),
        ({"zone": "../Berlin"}, "such as Europe/Berlin"),
        ({"zone": ""}, "needs a zone"),
        ({"unit": "months"}, "goes with a unit such as hours"),
    ],
)
def test_a_wrong_zone_is_refused(learned, tmp_path, timeline, message):
    learned.model.save(tmp_path / "model.yaml")
    document = yaml.safe_load((tmp_path / "model.yaml").read_text())
    document["baseline"]["timeline"] |= timeline
    with pytest.raises(twoslice.InputError, match=message):
        twoslice.load_model(document)
