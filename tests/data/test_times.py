"""The parts of a time, its formats, and calendars."""

import numpy as np
import pandas as pd
import pytest
from data.rivers import (
    DAYS,
    FORMATS,
    HOURS,
    MONTHS,
    RIVER,
    ROWS,
    assert_is_the_river,
    backwards,
    saved,
)
from support.helpers import sequences_of

import twoslice

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")


def parts_of(dates, *names):
    return {name: getattr(dates, name.lower()) for name in names}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("dates", "names"),
    [
        (MONTHS, ["year", "month"]),
        (DAYS, ["Day", "MONTH", "Year"]),
        (HOURS, ["year", "month", "day", "hour"]),
        (
            pd.date_range("2024", periods=300, freq="10min"),
            ["year", "month", "day", "hour", "minute"],
        ),
    ],
)
def test_a_year_and_its_parts_are_the_time_in_any_order_of_rows(dates, names, name):
    frame = RIVER.assign(**parts_of(dates, *names))
    for rows in (frame, backwards(frame)):
        assert assert_is_the_river(saved(rows, name, index=False)).times.tolist() == dates.tolist()


@pytest.mark.parametrize("form", ["%b", "%B"])
def test_a_month_may_have_its_name(form):
    months = MONTHS.shift(4)  # from May, whose name is its abbreviation
    assert_is_the_river(RIVER.assign(year=months.year, month=months.strftime(form)))


@pytest.mark.parametrize("prefix", ["", "Q"])
def test_a_quarter_is_three_months(prefix):
    dates = pd.date_range("1940", periods=len(RIVER), freq="QS")
    frame = RIVER.assign(Year=dates.year, Quarter=[f"{prefix}{each}" for each in dates.quarter])
    assert assert_is_the_river(frame, time=["Year", "Quarter"]).times.tolist() == dates.tolist()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"year": 2023, "month": 2, "day": [28, 29]}, "'29' is no day"),
        ({"date": "2023-02-28", "month": [1, 2]}, "'1' is no month"),
        ({"day": [1, 2], "hour": 0}, "'1' is not a date like '%Y'"),
    ],
)
def test_parts_that_make_no_time_are_refused(columns, message):
    with pytest.raises(twoslice.InputError, match=message):
        sequences_of(pd.DataFrame(columns | {"x": [0.0, 1.0]}), time=list(columns))


def test_dates_sorted_as_text_are_put_in_order():
    assert_is_the_river(RIVER.assign(date=MONTHS.strftime("%m/%Y")).sort_values("date"))


def test_measured_times_do_not_sort_the_rows():
    with pytest.raises(twoslice.InputError, match="time often goes backwards"):
        sequences_of(RIVER.assign(Time=RIVER.other + 60))


@pytest.mark.parametrize(
    "dates",
    [
        [f"{day:02}/03/2024" for day in (1, 4, 5, 6, 7, 8, 11, 12)]
        + [f"0{day}/04/2024" for day in (1, 2, 3)],
        [f"24-03-{day:02}" for day in range(1, 26)],
    ],
)
def test_dates_that_no_reading_alone_makes_even_are_refused(dates):
    with pytest.raises(twoslice.InputError, match="time_format"):
        sequences_of(pd.DataFrame({"when": dates, "x": 0.0}))


@pytest.mark.parametrize(
    "weekmask", ["Mon Wed Fri", "Mon Tue Wed Thu Fri Sat", "Sun Mon Tue Wed Thu"]
)
def test_any_days_of_the_week_are_a_calendar(weekmask):
    dates = pd.bdate_range("2023-01-02", periods=309, freq="C", weekmask=weekmask).astype(str)
    assert_is_the_river(frame := RIVER.assign(date=dates[:300]))
    steps = twoslice.forecast(twoslice.learn(frame).model, frame, 9).steps
    assert steps.time.tolist() == dates[300:].tolist()


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize("freq", ["B", "D", "h", "MS"])
def test_a_few_rows_go_on_in_the_models_step(freq, rows):
    dates = pd.date_range("2023-01-02", periods=302, freq=freq).astype(str)
    frame = RIVER.assign(date=dates[:300])
    model = twoslice.load_model(twoslice.learn(frame).model.to_dict())
    assert twoslice.forecast(model, frame.tail(rows), 2).steps.time.tolist() == dates[300:].tolist()


def test_a_trend_that_counts_rows_takes_no_guessed_time():
    frame = RIVER.assign(**parts_of(MONTHS, "year", "month"))
    model = twoslice.learn(frame, trend=True, ignore=["year", "month"]).model
    assert twoslice.decode(model, frame).sequences.equals(twoslice.decode(model, RIVER).sequences)


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        (parts_of(HOURS, "year", "month", "hour"), None),
        (parts_of(DAYS, "month", "day"), None),
        (parts_of(DAYS, "year", "month"), None),
        ({"year": MONTHS.year, "month": MONTHS.month + 1}, None),
        (parts_of(MONTHS, "year", "month") | {"when": DAYS}, "when"),
    ],
    ids=["one left out", "no year", "repeated", "invalid", "another time"],
)
def test_other_parts_stay_variables(columns, time):
    sequences = sequences_of(RIVER.assign(**columns))
    assert set(sequences.table.frame) == {*RIVER, *columns} - {time}


def test_a_models_year_and_month_stay_its_variables():
    frame = RIVER.assign(**parts_of(MONTHS, "year", "month"))
    model = twoslice.learn(frame.assign(time=ROWS), trend=False, period=0).model
    assert twoslice.forecast(model, frame, 1).steps.time.tolist() == [300]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("first_hour", [0, 1])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"])
def test_a_date_and_an_hour_are_one_time(form, first_hour, name):
    frame = RIVER.assign(d=HOURS.strftime(form), h=HOURS.hour + first_hour)
    sequences = assert_is_the_river(saved(frame, name, index=False), time=["d", "h"])
    assert sequences.times.tolist() == (HOURS + pd.Timedelta(hours=first_hour)).tolist()


@pytest.mark.parametrize(
    ("dates", "form"),
    [
        (MONTHS, "{0.month}/1/{0.year}"),
        (MONTHS, "1/{0.month}/{0.year}"),
        (MONTHS, "{0:%d.%m.%y}"),
        (MONTHS, "{0:%B %Y}"),
        (DAYS, "{0:%y/%m/%d}"),
        (DAYS, "{0:%b %d, %Y}"),
        (HOURS, "{0:%d/%m/%Y %H.%M.%S}"),
        (HOURS, "{0:%m/%d/%Y %I:%M %p}"),
        (HOURS, "{0.year}/{0.month}/{0.day} {0.hour}:00"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_reading_with_even_steps_is_taken(dates, form):
    sequences = assert_is_the_river(saved(RIVER.assign(when=[*map(form.format, dates)])))
    np.testing.assert_array_equal(sequences.instants.values, [date.timestamp() for date in dates])


@pytest.mark.parametrize("day", ["%d/%m/%Y", "%d.%m.%y"])
@pytest.mark.parametrize("start", ["2004-03-10 18:00", "2004-03-20 10:10:10"])
def test_clock_times_may_have_points(start, day):
    hours = pd.date_range(start, periods=len(RIVER), freq="h")
    frame = RIVER.assign(Date=hours.strftime(day), Time=hours.strftime("%H.%M.%S"))
    assert assert_is_the_river(saved(frame, sep=";")).times.tolist() == hours.tolist()


@pytest.mark.parametrize("form", ["%Y%j", "%A, %d %B %Y", "%d%b%Y"])
def test_an_unusual_format_is_read_and_written_back(form):
    frame = RIVER.assign(when=DAYS.strftime(form))
    options = {"time": "when", "time_format": form}
    assert_is_the_river(saved(backwards(frame), index=False), **options)
    steps = twoslice.forecast(twoslice.learn(RIVER).model, frame[:-2], 2, **options).steps
    assert steps.time.tolist() == frame.when[-2:].tolist()


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("dates", [DAYS.strftime("%Y%m%d"), MONTHS.strftime("%Y%m")])
def test_dates_as_digits_put_the_rows_in_order(dates, name):
    frame = RIVER.assign(stamp=dates.astype(int))
    shuffled = frame.sample(frac=1, random_state=0).rename(columns={"stamp": "Date"})
    for rows in (backwards(frame), shuffled):
        assert_is_the_river(saved(rows, name, index=False))


def test_a_spreadsheets_serial_dates_are_the_time():
    assert_is_the_river(backwards(RIVER.assign(Date=45_299 + ROWS)))


SERIALS = (HOURS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "columns",
    [
        {"Date": SERIALS.astype(int), "Time": HOURS.strftime("%H:%M")},
        {"Date": SERIALS.astype(int), "Clock": HOURS.strftime("%H:%M:%S")},
        {"Date": np.round(SERIALS, 5), "Time": HOURS.strftime("%H:%M")},
        {"Date": HOURS.strftime("%Y%m%d").astype(int), "Time": HOURS.strftime("%H:%M")},
    ],
    ids=["serial", "any name", "serial with its hour", "digits"],
)
def test_a_date_beside_a_time_of_day_may_be_a_number(columns, name):
    data = saved(backwards(RIVER.assign(**columns)), name, index=False)
    for time in (None, list(columns)):
        assert assert_is_the_river(data, time=time).times.tolist() == HOURS.tolist()


@pytest.mark.parametrize("first", [32_400, 1_800_000_000])
def test_a_count_of_seconds_beside_a_time_of_day_is_no_date(first):
    clock = pd.date_range("2024-01-01 09:00", periods=len(ROWS), freq="s").strftime("%H:%M:%S")
    frame = RIVER.assign(timestamp=first + ROWS, time=clock)
    assert sequences_of(frame).times.tolist() == clock.tolist()


def test_a_serial_date_beside_another_kind_of_time_is_a_variable():
    assert "Date" in sequences_of(RIVER.assign(Date=45_299 + ROWS // 24, Time=ROWS)).table.frame


def test_a_slip_among_serial_dates_is_named():
    frame = pd.DataFrame({"Date": [45_299, 4530], "Time": "10:00", "x": 0.0})
    with pytest.raises(twoslice.InputError, match="row 1: '4530' is not a date like '45299'"):
        sequences_of(frame)


def test_numbers_that_only_begin_like_a_date_are_a_variable():
    for counts in (200_001 + ROWS**2, np.random.default_rng(0).integers(200_001, 200_013, 300)):
        assert "count" in sequences_of(RIVER.assign(count=counts)).table.frame


@pytest.mark.parametrize("trend", [False, True])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("freq", ["B", "BME", "BMS", "SMS", "SME", "BQE", "W-FRI"])
def test_a_calendar_gives_the_steps_and_the_times_ahead(freq, as_text, trend):
    dates = pd.date_range("1930-01-06", periods=len(RIVER) + 9, freq=freq)
    dates = dates.strftime("%Y-%m-%d") if as_text else dates
    frame = RIVER.set_axis(dates[: len(RIVER)])
    learned = twoslice.learn(frame, trend=trend)
    assert learned.transitions == len(RIVER) - 1
    assert twoslice.forecast(learned.model, frame, 9).steps.time.tolist() == dates[-9:].tolist()


@pytest.mark.parametrize(
    "freq",
    ["bh", "WOM-3FRI", pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu")],
    ids=str,
)
def test_any_freq_of_an_index_is_its_calendar(freq):
    dates = pd.date_range("2000-01-03 09:00", periods=len(RIVER) + 9, freq=freq)
    assert_is_the_river(frame := RIVER.set_axis(dates[: len(RIVER)]))
    steps = twoslice.forecast(twoslice.learn(frame).model, frame, 9).steps
    assert steps.time.tolist() == dates[-9:].tolist()


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo", "Europe/Berlin"])
def test_weekdays_are_those_of_their_own_time_zone(zone):
    dates = pd.bdate_range("2023-01-02", periods=len(RIVER) + 1, tz=zone)
    frame = RIVER.assign(Date=dates[:-1].astype(str))
    assert_is_the_river(frame)
    ahead = twoslice.forecast(twoslice.learn(frame).model, frame, 1).steps.time.item()
    assert (ahead, dates[-1].day_name()) == (str(dates[-1]), "Monday")


def test_a_holiday_among_weekdays_is_a_gap_of_one_step():
    frame = RIVER.assign(date=pd.bdate_range("2023-01-02", periods=len(RIVER))).drop(5)
    assert sequences_of(frame).skipped.tolist() == (ROWS[:-1] == 5).tolist()


def test_a_model_that_counts_every_day_keeps_weekends_as_gaps():
    model = twoslice.learn(RIVER.set_axis(DAYS), period=7).model
    weekdays = RIVER.assign(time=DAYS)[DAYS.day_of_week < 5][:10]
    assert twoslice.forecast(model, weekdays, 1).steps.time.item().day_name() == "Saturday"
