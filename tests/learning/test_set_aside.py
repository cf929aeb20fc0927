"""Which cells are set aside, and which odd ones are data."""

from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import told, transition_edges

import twoslice
from twoslice.data.sequences import read_sequences
from twoslice.learning.cleaning import clean
from twoslice.learning.learner import Learner
from twoslice.learning.options import Choices
from twoslice.learning.reading import make_design
from twoslice_experiments.benchmarks.violations import Violation, f1_adjacent, generate_with

STEPS = np.arange(2000)
SOME = np.array([137, 402, 771, 1033, 1310, 1688, 1902])


def remembered(noise, memory=0.6):
    return lfilter([1], [1, -memory], noise, axis=0)


def chain(noise):
    """a[t-1] -> b, b -> c, and d alone. Only c has no memory."""
    a, d = remembered(noise[:, [0, 3]]).T
    b = remembered(noise[:, 1] + 0.8 * np.roll(a, 1), 0.4)
    return pd.DataFrame({"a": a, "b": b, "c": noise[:, 2] - 0.7 * b, "d": d})


def draw(seed=0):
    return np.random.default_rng(seed)


NOISE = draw(1).standard_normal((len(STEPS), 4))
TABLE = chain(NOISE)
OTHER = remembered(draw(2).standard_normal(len(STEPS)))
SPELLS = np.repeat(draw(3).random(100) < 0.3, 20)
FLAG = draw(4).random(len(STEPS)) < 0.005


def cleaned(table, class_column=None):
    request = SimpleNamespace(choices=Choices(), stability=0, scale=None, keep_outliers=False)
    with told():
        design = make_design(read_sequences(table), class_column)
    return clean(design, request, Learner("search", auto=True))


def cells(table):
    listed = cleaned(table).set_aside
    return set(zip(listed.time, listed.variable, listed.reason, strict=True))


def at(steps):
    return np.isin(STEPS, steps)


@pytest.mark.parametrize(("name", "step"), [*product("abcd", [0, 700]), ("b", 1999)])
def test_a_single_spike_is_listed_in_the_units_of_the_table(name, step):
    table = TABLE + 100
    table.loc[step, name] += 40
    (row,) = cleaned(table).set_aside.itertuples(index=False)
    assert row[1:] == (step, name, table.loc[step, name], "spike")


@pytest.mark.parametrize(
    "background",
    [
        OTHER.cumsum(),
        0.5 * STEPS + OTHER,
        20 * np.sin(STEPS / 9) + OTHER,
        OTHER + 50 * (STEPS > 900),
    ],
    ids=["drift", "trend", "season", "step"],
)
def test_spikes_are_found_before_the_baseline_is_known(background):
    assert cells(TABLE.assign(x=background + 25 * at(SOME))) == {(t, "x", "spike") for t in SOME}


def test_spikes_of_any_size_are_found_together():
    where = draw().random(TABLE.shape) < 0.004
    found = cleaned(TABLE + where * 10 ** draw(1).uniform(1.3, 9, TABLE.shape)).design.empty
    np.testing.assert_array_equal(found, where)


def test_two_spikes_in_a_row_are_both_found():
    steps = [*SOME, *SOME + 1]
    assert {(t, "a", "spike") for t in steps} <= cells(TABLE.assign(a=TABLE.a + 20 * at(steps)))


def test_an_event_stays_beside_glitches_of_its_size():
    table = chain(NOISE + 20 * np.outer(at([500, 900]), [1, 0, 0, 0]))
    assert cells(table.assign(a=table.a + 20 * at(SOME))) == {(t, "a", "spike") for t in SOME}


def test_other_columns_settle_a_spike_that_nothing_could_follow():
    table = TABLE.assign(x=draw().standard_normal(len(STEPS)) + 15 * at(300))
    assert cells(table) == set()
    assert (300, "x", "spike") in cells(table.assign(a=table.a + 15 * at(SOME)))


DATA = {
    "heavy tails": chain(draw().standard_t(3, NOISE.shape)),
    "wild tails": pd.DataFrame(draw().standard_cauchy(NOISE.shape)),
    "volatility": chain(NOISE * np.exp(0.25 * remembered(draw().normal(size=(2000, 1)), 0.95))),
    "a noisy regime": chain(NOISE * (1 + 9 * (STEPS // 30 == 11))[:, None]),
    "a rare flag": TABLE.assign(x=1 * FLAG),
    "a flag's effect": TABLE.assign(x=1 * FLAG, y=OTHER + 20 * FLAG),
    "a label's effect": TABLE.assign(x=np.where(FLAG, "sale", "none"), y=OTHER + 20 * FLAG),
    "a weekly peak": TABLE.assign(x=OTHER + 20 * (STEPS % 168 == 5)),
    "rain": TABLE.assign(x=SPELLS * draw().exponential(size=len(STEPS))),
    "sunshine": TABLE.assign(x=np.sin(STEPS * np.pi / 12).clip(0) * (5 + OTHER).clip(1)),
    "saturation": TABLE.assign(x=remembered(OTHER, 0.95).clip(-9, 4)),
    "a set point": TABLE.assign(x=np.repeat(draw().normal(size=20), 100)),
    "ramps": TABLE.assign(x=(SPELLS * np.repeat(draw().normal(size=100), 20)).cumsum()),
    "idling": TABLE.assign(x=OTHER * ~SPELLS),
    "rounding": TABLE.assign(x=(remembered(OTHER, 0.99) / 20).round()),
    "a step": TABLE.assign(x=OTHER + 30 * (STEPS > 1200)),
    "switching off": TABLE.assign(x=(50 + OTHER) * ~SPELLS, y=TABLE.d - 6 * SPELLS),
    "constants": TABLE.assign(x=5.0, y=np.nan, z=STEPS),
    "inflation": pd.read_csv(Path(twoslice.__file__).parent / "examples/macrodata.csv"),
}


@pytest.mark.parametrize("kind", DATA)
def test_odd_data_are_kept(kind):
    assert cells(DATA[kind]) == set()


def test_the_wide_noise_of_a_rare_class_is_kept():
    is_rare = draw().random(len(STEPS)) < 0.02
    table = TABLE.assign(c=TABLE.c + 12 * is_rare * draw(5).standard_normal(len(STEPS)))
    assert len(cleaned(table).set_aside) > 10
    assert cleaned(table.assign(k=is_rare), "k").set_aside.empty


@pytest.mark.parametrize("code", [-999, 9999, -1, 65535])
@pytest.mark.parametrize(
    "where", [at(SOME), SPELLS, draw().random(len(STEPS)) < 1 / 3, STEPS > 1500]
)
def test_a_code_is_known_by_its_distance(code, where):
    result = cleaned(TABLE.assign(x=np.where(where, code, (30 + 2 * OTHER).round(1))))
    assert result.codes == {"x": (code,)}
    assert result.set_aside.time.tolist() == STEPS[where].tolist()


@pytest.mark.parametrize("value", [0, 100])
@pytest.mark.parametrize("where", [at(SOME), SPELLS, STEPS // 50 == 9])
def test_a_value_that_a_reading_could_take_is_set_aside_but_is_no_code(value, where):
    result = cleaned(TABLE.assign(x=np.where(where, value, 30 + OTHER)))
    assert result.codes == {}
    assert result.set_aside.time.tolist() == STEPS[where].tolist()
    assert {*result.set_aside.reason} == {"dropout"}


@pytest.mark.parametrize("where", [STEPS > 1800, (STEPS < 300) & (STEPS != 9)])
def test_a_level_that_opens_or_closes_a_column_stays(where):
    found = cells(TABLE.assign(x=np.where(where, 0, 30 + OTHER)))
    assert {step for step, *_ in found} <= {9}


def test_a_pump_that_stopped_before_raises_an_alarm_when_it_stops_again():
    table = TABLE.assign(x=(50 + OTHER) * ~((STEPS // 5 == 20) | (STEPS >= 550)))
    with told():
        model = twoslice.learn(table[:400], stability=0).model
        steps = twoslice.monitor(model, table[500:600], normal=table[400:500]).steps
    assert steps.alarm[50:].all()


def test_rows_of_zeros_are_gaps_unless_a_column_goes_on():
    is_dead = np.isin(STEPS // 20, [5, 30, 70])
    table = (TABLE + np.array([50, 20, 3, 0])).mul(~is_dead, axis=0)
    assert cells(table) == {(t, name, "dropout") for t in STEPS[is_dead] for name in "abcd"}
    for going in (1 * ~is_dead, OTHER - 9 * is_dead):
        assert "dropout" not in {*cleaned(table.assign(x=going)).set_aside.reason}


@pytest.mark.parametrize("lag", [1, 2, 5, 8])
def test_a_sale_price_and_events_stay_if_a_child_follows_them_late(lag):
    price = np.where(draw().random(len(STEPS)) < 0.02, 2.99, (5 + OTHER / 20).round(2))
    sales = draw(5).poisson(20 * np.exp((5 - np.roll(price, lag)) / 4))
    assert cells(pd.DataFrame({"price": price, "sales": sales})) == set()
    x = NOISE[:, 0] + 12 * at(SOME)
    assert cells(pd.DataFrame({"x": x, "y": NOISE[:, 1] + np.roll(x, lag) / 2})) == set()


def test_codes_are_found_among_many_skewed_columns():
    values = np.exp(2 * remembered(draw().standard_normal((500, 40))))
    where = draw(1).random(values.shape) < 0.1
    assert len(cleaned(np.where(where, -1e6, values)).codes) == 40


def test_a_row_of_codes_is_a_gap():
    where = np.broadcast_to(SPELLS[:, None], TABLE.shape)
    found, wanted = (cleaned(TABLE.mask(where, each)).design for each in (-200, np.nan))
    assert found.empty is None
    np.testing.assert_array_equal(found.rows, wanted.rows)
    np.testing.assert_array_equal(found.preceding[found.present], wanted.preceding[wanted.present])


def test_too_many_gaps_for_the_lags_are_refused():
    table = TABLE.mask(np.broadcast_to(STEPS[:, None] % 9 == 0, TABLE.shape), -999)
    with pytest.raises(twoslice.InputError, match="set aside"):
        twoslice.learn(table, lags=10)


def test_a_stuck_stretch_keeps_its_first_reading_and_the_graph():
    table = TABLE.assign(b=TABLE.b.mask((STEPS > 900) & (STEPS < 1900), TABLE.b[900]).round(2))
    learned = twoslice.learn(table, stability=0)
    assert learned.set_aside.time.tolist() == [*range(901, 1900)]
    assert {*learned.set_aside.reason} == {"stuck"}
    assert {e for e in transition_edges(learned) if e[0] != e[1]} == {("a", "b", 1), ("b", "c", 0)}


def test_units_names_and_order_do_not_matter():
    table = TABLE.assign(a=TABLE.a + 7 * at(SOME), c=TABLE.c.mask(FLAG, -99))
    names = dict(zip("abcd", "zyxw", strict=True))
    other = (table * [1e-60, 3, 1e60, 0.1]).rename(columns=names)
    assert cells(other) == {(t, names[name], reason) for t, name, reason in cells(table)} != set()


@pytest.mark.parametrize("size", [5, 50])
def test_spikes_leave_the_graph(size):
    values, true = generate_with(Violation(""), 5, 40, 2000)
    spiked = values + size * values.std(axis=0) * (draw().random(values.shape) < 0.004)
    learned = twoslice.learn(spiked, stability=0)
    assert f1_adjacent(learned.edges, true) > 98


def test_outliers_may_be_kept():
    table = TABLE.assign(a=TABLE.a + 40 * at(5), c=TABLE.c.mask(FLAG, -99))
    with told():
        learned = twoslice.learn(table, stability=0, keep_outliers=True)
    assert learned.set_aside.empty


def test_few_cells_of_a_table_with_heavy_tails_are_set_aside(public_data):
    result = cleaned(table := pd.read_excel(public_data / "fred-md/transformed.xlsx"))
    assert len(result.set_aside) < table.size / 3000
    assert {str(scale) for scale in result.scales.values()} <= {"linear", "log"}


def test_the_example_table_gets_no_scale():
    scales = cleaned(DATA["inflation"]).scales
    assert {name: str(scale) for name, scale in scales.items()} == {}
