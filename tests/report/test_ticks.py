import numpy as np
import pandas as pd
import pytest
from support.drawn import faults, plant, quietly

import twoslice
from twoslice.report.style import Picture
from twoslice.report.ticks import mark_times

HOURS = pd.date_range("2024-03-30 20:00", periods=20, freq="h", tz="Europe/Berlin")
ACROSS_SUMMER_TIME = {1: "21:00\n30 Mar 2024", 4: "00:00\n31 Mar 2024", 6: "03:00", 9: "06:00"}
SUMMER_TO_WINTER = pd.date_range("2024-10-25", periods=5, tz="Europe/Berlin")
QUARTERS = pd.period_range("2023Q2", periods=6, freq="Q")
BY_QUARTER = {0: "Q2\n2023", 1: "Q3", 2: "Q4", 3: "Q1\n2024"}


def ticks(panel):
    labels = [label.get_text() for label in panel.get_xticklabels()]
    return dict(zip(panel.get_xticks().tolist(), labels, strict=True))


def marked(times, *pattern):
    panel = Picture((11, 2), layout="constrained").subplots()
    mark_times(panel, pd.Series(times), *pattern)
    panel.set_xlim(-0.5, len(times) - 0.5)
    assert faults(panel.figure) == []
    return panel


@pytest.mark.parametrize(
    ("times", "first_ticks"),
    [
        (HOURS, ACROSS_SUMMER_TIME),
        (HOURS.map(pd.Timestamp.isoformat), ACROSS_SUMMER_TIME),
        (SUMMER_TO_WINTER.astype("str"), {0: "25 Oct\n2024", 1: "26 Oct"}),
        (pd.bdate_range("2024-01-03", periods=30), {3: "8 Jan\n2024", 8: "15 Jan"}),
        (pd.date_range("2023-11-30", periods=30, freq="ME"), {2: "Jan\n2024", 8: "Jul"}),
        (pd.period_range("2001-06", periods=400, freq="M"), {43: "2005", 103: "2010"}),
        ([202311, 202312, 202401], {0: "Nov\n2023", 1: "Dec", 2: "Jan\n2024"}),
        (QUARTERS, BY_QUARTER),
        (QUARTERS.strftime("%Y Q%q"), BY_QUARTER),
        (pd.period_range("2023Q2", periods=6, freq="Q-MAR"), BY_QUARTER),
        (pd.period_range("1959Q2", periods=30, freq="Q"), {3: "1960", 7: "1961"}),
        (["30/01/2024", "31/01/2024", "01/02/2024"], {0: "30 Jan\n2024", 1: "31 Jan", 2: "1 Feb"}),
        (["1500-01-01", "1501-01-01"], {0: "1500", 1: "1501"}),
        (
            pd.date_range("8:07", periods=60, freq="min").strftime("%H:%M"),
            {3: "08:10", 13: "08:20"},
        ),
        (1_704_067_200 + 3600 * np.arange(-2, 46), {2: "00:00\n1 Jan 2024", 8: "06:00"}),
        (pd.date_range("2024", periods=99, freq="ms"), {0: "00:00:00.000000\n1 Jan 2024"}),
        (np.arange(1987, 2024), {3: "1990", 8: "1995"}),
        (np.arange(1, 9) / 10, {0: "0.1", 1: "0.2", 2: "0.3"}),
        (pd.to_timedelta(np.arange(3), "h"), {0: "0 days 00:00:00", 1: "0 days 01:00:00"}),
        (["2024-03-06 08:07:01.0005"], {0: "2024-03-06 08:07:01.0005"}),
        ([7], {0: "7"}),
    ],
)
def test_ticks_fall_on_round_times(times, first_ticks):
    assert [*ticks(marked(times)).items()][: len(first_ticks)] == [*first_ticks.items()]


def test_the_axis_names_the_zone():
    labels = [marked(times).get_xlabel() for times in (HOURS, HOURS.tz_localize(None), [1.7e9])]
    assert labels == ["Time (Europe/Berlin)", "Time", "Time (UTC)"]


def test_the_order_of_day_and_month_is_never_guessed():
    times = ["01/02/2024", "01/03/2024"]
    assert [*ticks(marked(times)).values()] == times
    assert [*ticks(marked(times, "%d/%m/%Y")).values()] == ["Feb\n2024", "Mar"]


def test_ticks_do_not_crowd_around_gaps():
    days = [*pd.date_range("2020-01-01", periods=300), *pd.date_range("2021", periods=4, freq="YS")]
    assert len(ticks(marked(days))) > 1


def test_every_picture_of_a_sequence_has_calendar_ticks():
    table = plant(2, 120).assign(time=pd.date_range("2024-01-01 05:00", periods=120, freq="h"))
    model = quietly(twoslice.learn, table, class_column="state", auto=False).model
    decoded = quietly(twoslice.decode, model, table).plot().axes[-1]
    monitored = quietly(twoslice.monitor, model, table, normal=table).plot().axes[1]
    assert ticks(decoded) == ticks(monitored)
    assert ticks(decoded)[19] == "2 Jan\n2024"
    ahead = quietly(twoslice.forecast, model, table, 10).plot().axes[-1]
    assert [*ticks(ahead).items()][-3:] == [(-4, "00:00\n6 Jan 2024"), (2, "06:00"), (8, "12:00")]


def test_ticks_follow_the_users_time_format():
    model = quietly(twoslice.learn, plant(2), class_column="state", auto=False).model
    table = plant(2, 3).assign(time=["2024 059", "2024 060", "2024 061"])
    for function, panel in (twoslice.decode, -1), (twoslice.monitor, 1):
        figure = quietly(function, model, table, time_format="%Y %j").plot()
        assert ticks(figure.axes[panel]) == {0: "28 Feb\n2024", 1: "29 Feb", 2: "1 Mar"}
