"""A simulated plant: whom `monitor` blames for a shift, and its speed and that of `forecast`."""

import warnings
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from twoslice.api.forecast import forecast
from twoslice.api.monitor import OnlineMonitor, monitor
from twoslice.compute import Floats, Ints
from twoslice.errors import ResultWarning
from twoslice.model.file import load_model
from twoslice.model.model import Model
from twoslice_experiments.config import Monitoring

SHIFT, BEFORE, LASTING = 2.5, 30, 30  # in deviations of the variable's noise; steps; steps
NORMAL_ROWS, TIMED_ROWS, SETTLING = 5000, 1000, 50
PAST, AHEAD = 100, 50  # the steps of a timed forecast
SWITCHING = 10  # one variable in so many depends on the class


class SimulatedPlant(NamedTuple):
    """Each variable follows its own past, and one earlier variable each at lags 0 and 1."""

    parents: Ints  # (variables, 2)
    weights: Floats  # (variables, 3): of those and of its own past

    @property
    def names(self) -> list[str]:
        return [f"x{index}" for index in range(len(self.weights))]

    def model(self) -> Model:
        names, transition = self.names, {}
        for index, name in enumerate(names):
            now, before = (names[parent] for parent in self.parents[index])
            keys = [now, f"{before}[t-1]", f"{name}[t-1]"]
            weights = {k: w for k, w in zip(keys, self.weights[index].tolist(), strict=True) if w}
            transition[name] = [{"intercept": 0, "weights": weights, "variance": 1}]
        initial = {name: [{"intercept": 0, "variance": 4}] for name in names}
        slices = {"initial": initial, "transition": transition}
        return load_model({"format": 1, "observed": names, "continuous": names} | slices)

    def respond(self, noise: Floats) -> Floats:
        """The values, from each mechanism's noise. Both have the shape (variables, steps, runs)."""
        values = np.zeros_like(noise)
        for index, ((now, before), weights) in enumerate(zip(*self, strict=True)):
            inflow = noise[index] + weights[0] * values[now]
            inflow[1:] += weights[1] * values[before, :-1]
            values[index] = lfilter([1], [1, -weights[2]], inflow, axis=0)
        return values[:, SETTLING:]

    def table(self, values: Floats) -> pd.DataFrame:
        size, steps, runs = values.shape
        table = pd.DataFrame(values.T.reshape(-1, size), columns=self.names)
        return table.assign(sequence=np.arange(runs).repeat(steps))


def random_plant(size: int, rng: np.random.Generator) -> SimulatedPlant:
    parents = (rng.random((size, 2)) * np.arange(size)[:, None]).astype(int)
    links = rng.uniform(0.3, 0.8, (size, 2)) * rng.choice([-1, 1], (size, 2))
    links[0] = 0
    return SimulatedPlant(parents, np.column_stack([links, rng.uniform(0.2, 0.6, size)]))


def with_levels(model: Model) -> Model:
    """Each reading gains a hidden constant, as from `learn(levels=True)`."""
    document: Any = model.to_dict() | {"format": 2}
    for name in model.observed:
        document["continuous"].append(level := f"level_{name}")
        document["initial"][level] = [{"intercept": 0, "variance": 1}]
        document["transition"][level] = [
            {"intercept": 0, "weights": {f"{level}[t-1]": 1}, "variance": 0}
        ]
        document["transition"][name][0]["weights"][level] = 1
    return load_model(document)


def with_class(model: Model) -> Model:
    """In its second state, some readings have another intercept and weaker links."""
    document: Any = model.to_dict() | {"class": "mode", "discrete": {"mode": ["a", "b"]}}
    document["initial"]["mode"] = [{"probabilities": [0.5, 0.5]}]
    document["transition"]["mode"] = [
        {"given": {"mode[t-1]": "a"}, "probabilities": [0.9, 0.1]},
        {"given": {"mode[t-1]": "b"}, "probabilities": [0.1, 0.9]},
    ]
    for name in model.observed[::SWITCHING]:
        (row,) = document["transition"][name]
        weaker = {parent: 0.9 * weight for parent, weight in row["weights"].items()}
        document["transition"][name] = [
            row | {"given": {"mode": "a"}},
            row | {"given": {"mode": "b"}, "intercept": 1, "weights": weaker},
        ]
    return load_model(document)


def forecast_seconds(model: Model, past: pd.DataFrame, plan: pd.DataFrame | None = None) -> float:
    forecast(model, past, AHEAD, plan=plan, threads=1)  # which loads the kernels
    began = process_time()
    forecast(model, past, AHEAD, plan=plan, threads=1)
    return process_time() - began


def run(_: str, settings: Monitoring) -> pd.DataFrame:
    rng, size, trials = np.random.default_rng(0), settings.variables, settings.trials
    plant = random_plant(size, rng)
    usual = plant.respond(rng.standard_normal((size, SETTLING + NORMAL_ROWS, 1)))
    noise = rng.standard_normal((size, SETTLING + BEFORE + LASTING, trials))
    broken = rng.integers(size, size=trials)
    noise[broken, -LASTING:, np.arange(trials)] += SHIFT * rng.choice([-1, 1], (trials, 1))
    values = plant.respond(noise)
    raw = (values - usual.mean(axis=1, keepdims=True)) / usual.std(axis=1, keepdims=True)
    model, normal, data = plant.model(), plant.table(usual), plant.table(values)
    with warnings.catch_warnings(action="ignore", category=ResultWarning):
        last = monitor(model, data, normal=normal, threads=1).steps.groupby("sequence").tail(1)
        began = process_time()
        monitor(model, data, normal=normal.head(TIMED_ROWS), threads=1)
        seconds = process_time() - began
        online = OnlineMonitor(model, normal=normal, threads=1)
        rows = normal.head(TIMED_ROWS).to_dict("records")
        began = process_time()
        for row in rows:
            online.step(row)
        online_seconds = process_time() - began
        # A plan that ends midway is the slowest kind, as the edges then change.
        past, plan = normal.head(PAST), pd.DataFrame({plant.names[0]: np.ones(AHEAD // 2)})
        forecasts = {
            "forecast_seconds": forecast_seconds(model, past),
            "plan_seconds": forecast_seconds(model, past, plan),
            "levels_seconds": forecast_seconds(with_levels(model), past),
            "class_seconds": forecast_seconds(with_class(model), past),
        }
    result = {
        "variables": size,
        "trials": trials,
        "alarmed": last.alarm.mean(),
        "blamed": np.mean(last.suspect.to_numpy() == np.array(plant.names)[broken]),
        "raw_last": np.mean(abs(raw[:, -1]).argmax(axis=0) == broken),
        "raw_mean": np.mean(abs(raw[:, -LASTING:].mean(axis=1)).argmax(axis=0) == broken),
        "rows_per_second": len(data) / seconds,
        "online_milliseconds": 1000 * online_seconds / len(rows),
    }
    return pd.DataFrame([result | forecasts])
