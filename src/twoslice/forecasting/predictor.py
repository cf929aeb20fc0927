"""The one place that chooses how a model is forecast, and how a shock is followed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.compute.draws import generator
from twoslice.forecasting.mixtures import mixtures_ahead, until_largest
from twoslice.forecasting.origins import Origin, Parts, no_past, origins_at
from twoslice.forecasting.responses import (
    impulse_responses,
    last_change,
    moments_ahead,
    noise_variances,
)
from twoslice.forecasting.samples import FEWEST_SAMPLES, SAMPLES, Samples, sample_count
from twoslice.forecasting.weight_draws import DrawnWeights, draw_weights, path_doubt
from twoslice.inference.mixture.budget import (
    MAX_NUMBERS,
    BeamBudget,
    is_within_reach,
    make_budget,
    step_sizes,
)
from twoslice.model.doubt import half_width
from twoslice.model.model import Model
from twoslice.model.network import (
    Network,
    at_rest,
    bends_unseen,
    edges_of,
    has_fixed_weights,
    is_linear,
)
from twoslice.model.scales import Components

ENTRY, OVERHEAD = 12, 10_000  # the time of a covariance's entry and of a step, in that of an edge
# Times, in that of a sampled value: about 10 ns.
VARIABLE, STATE, QUANTILES = 8, 3, 40  # for each branch
SLOW = 5e8
SPEED_UP = 3  # the least that samples must gain
FEW_PAIRS = 64  # mixtures of no more keep their exact answer, however long it takes
TRIAL_SAMPLES, FEWEST_TRIAL_SAMPLES = 2000, 400  # for each origin of a backtest
BACKTEST_SAMPLES = 400_000  # for all of them, as their errors average out
DRAWS, MIDDLE = 45, 0.8  # of the weights, and the share whose range measures their paths
SETTLING = 1000  # steps before a shock, for the discrete variables to reach their usual shares
SETTLING_VALUES = 500_000_000  # sampled in those steps, which takes some seconds


class Prediction(NamedTuple):
    """Each array has a row for each step ahead. The first five have the continuous variables.

    The moments are of readings. The quantiles are of values, until they have been stretched.
    """

    mean: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    median: Floats
    probabilities: Floats  # the states of one discrete variable after another
    samples: int = 0  # how many it rests on, if it was sampled
    flattened: bool = False  # as in `Samples`


@dataclass(frozen=True)
class Predictor:
    """It is to forecast from the `ends` of so many sequences, and make so many `trials`.

    Settings have shape (steps, variables), with NaN where a variable is not set.
    """

    model: Model
    budget: BeamBudget
    coverage: float
    ends: int
    trials: int  # from the earlier origins of a backtest
    parts: Parts = field(default_factory=dict)
    _noise: dict[bytes, Floats | None] = field(default_factory=dict)
    _stretches: dict[int, Floats] = field(default_factory=dict)  # by the number of steps

    @cached_property
    def _drawn(self) -> DrawnWeights:
        return draw_weights(self.model, DRAWS)

    def with_doubt(
        self, found: Prediction, origin: Origin, settings: Floats, spreads: Floats
    ) -> Prediction:
        """A learned model's intervals, by its held-out errors and the doubt about its numbers."""
        if not (doubt := self.model.doubt):
            return found
        first, free = len(self.model.discrete), np.isnan(settings)
        medians = np.hstack([np.zeros((len(settings), first)), found.median])
        path = np.vstack([origin.recent, origin.unfiltered, medians])
        # Half the range of the middle draws: the outer ones may explode, which the data rule out.
        below, above = path_doubt(self._drawn, path, free, MIDDLE)[..., first:]
        shift = (above - below) / 2 * half_width(self.coverage) / half_width(MIDDLE)
        if self.model.curved:  # the draws follow the lines, which may explode where curves do not
            shift = np.fmin(shift, (found.upper - found.lower) / 2)
        if (steps := len(settings)) not in self._stretches:
            self._stretches[steps] = doubt.stretch(self.model.continuous, steps, self.coverage)
        stretch = spreads * self._stretches[steps]
        lower, upper = (
            np.hypot(stretch * (end - found.median), shift) for end in (found.lower, found.upper)
        )
        return found._replace(
            sd=spreads * found.sd, lower=found.median - lower, upper=found.median + upper
        )

    def predict(
        self,
        origin: Origin,
        settings: Floats,
        times: Floats,
        rng: np.random.Generator,
        is_trial: bool,
    ) -> Prediction:
        budget, network, steps = self.budget, self.budget.network, len(settings)
        if (noise := self._linear_noise(np.isnan(settings))) is not None:
            mean, inherited = moments_ahead(network, origin, settings)
            deviation = np.sqrt(noise + inherited)
            half = half_width(self.coverage) * deviation
            shifts = self.model.baseline_at(times, names := self.model.continuous)
            moments = self.model.restore_moments(mean, deviation, shifts, names)
            return Prediction(*moments, mean - half, mean + half, mean, np.empty((steps, 0)))

        # The two are costed apart, as a backtest must not change how the ends are forecast.
        forecasts, wanted = self.trials if is_trial else self.ends, SAMPLES
        if is_trial:
            wanted = min(max(BACKTEST_SAMPLES // forecasts, FEWEST_TRIAL_SAMPLES), TRIAL_SAMPLES)
        count = sample_count(network, wanted)
        if (
            len(origin.unfiltered)
            or bends_unseen(network, np.vstack([origin.recent, settings]), len(origin.recent)).any()
            or needs_samples(budget, origin.recent, steps, forecasts, count)
        ):
            samples = Samples(network, origin, count, rng)
            drawn = samples.through(settings)
            rows = ((samples.summary(row, self.coverage), samples.components) for row in drawn)
            return self._stacked(rows, times)._replace(samples=count, flattened=samples.flattened)
        ahead = mixtures_ahead(budget, origin, settings)
        return self._stacked(
            ((step.summary(self.coverage), step.components) for step in ahead), times
        )

    def _stacked(
        self, steps: Iterable[tuple[list[Floats], Components]], times: Floats
    ) -> Prediction:
        rows, model = [], self.model
        shifts = model.baseline_at(times, model.continuous)[:, None]
        for ((mean, sd, *rest), mixture), shift in zip(steps, shifts, strict=True):
            mean, sd = model.restore_moments(mean[None], sd[None], shift, model.continuous, mixture)
            rows.append([mean[0], sd[0], *rest])
        mean, sd, lower, upper, median, probabilities = map(np.array, zip(*rows, strict=True))
        return Prediction(mean, sd, lower, upper, median, probabilities)

    def _linear_noise(self, free: Bools) -> Floats | None:
        """None unless responses serve. Forecasts whose plans fill the same cells share it."""
        if (key := free.tobytes()) not in self._noise:
            network = self.budget.network
            serves = is_linear(network) and not _covariance_is_cheaper(self.budget, free)
            self._noise[key] = noise_variances(network, free) if serves else None
        return self._noise[key]


@np.errstate(over="ignore", invalid="ignore")  # the caller reports an unstable model
def mean_responses(network: Network, source: int, steps: int) -> tuple[Floats, int]:
    """Shape (steps, continuous variables), from the step of a shock of 1 on; and any samples."""
    continuous, shock = network.states == 0, np.arange(len(network.states)) == source
    if has_fixed_weights(network):
        free = np.ones((steps, len(shock)), dtype=bool)
        responses = np.vstack(list(impulse_responses(network, free, 1.0 * shock[:, None])))
        return responses[:, continuous, 0], 0

    # Without intercepts and noise, all rests at 0 until the shock, whatever the discrete states.
    quiet = at_rest(network)
    budget, rest = make_budget(quiet, 0.01), np.tile(np.where(continuous, 0, np.nan), (SETTLING, 1))
    count = sample_count(network, min(max(SETTLING_VALUES // rest.size, FEWEST_SAMPLES), SAMPLES))
    settings = np.full((steps, len(shock)), np.nan)
    settings[0, source] = 1
    # A step of settling has no continuous cell to follow, and takes about a quarter of the time.
    if needs_samples(budget, rest[-network.depth :], steps + SETTLING // 4, 1, count):
        samples = Samples(quiet, no_past(len(shock)), count, generator(0, "effects"))
        drawn = islice(samples.through(np.vstack([rest, settings])), SETTLING, None)
        return np.array([samples.latest.mean(axis=1) for _ in drawn]), count
    (origin,) = origins_at(budget, rest, [SETTLING], {})
    return np.array([step.mean for step in mixtures_ahead(budget, origin, settings)]), 0


def needs_samples(
    budget: BeamBudget, recent: Floats, steps: int, forecasts: int, samples: int
) -> bool:
    """Whether mixtures are out of reach, or so slow that the samples' error is the lesser evil."""
    if is_linear(budget.network):
        return False
    budget, evidence = until_largest(budget, recent, steps)
    if not is_within_reach(budget, evidence):
        return True
    pairs, dimensions = (by_step[len(recent) :] for by_step in step_sizes(budget, evidence))
    states, size = budget.network.states, len(budget.reach)
    branch = np.sum(VARIABLE + np.where(states, STATE * states, QUANTILES))
    costs = pairs * (branch + dimensions**2)
    total = costs.sum() + costs[-1] * (steps - len(costs))
    is_slow = forecasts * total > SLOW and total > SPEED_UP * steps * samples * size
    return bool(is_slow and pairs.max() > FEW_PAIRS)


def _covariance_is_cheaper(budget: BeamBudget, free: Bools) -> bool:
    """Each step before the plan's last change takes another pass of responses."""
    size, edges = free.shape[1], np.count_nonzero(edges_of(budget.network).slices)
    dimension = int(budget.reach.clip(1, len(free)).sum())
    responses = last_change(free) * (OVERHEAD + size * edges)
    return ENTRY * (OVERHEAD + dimension**2) < responses and (size + dimension) ** 2 <= MAX_NUMBERS
