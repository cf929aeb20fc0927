import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.helpers import told

import twoslice
from twoslice import InputError
from twoslice.data.categories import may_be_codes, read_categories
from twoslice.data.formats import write_table
from twoslice.data.sequences import read_sequences
from twoslice.data.table import make_layout, read_table
from twoslice.data.values import numbers, state_numbers

ROWS = np.arange(120)
X = np.random.default_rng(0).standard_normal(len(ROWS))
DAYS = pd.date_range("2024-01-01", periods=len(ROWS))
WIDE = pd.DataFrame({"rain": X, "river": X[::-1], "wind": -X})


def drawn(*cells, seed=1):
    return [cells[i] for i in np.random.default_rng(seed).permutation(ROWS % len(cells))]


def table(cells, **others):
    return pd.DataFrame({"x": X, "c": cells, **others})


def read(data, declared=(), drivers=(), **options):
    """Each categorical column's labels. The others must be numbers."""
    sequences = read_sequences(data, make_layout(**options), declared=[*declared, *drivers])
    columns = list(sequences.table.frame)
    found = read_categories(sequences, columns, declared, drivers)
    numbers(sequences.table, [name for name in columns if name not in found], "advice")
    return found


def states(data, *arguments, **options):
    found = read(data, *arguments, **options)
    return {name: labels.categories.tolist() for name, labels in found.items()}


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("name", [None, "t.csv", "t.tsv", "t.parquet"])
def test_words_are_labels_and_blanks_are_empty(dtype, name):
    cells = [None] * 60 + drawn("low", " low ", "high", "none", "-", "NA", "")[60:]
    data = table(pd.Series(cells, dtype=dtype))
    if name:
        write_table(data, Path(name))
    labels = read(name or data)["c"]
    assert labels.categories.tolist() == ["-", "high", "low", "none"]
    expected = {"-": 0, "high": 1, "low": 2, " low ": 2, "none": 3}
    assert labels.codes.tolist() == [expected.get(cell, -1) for cell in cells]


def test_codes_follow_the_rows_in_time_order():
    data = table(drawn("a", "b"), time=ROWS[::-1], sequence=0)
    assert list(read(data)["c"]) == data.c.tolist()[::-1]


@pytest.mark.parametrize(
    "cells",
    [
        ["only"],
        ["1st", "2nd", "3rd"],
        ["<18", "18-64", "65+"],
        ["May", "Nov"],
        ["state1", "state2"],
        ["A+", "B-"],
        ["雨", "晴"],
        [f"s{index}" for index in range(20)],
        [pd.Interval(0, 1), pd.Interval(1, 2)],
    ],
)
def test_labels_need_no_option(cells):
    assert states(table(drawn(*cells))) == {"c": sorted(map(str, cells))}


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize(
    "cells",
    [(1, 2), ("1", "2,5"), (True, False), ("TRUE", "false", ""), ("none", "-", ""), ("-nan",)],
)
def test_numbers_and_blanks_stay_numbers(cells, dtype):
    assert read(table(pd.Series(drawn(*cells), dtype=dtype))) == {}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((10, 2, 1), ["1", "2", "10"]),
        ((1.0, 2.5, np.nan), ["1", "2.5"]),
        ((-0.0, 0.0, 1.0), ["0", "1"]),
        (("1", "1.0", "1,0", "2"), ["1", "2"]),
        (("1", "2", "3+"), ["1", "2", "3+"]),
        (("5 mg", "10 mg"), ["10 mg", "5 mg"]),
        ((True, False), ["False", "True"]),
        (tuple(range(100)), [str(code) for code in range(100)]),
    ],
)
@pytest.mark.parametrize("dtype", [None, "category"])
def test_a_declared_column_is_labels(cells, expected, dtype):
    assert states(table(pd.Series(drawn(*cells), dtype=dtype)), ["c"]) == {"c": expected}


def test_a_declared_column_that_is_empty_has_no_labels():
    assert read(table(np.nan), ["c"]) == {}


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("mod", "categorical='mod': no column is named 'mod'; did you mean 'mode'"),
        ("x", "at most 100 different labels, and has 120"),
    ],
)
def test_a_wrong_declaration_is_refused(declared, message):
    with pytest.raises(InputError, match=message):
        read(table(0, mode=1, time=ROWS), [declared])


@pytest.mark.parametrize(
    "cells",
    [
        ("1", "2", "3+"),
        ("true", "false", "unknown"),
        ("5 kg", "6 kg", "error"),
        ("5%", "10%"),
        ("$5", "$1,200"),
        ("20°C", "-3.5°C"),
        ("3 m/s2", "4 m/s2"),
        ("12,34,567", "2 00"),
        ("inf", "-inf"),
        ("08:00", "09:00"),
        (datetime.time(8), datetime.time(9)),
        (pd.Timedelta(days=2), pd.Timedelta(days=3)),
        ("2024-01-01", "2024-01-02"),
    ],
)
def test_faulty_numbers_and_times_are_no_labels(cells):
    for shift in range(len(cells)):
        with pytest.raises(InputError, match=r"column 'c', row \d"):
            read(table(drawn(*cells[shift:], *cells[:shift]), time=ROWS))


@pytest.mark.parametrize("row", [0, 70])
def test_a_stray_word_is_an_error_at_its_cell(row):
    with pytest.raises(InputError, match=f"column 'c', row {row}: 'oops' is not a number"):
        read(table(np.where(row == ROWS, "oops", X.astype(str))))


def test_a_stray_number_is_an_error_at_its_cell():
    with pytest.raises(InputError, match=r"row 70: '3' stands among words.*categorical='c'"):
        read(table(np.where(ROWS == 70, "3", drawn("low", "high"))))


@pytest.mark.parametrize(
    ("cells", "may_be_labels"),
    [
        ([f"note {row}" for row in ROWS], False),
        (drawn(*(f"name {index}" for index in range(21))), True),
        (["checked", "oiled", "checked", "replaced"] + [""] * 116, True),
    ],
)
def test_names_and_free_text_are_refused(cells, may_be_labels):
    with pytest.raises(InputError, match=r"column 'c'.*free text.*ignore='c'") as error:
        read(table(cells))
    assert ("categorical='c'" in str(error.value)) == may_be_labels


@pytest.mark.parametrize(
    ("words", "keys", "refused"),
    [
        ("ab", {}, True),
        ("abc", {"time": ROWS}, True),
        ("ab", {"time": ROWS % 60}, True),
        ("abcd", {"sequence": ROWS // 60}, True),
        ("abcd", {"sequence": ROWS // 30}, True),
        ("aba", {}, False),
        ("fm", {"sequence": ROWS // 60}, False),
        ("ffmm", {"sequence": ROWS // 30}, False),
        ("ffmm", {"time": ROWS % 30}, False),
        ("abab", {"sequence": ROWS // 60}, False),
    ],
)
def test_words_that_never_return_may_name_sequences(words, keys, refused):
    data = table(np.repeat(list(words), len(ROWS) // len(words)), y=-X, **keys)
    assert list(read(data, declared=["c"])) == list(read(data, drivers=["c"])) == ["c"]
    if refused:
        with pytest.raises(InputError, match=r"sequence='c'.*categorical='c'"):
            read(data)
    else:
        assert list(read(data)) == ["c"]


def test_a_category_that_never_occurs_is_told_once():
    cells = pd.Categorical(drawn("on", "up"), ["on", "up", "off"])
    with told() as messages:
        assert states(table(cells, d=cells)) == {"c": ["on", "up"], "d": ["on", "up"]}
    assert ["never occur in 'c', 'd'" in message for message in messages] == [True]


@pytest.mark.parametrize("typed", ["SHUT", "Shut", "shut.", "\uff53hut"])
def test_a_label_in_another_spelling_is_the_usual_one(typed):
    cells = ["shut", *drawn("open", "shut")[1:]]
    with told() as messages:
        assert list(read(table([typed, *cells[1:]]))["c"]) == cells
    assert [typed in message for message in messages] == [True]


def test_labels_that_only_their_case_tells_apart_stay_apart():
    assert states(table(drawn("AA", "Aa", "aa"))) == {"c": ["AA", "Aa", "aa"]}


def long_table(time, name, value, by_time):
    long = WIDE.assign(**{time: ROWS}).melt(time, var_name=name, value_name=value)
    return long.sort_values(time, kind="stable", ignore_index=True) if by_time else long


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize("time", ["time", "step"])
@pytest.mark.parametrize(
    ("name", "value"), [("variable", "value"), ("sensor", "y"), ("what", "value"), ("what", "y")]
)
@pytest.mark.parametrize("share", [1, 0.9])
@pytest.mark.filterwarnings("ignore:.step. counts up")
def test_a_long_table_is_refused(time, name, value, by_time, share):
    long = long_table(time, name, value, by_time).sample(frac=share, random_state=0)
    with pytest.raises(
        InputError, match=f"(long format|may name sequences|take turns).*sequence='{name}'"
    ):
        read(long.sort_index(ignore_index=True))


def test_a_long_table_of_several_sites_is_refused():
    long = long_table("time", "what", "y", by_time=False)
    sites = pd.concat([long.assign(site=site) for site in "ab"], ignore_index=True)
    with pytest.raises(InputError, match=r"long=\('what', 'y'\)"):
        read(sites)
    with pytest.raises(InputError, match="sequence='site'"):
        read(sites, long=("what", "y"))
    assert read(sites, long=("what", "y"), sequence="site") == {}


def test_a_log_of_readings_is_long_unless_declared():
    log = pd.DataFrame({"time": ROWS, "sensor": drawn("rain", "river"), "value": X})
    with pytest.raises(InputError, match=r"long format.*categorical='sensor'"):
        read(log)
    assert list(read(log, ["sensor"])) == ["sensor"]


@pytest.mark.parametrize("keys", [{}, {"time": ROWS}, {"time": ROWS % 60}, {"time": ROWS // 3}])
@pytest.mark.parametrize("value", ["value", "y"])
@pytest.mark.parametrize("count", [1, 4])
def test_a_narrow_table_with_labels_is_not_long(keys, value, count):
    words = {f"c{seed}": drawn(*"abcd", seed=seed) for seed in range(count)}
    assert list(read(pd.DataFrame({value: X, **words, **keys}), even=True)) == list(words)


def test_weekdays_may_take_turns():
    data = table(DAYS.day_name())
    assert list(read(data.assign(day=DAYS))) == ["c"]
    assert list(read(data.assign(day=DAYS, clock="08:00"))) == ["c"]
    assert list(read(data.rename(columns={"c": "weekday"}))) == ["weekday"]


WORDS = pd.DataFrame({"rain": drawn("rain", "dry"), "2020": drawn("on", "off", seed=2)})


@pytest.mark.parametrize("above", ["", "My plant\n", "# by me, today\n"])
@pytest.mark.parametrize("index", [None, ROWS, DAYS, [f"r{row}" for row in ROWS]])
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_file_of_only_words_has_its_header_found(above, index, delimiter):
    frame = WORDS if index is None else WORDS.set_axis(index)
    Path("t.csv").write_text(above + frame.to_csv(sep=delimiter, index=index is not None))
    assert pd.DataFrame(read("t.csv")).astype(object).equals(WORDS.astype(object))


def test_words_may_be_separated_by_spaces():
    WORDS.to_csv("t.txt", sep=" ", index=False)
    assert list(read("t.txt")) == list(WORDS)


def test_a_file_of_only_words_may_lack_a_header():
    WORDS.to_csv("t.csv", header=False, index=False)
    with told() as messages:
        assert list(read("t.csv")["x1"]) == WORDS["2020"].tolist()
    assert messages == ["no line names the columns, so they are x0 to x1"]


def test_words_may_have_their_header_in_a_comment():
    Path("t.csv").write_text("# a,b\n" + WORDS.to_csv(header=False, index=False))
    assert read_table("t.csv").frame["b"].tolist() == WORDS["2020"].tolist()


def test_a_long_line_of_words_is_no_header():
    Path("t.csv").write_text(WORDS.head(9).to_csv(index=False) + "dry,on,sic\n")
    with pytest.raises(InputError, match="line 11 has 3 cells"):
        read("t.csv")


def test_a_repeated_header_is_no_label():
    Path("t.csv").write_text(2 * WORDS.set_axis(["a", "b"], axis=1).to_csv(index=False))
    with pytest.raises(InputError, match="line 122 repeats the header"):
        read("t.csv")


def test_several_tables_share_their_labels():
    first, second = table(pd.Categorical(drawn("a", "b"))), table(drawn("b", "c"))
    assert list(read([first, second])["c"]) == [*first.c, *second.c]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet"])
@pytest.mark.parametrize(
    "cells",
    [
        ("none", "-", "None", "=a", "'=b", "''=c", "a,b", 'say "x"', "e\u0301", "#1", "+"),
        (1.0, 2.0, 2.5, -1.0, np.nan),
        ("01", "1", "1,5", "3+"),
        (True, False),
    ],
)
def test_labels_survive_being_written(cells, name):
    with told():
        labels = read(table(drawn(*cells)), ["c"])["c"]
    write_table(table(pd.Series(labels).astype("string")), Path(name))
    found = state_numbers(read_table(name), "c", labels.categories.tolist())
    np.testing.assert_array_equal(np.nan_to_num(found, nan=-1), labels.codes)
    given = state_numbers(read_table(table(drawn(*cells))), "c", labels.categories.tolist())
    np.testing.assert_array_equal(given, found)


def test_a_few_whole_numbers_may_be_codes():
    rows = np.arange(5000.0)
    columns = [
        (rows % 2, True),
        (np.where(rows % 7, 10 * (rows % 3) - 10, np.nan), True),
        (rows == 4321, True),
        (rows % 10, True),
        (rows % 11, False),
        (np.where(rows == 4321, 0.5, rows % 2), False),
        (np.where(rows < 20, rows, 0), False),
        (np.sin(rows), False),
        (0 * rows, False),
        (np.nan * rows, False),
    ]
    values, expected = zip(*columns, strict=True)
    assert tuple(may_be_codes(np.column_stack(values))) == expected
    assert may_be_codes(np.empty((5, 0))).shape == (0,)


def test_learn_points_to_the_option_for_labels_among_numbers():
    with pytest.raises(InputError, match=r"'3\+' is not a number.*categorical="):
        twoslice.learn(table(drawn("1", "2", "3+")))


def test_simulated_labels_are_read_back():
    data = table(drawn("none", "-", "=a", "a,b"), d=drawn(1.0, 2.0, seed=2))
    with told():
        model = twoslice.learn(data, categorical="d").model
    write_table(simulated := twoslice.simulate(model, length=200), Path("t.csv"))
    for name, labels in states(data, ["d"]).items():
        found = state_numbers(read_table("t.csv"), name, labels).astype(int)
        assert np.take(labels, found).tolist() == simulated[name].tolist()
    assert states("t.csv", ["d"]) == states(data, ["d"])
