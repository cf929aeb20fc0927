"""The mean response to a shock in one variable."""

from itertools import islice

import numpy as np

from twoslice.compute import Bools, Floats
from twoslice.compute.draws import generator
from twoslice.forecasting.mixtures import mixtures_ahead
from twoslice.forecasting.origins import no_past, origins_at
from twoslice.forecasting.predictor import check_mixtures, needs_samples
from twoslice.forecasting.responses import impulse_responses
from twoslice.forecasting.samples import FEWEST_SAMPLES, SAMPLES, Samples, sample_count
from twoslice.inference.mixture.budget import make_budget
from twoslice.model.network import Network, at_rest, has_fixed_weights, intervene

SETTLING = 1000  # steps from the start, for the discrete variables to reach their usual shares
SETTLING_VALUES = 500_000_000  # sampled in those steps, which takes some seconds


@np.errstate(over="ignore", invalid="ignore")  # the caller reports an unstable model
def mean_responses(network: Network, source: int, steps: int) -> tuple[Floats, int]:
    """Shape (steps, continuous variables), from the step of a shock of 1 on; and any samples."""
    continuous, shock = network.states == 0, np.arange(len(network.states)) == source
    if has_fixed_weights(network):
        free = np.ones((steps, len(shock)), dtype=bool)
        responses = np.hstack(list(impulse_responses(network, free, 1.0 * shock[:, None])))
        return responses[continuous].T, 0

    # Without intercepts and noise, all rests at 0 until the shock, whatever the discrete states.
    quiet = at_rest(network)
    budget, rest = make_budget(quiet, 0.01), np.tile(np.where(continuous, 0, np.nan), (SETTLING, 1))
    count = sample_count(network, min(max(SETTLING_VALUES // rest.size, FEWEST_SAMPLES), SAMPLES))
    # A step of settling has no continuous cell to follow, and takes about a quarter of the time.
    if needs_samples(budget, rest[-network.depth :], steps + SETTLING // 4, 1, count):
        return _sampled(quiet, shock, steps, count), count
    check_mixtures(budget, rest[-network.depth :], steps)
    (origin,) = origins_at(budget, rest, [SETTLING])
    networks = iter([intervene(quiet, np.where(shock, 1, np.nan)), *[quiet] * (steps - 1)])
    ahead = mixtures_ahead(budget, origin, networks, steps)
    means = [step.means[0] + step.weights @ (step.means - step.means[0]) for step in ahead]
    return np.array(means), 0


def _sampled(quiet: Network, shock: Bools, steps: int, count: int) -> Floats:
    settings = np.full((SETTLING + steps, len(shock)), np.nan)
    settings[:SETTLING, quiet.states == 0], settings[SETTLING, shock] = 0, 1
    drawn = Samples(quiet, no_past(len(shock)), count, generator(0, "effects")).through(settings)
    return np.array([values.mean(axis=1) for values in islice(drawn, SETTLING, None)])
