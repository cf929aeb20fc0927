"""The one place that chooses how a model is forecast, and sums up the result as a `Prediction`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from twoslice.compute import Bools, Floats
from twoslice.compute.memory import check_memory
from twoslice.errors import InputError
from twoslice.forecasting.mixtures import mixtures_ahead, remembering_all, with_blank_steps
from twoslice.forecasting.origins import Origin
from twoslice.forecasting.responses import (
    inherited_variances,
    last_change,
    means_ahead,
    noise_variances,
)
from twoslice.forecasting.samples import SAMPLES, Samples, sample_count
from twoslice.inference.mixture.budget import (
    MAX_NUMBERS,
    BeamBudget,
    excess,
    is_within_reach,
    step_sizes,
)
from twoslice.model.network import Network, edges_of, intervene

NEWTON_STEPS, BISECTIONS = 12, 40
PRECISION = 1e-11  # of a quantile, as a share of the range of its components' own


class Prediction(NamedTuple):
    """Each array has a row for each step ahead. The first five have the continuous variables."""

    mean: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    median: Floats
    probabilities: Floats  # the states of one discrete variable after another
    samples: int = 0  # how many it rests on, if it was sampled
    effective_samples: float = np.inf  # the fewest that carried the weight of a step of the past


def summarise(weights: Floats, means: Floats, variances: Floats, coverage: float) -> list[Floats]:
    """The continuous parts of a `Prediction`, for Gaussian mixtures, one in each column."""
    shifts = means - means[0]  # so that a constant comes out exactly
    shift, deviations = weights @ shifts, np.sqrt(variances)
    deviation = np.sqrt(weights @ (variances + (shifts - shift) ** 2))
    tail = (1 - coverage) / 2
    # The upper end is the lower end of the mirror image, where a small tail keeps its digits.
    levels, centres = np.array([[tail], [tail], [0.5]]), np.stack([means, -means, means])
    lower, mirrored, median = _quantiles(weights, centres, deviations, levels)
    return [means[0] + shift, deviation, lower, -mirrored, median.clip(lower, -mirrored)]


def summarise_samples(values: Floats, coverage: float) -> list[Floats]:
    """As `summarise`, from shape (variables, samples)."""
    shifts = np.sort(values, axis=1)
    tail = int((1 - coverage) / 2 * values.shape[1])
    lower, upper, median = shifts[:, [tail, -1 - tail, values.shape[1] // 2]].T
    shifts -= median[:, None]  # so that a constant comes out exactly
    return [median + shifts.mean(axis=1), shifts.std(axis=1), lower, upper, median]


def _quantiles(weights: Floats, centres: Floats, deviations: Floats, levels: Floats) -> Floats:
    """Newton's method within a bracket, and bisection where that fails, as at a point mass."""
    each = centres + ndtri(levels)[:, None] * deviations
    low, high = each.min(axis=1), each.max(axis=1)  # a quantile lies among its components' own
    guess, tolerance = (weights @ each).clip(low, high), PRECISION * (high - low)
    scales = np.maximum(deviations, 1e-150)
    peaks = (deviations > 0) / (scales * np.sqrt(2 * np.pi))
    for iteration in range(NEWTON_STEPS + BISECTIONS):
        scores = ((guess[:, None] - centres) / scales).clip(-40, 40)
        excess = weights @ ndtr(scores) - levels
        low, high = np.where(excess < 0, guess, low), np.where(excess < 0, high, guess)
        step = excess / np.maximum(weights @ (peaks * np.exp(-0.5 * scores**2)), 1e-300)
        inside = (low < guess - step) & (guess - step < high) & (iteration < NEWTON_STEPS)
        settled = (abs(step) <= tolerance) | (high - low <= tolerance)
        if settled.all():
            break
        guess = np.where(settled, guess, np.where(inside, guess - step, (low + high) / 2))
    # Bisection only nears a point mass, and an interval must hold it.
    is_point = (deviations == 0) & (abs(centres - guess[:, None]) <= 2 * tolerance[:, None])
    return np.where(is_point.any(axis=1), np.where(is_point, centres, -np.inf).max(axis=1), guess)


COPIES = 6  # of a covariance, at the height of a step
ENTRY, OVERHEAD = 12, 10_000  # the time of a covariance's entry and of a step, in that of an edge
# Times, in that of a sampled value: about 10 ns.
VARIABLE, STATE, QUANTILES = 8, 3, 40  # for each branch
SLOW = 5e8
SPEED_UP = 3  # the least that samples must gain
FEW_PAIRS = 64  # mixtures of no more keep their exact answer, however long it takes

Predict = Callable[[Origin, Floats, np.random.Generator], Prediction]


def predictor(
    budget: BeamBudget,
    settings: Floats,
    coverage: float,
    forecasts: int = 1,
    samples: int = SAMPLES,
) -> Predict:
    """A function of an origin, of settings that fill the same cells as these, and of any draws.

    Settings have shape (steps, variables), with NaN where a variable is not set. The function is
    to make about so many `forecasts`, and draws at most so many `samples` for each.
    """
    network, free = budget.network, np.isnan(settings)
    if not network.states.any() and not _covariance_is_cheaper(budget, free):
        with np.errstate(over="ignore"):
            noise = noise_variances(network, free)
        return lambda origin, values, _: _by_responses(network, noise, coverage, origin, values)
    count = sample_count(network, samples)

    def predict(origin: Origin, values: Floats, rng: np.random.Generator) -> Prediction:
        if len(origin.unfiltered) or needs_samples(
            budget, origin.recent, len(values), forecasts, count
        ):
            return _by_samples(Samples(network, origin, count, rng), coverage, values)
        return _by_mixtures(budget, coverage, origin, values)

    return predict


def needs_samples(
    budget: BeamBudget, recent: Floats, steps: int, forecasts: int, samples: int
) -> bool:
    """Whether mixtures are out of reach, or so slow that the samples' error is the lesser evil."""
    if not budget.network.states.any():
        return False
    budget, evidence = _until_largest(budget, recent, steps)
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


def _until_largest(budget: BeamBudget, recent: Floats, steps: int) -> tuple[BeamBudget, Floats]:
    """The budget and evidence of the mixtures. Their state stops growing at the longest lag."""
    return remembering_all(budget), with_blank_steps(recent, min(steps, budget.network.depth + 1))


def check_mixtures(budget: BeamBudget, recent: Floats, steps: int) -> None:
    budget, evidence = _until_largest(budget, recent, steps)
    if not is_within_reach(budget, evidence):
        raise InputError(
            f"in the steps ahead every variable is hidden, so {excess(budget, evidence)}; use a "
            "model with fewer variables or shorter lags"
        )
    dimension = np.minimum(budget.reach, steps + 1)[budget.network.states == 0].sum()
    check_memory("the covariances of the steps ahead", COPIES * 8.0 * dimension**2)


@np.errstate(over="ignore", invalid="ignore")  # the caller reports an unstable model
def _by_responses(
    network: Network, noise: Floats, coverage: float, origin: Origin, settings: Floats
) -> Prediction:
    mean = means_ahead(network, origin, settings)
    deviation = np.sqrt(noise + inherited_variances(network, origin, np.isnan(settings)))
    half = -ndtri((1 - coverage) / 2) * deviation
    return Prediction(mean, deviation, mean - half, mean + half, mean, np.empty((len(mean), 0)))


@np.errstate(over="ignore", invalid="ignore")
def _by_mixtures(
    budget: BeamBudget, coverage: float, origin: Origin, settings: Floats
) -> Prediction:
    check_mixtures(budget, origin.recent, len(settings))
    networks = (intervene(budget.network, row) for row in settings)
    rows = [
        [*summarise(weights, means, variances, coverage), chances]
        for weights, means, variances, chances in mixtures_ahead(
            budget, origin, networks, len(settings)
        )
    ]
    return _stacked(rows)


@np.errstate(over="ignore", invalid="ignore")
def _by_samples(samples: Samples, coverage: float, settings: Floats) -> Prediction:
    rows = [
        [*summarise_samples(values, coverage), samples.probabilities(row)]
        for values, row in zip(samples.through(settings), settings, strict=True)
    ]
    return _stacked(rows)._replace(
        samples=len(samples.numbers), effective_samples=samples.effective
    )


def _stacked(steps: list[list[Floats]]) -> Prediction:
    mean, deviation, lower, upper, median, probabilities = map(np.array, zip(*steps, strict=True))
    return Prediction(mean, deviation, lower, upper, median, probabilities)
