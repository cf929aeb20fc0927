"""Each refusal's options, typed as it gives them, read the table rightly."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data.rivers import DAYS, HOURS, MONTHS, NAMES, RIVER, ROWS, backwards, saved
from typer.testing import CliRunner

from twoslice import load_model
from twoslice.cli.app import app

VALUE = r"""(?:'[^']*'|[^\s;,'-][^\s;,]*)"""
OPTION = rf"--(?:even|long {VALUE} {VALUE}|[a-z-]+ (?!or\b){VALUE})"
PANEL = RIVER.assign(store=ROWS // 100 + 1, week=ROWS % 100).sort_values(["week", "store"])
PANEL_OF_DAYS = PANEL.assign(week=DAYS[PANEL.week])
YEARS = pd.date_range("1700-07-01", periods=len(RIVER), freq="12MS")
LONG = RIVER.assign(step=ROWS).melt("step")
WORDS = np.random.default_rng(0).choice(["a", "A", "b"], len(RIVER))


def learn(*arguments):
    return CliRunner().invoke(app, ["learn", *arguments, "--out", "out"], catch_exceptions=False)


def advice_for(*arguments):
    """Each group of options that the refusal spells out."""
    refused = learn(*arguments)
    assert refused.exit_code == 2
    error = refused.stderr.splitlines()[-1]
    return [shlex.split(each) for each in re.findall(rf"{OPTION}(?: {OPTION})*", error)]


CASES = {
    # The table, which advice is right for it, and how many sequences and further variables it has.
    "day first": (RIVER.assign(when=YEARS.strftime("%d/%m/%Y")), 0, 1, []),
    "month first": (RIVER.assign(when=YEARS.strftime("%m/%d/%Y")), 1, 1, []),
    "date and hour": (RIVER.assign(date=HOURS.date, hr=HOURS.hour), 0, 1, []),
    "hour named time": (RIVER.assign(date=HOURS.date, time=HOURS.hour), 0, 1, []),
    "dates beside a time": (RIVER.assign(date=HOURS.date, time=ROWS), 1, 1, []),
    "two dates": (backwards(RIVER.assign(start=DAYS, end=DAYS.shift(1))), 0, 1, []),
    "newest first": (backwards(RIVER.assign(n=ROWS)), 0, 1, []),
    "newest quarter first": (
        backwards(
            RIVER.assign(Year=1940 + ROWS // 4, Quarter=np.tile(["Q1", "Q2", "Q3", "Q4"], 75))
        ),
        0,
        1,
        [],
    ),
    "newest hour first": (
        backwards(RIVER.assign(YEAR=HOURS.year, MO=HOURS.month, DY=HOURS.day, HR=HOURS.hour)),
        0,
        1,
        [],
    ),
    "a countdown": (RIVER.assign(left=300 - ROWS), 1, 1, ["left"]),
    "shops by week": (PANEL, 0, 3, []),
    "shops by day": (PANEL_OF_DAYS, 0, 3, []),
    "shops in any order": (
        PANEL_OF_DAYS.sample(frac=1, random_state=0).sort_values("week"),
        0,
        3,
        [],
    ),
    "shops with no time": (PANEL.drop(columns="week"), 0, 3, []),
    "named shops": (PANEL.assign(store=PANEL.store.map("s{}".format)), 0, 3, []),
    "shops in blocks": (RIVER.assign(shop=np.repeat([*"abc"], 100)), 0, 3, []),
    "phases": (RIVER.assign(phase=np.tile([*"abc"], 100)), 1, 1, ["phase"]),
    "stages": (RIVER.assign(stage=np.repeat([*"abc"], 100)), 1, 1, ["stage"]),
    "a repeated time": (RIVER.assign(time=ROWS - (ROWS > 99)), 0, 1, []),
    "long": (LONG.rename(columns={"step": "time"}), 0, 1, []),
    "long by step": (LONG.sort_values("step", kind="stable"), 0, 1, []),
    "long in blocks": (LONG.set_axis(["time", "what", "y"], axis=1), 0, 1, []),
    "letter case": (RIVER.assign(grade=WORDS), 0, 1, ["grade"]),
    "free text": (RIVER.assign(note=[f"note {row}" for row in ROWS]), 0, 1, []),
    "many labels": (RIVER.assign(kind=[f"k{row**2 % 47}" for row in ROWS]), 1, 1, ["kind"]),
    "a number among words": (
        RIVER.assign(kind=["a", *np.random.default_rng(0).choice([*"abc3"], 299)]),
        0,
        1,
        ["kind"],
    ),
}


def assert_learns_the_river(arguments, sequences=1, further=()):
    learned = learn(*arguments)
    assert learned.exit_code == 0, learned.stderr
    assert f"in {sequences} sequence" in learned.stdout
    assert f"{len(RIVER) - sequences} transitions used, 0 gaps" in learned.stdout
    assert sorted(load_model("out/model.yaml").observed) == sorted([*NAMES, *further])
    edges = pd.read_csv("out/edges.csv").set_index(["graph", "source", "target", "lag"])
    assert edges.weight["transition", "rain", "river", 1] == pytest.approx(0.9, abs=0.06)


@pytest.fixture(autouse=True)
def _without_the_picture(monkeypatch):
    monkeypatch.setattr("twoslice.cli.running.write_picture", lambda _, path, **__: path.touch())


@pytest.mark.parametrize("case", CASES)
def test_the_advice_works(case):
    frame, choice, sequences, further = CASES[case]
    advice = advice_for(saved(frame, index=False))
    assert_learns_the_river(["t.csv", *advice[choice]], sequences, further)


def test_a_shuffled_index_is_the_time_or_means_nothing():
    as_time, _ = advice_for(saved(RIVER.sample(frac=1, random_state=0)))
    assert_learns_the_river(["t.csv", *as_time])
    _, as_they_are = advice_for(saved(RIVER.set_axis(np.random.default_rng(0).permutation(ROWS))))
    assert_learns_the_river(["t.csv", *as_they_are])


def test_a_code_that_is_a_word_is_declared():
    frame = RIVER.assign(other=RIVER.other.astype(str).mask(ROWS == 9, "ERR"))
    assert "declare it with --missing" in learn(saved(frame)).stderr
    assert_learns_the_river(["t.csv", "--missing", "ERR"])


def test_hours_and_minutes_as_one_number_get_their_format():
    given = [saved(RIVER.assign(d=HOURS.date, hm=100 * HOURS.hour)), "--time", "d", "--time", "hm"]
    (advice,) = advice_for(*given)
    assert_learns_the_river([*given, *advice])


def test_an_ambiguous_date_beside_a_clock_gets_its_format():
    hours = pd.DatetimeIndex([day + pd.Timedelta(hours=9) for day in YEARS])
    frame = RIVER.assign(date=hours.strftime("%d/%m/%Y"), clock=hours.strftime("%H:%M"))
    day_first, _ = advice_for(saved(frame, index=False))
    assert_learns_the_river(["t.csv", *day_first])


def test_a_year_gets_its_month():
    given = [saved(RIVER.assign(yr=MONTHS.year, mon=MONTHS.month), index=False), "--time", "yr"]
    assert_learns_the_river([given[0], *advice_for(*given)[0]])


def test_shops_in_several_regions_take_both_columns():
    frame = RIVER.assign(region=ROWS // 150, shop=ROWS // 50 % 3, date=DAYS[ROWS % 50])
    (both, _) = advice_for(saved(frame.sort_values("date"), index=False), "--sequence", "shop")
    assert_learns_the_river(["t.csv", *both], sequences=6)


def test_a_long_table_may_have_an_id_and_units():
    long = LONG.rename(columns={"step": "time", "value": "y"})
    saved(long.assign(id=range(900), unit=long.variable.str.upper()), index=False)
    assert_learns_the_river(["t.csv", "--long", "variable", "y"])


def test_a_binary_column_is_left_out():
    (advice,) = advice_for(saved(RIVER.assign(blob=b"\xff\x00"), "t.parquet"))
    assert_learns_the_river(["t.parquet", *advice])


def test_files_with_other_columns_are_joined():
    files = [saved(RIVER[:150].assign(x=RIVER.rain), "a.csv"), saved(RIVER[150:], "b.csv")]
    assert_learns_the_river([*files, *advice_for(*files)[0]], sequences=2)


@pytest.mark.parametrize(("encoding", "choice"), [("cp1252", 0), ("utf-16", 1)])
def test_an_encoding_is_named(encoding, choice):
    Path("t.csv").write_text("Débit\n" + RIVER.to_csv(), encoding)
    assert_learns_the_river(["t.csv", *advice_for("t.csv")[choice]])


@pytest.mark.parametrize(
    ("name", "advice", "rows", "variables"),
    [
        (
            "forecasting/bikes.csv",
            ["--time", "dteday", "--time", "hr", "--ignore", "instant"],
            17_379,
            14,
        ),
        ("forecasting/ETTh1.csv", [], 17_420, 7),
        ("fred-md/transformed.xlsx", [], 732, 122),
    ],
)
def test_published_tables_need_at_most_their_first_advice(
    name, advice, rows, variables, public_data
):
    if advice:
        assert advice_for(str(public_data / name))[0] == advice
    learned = learn(str(public_data / name), *advice, "--no-auto")
    assert f"{variables} variables, {rows:,} rows in 1 sequence" in learned.stdout
