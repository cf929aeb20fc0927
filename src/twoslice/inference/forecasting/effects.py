"""The mean response to a shock in one variable."""

import numpy as np

from twoslice.compute import Floats
from twoslice.inference.forecasting.mixtures import mixtures_ahead
from twoslice.inference.forecasting.origins import origins_at
from twoslice.inference.forecasting.predictor import check_mixtures
from twoslice.inference.forecasting.responses import impulse_responses
from twoslice.inference.mixture.plan import make_plan
from twoslice.model.interventions import intervene
from twoslice.model.network import Network

SETTLING = 1000  # steps from the start, for the discrete variables to reach their usual shares


@np.errstate(over="ignore", invalid="ignore")  # the caller reports an unstable model
def mean_responses(network: Network, source: int, steps: int) -> Floats:
    """Shape (steps, continuous variables), from the step of a shock of 1 on."""
    continuous, shock = network.states == 0, np.arange(len(network.states)) == source
    firsts = network.first_row[1]
    own_first = firsts.repeat(np.diff(firsts, append=len(network.weights)))
    if (network.weights[firsts[0] :] == network.weights[own_first]).all():
        free = np.ones((steps, len(shock)), dtype=bool)
        return np.hstack(list(impulse_responses(network, free, 1.0 * shock[:, None])))[continuous].T

    # Without intercepts and noise, all rests at 0 until the shock, whatever the discrete states.
    zeros = np.zeros_like(network.intercepts)
    quiet = network._replace(intercepts=zeros, deviations=zeros, log_peaks=zeros)
    plan, rest = make_plan(quiet, 0.01), np.tile(np.where(continuous, 0, np.nan), (SETTLING, 1))
    check_mixtures(plan, rest[-network.depth :], steps)
    (origin,) = origins_at(plan, rest, [SETTLING])
    networks = iter([intervene(quiet, np.where(shock, 1, np.nan)), *[quiet] * (steps - 1)])
    ahead = mixtures_ahead(plan, origin, networks, steps)
    return np.array([step.means[0] + step.weights @ (step.means - step.means[0]) for step in ahead])
