"""A simulated plant: whom `monitor` blames for a shift."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from twoslice.api.monitor import monitor
from twoslice.compute import Floats, Ints
from twoslice.errors import ResultWarning
from twoslice.model.file import load_model
from twoslice.model.model import Model
from twoslice_experiments.config import Monitoring

SHIFT, BEFORE, LASTING = 2.5, 30, 30  # in deviations of the variable's noise; steps; steps
NORMAL_ROWS, SETTLING = 5000, 50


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
    result = {
        "variables": size,
        "trials": trials,
        "alarmed": last.alarm.mean(),
        "blamed": np.mean(last.suspect.to_numpy() == np.array(plant.names)[broken]),
        "raw_last": np.mean(abs(raw[:, -1]).argmax(axis=0) == broken),
        "raw_mean": np.mean(abs(raw[:, -LASTING:].mean(axis=1)).argmax(axis=0) == broken),
    }
    return pd.DataFrame([result])
