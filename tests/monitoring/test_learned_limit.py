"""A learned model's own limit, and what healthy and dirty tables do to it."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support.helpers import told

import twoslice

pytestmark = pytest.mark.filterwarnings("ignore::twoslice.ResultWarning")


def boiler(rng, rows):
    """Fuel drives steam, and the draught is unrelated."""
    fuel, steam, draught = lfilter([1], [1, -0.6], rng.standard_normal((3, rows + 1)))
    return pd.DataFrame(
        {"fuel": 30 + fuel[1:], "steam": 80 + steam[1:] + fuel[:-1], "draught": 5 + draught[1:]}
    )


def spells(rng, rows, labels, stay=0.95):
    moves = (rng.random(rows) > stay) * rng.integers(1, len(labels), rows)
    return np.take(labels, moves.cumsum() % len(labels))


def beside(column):
    return lambda rng, rows: boiler(rng, rows).assign(extra=column(rng, rows))


def with_factor(rng, rows):
    cause = lfilter([1], [1, -0.8], rng.standard_normal(rows))
    return pd.DataFrame(cause[:, None] + rng.standard_normal((rows, 7))).add_prefix("x")


HEALTHY = {
    "plain": boiler,
    "constant": beside(lambda *_: 7.5),
    "rounded": lambda rng, rows: boiler(rng, rows).round(),
    "flag": beside(lambda rng, rows: spells(rng, rows, [0, 1])),
    "rare flag": beside(lambda rng, rows: 1 * (rng.random(rows) < 0.01)),
    "label": beside(lambda rng, rows: spells(rng, rows, ["low", "high", "off"])),
    "many labels": beside(lambda rng, rows: rng.choice([*"aaaaaaaabcdefghijklm"], rows)),
    "counts": beside(lambda rng, rows: rng.poisson(0.6, rows)),
    "percentage": beside(lambda rng, rows: 100 * rng.beta(8, 1, rows)),
    "counter": beside(lambda rng, rows: rng.poisson(20, rows).cumsum()),
    "heavy tails": beside(lambda rng, rows: rng.standard_t(3, rows)),
    "wander": beside(lambda rng, rows: rng.normal(rng.normal(0, 0.1, rows).cumsum())),
    "total": lambda rng, rows: boiler(rng, rows).eval("total = fuel + steam"),
    "holes": lambda rng, rows: boiler(rng, rows).mask(rng.random((rows, 3)) < 0.1),
    "factor": with_factor,
}


def learned(table, **options):
    return twoslice.learn(table, stability=0, threads=1, **options).model


def split(make=boiler, seed=0, rows=1000):
    """A model, and the rows after its training rows."""
    table = make(np.random.default_rng(seed), 1000 + rows)
    return learned(table[:1000]), table[1000:].reset_index(drop=True)


@pytest.mark.parametrize("kind", HEALTHY)
def test_healthy_rows_alarm_at_the_stated_share(kind):
    runs = [split(HEALTHY[kind], seed, 2000) for seed in range(4)]
    rare, common = ([twoslice.monitor(*run, false_alarms=p) for run in runs] for p in (0.01, 0.2))
    assert 0 < np.mean([each.steps.alarm.mean() for each in rare]) <= 0.015
    assert 0.03 < np.mean([each.steps.alarm.mean() for each in common]) < 0.25
    assert all(each.adapted.empty for each in rare)


def test_growth_by_a_factor_is_no_fault():
    make = beside(lambda rng, rows: np.exp(rng.normal(0.005, 0.01, rows).cumsum()))
    runs = [twoslice.monitor(*split(make, seed, 300)) for seed in range(10)]
    assert np.mean([each.steps.alarm.mean() for each in runs]) <= 0.015


@pytest.mark.parametrize("kind", ["plain", "constant", "rare flag", "heavy tails"])
def test_an_odd_column_hides_no_fault_in_another(kind):
    model, today = split(HEALTHY[kind])
    today.loc[600:, "steam"] += 4
    found = twoslice.monitor(model, today)
    assert found.steps.alarm[620:].mean() > 0.95
    assert found.causes(600, 999).variable[0] == "steam"


@pytest.mark.parametrize("share", [0.7, 0.2, 0.03, 0.003])
def test_any_share_of_false_alarms_comes_from_the_model(share):
    model, today = split(rows=20_000)
    with told() as messages:
        found = twoslice.monitor(model, today, false_alarms=share)
    assert not messages
    assert share / 5 < found.steps.alarm.mean() < 1.3 * share
    assert 5 < twoslice.OnlineMonitor(model, false_alarms=1e-7).limit < 15


def test_the_limit_is_from_rows_that_the_weights_have_not_seen():
    table = boiler(np.random.default_rng(0), 300)
    usual = twoslice.OnlineMonitor(learned(table, auto=False)).limit
    table.loc[200:, "draught"] += 3  # a fit to all rows explains most of this away
    assert twoslice.OnlineMonitor(learned(table, auto=False)).limit > 1.5 * usual


def test_the_training_table_as_normal_gives_the_held_out_limit(tmp_path):
    table = boiler(np.random.default_rng(0), 600).round(3)
    table.loc[[50, 200, 410], "fuel"] = -9999
    table.to_csv(path := tmp_path / "training.csv", index=False)
    learned(table).save(tmp_path / "model.yaml")
    model = twoslice.load_model(tmp_path / "model.yaml")
    other = boiler(np.random.default_rng(1), 600)
    limits = [twoslice.OnlineMonitor(model, normal=each).limit for each in (None, path, other)]
    assert limits[0] == limits[1] != limits[2]


@pytest.mark.parametrize("change", ["edit", "scale", "fit"])
def test_a_changed_model_does_not_use_its_old_limit(change):
    model, today = split(HEALTHY["constant"])
    document = model.to_dict()
    if change == "edit":
        document["transition"]["fuel"][0]["variance"] *= 1.01
    elif change == "scale":
        document["scales"] = {"draught": {"kind": "power:1.001", "knots": [0.001, 100]}}
    changed = twoslice.fit(model, today).model if change == "fit" else twoslice.load_model(document)
    with pytest.warns(twoslice.ResultWarning, match="has changed since it was learned"):
        assert twoslice.monitor(changed, today).steps.alarm.mean() < 0.03


@pytest.mark.parametrize(
    ("entry", "message"),
    [({"limits": [3, -1]}, "leave it out"), ({"limit": 3}, "did you mean 'limits'"), (3, "keys")],
)
def test_a_spoilt_record_is_refused(entry, message):
    with pytest.raises(twoslice.InputError, match=f"normal.*{message}"):
        twoslice.load_model(split()[0].to_dict() | {"normal": entry})


@pytest.mark.parametrize("column", ["steam", "draught"])
@pytest.mark.parametrize("glitches", [{700: -9999}, dict.fromkeys(range(100, 2000, 300), 400)])
def test_glitches_among_the_normal_rows_hide_no_later_fault(column, glitches):
    model, table = split(rows=2500)
    normal, today = table[:2000].copy(), table[2000:].reset_index(drop=True)
    today.loc[300:, "steam"] += 4
    clean = twoslice.monitor(model, today, normal=normal)
    normal.loc[[*glitches], column] = [*glitches.values()]
    with pytest.warns(twoslice.ResultWarning, match=f"wild cells? taken as empty, in '{column}'"):
        found = twoslice.monitor(model, today, normal=normal)
    assert found.limit == pytest.approx(clean.limit, rel=0.05)
    assert found.steps.alarm[320:].mean() > 0.95


def both_ways(make, spoil):
    """With the model's own limit, and with that of a normal table. The online rows must agree."""
    model, table = split(make, rows=2400)
    today = table[:400].copy()
    spoil(today)
    for normal in (None, table[400:]):
        found = twoslice.monitor(model, today, normal=normal, false_alarms=0.002)
        online = twoslice.OnlineMonitor(model, normal=normal, false_alarms=0.002)
        rows = pd.DataFrame(map(online.step, today.to_dict("records")))
        pd.testing.assert_frame_equal(rows, found.steps, check_dtype=False, check_exact=True)
        yield found


def setting(rows, column, value):
    def spoil(table):
        table.loc[rows, column] = value

    return spoil


def test_a_new_label_is_an_alarm():
    for found in both_ways(HEALTHY["label"], setting(slice(200, 219), "extra", "jammed")):
        assert found.steps.alarm[200:220].all()
        assert not found.steps.alarm[250:].any()
        assert found.causes(200, 219).variable[0] == "extra"


@pytest.mark.parametrize(("kind", "column"), [("plain", "steam"), ("label", "extra")])
def test_a_reading_that_stops_arriving_is_an_alarm_until_it_is_back(kind, column):
    for found in both_ways(HEALTHY[kind], setting(slice(100, 299), column, np.nan)):
        assert found.steps.alarm[106:300].all()
        assert set(found.steps.suspect[106:300]) == {column}
        assert not found.steps.alarm[300:320].any()


def test_an_empty_row_is_counted_as_not_scored():
    for found in both_ways(boiler, setting([50, 51, 90], slice(None), np.nan)):
        assert np.flatnonzero(~found.steps.scored[10:]).tolist() == [40, 41, 80]
        assert f"{(~found.steps.scored).sum()} rows could not be scored" in repr(found)


@pytest.mark.parametrize(("usual", "odd"), [(100, 98), (0, 2), (1e6, 1e6 + 1), (0, 1e-4)])
def test_a_constant_that_moves_for_three_rows_is_one_short_alarm(usual, odd):
    make = beside(lambda *_: float(usual))
    for found in both_ways(make, setting(slice(200, 202), "extra", odd)):
        (alarm,) = found.alarms.query("suspect_1 == 'extra'").itertuples()
        assert alarm.start == 200
        assert 202 <= alarm.end < 225


@pytest.mark.parametrize("digits", [1, 2, None])
def test_an_exact_relation_may_be_off_by_rounding_but_not_by_more(digits):
    def make(rng, rows):
        table = boiler(rng, rows)
        return (table.round(digits) if digits else table).eval("total = fuel + steam")

    def spoil(table):
        table["total"] += np.random.default_rng(0).integers(-1, 2, 400) * 0.1 ** (digits or 2)
        table.loc[300:, "total"] += 2

    for found in both_ways(make, spoil):
        assert found.blame.total[:300].max() < found.limit
        assert found.steps.alarm[300:].all()


@pytest.mark.parametrize("kind", ["label", "set point"])
@pytest.mark.parametrize("others", [0, 12])
def test_a_state_of_one_episode_does_not_raise_the_limit(kind, others):
    table, is_on = boiler(np.random.default_rng(0), 1500), np.arange(1500) // 100 == 7
    table["load"] = np.random.default_rng(1).normal(20 * is_on)
    table["state"] = np.where(is_on, "on", "off") if kind == "label" else 1.0 * is_on
    table[[*map(str, range(others))]] = np.random.default_rng(2).normal(size=(1500, others))
    found = twoslice.monitor(learned(table), table[:50].assign(load=table.load[:50] + 5))
    assert found.limit < 5
    assert found.steps.alarm[20:].all()


def test_a_new_label_alarms_in_the_first_row():
    rng = np.random.default_rng(0)
    table = boiler(rng, 500).assign(mode=rng.choice(["low", "high"], 500))
    assert twoslice.monitor(learned(table), table[:1].assign(mode="fault")).steps.alarm[0]
