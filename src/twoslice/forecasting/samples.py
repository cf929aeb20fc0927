"""Forecasts by forward sampling, where a mixture would need too many components.

A plan's cells are evidence whose weights are dropped, which cuts them from their parents. A draw
depends only on its cell and its sample, so a plan changes no bit of what it does not affect.
"""

from collections.abc import Iterator

import numpy as np

from twoslice.compute import Floats, Ints, kernel
from twoslice.compute.draws import new_key
from twoslice.compute.memory import check_memory, free_memory
from twoslice.forecasting.origins import Origin, square_root
from twoslice.model.densities import rows_of_samples
from twoslice.model.network import Network, is_linear, lenient
from twoslice.model.sampling import sample_forward
from twoslice.model.scales import Components

SAMPLES, FEWEST_SAMPLES = 10_000, 1000
MOST_VALUES = 2**25  # of all samples together, unless that leaves too few
LEAST_EFFECTIVE = 0.02  # the share of the samples that must carry a step's weight


def sample_count(network: Network, wanted: int = SAMPLES) -> int:
    return min(wanted, max(MOST_VALUES // _cells(network), FEWEST_SAMPLES))


def affordable_threads(network: Network, threads: int) -> int:
    """Where forecasts may be sampled, the further threads' samples get half the free memory."""
    if is_linear(network):
        return threads
    return min(threads, 1 + free_memory() // (2 * _bytes(network, sample_count(network))))


def _bytes(network: Network, count: int) -> int:
    """The samples, and two copies of a step for its summary."""
    return 8 * count * (_cells(network) + 2 * int(np.count_nonzero(network.states == 0)))


def _cells(network: Network) -> int:
    return (network.depth + 1) * len(network.states)


class Samples:
    """Equally weighted draws of the latest step, and of those within reach of its lags.

    Attributes:
        flattened: Whether too few samples would have carried the weight of a step's readings.
    """

    def __init__(
        self, network: Network, origin: Origin, count: int, rng: np.random.Generator
    ) -> None:
        check_memory(f"{count:,} samples", _bytes(network, count))
        self.network, self.origin, self.rng, self.key = network, origin, rng, new_key(rng)
        self.numbers, self.flattened = np.arange(count), False
        self.values = np.zeros((_cells(network), count))
        self.step = len(origin.recent) - 1
        self._weights = np.full(count, 1 / count)
        self._deviations = np.broadcast_to(0.0, self.latest.T.shape)
        self._draw_origin()

    @property
    def latest(self) -> Floats:
        """The latest step's continuous values, shape (variables, samples)."""
        states = self.network.states
        base = self.step * len(states) % len(self.values)
        return self.values[base + np.count_nonzero(states) : base + len(states)]

    @property
    def components(self) -> Components:
        return Components(self._weights, self.latest.T, self._deviations)

    def through(self, settings: Floats) -> Iterator[Floats]:
        """Draw one step ahead after another, and yield its settings."""
        network, origin = self.network, self.origin
        evidence = np.vstack([origin.recent, origin.unfiltered, settings])
        for readings in origin.unfiltered:
            self._resample(self._advance(lenient(network, readings), evidence))
        for step_settings in settings:
            self._advance(network, evidence)
            yield step_settings

    def summary(self, settings: Floats, coverage: float) -> list[Floats]:
        """The row of a `Prediction` for the latest step, which has these settings."""
        shifts, count = np.sort(self.latest, axis=1), len(self.numbers)
        tail = int((1 - coverage) / 2 * count)
        lower, upper, median = shifts[:, [tail, -1 - tail, count // 2]].T
        shifts -= median[:, None]  # so that a constant comes out exactly
        means = shifts.mean(axis=1)
        variances = np.einsum("ij,ij->i", shifts, shifts) / count - means**2
        chances = np.empty(0)
        if self.network.states.any():
            chances = _mean_rows(self.network, self.step, settings, self.values).clip(max=1)
        return [median + means, np.sqrt(variances), lower, upper, median, chances]

    def _advance(self, network: Network, evidence: Floats) -> Floats:
        self.step += 1
        steps = slice(self.step, self.step + 1)
        return sample_forward(network, evidence, steps, self.key, self.numbers, self.values)

    def _draw_origin(self) -> None:
        log_weights, states, means, covariances, cells = self.origin.filtered
        base, discrete = self.origin.recent.size, states.shape[1]
        chosen = self._choose(np.exp(log_weights - log_weights.max()))
        self.values[:base] = np.nan_to_num(self.origin.recent).reshape(-1, 1)
        for cell, column in zip(base + cells, states.T, strict=False):
            self.values[cell] = np.nan_to_num(column[chosen])
        if not means.size:
            return
        components, firsts, counts = np.unique(chosen, return_index=True, return_counts=True)
        for component, first, count in zip(components, firsts, counts, strict=True):
            noise = self.rng.standard_normal((means.shape[1], count))
            drawn = means[component, :, None] + square_root(covariances[component]) @ noise
            self.values[base + cells[discrete:], first : first + count] = drawn

    def _resample(self, log_weights: Floats) -> None:
        """Weights that too few samples would carry are flattened, towards the prediction."""
        log_weights = np.nan_to_num(log_weights, nan=-np.inf, neginf=-1e300)
        log_weights -= log_weights.max()
        if not log_weights.any():
            return
        while _effective(log_weights) < LEAST_EFFECTIVE * len(log_weights):
            log_weights, self.flattened = 0.8 * log_weights, True
        chosen = self._choose(np.exp(log_weights))
        for cell in self.values:
            cell[:] = cell[chosen]

    def _choose(self, weights: Floats) -> Ints:
        """In rising order. Evenly spaced levels leave less error than independent ones."""
        totals = weights.cumsum()
        levels = (self.numbers + self.rng.random()) / len(self.numbers)
        return np.searchsorted(totals / totals[-1], levels)


def _effective(log_weights: Floats) -> float:
    weights = np.exp(log_weights)
    return float(weights.sum() ** 2 / (weights @ weights))


@kernel
def _mean_rows(network: Network, step: int, settings: Floats, values: Floats) -> Floats:
    """The mean of the rows that the samples' parents pick, for each discrete variable.

    It errs less than the shares of the states drawn, and gives a rare state its probability.
    """
    means, first = np.zeros(np.sum(network.states)), 0
    picks = np.empty(values.shape[1], np.uint32)
    for variable, states in enumerate(network.states):
        if states and np.isnan(settings[variable]):
            rows = rows_of_samples(network, 1, step * len(settings), variable, values, picks)
            counts = np.zeros(rows.stop - rows.start)
            for picked in picks:
                counts[picked] += 1
            for row, count in enumerate(counts):
                for state in range(states if count else 0):
                    chance = network.probabilities[rows.start + row, state]
                    means[first + state] += count / len(picks) * chance
        elif states:
            means[first + int(settings[variable])] = 1
        first += states
    return means
