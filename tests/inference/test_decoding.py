import numpy as np
import pandas as pd
import pytest
from naive.models import random_document
from support.helpers import model_of, told

import twoslice
from twoslice import InputError
from twoslice_experiments.decoding.trials import paper_model

SEASON = paper_model("season")
TABLE = twoslice.simulate(SEASON, 5, 6, seed=1)
METHODS = [
    {"method": "beam"},
    {"method": "exact"},
    {"method": "grouped"},
    {"method": "grouped", "belief": "vmp", "group": 3},
    {"method": "iterative", "belief": "is", "samples": 3000},
]


def copying_model(first, rows):
    """A class c, and a reading y that copies it."""
    copy = [
        {"given": {"c": state}, "probabilities": [1 - int(state), int(state)]} for state in "01"
    ]
    chain = [{"given": {"c[t-1]": s}, "probabilities": p} for s, p in zip("01", rows, strict=True)]
    return model_of(
        {
            "format": 1,
            "class": "c",
            "discrete": {"c": ["0", "1"], "y": ["0", "1"]},
            "initial": {"c": [{"probabilities": first}], "y": copy},
            "transition": {"c": chain, "y": copy},
        }
    )


@pytest.fixture(params=METHODS, ids=lambda options: "-".join(map(str, options.values())))
def decode(request):
    def run(model, data, **options):
        with told():
            return twoslice.decode(model, data, **request.param, **options)

    return run


def test_tables_have_the_documented_columns(decode):
    decoded = decode(SEASON, TABLE.assign(note="ignored"))
    assert " ".join(decoded.steps) == (
        "sequence time season p_season_winter p_season_spring p_phenomenon_absent "
        "p_phenomenon_present mean_temperature sd_temperature mean_humidity sd_humidity"
    )
    assert " ".join(decoded.sequences) == (
        "sequence steps log_joint log_evidence exact status effective_samples"
    )
    np.testing.assert_allclose(decoded.steps.filter(like="p_season").sum(axis=1), 1)
    assert decoded.accuracy == (decoded.steps.season == TABLE.season).mean()


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_and_the_class_column_change_no_bit(decode, threads):
    one, many = (
        decode(SEASON, TABLE, threads=1),
        decode(SEASON, TABLE.drop(columns="season"), threads=threads),
    )
    assert one.steps.equals(many.steps)
    assert one.sequences.equals(many.sequences)


def test_a_sequences_answer_does_not_depend_on_the_others(decode):
    alone = decode(SEASON, TABLE[TABLE.sequence == 5].iloc[::-1]).steps
    assert alone.equals(decode(SEASON, TABLE).steps.tail(5).reset_index(drop=True))


def test_the_simulators_seed_does_not_leak_the_truth():
    table = twoslice.simulate(SEASON, 300, seed=3).assign(
        temperature_sensor=np.nan, humidity_sensor=np.nan
    )
    with told():
        assert twoslice.decode(SEASON, table, method="grouped", samples=1, seed=3).accuracy < 0.7


def test_the_path_is_joint_and_not_the_maximum_of_each_step():
    model = copying_model([0.4, 0.6], [[1, 0], [0.5, 0.5]])
    decoded = twoslice.decode(model, pd.DataFrame({"y": [None, None]}), method="exact")
    assert decoded.steps.c.tolist() == ["0", "0"]
    np.testing.assert_allclose(decoded.steps.p_c_1, [0.6, 0.3])
    assert np.exp(decoded.sequences.log_joint.item()) == pytest.approx(0.4)


def test_one_impossible_sequence_does_not_stop_the_rest(decode):
    model = copying_model([0.4, 0.6], [[1, 0], [0.5, 0.5]])
    table = pd.DataFrame({"sequence": list("aaaabbb"), "y": [1, 0, None, 1, 1, 1, 0]})
    decoded = decode(model, table)
    assert decoded.sequences.status.tolist() == [
        "impossible evidence at step 3: 'y' cannot be '1'",
        "ok",
    ]
    assert decoded.steps.c.fillna("").tolist() == ["", "", "", "", "1", "1", "0"]


def test_a_gap_is_summed_over_and_adds_no_rows():
    one = TABLE.head(5).drop(columns="season")
    emptied = one.assign(**{name: one[name].mask(one.time == 2) for name in SEASON.observed})
    with pytest.warns(twoslice.ResultWarning, match="skips 1 step in 1 gap"):
        gap, empty = (twoslice.decode(SEASON, t, method="exact") for t in (one.drop(2), emptied))
    assert gap.steps.time.tolist() == [0, 1, 3, 4]
    np.testing.assert_allclose(gap.steps.mean_humidity, empty.steps.mean_humidity.drop(2))
    assert gap.sequences.log_evidence.item() == pytest.approx(empty.sequences.log_evidence.item())
    assert gap.sequences.log_joint.item() > empty.sequences.log_joint.item()


def test_a_reading_far_out_leaves_everything_finite(decode):
    table = TABLE.assign(humidity_sensor=TABLE.humidity_sensor.mask(TABLE.time == 2, 900))
    assert np.isfinite(decode(SEASON, table).steps.select_dtypes("number")).all().all()


def test_readings_in_other_units_are_reported():
    hotter = TABLE.temperature_sensor.mask(TABLE.sequence == 3, TABLE.temperature_sensor + 273)
    with told() as messages:
        twoslice.decode(SEASON, TABLE.assign(temperature_sensor=hotter))
    assert messages[0].startswith("in 1 of 6 sequences the readings are far")


def test_a_reading_comes_back_exactly_where_it_was_given(decode):
    given = TABLE.humidity_sensor.mask(TABLE.time == 2)
    steps = decode(SEASON, TABLE.assign(humidity_sensor=given)).steps
    assert steps.mean_humidity_sensor.mask(given.isna()).equals(given)
    assert (steps.sd_humidity_sensor > 0).equals(given.isna())


def test_online_decoding_reports_a_misspelt_key_once():
    online = twoslice.OnlineDecoder(SEASON)
    with told() as messages:
        for _ in range(3):
            online.step({"temperature_sensor": 17, "humidty_sensor": 60})
    (message,) = messages
    assert "observes 'humidity_sensor'" in message
    assert "'humidty_sensor'" in message


@pytest.mark.parametrize("value", [-np.inf, 10**400], ids=["infinite", "beyond any float"])
def test_online_decoding_refuses_a_reading_that_is_not_finite(value):
    with pytest.raises(InputError, match=r"'temperature_sensor'.*is not finite"):
        twoslice.OnlineDecoder(SEASON).step({"temperature_sensor": value})


def test_collapsed_weights_are_reported():
    with pytest.warns(twoslice.ResultWarning, match="samples carry the weight"):
        twoslice.decode(SEASON, twoslice.simulate(SEASON, 100), method="grouped", samples=1000)


def test_grouping_says_where_it_does_not_apply():
    model = model_of(random_document(np.random.default_rng(0), density=1, chain=False))
    with pytest.raises(InputError, match="no parent but its own past, and 'd0' has 'd1'"):
        twoslice.decode(model, twoslice.simulate(model, 3), method="grouped")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (twoslice.simulate(SEASON, 200), {}, r"about 10\^120 histories.*use method="),
        (TABLE.add_suffix("s"), {"ignore": ["sequences", "times", "seasons"]}, "did you mean"),
        (TABLE.assign(phenomenon="presnt"), {}, "'phenomenon', row 0.*did you mean 'present'"),
        (TABLE, {"group": 2}, "method='exact' does not use group="),
        (TABLE, {"method": "grouped", "belief": "vmp", "samples": 5}, "does not use samples="),
        (TABLE, {"method": "grouped", "group": 0}, "group= must be"),
        (twoslice.simulate(SEASON, 200), {"method": "grouped", "group": 40}, "lower group="),
        (
            twoslice.simulate(SEASON, 40).assign(phenomenon="absent"),
            {"known_labels": True},
            r"2\^40 class sequences",
        ),
        (TABLE.head(5).assign(time=[0, 1, 2, 3, 1e9]), {}, "gaps such as that before row 4"),
    ],
)
def test_bad_input_names_its_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        twoslice.decode(SEASON, data, **{"method": "exact"} | options)


def test_forty_known_labels_are_decoded_without_a_table_of_all_sequences():
    model = paper_model("season")
    table = twoslice.simulate(model, 40).assign(phenomenon="absent")
    decoded = twoslice.decode(model, table, known_labels=True)
    assert decoded.steps.season.tolist() == table.season.tolist()
    assert decoded.sequences.exact.item()
