"""Ways in which measured columns differ from linear Gaussian ones. Each has a row for each step.

Sizes are in a column's own deviations. Their ranges run from barely visible to glaring.
"""

import numpy as np
import scipy  # which loads `signal` on use: that takes a second, and most jobs import this file
from numpy.random import Generator

from twoslice.compute import Bools, Floats

SPIKE_SHARE, SPIKE_SIZE = 0.004, (3, 30)
CODE, CODE_SHARE, CODED_COLUMNS = -999, 0.03, 0.5
WALK_STEP = (0.02, 0.2)
STEPPING_COLUMNS, STEP_SIZE, STEP_TIME = 0.4, (1, 8), (0.1, 0.9)
MEDIAN_COUNT = (3, 100)
VOLATILITY_MEMORY, VOLATILITY_SPREAD = (0.9, 0.99), (0.4, 0.8)  # of its logarithm
DEGREES_OF_FREEDOM = (3, 6)


def exponential(values: Floats, _: Generator) -> Floats:
    return np.exp(values)


def with_spikes(values: Floats, rng: Generator) -> Floats:
    sizes = rng.choice([-1, 1], values.shape) * _log_uniform(SPIKE_SIZE, values.shape, rng)
    return values + values.std(axis=0) * sizes * (rng.random(values.shape) < SPIKE_SHARE)


def with_codes(values: Floats, rng: Generator) -> Floats:
    is_coded = (rng.random(values.shape) < CODE_SHARE) & _some_columns(values, CODED_COLUMNS, rng)
    return np.where(is_coded, CODE, values)


def with_drift(values: Floats, rng: Generator) -> Floats:
    """Each column gains a random walk of its own, at its own pace."""
    walks = rng.standard_normal(values.shape).cumsum(axis=0)
    return values + values.std(axis=0) * _log_uniform(WALK_STEP, values.shape[1:], rng) * walks


def with_steps(values: Floats, rng: Generator) -> Floats:
    steps, size = values.shape
    sizes = rng.choice([-1, 1], size) * _log_uniform(STEP_SIZE, (size,), rng)
    is_after = np.arange(steps)[:, None] >= steps * rng.uniform(*STEP_TIME, size)
    has_stepped = is_after & _some_columns(values, STEPPING_COLUMNS, rng)
    return values + values.std(axis=0) * sizes * has_stepped


def counts(values: Floats, rng: Generator) -> Floats:
    """The values are the logarithms of the rates, up to each column's constant."""
    rates = _log_uniform(MEDIAN_COUNT, values.shape[1:], rng) * np.exp(values)
    return rng.poisson(rates).astype(float)


def with_shared_volatility(noise: Floats, rng: Generator) -> Floats:
    """One deviation, which comes and goes, multiplies every column."""
    path = autoregression(rng.uniform(*VOLATILITY_MEMORY), len(noise), rng)
    return noise * np.exp(rng.uniform(*VOLATILITY_SPREAD) * path)[:, None]


def with_heavy_tails(noise: Floats, rng: Generator) -> Floats:
    """Gaussian noise becomes Student's, of the same variance."""
    freedom = rng.uniform(*DEGREES_OF_FREEDOM, noise.shape[1])
    return noise * np.sqrt((freedom - 2) / rng.chisquare(freedom, noise.shape))


def autoregression(memory: float, steps: int, rng: Generator) -> Floats:
    """Of the first order, and of variance 1."""
    return scipy.signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(steps))


def _log_uniform(bounds: tuple[float, float], shape: tuple[int, ...], rng: Generator) -> Floats:
    low, high = np.log(bounds)
    return np.exp(rng.uniform(low, high, shape))


def _some_columns(values: Floats, share: float, rng: Generator) -> Bools:
    return rng.permutation(values.shape[1]) < round(share * values.shape[1])
