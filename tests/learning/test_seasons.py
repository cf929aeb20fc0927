"""The periods that `auto` finds are those of the seasons, not harmonics or near misses."""

import numpy as np
import pandas as pd
import pytest
from support.series import learn, table, unrelated

import twoslice

HOURS = np.arange(6000)[:, None]


def periods(season):
    values = season + unrelated(np.random.default_rng(0), 2, len(season))
    found, _ = learn(pd.DataFrame(values).add_prefix("x"), lags=1, stability=0)
    return found.options["period"]


def wave(period, phase=0):
    return np.sin(2 * np.pi * HOURS / period + phase)


def test_a_week_is_found_by_its_harmonics_alone():
    assert periods(sum(wave(168 / number, number) for number in (7, 13, 20, 29, 34))) == [168]


def test_a_day_that_swells_and_fades_is_one_season():
    assert periods((2 + 1.5 * wave(2600)) * (wave(24) + wave(12))) == [24]


def test_a_day_whose_peak_wanders_has_a_whole_period():
    assert periods(3 * wave(24, 0.3 * wave(5000, 2.5))) == [24]


@pytest.mark.parametrize(
    "true", [[7.3], [7.02], [365.25], [7, 365.25], [7.5, 12.5], [12, 12.42], [5, 7, 12]]
)
def test_other_periods_stay_as_they_are(true):
    season = sum(wave(period) * (2 if period < 100 else 1) for period in true)
    assert periods(season) == pytest.approx(true, rel=0.002)


@pytest.mark.parametrize("options", [{}, {"auto": False, "period": 24}])
def test_a_reading_that_is_taken_once_a_day_gets_no_season(options):
    rng, hours = np.random.default_rng(1), np.arange(2400)
    values = rng.normal([10, 0], 1, (2400, 2))
    values[hours % 24 != 6, 0] = np.nan
    values[:, 1] += 3 * np.sin(2 * np.pi * hours / 24)
    learned, _ = learn(table(values), **options)
    means = twoslice.forecast(learned.model, table(values), 24).steps.mean_x0
    assert learned.options["period"] == [24]
    assert abs(means - 10).max() < 1
