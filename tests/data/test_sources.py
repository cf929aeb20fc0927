"""Other libraries' tables, folders, workbooks, and numbers as spreadsheets write them."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.rivers import DAYS, MONTHS, NAMES, RIVER, ROWS, assert_is_the_river, saved
from support.helpers import sequences_of, told

import twoslice
from twoslice import InputError
from twoslice.data.values import numbers

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, pa.RecordBatch.from_pandas])
def test_a_table_of_polars_or_arrow_is_as_a_dataframe(convert):
    wet = pd.Categorical(np.where(RIVER.rain > 0, "wet", "dry"))
    frame = RIVER.assign(date=DAYS.date, sky=wet, rain=RIVER.rain.mask(ROWS == 9))
    rules = pd.DataFrame({"rule": ["forbid"], "source": "rain", "target": "river", "lag": 1})
    learned = twoslice.learn(convert(frame), knowledge=convert(rules))
    assert (
        learned.model == twoslice.learn(frame, knowledge=rules).model != twoslice.learn(frame).model
    )
    plan = convert(pd.DataFrame({"rain": [7.0]}))
    steps = twoslice.forecast(learned.model, convert(frame), 1, plan=plan).steps
    assert (steps.time.item(), steps.mean_rain.item()) == ("2023-10-29", 7)
    assert_is_the_river([convert(RIVER[:100]), convert(RIVER[100:])], starts=(0, 100))


@pytest.mark.parametrize("folder", ["parts.parquet", "parts"])
@pytest.mark.parametrize("part", ["part.{}.parquet", "part-{}-c000.parquet", "batch={}/0.parquet"])
def test_a_folder_of_parquet_parts_is_read_in_their_order(folder, part):
    for number in range(12):
        (path := Path(folder, part.format(number))).parent.mkdir(parents=True, exist_ok=True)
        RIVER[25 * number : 25 * number + 25].to_parquet(path, index=False)
    Path(folder, "_SUCCESS").touch()
    assert_is_the_river(folder, ignore=["batch"] * ("=" in part))


def test_parts_without_numbers_are_refused_until_they_are_joined():
    Path("parts").mkdir()
    saved(RIVER[:100], "parts/spring.parquet", index=False)
    saved(RIVER[100:], "parts/autumn.parquet", index=False)
    with pytest.raises(InputError, match="not numbered"):
        sequences_of("parts")
    assert_is_the_river(["parts/spring.parquet", "parts/autumn.parquet"], (0, 100))


def test_repeated_parquet_names_are_named():
    pq.write_table(pa.table([RIVER.rain, RIVER.river], names=["rain", "rain"]), "t.parquet")
    with pytest.raises(InputError, match="has the column 'rain' more than once"):
        sequences_of("t.parquet")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_passed_over(state):
    with pd.ExcelWriter("t.xlsx") as writer:
        (2 * RIVER).to_excel(writer, sheet_name="old", index=False)
        RIVER.to_excel(writer, sheet_name="new", index=False)
        writer.book.active = 1
        writer.book["old"].sheet_state = state
    with told() as messages:
        assert_is_the_river("t.xlsx")
    assert messages == []


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"])
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_spreadsheets_error_is_an_empty_cell(name, error):
    frame = RIVER.astype(object)
    frame.loc[[0, 7], "rain"] = error
    table = sequences_of(saved(frame, name, index=False)).table
    if name == "t.xlsx":
        assert openpyxl.load_workbook(name).active["A2"].data_type == "e"
    np.testing.assert_array_equal(numbers(table, NAMES, ""), RIVER.mask(frame == error))


def column(cells, delimiter):
    saved(pd.DataFrame({"time": range(len(cells)), "a": cells}), sep=delimiter, index=False)
    return numbers(sequences_of("t.csv").table, ["a"], "").ravel().tolist()


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,960.4", "995.5", "-12,000"], [1960.4, 995.5, -12_000]),
        (["1.960,4", "995,5", "-12.000"], [1960.4, 995.5, -12_000]),
        (["1 960,4", "2\u202f000", "−5"], [1960.4, 2000, -5]),
        (["1'960.4", "+2.5", "1E+03"], [1960.4, 2.5, 1000]),
        (["1,234,567", "1,234", "12"], [1_234_567, 1234, 12]),
        (["1.234.567", "1.234", "12"], [1_234_567, 1234, 12]),
    ],
)
def test_digits_may_come_in_groups(cells, values, delimiter):
    assert column(cells, delimiter) == values


@pytest.mark.parametrize(
    "cells", [["1,234", "995"], ["1.5", "1,234"], ["1.5", "2,5"], ["1,23,4.5"]]
)
def test_a_mark_that_may_be_either_is_refused(cells):
    with pytest.raises(InputError, match=r"column 'a', line \d"):
        column(cells, "\t")


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_header_of_three_rows_is_named_and_one_row_is_read(name):
    columns = pd.MultiIndex.from_product([NAMES, ["AAPL"]], names=["Price", "Ticker"])
    frame = RIVER.set_axis(DAYS.rename("Date"))
    with pytest.raises(InputError, match="lines 1 to 3 are a header of several rows"):
        sequences_of(saved(frame.set_axis(columns, axis=1), name))
    assert_is_the_river(saved(frame, name))


def test_names_may_be_numbers_beside_a_named_time():
    frame = RIVER.set_axis(DAYS.rename("date")).set_axis([10, 20, 30], axis=1)
    assert list(sequences_of(saved(frame)).table.frame) == ["10", "20", "30"]


def test_a_plain_file_is_not_read_line_by_line(monkeypatch):
    monkeypatch.setattr("twoslice.data.text.tabulate", lambda *_: pytest.fail("line by line"))
    for ending in ("\n", "\r\n"):
        Path("t.csv").write_bytes(f"A title{ending}{RIVER.to_csv(lineterminator=ending)}".encode())
        table = assert_is_the_river("t.csv").table
        assert (table.place(299), {*map(str, table.frame.dtypes)}) == ("line 302", {"float64"})


SAVED = {
    "numbered runs": (
        "sequence,a",
        [f"{run},1" for run in ["1", "2.1", "2.10", "007", "7"] for _ in range(400)],
        {},
    ),
    "a run called NA": (
        "site,a",
        [f"{run},1" for run in ["EU", "NA"] for _ in range(900)],
        {"sequence": "site"},
    ),
    "months": (
        "when,a",
        [f"{month:%Y.%m},1" for month in MONTHS],
        {"time": "when", "time_format": "%Y.%m"},
    ),
    "thousands": (
        "a;b",
        [f"{950 + row**2 % 47};{row / 8}" for row in range(2000)] + ["1.005;2.5"],
        {},
    ),
    "two marks": ("a;b", [f"7,{600 + row};0.{row}" for row in ROWS], {}),
    "counts": ("a,b", [f'"7,{600 + row}",0.{row}' for row in ROWS], {}),
    "errors": ("a,b", [f"{row},0.{row}" for row in range(3000)] + ["#N/A,null", "-,1"], {}),
    "a short line": ("a  b  c", ["1.5  2  3"] * 3000 + ["1.5     3"], {}),
    "a blank line": ("a,b", ["1.5,2", "", "2.5,", ",", "4,1"], {}),
}
EXPECTED = {
    "numbered runs": (5, 2000),
    "a run called NA": (2, 1800),
    "months": (1, 300),
    "thousands": "'1.005' may have a decimal or a thousands mark",
    "two marks": "'7,600' may have a decimal or a thousands mark",
    "counts": (1, 7600 * 300 + ROWS.sum()),
    "errors": (1, 2999 * 1500),
    "a short line": "has 2 cells for 3 columns",
    "a blank line": (1, 8),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "comment", ["# plain", '# a 12" pipe, which pandas would take for a quote']
)
@pytest.mark.parametrize("case", SAVED)
def test_a_file_is_the_same_whole_or_line_by_line(case, comment, ending):
    (header, rows, options), expected = SAVED[case], EXPECTED[case]
    Path("t.csv").write_bytes(ending.join([comment, header, "", *rows, ""]).encode())

    def read():
        sequences = sequences_of("t.csv", **options)
        values = numbers(sequences.table, list(sequences.table.frame), "")
        return len(sequences.spans()), np.nansum(values[:, 0])

    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read()
    else:
        assert read() == expected


def test_labels_that_look_like_numbers_stay_apart():
    labels = np.random.default_rng(0).choice(["1", "01", "1.1", "1.10"], len(RIVER))
    model = twoslice.learn(saved(RIVER.assign(k=labels), index=False), categorical="k").model
    assert sorted(model.discrete["k"]) == ["01", "1", "1.1", "1.10"]


def test_a_byte_order_mark_is_no_part_of_a_name():
    name = saved(RIVER, encoding="utf-8-sig", index=False)
    assert_is_the_river(name, encoding="utf-8")


@pytest.mark.parametrize("cell", [b"\xff", [1, 2]])
def test_a_model_passes_over_a_column_of_bytes_or_lists(cell):
    model, name = twoslice.learn(RIVER).model, saved(RIVER.assign(x=[cell] * 300), "t.parquet")
    assert twoslice.decode(model, name).sequences.equals(twoslice.decode(model, RIVER).sequences)


def test_an_unclosed_quote_swallows_no_rows():
    notes = np.where(ROWS == 280, '"12 inch', "fine")
    Path("t.csv").write_text(RIVER.assign(note=notes).to_csv(index=False, quotechar="'"))
    with pytest.raises(InputError, match="line 282: a quotation mark"):
        sequences_of("t.csv", ignore="note")
