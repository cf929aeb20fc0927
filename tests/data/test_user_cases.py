"""Tables that users bring. In each, rain drives the river one step later with weight 0.9."""

import datetime
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data.rivers import (
    CASES,
    DAYS,
    FORMATS,
    HOURS,
    NAMES,
    RIVER,
    ROWS,
    RUNS,
    assert_is_the_river,
    backwards,
    saved,
)
from support.helpers import sequences_of, told
from typer.testing import CliRunner

import twoslice
from twoslice import InputError
from twoslice.cli.app import app
from twoslice.data.sequences import read_sequences
from twoslice.data.values import numbers

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")


def run(command):
    return CliRunner().invoke(app, command, catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("runs-unnamed", {}),
        ("summary-rows", {}),
        ("two-digit-years", {}),
        ("date-and-clock", {}),
        ("weekdays", {}),
        ("newest-first-timestamp", {}),
        ("long-format", {"long": ("variable", "value")}),
    ],
)
def test_rain_drives_the_river(name, options):
    edges = twoslice.learn(CASES / f"{name}.csv", **options).edges
    edges = edges[(edges.graph == "transition") & (edges.source != edges.target)]
    assert edges[["source", "target", "lag"]].to_numpy().tolist() == [["rain", "river", 1]]
    assert edges.weight.item() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("newest-first-index", "index often goes back.*sort the rows oldest first"),
        ("thousands-points", "'rain', line 3: '1.026' may have a decimal or a thousands mark"),
        ("long-format", "long format.*long=\\('variable', 'value'\\)"),
    ],
)
def test_an_unclear_case_is_refused_with_its_cause(name, message):
    with pytest.raises(InputError, match=message):
        twoslice.learn(CASES / f"{name}.csv")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("index", [ROWS, 3 * ROWS + 7], ids=["counter", "filtered"])
def test_an_unnamed_index_must_rise(index, name):
    frame = RIVER.set_axis(index)
    assert_is_the_river(saved(frame, name))
    with pytest.raises(InputError, match="oldest first"):
        sequences_of(saved(frame[::-1], name))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "index", [DAYS, DAYS.date, DAYS.strftime("%Y-%m-%d")], ids=["datetime", "date", "text"]
)
def test_an_unnamed_index_of_dates_puts_the_rows_in_order(index, name):
    frame = RIVER.set_axis(index)
    for rows in (frame, frame[::-1], frame.sample(frac=1, random_state=0)):
        assert_is_the_river(saved(rows, name))


def test_a_falling_index_can_be_ignored():
    assert_is_the_river(RIVER.set_axis(ROWS[::-1]), ignore="column 1")


@pytest.mark.parametrize("name", FORMATS[:2])
@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_a_timestamp_of_unix_times_is_the_time(ticks, name):
    frame = RIVER.assign(Timestamp=(1_700_000_000 + 60 * ROWS) * ticks)
    assert assert_is_the_river(saved(frame, name)).times.tolist() == frame.Timestamp.tolist()
    backwards = frame[::-1].reset_index(drop=True)
    assert_is_the_river(saved(backwards.assign(sequence="a"), name))
    assert_is_the_river(saved(backwards, name))


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"timestamp": ROWS}, {}),
        ({"timestamp": 1.7e9 + ROWS, "time": ROWS}, {}),
        ({"timestamp": 1.7e9 + ROWS}, {"declared": ["timestamp"]}),
    ],
)
def test_any_other_timestamp_is_a_variable(columns, options):
    assert "timestamp" in read_sequences(RIVER.assign(**columns), **options).table.frame


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("keys", "inner"), [(list(RUNS), None), (list(RUNS), "time"), ([3, 1, 2], None)]
)
def test_concatenated_runs_are_separate_sequences(keys, inner, name):
    frame = pd.concat(RUNS.values(), keys=keys, names=[None, inner])
    sequences = assert_is_the_river(saved(frame, name), starts=(0, 100, 200))
    assert list(map(str, sequences.labels.unique())) == list(map(str, keys))


@pytest.mark.parametrize("name", ["frame", "t.csv", "t.xlsx"])
@pytest.mark.parametrize("labels", [["Total"], ["mean", "std"], ["Grand Total"]])
@pytest.mark.parametrize("key", [None, "time", "day"])
def test_summary_rows_are_left_out_by_name(key, labels, name):
    frame = RIVER.set_axis(DAYS.date if key == "day" else ROWS)
    frame = pd.concat([frame, pd.DataFrame(99.0, labels, NAMES)]).rename_axis(key)
    with told() as messages:
        assert_is_the_river(saved(frame, name))
    assert len(messages) == 1
    assert all(repr(label) in messages[0] for label in labels)


@pytest.mark.parametrize("slip", ["Us\u00e9", "use\u0301", "us\u00e9."])
def test_a_sequence_in_another_spelling_is_not_cut_in_two(slip):
    with pytest.warns(twoslice.ResultWarning, match="another spelling"):
        assert_is_the_river(RIVER.assign(sequence=[slip] + ["us\u00e9"] * 299))


def test_a_sequence_may_be_called_max():
    assert_is_the_river(RIVER.assign(sequence=np.repeat(["Ann", "Max"], 150)), starts=(0, 150))


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_points_are_refused_only_if_they_may_mark_thousands(delimiter):
    def values(*cells):
        rows = [("time", "a"), *enumerate(cells)]
        Path("t.csv").write_text("".join(f"{cell}{delimiter}{row}\n" for row, cell in rows))
        return numbers(sequences_of("t.csv").table, ["a"], "").ravel().tolist()

    assert values("995", "1.005", "2.5") == [995, 1.005, 2.5]
    for cells in [("995", "1.005"), ("-12.340", "", "7")]:
        with pytest.raises(InputError, match="thousands"):
            values(*cells)


@pytest.mark.parametrize(
    ("start", "step", "form"),
    [
        ("1959", "MS", "%b-%y"),
        ("1968-06", "D", "%d/%m/%y"),
        ("1999-06", "D", "%m/%d/%y"),
        ("1945", "QS", "%d-%b-%y"),
    ],
)
def test_two_digit_years_stay_in_order(start, step, form):
    dates = pd.date_range(start, periods=len(RIVER), freq=step).strftime(form)
    assert_is_the_river(saved(RIVER.assign(when=dates), index=False))


def test_over_a_century_of_two_digit_years_is_refused():
    dates = pd.date_range("1850", periods=len(RIVER), freq="6MS").strftime("%b-%y")
    with pytest.raises(InputError, match="write all four digits"):
        sequences_of(RIVER.assign(when=dates))


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("year", [1500, 1677, 2262])
def test_dates_may_lie_beyond_the_reach_of_nanoseconds(year, as_text):
    days = [datetime.date(year, 1, 1) + datetime.timedelta(int(day)) for day in ROWS]
    assert_is_the_river(RIVER.assign(when=list(map(str, days)) if as_text else days))


@pytest.mark.parametrize(
    "times",
    [
        202001 + ROWS // 52 * 100 + ROWS % 52,
        800 + ROWS // 60 * 100 + ROWS % 60,
    ],
    ids=["YYYYWW", "HHMM"],
)
def test_regular_gaps_have_a_remedy(times):
    name = saved(RIVER.assign(time=times), index=False)
    with pytest.warns(twoslice.ResultWarning, match="longest is before line .* use even=True"):
        twoslice.learn(name)
    assert_is_the_river(name, even=True)


def test_an_index_of_business_days_has_no_gaps():
    assert_is_the_river(RIVER.set_axis(pd.bdate_range("2023-01-02", periods=len(RIVER))))


def test_the_gaps_are_described_by_the_longest():
    minutes = pd.to_timedelta([0, *range(2, 100), 100 + 365 * 1440], unit="min")
    name = saved(RIVER.head(100).assign(time=DAYS[0] + minutes), index=False)
    assert sequences_of(name).describe_gaps() == (
        "time skips 525,601 steps in 2 gaps, where all is taken as unobserved; "
        "the longest is before line 101; "
        "if each row is one step after the last whatever its time, use even=True"
    )
    assert sequences_of(name, even=True).describe_gaps() == ""


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("form", [None, "%H:%M", "%I:%M:%S %p"])
@pytest.mark.parametrize("column", ["Time", "clock"])
def test_a_date_and_a_time_of_day_are_one_time(column, form, name):
    hours = pd.date_range("2024-01-01", periods=len(RIVER), freq="h")
    frame = RIVER.assign(Date=hours.date, **{column: hours.strftime(form) if form else hours.time})
    assert assert_is_the_river(saved(frame, name)).times.tolist() == hours.tolist()


def test_a_very_wide_file_is_read():
    values = np.random.default_rng(0).standard_normal((3, 10_000))
    names = [f"v{index}" for index in range(10_000)]
    np.savetxt("t.csv", values, "%.17g", ",", header=",".join(names), comments="")
    np.testing.assert_array_equal(numbers(sequences_of("t.csv").table, names, ""), values)


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv.gz", "run-2024-01-01T10:00.parquet"])
def test_other_formats_are_read(name):
    assert_is_the_river(saved(RIVER, name, index=False))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    name = saved(RIVER.rename(columns={"other": "air °C"}), encoding=encoding)
    with pytest.raises(InputError, match=r"not UTF-8 text.*encoding='cp1252'"):
        sequences_of(name)
    assert "air °C" in twoslice.learn(name, encoding=encoding).model.variables
    with pytest.raises(InputError, match="not a known encoding"):
        sequences_of(name, encoding="windows")


@pytest.mark.parametrize("count", [1, 40, 500])
@pytest.mark.parametrize("comment", ["# Station 7", '# gauge: 7, 12" pipe, checked', "#"])
def test_comments_above_the_header_are_passed_over(comment, count):
    Path("t.csv").write_text(f"{comment}\n" * count + RIVER.to_csv(index=False))
    assert assert_is_the_river("t.csv").table.place(0) == f"line {count + 2}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.npy", b"\x93NUMPY\x01\x00", ".npy files are not read"),
        ("t.RData", gzip.compress(b"RDX3\nX\n"), ".rdata files are not read"),
        ("t.xls", b"\xd0\xcf", "save it as CSV, .xlsx"),
        ("t.zip", b"PK", "unpack"),
        ("t.xlsx", b"a,b\n1,2\n", "not an Excel workbook"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "not a gzip file, or a damaged one"),
        ("t.parquet", b"a,b\n1,2\n", "not a Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_read_says_what_it_is(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        sequences_of(name)


@pytest.mark.parametrize("by_time", [False, True])
def test_long_format_is_refused_in_either_order(by_time):
    long = RIVER.assign(day=DAYS).melt("day", var_name="sensor", value_name="level")
    with pytest.raises(InputError, match=r"long format.*'sensor'"):
        sequences_of(long.sort_values("day", ignore_index=True) if by_time else long)


def test_several_tables_are_separate_sequences():
    first, second, third = RUNS.values()
    files = [
        saved(first, "a.csv"),
        saved(second[NAMES[::-1]], "b.csv", sep=";", decimal=","),
        saved(third, "c.parquet"),
    ]
    assert assert_is_the_river(files, (0, 100, 200)).labels.unique().tolist() == files
    assert assert_is_the_river([first, second, third], (0, 100, 200)).labels.iloc[-1] == 2


def test_a_fault_in_one_of_several_files_names_it():
    faulty = RIVER.assign(rain=np.where(ROWS == 1, "oops", "1"))
    files = [saved(RIVER, "a.csv"), saved(faulty, "b.csv")]
    with pytest.raises(InputError, match=r"line 3 of b\.csv: 'oops'"):
        twoslice.learn(files)
    with pytest.raises(InputError, match=r"c\.csv: has no column of values named 'other'"):
        twoslice.learn(["a.csv", saved(RIVER[NAMES[:2]], "c.csv")])
    with pytest.raises(InputError, match="more than once"):
        twoslice.learn(["a.csv", "a.csv"])


def test_a_matrix_is_one_sequence_and_a_list_of_them_several():
    values = RIVER.to_numpy()
    for data, starts in [(values, [0, 300]), ([values[:70], values[70:]], [0, 70, 300])]:
        sequences = sequences_of(data)
        assert sequences.starts.tolist() == starts
        np.testing.assert_array_equal(numbers(sequences.table, ["x0", "x1", "x2"], ""), values)


def test_decode_and_score_path_read_as_learn_does():
    level = np.where(RIVER.river > 0, "high", "low").astype(object)
    level[5] = None
    frame = RIVER.assign(level=pd.Series(level, dtype=object))
    model = twoslice.learn([frame[:150], frame[150:]], class_column="level").model
    assert model.discrete["level"] == ("high", "low")
    plain, labels = RIVER.head(12), list(level[:12])
    odd = plain.assign(time=ROWS[:12] ** 2, unit="°C")
    files = [saved(odd, name, encoding="cp1252") for name in ("a.csv", "b.csv")]
    options = {"even": True, "encoding": "cp1252"}
    expected = twoslice.decode(model, [plain, plain]).steps.filter(like="p_")
    assert expected.shape == (24, 2)
    found = twoslice.decode(model, files, **options).steps.filter(like="p_")
    np.testing.assert_allclose(found, expected)
    score = twoslice.score_path(model, files[0], labels, **options)
    assert score == pytest.approx(twoslice.score_path(model, plain, labels))


def test_the_commands_take_several_files_and_name_flags():
    frame = RIVER.assign(time=ROWS + ROWS // 5).rename(columns={"other": "air °C"})
    saved(frame[:20], "a.csv", encoding="cp1252")
    saved(frame[20:], "b.csv", encoding="cp1252")
    assert "--encoding cp1252" in run("learn a.csv b.csv --out out").stderr
    assert "use --even" in run("learn a.csv b.csv --out out --encoding cp1252").stderr
    for command in ("learn", "decode out/model.yaml"):
        result = run(f"{command} a.csv b.csv --out out --encoding cp1252 --even")
        assert result.exit_code == 0
        assert "gap" not in result.stderr
    assert pd.read_csv("out/steps.csv").sequence.tolist() == ["a.csv"] * 20 + ["b.csv"] * 280


def warnings_of(data, **options):
    with told() as messages:
        twoslice.learn(data, **options)
    return "\n".join(messages)


@pytest.mark.parametrize("name", FORMATS[:2])
@pytest.mark.parametrize("form", ["%H:%M", "%H%M", "%H", "%Y-%m-%d"])
def test_even_rows_keep_their_order_past_midnight(form, name):
    frame = RIVER.assign(time=HOURS.strftime(form), sequence="a")
    assert_is_the_river(saved(frame, name), even=True)
    assert_is_the_river(saved(backwards(frame), name), even=True)
    if "H" in form:
        nights = RIVER.assign(time=HOURS[ROWS % 10].strftime(form), sequence=ROWS // 10)
        assert_is_the_river(saved(nights, name), ROWS[::10], even=True)


@pytest.mark.parametrize("times", [ROWS, DAYS, 1700 + ROWS])
def test_even_rows_are_sorted_if_times_do_not_come_round(times):
    frame = RIVER.assign(time=times, sequence="a")
    assert_is_the_river(frame.sample(frac=1, random_state=0), even=True)
    if times is DAYS:
        assert_is_the_river(frame.iloc[np.roll(ROWS, 100)], even=True)


@pytest.mark.parametrize("name", FORMATS[:3])
@pytest.mark.parametrize(
    "index",
    [
        pd.to_timedelta(ROWS - 250, "D"),
        pd.date_range("2024", periods=len(RIVER), freq="min").time,
        pd.date_range("2020", periods=len(RIVER), freq="W").strftime("%G-W%V"),
        [f"{2000 + row // 12}M{row % 12 + 1}" for row in ROWS],
    ],
    ids=["durations", "clock", "weeks", "months"],
)
def test_any_index_with_an_order_must_rise(index, name):
    assert_is_the_river(saved(RIVER.set_axis(index), name))
    with pytest.raises(InputError, match="oldest first"):
        sequences_of(saved(RIVER.set_axis(index)[::-1], name))


@pytest.mark.parametrize("name", FORMATS[:3])
def test_an_index_that_shows_disorder_is_reported(name):
    assert "starts again" in warnings_of(saved(pd.concat(RUNS.values()), name))
    assert "index" not in warnings_of(saved(RIVER.drop([5, 70]), name))
    filtered = saved(RIVER[RIVER.other > -0.3], name)
    assert "is the time, use time='column 1'" in warnings_of(filtered)
    edges = twoslice.learn(filtered, time="column 1").edges.set_index(["source", "target", "lag"])
    assert edges.weight["rain", "river", 1] == pytest.approx(0.9, abs=0.1)
    swapped = saved(pd.concat(RUNS).swaplevel().sort_index(), name)
    assert_is_the_river(swapped, (0, 100, 200))
    assert_is_the_river(swapped, (0, 100, 200), sequence="column 2", time="column 1")


def test_the_true_cause_is_named():
    Path("units.csv").write_text("time,a,b\ns,mm,m\n0,1,2\n1,3,4\n")
    hourly = RIVER.assign(Date=HOURS.date, Time=HOURS.strftime("%H%M"))
    for data, message in [
        ("units.csv", "lines 1 to 2 .* names and their units"),
        (saved(hourly), "time=\\['Date', 'Time'\\]"),
        (saved(pd.concat(RUNS, names=["sequence", "time"]), "t.xlsx"), "merged cells"),
    ]:
        with pytest.raises(InputError, match=message):
            twoslice.learn(data)
    with pytest.raises(InputError, match="even must be True or False"):
        twoslice.learn(RIVER, even="no")
    for data in ([RIVER.rain, RIVER.river], RIVER.to_numpy().T[:2]):
        with pytest.warns(twoslice.ResultWarning, match="2 steps of 300 variables"):
            sequences_of(data)
