"""Systems whose links bend, written as formulas that share nothing with the library."""

import numpy as np
import pandas as pd

import twoslice

GRID = np.linspace(-12, 12, 241)


def polyline(function):
    return {"at": GRID.tolist(), "values": function(GRID).tolist()}


def row(variance, weights=None, curves=(), intercept=0.0, **given):
    entry = {"intercept": intercept, "weights": weights or {}, "variance": variance}
    return entry | {"curves": list(curves), "given": given}


def plant(square=0.5):
    """A feed, a yield that follows its square, a saturating level, and a product of the two."""
    product = {"feed[t-2]": polyline(lambda x: 0.6 * x), "level[t-1]": polyline(lambda x: x)}
    transition = {
        "feed": [row(0.64, {"feed[t-1]": 0.6})],
        "yield": [
            row(0.25, {"yield[t-1]": 0.3}, [{"feed[t-1]": polyline(lambda x: square * x**2)}])
        ],
        "level": [row(0.16, {}, [{"yield": polyline(lambda x: 2 * np.tanh(x - 0.7))}])],
        "waste": [row(0.25, {}, [product])],
    }
    names = list(transition)
    document = {"format": 3, "observed": names, "continuous": names, "transition": transition}
    return twoslice.load_model(document | {"initial": {name: [row(1.0)] for name in names}})


def plant_means(before, earlier, now):
    """Each array has the variables first."""
    feed, output, level, _ = before
    saturated = 2 * np.tanh(now[1] - 0.7)
    return np.array([0.6 * feed, 0.3 * output + 0.5 * feed**2, saturated, 0.6 * earlier[0] * level])


NOISE = np.array([0.8, 0.5, 0.4, 0.5])
NAMES = ["feed", "yield", "level", "waste"]


def run_plant(past, steps, count=1, seed=0, feeds=None):
    """Shape (steps, variables, count), after two rows. `feeds` sets the feed at some steps."""
    rng, rows = np.random.default_rng(seed), [np.tile(each[:, None], count) for each in past[-2:]]
    for step in range(steps):
        noise = NOISE[:, None] * rng.standard_normal((4, count))
        first = plant_means(rows[-1], rows[-2], rows[-1]) + noise
        rows.append(plant_means(rows[-1], rows[-2], first) + noise)
        rows[-1][0] = (feeds or {}).get(step, rows[-1][0])
    return np.array(rows[2:])


def plant_table(rows, seed=0):
    return pd.DataFrame(run_plant(np.zeros((2, 4)), rows + 20, seed=seed)[20:, :, 0], columns=NAMES)


def demand(temperature, days):
    """Heating and cooling, and less at weekends."""
    heating, cooling = np.maximum(15 - temperature, 0), np.maximum(temperature - 20, 0)
    return 100 + 2.5 * heating + 4 * cooling + 8 * (days % 7 < 5)


def town(rows, seed=0):
    """The demand follows the temperature itself, and not its departure from the season."""
    rng, days = np.random.default_rng(seed), np.arange(rows)
    weather = np.zeros(rows)
    for day in days[1:]:
        weather[day] = 0.7 * weather[day - 1] + rng.normal(0, 2.5)
    temperature = 14 - 10 * np.cos(2 * np.pi * days / 365.25) + weather
    load = demand(temperature, days) + rng.normal(0, 3, rows)
    dates = pd.date_range("2020-01-01", periods=rows)
    return pd.DataFrame({"time": dates, "temperature": temperature, "load": load})
