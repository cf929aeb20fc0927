"""The one place that chooses how a model is forecast, and refuses what is too large."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri

from twoslice.compute import Bools, Floats
from twoslice.compute.memory import check_memory
from twoslice.errors import InputError
from twoslice.inference.forecasting.mixtures import (
    mixtures_ahead,
    remembering_all,
    with_blank_steps,
)
from twoslice.inference.forecasting.origins import Origin
from twoslice.inference.forecasting.prediction import Prediction, summarise
from twoslice.inference.forecasting.responses import (
    inherited_variances,
    last_change,
    means_ahead,
    noise_variances,
)
from twoslice.inference.mixture.plan import MAX_NUMBERS, Plan, excess, is_within_reach
from twoslice.model.interventions import intervene
from twoslice.model.network import Network

COPIES = 6  # of a covariance, at the height of a step
ENTRY, OVERHEAD = 12, 10_000  # the time of a covariance's entry and of a step, in that of an edge

Predict = Callable[[Origin, Floats], Prediction]


def predictor(plan: Plan, settings: Floats, coverage: float) -> Predict:
    """A function of an origin and of settings that fill the same cells as these.

    Settings have shape (steps, variables), with NaN where a variable is not set.
    """
    network, free = plan.network, np.isnan(settings)
    if network.states.any() or _covariance_is_cheaper(plan, free):
        return partial(_by_mixtures, plan, coverage)
    with np.errstate(over="ignore"):
        return partial(_by_responses, network, noise_variances(network, free), coverage)


def _covariance_is_cheaper(plan: Plan, free: Bools) -> bool:
    """Each step before the plan's last change takes another pass of responses."""
    size, edges = free.shape[1], int(plan.network.input_count[1].sum())
    dimension = int(plan.reach.clip(1, len(free)).sum())
    responses = last_change(free) * (OVERHEAD + size * edges)
    return ENTRY * (OVERHEAD + dimension**2) < responses and (size + dimension) ** 2 <= MAX_NUMBERS


def check_mixtures(plan: Plan, recent: Floats, steps: int) -> None:
    """The state is at its largest once the longest lag has passed."""
    plan = remembering_all(plan)
    evidence = with_blank_steps(recent, min(steps, plan.network.depth + 1))
    if not is_within_reach(plan, evidence):
        raise InputError(
            f"in the steps ahead every variable is hidden, so {excess(plan, evidence)}; use a "
            "model with fewer variables or shorter lags"
        )
    dimension = np.minimum(plan.reach, steps + 1)[plan.network.states == 0].sum()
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
def _by_mixtures(plan: Plan, coverage: float, origin: Origin, settings: Floats) -> Prediction:
    check_mixtures(plan, origin.recent, len(settings))
    networks = (intervene(plan.network, row) for row in settings)
    rows = [
        [*summarise(weights, means, variances, coverage), chances]
        for weights, means, variances, chances in mixtures_ahead(
            plan, origin, networks, len(settings)
        )
    ]
    return Prediction(*map(np.array, zip(*rows, strict=True)))
