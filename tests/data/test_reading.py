import numpy as np
import pandas as pd
import pytest
from support.helpers import chain_table, sequences_of, told

import twoslice
from twoslice import InputError
from twoslice.data.categories import read_categories, read_class
from twoslice.data.formats import write_table
from twoslice.data.table import read_table
from twoslice.data.values import numbers, state_numbers

CLEAN = "time,a,b\n0,1.5,-2\n1,,3.25\n2,1000.5,4\n"
VALUES = [[1.5, -2], [np.nan, 3.25], [1000.5, 4]]


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return sequences_of(tmp_path / "t.csv", **options)

    return run


def values_of(sequences):
    return numbers(sequences.table, list(sequences.table.frame), "advice")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n",
        CLEAN.replace("time,a,b", '"Time","a","b"').replace(",,", ",NA,"),
        CLEAN.replace("-", "−"),
        "Plant 7, exported on Monday\n\n" + CLEAN,
        CLEAN.replace("b\n", "b\n-,-,-\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",time,a,b\n0,0,1.5,-2\n1,1,,3.25\n2,2,1000.5,4\n",
        '"time","a","b"\n"1",0,1.5,-2\n"2",1,NA,3.25\n"3",2,1000.5,4\n',
        "time   a   b\n0  1.5  -2\n1  nan  3.25\n2  1.0005e+03  4\n",
    ],
)
def test_a_file_as_users_save_it_is_the_clean_one(read, text):
    sequences = read(text)
    assert list(sequences.table.frame) == ["a", "b"]
    assert sequences.times.tolist() == [0, 1, 2]
    np.testing.assert_array_equal(values_of(sequences), VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("a", "é").encode("cp1252"), "not UTF-8"),
        ("", "empty"),
        ("time,a,b\n", "no rows"),
        (CLEAN + "3,1\n", "line 5 has 2 cells"),
        (CLEAN + '3,"1,2\n', "line 5: a quotation mark"),
        (CLEAN + "3,1,oops\n", "column 'b', line 5: 'oops' is not a number"),
        (CLEAN + '3,"1,234",5\n', "decimal or a thousands mark"),
        (CLEAN + ",1,2\n", "column 'time', line 5: is empty"),
        (CLEAN + "NA,1,2\n", "column 'time', line 5: is empty"),
        (CLEAN + "2,1,2\n", "line 4 and line 5 have the same time"),
        (CLEAN.replace("a,b", "a,a"), "'a' more than once"),
        ("time,a\n3,1\n2,1\n1,1\n3,1\n2,1\n1,1\n", "oldest first"),
        ("day,a\n01/02/2024,1\n01/03/2024,2\n", "day or the month first"),
    ],
)
def test_an_unclear_file_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        values_of(read(content))


@pytest.mark.parametrize("form", ["({})", "{}-"])
@pytest.mark.parametrize("negatives", [1, 3, 40, 60])
def test_negatives_as_accountants_write_them_are_named(tmp_path, form, negatives):
    cells = [form.format(row / 10) if row <= negatives else row / 10 for row in range(1, 61)]
    table = pd.DataFrame({"day": pd.date_range("2024", periods=60), "a": cells, "b": cells})
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"column 'a', line 2: .* minus sign in front"):
        twoslice.learn(tmp_path / "t.csv")


def test_bands_that_end_in_a_dash_are_labels(read):
    sequences = read("age,a\n" + "15-,1\n25-,2\n" * 9)
    assert list(read_categories(sequences, ["age"], (), ())["age"].categories) == ["15-", "25-"]


def test_time_going_back_starts_a_sequence(read):
    sequences = read("time,a\n0,1\n50,2\n100,3\n\n0,4\n50,5\n150,6\n")
    assert sequences.labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert sequences.skipped.tolist() == [0, 0, 0, 0, 0, 1]


def test_sequences_come_in_order_of_first_appearance(read):
    sequences = read("id,t,a\nNA,1,1\n007,0,2\nNA,0,3\n", sequence="id", time="t")
    assert sequences.labels.tolist() == ["NA", "NA", "007"]
    assert values_of(sequences).ravel().tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01", "2024-02", "2024-03", "2024-06"),
        ("2024-01-31", "2024-02-29", "2024-03-31", "2024-06-30"),
        ("30/01/2024", "31/01/2024", "01/02/2024", "04/02/2024"),
        ("2023Q3", "2023Q4", "2024Q1", "2024Q4"),
        (
            "2024-03-31T01:00+01:00",
            "2024-03-31T03:00+02:00",
            "2024-03-31T02:00Z",
            "2024-03-31T05:00Z",
        ),
    ],
)
def test_a_sole_column_of_dates_is_the_time(read, dates):
    sequences = read("when,a\n" + "".join(f"{date},1\n" for date in dates))
    assert tuple(sequences.times) == dates
    assert sequences.skipped.tolist() == [0, 0, 0, 2]


@pytest.mark.parametrize(
    "times",
    [
        (202411, 202412, 202501, 202504),
        (20241230, 20241231, 20250101, 20250104),
        (202412312200, 202412312300, 202501010000, 202501010300),
        (202411, 202412, 202413, 202416),
    ],
)
def test_dates_written_as_numbers_skip_nothing_at_a_years_end(read, times):
    sequences = read("time,a\n" + "".join(f"{time},1\n" for time in times))
    assert tuple(sequences.times) == times
    assert sequences.skipped.tolist() == [0, 0, 0, 2]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-30", periods=6),
        pd.date_range("2024-01-30", periods=6, name="day", tz="Europe/Oslo"),
        pd.period_range("2024-11", periods=6, freq="M"),
        pd.RangeIndex(6, name="time"),
        pd.MultiIndex.from_product([["x"], range(6)], names=["sequence", "time"]),
    ],
)
def test_a_frames_index_is_its_time(index, tmp_path):
    frame = pd.DataFrame({"a": np.arange(6.0)}, index).iloc[[0, 1, 2, 5]]
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet"):
        sequences = sequences_of(data)
        assert values_of(sequences).ravel().tolist() == [0, 1, 2, 5]
        assert sequences.skipped.tolist() == [0, 0, 0, 2]


def test_uneven_steps_and_a_missing_header_are_reported(read):
    with told() as messages:
        read("time,a\n0,1\n1,1\n3,1\n7,1\n15,1\n")
        assert list(read("1.5,2\n3,4\n").table.frame) == ["x0", "x1"]
    assert "uneven" in messages[0]
    assert "no line names the columns" in messages[1]


def test_an_accent_is_one_label_however_it_is_saved():
    table = read_table(pd.DataFrame({"y": ["us\u00e9", "use\u0301", "neuf"] * 10}))
    assert tuple(read_class(table, "y", False, False).categories) == ("neuf", "us\u00e9")
    assert state_numbers(table, "y", ["use\u0301", "neuf"])[:3].tolist() == [0, 0, 1]


def test_a_label_saved_as_a_float_is_its_state():
    table = read_table(pd.DataFrame({"y": [1.0, None, 0.0]}))
    np.testing.assert_array_equal(state_numbers(table, "y", ["1", "0"]), [0, np.nan, 1])


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet"])
def test_awkward_names_come_back_from_a_written_table(tmp_path, name):
    table = pd.DataFrame(np.eye(4) / 3, columns=["=A1", "<b>", "débit (m³, s)", '$x$ "y"'])
    write_table(table, tmp_path / name)
    back = sequences_of(tmp_path / name)
    assert list(back.table.frame) == list(table)
    np.testing.assert_array_equal(values_of(back), table)


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    write_table(pd.DataFrame({"=A1": ["@x", "-1"], "ok": [True, False]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=A1,ok\n'@x,true\n-1,false\n"


@pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")
def test_random_damage_gives_an_input_error_and_nothing_else(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    clean = chain_table(5, 6).round(2).assign(k=["x", "y"] * 15).to_csv(index=False).encode()
    pieces = [
        b",",
        b"\n",
        b'"',
        b";",
        b"\r",
        b"\xff",
        b"\0",
        b"-",
        b"e999",
        b"NA",
        b" ",
        b"",
        b"\t",
    ]
    for _ in range(150):
        damaged = bytearray(clean)
        for place in rng.integers(len(clean) // rng.choice([1, 20]), size=rng.integers(1, 4)):
            damaged[place : place + rng.integers(6)] = pieces[rng.integers(len(pieces))]
        (tmp_path / "t.csv").write_bytes(damaged)
        try:
            learned = twoslice.learn(tmp_path / "t.csv", ignore="k")
        except InputError:
            refused += 1
        else:
            assert np.isfinite(learned.edges.weight).all()
    assert 30 < refused < 145
