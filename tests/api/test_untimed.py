"""A table with no times meets a learned trend or season at the right place."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import twoslice

pytestmark = pytest.mark.filterwarnings("ignore")

END, PERIOD = 800, 24
KINDS = {"season": (3, 0), "trend": (0, 0.02), "both": (3, 0.02)}
each_kind = pytest.mark.parametrize("kind", KINDS)


def recording(kind, rows=1300, seed=0):
    amplitude, slope = KINDS[kind]
    values, times = np.random.default_rng(seed).normal(size=(rows, 3)), np.arange(rows)[:, None]
    for row in range(1, rows):
        values[row] += 0.6 * values[row - 1] + [0, 0.3 * values[row - 1, 0], 0]
    baseline = amplitude * np.sin(2 * np.pi * times / PERIOD + np.arange(3)) + slope * times
    return pd.DataFrame(values + baseline * [1, -0.7, 0.5], columns=list("abc"))


@cache
def learned(kind):
    model = twoslice.learn(recording(kind)[:END]).model
    assert model.timeline.unit == "rows"
    return model


def bare(table):
    return table.reset_index(drop=True)


def timed(table):
    return table.assign(time=table.index)


def scores(model, table):
    normal = twoslice.simulate(model, 300)
    return twoslice.monitor(model, table, normal=normal).steps.drop(columns="time")


@each_kind
@pytest.mark.parametrize("as_given", [bare, timed, pd.DataFrame.copy])
def test_the_rows_after_the_training_rows_go_on_from_them(kind, as_given):
    model, table = learned(kind), recording(kind)[:1000]
    later = as_given(table[END:])
    whole, found = scores(model, table), scores(model, later)
    assert found.log_likelihood[5:].tolist() == pytest.approx(whole.log_likelihood[END + 5 :])
    assert found.alarm.mean() < 0.1
    ahead = [twoslice.forecast(model, each, 12).steps.mean_a.tolist() for each in (table, later)]
    assert ahead[1] == pytest.approx(ahead[0])


def test_a_saved_model_places_a_file_for_fit_and_decode(tmp_path):
    learned("both").save(tmp_path / "model.yaml")
    model, later = twoslice.load_model(tmp_path / "model.yaml"), recording("both")[END:].copy()
    later.loc[::7, "b"] = np.nan
    later.to_csv(path := tmp_path / "later.csv", index=False)
    assert model == learned("both")
    for answer in (
        lambda table: twoslice.fit(model, table).log_evidence,
        lambda table: twoslice.decode(model, table).steps.mean_b.tolist(),
    ):
        assert answer(path) == pytest.approx(answer(timed(later)))


@each_kind
def test_tables_from_the_origin_stay_there(kind):
    model = learned(kind)
    document = model.to_dict()
    del document["baseline"]["training_rows"]
    panel = twoslice.simulate(model, 12, sequences=200).drop(columns="time")
    for table in (recording(kind)[:END], panel):
        assert scores(model, table).equals(scores(twoslice.load_model(document), table))


def test_each_recording_gets_its_own_phase():
    parts = [recording("season", 300, seed)[first:] for seed, first in enumerate((0, 5, 13, 19))]
    model = learned("season")
    found, right = (scores(model, [*map(form, parts)]) for form in (bare, timed))
    assert found.score.tolist() == pytest.approx(right.score.tolist())


@each_kind
@pytest.mark.parametrize(
    ("first", "last"), [(770, END), (795, END), (333, 433), (1100, 1300), (2500, 2600)]
)
def test_any_stretch_is_placed_by_its_readings(kind, first, last):
    model, table = learned(kind), recording(kind, max(last, 1300))[first:last]
    found, right = (twoslice.forecast(model, form(table), 30).steps for form in (bare, timed))
    assert found.mean_a.tolist() == pytest.approx(right.mean_a.tolist(), abs=1.25)  # a's deviation
    found, right = (scores(model, form(table)).alarm.mean() for form in (bare, timed))
    assert found < right + 0.1


@pytest.mark.parametrize("first", [770, 333, 1100])
def test_an_index_that_fits_is_taken_exactly(first):
    model, table = learned("both"), recording("both")[first : first + 30]
    assert scores(model, table).equals(scores(model, timed(table)))


def test_a_reading_places_a_table_that_lacks_its_parent():
    model, table = learned("both"), recording("both")[333:433][["b"]]
    found, right = (twoslice.forecast(model, form(table), 30).steps for form in (bare, timed))
    assert found.mean_b.tolist() == pytest.approx(right.mean_b.tolist(), abs=1.25)


@pytest.mark.parametrize("first", [70, 110, 182, 250, 290])
def test_later_rows_tell_the_rise_of_a_long_season_from_its_fall(first):
    noise = np.random.default_rng(0).normal(size=(1500, 2))
    table = pd.DataFrame(noise, columns=list("ab"))
    table["a"] += 4 * np.sin(2 * np.pi * table.index / 365)
    model, table = twoslice.learn(table[:1000], period=365).model, table[first : first + 150]
    found, right = (twoslice.forecast(model, form(table), 90).steps for form in (bare, timed))
    assert found.mean_a.tolist() == pytest.approx(right.mean_a.tolist(), abs=1.5)  # the swing is 8


@pytest.mark.parametrize(("kind", "onset"), [("season", 0), *product(KINDS, (20, 60))])
@pytest.mark.parametrize("first", [0, END])
@pytest.mark.parametrize("size", [-16, 6, 16])  # 16 is the trend's rise over the training rows
def test_a_fault_is_not_aligned_away(kind, first, onset, size):
    model, table = learned(kind), recording(kind, seed=1)[first : first + 200].copy()
    table.loc[first + onset :, "a"] += size
    found = scores(model, bare(table))
    assert found.score.tolist() == pytest.approx(scores(model, timed(table)).score.tolist())
    assert found.alarm[onset:].mean() > 0.8


@pytest.mark.parametrize(("first", "form"), [(0, bare), (END, bare), (13, bare), (1100, timed)])
def test_a_stream_gives_the_last_row_of_the_table_so_far(first, form):
    model, table = learned("both"), form(recording("both")[first : first + 60]).copy()
    table.iloc[::5, 2] = np.nan
    normal = twoslice.simulate(model, 300)
    monitor, decoder = twoslice.OnlineMonitor(model, normal=normal), twoslice.OnlineDecoder(model)
    for count, readings in enumerate(table.to_dict("records"), start=1):
        watched, decoded = monitor.step(readings), decoder.step(readings)
        if count in (1, 2, 11, 20, 40, 60):
            assert watched["score"] == pytest.approx(scores(model, table[:count]).score.iloc[-1])
            steps = twoslice.decode(model, table[:count], online=True).steps
            assert decoded["mean_c"] == pytest.approx(steps.mean_c.iloc[-1])


def test_a_panel_with_levels_goes_on_from_its_training_rows():
    units = [recording("season", 160, seed) + 4 * np.sin(seed) for seed in range(20)]
    model = twoslice.learn([unit[:130] for unit in units], period=PERIOD, levels=True).model
    found, right = (scores(model, [form(unit[130:]) for unit in units]) for form in (bare, timed))
    assert found.score.tolist() == pytest.approx(right.score.tolist())


def test_a_model_that_does_not_know_its_training_rows_counts_from_0():
    document, later = learned("season").to_dict(), recording("season")[END:]
    del document["baseline"]["training_rows"]
    model = twoslice.load_model(document)
    assert scores(model, later).equals(scores(model, timed(bare(later))))
    with pytest.raises(twoslice.InputError, match="this table has times"):
        scores(model, timed(later))
