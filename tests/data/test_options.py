"""Long format, codes for missing values, and names in another letter case, in every command."""

import numpy as np
import pandas as pd
import pytest
from data.rivers import DAYS, FORMATS, MONTHS, NAMES, RIVER, ROWS, assert_is_the_river, saved
from support.helpers import sequences_of

import twoslice
from twoslice import InputError
from twoslice.data.values import numbers

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")

LONG = {"long": ("sensor", "level")}
WIDE = RIVER.assign(time=DAYS, state=np.where(ROWS // 20 % 2, "on", "off"))


def melted(frame, *keys):
    return frame.melt([*keys], var_name="sensor", value_name="level")


def answers(model, data, **options):
    """A result of each function that reads a table."""
    labels = ["on"] * len(RIVER)
    return [
        twoslice.decode(model, data, **options).sequences.log_evidence.item(),
        twoslice.score_path(model, data, labels, **options),
        twoslice.forecast(model, data, 2, **options).steps.mean_river.tolist(),
        twoslice.monitor(model, data, normal=data, **options).steps.score.tolist(),
        twoslice.OnlineMonitor(model, normal=data, **options).limit,
        twoslice.fit(model, data, **options).log_evidence,
    ]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("keys", [{"day": DAYS}, {"year": MONTHS.year, "month": MONTHS.month}, {}])
def test_a_long_table_is_the_wide_one(keys, name):
    long = melted(RIVER.assign(**keys), *keys)
    for rows in (long, long.iloc[np.arange(900).reshape(3, -1).T.ravel()]):
        assert_is_the_river(saved(rows, name, index=False), **LONG)


def test_a_long_table_may_lack_readings_and_have_any_order():
    frame = RIVER.mask(np.random.default_rng(0).random(RIVER.shape) < [0.3, 0.3, 0])
    keyed = frame.assign(site=np.repeat(["a", "b"], 150), time=ROWS % 150)
    long = melted(keyed, "site", "time").dropna().sample(frac=1, random_state=0)
    sequences = sequences_of(long.assign(unit=long.sensor.str[:3]), sequence="site", **LONG)
    assert sorted(sequences.table.frame) == sorted(NAMES)
    found = numbers(sequences.table, NAMES, "")[np.argsort(sequences.labels, kind="stable")]
    np.testing.assert_array_equal(found, frame)


def test_a_fault_in_a_long_table_is_named():
    long = melted(RIVER.assign(time=ROWS), "time").astype({"level": object})
    with pytest.raises(InputError, match="row 7: 'rain' comes again at the same time"):
        sequences_of(pd.concat([long, long[7:8]], ignore_index=True), **LONG)
    with pytest.raises(InputError, match="fewer rows; name the time"):
        sequences_of(long.drop(index=5, columns="time"), **LONG)
    long.loc[305, "level"] = "oops"
    with pytest.raises(InputError, match="'river', the time of line 7: 'oops' is not a number"):
        twoslice.learn(saved(long, index=False), **LONG)


@pytest.mark.parametrize("class_is_long", [False, True])
def test_every_function_reads_a_long_table(class_is_long):
    long = melted(WIDE, "time", *["state"] * (not class_is_long))
    model = twoslice.learn(long, class_column="state", **LONG).model
    assert model == twoslice.learn(WIDE, class_column="state").model
    assert answers(model, long, **LONG) == answers(model, WIDE)
    assert "other" not in twoslice.learn(long, ignore="other", **LONG).model.variables


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("cell", "code"),
    [(-999, -999), (-999.0, "-999"), ("-999.00", -999.0), ("-9,999", -9999), ("err", "ERR")],
)
def test_a_code_is_an_empty_cell_however_it_is_spelt(cell, code, name):
    holes = np.isin(ROWS, [0, 50, 51])[:, None] & [True, False, True]
    coded = RIVER.astype(str if isinstance(cell, str) else float).mask(holes, cell)
    if cell == "-9,999":
        coded = coded.mask(holes, "-9,999.0")
    table = sequences_of(saved(coded, name, index=False), missing=["x", code]).table
    np.testing.assert_array_equal(numbers(table, NAMES, ""), RIVER.mask(holes))


def test_a_code_is_found_in_single_precision_and_never_among_times():
    frame = pd.DataFrame({"time": [-1, 0, 1], "a": np.float32([-999.9, 0, 2])})
    sequences = sequences_of(frame, missing=[-999.9, 0])
    assert sequences.times.tolist() == [-1, 0, 1]
    np.testing.assert_array_equal(numbers(sequences.table, ["a"], "").T, [[np.nan, np.nan, 2]])


def test_the_model_keeps_its_codes_for_every_function():
    holes = {"rain": ROWS % 17 == 3, "state": ROWS % 50 == 9}
    coded = WIDE.assign(
        rain=WIDE.rain.mask(holes["rain"], -999), state=WIDE.state.mask(holes["state"], "n.d.")
    )
    empty = WIDE.assign(**{name: WIDE[name].mask(rows) for name, rows in holes.items()})
    learned = twoslice.learn(coded, class_column="state", missing=[-999, "n.d."])
    learned.model.save("model.yaml")
    model, plain = (
        twoslice.load_model("model.yaml"),
        twoslice.learn(empty, class_column="state").model,
    )
    assert model.to_dict() == plain.to_dict() | {"missing": ["-999", "n.d."]}
    assert twoslice.learn(coded, **learned.options).model == model
    assert answers(model, coded) == answers(plain, empty)
    assert answers(plain, coded, missing=[-999, "n.d."]) == answers(plain, empty)
    assert twoslice.fit(model, coded, missing=99).model.to_dict()["missing"] == [
        "-999",
        "n.d.",
        "99",
    ]
    for cell in (-999.0, -999, "-999", "n.d."):
        step = twoslice.OnlineDecoder(model).step({"rain": cell, "river": 1.0, "other": 0.0})
        assert step == twoslice.OnlineDecoder(plain).step({"river": 1.0, "other": 0.0})


def test_a_plan_may_set_the_value_of_a_code():
    model = twoslice.learn(RIVER, missing=0).model
    steps = twoslice.forecast(model, RIVER, 1, plan=pd.DataFrame({"rain": [0.0]})).steps
    assert (steps.mean_rain.item(), steps.sd_rain.item()) == (0, 0)


def test_variables_that_share_their_times_are_not_two_spellings():
    long = melted(RIVER.set_axis(["CO", "Co", "Ni"], axis=1).assign(time=ROWS), "time")
    assert list(sequences_of(long, **LONG).table.frame) == ["CO", "Co", "Ni"]
    long.loc[899, "sensor"] = "NI"
    assert list(sequences_of(long[300:], **LONG).table.frame) == ["Co", "Ni"]


def test_a_column_or_label_in_another_case_is_the_models():
    model = twoslice.learn(WIDE, class_column="state").model
    shouted = WIDE.assign(state=WIDE.state.str.upper()).rename(columns=str.upper)
    assert answers(model, shouted) == answers(model, WIDE)
    assert twoslice.decode(model, shouted).accuracy == twoslice.decode(model, WIDE).accuracy
    steps = [twoslice.OnlineDecoder(model).step({n: 9.0}) for n in ("river", "River")]
    assert steps[0] == steps[1]
    plan = pd.DataFrame({"Rain": [7.0]})
    assert twoslice.forecast(model, WIDE, 1, plan=plan).steps.mean_rain.item() == 7


def test_an_exact_match_wins():
    genes = np.random.default_rng(0).choice(["AA", "Aa", "aa"], len(RIVER))
    frame = RIVER.assign(gene=genes, rain=RIVER.rain + 100 * (genes == "AA") + 50 * (genes == "Aa"))
    model = twoslice.learn(frame, class_column="gene").model
    assert twoslice.decode(model, frame.assign(RAIN=0.0)).accuracy == 1
    with pytest.raises(InputError, match="'aA' is not a state"):
        twoslice.decode(model, frame.assign(gene="aA"))


def test_a_class_in_two_spellings_is_one():
    frame = WIDE.assign(state=WIDE.state.mask(ROWS > 200, WIDE.state.str.capitalize()))
    learned = twoslice.learn(frame, class_column="state")
    assert learned.model == twoslice.learn(WIDE, class_column="state").model


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_changes_nothing(seed):
    frame = RIVER.mask(np.random.default_rng(seed).random(RIVER.shape) < 0.2)
    frame = frame.assign(sequence=[f"s{row // 12}" for row in ROWS], time=ROWS % 12)[:96]
    shuffled = frame.sample(frac=1, random_state=0, ignore_index=True)
    for columns in ({}, {"sky": lambda rows: np.where(rows.other > 0, "wet", "dry")}):
        orders = (rows.assign(**columns) for rows in (frame, frame[::-1], shuffled))
        first, *others = (twoslice.learn(rows).model for rows in orders)
        assert others == [first, first]
